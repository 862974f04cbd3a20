"""Tracks the models that are stale only because their SQL was edited.

Rebuilding such a model need not rebuild its dependents: each one that the edit can change has a
new fingerprint of its own. Irreplaceable dependents do not, so they are listed in `State.edited`.
"""

from collections.abc import Iterable, Mapping
from datetime import date

from ga4flow_pipeline.coordinator.catalog import Model, ModelCatalog
from ga4flow_pipeline.coordinator.state import Plan, State


def note_edits(state: State, before: Mapping[str, Model], catalog: ModelCatalog) -> None:
    """Updates the state for a new `catalog`, which replaces the models `before`."""
    for book in (state.built, state.approved_builds, state.waiting_builds):
        for name, model in catalog.models.items():
            if book.get(name) in model.earlier_fingerprints(before.get(name)):
                book[name] = model.fingerprint
    fed_anew = {
        name
        for name, model in catalog.models.items()
        if model.irreplaceable and not (name in before and before[name].inputs == model.inputs)
    }
    state.edited = {
        name: state.edited.get(name, frozenset()) | (fed_anew & catalog.with_dependents([name]))
        for name, built in state.built.items()
        if built != catalog.models[name].fingerprint
        and (built or name in state.edited)
        and not catalog.models[name].irreplaceable
    }
    state.new_layouts = frozenset(
        name
        for name, built in state.built.items()
        if built != (model := catalog.models[name]).fingerprint
        and not model.irreplaceable
        and (name in state.new_layouts or _has_new_layout(before.get(name, model), model))
    )


def _has_new_layout(before: Model, model: Model) -> bool:
    is_clustered = not model.layout.endswith(";")
    return before.layout != model.layout if before.layout else is_clustered


def followers(state: State, catalog: ModelCatalog, builds: Iterable[str]) -> set[str]:
    """Returns what has to process all of its days again after these builds, or be rebuilt."""
    return catalog.with_dependents(f for name in builds for f in state.edited.get(name, [name]))


def owe_after(state: State, catalog: ModelCatalog, plan: Plan, store: str) -> None:
    """Notes the days that dependents need after a run. A failed action may have written."""

    def owe(actions: set[str], days: frozenset[date]) -> None:
        state.owe(actions - {store}, days)

    edited = state.edited.keys() & plan.builds
    for name in edited & state.owed.keys():
        # Its build also takes in the days that it had missed.
        owe(catalog.with_dependents([name]), state.owed[name])
    touched = {*plan.actions, *(catalog.export_readers() if plan.kind == "load" else ())}
    owe(catalog.with_dependents(touched - edited if plan.kind == "rebuild" else touched), plan.days)
    owe(followers(state, catalog, plan.builds), frozenset(state.loaded))
