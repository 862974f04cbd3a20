"""Today's data: which intraday tables an hourly run reads, and whether it need run at all."""

from collections.abc import Mapping
from datetime import date, timedelta
from math import ceil

from ga4flow_pipeline.config import Property
from ga4flow_pipeline.coordinator.catalog import ModelCatalog
from ga4flow_pipeline.coordinator.state import Plan, State
from ga4flow_pipeline.coordinator.streamed import wait_for_daily
from ga4flow_pipeline.days import ONE_DAY
from ga4flow_pipeline.messages import HOURLY_TAG
from ga4flow_pipeline.services import Table
from ga4flow_pipeline.shard import Shard

KEPT_VAR = "GA4_INTRADAY_KEPT"


def open_days(state: State, tables: Mapping[date, Shard], property: Property) -> list[Shard]:
    """Returns the tables of the days that are not loaded, but for a backlog of old ones."""
    if not tables:
        return []
    # In a time zone ahead of UTC, two more days begin while a day waits for its daily export.
    waiting = timedelta(days=ceil(wait_for_daily(property) / ONE_DAY) + 1)
    first = max(max([*tables, *state.loaded]) - waiting, state.keep_from or date.min)
    return [tables[day] for day in sorted(tables.keys() - state.loaded.keys()) if day >= first]


def drop_expired_days(
    state: State, catalog: ModelCatalog, tables: Mapping[str, Table], property: Property
) -> None:
    """Builds today's tables again as the retention period moves on.

    They keep the rows of their last run, and no hourly run follows once intraday tables stop.
    """
    name = f"{property.tables_dataset}.intraday_events"
    if name in state.built and name in tables and tables[name].rows:
        state.requested |= catalog.with_dependents([name]) & state.built.keys()


def rebuild_after_stray(
    state: State, catalog: ModelCatalog, plan: Plan, property: Property
) -> None:
    """Has today's tables built anew if a run that may have overlapped another wrote to them.

    intraday_session_days redoes only the users who have changed, so it would keep doubled rows.
    """
    events, by_user = (
        f"{property.tables_dataset}.intraday_{n}" for n in ("events", "session_days")
    )
    if by_user in state.built and {events, by_user} & set(plan.actions or catalog.models):
        actions = catalog.with_dependents([events], replaceable=True) & state.built.keys()
        state.invalidate(actions)
        # Ours cost what an hourly run does, so they need no approval.
        ours = (name for name in actions if ".intraday_" in name)
        state.approved_builds |= {name: catalog.models[name].fingerprint for name in ours}


def skip_idle_hour(state: State, tables: Mapping[date, Shard], property: Property) -> None:
    if property.settings.intraday and HOURLY_TAG in state.tags:
        live = open_days(state, tables, property)
        versions = {s.day: f"{s.day}:{s.modified}:{s.rows}" for s in live}
        version = " ".join(versions.values())
        if version in ("", state.intraday_version):
            state.tags -= {HOURLY_TAG}
        same = frozenset(d for d in versions if versions[d] in state.intraday_version.split())
        # Until the last hour's run has succeeded, what it was to read is still to be read.
        is_behind = any(".intraday_" in name for name in state.requested)
        state.intraday_kept = same & state.intraday_kept if is_behind else same
        state.intraday_version = version


def intraday_vars(
    state: State, plan: Plan, tables: Mapping[date, Shard], property: Property
) -> dict[str, str]:
    days = [table.day for table in open_days(state, tables, property)]
    kept = [day for day in days if day in state.intraday_kept and plan.kind == "tags"]
    return {
        "GA4_INTRADAY": " ".join(f"{day:%Y%m%d}" for day in days),
        KEPT_VAR: " ".join(f"{day:%Y%m%d}" for day in kept),
    }
