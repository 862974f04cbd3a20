"""Translates expressions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from ga4flow.engine import templates, values
from ga4flow.engine.analyze.routines import FOREIGN
from ga4flow.engine.errors import unsupported
from ga4flow.engine.functions import nodes
from ga4flow.engine.functions.comparisons import compares_natively, in_array, order_by
from ga4flow.engine.parse.tree import TreeNode
from ga4flow.engine.translate import array_subqueries, ascii_tests

if TYPE_CHECKING:
    from ga4flow.engine.translate.translation import Translation


def _function_call(translation: Translation, node: TreeNode) -> str:
    group, _, name = node.function.rpartition(":")
    if group == FOREIGN:
        raise unsupported(f"the JavaScript or remote function {name}")
    if _is_null_if_text(node) and _is_null_if_text(inner := node.argument_list[0]):
        operands = map(translation.expression, [*inner.argument_list, node.argument_list[1]])
        return templates.fill("CASE WHEN $0 IN ($1, $2) THEN NULL ELSE $0 END", *operands)
    if node.argument_list and node.argument_list[0] in translation.precomputed:
        return nodes.function_call(node, translation.expression)
    return nodes.function_call(node, ascii_tests.simplifying(node, translation.expression))


def _is_null_if_text(node: TreeNode) -> bool:
    """Tells whether a node is NULLIF(x, 'text'). One inside another becomes a single IN."""
    is_nullif = node.node_kind == "FunctionCall" and node.function == "nullif"
    return is_nullif and node.type.kind == "STRING" and node.argument_list[1].node_kind == "Literal"


def _with(translation: Translation, node: TreeNode) -> str:
    """Translates a WITH expression, which is also what a call to a SQL function becomes."""
    # DuckDB allows no subquery in the body of a lambda.
    in_lambda = array_subqueries.fits(node)

    def body(assignments: Sequence[TreeNode]) -> str:
        if not assignments:
            return translation.expression(node.expr)
        first, *rest = assignments
        value = translation.expression(first.expr)

        def given(names: Sequence[str]) -> str:
            translation.substitutes[first.column.id] = names[0]
            return body(rest)

        if in_lambda:
            return templates.let([value], given)
        if templates.is_volatile(value):
            raise unsupported("a random argument to a function that has a subquery")
        if templates.is_constant(value):
            return given([value])
        return f"(SELECT {body(rest)} FROM (SELECT {value} AS {first.column.sql}))"

    return body(node.assignment_list)


def _get_struct_field(translation: Translation, node: TreeNode) -> str:
    name = list(node.expr.type.members)[node.field_idx]
    return templates.field(translation.expression(node.expr), name)


def _subquery(translation: Translation, node: TreeNode) -> str:
    if node.subquery_type not in ("SCALAR", "ARRAY", "EXISTS", "IN"):
        raise unsupported(f"{node.subquery_type.replace('_', ' ')} with a subquery")
    if array_subqueries.fits(node):
        return array_subqueries.translate(translation, node)
    source = translation.scan(node.subquery)
    if node.subquery_type == "EXISTS":
        return f"(EXISTS ({source.sql}))"
    column = node.subquery.column_list[0]
    rows = f"(SELECT {column.sql} FROM ({source.sql}))"
    array = f"(SELECT list({column.sql}{order_by(source.order)}) FROM ({source.sql}))"
    if node.subquery_type == "SCALAR":
        return rows
    if node.subquery_type == "ARRAY":
        return f"coalesce({array}, [])"
    value = translation.expression(node.in_expr)
    if compares_natively(column.type):
        return f"({value} IN {rows})"
    return in_array(value, array, column.type)


RULES: dict[str, Callable[[Translation, TreeNode], str]] = {
    "Cast": lambda translation, node: nodes.cast(node, translation.expression),
    "ColumnRef": lambda translation, node: translation.column(node.column),
    "FunctionCall": _function_call,
    "GetJsonField": lambda translation, node: nodes.json_field(node, translation.expression),
    "GetStructField": _get_struct_field,
    "Literal": lambda _, node: values.literal(values.decode(node.value, node.type), node.type),
    "MakeStruct": lambda translation, node: templates.struct(
        node.type, map(translation.expression, node.field_list)
    ),
    "SubqueryExpr": _subquery,
    "WithExpr": _with,
}
