"""Runs scripts and queries on a DuckDB connection."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Any
from weakref import WeakSet

import duckdb

from ga4flow.engine.analyze.analyzer import Analysis, analyze
from ga4flow.engine.analyze.scope import NameScope, Parameters
from ga4flow.engine.errors import SqlError, plain_errors
from ga4flow.engine.interrupts import interruptibly
from ga4flow.engine.memory import with_enough_memory
from ga4flow.engine.parse import answers, procedural, steps
from ga4flow.engine.parse.script import only_statement
from ga4flow.engine.run.interpreter import follow, interpret
from ga4flow.engine.run.reading import ReadingSession
from ga4flow.engine.run.session import BATCH_ROWS, Session, Transcript
from ga4flow.engine.schema.catalog import SESSION, TableCatalog
from ga4flow.engine.schema.clock import read_clock, set_clock
from ga4flow.engine.translate import statements
from ga4flow.engine.translate.translation import Translation
from ga4flow.engine.types import Type

Batch = list[tuple[Any, ...]]

# Global, so that they also hold for each query's own connection.
# On statements as long as the models', those optimizers take more time than they save.
_SETTINGS = """
    SET GLOBAL autoinstall_known_extensions = false;
    SET GLOBAL disabled_optimizers = 'common_subplan,projection_placement,projection_pullup';
    SET GLOBAL TimeZone = 'UTC'; RESET SESSION TimeZone;
    SET GLOBAL Calendar = 'gregorian'; RESET SESSION Calendar;
"""
_prepared: WeakSet[duckdb.DuckDBPyConnection] = WeakSet()


class Rows:
    """The result of a query. It is read once, as it is computed."""

    def __init__(self, columns: tuple[str, ...], fetch: Callable[[], Batch]) -> None:
        """`fetch` gives the next rows, and none at the end."""
        self.columns = columns
        self._fetch = fetch
        self._batch = fetch()

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        while self._batch:
            with plain_errors():
                batch, self._batch = self._batch, self._fetch()
            yield from batch


class Engine:
    """Runs BigQuery SQL. A dataset is a schema of the connection's current database."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        if connection not in _prepared:
            connection.execute(_SETTINGS)
            _prepared.add(connection)
        self._connection = connection
        self._catalog = TableCatalog(connection)

    def set_clock(self, now: datetime | None) -> None:
        """Sets the moment that CURRENT_DATE and the like give. None restores the real clock."""
        set_clock(self._connection, now)

    def connect(self) -> duckdb.DuckDBPyConnection:
        """Opens another connection, with this one's database and clock."""
        return self._with_clock(self._catalog.connect())

    def _with_clock(self, other: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
        if now := read_clock(self._connection):
            set_clock(other, now)
        return other

    def run(self, script: str, parameters: Parameters | None = None) -> Transcript:
        """Runs a script. If it stops early, its transaction rolls back.

        The script's analysis is kept on disk. So pass any value from users' data as a parameter.
        """
        session = Session(self._catalog)
        try:
            with self._catalog.memo.remembering():
                interpret(script, session, parameters)
            if session.in_transaction:
                raise SqlError("The script left its transaction open. End it with COMMIT.")
        finally:
            session.close()
        return session.transcript

    def query(
        self, sql: str, datasets: Sequence[str] = (), parameters: Parameters | None = None
    ) -> Rows:
        """Runs one query on committed rows. A bare table name is looked for in `datasets`."""
        with plain_errors(), self._catalog.memo.remembering():
            analysis = self.analysis(sql, datasets, parameters)
            (translated,) = statements.translate(Translation(analysis, self._catalog))
            columns = tuple(name for name, _ in statements.result_columns(analysis.root))

            def start() -> Rows:
                # On the shared connection, the next statement would cut this result short.
                cursor = self._with_clock(self._connection.cursor())
                interruptibly(cursor, lambda: cursor.execute(translated))
                return Rows(
                    columns, lambda: interruptibly(cursor, lambda: cursor.fetchmany(BATCH_ROWS))
                )

            return with_enough_memory(self._connection, start)

    def answer(self, sql: str, datasets: Sequence[str] = ()) -> Rows:
        """Runs a query, or a script that changes nothing lasting, for its last query's rows."""
        with plain_errors():
            body = procedural.parse(sql)
        if len(body) <= 1 and all(isinstance(step, steps.Sql) for step in body):
            return self.query(sql, datasets)
        session = ReadingSession(self._catalog)
        try:
            with self._catalog.memo.remembering():
                follow(sql, session, NameScope.of(None, [SESSION, *datasets]))
        finally:
            session.close()
        if session.result is None:
            raise SqlError("The script ran no query, so it has no rows. End it with a SELECT.")
        batches = iter([session.result, []])
        return Rows(session.columns, lambda: next(batches))

    def analysis(
        self, sql: str, datasets: Sequence[str] = (), parameters: Parameters | None = None
    ) -> Analysis:
        """Resolves the names and types of one query, without running it."""
        with plain_errors(), self._catalog.memo.remembering():
            found = analyze(only_statement(sql), self._catalog, NameScope.of(parameters, datasets))
        if found.kind != "QueryStmt":
            raise SqlError("Only a query can be run here. Start it with SELECT or WITH.")
        return found

    def columns(self, sql: str, parameters: Parameters | None = None) -> dict[str, Type]:
        """Returns the columns that a query would give, without running it."""
        with plain_errors(), answers.keeping(), self._catalog.memo.remembering():
            root = analyze(only_statement(sql), self._catalog, NameScope.of(parameters)).root
        return {each.name: each.column.type for each in root.output_column_list}

    def check(self, statement: str) -> None:
        """Type-checks one statement, whether or not the local engine could run it."""
        with plain_errors():
            analyze(only_statement(statement), self._catalog, only_checks=True)
