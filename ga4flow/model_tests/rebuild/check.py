"""Chooses the models to check, and judges each after every step of the history."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ga4flow.engine import SqlError
from ga4flow.local.samples import GIVE_A_SAMPLE, lacks_table
from ga4flow.model_tests.needs import with_inputs
from ga4flow.model_tests.rebuild.advice import failure
from ga4flow.model_tests.rebuild.history import Step, history
from ga4flow.model_tests.rebuild.player import Player, for_generated_days, table_of
from ga4flow.model_tests.rebuild.reach import Reach, Replay
from ga4flow.model_tests.rebuild.rows import Difference, compare
from ga4flow.model_tests.scratch import scratch_warehouse
from ga4flow_pipeline.config import Config, Property
from ga4flow_pipeline.coordinator.catalog import Model, ModelCatalog, build_catalog
from ga4flow_pipeline.coordinator.scope import PROBE, compile_request
from ga4flow_pipeline.errors import Ga4flowError
from ga4flow_project.compilation import compiling_alike
from ga4flow_project.compiler import Graph, compile_as_requested
from ga4flow_project.files import configured_files, project_files
from ga4flow_project.graph import CompiledAction, actions_of, compile_errors
from ga4flow_project.locating import models_to_run
from ga4flow_project.resources import CORE_MODELS
from ga4flow_project.settings_file import SETTINGS_FILE

_PROBE_YEARS = re.compile(r"197[0-2]-?\d\d-?\d\d")
_REFUSED = "The local engine cannot run"


@dataclass(frozen=True)
class Verdict:
    model: str
    outcome: Literal["equal", "differs", "unchecked"]
    details: str = ""


def check_models(
    config: Config, names: Collection[str], config_file: Path | None, *, every_model: bool
) -> Iterator[Verdict]:
    """Checks the incremental models that are not as ga4flow ships them, or else every one.

    Each is checked for the first of the properties `names` that has it.
    """
    folder = models_to_run(config_file)
    seen: set[str] = set()
    properties = map(config.property_named, names)
    for first, *_ in compiling_alike(properties, configured_files(folder, config)):
        own = for_generated_days(config, first.name)
        property = own.property_named(first.name)
        catalog, models = _chosen(property, configured_files(folder, own), folder, every_model)
        models = [name for name in models if _bare(name, property) not in seen]
        seen.update(_bare(name, property) for name in models)
        for name in [name for name in models if _keeps_its_own_days(catalog.models[name])]:
            models.remove(name)
            cause = "It is protected and picks its own days, so it is never rebuilt."
            yield Verdict(name.partition(".")[2], "unchecked", cause)
        copies = {n for n, each in catalog.models.items() if each.copies_export} - {property.store}
        slow = catalog.with_dependents(copies)
        for is_short in (False, True):
            if group := [name for name in models if (name in slow) == is_short]:
                with scratch_warehouse() as warehouse:
                    player = Player(warehouse, own, first.name, config_file, group)
                    steps = history([a for a in player.graph if a.name in group], is_short=is_short)
                    yield from _Check(player, catalog, group).run(steps)


def _chosen(
    property: Property, files: Mapping[str, str], folder: Path, every_model: bool
) -> tuple[ModelCatalog, list[str]]:
    """A fingerprint covers a model's upstream, so what reads an edited model is chosen too."""
    request = compile_request(property, "", PROBE)
    graph = compile_as_requested(files, request, folder)
    if errors := compile_errors(graph):
        raise Ga4flowError(
            f"The models do not compile. {errors[0]}\n`ga4flow check` lists each error."
        )
    catalog, shipped = _catalog(property, graph), {}
    if not every_model:
        core = project_files(CORE_MODELS) | {SETTINGS_FILE: files[SETTINGS_FILE]}
        graph = graph if core == files else compile_as_requested(core, request, CORE_MODELS)
        shipped = _catalog(property, graph).models
    return catalog, [
        name
        for name, model in catalog.models.items()
        if model.kind == "incremental"
        and model.enabled
        # These two hold rules and requests, and nothing of the export.
        and name not in (property.forgotten, property.erasures)
        and not (name in shipped and shipped[name].fingerprint == model.fingerprint)
    ]


def _catalog(property: Property, graph: Graph) -> ModelCatalog:
    return build_catalog(property, "", (each.for_coordinator() for each in actions_of(graph)))


def _bare(name: str, property: Property) -> str:
    return name.replace(f"_{property.schema_suffix}.", ".")


def _keeps_its_own_days(model: Model) -> bool:
    return model.irreplaceable and not (model.scoped or model.reads_export)


@dataclass
class _Standing:
    """What the steps so far have shown of one model."""

    before: str = ""
    """The table with its rows after the last step, which are right."""
    has_rows: bool = False
    fault: tuple[Step, Difference] | None = None
    """The first step after which it differed."""
    reach: Reach | None = field(default_factory=Reach)
    """The reach that would make every step so far equal, or None if there is none."""
    verdict: Verdict | None = None
    """Once it has one, it is followed no further."""


