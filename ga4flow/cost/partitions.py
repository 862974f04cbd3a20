"""Which partitions or shards a scan reads."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date

from ga4flow.cost.reads import Condition, Read
from ga4flow.engine import TableCatalog, identifier, string
from ga4flow.engine.resolved import TABLE_SUFFIX, Table, Translation, TreeNode
from ga4flow_project.graph import Layout

_PARTITION_BY = re.compile(
    r"(?:(?:DATE|(?:DATE|DATETIME|TIMESTAMP)_TRUNC)\()?`?(?P<column>\w+)`?"
    r"(?:,(?P<unit>HOUR|DAY|MONTH|YEAR))?\)?",
    re.IGNORECASE,
)
_COMPARISONS = {
    *("$equal", "$less", "$less_or_equal", "$greater", "$greater_or_equal"),
    *("$between", "$in", "$in_array"),
}
_VALUE = "partition_value"
FIRST_DAY = date(2015, 1, 1)
"""Before any GA4 export."""


@dataclass(frozen=True)
class Partitioning:
    column: str
    unit: str


def partitioning(table: Table, layout: Layout | None) -> Partitioning | None:
    """Returns None for any but time partitioning, so that the rest counts as a full scan."""
    match = layout and _PARTITION_BY.fullmatch(re.sub(r"\s", "", layout.partition_by))
    if not match:
        return None
    for name, type in table.columns.items():
        if name.lower() == match["column"].lower() and type.kind.startswith(("DATE", "TIME")):
            return Partitioning(name, (match["unit"] or "DAY").upper())
    return None


def prunes(expression: TreeNode) -> bool:
    """Tells whether a condition has a form that BigQuery is documented to prune partitions on."""
    if expression.node_kind != "FunctionCall":
        return False
    if expression.function in ("$and", "$or"):
        return all(map(prunes, expression.argument_list))
    varying = [
        argument
        for argument in expression.argument_list
        if any(node.node_kind == "ColumnRef" for node in argument.walk())
    ]
    return expression.function in _COMPARISONS and len(varying) == 1 and _is_column(varying[0])


def _is_column(node: TreeNode) -> bool:
    if node.node_kind == "FunctionCall" and node.function == "date":
        return len(node.argument_list) == 1 and _is_column(node.argument_list[0])
    # `CURRENT_DATE() - INTERVAL 2 DAY` is a DATETIME, so a DATE is widened to compare with it.
    if node.node_kind == "Cast" and (node.expr.type.kind, node.type.kind) == ("DATE", "DATETIME"):
        return _is_column(node.expr)
    return node.node_kind == "ColumnRef"


def block_filter(read: Read, layout: Layout | None, catalog: TableCatalog) -> str:
    """Returns DuckDB's SQL for a scan's filter on the first clustering column, or "" for none."""
    column = layout and layout.cluster_by and read.table.spellings.get(layout.cluster_by[0].lower())
    by = partitioning(read.table, layout)
    if not column or (by and by.column == column):
        return ""
    conditions = (each for each in read.conditions.get(column, ()) if prunes(each.expression))
    return _sql(conditions, identifier(column), catalog)


def _sql(conditions: Iterable[Condition], column: str, catalog: TableCatalog) -> str:
    parts = []
    for each in conditions:
        translation = Translation(each.analysis, catalog)
        translation.substitutes[each.column.id] = column
        parts.append(translation.expression(each.expression))
    return " AND ".join(parts)


@dataclass(frozen=True)
class Pruning:
    """A scan's pruning filter, as DuckDB SQL. A key is a shard's suffix or a partition's start."""

    catalog: TableCatalog
    table: Table
    by: Partitioning | None
    condition: str | None

    @classmethod
    def of(cls, read: Read, layout: Layout | None, catalog: TableCatalog) -> "Pruning":
        by = partitioning(read.table, layout)
        conditions: Sequence[Condition] = ()
        if read.table.shards:
            conditions = read.conditions.get(TABLE_SUFFIX, ())
        elif by:
            conditions = [c for c in read.conditions.get(by.column, ()) if prunes(c.expression)]
        return cls(catalog, read.table, by, _sql(conditions, _VALUE, catalog) or None)

    def key_sql(self) -> str:
        if self.by is None:
            return "NULL"
        return f"date_trunc('{self.by.unit}', {identifier(self.by.column)}::TIMESTAMP)"

    def suffixes(self) -> list[str]:
        candidates = f"SELECT unnest([{', '.join(map(string, self.table.shards))}]) AS {_VALUE}"
        query = f"FROM ({candidates}) WHERE {self.condition or 'true'}"
        return [suffix for (suffix,) in self.catalog.connection.execute(query).fetchall()]

    def rows_sql(self) -> str:
        """Returns a condition that keeps every row of the partitions that are read."""
        if self.by is None or self.condition is None:
            return "true"
        key, column = self.key_sql(), identifier(self.by.column)
        type = self.table.columns[self.by.column].duckdb
        name = self.catalog.qualified(self.table.dataset, self.table.name)
        # A filter can reach into a partition in which no row passes it.
        last = f"{key} + INTERVAL 1 {self.by.unit} - INTERVAL 1 MICROSECOND"
        values = f"unnest([{column}, ({key})::{type}, ({last})::{type}]) AS {_VALUE}"
        candidates = f"SELECT {key} AS key, {values} FROM (SELECT DISTINCT {column} FROM {name})"
        return f"{key} IN (SELECT key FROM ({candidates}) WHERE {self.condition})"

    def window_sql(self) -> str | None:
        """Returns a query for the days that would be read if the table had them all."""
        if self.table.shards:
            prefix = self.table.name.removeprefix("events_").removesuffix("*")
            name = "strftime(day, '%Y%m%d')"
            values, unit = f"substr({name}, {len(prefix) + 1})", "DAY"
            condition = f"starts_with({name}, {string(prefix)}) AND {self.condition or 'true'}"
        elif self.by and self.condition:
            type, unit = self.table.columns[self.by.column].duckdb, self.by.unit
            values = f"unnest([day::{type}, (day + INTERVAL '23:59:59.999999')::{type}])"
            condition = self.condition
        else:
            return None
        start = f"date_trunc('{'DAY' if unit == 'HOUR' else unit}', day)"
        return f"""WITH days AS (
            FROM range(TIMESTAMP '{FIRST_DAY}', TIMESTAMP '2100-01-01', INTERVAL 1 DAY) t(day)
        )
        SELECT day::DATE FROM days WHERE {start} IN (
            SELECT {start} FROM (SELECT day, {values} AS {_VALUE} FROM days) WHERE {condition}
        )"""
