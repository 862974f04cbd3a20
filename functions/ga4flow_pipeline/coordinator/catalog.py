"""The models of one commit, as far as the coordinator cares: their graph and fingerprints."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from graphlib import TopologicalSorter

from ga4flow_pipeline.config import Property
from ga4flow_pipeline.coordinator.fingerprints import Fingerprints
from ga4flow_pipeline.coordinator.flows import Flow, read_flow, read_reach
from ga4flow_pipeline.coordinator.scans import shares_read
from ga4flow_pipeline.coordinator.sql_text import digest
from ga4flow_pipeline.services import Action, ActionKind

PROBE_DAY = date(1971, 7, 1)
"""The scope with which models are compiled for their fingerprints. It is the same every time."""
_FINGERPRINTS = "by tokens, columns and replaced days"
"""Names how fingerprints are made, so that a stored catalog of another make is compiled again."""
_MAY_VARY = re.compile(r"(?:19|20)\d\d-?[01]\d-?[0-3]\d|^\w+_operations: ", re.MULTILINE)
"""A date may come from the run's vars or from the compiler's clock, and operations do anything."""


@dataclass(frozen=True)
class Model:
    kind: ActionKind
    database: str
    tags: tuple[str, ...]
    upstream: tuple[str, ...]
    fingerprint: str
    """Covers its definition, and all that the columns which it reads depend on."""
    enabled: bool = True
    reads_export: bool = False
    """Directly, or through models that keep no history."""
    irreplaceable: bool = False
    """It holds history that a full refresh could lose, so it never gets one."""
    scoped: bool = False
    """Its SQL depends on the days of the run."""
    days_before: int = 0
    days_after: int = 0
    """How far around a run's day an assertion looks."""
    inputs: str = ""
    """A digest of what it reads. An irreplaceable model's fingerprint leaves that out."""
    text_fingerprints: tuple[str, ...] = ()
    """Its fingerprints as states before format 4 hold them: of its exact text and upstream's."""
    scans: dict[str, float] = field(default_factory=dict)
    """The share of each table's bytes that a build is taken to read."""
    is_fixed: bool = False
    """It is a view that every run would make the same."""
    layout: str = ""
    """As `partitioning;clustering`. Empty in a catalog of an earlier release."""

    @property
    def is_relation(self) -> bool:
        return self.kind in ("incremental", "table", "view")

    @property
    def copies_export(self) -> bool:
        """It replaces days from the export, so it may run only for days that the export has."""
        return self.irreplaceable and self.reads_export

    def earlier_fingerprints(self, before: "Model | None") -> tuple[str, ...]:
        """Returns those that earlier releases gave this same SQL. `before` is the stored model."""
        if before and before.text_fingerprints == self.text_fingerprints:
            return (*self.text_fingerprints, before.fingerprint)
        return self.text_fingerprints


@dataclass(frozen=True)
class ModelCatalog:
    commit: str
    key: str
    """Changes with the commit, and with each setting that reaches the compilation."""
    models: dict[str, Model]
    """Each comes after its upstream."""
    retention_days: int | None = None
    """The store's fingerprint covers it, so another period waits for approval."""
    flows: dict[str, Flow] = field(default_factory=dict)

    def tagged(self, tags: Iterable[str]) -> set[str]:
        wanted = set(tags)
        return {n for n, model in self.models.items() if model.enabled and wanted & set(model.tags)}

    def export_readers(self) -> set[str]:
        return {name for name, model in self.models.items() if model.reads_export}

    def blind_to_scope(self, *changed: str) -> set[str]:
        """Returns the incremental models that choose their own days, and so miss a changed one."""
        return {
            name
            for name in self.with_dependents(changed)
            if (model := self.models.get(name))
            and model.kind == "incremental"
            and not (model.scoped or model.irreplaceable)
        }

    def with_dependents(self, names: Iterable[str], *, replaceable: bool = False) -> set[str]:
        """Adds all that is downstream or, with `replaceable`, all that a rebuild takes along."""
        found = set(names)
        for name, model in self.models.items():
            if not found.isdisjoint(model.upstream) and not (replaceable and model.irreplaceable):
                found.add(name)
        return found

    def with_dependencies(self, names: Iterable[str], *, short_of: set[str]) -> set[str]:
        found = set(names)
        for name, model in reversed(self.models.items()):
            if name in found - short_of:
                found |= set(model.upstream) - short_of
        return found


