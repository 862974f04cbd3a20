"""What one query would be billed, on the local tables or at a site's real size.

The price is an upper bound. Clustering lowers it by an amount that BigQuery knows only after the
query has run, so the least that it could come to stands beside it.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import Self

from ga4flow.cost.billing import Meter, SharedReads, StatementCost, billed
from ga4flow.cost.model_growth import ModelGrowth, from_the_export
from ga4flow.cost.month import Growth, Scale, Scan, scaled
from ga4flow.cost.reads import Path, Read
from ga4flow.engine import Engine, SqlError
from ga4flow.engine.resolved import Analysis, keeping
from ga4flow.local.query import searched_datasets, stored_state
from ga4flow.local.run_log import LoggedAction, LoggedRun, logged_runs
from ga4flow.local.runtime import Runtime
from ga4flow.local.warehouse import Warehouse
from ga4flow_pipeline.coordinator.catalog import ModelCatalog
from ga4flow_pipeline.coordinator.work import dollars
from ga4flow_pipeline.days import NO_DAYS, ONE_DAY
from ga4flow_pipeline.errors import Ga4flowError
from ga4flow_project.graph import Layout

REPORT_DAYS = 30
_QUERY = LoggedAction("", "", "")
Sizes = Mapping[tuple[str, int], float]


@dataclass(frozen=True)
class QueryPrice:
    """The fields of `ga4flow query --cost --format json`."""

    events_per_day: int | None
    history_days: int | None
    """Both are None for the local tables as they are."""
    scanned_bytes: int
    billed_bytes: int
    usd: float
    least_billed_bytes: int
    """If clustering skipped every row that a filter on the first clustering column leaves out."""
    tables: dict[str, int]

    @classmethod
    def of(cls, most: Sizes, least: Sizes, scale: Scale | None, usd_per_tib: float) -> Self:
        tables: Counter[str] = Counter()
        for (name, _), size in most.items():
            tables[name] += round(size)
        return cls(
            events_per_day=scale.events_per_day if scale else None,
            history_days=scale.history_days if scale else None,
            scanned_bytes=tables.total(),
            billed_bytes=billed(most),
            usd=round(dollars(billed(most), usd_per_tib), 6),
            least_billed_bytes=billed(least),
            tables=dict(tables),
        )


@dataclass(frozen=True)
class QueryGrowth(ModelGrowth):
    """How a reader's query grows: with every day up to today that its filters admit."""

    skips_blocks: bool = False
    more_days: int = 0

    @classmethod
    def beside(cls, models: ModelGrowth) -> Self:
        today = max([models.today, *models.run.days])
        return cls(models.meter, models.run, models.catalog, {}, models.stored_rows, today)

    def price(
        self, analysis: Analysis, scale: Scale | None, usd_per_tib: float, least_days: int = 0
    ) -> QueryPrice:
        """A query over fewer than `least_days` is priced as if its period were that long."""
        statement = self.meter.statement(analysis)
        periods = (self._days(_QUERY, read) or 0 for read in statement.reads)
        growth = replace(self, more_days=max(0, least_days - int(max(periods, default=0))))
        clustered = self.meter.statement(analysis, skips_blocks=True)
        least = sizes_at(replace(growth, skips_blocks=True), clustered, scale)
        return QueryPrice.of(sizes_at(growth, statement, scale), least, scale, usd_per_tib)

    def scans(self, action: LoggedAction, shared: SharedReads, scale: Scale) -> list[Scan] | None:
        """An intraday model holds the same hours, however long the history."""
        if shared.table.name.startswith("intraday_"):
            traffic = scale.events_per_day * max(1, len(self.run.days)) / self.run.shard_rows
            return [Scan(sum(shared.leaves.values()) * traffic, days=1)]
        return super().scans(action, shared, scale)

    def _days(self, action: LoggedAction, read: Read) -> float | None:
        window = self.meter.window(read)
        return None if window is None else self.more_days + sum(d <= self.today for d in window)

    def _leaf_bytes(self, read: Read) -> Mapping[Path, int]:
        return self.meter.leaf_bytes(read, skips_blocks=self.skips_blocks)


