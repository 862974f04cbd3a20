"""Finds what a run would refuse, by translating each statement with no tables behind it."""

import duckdb

from ga4flow.engine.analyze.analyzer import Analysis
from ga4flow.engine.errors import NeedsLiteral, SqlError, UnsupportedSql, plain_errors
from ga4flow.engine.parse import steps
from ga4flow.engine.parse.tree import TreeNode
from ga4flow.engine.run.interpreter import check_system_variable
from ga4flow.engine.run.session import check_call, check_drop, is_translated
from ga4flow.engine.schema.catalog import TableCatalog
from ga4flow.engine.translate import expressions, statements
from ga4flow.engine.translate.select import Select
from ga4flow.engine.translate.translation import Translation


class Rehearsal:
    """Each method raises UnsupportedSql, as a run would whatever the rows and the variables."""

    def __init__(self) -> None:
        self._catalog = TableCatalog(duckdb.connect())

    def statement(self, analysis: Analysis) -> None:
        check_drop(analysis)
        if not is_translated(analysis):
            return
        try:
            with plain_errors():
                statements.translate(_WithoutTables(analysis, self._catalog))
        except NeedsLiteral:
            if not _has_unknown_value(analysis, analysis.root):
                raise
        except UnsupportedSql:
            raise
        except SqlError:
            return  # Such as that a table to be altered is not there.

    def step(self, step: steps.SetSystemVariable | steps.Call) -> None:
        if isinstance(step, steps.Call):
            check_call(step)
        else:
            written = step.value.script[step.value.start : step.value.end].decode().strip()
            # Only a run tells the value of an expression.
            check_system_variable(step.name, written[1:-1] if written[0] in "'\"" else "UTC")


class _WithoutTables(Translation):
    def scan(self, node: TreeNode) -> Select:
        return Select({}) if node.node_kind == "TableScan" else super().scan(node)

    def expression(self, node: TreeNode) -> str:
        # Unlike a real translation, this has no need to register the functions in Python.
        try:
            with self.locating(node):
                return expressions.RULES[node.node_kind](self, node)
        except NeedsLiteral:
            if not _has_unknown_value(self.analysis, node):
                raise
        return "NULL"


def _has_unknown_value(analysis: Analysis, node: TreeNode) -> bool:
    """A variable is a literal in a run, and a NULL until then."""
    return bool(analysis.request.scope.variables) and any(
        each.node_kind == "Literal" and not each.value.WhichOneof("value") for each in node.walk()
    )
