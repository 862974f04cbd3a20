"""What a day and a month cost, beside the usual four-day rolling window, by one estimator."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from functools import reduce
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ruamel.yaml import YAML

from benchmarks.data import LAST_DAY, exports
from benchmarks.measure import Measure
from ga4flow.cost.bill import Bill, last_bill
from ga4flow.cost.billing import MIB, Meter
from ga4flow.cost.intraday import HOURS_TO_EXPORT
from ga4flow.cost.month import Month
from ga4flow.cost.property_month import Habits
from ga4flow.cost.query_price import REPORT_DAYS, property_query_price, report_query
from ga4flow.cost.storage import DAYS_A_MONTH
from ga4flow.local.files.exports import Export, read_exports
from ga4flow.local.run_log import logged_runs
from ga4flow.local.runtime import Runtime
from ga4flow.local.setup import implied_config
from ga4flow.local.warehouse import Warehouse
from ga4flow_pipeline.config import Config
from ga4flow_pipeline.coordinator.observer import Observer
from ga4flow_pipeline.coordinator.scope import compile_request
from ga4flow_pipeline.coordinator.state import Plan
from ga4flow_pipeline.coordinator.work import GIB
from ga4flow_pipeline.days import span
from ga4flow_pipeline.messages import HOURLY_TAG, SWEEP_TAG
from ga4flow_pipeline.services import Selection
from ga4flow_pipeline.shard import INTRADAY, shard_table

UNITS = "shard units"
SMALL_SITE = 10_000
HISTORY_DAYS = 120
WINDOW_DAYS = 4
NEW_DAY_TARGET = 3.5
RE_EXPORT_TARGET = 4.2
LARGE_SITE = 1_000_000
BARE_EXPORT_USD = 3.52
LOADS_ONLY = Habits(re_exports=0, rebuilds_per_year=0, reads_per_day=0)
_COOKBOOK = Path(__file__).parent.parent / "docs/cookbook.md"


def on_generated_days() -> Iterator[Measure]:
    with _with_history(exports(SMALL_SITE, HISTORY_DAYS)) as (runtime, days):
        yield from _daily_runs(runtime, days)
        yield from _intraday_runs(runtime, exports(SMALL_SITE, 2, LAST_DAY + timedelta(days=2)))

    year = exports(1000, 365)
    scanned = []
    for files in (year, year[-HISTORY_DAYS:]):
        with _with_history(files) as (runtime, _):
            scanned.append(_last_run(runtime).scanned_bytes)
    growth = 100 * abs(scanned[0] / scanned[1] - 1)
    yield Measure("A new day after 365 days, against 120", growth, "% apart", 2)


def on_the_sample(sample: Path) -> Iterator[Measure]:
    with _with_history([sample]) as (runtime, days):
        yield from _month(runtime)
        yield _largest_report(runtime, days[-1])
        new = _last_run(runtime)
        rolling = _rolling_window(runtime, days[-1]).scanned_bytes / new.shard_bytes
    yield Measure("One new day of the public sample", _units(new), UNITS, NEW_DAY_TARGET, rolling)
    yield _cookbook(days[-7:])


def _daily_runs(runtime: Runtime, days: Sequence[Export]) -> Iterator[Measure]:
    new = _last_run(runtime)
    idle = _idle_scans(runtime, days)
    yield Measure("Scans of a repeated message and an idle sweep", idle, "", 0)
    runtime.play(days[-4])
    again = _last_run(runtime)
    wary = last_bill(runtime, habits=None, bills_clustered_deletes=True)
    window = _rolling_window(runtime, days[-1])
    rolling = window.scanned_bytes / new.shard_bytes
    yield Measure("One new day", _units(new), UNITS, NEW_DAY_TARGET, rolling)
    yield Measure("A re-export of a day three days old", _units(again), UNITS, RE_EXPORT_TARGET)
    yield Measure("  if deletes from clustered tables were billed", _units(wary), UNITS)
    both = (new.scanned_bytes + again.scanned_bytes) / new.shard_bytes
    yield Measure("A new day and a re-export", both, UNITS, baseline=rolling)
    billed = (new.billed_bytes / MIB, window.billed_bytes / MIB)
    yield Measure("Billed for a day of 10,000 events", billed[0], "MiB", 1024, billed[1])


def _intraday_runs(daily: Runtime, files: Sequence[Path]) -> Iterator[Measure]:
    """Streams one day hour by hour, then the next morning, while the first awaits its export."""
    runtime = Runtime(daily.warehouse, implied_config("bench"), "bench", intraday="streaming")
    usual = _enabled(daily)
    _backfilled(runtime, [])
    first, second = read_exports(files, print)
    alone = [_scanned_at(runtime, first, hour) for hour in range(1, 25)]
    table = f"{runtime.property.dataset}.{shard_table(first.day, INTRADAY['streaming'])}"
    unit = Meter(runtime.warehouse, {}).table_bytes(table)
    morning = [_scanned_at(runtime, second, hour + 1) for hour in range(HOURS_TO_EXPORT)]
    runtime.play(first)
    # Some daily models are built only for intraday runs.
    added = sum(a.scanned_bytes for a in _last_run(runtime).actions if a.name not in usual)
    yield Measure("A day of hourly intraday runs", (added + sum(alone)) / unit, UNITS, 24)
    overlapping = (added + sum(morning) + sum(alone[HOURS_TO_EXPORT:])) / unit
    yield Measure("  with yesterday's table, until an export at noon", overlapping, UNITS)
    projected = _projected_intraday(runtime)
    yield Measure("  as `ga4flow cost` projects that", projected, UNITS, 1.15 * overlapping)


def _enabled(runtime: Runtime) -> set[str]:
    catalog = runtime.coordinator.read().catalog
    return {name for name, model in catalog.models.items() if model.enabled} if catalog else set()


def _projected_intraday(runtime: Runtime) -> float:
    """Returns a day's units, on a site so large that the minimums do not count."""
    times = 10_000
    rows = logged_runs(runtime.warehouse, runtime.property.dataset)[-1].shard_rows
    bill = last_bill(runtime, times * rows, 365, LOADS_ONLY)
    work = bill.month.work if bill.month else []
    (billed,) = (each.billed_bytes for each in work if each.name == "intraday")
    return billed / DAYS_A_MONTH / (times * bill.shard_bytes)


