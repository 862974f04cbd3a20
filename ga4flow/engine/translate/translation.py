"""The state of one statement's translation, through which scans and expressions nest."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ga4flow.engine.analyze.analyzer import Analysis
from ga4flow.engine.errors import SqlError
from ga4flow.engine.functions import udfs
from ga4flow.engine.parse.tree import Column, TreeNode
from ga4flow.engine.schema.catalog import TableCatalog
from ga4flow.engine.translate import expressions, scans
from ga4flow.engine.translate.narrowing import needed_ids
from ga4flow.engine.translate.select import Select
from ga4flow.engine.translate.tie_breaks import Ties


class Translation:
    """Translates the nodes of one analysed statement into DuckDB's SQL."""

    def __init__(
        self, analysis: Analysis, catalog: TableCatalog, *, runs_now: bool = False
    ) -> None:
        self.analysis = analysis
        self.catalog = catalog
        # Whether the scan in hand reads the rows that the connection sees now, and no outer row.
        self.runs_now = runs_now
        self.ties = Ties(catalog.connection)
        # The columns that stand for an expression: in a lambda, or in the target of DML.
        self.substitutes: dict[int, str] = {}
        # DuckDB's name for each WITH entry, its columns and its query, by ZetaSQL's name.
        self.with_entries: dict[str, tuple[str, list[Column], Select]] = {}
        # DuckDB's name for each recursive WITH entry that encloses the scan in hand.
        self.recursions: list[str] = []
        # The conditions on nothing but one _TABLE_SUFFIX or column of metadata, by its id.
        self.early_filters: dict[int, list[TreeNode]] = {}
        # The calls of the SELECT list in hand whose values its source already has, as columns.
        self.precomputed: dict[TreeNode, str] = {}
        # Inside a subquery over an array: the variable for the keys of another, by array and field.
        self.key_lists: dict[tuple[str, str], str] | None = None
        # The ids of the columns that the result depends on. None stands for all.
        self._needed: set[int] | None = None

    def result(self, scan: TreeNode, outputs: Iterable[Column]) -> Select:
        """Translates a statement's outermost scan, with no column that `outputs` do not need."""
        self._needed = needed_ids(scan, outputs)
        return self.scan(scan)

    def needs(self, column: Column) -> bool:
        """Tells whether the result depends on a column. SQL must not mention any other."""
        return self._needed is None or column.id in self._needed

    def columns(self, scan: TreeNode) -> list[Column]:
        """Returns the scan's columns that are needed."""
        return list(filter(self.needs, scan.column_list))

    def column(self, column: Column) -> str:
        return self.substitutes.get(column.id, column.sql)

    def expression(self, node: TreeNode) -> str:
        """Returns an expression that needs no parentheses around it."""
        if node in self.precomputed:
            return self.precomputed[node]
        runs_now, self.runs_now = self.runs_now, False
        with self.locating(node):
            sql = expressions.RULES[node.node_kind](self, node)
        self.runs_now = runs_now
        udfs.register_for(sql, self.catalog.connection)
        return sql

    def scan(self, node: TreeNode) -> Select:
        with self.locating(node):
            return scans.RULES[node.node_kind](self, node)

    def view(self, index: int) -> "Translation":
        """Returns the translation of a view that the statement reads."""
        return Translation(self.analysis.views[index], self.catalog)

    @contextmanager
    def own_precomputed(self) -> Iterator[None]:
        """Starts `precomputed` afresh for one SELECT list, which may be translated again later."""
        outer, self.precomputed = self.precomputed, {}
        try:
            yield
        finally:
            self.precomputed = outer

    @contextmanager
    def locating(self, node: TreeNode) -> Iterator[None]:
        """Gives the node's location to an error that has none."""
        try:
            yield
        except SqlError as error:
            raise self.analysis.statement.located(error, node.span) from None
