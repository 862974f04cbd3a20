"""Translates scans, the relational operators of the resolved tree. Each becomes one subquery."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING

from ga4flow.engine.errors import unsupported
from ga4flow.engine.functions.comparisons import order_by
from ga4flow.engine.parse.tree import TreeNode
from ga4flow.engine.templates import is_volatile, variable
from ga4flow.engine.translate import grouping, repeated_calls, tables
from ga4flow.engine.translate.select import (
    Select,
    by_position,
    from_position,
    items_of,
    listed,
    row_count,
    sort_key_of,
)

if TYPE_CHECKING:
    from ga4flow.engine.translate.translation import Translation

# DuckDB rejects a greater LIMIT or OFFSET.
_MOST_ROWS = 2**62 - 1
_MOST_TURNS = 500


def _project(translation: Translation, node: TreeNode) -> Select:
    source = translation.scan(node.input_scan)
    inputs, outputs = translation.columns(node.input_scan), translation.columns(node)
    items = [each for each in node.expr_list if translation.needs(each.column)]
    if not items and set(outputs) == set(inputs):
        return source
    with translation.own_precomputed():
        source = repeated_calls.precompute(translation, items, inputs, source)
        computed = {each.column.id: translation.expression(each.expr) for each in items}
    columns = items_of(outputs, computed, source.order)
    numbered = source.numbered_step(columns)
    return replace(source.giving(columns), order=source.order, numbered=numbered)


def _filter(translation: Translation, node: TreeNode) -> Select:
    tables.note_early_filters(translation, node)
    source = translation.scan(node.input_scan)
    columns = items_of(translation.columns(node))
    condition = translation.expression(node.filter_expr)
    numbered = source.numbered_step(columns, condition)
    return replace(source.filtered(columns, condition), numbered=numbered)


def _join(translation: Translation, node: TreeNode) -> Select:
    left, right = translation.scan(node.left_scan), translation.scan(node.right_scan)
    condition = translation.expression(node.join_expr) if node.join_expr else "true"
    joined = f"({left.sql}) {node.join_type} JOIN ({right.sql}) ON {condition}"
    return Select(items_of(translation.columns(node)), joined)


def _unnest(translation: Translation, node: TreeNode) -> Select:
    source = translation.scan(node.input_scan).sql if node.input_scan else "SELECT NULL AS unused"
    array = variable()
    source = (
        f"SELECT *, {translation.expression(node.array_expr_list[0])} AS {array} FROM ({source})"
    )
    condition = translation.expression(node.join_expr) if node.join_expr else ""

    # An unnest in the select list is much faster than a lateral join. Several advance together,
    # and the shorter is padded with NULL.
    elements = array
    if node.is_outer and not condition:
        elements = f"CASE WHEN len({array}) > 0 THEN {array} ELSE [NULL] END"
    unnested = f"unnest({elements}) AS {node.element_column_list[0].sql}"
    if node.array_offset_column:
        unnested += f", unnest(range(len({array}))) AS {node.array_offset_column.column.sql}"

    columns = items_of(translation.columns(node))
    if node.is_outer and condition:
        matches = f"SELECT * FROM (SELECT {unnested}) WHERE {condition}"
        return Select(columns, f"({source}) LEFT JOIN LATERAL ({matches}) ON true")
    return Select(columns, f"(SELECT *, {unnested} FROM ({source}))", condition)


def _set_operation(translation: Translation, node: TreeNode) -> Select:
    needed = [translation.needs(each) for each in node.column_list]
    operands = (
        f"({by_position(compress(item.output_column_list, needed), translation.scan(item.scan))})"
        for item in node.input_item_list
    )
    operator = f" {node.op_type.replace('_', ' ')} "
    return from_position(translation.columns(node), f"({operator.join(operands)})")


def _order_by(translation: Translation, node: TreeNode) -> Select:
    source = translation.scan(node.input_scan)
    order = [sort_key_of(item, variable()) for item in node.order_by_item_list]
    keys = {
        key.sql: translation.expression(item.column_ref)
        for item, key in zip(node.order_by_item_list, order, strict=True)
    }
    return replace(source.giving(items_of(translation.columns(node)) | keys), order=order)


def _limit(translation: Translation, node: TreeNode) -> Select:
    source = translation.scan(node.input_scan)
    columns = items_of(translation.columns(node), order=source.order)
    offset = f" OFFSET {min(row_count(node.offset), _MOST_ROWS)}" if node.offset else ""
    rows = (
        f"SELECT {listed(columns)} FROM ({source.sql}){order_by(source.order)} "
        f"LIMIT {min(row_count(node.limit), _MOST_ROWS)}{offset}"
    )
    return Select(columns, f"({rows})", order=source.order)


def _with(translation: Translation, node: TreeNode) -> Select:
    entries = []
    for entry in node.with_entry_list:
        columns, source = entry.with_subquery.column_list, translation.scan(entry.with_subquery)
        name = variable()
        translation.with_entries[entry.with_query_name] = (name, columns, source)
        # DuckDB may copy an entry to each place that reads it.
        once = "MATERIALIZED " if is_volatile(source.sql) else ""
        rows = by_position(translation.columns(entry.with_subquery), source)
        entries.append(f"{name} AS {once}({rows})")
    body = translation.scan(node.query)
    # The entries' names are unique, so one WITH clause can hold the body's own too.
    return replace(body, entries=", ".join(filter(None, [*entries, body.entries])), numbered=None)


def _with_reference(translation: Translation, node: TreeNode) -> Select:
    name, columns, source = translation.with_entries[node.with_query_name]
    renamed = {new.id: old.sql for new, old in zip(node.column_list, columns, strict=True)}
    rows = from_position(list(compress(node.column_list, map(translation.needs, columns))), name)
    needed = translation.columns(node)
    numbered = source.numbered_step(items_of(needed, renamed))
    return replace(rows, items=items_of(needed), numbered=numbered)


def _recursive(translation: Translation, node: TreeNode) -> Select:
    if node.op_type != "UNION_ALL":
        raise unsupported("WITH RECURSIVE with UNION DISTINCT", "BigQuery needs UNION ALL too.")
    first, then = node.non_recursive_term, node.recursive_term
    start = by_position(first.output_column_list, translation.scan(first.scan))
    translation.recursions.append(name := variable())
    step = by_position(then.output_column_list, translation.scan(then.scan))
    translation.recursions.pop()
    # Within the step, the entry's name stands for the rows of the turn before.
    failure = (
        f"A recursive query did not end in {_MOST_TURNS} iterations, which is BigQuery''s limit."
    )
    turn = f"CASE WHEN turn < {_MOST_TURNS} THEN turn + 1 ELSE error('{failure}') END"
    rows = (
        f"(WITH RECURSIVE {name} AS (SELECT *, 0 AS turn FROM ({start}) UNION ALL "
        f"SELECT step.*, {turn} FROM ({step}) AS step, (SELECT max(turn) AS turn FROM {name})) "
        f"SELECT * FROM {name})"
    )
    return from_position(node.column_list, rows)


RULES: dict[str, Callable[[Translation, TreeNode], Select]] = {
    "AggregateScan": grouping.aggregate_scan,
    "AnalyticScan": grouping.analytic_scan,
    "ArrayScan": _unnest,
    "FilterScan": _filter,
    "JoinScan": _join,
    "LimitOffsetScan": _limit,
    "OrderByScan": _order_by,
    "ProjectScan": _project,
    "RecursiveRefScan": lambda translation, node: from_position(
        node.column_list, translation.recursions[-1]
    ),
    "RecursiveScan": _recursive,
    "SetOperationScan": _set_operation,
    "SingleRowScan": lambda _, __: Select({}),
    "TableScan": tables.table_scan,
    "WithRefScan": _with_reference,
    "WithScan": _with,
}
