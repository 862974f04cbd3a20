"""Dataform on a laptop: the real compiler, and the local engine in BigQuery's place."""

import hashlib
import json
import os
import re
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from pathlib import Path

from ga4flow.engine import SqlError, identifier
from ga4flow.local.execution import Executor
from ga4flow.local.failure_place import placed
from ga4flow.local.run_log import LoggedAction, LoggedRun, log_run
from ga4flow.local.schema_change import follow_schema
from ga4flow.local.shards import shard_metadata
from ga4flow.local.side_by_side import side_by_side
from ga4flow.local.warehouse import Warehouse
from ga4flow_pipeline.config import Config
from ga4flow_pipeline.coordinator.assertion_rows import FOUND_ROWS
from ga4flow_pipeline.coordinator.scope import plan_behind
from ga4flow_pipeline.coordinator.scrubbing import SCRUB_VAR
from ga4flow_pipeline.services import (
    Action,
    ActionResult,
    Compilation,
    CompileRequest,
    Invocation,
    Refused,
    Selection,
    Table,
)
from ga4flow_pipeline.shard import shard_table
from ga4flow_project.compilation import CompiledProject
from ga4flow_project.compiler import Graph, compile_as_requested
from ga4flow_project.files import configured_files
from ga4flow_project.graph import CompiledAction, actions_of, compile_errors, script_of

# The larger a day, the better one statement keeps the cores busy, and the more memory each needs.
SMALL_DAY_ROWS = 100_000
_LARGE_DAY_ROWS = 2_000_000
_MOST_LANES = 4
# A model of a large day may need 2 GiB to itself.
_MEMORY_FOR_TWO = 4 * 2**30
# Not events_intraday_* or events_fresh_* as a whole: what reads those is replaced like any table.
_LOADED_SHARDS = re.compile(r"\.events_(\*|(intraday_|fresh_)?\d)")
# These models touch no table but their own and those that they ref. A user's might.
_CORE_FOLDERS = tuple(
    f"definitions/{name}/" for name in ("assertions", "core", "reporting", "staging")
)


@dataclass
class _Run:
    invocation: Invocation
    selected: dict[str, CompiledAction]
    results: dict[str, ActionResult] = field(default_factory=dict)
    relations: dict[str, dict[str, str | None]] = field(default_factory=dict)
    executed: dict[str, LoggedAction] = field(default_factory=dict)


def _lanes(rows: int, memory: int) -> int:
    """Returns how many models may run at once in a load of so many rows. A rebuild loads none."""
    cores = os.cpu_count() or 1
    if 0 < rows <= SMALL_DAY_ROWS:
        return min(cores, _MOST_LANES)
    if 0 < rows <= _LARGE_DAY_ROWS and memory >= _MEMORY_FOR_TWO:
        return min(cores, 2)
    return 1


def _is_core(action: CompiledAction) -> bool:
    return action.kind != "operation" and action.file.startswith(_CORE_FOLDERS)


