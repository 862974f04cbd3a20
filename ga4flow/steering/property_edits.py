"""Finds the changes to a property's config, models and samples that its tables do not show yet."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from ga4flow.local.runtime import Runtime
from ga4flow.steering.last_inputs import read_inputs, save_inputs
from ga4flow_pipeline.coordinator.catalog import Model, ModelCatalog
from ga4flow_pipeline.coordinator.observation import WorldSeen
from ga4flow_pipeline.coordinator.observer import Observer
from ga4flow_pipeline.coordinator.state import State
from ga4flow_pipeline.coordinator.work import due_shards


@dataclass(frozen=True)
class PropertyEdits:
    errors: tuple[str, ...]
    """Why the models do not compile."""
    changed: list[str]
    new: list[str]
    removed: list[str]
    samples: list[str]
    has_days_to_load: bool
    """A setting such as streaming_only has made files due that the warehouse already has."""
    unbuilt: list[str]
    """Models whose change a run has seen, but whose rebuild has failed or waits."""


def property_edits(runtime: Runtime) -> PropertyEdits:
    """Asks what the coordinator would see. That compiles only if a file or a setting changed."""
    state = replace(runtime.coordinator.read(), run=None, compile_trouble=None)
    seen = Observer(runtime.property, runtime.services).observe(state, runtime.services.clock())
    assert isinstance(seen, WorldSeen), "No run is in flight."
    has_models = runtime.property.settings.models
    before = _enabled(state.catalog if has_models else None)
    after = _enabled(seen.code.catalog) or before
    changed = [name for name in after if name in before and _differs(before[name], after[name])]
    versions = {name: book.waiting or book.version for name, book in state.queries.items()}
    changed += (
        n for n, each in seen.queries.items() if versions.get(n, each.version) != each.version
    )
    due = {shard.day for shard in due_shards(state, seen.shards, runtime.property)}
    known = {*state.approved_days, *state.waiting_days, *state.day_troubles}
    return PropertyEdits(
        errors=seen.code.errors,
        changed=changed,
        new=[
            *(n for n in after if n not in before),
            *(n for n in seen.queries if n not in versions),
        ],
        removed=[name for name in before if name not in after],
        samples=[*_edited_samples(runtime), *edited_watched(runtime)],
        has_days_to_load=bool(due - known) and not state.paused,
        unbuilt=list(_unbuilt(state, before)),
    )


def _enabled(catalog: ModelCatalog | None) -> dict[str, Model]:
    return {name: each for name, each in catalog.models.items() if each.enabled} if catalog else {}


def _differs(before: Model, after: Model) -> bool:
    same = (after.fingerprint, *after.earlier_fingerprints(before))
    return before.fingerprint not in same or before.tags != after.tags


def _unbuilt(state: State, models: Mapping[str, Model]) -> Iterator[str]:
    for name, model in models.items() if state.loaded else ():
        if model.is_relation and state.built.get(name, model.fingerprint) != model.fingerprint:
            yield name


def _digest(runtime: Runtime, file: str) -> str:
    """Returns "" for a file that is not there."""
    path = runtime.folder / file
    if not path.is_file():
        return ""
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _edited_samples(runtime: Runtime) -> Iterator[str]:
    warehouse, stored = runtime.warehouse, []
    if "samples" in warehouse.relations("_ga4flow"):
        stored = warehouse.rows("SELECT name, digest FROM _ga4flow.samples")
    for name, file in runtime.property.settings.samples.items():
        # The config may leave out the dataset, or add the project.
        ending = "." + ".".join(name.split(".")[-2:])
        digests = (digest for table, digest in stored if f".{table}".endswith(ending))
        if _digest(runtime, file) not in digests:
            yield name


def _watched_digests(runtime: Runtime) -> dict[str, str]:
    watched = runtime.property.settings.watched_tables.items()
    digests = {name: _digest(runtime, each.sample) for name, each in watched if each.sample}
    return {name: digest for name, digest in digests.items() if digest}


def edited_watched(runtime: Runtime) -> list[str]:
    """Returns the watched tables whose `sample` is new, or was edited since the last run."""
    property, edited = runtime.property, []
    last = read_inputs(runtime.warehouse, property.stored_name)
    for name, digest in _watched_digests(runtime).items():
        _, dataset, table = property.settings.watched_tables[name].address(property.project)
        stored = (runtime.services.bigquery.tables("", dataset, "") or {}).get(table)
        # Rows of unknown origin may have come from --table, and a sample does not replace those.
        if last[name] != digest if name in last else not (stored and stored.rows):
            edited.append(name)
    return edited


def note_watched(runtime: Runtime) -> None:
    """Records the watched tables' samples as they are now, once a run has played them."""
    if digests := _watched_digests(runtime):
        save_inputs(runtime.warehouse, runtime.property.stored_name, digests)
