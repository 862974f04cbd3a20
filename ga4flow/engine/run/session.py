"""Executes one script's statements on DuckDB, with its transaction and its temporary tables."""

from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, TypeVar

import duckdb

from ga4flow.engine import errors
from ga4flow.engine.analyze import routines
from ga4flow.engine.analyze.analyzer import Analysis, analyze
from ga4flow.engine.analyze.scope import INT64, NameScope, Value
from ga4flow.engine.errors import SqlError, unsupported
from ga4flow.engine.functions import udfs
from ga4flow.engine.interrupts import interruptibly
from ga4flow.engine.interval_values import for_python
from ga4flow.engine.memory import with_enough_memory
from ga4flow.engine.parse import steps
from ga4flow.engine.parse.protos import create_mode, fields, is_temporary
from ga4flow.engine.parse.script import Path, Statement
from ga4flow.engine.run.interpreter import MOST_TURNS
from ga4flow.engine.schema.catalog import TableCatalog, key
from ga4flow.engine.schema.clock import read_clock, set_clock
from ga4flow.engine.templates import is_volatile
from ga4flow.engine.translate import definitions, dml, reuse, statements
from ga4flow.engine.translate.translation import Translation
from ga4flow.engine.types import Type

T = TypeVar("T")

BATCH_ROWS = 2048
# They change no row of any query by the user who runs the script.
WITHOUT_EFFECT = ("AlterSchemaStmt", "CreateIndexStmt", "DropIndexStmt", "GrantStmt", "RevokeStmt")
_DROPPABLE = ("PROCEDURE", "TABLE", "VIEW")

Transcript = dict[int, str]
"""What a script's expressions came to, so that the bill can follow the same course later.

The key counts statements and expressions as they ran. An entry is a value's proto in base 64,
FAILED for an error that was handled, or SKIPPED for the query of a table that was there already.
A value may be personal data, so whoever keeps a transcript must drop it on an erasure.
"""
FAILED, SKIPPED = "!", "-"