class LocalDataform:
    """A commit is the folder's content at one moment. Runs last only as long as the process."""

    def __init__(self, warehouse: Warehouse, folder: Path, config: Config) -> None:
        self._warehouse = warehouse
        self._executor = Executor(warehouse)
        self._done: dict[str, tuple[str, LoggedAction]] = {}
        """The commit that each action last ran with, and what it ran."""
        self._folder = folder
        self._config = config
        self._repository = config.repository
        self._commits: dict[str, dict[str, str]] = {}
        self._compilations: dict[str, tuple[Compilation, list[CompiledAction]]] = {}
        self._runs: dict[str, _Run] = {}
        self._previewed: tuple[CompileRequest, Graph] | None = None
        self.narrow: Callable[[list[CompiledAction]], list[CompiledAction]] = list
        """Chooses the actions that a compilation shows. A test leaves out what it does not need."""
        self._needed_files: dict[str, set[str]] = {}
        """For each commit, the files of the actions that `narrow` first chose."""

    def head(self) -> str:
        files = configured_files(self._folder, self._config)
        # Comparing the files takes far less time than hashing them.
        if known := next((name for name, each in self._commits.items() if each == files), None):
            return known
        commit = hashlib.sha256(json.dumps(files).encode()).hexdigest()[:40]
        self._commits[commit] = files
        return commit

    def preview(self, request: CompileRequest) -> list[CompiledAction]:
        """Returns all the actions of a compilation, or none if it has errors."""
        graph = self._graph(request)
        self._previewed = (request, graph)
        return [] if compile_errors(graph) else list(actions_of(graph))

    def _graph(self, request: CompileRequest, only: set[str] | None = None) -> Graph:
        if self._previewed and self._previewed[0] == request:
            return self._previewed[1]
        return compile_as_requested(self._commits[request.commit], request, self._folder, only)

    def compile(self, request: CompileRequest) -> Compilation:
        only = self._needed_files.get(request.commit)
        graph = self._graph(request, only)
        name = f"{self._repository}/compilationResults/{uuid.uuid4()}"
        compilation = Compilation(name, request, compile_errors(graph))
        actions = [each for each in actions_of(graph) if not only or each.file in only]
        shown = [] if compilation.errors else self.narrow(actions)
        if shown and len(shown) < len(actions):
            self._needed_files.setdefault(request.commit, {each.file for each in shown})
        self._compilations[name] = (compilation, shown)
        return compilation

    def compilation(self, name: str) -> Compilation | None:
        return self._compilations[name][0] if name in self._compilations else None

    def actions(self, compilation: str) -> list[Action]:
        return [action.for_coordinator() for action in self._compilations[compilation][1]]

    def invoke(self, compilation: str, selection: Selection) -> str:
        selected = {
            action.name: action
            for action in self._compilations[compilation][1]
            if action.kind != "declaration"
            and (action.name in selection.actions or action.tags & set(selection.tags))
        }
        if not selected:
            raise Refused("At least one action must be selected for execution.", lasting=True)
        name = f"{self._repository}/workflowInvocations/{uuid.uuid4()}"
        invocation = Invocation(name, compilation, "running", selection.full_refresh)
        self._runs[name] = _Run(invocation, selected)
        return name

    def invocation(self, name: str) -> Invocation | None:
        return self._runs[name].invocation if name in self._runs else None

    def invocations_since(self, since: datetime) -> list[Invocation]:
        return [run.invocation for run in self._runs.values()]

    def results(self, invocation: str) -> dict[str, ActionResult]:
        """Like the hosted service, it says that an assertion found rows, but not which."""
        return {
            name: replace(each, cause="".join(each.cause.partition(FOUND_ROWS)[:2]))
            for name, each in self.results_with_rows(invocation).items()
        }

    def results_with_rows(self, invocation: str) -> dict[str, ActionResult]:
        return dict(self._runs[invocation].results)

    def execute_next(self) -> Invocation | None:
        """Runs the oldest unfinished invocation to its end, and returns it."""
        run = next((run for run in self._runs.values() if run.invocation.state == "running"), None)
        if run is None:
            return None
        self._warehouse.fit_memory()
        shards = self._shards(run)
        lanes = _lanes(sum(shard.rows for shard in shards), self._warehouse.most_memory)
        if lanes > 1:
            self._make_datasets(run)
        with self._executor.one_run():
            execute = partial(self._execute, run)
            run.results = side_by_side(run.selected, execute, self._executor, _is_core, lanes)
        log_run(self._warehouse, self._logged(run, shards), erases=self._erases(run))
        succeeded = all(result.state == "succeeded" for result in run.results.values())
        run.invocation = replace(run.invocation, state="succeeded" if succeeded else "failed")
        return run.invocation

    def _make_datasets(self, run: _Run) -> None:
        """Makes the core models' datasets, which two first builds would otherwise both try."""
        for action in run.selected.values():
            if _is_core(action) and not (action.disabled or self._relations(run, action.dataset)):
                self._warehouse.rows(f"CREATE SCHEMA IF NOT EXISTS {identifier(action.dataset)}")

    def _execute(self, run: _Run, action: CompiledAction, executor: Executor) -> ActionResult:
        try:
            run.executed[action.name] = self._build(run, action, executor)
            executor.verify(action)
        except SqlError as error:
            return ActionResult("failed", self._cause(run, action, error, executor))
        return ActionResult("succeeded")

    def _cause(self, run: _Run, action: CompiledAction, error: SqlError, executor: Executor) -> str:
        request = self._compilations[run.invocation.compilation][0].request
        compile = partial(compile_as_requested, request=request, folder=self._folder)
        project = CompiledProject(self._folder, self._commits[request.commit], compile)
        relations = self._relations(run, action.dataset)
        is_increment = action.is_increment(relations, full_refresh=run.invocation.full_refresh)
        columns = None
        with suppress(SqlError):  # an earlier action may have dropped the table
            columns = executor.columns(action) if is_increment else None
        return placed(error, action, columns, project)

    def _build(self, run: _Run, compiled: CompiledAction, executor: Executor) -> LoggedAction:
        commit = self._compilations[run.invocation.compilation][0].request.commit
        relations = self._relations(run, compiled.dataset)
        last_commit, last = self._done.get(compiled.name, ("", None))
        if last_commit != commit:
            action = compiled.for_coordinator()
            is_irreplaceable = action.protected or any(map(_LOADED_SHARDS.search, action.upstream))
            if is_irreplaceable and compiled.is_increment(relations, full_refresh=False):
                # A person adds new columns in BigQuery, before approving such a change.
                follow_schema(compiled, executor.warehouse, "ADD")
        # A view is resolved when it is read, so making the same one again only takes time.
        is_made = compiled.kind == "view" and last_commit == commit and compiled.table in relations
        if last and is_made and last.script == script_of(compiled.first_build()):
            return last
        built = executor.build(compiled, relations, full_refresh=run.invocation.full_refresh)
        self._done[compiled.name] = (commit, built)
        return built

    def _relations(self, run: _Run, dataset: str) -> dict[str, str | None]:
        """As they were when the run began. Each action changes only its own."""
        if dataset not in run.relations:
            run.relations[dataset] = self._warehouse.relations(dataset)
        return run.relations[dataset]

    def _erases(self, run: _Run) -> bool:
        """Tells whether it forgets users, applies a privacy rule, or deletes expired days."""
        request = self._compilations[run.invocation.compilation][0].request
        expires = request.vars.get("GA4_KEEP_FROM") and request.vars["GA4_LOAD"] == "false"
        return SCRUB_VAR in request.vars or (
            bool(run.invocation.full_refresh or expires)
            and any(each.erasures in run.selected for each in self._config.all_properties())
        )

    def _shards(self, run: _Run) -> list[Table]:
        """Returns the shards that the run loads."""
        request = self._compilations[run.invocation.compilation][0].request
        plan = plan_behind(request, full_refresh=False)
        dataset = request.vars["GA4_DATASET"]
        comments = self._warehouse.relations(dataset) if plan.kind == "load" else {}
        tables = (shard_table(day, plan.table.rstrip("*0123456789")) for day in plan.days)
        return [shard for table in tables if (shard := shard_metadata(comments.get(table)))]

    def _logged(self, run: _Run, shards: list[Table]) -> LoggedRun:
        compilation, graph = self._compilations[run.invocation.compilation]
        return LoggedRun(
            dataset=compilation.request.vars["GA4_DATASET"],
            days=plan_behind(compilation.request, full_refresh=False).days,
            shard_rows=sum(shard.rows for shard in shards),
            shard_bytes=sum(shard.bytes for shard in shards),
            actions=tuple(run.executed[name] for name in run.results if name in run.executed),
            layouts={action.name: action.layout() for action in graph},
        )
