"""BigQuery's on-demand rules for one statement."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from typing import Any

from ga4flow.cost.compression import compression
from ga4flow.cost.partitions import FIRST_DAY, Pruning, block_filter, partitioning, prunes
from ga4flow.cost.reads import Path, Read, Trace
from ga4flow.engine import TableCatalog
from ga4flow.engine.resolved import (
    TABLES_VIEW,
    WITHOUT_EFFECT,
    Analysis,
    Table,
    Transcript,
    TreeNode,
    conjuncts,
    leaf_sizes,
    replay,
)
from ga4flow.local.warehouse import Warehouse
from ga4flow_project.graph import Layout

MIB = 2**20
MINIMUM = 10 * MIB
_TEMPORARY = '"temp"."main".'


@dataclass(frozen=True)
class SharedReads:
    """A statement's reads of one table that are billed together, each leaf once.

    Google bills a clustered table once for each filter, so those reads are kept apart.
    """

    reads: Sequence[Read]
    leaves: Mapping[Path, int]
    """The bytes that they scan of each leaf."""

    @property
    def table(self) -> Table:
        return self.reads[0].table


@dataclass(frozen=True)
class StatementCost:
    scanned: Mapping[str, int]
    """Logical bytes of each table that it references. Each shard counts as a table."""
    shared: Sequence[SharedReads]
    rewrites: Sequence[Read]
    """The partitions in which it deletes or updates rows."""
    is_query: bool
    """It writes nothing. In a script, it gives a variable or a condition its value."""

    @property
    def reads(self) -> list[Read]:
        """Returns the reads that scan a column."""
        return [read for each in self.shared for read in each.reads]


def billed(scanned: Mapping[Any, float]) -> int:
    """Each table is billed at least the minimum, and a statement in whole MiB."""
    return math.ceil(sum(max(size, MINIMUM) for size in scanned.values()) / MIB) * MIB


class Meter:
    """Measures statements against the tables as they now are. It changes none of them.

    With `keeps_tables`, a table that one script makes and a later one drops is there between
    them. `bills_clustered_deletes` shows the bill if clustering stopped a delete from being free.
    """

    def __init__(
        self,
        warehouse: Warehouse,
        layouts: Mapping[str, Layout],
        *,
        keeps_tables: bool = False,
        bills_clustered_deletes: bool = False,
    ) -> None:
        self.warehouse = warehouse
        self._catalog = TableCatalog(warehouse.connection)
        self._layouts = layouts
        self._keeps_tables = keeps_tables
        self._bills_clustered_deletes = bills_clustered_deletes
        self._scripts: dict[tuple[str, str], list[StatementCost]] = {}
        self._answers: dict[str, list[tuple[Any, ...]]] = {}
        self._measured: dict[tuple[str, str, str], dict[Path, dict[Any, int]]] = defaultdict(dict)
        # A month asks the same of each read for each kind of run.
        self.window = cache(self._window)
        self.leaf_bytes = cache(self._leaf_bytes)
        self.shard_rows = cache(self._shard_rows)
        self.table_bytes = cache(self._table_bytes)
        self.compression = cache(self._compression)

    def script(
        self,
        sql: str,
        transcript: Transcript | None = None,
        parameters: Mapping[str, Any] | None = None,
    ) -> list[StatementCost]:
        """Follows the course that the transcript tells, or else the one that it would take now."""
        known = (sql, f"{transcript or ''}{parameters or ''}")
        if known not in self._scripts:
            costs: list[StatementCost] = []

            def observe(analysis: Analysis) -> None:
                costs.append(self.statement(analysis))

            keeps = self._keeps_tables
            replay(sql, self._catalog, transcript, observe, parameters, keeps_tables=keeps)
            self._scripts[known] = costs
        return self._scripts[known]

    def statement(self, analysis: Analysis, *, skips_blocks: bool = False) -> StatementCost:
        """With `skips_blocks`, a clustered table yields only the rows that match its filter."""
        rewrites: list[Read] = []
        found = self._reads(analysis, rewrites) if analysis.tables else []
        together = defaultdict(list)
        for read in found:
            if read.has_columns and not read.table.metadata_view:
                together[str(read.table), self._block_filter(read)].append(read)
        # What scans no column is billed the minimum, as INFORMATION_SCHEMA is. __TABLES__ is free.
        measured = {name for name, _ in together}
        tables = (read.table for read in found if read.table.name != TABLES_VIEW)
        scanned = Counter({str(table): 0 for table in tables if str(table) not in measured})
        shared = []
        for (_, blocks), reads in together.items():
            rows = blocks if skips_blocks else ""
            sizes = {part: n for read in reads for part, n in self._sizes(read, rows).items()}
            for (table, *_), size in sizes.items():
                scanned[table] += size
            shared.append(SharedReads(reads, _by_leaf(sizes)))
        return StatementCost(dict(scanned), shared, rewrites, analysis.kind == "QueryStmt")

    def is_partitioned(self, name: str) -> bool:
        return bool(self._layouts.get(name, Layout("")).partition_by)

    def is_pruned(self, read: Read) -> bool:
        return self._pruning(read).condition is not None

    def _table(self, name: str) -> Table | None:
        """Returns `dataset.table`, unless a script has dropped it or left a view in its place."""
        dataset, _, table = name.partition(".")
        is_there = self.warehouse.relations(dataset).get(table) is not None
        return self._catalog.table(dataset, table) if is_there else None

    def _table_bytes(self, name: str) -> int:
        """Returns the logical size of `dataset.table`."""
        table = self._table(name)
        return sum(self._sizes(_whole(Read(table, frozenset(), {}))).values()) if table else 0

    def _compression(self, name: str) -> float:
        table = self._table(name)
        return compression(self._catalog, table, self._layouts.get(name)) if table else 1

    def _shard_rows(self, read: Read) -> int:
        """Counts the rows of all the shards that a wildcard matches."""
        table = read.table
        names = (self._catalog.qualified(table.dataset, name) for name in table.shards.values())
        return sum(self._rows(f"SELECT count(*) FROM {name}")[0][0] for name in names)

    def _window(self, read: Read) -> frozenset[date] | None:
        """Returns the days that would be read if the table had them all. None is all days."""
        if not (query := self._pruning(read).window_sql()):
            return None
        days = frozenset(day for (day,) in self._rows(query))
        return None if FIRST_DAY in days else days

    def _leaf_bytes(self, read: Read, *, skips_blocks: bool = False) -> Counter[Path]:
        """Returns the size of each leaf that it uses, over all partitions."""
        rows = self._block_filter(read) if skips_blocks else ""
        return _by_leaf(self._sizes(replace(read, conditions={}), rows))

    def _block_filter(self, read: Read) -> str:
        return block_filter(read, self._layouts.get(str(read.table)), self._catalog)

    def _reads(self, analysis: Analysis, rewrites: list[Read]) -> list[Read]:
        """Returns what it reads, and adds what it changes to `rewrites`."""
        reads: list[Read] = []
        if analysis.kind in ("CreateFunctionStmt", *WITHOUT_EFFECT):
            return reads
        root, trace = analysis.root, Trace(analysis, reads)
        match root.node_kind:
            case "QueryStmt" | "CreateTableAsSelectStmt":
                trace.use(each.column for each in root.output_column_list)
                trace.scan(root.query, {})
            case "InsertStmt":
                for row in root.row_list:
                    trace.expression(row)
                if root.query:
                    trace.use(root.query_output_column_list)
                    trace.scan(root.query, {})
            case "DeleteStmt":
                trace.scan(root.table_scan, trace.filter(root.where_expr, {}))
                rewrites.append(target := reads.pop())
                free = self._drops_whole_partitions(target, root.where_expr)
                reads.append(replace(target, paths=frozenset()) if free else _whole(target))
            case "AssertStmt":
                trace.expression(root.expression)
            case "UpdateStmt":
                for item in root.update_item_list:
                    trace.expression(item)
                conditions = trace.filter(root.where_expr, {})
                trace.scan(root.table_scan, conditions)
                rewrites.append(target := reads.pop())
                reads.append(_whole(target))
                if root.from_scan:
                    trace.scan(root.from_scan, conditions)
            case "MergeStmt":
                for clause in root.when_clause_list:
                    trace.expression(clause)
                on = trace.filter(root.merge_expr, {})
                for clause in root.when_clause_list:
                    # The rows that match nothing are anywhere, unless the clause says where.
                    conditions = {} if clause.match_type == "NOT_MATCHED_BY_SOURCE" else on
                    if clause.action_type != "INSERT" and clause.match_expr:
                        conditions = trace.filter(clause.match_expr, conditions)
                    trace.scan(root.table_scan, conditions)
                    target = reads.pop()
                    if clause.action_type != "INSERT":
                        rewrites.append(target)
                        reads.append(_whole(target))
                    elif root.merge_expr.node_kind != "Literal":
                        reads.append(target)
                    else:
                        reads.append(replace(target, paths=frozenset()))
                trace.scan(root.from_scan, {})
        return reads

    def _drops_whole_partitions(self, target: Read, where: TreeNode) -> bool:
        layout = self._layouts.get(str(target.table))
        by = partitioning(target.table, layout)
        if by is None or layout is None:
            return False
        if self._bills_clustered_deletes and set(layout.cluster_by) - {by.column}:
            return False
        pruning = [c for c in target.conditions.get(by.column, ()) if prunes(c.expression)]
        is_daily = by.unit == "DAY" and target.table.columns[by.column].kind == "DATE"
        return is_daily and len(pruning) == len(list(conjuncts(where)))

    def _pruning(self, read: Read) -> Pruning:
        return Pruning.of(read, self._layouts.get(str(read.table)), self._catalog)

    def _sizes(self, read: Read, rows: str = "") -> dict[tuple[Any, ...], int]:
        """Returns the bytes read, by table, partition and leaf. `rows` narrows the partitions."""
        pruning = self._pruning(read)
        leaves = set(filter(read.uses, leaf_sizes(read.table.columns)))
        where = f"{pruning.rows_sql()} AND {rows or 'true'}"
        sizes: dict[tuple[Any, ...], int] = {}
        for table in self._tables(read.table, pruning):
            sizes[str(table),] = 0
            for leaf, by_key in self._measure(table, leaves, pruning.key_sql(), where).items():
                sizes.update(((str(table), key, leaf), size) for key, size in by_key.items())
        return sizes

    def _measure(
        self, table: Table, leaves: Set[Path], key: str, where: str
    ) -> dict[Path, dict[Any, int]]:
        """Returns the bytes of each of the leaves by `key`. Reads share many, so each is kept."""
        name = self._catalog.qualified(table.dataset, table.name)
        # A temporary table changes as its script goes on.
        is_temporary = _TEMPORARY in f"{name} {where}"
        known = {} if is_temporary else self._measured[name, key, where]
        wanted = {leaf: sql for leaf, sql in leaf_sizes(table.columns).items() if leaf in leaves}
        if new := [leaf for leaf in wanted if leaf not in known]:
            sums = ", ".join(wanted[leaf] for leaf in new)
            rows = self.warehouse.rows(f"SELECT {key}, {sums} FROM {name} WHERE {where} GROUP BY 1")
            for place, leaf in enumerate(new, 1):
                known[leaf] = {row[0]: row[place] or 0 for row in rows}
        return {leaf: known[leaf] for leaf in wanted}

    def _tables(self, table: Table, pruning: Pruning) -> Iterator[Table]:
        if table.shards:
            names = (table.shards[suffix] for suffix in pruning.suffixes())
            yield from (self._catalog.table(table.dataset, name) for name in names)
        else:
            yield table

    def _rows(self, query: str) -> list[tuple[Any, ...]]:
        # A temporary table changes as its script goes on.
        if query not in self._answers or _TEMPORARY in query:
            self._answers[query] = self.warehouse.rows(query)
        return self._answers[query]


def _by_leaf(sizes: Mapping[tuple[Any, ...], int]) -> Counter[Path]:
    leaves: Counter[Path] = Counter()
    for (_, *where), size in sizes.items():
        leaves.update({where[1]: size} if where else {})
    return leaves


def _whole(read: Read) -> Read:
    """DML that changes a partition is billed for all of its columns."""
    return replace(read, paths=frozenset((name,) for name in read.table.columns))
