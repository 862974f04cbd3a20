"""Executes compiled actions on a warehouse, as hosted Dataform would in BigQuery."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from graphlib import TopologicalSorter

import duckdb

from ga4flow.engine import Engine, SqlError, TableCatalog, Type, identifier
from ga4flow.local.bigquery import first_rows
from ga4flow.local.run_log import LoggedAction
from ga4flow.local.schema_change import check_schema_can_change, follow_schema
from ga4flow.local.warehouse import Warehouse
from ga4flow_pipeline.coordinator.assertion_rows import FOUND_ROWS, with_rows
from ga4flow_pipeline.services import ActionResult
from ga4flow_project.graph import CompiledAction, script_of


def in_order(
    selected: Mapping[str, CompiledAction], execute: Callable[[CompiledAction], ActionResult]
) -> dict[str, ActionResult]:
    """Executes each action after its upstream, and skips it if one of those did not succeed."""
    results: dict[str, ActionResult] = {}
    for name in TopologicalSorter(upstream_of(selected)).static_order():
        results[name] = result_unless_executed(selected[name], results) or execute(selected[name])
    return results


def upstream_of(selected: Mapping[str, CompiledAction]) -> dict[str, list[str]]:
    """Returns the names that each action waits for, among those selected."""
    return {name: sorted(action.upstream & selected.keys()) for name, action in selected.items()}


def result_unless_executed(
    action: CompiledAction, results: Mapping[str, ActionResult]
) -> ActionResult | None:
    """Returns None for an action that is to be executed, given the results of its upstream."""
    if any(results[each].state != "succeeded" for each in action.upstream & results.keys()):
        return ActionResult("skipped")
    return ActionResult("succeeded") if action.disabled else None


def partitioning_problem(action: CompiledAction, columns: Mapping[str, Type]) -> str:
    """Returns why BigQuery would refuse the action's partition column, or "" if it would not."""
    column = action.layout().partition_by
    if (type := columns.get(column)) is None or type.kind == "DATE":
        return ""
    return (
        f"BigQuery cannot partition by {column}, which is {type.kind}. "
        "Use a DATE column, or DATE(column) of a TIMESTAMP."
    )


class Executor:
    def __init__(self, warehouse: Warehouse) -> None:
        self.warehouse = warehouse
        self._catalog = TableCatalog(warehouse.connection)
        self.engine = Engine(warehouse.connection)

    @contextmanager
    def twin(self) -> Iterator["Executor"]:
        """Gives an executor for another thread. Its end rolls back what it left unfinished."""
        with self.engine.connect() as connection:
            connection.execute("SET enable_progress_bar = false")
            yield Executor(replace(self.warehouse, connection=connection))

    def one_run(self) -> AbstractContextManager[None]:
        """Describes each table only once, while nothing but its actions changes the warehouse."""
        return self._catalog.memo.keeping()

    def build(
        self, action: CompiledAction, relations: Mapping[str, str | None], *, full_refresh: bool
    ) -> LoggedAction:
        """`relations` are those of the action's dataset. Raises SqlError if it fails."""
        with self._catalog.memo.remembering():
            return self._build(action, relations, full_refresh=full_refresh)

    def _build(
        self, action: CompiledAction, relations: Mapping[str, str | None], *, full_refresh: bool
    ) -> LoggedAction:
        if not relations and action.kind != "operation":
            # Hosted Dataform makes the dataset first, so the pre-operations can count on it.
            self.engine.run(f"CREATE SCHEMA IF NOT EXISTS `{action.dataset}`")
        if is_increment := action.is_increment(relations, full_refresh=full_refresh):
            check_schema_can_change(action)
            follow_schema(action, self.warehouse)
            script = self._increment(action)
        else:
            if action.table in relations and action.kind != "operation":
                was_view = relations[action.table] is None
                if was_view != action.is_view:
                    self.engine.run(f"DROP {'VIEW' if was_view else 'TABLE'} {action.target}")
            script = script_of(action.first_build())
        transcript = self.engine.run(script)
        self._check_partitioning(action)
        if action.kind == "assertion":
            script = script_of([script, f"SELECT * FROM {action.target}"])
        is_first = action.kind == "incremental" and not is_increment
        daily = self._increment(action) if is_first else script
        return LoggedAction(action.name, script, daily, transcript)

    def verify(self, action: CompiledAction) -> None:
        """Raises SqlError for an assertion that has been built and has rows."""
        if action.kind != "assertion":
            return
        # DuckDB's own view is fresh, and reading it saves translating the query again.
        with suppress(duckdb.Error):
            if not self.warehouse.rows(f"FROM {identifier(action.dataset, action.table)} LIMIT 1"):
                return
        if rows := first_rows(self.engine, action.target):
            raise SqlError(with_rows(FOUND_ROWS, rows))

    def columns(self, action: CompiledAction) -> list[str]:
        return list(self._catalog.table(action.dataset, action.table).columns)

    def _increment(self, action: CompiledAction) -> str:
        return script_of(action.increment(self.columns(action)))

    def _check_partitioning(self, action: CompiledAction) -> None:
        """The engine ignores partitions, so it would not notice one that BigQuery refuses."""
        if action.layout().partition_by.isidentifier():
            columns = self._catalog.table(action.dataset, action.table).columns
            if problem := partitioning_problem(action, columns):
                raise SqlError(problem)
