"""Finds the TO_JSON_STRING keys in a window's ORDER BY, which a partition of one row does not need.

Such a key orders rows that are otherwise alike. They are rare, and writing every row of an export
as JSON and sorting by it takes as long as the rest of its load. Where no rows are alike the
key is left out, since merely planning it takes longer than looking for them.
"""

from collections.abc import Iterable
from typing import Literal

import duckdb

from ga4flow.engine.interrupts import interruptibly
from ga4flow.engine.parse.tree import Column, TreeNode

# With more groups of tied rows than this, the condition is a subquery and not a list.
_MOST_LISTED = 20_000

Found = tuple[Literal["none", "few", "many"], ...]
"""How many ties each probe found, which is all that a statement's SQL takes from the rows."""


def defer(analytic_scan: TreeNode) -> tuple[TreeNode, dict[int, TreeNode]]:
    """Returns the scan's input without those keys, and the expression of each by its column id."""
    source: TreeNode = analytic_scan.input_scan
    if source.node_kind != "ProjectScan":
        return source, {}
    keys = [
        item.column_ref.column.id
        for group in analytic_scan.function_group_list
        if group.partition_by and group.order_by
        for item in group.order_by.order_by_item_list
    ]
    deferred = {
        each.column.id: each.expr
        for each in source.expr_list
        if each.column.id in keys and _is_key_only(each.column) and _is_json(each.expr)
    }
    if not deferred:
        return source, {}
    needed = [
        node.column
        for expression in deferred.values()
        for node in expression.walk()
        if node.node_kind == "ColumnRef" and not node.is_correlated
    ]
    return TreeNode(
        "ProjectScan",
        input_scan=source.input_scan,
        expr_list=[each for each in source.expr_list if each.column.id not in deferred],
        column_list=[each for each in source.column_list if each.id not in deferred] + needed,
    ), deferred


class Ties:
    """Looks for the ties in one statement's rows, with a query for each key: a probe."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, before: Iterable[str] = ()) -> None:
        self._connection = connection
        self.before = list(before)
        """What has to be executed before the next probe, and before the statement."""
        self.probes: list[str] = []
        self.found: Found = ()

    def condition(self, rows: str, keys: str) -> str | None:
        """Returns what holds where rows share the keys, and seldom elsewhere. None if none do."""
        probe = f"SELECT hash({keys}) FROM ({rows}) GROUP BY {keys} HAVING count(*) > 1"
        if (index := len(self.probes)) == len(self.found):
            self.look(probe)
        self.probes.append(probe)
        return {
            "none": None,
            # DuckDB tests a list before it computes the rows' other columns, and a subquery after.
            "few": f"contains(getvariable('ga4flow_ties_{index}'), hash({keys}))",
            "many": f"hash({keys}) IN ({probe})",
        }[self.found[index]]

    def look(self, probe: str | duckdb.Statement) -> None:
        """Executes the next probe, which may come from an earlier translation."""

        def fetch() -> list[tuple[int]]:
            for sql in self.before:
                self._connection.execute(sql)
            return self._connection.execute(probe).fetchmany(_MOST_LISTED + 1)

        hashes = [each for (each,) in interruptibly(self._connection, fetch)]
        if 0 < len(hashes) <= _MOST_LISTED:
            name = f"ga4flow_ties_{len(self.found)}"
            self.before.append(f"SET VARIABLE {name} = '{hashes}'::UBIGINT[]")
            self.found += ("few",)
        else:
            self.found += ("many" if hashes else "none",)


def _is_key_only(column: Column) -> bool:
    # ZetaSQL's name for an expression that is written in a window's ORDER BY, and so has no alias.
    return column.name.startswith("$orderbycol")


def _is_json(expression: TreeNode) -> bool:
    # Nothing in it may fail, since an error would be skipped with it.
    kinds = {node.node_kind for child in expression.children() for node in child.walk()}
    return (
        expression.node_kind == "FunctionCall"
        and expression.function == "to_json_string"
        and kinds <= {"ColumnRef", "GetStructField", "MakeStruct"}
    )
