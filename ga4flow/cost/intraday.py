"""What a month of intraday runs bills and stores. Each run rereads the export's day so far."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from ga4flow.cost.billing import SharedReads
from ga4flow.cost.model_growth import ModelGrowth, Scope
from ga4flow.cost.month import Scale, Scan, run_bytes
from ga4flow.cost.storage import DAYS_A_MONTH, Holding
from ga4flow.engine.resolved import SESSION
from ga4flow.local.run_log import LoggedAction, LoggedRun
from ga4flow.local.shards import shard_metadata
from ga4flow_pipeline.config import Property
from ga4flow_pipeline.messages import HOURLY_TAG

HOURS_TO_EXPORT = 12
"""How long after midnight the daily export is taken to arrive."""
_OPEN_DAYS = [(hour + 1) / 24 + (hour < HOURS_TO_EXPORT) for hour in range(24)]
"""How many days' events the intraday tables hold, at the end of each hour."""
REDONE_MINUTES = 30
"""A run works again on the earlier events of the users who have new ones, taken to be this many."""
_SESSION_STEPS = ("visits", "session_touches", "session_days")
"""The daily models whose SQL intraday_session_days runs, on just those users."""


@dataclass(frozen=True)
class Intraday:
    runs: float
    bytes_each: float
    holdings: list[Holding]
    priced: set[str]
    assumption: str


@dataclass(frozen=True)
class _MeasuredGrowth(ModelGrowth):
    """Today's tables grow with the day's events, and the others with history as usual."""

    todays: frozenset[str] = frozenset()
    factor: float = 1

    def scans(self, action: LoggedAction, shared: SharedReads, scale: Scale) -> list[Scan] | None:
        table = shared.table
        if str(table) in self.todays or table.dataset in (self.run.dataset, SESSION):
            return [Scan(sum(shared.leaves.values()) * self.factor, self.scope.days)]
        return super().scans(action, shared, scale)


def intraday_month(
    growth: ModelGrowth, last: LoggedRun, property: Property, scale: Scale
) -> Intraday:
    """Scales the `last` run if it was an intraday one, and otherwise the load's like models."""
    hourly = growth.catalog.tagged([HOURLY_TAG])
    loaded = {action.name: action for action in growth.run.actions}
    twins = {name: loaded[_twin(name)] for name in sorted(hourly) if _twin(name) in loaded}
    measured = [action for action in last.actions if action.name in hourly]
    minutes, dataset = property.settings.intraday_minutes, property.tables_dataset
    # One local run cannot show how many users change between two, so this one is never measured.
    by_user = f"{dataset}.intraday_session_days"
    if rows := _intraday_rows(growth, measured, property):
        base = _MeasuredGrowth(
            *(growth.meter, growth.run, growth.catalog, growth.definitions),
            *(growth.stored_rows, growth.today),
            todays=frozenset(hourly),
        )
        factor = scale.events_per_day / rows
        hours = [replace(base, scope=Scope(days), factor=factor * days) for days in _OPEN_DAYS]
        whole = [action for action in measured if action.name != by_user]
        each = fmean(run_bytes(hour, whole, scale) for hour in hours)
        priced, how = {action.name for action in measured}, "Scaled from the last local run."
    else:
        whole = [twin for name, twin in twins.items() if name != by_user]
        each = fmean(run_bytes(replace(growth, scope=Scope(d)), whole, scale) for d in _OPEN_DAYS)
        priced = set(twins)
        how = "Priced like the daily models. Play an intraday file last to have them measured."
    runs, days = DAYS_A_MONTH * 24 * 60 / minutes, fmean(_OPEN_DAYS)
    if by_user in twins:
        steps = [loaded[name] for s in _SESSION_STEPS if (name := f"{dataset}.{s}") in loaded]
        changed = Scope((minutes + REDONE_MINUTES) / (24 * 60))
        each += run_bytes(replace(growth, scope=changed), steps, scale)
        # Deleting those users' rows is billed for the whole table.
        each += growth.holding(twins[by_user], scale).bytes_a_day * days
        priced.add(by_user)
        how = f"The session steps read {minutes + REDONE_MINUTES} minutes' events. {how}"
    replaced = (twin for name, twin in twins.items() if growth.catalog.models[name].kind != "view")
    holdings = [
        replace(holding, days=days, changing_days=days, replaced_days=runs * days)
        for holding in growth.holdings(list(replaced), scale)
    ]
    assumption = (
        f"A run every {minutes} minutes reads the day so far, and yesterday too until its export "
        f"arrives at {HOURS_TO_EXPORT}:00. {how}"
    )
    return Intraday(runs, each, holdings, priced, assumption)


def _twin(name: str) -> str:
    """Returns the daily model that does an intraday model's work, or "" if there is none."""
    dataset, is_intraday, table = name.partition(".intraday_")
    return f"{dataset}.{'base_events' if table == 'events' else table}" if is_intraday else ""


def _intraday_rows(growth: ModelGrowth, actions: Sequence[LoggedAction], property: Property) -> int:
    """Counts the rows of the intraday tables that the actions read."""
    read = {name for action in actions for s in growth.statements(action) for name in s.scanned}
    return sum(
        shard.rows
        for name, comment in growth.meter.warehouse.relations(property.dataset).items()
        if name.startswith(property.intraday_prefix) and f"{property.dataset}.{name}" in read
        if (shard := shard_metadata(comment))
    )