def sizes_at(growth: Growth, query: StatementCost, scale: Scale | None) -> Sizes:
    if scale is None:
        return {(name, 0): size for name, size in query.scanned.items()}
    return scaled(growth, _QUERY, query, scale)


def query_scale(events: int | None, history_days: int | None, local_events: float) -> Scale | None:
    """Returns None where neither is given, which means the local tables as they are."""
    if not (events or history_days):
        return None
    if not local_events:
        raise Ga4flowError("No day is loaded, so nothing can be scaled. Start with `ga4flow run`.")
    return Scale(events or round(local_events), history_days or 365)


def property_query_price(
    runtime: Runtime,
    sql: str,
    events_per_day: int | None = None,
    history_days: int | None = None,
    least_days: int = 0,
) -> QueryPrice:
    warehouse, property, state = runtime.warehouse, runtime.property, runtime.coordinator.read()
    datasets = searched_datasets(warehouse, property.stored_name)
    analysis = Engine(warehouse.connection).analysis(sql, datasets)
    rows = sum(each.rows for each in state.loaded.values())
    a_day = rows / max(1, len(state.loaded))
    # The roll-up reads the other properties' tables too, and each is scaled to the same size.
    layouts: dict[str, Layout] = {}
    events_in: dict[str, int] = {}
    for name, stored in warehouse.properties().items():
        for run in logged_runs(warehouse, stored.dataset)[:1]:
            layouts |= {table: each for table, each in run.layouts.items() if each != Layout("")}
        if (other := stored_state(warehouse, name)).catalog:
            events = sum(each.rows for each in other.loaded.values())
            events_in |= dict.fromkeys(from_the_export(other.catalog), events)
    growth = QueryGrowth(
        meter=Meter(warehouse, layouts),
        # A shard that the query names stands for an average day.
        run=LoggedRun(property.dataset, NO_DAYS, max(1, round(a_day)), 0, (), layouts),
        catalog=ModelCatalog("", "", {}),
        definitions={},
        stored_rows=rows,
        today=max([runtime.services.clock().date(), *state.loaded]),
        other_histories=events_in,
    )
    scale = query_scale(events_per_day, history_days, a_day)
    return growth.price(analysis, scale, property.settings.usd_per_tib, least_days)


@keeping()  # these queries hold only names and dates
def report_reads(growth: ModelGrowth, dataset: str, scale: Scale) -> dict[str, int | None]:
    """Returns the bytes billed for all columns of each report's last 30 days.

    None is for a view that no longer fits its tables.
    """
    meter, reader, run = growth.meter, QueryGrowth.beside(growth), growth.run
    engine = Engine(meter.warehouse.connection)
    reads: dict[str, int | None] = {}
    for name in sorted(f"{dataset}.{table}" for table in meter.warehouse.relations(dataset)):
        try:
            sql = report_query(meter.warehouse, name, run.layouts, max(run.days))
            reads[name] = billed(sizes_at(reader, meter.statement(engine.analysis(sql)), scale))
        except SqlError:
            reads[name] = None
    return reads


def report_query(warehouse: Warehouse, name: str, layouts: Mapping[str, Layout], last: date) -> str:
    """Selects 30 days of a report, by its partition column or else its first DATE."""
    sql = f"SELECT * FROM `{name}`"
    columns = Engine(warehouse.connection).columns(sql)
    dates = [column for column, type in columns.items() if type.kind == "DATE"]
    if name in layouts and layouts[name].partition_by in dates:
        dates = [layouts[name].partition_by]
    first = last - (REPORT_DAYS - 1) * ONE_DAY
    return f"{sql} WHERE `{dates[0]}` BETWEEN '{first}' AND '{last}'" if dates else sql
