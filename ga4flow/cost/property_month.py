"""A property's whole month: every kind of run that its config implies, its readers and storage."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, time
from pathlib import Path
from statistics import fmean

from ga4flow.cost.billing import billed
from ga4flow.cost.intraday import intraday_month
from ga4flow.cost.model_growth import ModelGrowth, Scope
from ga4flow.cost.month import LOADS_A_MONTH, Month, Scale, Work, run_bytes, scaled
from ga4flow.cost.query_price import REPORT_DAYS, report_reads
from ga4flow.cost.storage import DAYS_A_MONTH, RE_EXPORT_AGE, Holding, export_holdings
from ga4flow.engine import SqlError
from ga4flow.local.run_log import LoggedAction, LoggedRun
from ga4flow_pipeline.config import Property
from ga4flow_pipeline.days import ONE_DAY
from ga4flow_project.query_files import query_files

_BILLING = {
    None: "Physical, as for datasets that ga4flow creates. Older datasets keep their own model.",
    "physical": "Physical, as the config says.",
    "logical": "Logical, as the config says.",
}
_LEFT_OUT = (
    "Backfills, erasures, runs of schedules and watched tables, scheduled queries given as "
    "`existing`, Google's fee for the streaming export, and services other than BigQuery."
)


@dataclass(frozen=True)
class Habits:
    """What a month depends on that neither the data nor the config tells."""

    re_exports: float = LOADS_A_MONTH
    rebuilds_per_year: float = 4
    reads_per_day: float = 10
    days_per_load: float = 1
    """More than 1 stands for a schedule with a rolling window."""


def property_month(
    growth: ModelGrowth, last: LoggedRun, property: Property, scale: Scale, habits: Habits
) -> Month:
    """`growth` is that of the last load, and `last` the last run of any kind."""
    settings = property.settings
    kept = min(scale.history_days, settings.privacy.retention_days or scale.history_days)
    tally = _Tally(growth, property, Scale(scale.events_per_day, kept), habits)
    tally.add_loads()
    tally.add_re_exports()
    if kept == settings.privacy.retention_days:
        tally.add_expiries()
    if settings.intraday:
        tally.add_intraday(last)
    if settings.scheduled_queries:
        tally.add_scheduled_queries(scale)
    if settings.models:
        tally.add_rebuilds()
        tally.add_readers()
    # GA4 deletes each intraday table when the day's export arrives.
    replaced = habits.re_exports + (DAYS_A_MONTH if settings.intraday else 0)
    export = export_holdings(
        growth.meter, [property.dataset], scale.events_per_day, scale.history_days, replaced
    )
    return Month.of(
        scale,
        tally.work,
        list(tally.tables.values()),
        export,
        usd_per_tib=settings.usd_per_tib,
        billing=settings.storage_billing or "physical",
        not_priced=tally.not_priced(),
        assumptions=tally.assumptions
        | {"left_out": _LEFT_OUT, "storage_billing": _BILLING[settings.storage_billing]},
    )


@dataclass
class _Tally:
    """Adds up each kind of run: what it bills, and what its rewriting does to storage."""

    growth: ModelGrowth
    property: Property
    scale: Scale
    habits: Habits
    work: list[Work] = field(default_factory=list)
    tables: dict[str, Holding] = field(default_factory=dict)
    assumptions: dict[str, str] = field(default_factory=dict)
    priced: set[str] = field(default_factory=set)
    failed: list[str] = field(default_factory=list)

    def add_loads(self) -> None:
        growth = replace(self.growth, scope=Scope(self.habits.days_per_load))
        actions = growth.run.actions
        self._add("loads", LOADS_A_MONTH, run_bytes(growth, actions, self.scale))
        self.tables |= {a.name: growth.holding(a, self.scale) for a in growth.with_tables(actions)}
        self.priced |= {action.name for action in actions}
        self.assumptions["loads"] = (
            "One a day. Every table grows in step with the events, which errs high for reports "
            "and lookbacks, the more so the smaller the loaded days are."
        )

    def add_re_exports(self) -> None:
        runs = self.habits.re_exports
        if runs:
            growth = replace(self.growth, scope=Scope(later_days=RE_EXPORT_AGE))
            self._add("re-exports", runs, run_bytes(growth, growth.run.actions, self.scale))
            for action in growth.with_tables(growth.run.actions):
                days = growth.rewritten_days(action, self.scale)
                changing = max(days, self.tables[action.name].changing_days + RE_EXPORT_AGE)
                self._rewrite(action.name, runs * days, changing)
        self.assumptions["re_exports"] = (
            f"{runs:,g} a month, each of a day {RE_EXPORT_AGE} days old (--re-exports)."
        )

    def add_expiries(self) -> None:
        """The oldest day goes every day, and the days that it reached are computed again."""
        scale, models = self.scale, self.growth.catalog.models
        growth = replace(self.growth, scope=Scope(later_days=scale.history_days, is_expiry=True))
        copies = {name for name, model in models.items() if model.copies_export}
        actions = [action for action in growth.run.actions if action.name not in copies]
        self._add("retention", DAYS_A_MONTH, run_bytes(growth, actions, scale))
        for action in growth.with_tables(growth.run.actions):
            days = growth.rewritten_days(action, scale)
            changing = self.tables[action.name].changing_days + days
            self._rewrite(action.name, DAYS_A_MONTH * min(days + 1, scale.history_days), changing)
        self.assumptions["retention"] = (
            f"The tables keep {scale.history_days:,} days. One expires every day, and the days "
            "that depended on it are written again."
        )

    def add_intraday(self, last: LoggedRun) -> None:
        intraday = intraday_month(self.growth, last, self.property, self.scale)
        self._add("intraday", intraday.runs, intraday.bytes_each)
        self.tables |= {f"intraday {n}": each for n, each in enumerate(intraday.holdings)}
        self.priced |= intraday.priced
        self.assumptions["intraday"] = intraday.assumption

    def add_scheduled_queries(self, export_scale: Scale) -> None:
        """`export_scale` has the export's history, which retention does not shorten."""
        growth, property, meter = self.growth, self.property, self.growth.meter
        config = meter.warehouse.properties()[property.stored_name].config
        midnight = datetime.combine(max(growth.run.days) + ONE_DAY, time(), UTC)
        parameters = {"run_date": midnight.date(), "run_time": midnight}
        dataset = property.queries_dataset
        tables = {f"{dataset}.{table}" for table in meter.warehouse.relations(dataset)}
        growth = replace(growth, other_histories=dict.fromkeys(tables, growth.stored_rows))
        each_run = 0
        for name, file in query_files(property, config.parent if config else Path()).items():
            # A date that the file spells out is a fixed one.
            action = LoggedAction(name, file.sql, file.sql)
            query = replace(growth, definitions={name: file.sql})
            try:
                statements = meter.script(file.sql, parameters=parameters)
            except SqlError:
                self.failed.append(name)
            else:
                each_run += sum(billed(scaled(query, action, s, export_scale)) for s in statements)
        again = self.habits.re_exports
        self._add("scheduled queries", LOADS_A_MONTH + again, each_run)
        # A day's table compresses like the others of its query, so one of each is measured.
        largest = {
            name.rstrip("0123456789"): name for name in sorted(tables, key=meter.table_bytes)
        }
        for name in tables:
            self.tables[name] = Holding(
                meter.table_bytes(name) * self.scale.events_per_day / growth.stored_rows,
                self.scale.history_days,
                meter.compression(largest[name.rstrip("0123456789")]),
                changing_days=RE_EXPORT_AGE if again else 0,
                replaced_days=again,
            )
        self.assumptions["scheduled_queries"] = (
            "Each runs for every export and re-export, and its tables keep every day."
        )

    def add_rebuilds(self) -> None:
        runs, models = self.habits.rebuilds_per_year / 12, self.growth.catalog.models
        if runs:
            growth = replace(self.growth, scope=Scope(self.scale.history_days, is_rebuild=True))
            names = {name for name, model in models.items() if not model.irreplaceable}
            actions = [action for action in growth.run.actions if action.name in names]
            self._add("rebuilds", runs, run_bytes(growth, actions, self.scale))
            for name in names & self.tables.keys():
                self.tables[name] = replace(self.tables[name], rebuilds=runs)
        self.assumptions["rebuilds"] = (
            f"{self.habits.rebuilds_per_year:,g} a year, of every model but the stored events, "
            "over all history (--rebuilds-per-year)."
        )

    def add_readers(self) -> None:
        if a_day := self.habits.reads_per_day:
            reads = report_reads(self.growth, self.property.reports_dataset, self.scale)
            self.failed += (name for name, size in reads.items() if size is None)
            if sizes := [size for size in reads.values() if size is not None]:
                self._add("readers", a_day * DAYS_A_MONTH, fmean(sizes))
        self.assumptions["readers"] = (
            f"{a_day:,g} queries a day, each for all columns of {REPORT_DAYS} days of an average "
            "report, with no cache (--reads-per-day). Price yours with `ga4flow query --cost`."
        )

    def not_priced(self) -> list[str]:
        """A load skips unchanged views and the privacy models with no work, so they are free."""
        models = self.growth.catalog.models
        privacy = (self.property.forgotten, self.property.erasures)
        free = {*privacy, *(name for name in models if models[name].is_fixed)}
        return [n for n in self.growth.action_names() if n not in self.priced | free] + self.failed

    def _add(self, name: str, runs: float, bytes_each: float) -> None:
        self.work.append(Work.of(name, runs, bytes_each, self.property.settings.usd_per_tib))

    def _rewrite(self, name: str, replaced_days: float, changing_days: float) -> None:
        table = self.tables[name]
        self.tables[name] = replace(
            table, replaced_days=table.replaced_days + replaced_days, changing_days=changing_days
        )
