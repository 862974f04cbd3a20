"""One DuckDB file: a schema for each BigQuery dataset, and `_ga4flow` for the pipeline's own."""

import json
import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self, TypeVar

import duckdb

from ga4flow.engine import (
    TableFacts,
    identifier,
    interruptibly,
    is_interrupt,
    is_storage_fault,
    string,
    with_enough_memory,
)
from ga4flow.machine import chain
from ga4flow.scratch import scratch_file
from ga4flow_pipeline.errors import Ga4flowError
from ga4flow_pipeline.services import Conflict

FORMAT = 1
# Small, since a checkpoint compresses rows again: each table's last group, and the few that lie
# between two part-filled ones. A file may hold groups of several sizes.
_ROW_GROUP = 8192
# A large day has few part-filled groups, and each group costs a little for each column.
_ROW_GROUP_OF_LARGE_DAYS = 16_384
_LONG_AGO = datetime.fromtimestamp(0, UTC)
_LEAST_MEMORY = 3 * 2**29
_MEMORY_PER_ROW = 400
# DuckDB tells its limit to a tenth of a GiB, and is slow to take a new one.
_MEMORY_STEP = 2**27
_MEMORY_LIMIT = "parse_formatted_bytes(current_setting('memory_limit'))"

_SETTINGS: dict[str, Any] = {"autoinstall_known_extensions": False, "temp_directory": ""}
_DAMAGE = re.compile("Corrupt (database|WAL) file|^Serialization Error")

T = TypeVar("T")

_CREATE = f"""
    CREATE SCHEMA _ga4flow;
    CREATE TABLE _ga4flow.format AS SELECT {FORMAT} AS version;
    CREATE TABLE _ga4flow.properties (name VARCHAR, dataset VARCHAR, config VARCHAR);
    CREATE TABLE _ga4flow.states (name VARCHAR, generation BIGINT, content BLOB);
    CREATE TABLE _ga4flow.runs (dataset VARCHAR, is_load BOOLEAN, content BLOB);
"""


@dataclass(frozen=True)
class StoredProperty:
    dataset: str
    config: Path | None
    """The config that it was last run with."""


def first_line(error: duckdb.Error) -> str:
    return str(error).splitlines()[0].split("Error: ", 1)[-1].strip().rstrip(".")


@contextmanager
def connect() -> Iterator[duckdb.DuckDBPyConnection]:
    """Gives a database in memory. Left alone, DuckDB would spill rows into the working folder."""
    settings = _SETTINGS.copy()
    with suppress(OSError):  # on a full disk, what fits in memory still works
        settings["temp_directory"] = str(scratch_file())
    with duckdb.connect(config=settings) as connection:
        connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        yield connection


def _attach(
    connection: duckdb.DuckDBPyConnection,
    path: Path,
    row_group: int,
    *,
    is_new: bool,
    read_only: bool,
) -> None:
    target, mode = str(path.resolve()), ", READ_ONLY" if read_only else ""
    options = f"TYPE duckdb, ROW_GROUP_SIZE {row_group}{mode}"
    try:
        connection.execute(f"ATTACH {string(target)} AS _warehouse ({options})")
    except duckdb.Error as error:
        if "Could not set lock" in str(error):
            problem = "is in use by another program. Close that, and try again"
        else:
            problem = f"cannot be opened as a warehouse: {first_line(error)}"
            if is_new:  # half a header, as a full disk leaves, would pass for damage
                path.unlink(missing_ok=True)
        raise Ga4flowError(f"{path} {problem}.") from error
    # Rows spill beside the file, since the temporary folder may be small or in memory. Nothing
    # else is writing to the warehouse now, so any that lie there are a killed command's.
    spilled = Path(f"{target}.tmp")
    with suppress(OSError):
        for each in spilled.glob("duckdb_temp_*"):
            each.unlink()
        spilled.rmdir()
    if not read_only:
        connection.execute(f"SET temp_directory = {string(str(spilled))}")


