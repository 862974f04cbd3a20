"""Translates GROUP BY and windows."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ga4flow.engine.errors import SqlError, unsupported
from ga4flow.engine.functions.aggregates import AGGREGATE_FUNCTIONS, Aggregation
from ga4flow.engine.functions.comparisons import SortKey, order_by
from ga4flow.engine.parse.tree import Column, TreeNode
from ga4flow.engine.templates import is_volatile, variable
from ga4flow.engine.translate import tie_breaks
from ga4flow.engine.translate.select import (
    ROW_ID,
    Select,
    items_of,
    listed,
    row_count,
    sort_key_of,
)

if TYPE_CHECKING:
    from ga4flow.engine.translate.translation import Translation

_WRITES = ("CreateTableAsSelectStmt", "InsertStmt")


class _Input:
    """The input of a scan, with a column for each expression that the scan needs.

    Rules may then repeat an argument freely. And DuckDB cannot take an aggregate of outer columns
    for one of the outer query's.
    """

    def __init__(self, translation: Translation, scan: TreeNode, *, narrow: bool = False) -> None:
        self.translation = translation
        self._source = translation.scan(scan)
        self.numbered = self._source.numbered if narrow else None
        self._numbered_rows = self.numbered or ""
        self._added: dict[str, str] = {}
        self._passed: list[Column] = []
        self._names: dict[str, str] = {}

    def tie_break(self, node: TreeNode, window: str, keys: str) -> str | None:
        """Returns a column with the node's value where rows share `keys`. None if none do."""
        name = variable()
        if self.numbered and self.translation.runs_now:
            if (is_tied := self.translation.ties.condition(self.numbered_sql, keys)) is None:
                return None
            # The sort gathers them. DuckDB sets up each lambda anew for a batch, however small.
            rows = f"SELECT * FROM ({self.numbered_sql}) WHERE {is_tied} ORDER BY {ROW_ID}"
            values = f"SELECT {ROW_ID}, {self.translation.expression(node)} AS {name} FROM ({rows})"
            self._numbered_rows = (
                f"SELECT * FROM ({self._numbered_rows}) LEFT JOIN ({values}) USING ({ROW_ID})"
            )
            return name
        peers = f"count(*) OVER ({window})"
        if self.numbered:
            self._numbered_rows = _with_windows(self._numbered_rows, {name: peers}, self.numbered)
            peers = name
        return self.add(f"CASE WHEN {peers} > 1 THEN {self.translation.expression(node)} END")

    def column(self, node: TreeNode) -> str:
        sql = self.translation.expression(node)
        if node.node_kind == "ColumnRef" and not node.is_correlated:
            self._passed.append(node.column)
            return sql
        return self.add(sql)

    def add(self, sql: str) -> str:
        if sql not in self._names or is_volatile(sql):
            self._names[sql] = variable()
            self._added[self._names[sql]] = sql
        return self._names[sql]

    def argument(self, node: TreeNode) -> str:
        # DuckDB needs some arguments to be constants, such as a separator.
        return (
            self.translation.expression(node) if node.node_kind == "Literal" else self.column(node)
        )

    def keys(self, items: Sequence[TreeNode]) -> list[SortKey]:
        return [sort_key_of(item, self.column(item.column_ref)) for item in items]

    def select(self, others: Iterable[Column] = ()) -> Select:
        """Returns the rows with the columns that were asked for, and `others`."""
        if not self._added:
            return self._source
        return self._source.giving(items_of([*others, *self._passed]) | self._added)

    @property
    def numbered_sql(self) -> str:
        """The numbered rows, with all their columns and those that were added."""
        rows = self._numbered_rows
        return f"SELECT *, {listed(self._added)} FROM ({rows})" if self._added else rows


def aggregate_scan(translation: Translation, node: TreeNode) -> Select:
    """Translates GROUP BY, DISTINCT, or aggregates over all rows."""
    source = _Input(translation, node.input_scan)
    keys = {each.column.id: source.column(each.expr) for each in node.group_by_list}
    groups = ", ".join(keys.values()) or "()"
    if node.grouping_set_list:
        # Two keys may be one column, and be in different sets.
        keys = {id: source.add(f"/* {id} */ {sql}") for id, sql in keys.items()}
        sets = ([keys[k.column.id] for k in s.group_by_column_list] for s in node.grouping_set_list)
        lists = ", ".join(f"({', '.join(each)})" for each in sets)
        # ZetaSQL gives no grand total of no rows.
        groups = f"GROUPING SETS ({lists}) HAVING count(*) > 0"
    results = {each.column.id: _call(source, each.expr) for each in node.aggregate_list}
    for call in node.grouping_call_list:
        results[call.output_column.id] = f"grouping({keys[call.group_by_column.column.id]})"
    return source.select().grouped(items_of(node.column_list, keys | results), groups)


