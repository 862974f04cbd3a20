"""Finds the tables that a statement names, in DuckDB's own catalog."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from weakref import WeakKeyDictionary

import duckdb

from ga4flow.engine.errors import SqlError, unsupported
from ga4flow.engine.parse.script import Path
from ga4flow.engine.quoting import identifier, string
from ga4flow.engine.schema import metadata
from ga4flow.engine.schema.clock import read_clock
from ga4flow.engine.schema.memo import Memo
from ga4flow.engine.schema.table_facts import TableFacts
from ga4flow.engine.types import Type, from_duckdb

TABLE_SUFFIX = "_TABLE_SUFFIX"
# A view's comment is this, then its query as the user wrote it.
VIEW_COMMENT_PREFIX = "BigQuery SQL: "
# The dataset of a script's temporary tables.
SESSION = "_SESSION"
PRIVATE_DATASET = "_ga4flow"


@dataclass(frozen=True)
class Table:
    """A table, a view, or the shards that a wildcard matches."""

    dataset: str
    name: str
    columns: dict[str, Type]
    # The columns that DuckDB stores in a narrower type, such as INTEGER.
    narrow: frozenset[str] = frozenset()
    # A wildcard's table names, by their suffixes.
    shards: dict[str, str] = field(default_factory=dict)
    view_query: str | None = None
    # The view of INFORMATION_SCHEMA that it is, whose rows are stored nowhere.
    metadata_view: metadata.View | None = None

    @cached_property
    def spellings(self) -> dict[str, str]:
        """The name of each column, by that name in lower case."""
        return {name.lower(): name for name in self.columns}

    @property
    def has_rowid(self) -> bool:
        """A column of that name hides DuckDB's own."""
        return "rowid" not in self.spellings

    def __str__(self) -> str:
        return f"{self.dataset}.{self.name}"


# The database and the memo of each connection, which all its catalogs share.
_known: WeakKeyDictionary[duckdb.DuckDBPyConnection, tuple[str, Memo]] = WeakKeyDictionary()