@contextmanager
def _naming_faults(path: Path) -> Iterator[None]:
    """Words the errors of DuckDB that nothing else has, and damage, whatever it was taken for."""
    try:
        yield
    except Exception as error:
        faults = [each for each in chain(error) if is_storage_fault(each)]
        if any(_is_damage(str(each), path) for each in faults):
            raise Ga4flowError(
                f"{path} is damaged or cut short. Restore a copy of it, or give the export files "
                "to `ga4flow run` with a new --warehouse."
            ) from error
        if isinstance(error, duckdb.Error):
            first = [each for each in chain(error) if isinstance(each, duckdb.Error)][-1]
            raise Ga4flowError(f"{path} could not be used: {first_line(first)}.") from error
        raise


def _is_damage(message: str, path: Path) -> bool:
    """An export file can be cut short too, and then the message names that."""
    is_short = re.search("Could not read (all|enough) bytes", message)
    return bool(_DAMAGE.search(message) or (is_short and str(path.resolve()) in message))


@dataclass(frozen=True)
class Warehouse:
    path: Path
    connection: duckdb.DuckDBPyConnection
    most_memory: int
    """DuckDB's own limit, in bytes."""

    @classmethod
    @contextmanager
    def open(
        cls,
        path: Path,
        *,
        create: bool = True,
        read_only: bool = False,
        for_large_days: bool = False,
    ) -> Iterator[Self]:
        is_new = not (path.exists() and path.stat().st_size)
        if is_new:
            if not create or read_only:
                raise Ga4flowError(
                    f"There is no warehouse at {path}. Make one with `ga4flow run`, "
                    "or name another with --warehouse."
                )
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)  # an empty file, as mktemp leaves, is no database
        with _naming_faults(path), connect() as connection:
            row_group = _ROW_GROUP_OF_LARGE_DAYS if for_large_days else _ROW_GROUP
            _attach(connection, path, row_group, is_new=is_new, read_only=read_only)
            connection.execute("USE _warehouse")
            # BigQuery keeps no order either. Keeping it leaves part-filled row groups to rewrite.
            connection.execute(f"SET preserve_insertion_order = {read_only}")
            # A checkpoint compresses the end of every table again, so they are few.
            connection.execute("SET checkpoint_threshold = '256 MiB'")
            ((own_limit,),) = connection.execute(f"SELECT {_MEMORY_LIMIT}").fetchall()
            warehouse = cls(path, connection, own_limit)
            warehouse._check_format(may_create=create and not read_only)
            if not read_only:
                warehouse._record_layouts()
            yield warehouse
            if not (read_only or path.exists()):
                raise Ga4flowError(f"{path} was moved or deleted while it was being written.")

    def fit_memory(self) -> None:
        """Sets a limit that suits ordinary rows. Work that fails at it has it lifted.

        Left alone, DuckDB caches all that it touches, up to most of the machine's memory.
        """
        # Without the filter, DuckDB would first build its own system views.
        ((rows, limit),) = self.look_up(
            f"""SELECT coalesce(max(estimated_size), 0), {_MEMORY_LIMIT} FROM duckdb_tables()
            WHERE database_name != 'system'"""
        )
        needed = min(_LEAST_MEMORY + _MEMORY_PER_ROW * rows, self.most_memory)
        if abs(needed - limit) > _MEMORY_STEP:
            with suppress(duckdb.OutOfMemoryException):  # more than that is in use already
                self.rows(f"SET memory_limit = '{needed} bytes'")

    def atomically(self, work: Callable[[], T]) -> T:
        """Returns `work()`, done in one transaction, and done again if it needs more memory."""

        def attempt() -> T:
            with self.transaction():
                return work()

        return with_enough_memory(self.connection, attempt)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.connection.begin()
        try:
            yield
        except BaseException:
            self.connection.rollback()
            raise
        self.connection.commit()

    def rows(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        connection = self.connection
        return interruptibly(connection, lambda: connection.execute(sql, parameters).fetchall())

    def look_up(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        """Like `rows`, for a query that takes less time than handing it to another thread."""
        try:
            return self.connection.execute(sql, parameters).fetchall()
        except RuntimeError as error:
            if is_interrupt(error):  # a handler would take it for a failed call
                raise KeyboardInterrupt from None
            raise

    def relations(self, dataset: str) -> dict[str, str | None]:
        """Returns the comment of each of the dataset's tables, and None for each view."""
        return dict(
            self.look_up(
                """SELECT table_name, coalesce(comment, '') FROM duckdb_tables()
                WHERE database_name = current_database() AND schema_name = $1
                UNION ALL SELECT view_name, NULL FROM duckdb_views()
                WHERE database_name = current_database() AND schema_name = $1""",
                dataset,
            )
        )

    def properties(self) -> dict[str, StoredProperty]:
        """Returns each property by its stored name, which a rename does not change."""
        rows = self.look_up("SELECT name, dataset, config FROM _ga4flow.properties ORDER BY name")
        return {name: StoredProperty(dataset, path and Path(path)) for name, dataset, path in rows}

    def save_property(self, name: str, stored: StoredProperty) -> None:
        path = stored.config and str(stored.config.resolve())
        self.rows("DELETE FROM _ga4flow.properties WHERE name = ?", name)
        self.rows("INSERT INTO _ga4flow.properties VALUES (?, ?, ?)", name, stored.dataset, path)

    def aim(self, advice: str, name: str) -> str:
        """Points the commands in our own advice here. As written, they would steer the cloud."""
        words = ["--warehouse", str(self.path)] + ["--property", name] * (
            len(self.properties()) > 1
        )
        return re.sub(r"`(ga4flow [^`]+)`", lambda m: f"`{m[1]} {shlex.join(words)}`", advice)

    def _check_format(self, *, may_create: bool) -> None:
        path = self.path
        if "format" not in self.relations("_ga4flow"):
            if not may_create:
                raise Ga4flowError(f"{path} is a DuckDB file, but no ga4flow warehouse.")
            with self.transaction():
                self.connection.execute(_CREATE)
        ((version,),) = self.rows("SELECT version FROM _ga4flow.format")
        if version > FORMAT:
            raise Ga4flowError(
                f"{path} has format {version}, and this ga4flow reads up to {FORMAT}. "
                "Upgrade ga4flow."
            )

    def _record_layouts(self) -> None:
        """Gives the models' tables of the earliest warehouses the layouts in their log of runs.

        A rebuild asks for a table's layout, and the engine refuses to guess one.
        """
        unknown = self.rows(
            """SELECT schema_name, table_name FROM duckdb_tables()
            WHERE database_name = current_database() AND schema_name != '_ga4flow'
                AND comment IS NULL"""
        )
        for (content,) in self.rows("SELECT content FROM _ga4flow.runs") if unknown else ():
            layouts = json.loads(content)["layouts"]
            for name in unknown:
                if layout := layouts.get(".".join(name)):
                    # It may be an expression, such as DATE(event_time).
                    column = layout["partition_by"].rpartition("(")[2].split(",")[0].strip(") ")
                    unit, clusters = column and "DAY", tuple(layout["cluster_by"])
                    facts = TableFacts(_LONG_AGO, column or None, unit or None, clusters)
                    self.rows(f"COMMENT ON TABLE {identifier(*name)} IS {string(facts.comment)}")


@dataclass(frozen=True)
class LocalStates:
    """The coordinator's states. DuckDB's lock on the file keeps other processes out."""

    warehouse: Warehouse

    def names(self) -> list[str]:
        return [name for (name,) in self.warehouse.rows("SELECT name FROM _ga4flow.states")]

    def read(self, name: str) -> tuple[bytes | None, int]:
        query = "SELECT content, generation FROM _ga4flow.states WHERE name = ?"
        return next(iter(self.warehouse.look_up(query, name)), (None, 0))

    def write(self, name: str, content: bytes, generation: int) -> int:
        update = """UPDATE _ga4flow.states SET generation = $2 + 1, content = $3
            WHERE name = $1 AND generation = $2"""
        insert = """INSERT INTO _ga4flow.states SELECT $1, $2 + 1, $3
            WHERE $1 NOT IN (SELECT name FROM _ga4flow.states)"""
        if self.warehouse.rows(update if generation else insert, name, generation, content) != [
            (1,)
        ]:
            raise Conflict(name)
        return generation + 1
