"""Finds the columns that a query's result depends on, so that the others are left out.

A chain of `SELECT *` carries dozens of columns that nothing reads. DuckDB would not compute them
either, but it finds that out only after parsing and planning each of them.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ga4flow.engine.parse.tree import Column, TreeNode

_RESULT = -1


def needed_ids(scan: TreeNode, outputs: Iterable[Column]) -> set[int]:
    """Returns the ids of the columns that it takes to give the scan's rows, with those outputs."""
    inputs = _inputs(scan)
    needed, pending = set(), [_RESULT, *(each.id for each in outputs)]
    while pending:
        if (id := pending.pop()) not in needed:
            needed.add(id)
            pending += (each.id for each in inputs[id])
    return needed


def _inputs(scan: TreeNode) -> dict[int, list[Column]]:
    """Returns what each column is made from. What decides the rows is under `_RESULT`."""
    inputs: dict[int, list[Column]] = defaultdict(list)
    entries: dict[str, list[Column]] = {}

    def pass_on(sources: Sequence[Column], columns: Sequence[Column]) -> None:
        for source, column in zip(sources, columns, strict=True):
            inputs[column.id].append(source)

    # Each node comes with the id of the computed column that it is a part of.
    pending = [(scan, _RESULT)]
    while pending:
        node, owner = pending.pop()
        match node.node_kind:
            case "ColumnRef":
                inputs[owner].append(node.column)
                continue
            case "ProjectScan":
                pending += ((each.expr, each.column.id) for each in node.expr_list)
                pending.append((node.input_scan, owner))
                continue
            case "SubqueryExpr":
                inputs[owner] += node.subquery.column_list
            case "WithScan":
                for entry in node.with_entry_list:
                    entries[entry.with_query_name] = entry.with_subquery.column_list
            case "WithRefScan":
                pass_on(entries[node.with_query_name], node.column_list)
            case "SetOperationScan" | "RecursiveScan":
                for operand in node.children():
                    pass_on(operand.output_column_list, node.column_list)
                if node.op_type != "UNION_ALL" or node.node_kind == "RecursiveScan":
                    inputs[owner] += node.column_list
        pending += ((child, owner) for child in node.children())
    return inputs
