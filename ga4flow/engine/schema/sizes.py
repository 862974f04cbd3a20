"""The logical size of values, which is what BigQuery bills. NULL has no size."""

from collections.abc import Iterator, Mapping
from typing import Any

import duckdb

from ga4flow.engine.interrupts import interruptibly
from ga4flow.engine.quoting import identifier
from ga4flow.engine.templates import field
from ga4flow.engine.types import Type

_FIXED = {"BOOL": 1, "INTERVAL": 16, "NUMERIC": 16}
_LENGTH = {"STRING": "strlen", "BYTES": "octet_length", "JSON": "strlen"}
# Fetching this many rows takes about as long as planning a sum for each of their leaves.
_FEW_ROWS = 5000


def leaf_sizes(columns: Mapping[str, Type]) -> dict[tuple[str, ...], str]:
    """Returns a DuckDB aggregate for each leaf's bytes, by its path. It may give NULL for 0."""
    return {
        (name, *path): sql
        for name, type_ in columns.items()
        for path, sql in _totals(identifier(name), type_)
    }


def logical_bytes(
    connection: duckdb.DuckDBPyConnection, rows: str, count: int, columns: Mapping[str, Type]
) -> int:
    """Returns the size of `rows`, which is a table or a subquery with `count` rows."""

    def measure() -> int:
        if count <= _FEW_ROWS:
            fetched = connection.sql(f"FROM {rows}").to_arrow_table()
            typed = zip(fetched.columns, columns.values(), strict=True)
            return sum(_arrow_bytes(part, type_) for each, type_ in typed for part in each.chunks)
        sums = (connection.execute(sql).fetchall()[0] for sql in _size_queries(rows, columns))
        return sum(size or 0 for sizes in sums for size in sizes)

    return interruptibly(connection, measure)


def _arrow_bytes(values: Any, type_: Type) -> int:
    import pyarrow.compute as pc

    present: int = len(values) - values.null_count
    if not present:
        return 0
    if type_.kind == "STRUCT":
        return sum(map(_arrow_bytes, values.flatten(), type_.members.values()))
    if type_.kind == "ARRAY":
        return _arrow_bytes(values.flatten(), type_.element)
    if type_.kind in _LENGTH:
        return 2 * present + int(pc.sum(pc.binary_length(values)).as_py())
    return present * _FIXED.get(type_.kind, 8)


def _size_queries(rows: str, columns: Mapping[str, Type]) -> Iterator[str]:
    """Yields queries whose values add up to the bytes of `rows`.

    Unnesting each array once takes half the time of `leaf_sizes`.
    """
    sums = []
    pending = [(identifier(name), type_) for name, type_ in columns.items()]
    while pending:
        value, type_ = pending.pop()
        if type_.kind == "STRUCT":
            pending += [(field(value, name), member) for name, member in type_.members.items()]
        elif type_.kind == "ARRAY":
            elements = f"(SELECT unnest({value}) AS element FROM {rows})"
            yield from _size_queries(elements, {"element": type_.element})
        else:
            sums += [sql for _, sql in _totals(value, type_)]
    if sums:
        yield f"SELECT {', '.join(sums)} FROM {rows}"


def _totals(value: str, type_: Type) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yields each leaf's bytes in all rows."""
    if type_.kind == "STRUCT":
        for name, member in type_.members.items():
            yield from (((name, *path), sql) for path, sql in _totals(field(value, name), member))
    elif type_.kind == "ARRAY" or type_.kind in _LENGTH:
        yield from ((path, f"sum({sql})") for path, sql in _leaves(value, type_))
    else:
        yield (), f"count({value}) * {_FIXED.get(type_.kind, 8)}"


def _leaves(value: str, type_: Type) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yields each leaf's bytes in one value."""
    if type_.kind == "STRUCT":
        for name, member in type_.members.items():
            yield from (((name, *path), sql) for path, sql in _leaves(field(value, name), member))
    elif type_.kind == "ARRAY":
        for path, sql in _leaves("element", type_.element):
            yield path, f"list_sum(list_transform({value}, lambda element: {sql}))"
    elif length := _LENGTH.get(type_.kind):
        yield (), f"{length}({value}) + 2"
    else:
        yield (), f"({value} IS NOT NULL)::BIGINT * {_FIXED.get(type_.kind, 8)}"
