"""Logic, comparisons and conditional expressions."""

import math
from collections.abc import Callable, Sequence

from ga4flow.engine.functions.calls import Call, Rule
from ga4flow.engine.functions.comparisons import compare, compares_natively, in_array
from ga4flow.engine.templates import let

_SCALAR = "BOOL|BYTES|DATE|DATETIME|FLOAT64|INT64|INTERVAL|NUMERIC|STRING|TIME|TIMESTAMP"


def _comparison(operator: str) -> Callable[[Call], str]:
    def rule(call: Call) -> str:
        left, right = call.arguments
        # To DuckDB, NaN is above every number. So only > and >= go wrong beside a number.
        if ">" not in operator and _is_number(call, 1):
            return f"({left} {operator} {right})"
        return compare(left, operator, right, call.type(0))

    return rule


def _is_number(call: Call, position: int) -> bool:
    """Tells whether an argument is a FLOAT64 literal other than NaN."""
    value = call.literal(position) if call.type(position).kind == "FLOAT64" else None
    return value is not None and not math.isnan(value)


def _between(call: Call) -> str:
    type_ = call.type(0)
    if compares_natively(type_) or (_is_number(call, 1) and _is_number(call, 2)):
        return call.fill("$0 BETWEEN $1 AND $2")
    return let(
        call.arguments,
        lambda it: (
            f"({compare(it[0], '>=', it[1], type_)} AND {compare(it[0], '<=', it[2], type_)})"
        ),
    )


def _in(call: Call) -> str:
    value, *options = call.arguments
    if compares_natively(call.type(0)):
        return f"({value} IN ({', '.join(options)}))"
    return in_array(value, f"[{', '.join(options)}]", call.type(0))


def _in_array(call: Call) -> str:
    options = call.literal(1)
    # DuckDB's own search is twenty times faster, but differs for no options, or a NULL among them.
    if options and None not in options and call.type(0).kind in ("INT64", "STRING"):
        return call.fill("list_contains($1, $0)")
    return in_array(call.arguments[0], call.arguments[1], call.type(0))


def _branches(arguments: Sequence[str]) -> str:
    pairs = zip(arguments[:-1:2], arguments[1::2], strict=True)
    branches = " ".join(f"WHEN {condition} THEN {value}" for condition, value in pairs)
    return f"{branches} ELSE {arguments[-1]} END"


def _case_with_value(call: Call) -> str:
    value, *rest = call.arguments
    if call.type(0).kind == "FLOAT64":
        value = call.fill("CASE WHEN NOT isnan($0) THEN $0 END", value)
    return f"(CASE {value} {_branches(rest)})"


def _nullif(call: Call) -> str:
    if compares_natively(call.type(0)):
        return call.fill("CASE WHEN $0 = $1 THEN NULL ELSE $0 END")
    return let(
        call.arguments,
        lambda it: (
            f"(CASE WHEN {compare(it[0], '=', it[1], call.type(0))} THEN NULL ELSE {it[0]} END)"
        ),
    )


def _extreme(call: Call) -> str:
    if call.type(0).kind == "INTERVAL":
        return call.evaluated()

    def body(values: Sequence[str]) -> str:
        # DuckDB skips NULLs, and takes NaN for the greatest number.
        branches = f"WHEN {' OR '.join(f'{value} IS NULL' for value in values)} THEN NULL"
        if call.type(0).kind == "FLOAT64":
            branches += f" WHEN isnan(greatest({', '.join(values)})) THEN CAST('nan' AS DOUBLE)"
        return f"(CASE {branches} ELSE {call.name}({', '.join(values)}) END)"

    return let(call.arguments, body)


RULES: dict[str, Rule] = {
    "$and(BOOL, ...)": lambda call: f"({' AND '.join(call.arguments)})",
    "$or(BOOL, ...)": lambda call: f"({' OR '.join(call.arguments)})",
    "$not(BOOL)": "NOT $0",
    "$is_null(ANY)": "$0 IS NULL",
    "$is_true(BOOL)": "$0 IS TRUE",
    "$is_false(BOOL)": "$0 IS FALSE",
    "$equal(ANY, ANY)": _comparison("="),
    "$not_equal(ANY, ANY)": lambda call: f"(NOT {_comparison('=')(call)})",
    "$less(ANY, ANY)": _comparison("<"),
    "$less_or_equal(ANY, ANY)": _comparison("<="),
    "$greater(ANY, ANY)": _comparison(">"),
    "$greater_or_equal(ANY, ANY)": _comparison(">="),
    f"$is_distinct_from({_SCALAR}, ANY)": "$0 IS DISTINCT FROM $1",
    f"$is_not_distinct_from({_SCALAR}, ANY)": "$0 IS NOT DISTINCT FROM $1",
    "$between(ANY, ANY, ANY)": _between,
    "$in(ANY, ...)": _in,
    "$in_array(ANY, ARRAY)": _in_array,
    "$case_no_value(ANY, ...)": lambda call: f"CASE {_branches(call.arguments)}",
    f"$case_with_value({_SCALAR}, ANY, ...)": _case_with_value,
    "if(BOOL, ANY, ANY)": "CASE WHEN $0 THEN $1 ELSE $2 END",
    "ifnull(ANY, ANY)": "coalesce($0, $1)",
    "coalesce(ANY, ...)": lambda call: f"coalesce({', '.join(call.arguments)})",
    "nullif(ANY, ANY)": _nullif,
    f"greatest({_SCALAR}, ...)": _extreme,
    f"least({_SCALAR}, ...)": _extreme,
    "error(STRING)": lambda call: (
        f"CAST({call.fill('''FAIL{coalesce($0, 'NULL')}''')} AS {call.node.type.duckdb})"
    ),
}
