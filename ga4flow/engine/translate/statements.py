"""Translates whole statements. Each becomes a list of DuckDB statements, to be run in order."""

from collections.abc import Callable
from itertools import count

from ga4flow.engine.functions.comparisons import order_by
from ga4flow.engine.interval_values import for_python
from ga4flow.engine.parse.tree import TreeNode
from ga4flow.engine.quoting import string
from ga4flow.engine.translate import definitions, dml, storage
from ga4flow.engine.translate.reuse import reusing
from ga4flow.engine.translate.translation import Translation
from ga4flow.engine.types import Type


def translate(translation: Translation) -> list[str]:
    """Returns the DuckDB statements that do what the analysed statement says."""
    if translation.analysis.kind == "InsertStmt":  # its tree is read only where that is needed
        return reusing(translation, dml.insert)
    root = translation.analysis.root
    return _RULES[root.node_kind](translation, root)


def result_columns(query: TreeNode) -> list[tuple[str, Type]]:
    """Returns a query's columns, named as BigQuery names them."""
    anonymous = count()
    return [
        (f"f{next(anonymous)}_" if each.name[:1] in ("", "$") else each.name, each.column.type)
        for each in query.output_column_list
    ]


def _query(translation: Translation, node: TreeNode) -> list[str]:
    source = translation.result(node.query, (each.column for each in node.output_column_list))
    outputs = zip(node.output_column_list, result_columns(node), strict=True)
    values = ", ".join(
        f"{for_python(storage.written(output.column.sql, type_, name), type_)} AS p{index}"
        for index, (output, (name, type_)) in enumerate(outputs)
    )
    return [f"SELECT {values} FROM ({source.sql}){order_by(source.order)}"]


def _assert(translation: Translation, node: TreeNode) -> list[str]:
    message = string(node.description or "Assertion failed")
    condition = translation.expression(node.expression)
    return [f"SELECT CASE WHEN {condition} THEN true ELSE error({message}) END"]


_RULES: dict[str, Callable[[Translation, TreeNode], list[str]]] = {
    "AssertStmt": _assert,
    "QueryStmt": _query,
    **definitions.RULES,
    **dml.RULES,
}