def analytic_scan(translation: Translation, node: TreeNode) -> Select:
    """Translates window functions."""
    input_scan, deferred = tie_breaks.defer(node)
    columns = translation.columns(node)
    has_arrays = any("ARRAY" in column.type.kinds for column in columns)
    source = _Input(translation, input_scan, narrow=has_arrays)
    results = dict.fromkeys(deferred, "NULL")
    # A view keeps its window, since DuckDB can move a reader's filter below that and not the join.
    is_write = translation.analysis.kind in _WRITES
    is_joined = is_write and source.numbered is None and _has_only_totals(node)
    for group in node.function_group_list:
        window, partition = "", []
        if group.partition_by:
            keys = group.partition_by.partition_by_list
            if any(key.type.kind == "FLOAT64" for key in keys):
                raise SqlError("Partitioning by expressions of type FLOAT64 is not allowed.")
            partition = [source.column(key) for key in keys]
            window = f"PARTITION BY {', '.join(partition)}"
        order: list[SortKey] = []
        for item in group.order_by.order_by_item_list if group.order_by else ():
            if expression := deferred.get(item.column_ref.column.id):
                earlier = ", ".join([*partition, *(each.sql for each in order)])
                if (key := source.tie_break(expression, window, earlier)) is None:
                    continue
            else:
                key = source.column(item.column_ref)
            order.append(sort_key_of(item, key))
        for each in group.analytic_function_list:
            frame = _frame(each.expr.window_frame, order) if each.expr.window_frame else ""
            over = f" OVER ({window}{order_by(order)}{frame})"
            results[each.column.id] = _call(source, each.expr, "" if is_joined else over)
    windows = {each.sql: results[each.id] for each in columns if each.id in results}
    if source.numbered:
        rows = _with_windows(source.numbered, windows, source.numbered_sql)
        return Select(items_of(columns), f"({rows})")
    inputs = source.select(translation.columns(input_scan))
    if is_joined:
        return Select(items_of(columns), f"({_with_totals(inputs.sql, windows, partition)})")
    if is_write and has_arrays and len(node.function_group_list) > 1:
        return Select(items_of(columns), f"({_with_several_windows(inputs.sql, windows)})")
    return inputs.giving(items_of(columns, results))


def _with_windows(rows: str, windows: Mapping[str, str], over: str) -> str:
    """Adds windows to numbered rows by a join, so that only the columns they use are sorted.

    DuckDB's own window operator copies and sorts whole rows, and with arrays in them that is
    most of a load's time and memory.
    """
    items = ", ".join([ROW_ID, *(f"{sql} AS {name}" for name, sql in windows.items())])
    return f"SELECT * FROM ({rows}) JOIN (SELECT {items} FROM ({over})) USING ({ROW_ID})"


def _with_several_windows(rows: str, windows: Mapping[str, str]) -> str:
    """Numbers and keeps the rows, which each of the windows would otherwise sort whole."""
    kept = variable()
    numbered = f"SELECT *, row_number() OVER () AS {ROW_ID} FROM ({rows})"
    joined = _with_windows(f"FROM {kept}", windows, f"FROM {kept}")
    return f"WITH {kept} AS MATERIALIZED ({numbered}) {joined}"


def _has_only_totals(scan: TreeNode) -> bool:
    """Tells whether each window function is an aggregate of the same whole partitions."""
    group, *others = scan.function_group_list
    frames = [each.expr.window_frame for each in group.analytic_function_list]
    return bool(group.partition_by and not (group.order_by or others)) and all(
        frame
        and frame.start_expr.boundary_type == "UNBOUNDED_PRECEDING"
        and frame.end_expr.boundary_type == "UNBOUNDED_FOLLOWING"
        for frame in frames
    )


def _with_totals(rows: str, totals: Mapping[str, str], keys: Sequence[str]) -> str:
    """Adds aggregates of the rows that share the keys by a join, which sorts nothing."""
    kept, names = variable(), {key: variable() for key in keys}
    items = [f"{key} AS {name}" for key, name in names.items()]
    items += [f"{sql} AS {name}" for name, sql in totals.items()]
    groups = f"SELECT {', '.join(items)} FROM {kept} GROUP BY {', '.join(names)}"
    same = " AND ".join(f"{key} IS NOT DISTINCT FROM {name}" for key, name in names.items())
    return f"WITH {kept} AS MATERIALIZED ({rows}) SELECT * FROM {kept} JOIN ({groups}) ON {same}"


def _call(source: _Input, node: TreeNode, over: str = "") -> str:
    with source.translation.locating(node):
        rule = AGGREGATE_FUNCTIONS.rules[AGGREGATE_FUNCTIONS.match(node)]
        name = node.function.upper()
        if node.error_mode == "SAFE_ERROR_MODE":
            raise unsupported(f"SAFE.{name}")
        call = Aggregation(node, [source.argument(each) for each in node.argument_list], over=over)
        if node.node_kind == "AnalyticFunctionCall":
            return rule(call)
        if having := node.having_modifier:
            if name != "ANY_VALUE" or having.having_expr.type.kind == "ARRAY":
                raise unsupported(f"this {name} with HAVING {having.kind}")
            column = source.column(having.having_expr)
            call = replace(
                call, having=SortKey(column, having.having_expr.type, having.kind == "MAX")
            )
        limit = row_count(node.limit) if node.limit else None
        return rule(replace(call, order=source.keys(node.order_by_item_list), limit=limit))


def _frame(frame: TreeNode, order: Sequence[SortKey]) -> str:
    bounds = []
    for bound in (frame.start_expr, frame.end_expr):
        text = bound.boundary_type.replace("_", " ")
        if bound.expression:
            if frame.frame_unit == "RANGE" and order[0].type.kind != "INT64":
                raise unsupported(f"a RANGE frame with an offset on {order[0].type.kind}")
            text = text.replace("OFFSET", str(row_count(bound.expression)))
        bounds.append(text)
    return f" {frame.frame_unit} BETWEEN {bounds[0]} AND {bounds[1]}"
