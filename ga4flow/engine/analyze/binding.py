"""Puts the values of variables and parameters into a tree, as literals.

BigQuery too takes them as constants of the statement, so they prune shards and partitions, and
serve where a time zone or a pattern has to be known beforehand.
"""

from ga4flow.engine.analyze.scope import NameScope, Value
from ga4flow.engine.errors import unsupported
from ga4flow.engine.parse.script import Statement
from ga4flow.engine.parse.tree import TreeNode


def bind(root: TreeNode, scope: NameScope, statement: Statement) -> None:
    """Changes the tree in place."""
    # Backwards, so that a node's children are done before it.
    for node in reversed(list(root.walk())):
        match node.node_kind:
            case "Constant" if node.span is None:
                # A body with ANY TYPE is resolved at its call, where ZetaSQL sees the variables.
                advice = "Pass it as an argument."
                raise unsupported(f"the variable {node.constant} in a function's body", advice)
            case "Constant":
                _become_literal(node, scope.variables[node.constant.lower()])
            case "Parameter":
                _become_literal(node, scope.parameters[(node.name or str(node.position)).lower()])
            case "SystemVariable":
                name = ".".join(node.name_path).lower()
                if name not in scope.system:
                    raise statement.located(unsupported(f"@@{name}"), node.span or (0, 0))
                _become_literal(node, scope.system[name])
            case "GetStructField" if node.expr.node_kind == "Literal":
                _become_literal(
                    node, Value(node.expr.type, node.expr.value).members[node.field_idx]
                )
    for node in root.walk():
        while node.node_kind == "WithExpr" and _pass_arguments(node):
            _become(node, node.expr)


def _pass_arguments(call: TreeNode) -> bool:
    """Puts a SQL function's literals and columns into its body. Tells whether that was all."""
    simple = {
        each.column.id: each.expr
        for each in call.assignment_list
        if each.expr.node_kind in ("Literal", "ColumnRef")
    }
    for node in list(call.walk()):
        # In a WITH expression, one may stand for an earlier one.
        while node.node_kind == "ColumnRef" and node.column.id in simple:
            is_correlated = node.is_correlated
            _become(node, simple[node.column.id])
            if node.node_kind == "ColumnRef" and is_correlated:
                vars(node).update(is_correlated=True)
    others = [each for each in call.assignment_list if each.column.id not in simple]
    vars(call).update(assignment_list=others)
    return not others


def _become_literal(node: TreeNode, value: Value) -> None:
    _become(node, TreeNode("Literal", type=node.type, value=value.proto))


def _become(node: TreeNode, other: TreeNode) -> None:
    attributes = vars(other) | {"span": node.span or other.span}
    vars(node).clear()
    vars(node).update(attributes)