class _Check:
    """Each step starts from right rows, so a later step cannot hide the fault of an earlier one."""

    def __init__(self, player: Player, catalog: ModelCatalog, models: list[str]) -> None:
        self._player = player
        self._catalog = catalog
        self._actions = {action.name: action for action in player.graph}
        self._inputs = {name: with_inputs(player.graph, [name]) - {name} for name in models}
        self._standings = {name: _Standing() for name in models}

    def run(self, steps: list[Step]) -> Iterator[Verdict]:
        for step in steps:
            if open := [name for name, each in self._standings.items() if not each.verdict]:
                self._player.play(step)
                clean = self._clean_builds(open)
                for name in open:
                    self._standings[name].verdict = self._judge(name, clean.get(name), step)
        for name, standing in self._standings.items():
            table = self._actions[name].table
            if standing.verdict or standing.fault:
                yield standing.verdict or self._failure(name)
            elif standing.has_rows:
                yield Verdict(table, "equal")
            else:
                yield Verdict(table, "unchecked", "It gets no rows from the generated days.")

    def _clean_builds(self, names: list[str]) -> dict[str, CompiledAction]:
        """A model that reads one shard is built from all, unless it also uses the shard's name."""
        player, store = self._player, self._player.property.store
        builds = {name: self._actions[name] for name in names}
        # Most first builds are the same whatever the run's days, which saves a compilation.
        if any(_PROBE_YEARS.search("\n".join(each.first_build())) for each in builds.values()):
            builds = player.clean_builds(whole_export=False)
        if readers := [name for name in names if self._catalog.models[name].reads_export]:
            whole = player.clean_builds(whole_export=True)
            for name in readers:
                one, every = builds.pop(name, None), whole.get(name)
                if one and every and (name == store or _but_shard(one) == _but_shard(every)):
                    builds[name] = every
        return builds

    def _judge(self, name: str, clean_build: CompiledAction | None, step: Step) -> Verdict | None:
        """Returns a verdict if later steps can add nothing to it."""
        player, action, standing = self._player, self._actions[name], self._standings[name]
        if cause := self._obstacle(name, clean_build):
            return (
                self._failure(name) if standing.fault else Verdict(action.table, "unchecked", cause)
            )
        assert clean_build
        try:
            clean = player.build_beside(clean_build)
        except SqlError as error:
            return Verdict(action.table, "unchecked", _cannot_run("It", error.message))
        if cause := player.failures.get(name, ""):
            if lacks_table(cause) or _REFUSED in cause:
                return Verdict(action.table, "unchecked", _cannot_run("It", cause))
            return Verdict(
                action.table, "differs", f"A rebuild works, but {step.name} fails: {cause}"
            )
        standing.has_rows |= bool(player.warehouse.rows(f"SELECT 1 FROM {clean} LIMIT 1"))
        if difference := compare(player.warehouse, table_of(action), clean, player.now):
            standing.fault = standing.fault or (step, difference)
            replay = Replay(player, action, standing.before, clean)
            standing.reach = replay.mending(standing.reach or Reach()) if standing.before else None
            if standing.reach is None:
                player.refill(action, clean)
                again = player.build_beside(clean_build)
                is_random = bool(compare(player.warehouse, table_of(action), again, player.now))
                return self._failure(name, is_random=is_random)
            player.refill(action, clean)
        standing.before = player.copy(action, "before")
        return None

    def _obstacle(self, name: str, clean_build: CompiledAction | None) -> str:
        """Returns why the model cannot be compared now, or "" if it can."""
        player, action = self._player, self._actions[name]
        for each in sorted(self._inputs[name]):
            table, standing = self._actions[each].table, self._standings.get(each)
            if each in player.failures:
                return _cannot_run(f"It needs {table}, which", player.failures[each])
            if standing and standing.fault:
                return f"It needs {table}, which differs from its rebuild. Mend that first."
        if action.table not in player.warehouse.relations(action.dataset):
            return _cannot_run("It", player.failures.get(name, "It was never built."))
        if clean_build is None:
            return "Its SQL holds the name of the run's shard, so no one build covers every day."
        return ""

    def _failure(self, name: str, *, is_random: bool = False) -> Verdict:
        action, standing = self._actions[name], self._standings[name]
        assert standing.fault
        text = self._player.files.get(action.file, "")
        details = failure(action, text, *standing.fault, standing.reach, is_random=is_random)
        return Verdict(action.table, "differs", details)


def _cannot_run(subject: str, cause: str) -> str:
    advice = f"\n{GIVE_A_SAMPLE}" if lacks_table(cause) else ""
    return f"{subject} fails on the generated days: {cause}{advice}"


def _but_shard(action: CompiledAction) -> str:
    """Returns its first build, without the names of the export's tables."""
    return re.sub(r"\.events_(\d{8}|\*)`", "", "\n".join(action.first_build()))
