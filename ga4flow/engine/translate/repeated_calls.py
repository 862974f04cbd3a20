"""Computes a repeated LOWER or UPPER of a column once for its whole SELECT list.

A channel grouping says `LOWER(IFNULL(source, ''))` in dozens of branches. Each translates to a
large regular expression, which DuckDB would compile and evaluate again for every copy. These calls
cannot fail, so moving one out of its CASE changes no result.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ga4flow.engine.parse.tree import Column, TreeNode
from ga4flow.engine.templates import variable
from ga4flow.engine.translate.select import Select, items_of

if TYPE_CHECKING:
    from ga4flow.engine.translate.translation import Translation


def precompute(
    translation: Translation, items: Sequence[TreeNode], inputs: Sequence[Column], source: Select
) -> Select:
    """Returns the source with a column for each call that `items` repeat, which they then use."""
    calls = defaultdict(list)
    for call in _calls(items, inputs):
        calls[call.function, translation.expression(call.argument_list[0])].append(call)
    added = {}
    for same in calls.values():
        if len(same) > 1:
            name = variable()
            added[name] = translation.expression(same[0])
            translation.precomputed.update(dict.fromkeys(same, name))
    if not added:
        return source
    columns = items_of(inputs, order=source.order) | added
    numbered = source.numbered_step(columns)
    return replace(source.giving(columns), order=source.order, numbered=numbered)


def _calls(nodes: Sequence[TreeNode], inputs: Sequence[Column]) -> Iterator[TreeNode]:
    pending = list(nodes)
    while pending:
        node = pending.pop()
        if _is_call(node, "lower", "upper") and _is_plain(node.argument_list[0], inputs):
            yield node
        elif node.node_kind != "SubqueryExpr":
            pending.extend(node.children())


def _is_plain(node: TreeNode, inputs: Sequence[Column]) -> bool:
    """Tells whether it only chooses among input columns and literals, and so cannot fail."""
    if _is_call(node, "ifnull", "coalesce"):
        return all(_is_plain(each, inputs) for each in node.argument_list)
    return node.node_kind == "Literal" or (node.node_kind == "ColumnRef" and node.column in inputs)


def _is_call(node: TreeNode, *functions: str) -> bool:
    return node.node_kind == "FunctionCall" and node.function in functions
