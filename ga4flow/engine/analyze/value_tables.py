"""Spreads an outermost SELECT AS STRUCT or AS VALUE into columns, as BigQuery does."""

from ga4flow.engine.errors import SqlError
from ga4flow.engine.parse.tree import Column, TreeNode

# Beyond any id that ZetaSQL gives.
_FIRST_ID = 2**31


def spread(root: TreeNode) -> None:
    """Changes the root of a query, or of a table or a view that is made from one, in place."""
    if not vars(root).get("is_value_table"):
        return
    row = root.output_column_list[0].column
    is_stored = root.node_kind != "QueryStmt"
    if is_stored and not (row.type.kind == "STRUCT" and all(name for name, _ in row.type.fields)):
        raise SqlError("Each column of a table needs a name. Select a STRUCT with named fields.")
    if row.type.kind != "STRUCT":
        return
    columns = [Column(_FIRST_ID + index, *field) for index, field in enumerate(row.type.fields)]
    struct = TreeNode("ColumnRef", column=row, type=row.type)
    fields = [
        TreeNode("GetStructField", expr=struct, field_idx=index, type=column.type)
        for index, column in enumerate(columns)
    ]
    computed = [
        TreeNode("ComputedColumn", column=c, expr=f) for c, f in zip(columns, fields, strict=True)
    ]
    vars(root).update(
        query=TreeNode(
            "ProjectScan", input_scan=root.query, expr_list=computed, column_list=columns
        ),
        output_column_list=[TreeNode("OutputColumn", name=c.name, column=c) for c in columns],
        column_definition_list=[
            TreeNode("ColumnDefinition", name=c.name, type=c.type) for c in columns
        ],
    )
