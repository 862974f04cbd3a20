"""Translates a subquery over one UNNEST into list functions.

DuckDB runs a correlated subquery as a join on the whole array, which is some 50 times slower.
One with no FROM, such as (SELECT AS STRUCT ...), counts as being over an array of one element.
"""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from ga4flow.engine.errors import TWO_ROWS
from ga4flow.engine.functions.comparisons import in_array, sort_key
from ga4flow.engine.parse.tree import Column, TreeNode
from ga4flow.engine.templates import field, fill, is_cheap, or_empty, variable
from ga4flow.engine.translate import look_ups
from ga4flow.engine.translate.select import items_of, row_count, sort_key_of

if TYPE_CHECKING:
    from ga4flow.engine.translate.translation import Translation

_DROPPING = ("FilterScan", "LimitOffsetScan")
_STEPS = (*_DROPPING, "OrderByScan", "ProjectScan")
_ONE_ROW = "[true]"
_LONGEST_ARRAY = 2**32


def fits(subquery: TreeNode) -> bool:
    """Tells whether every subquery in an expression can be translated here."""
    # DuckDB allows no subquery in a lambda, so those within this one must fit too.
    nested = (node for node in subquery.walk() if node.node_kind == "SubqueryExpr")
    return all(_is_pipeline(node.subquery) for node in nested)


def translate(translation: Translation, subquery: TreeNode) -> str:
    """Returns the value of a SubqueryExpr that fits."""
    if translation.key_lists is not None:
        return _translate(translation, subquery)
    translation.key_lists = {}
    try:
        value = _translate(translation, subquery)
        return look_ups.with_key_lists(value, translation.key_lists)
    finally:
        translation.key_lists = None


def _translate(translation: Translation, subquery: TreeNode) -> str:
    source, *steps = _scans(subquery.subquery)
    row = variable()
    if source.node_kind == "SingleRowScan":
        return _result(translation, subquery, steps, _ONE_ROW, row)
    rows = translation.expression(source.array_expr_list[0])
    element = source.element_column_list[0]
    translation.substitutes[element.id] = row

    may_look_up = subquery.subquery_type == "SCALAR"
    if source.array_offset_column:
        offset = source.array_offset_column.column
        sorts = [step for step in steps if step.node_kind == "OrderByScan"]
        if len(sorts) == 1:
            first = sorts[0].order_by_item_list[0]
            if first.column_ref.column == offset and not first.is_descending:
                steps.remove(sorts[0])
        if offset in subquery.subquery.column_list or _references(steps)[offset.id]:
            may_look_up, index = False, variable()
            pair = f"struct_pack(element := {row}, position := {index} - 1)"
            rows = f"list_transform({rows}, lambda {row}, {index}: {pair})"
            translation.substitutes[element.id] = field(row, "element")
            translation.substitutes[offset.id] = field(row, "position")

    if may_look_up and (place := look_ups.position(translation, source, steps)):
        for step in steps[1:-1]:
            _apply(translation, step, rows, row)
        value, at = translation.column(subquery.subquery.column_list[0]), variable()
        found = f"invoke(lambda {row}: {value}, list_extract({rows}, {at}))"
        return f"invoke(lambda {at}: CASE WHEN {at} IS NOT NULL THEN {found} END, {place})"
    return _result(translation, subquery, steps, rows, row)


def _result(
    translation: Translation, subquery: TreeNode, steps: list[TreeNode], rows: str, row: str
) -> str:
    """Returns the subquery's value, given its source as a list and the name of one element."""
    # EXISTS needs no step that keeps every row, and so must not fail in one.
    while subquery.subquery_type == "EXISTS" and steps and steps[-1].node_kind not in _DROPPING:
        steps = steps[:-1]
    has_no_from = _scans(subquery.subquery)[0].node_kind == "SingleRowScan"
    at_most_one, uses = has_no_from, _uses_in_projections(steps)
    for step in steps:
        rows = _apply(translation, step, rows, row)
        if any(not is_cheap(translation.column(each)) for each in _repeated(step, uses)):
            rows = _computed(translation, step, rows, row)
        at_most_one |= step.node_kind == "LimitOffsetScan" and row_count(step.limit) <= 1

    if subquery.subquery_type == "EXISTS":
        return f"coalesce(len({rows}) > 0, false)"
    result = subquery.subquery.column_list[0]
    value = translation.column(result)
    if has_no_from and rows == _ONE_ROW and subquery.subquery_type == "SCALAR":
        return value
    if value != row:
        rows = f"list_transform({rows}, lambda {row}: {value})"
    if subquery.subquery_type == "ARRAY":
        return or_empty(rows)
    if subquery.subquery_type == "IN":
        return in_array(translation.expression(subquery.in_expr), rows, result.type)
    if at_most_one:
        return f"list_extract({rows}, 1)"
    return fill(f"CASE WHEN len($0) > 1 THEN FAIL{{'{TWO_ROWS}'}} ELSE $0[1] END", rows)