def _scanned_at(runtime: Runtime, export: Export, hour: int) -> int:
    """Returns the bytes scanned once the intraday table has this many 24ths of the day's events."""
    share = "cume_dist() OVER (ORDER BY event_timestamp)"
    so_far = f"FROM ({export.query}) QUALIFY {share} <= {hour} / 24"
    runtime.store(replace(export, query=so_far, prefix=INTRADAY["streaming"]))
    runtime.handlers.publish(runtime.property, [HOURLY_TAG])
    scanned = sum(_last_run(runtime).scanned_bytes for _ in iter(runtime.step, False))
    if not scanned or runtime.failures():
        raise RuntimeError(f"No intraday run succeeded at hour {hour}: {runtime.failures()}")
    return scanned


def _month(runtime: Runtime) -> Iterator[Measure]:
    """Prices a month at 1M of the loaded events a day, with 365 days of history."""

    def month(habits: Habits, **rules: bool) -> Month:
        found = last_bill(runtime, LARGE_SITE, 365, habits, **rules).month
        if found is None:
            raise RuntimeError("The last load gave no month.")
        return found

    def physical(each: Month) -> float:
        return each.query_usd + each.storage.physical_usd

    def logical(each: Month) -> float:
        return each.query_usd + each.storage.logical_usd

    ours, rolling = month(LOADS_ONLY), month(replace(LOADS_ONLY, days_per_load=WINDOW_DAYS))
    wary, whole = month(LOADS_ONLY, bills_clustered_deletes=True), month(Habits())
    export = ours.export_storage
    yield Measure("A month of loads and storage", physical(ours), "USD", 1.75, physical(rolling))
    yield Measure("  on logical billing", logical(ours), "USD", baseline=logical(rolling))
    yield Measure("  if deletes from clustered tables were billed", physical(wary), "USD")
    yield Measure("  its compression, as measured", ours.storage.compression, "to 1")
    yield Measure(
        "The same with the export, both on physical billing",
        physical(ours) + export.physical_usd,
        "USD",
        min(BARE_EXPORT_USD, export.logical_usd),
        physical(rolling) + export.physical_usd,
    )
    yield Measure("  the bare export, on logical billing", export.logical_usd, "USD")
    yield Measure("A month with re-exports, rebuilds and readers too", physical(whole), "USD")
    yield Measure("  on logical billing", logical(whole), "USD")


