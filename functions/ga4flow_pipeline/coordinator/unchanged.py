"""Leaves out of a load the actions that would change nothing, since each is billed a minimum.

Those are most views, the list of forgotten users, and `erasures` while no day can expire. They are
compiled as disabled, so that the load is still selected by its tag.
"""

from collections.abc import Mapping

from ga4flow_pipeline.config import Property
from ga4flow_pipeline.coordinator.catalog import ModelCatalog
from ga4flow_pipeline.coordinator.state import Plan, State
from ga4flow_pipeline.services import ActionResult, Table

UNCHANGED_VAR = "GA4_UNCHANGED"


def note_made(
    state: State,
    catalog: ModelCatalog,
    plan: Plan,
    results: Mapping[str, ActionResult],
    property: Property,
) -> None:
    for name in results.keys() - plan.vars.get(UNCHANGED_VAR, "").split():
        state.made.pop(name, None)
        is_fixed = catalog.models[name].is_fixed or name in (property.forgotten, property.erasures)
        if is_fixed and results[name].state == "succeeded":
            state.made[name] = None


def track_made(state: State, tables: Mapping[str, Table]) -> None:
    """Takes tables that were dropped or edited out of `made`, so the next load makes them again."""
    state.made = {
        name: tables[name].modified
        for name, modified in state.made.items()
        if name in tables and modified in (None, tables[name].modified)
    }


def unchanged_vars(
    state: State, catalog: ModelCatalog, plan: Plan, property: Property
) -> dict[str, str]:
    if plan.kind != "load":
        return {}
    has_work = {*plan.builds, *state.requested}
    if state.keep_from:
        has_work.add(property.erasures)
    running = set(plan.actions)
    for name in reversed(plan.actions):
        if name in state.made and not (name in has_work or _keeps_order(name, running, catalog)):
            running.remove(name)
    return {UNCHANGED_VAR: " ".join(name for name in plan.actions if name not in running)}


def _keeps_order(name: str, running: set[str], catalog: ModelCatalog) -> bool:
    """Tells whether some action waits for another only by way of this one.

    Dataform is sure to order two actions only if a chain of actions that run leads between them.
    """
    before = running.intersection(catalog.models[name].upstream)
    absent = (catalog.models.keys() - running) | {name}
    readers = (each for each in running if name in catalog.models[each].upstream)
    return any(before - catalog.with_dependencies([each], short_of=absent) for each in readers)
