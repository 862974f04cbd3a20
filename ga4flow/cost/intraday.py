"""What a month of intraday runs bills and stores. Each run rereads the export's day so far.

One local run cannot show a whole day, so the core models are priced like the daily models whose SQL
they run. `make bench` compares that with a day of real runs.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from statistics import fmean
from typing import Any

from ga4flow.cost.billing import MINIMUM, SharedReads
from ga4flow.cost.model_growth import ModelGrowth, Scope
from ga4flow.cost.month import Scale, Scan, run_bytes
from ga4flow.cost.reads import Read
from ga4flow.cost.storage import DAYS_A_MONTH, Holding
from ga4flow.engine import identifier
from ga4flow.engine.resolved import SESSION
from ga4flow.local.run_log import LoggedAction, LoggedRun
from ga4flow.output import count
from ga4flow_pipeline.config import Property
from ga4flow_pipeline.messages import HOURLY_TAG

HOURS_TO_EXPORT = 12
"""How long after midnight the daily export is taken to arrive."""
REDONE_MINUTES = 30
"""A run works again on the earlier events of the users who have new ones, taken to be this many."""
_MINUTES_A_DAY = 24 * 60


@dataclass(frozen=True)
class _CoreModel:
    minimums: int
    """How often a run of it is billed at least 10 MiB: for each table of each statement."""
    twins: tuple[str, ...] = ()
    """The daily models whose SQL it runs. The last has the same kind of rows."""
    keeps_yesterday: bool = False


_BY_USER = "intraday_session_days"
_CORE_MODELS = {
    "intraday_events": _CoreModel(6, ("base_events",), keeps_yesterday=True),
    _BY_USER: _CoreModel(12, ("visits", "session_touches", "session_days"), keeps_yesterday=True),
    "intraday_transactions": _CoreModel(3, ("commerce_events",)),
    "intraday_session_people": _CoreModel(4, ("session_people",)),
    "intraday_session_ids": _CoreModel(5),
    "intraday_sessions": _CoreModel(6, ("sessions",)),
    "events_live": _CoreModel(1),
    "sessions_live": _CoreModel(1),
}


@dataclass(frozen=True)
class Intraday:
    runs: float
    bytes_each: float
    holdings: list[Holding]
    priced: set[str]
    assumption: str


@dataclass(frozen=True)
class _TwinGrowth(ModelGrowth):
    """Like a load, but session ids are looked for on only `id_days` days, if that is known."""

    id_days: int | None = None

    def _days_within(self, action: LoggedAction, read: Read, scale: Scale) -> float:
        days = super()._days_within(action, read, scale)
        return min(days, self.id_days or days) if read.uses(("session_hashes",)) else days


@dataclass(frozen=True)
class _MeasuredGrowth(ModelGrowth):
    """Today's tables grow with the day's events, and the others with history as usual."""

    todays: frozenset[str] = frozenset()
    todays_rows: int = 1

    def scans(self, action: LoggedAction, shared: SharedReads, scale: Scale) -> list[Scan] | None:
        table, days = shared.table, self.scope.days
        if str(table) in self.todays or table.dataset in (self.run.dataset, SESSION):
            factor = scale.events_per_day * days / self.todays_rows
            return [Scan(sum(shared.leaves.values()) * factor, days)]
        return super().scans(action, shared, scale)


def intraday_month(
    growth: ModelGrowth, last: LoggedRun, property: Property, scale: Scale
) -> Intraday:
    """The user's own hourly models are scaled from the `last` run, if that had them."""
    minutes, dataset = property.settings.intraday_minutes, property.tables_dataset
    hourly = growth.catalog.tagged([HOURLY_TAG])
    loaded = {action.name: action for action in growth.run.actions}
    runs = DAYS_A_MONTH * _MINUTES_A_DAY / minutes
    today, with_yesterday = _days_held(minutes)
    id_days = _id_days(growth, dataset)
    twin_growth = _TwinGrowth(**_fields(growth), id_days=id_days)
    each, holdings, priced = 0.0, [], set()

    for table, model in _CORE_MODELS.items():
        name, names = f"{dataset}.{table}", [f"{dataset}.{twin}" for twin in model.twins]
        if name not in hourly or not loaded.keys() >= set(names):
            continue
        priced.add(name)
        each += model.minimums * MINIMUM
        if not (twins := [loaded[twin] for twin in names]):
            continue
        written = read = today if model.keeps_yesterday else with_yesterday
        holding, held = growth.holding(twins[-1], scale), fmean(with_yesterday)
        if table == _BY_USER:
            read = [min(days, (minutes + REDONE_MINUTES) / _MINUTES_A_DAY) for days in today]
            # Deleting the changed users' rows is billed for the whole day.
            each += fmean(max(0, holding.bytes_a_day * days - MINIMUM) for days in today)
        each += fmean(_above_minimums(twin_growth, twins, days, scale) for days in read)
        replaced = runs * fmean(written)
        holdings.append(replace(holding, days=held, changing_days=held, replaced_days=replaced))

    custom = [action for action in last.actions if action.name in hourly - priced]
    if custom and (rows := _number(growth, dataset, "intraday_events", "SELECT count(*) FROM t")):
        measured = _MeasuredGrowth(**_fields(growth), todays=frozenset(hourly), todays_rows=rows)
        scopes = (replace(measured, scope=Scope(days)) for days in with_yesterday)
        each += fmean(run_bytes(scope, custom, scale) for scope in scopes)
        priced |= {action.name for action in custom}

    assumption = (
        f"A run every {minutes} minutes reads the day so far, and its session steps "
        f"{minutes + REDONE_MINUTES} minutes' events. Yesterday's table stays until its export "
        f"arrives at {HOURS_TO_EXPORT}:00, and no late event has it read again. "
    )
    if id_days:
        assumption += f"Session ids return within {count(id_days, 'day')}, as on the loaded days."
    else:
        assumption += "Session ids are looked for in the whole lookback."
    if hourly - priced:
        assumption += " To price your own hourly models, play an intraday file last."
    return Intraday(runs, each, holdings, priced, assumption)


