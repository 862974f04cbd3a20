"""Runs outside their turn: one that started after it was given up, or one started by hand."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta

from ga4flow_pipeline.config import Property
from ga4flow_pipeline.coordinator.intraday import rebuild_after_stray
from ga4flow_pipeline.coordinator.ledger import note_stray
from ga4flow_pipeline.coordinator.lineage import Lineage
from ga4flow_pipeline.coordinator.migration import doubt_migration
from ga4flow_pipeline.coordinator.scope import plan_behind
from ga4flow_pipeline.coordinator.settle import remember_settled
from ga4flow_pipeline.coordinator.state import Run, State
from ga4flow_pipeline.coordinator.workflow import known_as
from ga4flow_pipeline.days import NO_DAYS
from ga4flow_pipeline.services import Compilation, Invocation

WATCH_FOR = timedelta(hours=6)
"""How long a run that was given up is looked for. After that only its completion reveals it."""


def recognise(
    state: State, invocation: Invocation, compilation: Compilation, now: datetime
) -> None:
    """Matches a finished invocation with its run, or notes it as a stray."""
    run, ours = state.run, known_as(compilation)
    # A person can run one of our compilations again, so the compilation alone does not tell.
    if run and run.compilation == ours and run.invocation in (None, invocation.name):
        state.run = replace(run, invocation=invocation.name)
    elif invocation.name not in state.settled:
        plan = plan_behind(compilation.request, full_refresh=invocation.full_refresh)
        runs = {each.compilation: each for each in state.strays}
        unknown = Run(plan, ours, now, commit=compilation.request.commit)
        stray = runs.get(ours, unknown)
        runs[ours] = replace(stray, invocation=invocation.name)
        state.strays = list(runs.values())


def follow_strays(
    state: State, seen: Mapping[str, Invocation], property: Property, now: datetime
) -> bool:
    """Makes the work of each finished stray due again. Returns whether one is still running."""
    running = False
    watched, state.strays = state.strays, []
    for run in watched:
        invocation = seen.get(run.compilation)
        if invocation and invocation.state == "running":
            running = True
            state.strays.append(replace(run, invocation=invocation.name))
        elif invocation or run.invocation:
            name = invocation.name if invocation else run.invocation
            redo(state, replace(run, invocation=name), property)
        elif now < run.claimed_at + WATCH_FOR:
            state.strays.append(run)
    return running


def redo(state: State, run: Run, property: Property) -> None:
    """Assumes the worst of a run: that it wrote anything at all to its days."""
    plan = run.plan
    remember_settled(state, run)
    state.made = {}
    state.intraday_version, state.intraday_kept = "", NO_DAYS
    state.owe(state.built.keys() - {property.store}, plan.days)
    if plan.kind == "load":
        state.reload |= plan.days & state.loaded.keys()
        state.counted_total = None
        state.unconfirmed -= {shard.day for shard in plan.shards if shard.is_streamed}
    if state.catalog:
        models = state.catalog.models
        note_stray(Lineage(state, state.catalog, property), plan)
        rebuilt = set(plan.builds or (models if plan.full_refresh else ()))
        if run.commit != state.catalog.commit:
            # It may have put back an old view, which other runs then read for any day.
            rebuilt |= set(plan.actions or models)
            doubt_migration(state)
        replaceable = {name for name in rebuilt & models.keys() if not models[name].irreplaceable}
        state.invalidate(state.catalog.with_dependents(replaceable, replaceable=True))
        rebuild_after_stray(state, state.catalog, plan, property)
