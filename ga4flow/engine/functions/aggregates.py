"""The allow-list of aggregate and window functions."""

from dataclasses import replace

from ga4flow.engine.errors import unsupported
from ga4flow.engine.functions import intervals, sketches, statistics
from ga4flow.engine.functions.aggregation import AggregateRule
from ga4flow.engine.functions.aggregation import Aggregation as Aggregation
from ga4flow.engine.functions.calls import Signatures
from ga4flow.engine.functions.casts import billionths, numeric_quotient
from ga4flow.engine.functions.comparisons import SortKey, sort_key
from ga4flow.engine.types import Type


def _native(function: str) -> AggregateRule:
    return lambda call: call.of(function)


def _array_agg(call: Aggregation) -> str:
    value = call.arguments[0]
    if call.ignores_nulls:
        call = replace(call, where=f"{value} IS NOT NULL")
    if call.limit == 0:
        call = replace(call, where="false")
    if call.node.distinct and any(key.type.kind == "FLOAT64" for key in call.order):
        raise unsupported("ARRAY_AGG with DISTINCT and ORDER BY on FLOAT64")
    if call.limit == 1 and call.order and not call.node.distinct:
        # This keeps one row for each group, where list() would keep and sort them all.
        rows = replace(call, order=())
        if call.ignores_nulls:
            # arg_min skips NULLs by itself, and a FILTER costs a pass over all the columns.
            first = replace(rows, where="").of("arg_min", value, sort_key(call.order))
            return f"CASE WHEN {first} IS NOT NULL THEN [{first}] END"
        first = rows.of("arg_min_null", value, sort_key(call.order))
        return f"CASE WHEN {rows.of('count', '*')} > 0 THEN [{first}] END"
    return call.of("list") if call.limit is None else f"({call.of('list')})[1:{call.limit}]"


def _string_agg(call: Aggregation) -> str:
    if len(call.arguments) > 1:
        call.constant(1)
    if call.limit is None:
        return call.of("string_agg")
    value, separator, *_ = *call.arguments, "','"
    values = _array_agg(replace(call, arguments=[value], where=f"{value} IS NOT NULL"))
    return f"list_aggregate({values}, 'string_agg', {separator})"


def _any_value(call: Aggregation) -> str:
    if call.having is None:
        return call.of("any_value")
    value = call.arguments[0]
    keys = [call.having, SortKey(f"({value} IS NULL)", Type("BOOL"))]
    rows = replace(call, where=f"{call.having.sql} IS NOT NULL")
    chosen = rows.of("arg_min_null", value, sort_key(keys))
    return call.refusing_nan(call.having.sql, call.having.type, chosen)


def _extreme_by(descending: bool) -> AggregateRule:
    return lambda call: _any_value(
        replace(call, having=SortKey(call.arguments[1], call.type(1), descending))
    )


def _array_concat_agg(call: Aggregation) -> str:
    arrays = replace(call, where=f"{call.arguments[0]} IS NOT NULL")
    return f"flatten({_array_agg(arrays)})"


def _sum_floats(call: Aggregation) -> str:
    total, largest = call.of("sum"), call.of("max", f"abs({call.arguments[0]})")
    return (
        f"CASE WHEN isinf({total}) AND isfinite({largest}) THEN error('FLOAT64 overflow in SUM') "
        f"ELSE {total} END"
    )


def _navigation(call: Aggregation) -> str:
    nulls = " IGNORE NULLS" if call.ignores_nulls else ""
    return f"{call.node.function}({', '.join(call.arguments)}{nulls}){call.over}"


def _counted(position: int, least: int) -> AggregateRule:
    def rule(call: Aggregation) -> str:
        call.count(position, least)
        return _navigation(call)

    return rule


_ORDERED = "BOOL|BYTES|DATE|DATETIME|INT64|INTERVAL|NUMERIC|STRING|TIME|TIMESTAMP"

AGGREGATE_FUNCTIONS: Signatures[AggregateRule] = Signatures(
    {
        "$count_star()": lambda call: call.of("count", "*"),
        "count(ANY)": _native("count"),
        "countif(BOOL)": lambda call: call.of("count", f"CASE WHEN {call.arguments[0]} THEN 1 END"),
        "sum(INT64)": lambda call: f"CAST({call.of('sum')} AS BIGINT)",
        "sum(NUMERIC)": _native("sum"),
        "sum(FLOAT64)": _sum_floats,
        "avg(INT64|FLOAT64)": _native("avg"),
        "avg(NUMERIC)": lambda call: numeric_quotient(billionths(call.of("sum")), call.of("count")),
        f"min({_ORDERED})": _native("min"),
        # NaN is both the least and the greatest value in BigQuery, and the greatest in DuckDB.
        "min(FLOAT64)": lambda call: f"- {call.of('max', f'- {call.arguments[0]}')}",
        f"max({_ORDERED}|FLOAT64)": _native("max"),
        "logical_and(BOOL)": _native("bool_and"),
        "logical_or(BOOL)": _native("bool_or"),
        **{f"bit_{name}(INT64)": _native(f"bit_{name}") for name in ("and", "or", "xor")},
        "any_value(ANY)": _any_value,
        "max_by(ANY, ANY)": _extreme_by(descending=True),
        "min_by(ANY, ANY)": _extreme_by(descending=False),
        "array_concat_agg(ARRAY)": _array_concat_agg,
        "array_agg(ANY)": _array_agg,
        "string_agg(STRING, ...)": _string_agg,
        "row_number()": _navigation,
        "rank()": _navigation,
        "dense_rank()": _navigation,
        "percent_rank()": _navigation,
        "cume_dist()": _navigation,
        "ntile(INT64)": _counted(0, 1),
        "first_value(ANY)": _navigation,
        "last_value(ANY)": _navigation,
        "nth_value(ANY, INT64)": _counted(1, 1),
        "lag(ANY)": _navigation,
        "lag(ANY, INT64)": _counted(1, 0),
        "lag(ANY, INT64, ANY)": _counted(1, 0),
        "lead(ANY)": _navigation,
        "lead(ANY, INT64)": _counted(1, 0),
        "lead(ANY, INT64, ANY)": _counted(1, 0),
        **intervals.AGGREGATES,
        **statistics.AGGREGATES,
        **sketches.AGGREGATES,
    }
)