def _apply(translation: Translation, step: TreeNode, rows: str, row: str) -> str:
    match step.node_kind:
        case "FilterScan":
            return f"list_filter({rows}, lambda {row}: {translation.expression(step.filter_expr)})"
        case "LimitOffsetScan":
            start = min(row_count(step.offset), _LONGEST_ARRAY) if step.offset else 0
            end = min(start + row_count(step.limit), _LONGEST_ARRAY)
            return f"list_slice({rows}, {start + 1}, {end})"
        case "OrderByScan":
            key = sort_key(
                [
                    sort_key_of(item, translation.expression(item.column_ref))
                    for item in step.order_by_item_list
                ]
            )
            keyed = f"list_transform({rows}, lambda {row}: struct_pack(k := {key}, item := {row}))"
            return f"list_transform(list_sort({keyed}), lambda {row}: {field(row, 'item')})"
    # A projection is put off until its columns are used, so rows that are dropped cost nothing.
    for computed in step.expr_list:
        # A look-up in an unneeded one would list the keys of an array that has been left out.
        if translation.needs(computed.column):
            translation.substitutes[computed.column.id] = translation.expression(computed.expr)
    return rows


def _computed(translation: Translation, step: TreeNode, rows: str, row: str) -> str:
    """Returns rows that hold the step's columns.

    A column that is put off is written out at each use, which must not multiply from step to step.
    """
    # An offset that only repeated the array's own order has no value, and nothing reads it.
    held = [each for each in translation.columns(step) if each.id in translation.substitutes]
    items = items_of(held, translation.substitutes)
    members = ", ".join(f"{name} := {sql}" for name, sql in items.items())
    translation.substitutes.update({each.id: field(row, each.sql) for each in held})
    return f"list_transform({rows}, lambda {row}: struct_pack({members}))"


def _scans(scan: TreeNode) -> list[TreeNode]:
    """Returns a chain of steps in the order that they apply, after the scan that feeds it."""
    chain = [scan]
    while chain[0].node_kind in _STEPS:
        chain.insert(0, chain[0].input_scan)
    return chain


def _is_pipeline(scan: TreeNode) -> bool:
    source, *steps = _scans(scan)
    is_unnest = source.node_kind == "ArrayScan" and not source.input_scan
    if not (is_unnest or source.node_kind == "SingleRowScan"):
        return False
    uses, is_computed = _uses_in_projections(steps), False
    for step in steps:
        if step.node_kind == "ProjectScan":
            if any(each.is_volatile for each in step.expr_list):
                return False
            is_computed |= bool(_repeated(step, uses))
        elif is_computed and step.node_kind in _DROPPING:
            # It might drop the very rows for which computing the column fails.
            return False
    return True


def _repeated(step: TreeNode, uses: Counter[int]) -> list[Column]:
    """Returns the columns that the step computes, and that later projections use several times."""
    computed = step.expr_list if step.node_kind == "ProjectScan" else ()
    return [each.column for each in computed if uses[each.column.id] > 1]


def _uses_in_projections(steps: list[TreeNode]) -> Counter[int]:
    return _references([step for step in steps if step.node_kind == "ProjectScan"])


def _references(steps: list[TreeNode]) -> Counter[int]:
    return Counter(
        node.column.id
        for step in steps
        for child in step.children()
        if child is not step.input_scan
        for node in child.walk()
        if node.node_kind == "ColumnRef"
    )
