"""The one pure function behind exports, completions and sweeps."""

from dataclasses import dataclass, field, replace
from datetime import datetime

from ga4flow_pipeline.alert import Alert
from ga4flow_pipeline.config import Property
from ga4flow_pipeline.coordinator import (
    erasure,
    expiry,
    hidden_values,
    incidents,
    intraday,
    ledger,
    migration,
    queries,
    ready,
    refresh,
    rollup,
    signals,
    streamed,
    triggers,
    unchanged,
    watched,
    without_models,
)
from ga4flow_pipeline.coordinator.observation import Observation, RunSeen, WorldSeen
from ga4flow_pipeline.coordinator.planner import Planner
from ga4flow_pipeline.coordinator.settle import follow_run
from ga4flow_pipeline.coordinator.state import Plan, Started, State, is_resting
from ga4flow_pipeline.coordinator.strays import follow_strays
from ga4flow_pipeline.coordinator.work import due_shards, note_waiting, survey


@dataclass(frozen=True)
class Decision:
    state: State
    news: list[Alert]
    plan: Plan | None = None
    queries: dict[str, list[Started]] = field(default_factory=dict)
    """The claims in `state` that have yet to be started, by query."""


def decide(state: State, seen: Observation, property: Property, now: datetime) -> Decision:
    """Returns the next state, what to tell people, and the run to start. `state` is not changed."""
    state = state.draft()
    if isinstance(seen, RunSeen):
        assert state.run, "Only a run in flight is looked at."
        follow_run(state, state.run, seen, property, now)
        current = dict(incidents.service_incidents(state, property, now))
        return Decision(state, incidents.announce(state, current, incidents.SERVICE_KEYS))
    return _between_runs(state, seen, property, now)


def _between_runs(state: State, seen: WorldSeen, property: Property, now: datetime) -> Decision:
    refresh.adopt_code(state, seen.code, property, now)
    stray_is_running = follow_strays(state, seen.strays, property, now)
    catalog, kept_from = seen.code.catalog, state.keep_from
    seen = streamed.with_streamed_days(state, seen, now)
    if property.settings.models:
        without_models.resume_models(state, seen)
    refresh.track_shards(state, seen.shards)
    signals.note_found_exports(state, due_shards(state, seen.shards, property), now)
    books = state.queries
    news = queries.follow_queries(state, seen, property, now)
    ledger.note_queries(state, books, property)
    if any(book.running and book != state.queries.get(name) for name, book in books.items()):
        hidden_values.note_queries(state, property.queries_dataset)
    scrubs = []
    if not property.settings.models:
        without_models.take_shards(state, seen, property, now)
        erasure.note_no_models(state, property)
    # A running stray's tables are half written, so nothing is concluded from them.
    if catalog and not stray_is_running:
        erasure.apply_retention(state, catalog, property, now)
        intraday.skip_idle_hour(state, seen.intraday, property)
        erasure.request_forgetting(state, catalog, property)
        triggers.take_requests(state, catalog, property)
        watched.follow_watched(state, catalog, seen.watched, property, now)
        rollup.follow_peers(state, seen.peers, property)
        refresh.track_models(state, catalog, seen.tables, property, now)
        unchanged.track_made(state, seen.tables)
        migration.track_migration(state, catalog, seen.tables, property)
        refresh.audit_store(state, seen, property)
        # Again, for the days that the audit has just found, and for a store that is new.
        erasure.apply_retention(state, catalog, property, now)
        seen = streamed.with_streamed_days(state, seen, now)
        if state.keep_from != kept_from:
            intraday.drop_expired_days(state, catalog, seen.tables, property)
        erasure.check_list(state, catalog, seen.tables, property)
        scrubs = erasure.follow_tables(state, catalog, seen, property)
        news += refresh.drop_expired_debts(state, catalog, seen, property)
    work = survey(state, seen, property, now)
    expiry.note_unloaded(state, seen.shards, work, property)
    note_waiting(state, work)
    refresh.forget_finished_troubles(state, work, property, now)
    if not stray_is_running:
        news += ready.announce_ready(state, work, property, now)
    claims = queries.claim_days(state, seen, property, now)

    plan = None
    waits = state.paused or stray_is_running or erasure.awaits_listing(state)
    if catalog and not (waits or is_resting(state.compile_trouble, now)):
        plan = Planner(state, catalog, work, seen, property, now, scrubs).next_plan()
        if plan is None:
            state.compile_trouble = None
    if plan is None:
        state.fault = None
    else:
        extra = plan.vars | erasure.erasure_vars(state)
        extra |= intraday.intraday_vars(state, plan, seen.intraday, property)
        extra |= migration.migration_vars(state, plan, property)
        assert catalog, "There is no plan without a catalog."
        extra |= unchanged.unchanged_vars(state, catalog, plan, property)
        extra |= migration.replaced_vars(catalog, plan, seen.tables)
        plan = replace(plan, vars={name: value for name, value in extra.items() if value})

    current = {
        **dict(incidents.service_incidents(state, property, now)),
        **dict(incidents.export_incidents(state, seen.shards, property, now)),
        **dict(incidents.work_incidents(state, work, property)),
        **dict(incidents.consent_incidents(state, work, property)),
        **dict(erasure.erasure_incidents(state, property)),
        **dict(watched.watched_incidents(state, seen.watched, property, now)),
        **dict(queries.query_incidents(state, seen, property, now)),
    }
    news += incidents.announce(state, current, current.keys() | state.incidents.keys())
    return Decision(state, news, plan, claims)
