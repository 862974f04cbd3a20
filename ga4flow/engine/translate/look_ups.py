"""Translates many look-ups in one array, such as of event_params, so that its keys are read once.

    ARRAY(SELECT (SELECT p.value FROM UNNEST(params) AS p WHERE p.key = wanted LIMIT 1)
          FROM UNNEST(['a', 'b']) AS wanted)

Filtering the array again for each `wanted` takes three times as long as searching a list of keys.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from ga4flow.engine.parse.tree import Column, TreeNode
from ga4flow.engine.templates import field, map_array, variable
from ga4flow.engine.translate.select import row_count

if TYPE_CHECKING:
    from ga4flow.engine.translate.translation import Translation


def position(translation: Translation, source: TreeNode, steps: Sequence[TreeNode]) -> str | None:
    """Returns the place of the one element that the steps keep, if they are such a look-up."""
    (array,), (element,) = source.array_expr_list, source.element_column_list
    kinds = [step.node_kind for step in steps if step.node_kind != "ProjectScan"]
    if (
        translation.key_lists is None
        or kinds != ["FilterScan", "LimitOffsetScan"]
        or array.node_kind != "ColumnRef"
        or array.column.id in translation.substitutes
    ):
        return None
    test, limit = steps[0].node_kind == "FilterScan" and steps[0].filter_expr, steps[-1]
    if not (test and _is_key_test(test, element) and limit.node_kind == "LimitOffsetScan"):
        return None
    if limit.offset or row_count(limit.limit) != 1:
        return None
    key, wanted = test.argument_list
    value = translation.expression(wanted)
    # A computed value might fail, where an empty array would never have asked for it.
    if not (wanted.node_kind == "Literal" or value.isidentifier()):
        return None
    name = list(element.type.members)[key.field_idx]
    keys = translation.key_lists.setdefault((array.column.sql, name), variable())
    # DuckDB would find a NULL among the keys.
    return f"CASE WHEN {value} IS NOT NULL THEN list_position({keys}, {value}) END"


def with_key_lists(sql: str, key_lists: dict[tuple[str, str], str]) -> str:
    """Returns an expression, with the lists of keys that its look-ups search."""
    for (array, name), keys in key_lists.items():
        listed = map_array(array, partial(field, name=name))
        sql = f"invoke(lambda {keys}: {sql}, {listed})"
    return sql


def _is_key_test(test: TreeNode, element: Column) -> bool:
    """Tells whether it is `element.key = wanted`, for text that does not vary by element."""
    if not (test.node_kind == "FunctionCall" and test.function == "$equal"):
        return False
    key, wanted = test.argument_list
    is_outer = wanted.node_kind == "ColumnRef" and wanted.is_correlated
    return bool(
        key.node_kind == "GetStructField"
        and key.type.kind == "STRING"
        and key.expr.node_kind == "ColumnRef"
        and key.expr.column == element
        and (wanted.node_kind == "Literal" or is_outer)
    )