def catalog_key(property: Property, commit: str) -> str:
    return digest(
        _FINGERPRINTS,
        commit,
        property.project,
        property.export_project,
        property.dataset,
        property.location,
        property.schema_suffix,
        f"{property.settings.privacy.retention_days} days",
        *sorted(property.settings.privacy.never_stored),
        *property.peers,
    )


def build_catalog(property: Property, commit: str, actions: Iterable[Action]) -> ModelCatalog:
    by_name = {action.name: action for action in actions}
    graph = {name: sorted(by_name[name].upstream & by_name.keys()) for name in sorted(by_name)}
    exposes_export = {
        name for name in by_name if re.match(rf"{property.dataset}\.events_[0-9*]", name)
    }
    models: dict[str, Model] = {}
    fingerprints = Fingerprints(property.store)
    retention_days = property.settings.privacy.retention_days
    for name in TopologicalSorter(graph).static_order():
        action = by_name[name]
        if action.kind == "declaration":
            continue
        reads_export = not exposes_export.isdisjoint(action.upstream)
        if reads_export and action.kind != "incremental":
            exposes_export.add(name)
        irreplaceable = action.kind == "incremental" and (action.protected or reads_export)
        upstream = tuple(each for each in graph[name] if each in models)
        lineage = [] if irreplaceable else [models[each].text_fingerprints for each in upstream]
        kept = [f"keeps {retention_days} days"] if name == property.store and retention_days else []
        text = _portable(action.definition, property)
        fingerprint, inputs = fingerprints.add(
            replace(action, definition=text),
            upstream,
            *kept,
            irreplaceable=irreplaceable,
            replaces_days=read_reach(action, PROBE_DAY) is not None,
        )
        covered = _days_named(action.definition) if action.kind == "assertion" else [0]
        models[name] = Model(
            kind=action.kind,
            database=action.database,
            tags=tuple(sorted(action.tags)),
            upstream=upstream,
            fingerprint=fingerprint,
            enabled=not action.disabled,
            reads_export=reads_export,
            irreplaceable=irreplaceable,
            scoped=re.search(rf"{PROBE_DAY.year}-?\d\d-?\d\d", action.definition) is not None,
            days_before=-min(covered),
            days_after=max(covered),
            inputs=inputs,
            text_fingerprints=tuple(
                digest(action.kind, each, *(above[n] for above in lineage), *kept)
                for n, each in enumerate([text, _portable(action.json_definition, property)])
            ),
            scans=shares_read(fingerprints, name, property),
            is_fixed=action.kind == "view"
            and fingerprints.is_repeatable(name)
            and not _MAY_VARY.search(text),
            layout=fingerprints.layout(name),
        )
    datasets = {property.dataset, property.queries_dataset, *property.datasets}
    datasets |= own_datasets(models, property)
    flows = {name: read_flow(by_name[name], frozenset(datasets), PROBE_DAY) for name in models}
    return ModelCatalog(commit, catalog_key(property, commit), models, retention_days, flows)


def own_datasets(models: Mapping[str, Model], property: Property) -> set[str]:
    """Returns the datasets that the models write, also those that the config does not list."""
    names = (name for name, each in models.items() if each.enabled and each.is_relation)
    datasets = (n.partition(".")[0] for n in names if models[n].database == property.project)
    return {each for each in datasets if each.endswith(f"_{property.schema_suffix}")}


def _days_named(definition: str) -> list[int]:
    """Returns how far each date near PROBE_DAY in the SQL lies from it, and 0."""
    distances = [0]
    for text in re.findall(r"\b197[0-2]-\d\d-\d\d", definition):
        with suppress(ValueError):
            distances.append((date.fromisoformat(text) - PROBE_DAY).days)
    # The start of 1970 is a common stand-in for "no date".
    return [each for each in distances if abs(each) <= 366]


def _portable(definition: str, property: Property) -> str:
    """Leaves out where the tables are, and line ends, since neither changes a row."""
    export = f"`{property.export_project}.{property.dataset}."
    text = definition.replace(export, "`export.").replace(f"`{property.project}.", "`")
    return text.replace("\r\n", "\n")