class TableCatalog:
    """The datasets of a connection's database: the current one when its first catalog was made."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        if connection not in _known:
            ((database,),) = connection.execute("SELECT current_database()").fetchall()
            _known[connection] = database, Memo()
        self.connection = connection
        self.database, self.memo = _known[connection]
        # The tables that last only as long as the script, as lower-case dataset and name.
        self.temporary: set[tuple[str, str]] = set()

    def connect(self) -> duckdb.DuckDBPyConnection:
        """Opens another connection to the database, which shares what this one remembers."""
        other = self.connection.cursor().execute(f"USE {identifier(self.database)}")
        _known[other] = self.database, Memo(self.memo)
        return other

    def qualified(self, dataset: str, *table: str) -> str:
        """Returns DuckDB's name for a dataset or a table."""
        if table and self.is_temporary(dataset, *table):
            return identifier("temp", "main", ".".join(key(dataset, *table)))
        return identifier(self.database, dataset, *table)

    def is_temporary(self, dataset: str, name: str) -> bool:
        return dataset.upper() == SESSION or key(dataset, name) in self.temporary

    def datasets(self) -> list[str]:
        names = self.connection.execute(
            "SELECT schema_name FROM duckdb_schemas() WHERE database_name = ? ORDER BY 1",
            [self.database],
        ).fetchall()
        return [name for (name,) in names if name not in ("main", PRIVATE_DATASET)]

    def relations(self, dataset: str) -> list[tuple[str, str, bool]]:
        """Returns the name and the comment of each table and view, and whether it is a view."""
        kinds = ("table", "view")
        return [(*each, kind == "view") for kind in kinds for each in self._list(kind, dataset, "")]

    def facts(self, dataset: str, name: str) -> TableFacts | None:
        found = self.connection.execute(
            f"SELECT comment FROM duckdb_tables() WHERE {self._in(dataset)} "
            f"AND lower(table_name) = lower({string(name)})"
        ).fetchall()
        return TableFacts.from_comment(found[0][0] or "") if found else None

    def exists(self, dataset: str, name: str) -> bool:
        return self._table_or_view(dataset, name) is not None

    def now(self) -> datetime:
        return read_clock(self.connection) or datetime.now(UTC)

    def find(self, path: Path, datasets: Sequence[str] = ()) -> Table | None:
        """Returns the table at `path`. A bare name is looked for in each of `datasets`."""
        parts = ".".join(path).split(".")
        if view := metadata.view_at(parts):
            view.datasets(self)  # refuses a dataset that does not exist
            return Table(view.dataset, view.name, view.columns, metadata_view=view)
        if len(parts) > 3:
            return None
        name = parts[-1]
        look_up = self._wildcard if name.endswith("*") else self._table_or_view
        for dataset in parts[-2:-1] or datasets:
            if dataset.lower() != PRIVATE_DATASET and (table := look_up(dataset, name)):
                return table
        if name.endswith("*"):
            raise SqlError(f"{'.'.join(parts)} does not match any table.")
        return None

    def function(self, path: Path) -> bytes | None:
        return self.routine(path, "FUNCTION")

    def routine(self, path: Path, kind: str) -> bytes | None:
        """Returns what was saved of a FUNCTION or a PROCEDURE."""
        parts = ".".join(path).lower().split(".")
        query = f"SELECT definition FROM {self._routines} WHERE (kind, name) = (?, ?)"
        try:
            found = self.connection.execute(query, [kind, ".".join(parts[-2:])]).fetchall()
        except duckdb.CatalogException:
            return None
        return found[0][0] if found else None

    def save_routine(self, path: Path, kind: str, definition: bytes | None) -> None:
        """Replaces a FUNCTION or a PROCEDURE, or drops it."""
        row = [kind, ".".join(key(*target_name(path)))]
        self.connection.execute(
            f"CREATE SCHEMA IF NOT EXISTS {self.qualified(PRIVATE_DATASET)}; "
            f"CREATE TABLE IF NOT EXISTS {self._routines} "
            "(kind VARCHAR, name VARCHAR, definition BLOB, PRIMARY KEY (kind, name))"
        )
        insert = f"INSERT OR REPLACE INTO {self._routines} VALUES (?, ?, ?)"
        self.connection.execute(insert, [*row, definition])

    @property
    def _routines(self) -> str:
        return self.qualified(PRIVATE_DATASET, "routines")

    def table(self, dataset: str, name: str) -> Table:
        """Returns a table that is known to exist."""
        if self.is_temporary(dataset, name):
            return self._describe(dataset, name)
        return self.memo.recall((dataset, name), lambda: self._describe(dataset, name))

    def _describe(self, dataset: str, name: str) -> Table:
        described = self.connection.execute(
            f"SELECT name, type FROM pragma_table_info({string(self.qualified(dataset, name))})"
        ).fetchall()
        columns = {}
        narrow = set()
        for column, stored in described:
            type_, is_narrow = _column_type(stored)
            if type_ is None:
                raise unsupported(
                    f"a query on {dataset}.{name}",
                    f"Its column {column} has the type {stored}, which BigQuery lacks.",
                )
            columns[column] = type_
            if is_narrow:
                narrow.add(column)
        return Table(dataset, name, columns, frozenset(narrow))

    def _table_or_view(self, dataset: str, name: str) -> Table | None:
        if dataset.upper() == SESSION:
            dataset = SESSION
        views = self.memo.recall("views", self._views)
        if (query := views.get(key(dataset, name))) is not None:
            return Table(dataset, name, {}, view_query=query)
        try:
            return self.table(dataset, name)
        except duckdb.CatalogException:
            return None

    def _views(self) -> dict[tuple[str, str], str]:
        """Returns the query of each view. DuckDB would take longer to plan a finer filter."""
        views = self.connection.execute(
            "SELECT schema_name, view_name, comment FROM duckdb_views() "
            f"WHERE database_name = {string(self.database)}"
        )
        return {
            key(schema, view): comment.removeprefix(VIEW_COMMENT_PREFIX)
            for schema, view, comment in views.fetchall()
            if (comment or "").startswith(VIEW_COMMENT_PREFIX)
        }

    def _wildcard(self, dataset: str, pattern: str) -> Table | None:
        prefix = pattern.removesuffix("*")
        if views := self._list("view", dataset, prefix):
            raise SqlError(
                f"{dataset}.{pattern} matches the view {views[0][0]}. "
                "Views cannot be queried through a wildcard: use a longer prefix."
            )
        names = [name for name, _ in self._list("table", dataset, prefix)]
        if not names:
            return None
        columns = self.table(dataset, names[-1]).columns | {TABLE_SUFFIX: Type("STRING")}
        return Table(dataset, pattern, columns, shards={n[len(prefix) :]: n for n in sorted(names)})

    def _list(self, kind: str, dataset: str, prefix: str) -> list[tuple[str, str]]:
        """Returns names and comments, oldest first: a table's comment starts with its time."""
        return self.connection.execute(
            f"SELECT {kind}_name, coalesce(comment, '') FROM duckdb_{kind}s() "
            f"WHERE {self._in(dataset)} "
            f"AND starts_with(lower({kind}_name), lower({string(prefix)})) ORDER BY 2, 1"
        ).fetchall()

    def _in(self, dataset: str) -> str:
        database = string(self.database)
        return f"database_name = {database} AND lower(schema_name) = lower({string(dataset)})"


def key(dataset: str, name: str) -> tuple[str, str]:
    return dataset.lower(), name.lower()


def target_name(path: Sequence[str]) -> tuple[str, str]:
    """Returns the dataset and the name of a table that is to be created or dropped."""
    parts = ".".join(path).split(".")
    if len(parts) not in (2, 3) or "*" in parts[-1]:
        raise SqlError(f"{'.'.join(parts)} is not a full name. Write it as dataset.name.")
    if parts[-2].lower() == PRIVATE_DATASET:
        raise SqlError(f"The dataset {PRIVATE_DATASET} is reserved. Use another name.")
    return parts[-2], parts[-1]


@lru_cache(maxsize=1024)
def _column_type(stored: str) -> tuple[Type | None, bool]:
    parsed = duckdb.sqltype(stored)
    type_ = from_duckdb(parsed)
    return type_, type_ is not None and duckdb.sqltype(type_.duckdb) != parsed
