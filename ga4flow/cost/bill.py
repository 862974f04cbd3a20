"""The estimate for a property's last local run."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from typing import Self

from ga4flow.cost.billing import Meter
from ga4flow.cost.estimate import ActionCost, action_cost
from ga4flow.cost.model_growth import ModelGrowth
from ga4flow.cost.month import Month, Scale
from ga4flow.cost.property_month import Habits, property_month
from ga4flow.engine import SqlError
from ga4flow.local.run_log import LoggedRun, logged_runs
from ga4flow.local.runtime import Runtime
from ga4flow.local.shards import shard_metadata
from ga4flow_pipeline.coordinator.catalog import ModelCatalog
from ga4flow_pipeline.coordinator.scope import PROBE, compile_request
from ga4flow_pipeline.errors import Ga4flowError
from ga4flow_pipeline.services import Action
from ga4flow_pipeline.shard import export_day

_USUAL = Habits()


@dataclass(frozen=True)
class Bill:
    """The fields of `ga4flow cost --format json`."""

    property: str
    days: list[date]
    shard_bytes: int
    scanned_bytes: int
    billed_bytes: int
    actions: list[ActionCost]
    month: Month | None
    why_no_month: str | None = None

    @classmethod
    def of(cls, name: str, run: LoggedRun, actions: list[ActionCost], month: Month | None) -> Self:
        return cls(
            property=name,
            days=sorted(run.days),
            shard_bytes=run.shard_bytes,
            scanned_bytes=sum(action.scanned_bytes for action in actions),
            billed_bytes=sum(action.billed_bytes for action in actions),
            actions=actions,
            month=month,
        )


@contextmanager
def pricing() -> Iterator[None]:
    try:
        yield
    except SqlError as error:
        raise Ga4flowError(
            f"The tables have changed since the last run, so it cannot be priced: {error} "
            "Run a day again."
        ) from error


def last_bill(
    runtime: Runtime,
    events_per_day: int | None = None,
    history_days: int = 365,
    habits: Habits | None = _USUAL,
    *,
    bills_clustered_deletes: bool = False,
) -> Bill:
    """Prices the last run and, unless `habits` is None, a month."""
    property, state = runtime.property, runtime.coordinator.read()
    settings, warehouse = property.settings, runtime.warehouse
    if not (settings.models or settings.scheduled_queries):
        raise Ga4flowError(f"{property.name} has no models, and no scheduled query with a file.")
    if settings.models:
        runs, catalog = logged_runs(warehouse, property.dataset), state.catalog
    else:
        runs, catalog = _newest_export(runtime), ModelCatalog("", "", {})
    if not runs or catalog is None:
        raise Ga4flowError(
            f"No run of {property.name} has ended yet. Start one with `ga4flow run`."
        )
    last, load = runs[0], runs[-1]
    meter = Meter(warehouse, last.layouts, bills_clustered_deletes=bills_clustered_deletes)
    compiled = _compiled(runtime) if settings.models else []
    growth = ModelGrowth(
        meter=meter,
        run=last,
        catalog=_with_turned_on(catalog, compiled),
        definitions={each.name: each.definition for each in compiled},
        stored_rows=sum(each.rows for each in state.loaded.values()),
        today=runtime.services.clock().date(),
    )
    with pricing():
        actions = [action_cost(meter, a, growth.grows_with(a)) for a in last.actions]
        month = None
        # A day's cost is that of a load, even where a rebuild or a tag run came after it.
        if habits and load.shard_rows and state.loaded:
            scale = Scale(events_per_day or load.shard_rows // len(load.days), history_days)
            month = property_month(replace(growth, run=load), last, property, scale, habits)
    return Bill.of(property.name, last, actions, month)


def _compiled(runtime: Runtime) -> list[Action]:
    dataform = runtime.dataform
    probe = dataform.compile(compile_request(runtime.property, dataform.head(), PROBE))
    return list(dataform.actions(probe.name))


def _with_turned_on(catalog: ModelCatalog, compiled: Iterable[Action]) -> ModelCatalog:
    """Counts the models that the config has turned on since the last run, as `intraday` does."""
    names = catalog.models.keys() & {each.name for each in compiled if not each.disabled}
    turned_on = {name: replace(catalog.models[name], enabled=True) for name in names}
    return replace(catalog, models=catalog.models | turned_on)


def _newest_export(runtime: Runtime) -> list[LoggedRun]:
    """Stands for the last load of a property that has no models."""
    dataset = runtime.property.dataset
    for name, comment in sorted(runtime.warehouse.relations(dataset).items(), reverse=True):
        if (day := export_day(name)) and (shard := shard_metadata(comment)):
            return [LoggedRun(dataset, frozenset({day}), shard.rows, shard.bytes, (), {})]
    return []