def _days_held(minutes: int) -> tuple[list[float], list[float]]:
    """Returns how many days' events there are at up to 24 runs: today's, and with yesterday's."""
    runs = min(24, max(1, _MINUTES_A_DAY // minutes))
    today = [(number + 1) / runs for number in range(runs)]
    return today, [days + (days <= HOURS_TO_EXPORT / 24) for days in today]


def _above_minimums(
    growth: ModelGrowth, actions: Sequence[LoggedAction], days: float, scale: Scale
) -> int:
    """Returns how much more the actions bill for that many days' events than for none."""
    growth, empty = replace(growth, scope=Scope(days)), replace(scale, events_per_day=0)
    return run_bytes(growth, actions, scale) - run_bytes(growth, actions, empty)


def _id_days(growth: ModelGrowth, dataset: str) -> int | None:
    """Returns how far back intraday_session_ids had to look, on the worst of the loaded days.

    That is unknown unless over twice as many days are loaded.
    """
    query = """
        WITH ages AS (
            SELECT event_date, event_date - min(event_date) OVER (PARTITION BY id_day) AS age
            FROM t, unnest(id_days) AS ids(id_day)
        )
        SELECT greatest(max(age), 1) AS days FROM ages
        HAVING count(DISTINCT event_date) > 2 * days"""
    return _number(growth, dataset, "session_id_days", query)


def _number(growth: ModelGrowth, dataset: str, table: str, query: str) -> int | None:
    """Returns the number that a query finds in a table, which it calls t, if there is one."""
    warehouse = growth.meter.warehouse
    if table not in warehouse.relations(dataset):
        return None
    name = f"{identifier(dataset)}.{identifier(table)}"
    rows = warehouse.rows(f"WITH t AS (FROM {name}) FROM ({query})")
    return rows[0][0] if rows else None


def _fields(growth: ModelGrowth) -> dict[str, Any]:
    return {each.name: getattr(growth, each.name) for each in fields(ModelGrowth)}