class Session:
    """Executes the statements of one script. Close it when the script ends, even by an error."""

    def __init__(self, catalog: TableCatalog) -> None:
        self._catalog = catalog
        self._connection = catalog.connection
        self.transcript: Transcript = {}
        self._count = 0
        # DuckDB's statements since BEGIN, while a transaction is open.
        self._journal: list[str] | None = None
        # Whether doing them again gave other random values than the script may have seen.
        self._is_altered = False
        self._clock = read_clock(self._connection)

    @property
    def in_transaction(self) -> bool:
        return self._journal is not None

    def close(self) -> None:
        """Rolls back an open transaction, and drops the temporary tables."""
        self._roll_back()
        for table in self._catalog.temporary:
            self._connection.execute(f"DROP TABLE IF EXISTS {self._catalog.qualified(*table)}")
        self._catalog.temporary.clear()

    def execute(self, statement: Statement, scope: NameScope) -> NameScope:
        with self._counted():
            analysis = self._analyze(statement, scope)
            return self._carry_out(analysis, scope.with_system({"row_count": Value(INT64)}))

    def _carry_out(self, analysis: Analysis, scope: NameScope) -> NameScope:
        check_drop(analysis)
        match analysis.kind:
            case kind if kind in WITHOUT_EFFECT:
                self._refuse_in_transaction()
            case "BeginStmt":
                self._begin(scope)
            case "CommitStmt" | "RollbackStmt":
                self._end(commit=analysis.kind == "CommitStmt")
            case "CreateFunctionStmt":
                return self._create_function(analysis, scope)
            case "DropFunctionStmt":
                return self._drop_routine(analysis, "FUNCTION", scope)
            case "DropStmt" if analysis.root.object_type.upper() == "PROCEDURE":
                return self._drop_routine(analysis, "PROCEDURE", scope)
            case kind if kind in definitions.RULES:
                self._define(analysis)
            case kind:
                results = self._with_retries(lambda: self._run(analysis))
                if kind in dml.KINDS:
                    return scope.with_system({"row_count": Value.of(sum(results), INT64)})
        return scope

    def value(self, statement: Statement, scope: NameScope, wanted: Type | None = None) -> Value:
        with self._counted():
            return self._value(self._analyze(statement, scope, wanted))

    def _value(self, analysis: Analysis) -> Value:
        (column,) = (each.column for each in analysis.root.output_column_list)

        def evaluate() -> object:
            source = Translation(analysis, self._catalog).scan(analysis.root.query)
            # Unlike a result, a variable may hold a NULL array.
            value = for_python(column.sql, column.type)
            return self._fetch(f"SELECT {value} FROM ({source.sql})")[0][0]

        return self._evaluated(column.type, evaluate)

    def rows(self, query: Statement, scope: NameScope) -> Value:
        with self._counted():
            return self._rows(self._analyze(query, scope))

    def _rows(self, analysis: Analysis) -> Value:
        if analysis.kind != "QueryStmt":
            raise SqlError("Only a query gives rows. Start it with SELECT or WITH.")
        row = Type("STRUCT", tuple(statements.result_columns(analysis.root)))

        def evaluate() -> object:
            (sql,) = statements.translate(Translation(analysis, self._catalog))
            return [dict(zip(row.members, each, strict=True)) for each in self._fetch(sql)]

        return self._evaluated(Type("ARRAY", (("", row),)), evaluate)

    def save_procedure(self, step: steps.CreateProcedure) -> None:
        self._save_routine(step.path, "PROCEDURE", step.statement.text, step.create_mode)

    def procedure(self, step: steps.Call) -> str:
        if saved := self._catalog.routine(step.path, "PROCEDURE"):
            return saved.decode()
        check_call(step)
        raise SqlError(f"Procedure not found: {'.'.join(step.path)}")

    @contextmanager
    def _counted(self) -> Iterator[None]:
        self._count += 1
        try:
            yield
        except Exception:
            self.transcript[self._count] = FAILED
            raise

    def _analyze(
        self, statement: Statement, scope: NameScope, wanted: Type | None = None
    ) -> Analysis:
        return analyze(statement, self._catalog, scope, wanted=wanted)

    def _evaluated(self, type_: Type, evaluate: Callable[[], object]) -> Value:
        value = Value.of(self._with_retries(evaluate), type_)
        self.transcript[self._count] = b64encode(value.proto.SerializeToString()).decode()
        return value

    def _begin(self, scope: NameScope) -> None:
        if self.in_transaction:
            raise SqlError(errors.NESTED_TRANSACTION)
        # A transaction does not see functions that are registered later, and registering is slow.
        # With no variable to tell, it can instead start again if it turns out to need them.
        if scope.variables:
            udfs.register(self._connection)
        self._is_altered = False
        # Set first, so that Ctrl-C just after BEGIN still rolls back.
        self._journal = []
        # The clock stands still in a transaction, even in one that starts again.
        if self._clock is None:
            set_clock(self._connection, self._catalog.now())
        self._connection.execute("BEGIN")

    def _end(self, *, commit: bool) -> None:
        if not self.in_transaction:
            raise SqlError(errors.NO_TRANSACTION)
        if commit and self._is_altered:
            raise unsupported("COMMIT of random values after a handled error")
        if commit:
            self._with_retries(lambda: self._send(["COMMIT"]))
            self._leave_transaction()
        else:
            self._roll_back()

    def _roll_back(self) -> None:
        if self.in_transaction:
            self._undo()
            self._leave_transaction()

    def _leave_transaction(self) -> None:
        if self._clock is None:
            set_clock(self._connection, None)
        self._journal = None

    def _undo(self) -> None:
        # There is nothing to undo if BEGIN or COMMIT itself was what failed.
        with suppress(duckdb.TransactionException):
            self._connection.execute("ROLLBACK")

    def recover(self) -> None:
        """Most errors end DuckDB's transaction but not BigQuery's, so its work is done again."""
        self._is_altered = any(map(is_volatile, self._journal or ()))
        self._start_again()

    def _start_again(self) -> None:
        if self._journal is not None:
            self._undo()
            self._send(["BEGIN", *self._journal])

    def _with_retries(self, work: Callable[[], T]) -> T:
        """Returns `work()`, which may lack a function or memory at its first try."""
        return with_enough_memory(
            self._connection, lambda: self._with_functions(work), self.recover
        )

    def _with_functions(self, work: Callable[[], T]) -> T:
        """Returns `work()`, which may be the first to call a function in Python."""
        try:
            return work()
        except duckdb.CatalogException as error:
            if not (self.in_transaction and "Function with name" in str(error)):
                raise
        self._start_again()
        return work()

    def _define(self, analysis: Analysis) -> None:
        root, catalog = analysis.root, self._catalog
        is_lasting = root.node_kind == "CreateSchemaStmt" or not catalog.is_temporary(
            *(table := definitions.target(catalog, root))
        )
        if is_lasting:
            self._refuse_in_transaction()
        elif root.node_kind in definitions.CREATES_TABLE:
            catalog.temporary.add(key(*table))
        is_query = root.node_kind == "CreateTableAsSelectStmt"
        if is_query and root.create_mode == "CREATE_IF_NOT_EXISTS" and catalog.exists(*table):
            self.transcript[self._count] = SKIPPED
        try:
            self._with_retries(lambda: self._run(analysis))
        finally:
            if is_lasting:
                catalog.memo.forget()

    def _is_temporary(self, analysis: Analysis) -> bool:
        """Tells whether a statement defines or changes only what ends with the script."""
        if analysis.kind == "CreateFunctionStmt":
            return is_temporary(analysis.resolved)
        if analysis.kind in dml.KINDS:
            table = analysis.tables[analysis.root.table_scan.table]
            return self._catalog.is_temporary(table.dataset, table.name)
        if analysis.kind not in (*definitions.CREATES_TABLE, "AlterTableStmt", "DropStmt"):
            return False
        return self._catalog.is_temporary(*definitions.target(self._catalog, analysis.root))

    def _refuse_in_transaction(self) -> None:
        if self.in_transaction:
            raise SqlError(errors.DEFINITION_IN_TRANSACTION)

    def _create_function(self, analysis: Analysis, scope: NameScope) -> NameScope:
        path, mode = fields(analysis.resolved)["name_path"], create_mode(analysis.resolved)
        definition = routines.definition(analysis.exact)
        if not is_temporary(analysis.resolved):
            self._save_routine(tuple(path), "FUNCTION", definition, mode)
            return scope
        name = ".".join(path).lower()
        if "." in name:
            raise SqlError("A temporary function has no dataset. Write its name alone.")
        if not _may_create(name, mode, exists=name in scope.functions):
            return scope
        return replace(scope, functions={**scope.functions, name: definition})

    def _save_routine(self, path: Path, kind: str, definition: bytes, mode: str | None) -> None:
        self._refuse_in_transaction()
        if _may_create(".".join(path), mode, exists=bool(self._catalog.routine(path, kind))):
            self._catalog.save_routine(path, kind, definition)

    def _drop_routine(self, analysis: Analysis, kind: str, scope: NameScope) -> NameScope:
        node = fields(analysis.resolved)
        path, name = tuple(node["name_path"]), ".".join(node["name_path"])
        if kind == "FUNCTION" and name.lower() in scope.functions:
            others = {each: f for each, f in scope.functions.items() if each != name.lower()}
            return replace(scope, functions=others)
        self._refuse_in_transaction()
        if self._catalog.routine(path, kind):
            self._catalog.save_routine(path, kind, None)
        elif not node.get("is_if_exists"):
            raise SqlError(f"{kind.capitalize()} not found: {name}")
        return scope

    def _run(self, analysis: Analysis) -> list[Any]:
        runs_now = analysis.kind in ("CreateTableAsSelectStmt", "InsertStmt")
        translated = statements.translate(Translation(analysis, self._catalog, runs_now=runs_now))
        if analysis.kind in definitions.RULES and not self.in_transaction:
            return self._send_as_one(translated)
        results = self._send(translated)
        if self._journal is not None and analysis.kind not in ("QueryStmt", "AssertStmt"):
            self._journal += translated
        return results

    def _send_as_one(self, translated: list[str]) -> list[Any]:
        """A table that is replaced must survive a NOT NULL that its new rows break."""
        try:
            return self._send(["BEGIN", *translated, "COMMIT"])
        except BaseException:
            self._undo()
            raise

    def _send(self, translated: list[str]) -> list[Any]:
        """Returns the first value of each batch of rows that the statements give."""

        def evaluate() -> list[Any]:
            results = []
            for sql in translated:
                self._connection.execute(reuse.parsed(sql, self._connection))
                # DuckDB computes rows only as they are fetched, and any of them may raise an error.
                while batch := self._connection.fetchmany(BATCH_ROWS):
                    results.append(batch[0][0])
            return results

        return interruptibly(self._connection, evaluate)

    def _fetch(self, sql: str) -> list[tuple[Any, ...]]:
        """Returns a query's rows, up to one more than a loop may take."""
        connection = self._connection
        return interruptibly(connection, lambda: connection.execute(sql).fetchmany(MOST_TURNS + 1))


def is_translated(analysis: Analysis) -> bool:
    """Tells whether a statement is the translator's. A session carries out the others itself."""
    own = ("BeginStmt", "CommitStmt", "RollbackStmt", "CreateFunctionStmt", "DropFunctionStmt")
    return analysis.kind not in (*WITHOUT_EFFECT, *own)


def check_drop(analysis: Analysis) -> None:
    if (
        analysis.kind == "DropStmt"
        and (kind := analysis.root.object_type.upper()) not in _DROPPABLE
    ):
        raise unsupported(f"DROP {kind}")


def check_call(step: steps.Call) -> None:
    """Refuses BigQuery's own procedures."""
    if step.path[0].upper() == "BQ":
        raise unsupported(f"CALL {'.'.join(step.path)}")


def _may_create(name: str, mode: str | None, *, exists: bool) -> bool:
    if exists and mode not in ("CREATE_OR_REPLACE", "CREATE_IF_NOT_EXISTS"):
        raise SqlError(f"{name} already exists. Use CREATE OR REPLACE.")
    return not (exists and mode == "CREATE_IF_NOT_EXISTS")