def _largest_report(runtime: Runtime, newest: Export) -> Measure:
    warehouse, dataset = runtime.warehouse, runtime.property.reports_dataset
    layouts = logged_runs(warehouse, runtime.property.dataset)[0].layouts
    reports = {
        name: _read_gib(runtime, report_query(warehouse, f"{dataset}.{name}", layouts, newest.day))
        for name in warehouse.relations(dataset)
    }
    name, largest = max(reports.items(), key=lambda each: each[1])
    return Measure(f"30 days of the largest report, {name}", largest, "GiB", 0.5)


def _cookbook(days: Sequence[Export]) -> Measure:
    """Builds a history of its own, since the recipes' settings add tables and columns."""

    def blocks(language: str) -> list[str]:
        return re.findall(rf"```{language}\n(.*?)```", _COOKBOOK.read_text(), re.DOTALL)

    def joined(one: Any, other: Any) -> Any:
        if isinstance(one, dict):
            return one | {key: joined(one.get(key), value) for key, value in other.items()}
        return one + other if isinstance(one, list) else other

    base = implied_config("shop").model_dump(exclude_unset=True)
    recipes = map(YAML(typ="safe").load, blocks("yaml"))
    config = Config.model_validate(reduce(joined, recipes, base))
    with _new_warehouse() as warehouse:
        shop = _backfilled(Runtime(warehouse, config, "shop"), days)
        for name in config.properties.keys() - {"shop"}:
            _backfilled(Runtime(warehouse, config, name), days[-1:])
        reads = [_read_gib(shop, sql) for sql in blocks("sql")]
    return Measure(f"The {len(reads)} cookbook queries, over 30 days", sum(reads), "GiB", 10)


def _read_gib(runtime: Runtime, sql: str) -> float:
    """Clustering saves nothing here, and a read with no usable filter takes all 365 days."""
    return property_query_price(runtime, sql, LARGE_SITE, 365, REPORT_DAYS).billed_bytes / GIB


def _last_run(runtime: Runtime) -> Bill:
    return last_bill(runtime, habits=None)


def _units(bill: Bill) -> float:
    return bill.scanned_bytes / bill.shard_bytes


@contextmanager
def _with_history(files: Sequence[Path]) -> Iterator[tuple[Runtime, list[Export]]]:
    """Backfills all days but the last, which then arrives as a new export."""
    days = read_exports(files, print)
    with _new_warehouse() as warehouse:
        runtime = _backfilled(Runtime(warehouse, implied_config("bench"), "bench"), days[:-1])
        runtime.play(days[-1])
        yield runtime, days
        if failures := runtime.failures():
            raise RuntimeError(failures)


@contextmanager
def _new_warehouse() -> Iterator[Warehouse]:
    with TemporaryDirectory() as folder, Warehouse.open(Path(folder, "bench.duckdb")) as warehouse:
        yield warehouse


def _backfilled(runtime: Runtime, days: Sequence[Export]) -> Runtime:
    for export in days:
        runtime.store(export)
    runtime.handlers.publish(runtime.property, [SWEEP_TAG])
    runtime.drain()
    if failures := runtime.failures():
        raise RuntimeError(failures)
    return runtime


def _idle_scans(runtime: Runtime, days: Sequence[Export]) -> int:
    """Counts runs, and the coordinator's one query that reads a table."""
    runtime.announce(days[-1].day)
    runtime.handlers.publish(runtime.property, [SWEEP_TAG])
    runs = sum(iter(runtime.step, False))
    # Counting the store's days leaves its size in the state.
    return runs + (runtime.coordinator.read().counted_total is not None)


def _rolling_window(runtime: Runtime, newest: Export) -> Bill:
    """Runs the same models as a daily schedule would: over the last four shards, changed or not."""
    dataform, property = runtime.dataform, runtime.property
    days = span(newest.day - timedelta(days=WINDOW_DAYS - 1), newest.day)
    observer = Observer(property, runtime.services)
    _, fields = observer.with_one_schema(Plan("tags", days, shard_table(newest.day)))
    request = compile_request(property, dataform.head(), Plan("load", days, "events_*"), fields)
    dataform.invoke(dataform.compile(request).name, Selection(tags=(property.daily_tag,)))
    invocation = dataform.execute_next()
    if invocation is None or invocation.state != "succeeded":
        raise RuntimeError(f"The baseline failed: {invocation}")
    return _last_run(runtime)
