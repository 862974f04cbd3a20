"""A month worked by hand. A day has 2**27 events, so a day of one INT64 or DATE column is 1 GiB."""

from dataclasses import replace
from datetime import UTC, date, datetime

import pytest

from ga4flow.cost.billing import MINIMUM, Meter
from ga4flow.cost.model_growth import ModelGrowth
from ga4flow.cost.month import Scale
from ga4flow.cost.property_month import Habits, property_month
from ga4flow.cost.query_price import QueryGrowth
from ga4flow.cost.storage import Holding, Storage
from ga4flow.engine import Engine
from ga4flow.local.run_log import LoggedAction, LoggedRun
from ga4flow.local.shards import store_shard
from ga4flow.local.warehouse import StoredProperty, Warehouse
from ga4flow_pipeline.config import Config
from ga4flow_pipeline.coordinator.catalog import Model, ModelCatalog
from ga4flow_pipeline.messages import HOURLY_TAG
from ga4flow_project.graph import Layout

GIB = 2**30
YEAR = Scale(2**27, 365)
DAY = date(2024, 3, 1)
QUIET = Habits(re_exports=0, rebuilds_per_year=0, reads_per_day=0)
STORE, REPORT, LIVE = "ga4_shop.base_events", "ga4_reports_shop.sums", "ga4_shop.intraday_events"
TODAY, REACH = "day = '2024-03-01'", "day BETWEEN '2024-02-28' AND '2024-03-11'"
SCRIPTS = {
    STORE: f"""DELETE {STORE} WHERE {TODAY};
        INSERT {STORE} SELECT DATE '2024-03-01', n FROM analytics_1.events_20240301""",
    # A day reaches 2 days back and 10 forward.
    REPORT: f"DELETE {REPORT} WHERE {REACH}; INSERT {REPORT} SELECT * FROM {STORE} WHERE {REACH}",
}
LAYOUTS = {STORE: Layout("day", ("n",)), REPORT: Layout("day")}
OVERHEAD = 2 * MINIMUM
"""Of an action: Dataform's look-up and the DELETE."""


@pytest.fixture(scope="module")
def growth(tmp_path_factory):
    folder, now = tmp_path_factory.mktemp("month"), datetime(2024, 3, 2, tzinfo=UTC)
    (folder / "flat.sql").write_text(
        "SELECT n FROM `{{export}}.events_*` "
        "WHERE _TABLE_SUFFIX = FORMAT_DATE('%Y%m%d', @run_date - 1)"
    )
    with Warehouse.open(folder / "w.duckdb") as warehouse:
        warehouse.save_property("shop", StoredProperty("analytics_1", folder / "ga4flow.yaml"))
        store_shard(warehouse, "analytics_1", "events_20240301", "FROM range(4) t(n)", now)
        store_shard(warehouse, "analytics_1", "events_intraday_20240302", "FROM range(2) t(n)", now)
        warehouse.rows(f"""
            CREATE SCHEMA ga4_shop; CREATE SCHEMA ga4_reports_shop; CREATE SCHEMA ga4_queries_shop;
            CREATE TABLE {STORE} AS SELECT DATE '{DAY}' AS day, n FROM range(4) t(n);
            CREATE TABLE {REPORT} AS FROM {STORE};
            CREATE TABLE {LIVE} AS FROM {STORE} LIMIT 2;
            CREATE TABLE ga4_queries_shop.flat_20240301 AS SELECT n FROM {STORE}""")
        model = Model("incremental", "p", (), (STORE,), "", scoped=True)
        models = {
            STORE: replace(model, upstream=(), reads_export=True, irreplaceable=True),
            REPORT: model,
            LIVE: replace(model, kind="table", tags=(HOURLY_TAG,)),
        }
        actions = tuple(LoggedAction(name, sql, sql) for name, sql in SCRIPTS.items())
        run = LoggedRun("analytics_1", frozenset({DAY}), 4, 32, actions, LAYOUTS)
        catalog = ModelCatalog("", "", models)
        yield ModelGrowth(Meter(warehouse, LAYOUTS), run, catalog, {}, 4, DAY)


def month(growth, habits=QUIET, last=None, **settings):
    config = {"project": "acme-analytics", "region": "us-central1", "location": "US"}
    config |= {"properties": {"shop": {"dataset": "analytics_1"}}, **settings}
    property = Config.model_validate(config).property_named("shop")
    return property_month(growth, last or growth.run, property, YEAR, habits)


def billed(month, name):
    (work,) = (each for each in month.work if each.name == name)
    return work.billed_bytes


def test_storage_under_each_billing_model():
    table = Holding(GIB, days=365, compression=10, changing_days=5, replaced_days=30)
    storage = Storage.of([table])
    assert storage.logical_usd == pytest.approx(95 * 0.02 + 270 * 0.01)
    assert storage.physical_usd == pytest.approx(((95 + 14) * 0.04 + 270 * 0.02) / 10)
    assert Storage.of([replace(table, days=60)]).long_term_bytes == 0
    # After each of two rebuilds a year, everything is active for half of the time to the next.
    assert Storage.of([replace(table, rebuilds=1 / 6)]).long_term_bytes == 135 * GIB


def test_a_quiet_month_is_loads_and_storage(growth):
    quiet = month(growth)
    assert quiet.billed_bytes == 30 * ((1 + 3 * 2) * GIB + 2 * OVERHEAD)
    assert quiet.stored_bytes == 2 * 365 * 2 * GIB
    assert quiet.storage.long_term_bytes == (275 + 273) * 2 * GIB
    assert quiet.storage.time_travel_bytes == 14 * 2 * 2 * GIB
    assert quiet.export_storage.logical_usd == pytest.approx(90 * 0.02 + 275 * 0.01)
    assert quiet.total_usd == pytest.approx(quiet.query_usd + quiet.storage.physical_usd)
    logical = month(growth, storage_billing="logical")
    assert logical.total_usd == pytest.approx(quiet.query_usd + quiet.storage.logical_usd)
    assert quiet.not_priced == [LIVE]


def test_a_re_export_also_rewrites_the_days_after_it(growth):
    found = month(growth, replace(QUIET, re_exports=30))
    assert billed(found, "re-exports") == 30 * ((1 + 6 * 2) * GIB + 2 * OVERHEAD)
    assert found.storage.long_term_bytes == (272 + 269) * 2 * GIB
    assert found.storage.time_travel_bytes == 14 * (1 + 2 + 6) * 2 * GIB


def test_a_rebuild_reads_all_history_and_spares_the_store(growth):
    found = month(growth, replace(QUIET, rebuilds_per_year=12))
    assert billed(found, "rebuilds") == 365 * 2 * GIB + OVERHEAD
    assert found.storage.long_term_bytes == 275 * 2 * GIB


def test_retention_shortens_our_tables_and_rewrites_their_oldest_days(growth):
    found = month(growth, privacy={"retention_days": 200})
    assert billed(found, "retention") == 30 * (10 * 2 * GIB + OVERHEAD)
    assert (found.stored_bytes, found.export_storage.logical_bytes) == (800 * GIB, 365 * GIB)
    assert found.storage.long_term_bytes == (110 + 98) * 2 * GIB
    assert len(month(growth, privacy={"retention_days": 400}).work) == 1


def test_readers_take_30_days_of_a_report(growth):
    assert billed(month(growth, replace(QUIET, reads_per_day=2)), "readers") == 60 * 30 * 2 * GIB


def test_a_scheduled_query_runs_for_each_export_and_keeps_its_tables(growth):
    queries = {"flat": {"file": "flat.sql"}}
    found = month(growth, replace(QUIET, re_exports=10), scheduled_queries=queries)
    assert billed(found, "scheduled queries") == 40 * GIB
    assert found.stored_bytes - month(growth).stored_bytes == 365 * GIB


def with_hourly(growth, hourly, **loaded):
    """Adds an hourly model, and daily ones that the load ran."""
    daily = {f"ga4_shop.{name}": sql for name, sql in loaded.items()}
    models = growth.catalog.models
    models = models | dict.fromkeys(daily, models[REPORT]) | {f"ga4_shop.{hourly}": models[LIVE]}
    actions = (*growth.run.actions, *(LoggedAction(n, sql, sql) for n, sql in daily.items()))
    run = replace(growth.run, actions=actions)
    return replace(growth, catalog=replace(growth.catalog, models=models), run=run)


def intraday_gib(growth, **settings):
    return billed(month(growth, intraday="streaming", **settings), "intraday") / 30 / GIB


def test_intraday_runs_reread_the_day_so_far_and_keep_yesterday(growth):
    hourly = month(growth, intraday="streaming")
    replaced = hourly.storage.time_travel_bytes - month(growth).storage.time_travel_bytes
    assert replaced == pytest.approx(14 * 12.5 * 2 * GIB)
    assert hourly.not_priced == []
    # Of a run's six minimums, one is the export's.
    assert intraday_gib(growth) == pytest.approx(12.5 + 24 * 5 * MINIMUM / GIB, rel=2e-3)
    assert intraday_gib(growth, intraday_minutes=720) == 0.5 + 1 + 2 * 5 * MINIMUM / GIB


def test_the_session_steps_read_the_interval_and_half_an_hour_more(growth):
    sql = f"SELECT 1 FROM {STORE} WHERE {TODAY}"
    steps = with_hourly(
        growth, "intraday_session_days", visits=sql, session_touches=sql, session_days=sql
    )
    added = intraday_gib(steps, intraday_minutes=180) - intraday_gib(growth, intraday_minutes=180)
    assert added == pytest.approx(3 * (3 + 7 * 3.5) / 24 + 8 * (12 - 3) * MINIMUM / GIB, rel=0.01)


@pytest.mark.parametrize(("loaded_days", "days_read"), [(7, 3), (6, 90)])
def test_ids_are_looked_for_as_far_back_as_enough_loaded_days_show(growth, loaded_days, days_read):
    warehouse = growth.meter.warehouse
    warehouse.rows(f"""
        CREATE OR REPLACE TABLE ga4_shop.lookback AS SELECT day, n AS session_hashes FROM {STORE};
        CREATE OR REPLACE TABLE ga4_shop.session_id_days AS
        SELECT DATE '{DAY}' - n::INT AS event_date, [n // 4] AS id_days
        FROM range({loaded_days}) t(n)""")
    sql = "SELECT session_hashes FROM ga4_shop.lookback WHERE "
    sql += "day BETWEEN '2023-12-02' AND '2024-02-29'"
    sessions = with_hourly(growth, "intraday_sessions", lookback="SELECT 1", sessions=sql)
    layouts = LAYOUTS | {"ga4_shop.lookback": Layout("day")}
    sessions = replace(sessions, meter=Meter(warehouse, layouts), today=DAY)
    added = intraday_gib(sessions) - intraday_gib(growth)
    assert added == pytest.approx(24 * (days_read * 2 + 5 * MINIMUM / GIB))


def test_a_users_hourly_model_is_scaled_from_the_last_run(growth):
    own = with_hourly(growth, "own")
    assert month(own, intraday="streaming").not_priced == ["ga4_shop.own"]
    sql = f"SELECT n FROM {LIVE} UNION ALL SELECT n FROM {STORE} WHERE "
    sql += "day BETWEEN '2024-02-26' AND '2024-03-01'"
    last = replace(growth.run, actions=(LoggedAction("ga4_shop.own", sql, sql),))
    added = intraday_gib(own, last=last) - intraday_gib(growth)
    assert added == pytest.approx(12.5 + 12 + 24 * 10, rel=0.01)


@pytest.mark.parametrize(
    ("where", "least_days", "most", "least"),
    [
        ("TRUE", 0, 365, 365),
        ("day BETWEEN '2024-02-21' AND '2024-03-31'", 0, 20, 20),
        (TODAY, 30, 60, 60),
        (f"{TODAY} AND n = 1", 0, 2, 0.5),
        (f"{TODAY} AND n + 1 = 2", 0, 2, 2),
    ],
)
def test_a_query_is_priced_at_most_and_with_perfect_clustering(
    growth, where, least_days, most, least
):
    engine = Engine(growth.meter.warehouse.connection)
    analysis = engine.analysis(f"SELECT n FROM {STORE} WHERE {where}")
    price = QueryGrowth.beside(growth).price(analysis, YEAR, 6.25, least_days)
    assert (price.billed_bytes, price.least_billed_bytes) == (most * GIB, least * GIB)


def test_a_query_on_todays_rows_does_not_grow_with_history(growth):
    analysis = Engine(growth.meter.warehouse.connection).analysis(f"SELECT n FROM {LIVE}")
    assert QueryGrowth.beside(growth).price(analysis, YEAR, 6.25).billed_bytes == GIB / 2


def test_compression_is_measured_on_the_rows(tmp_path):
    with Warehouse.open(tmp_path / "w.duckdb") as warehouse:
        warehouse.rows("""CREATE SCHEMA d;
            CREATE TABLE d.alike AS SELECT 'page_view' AS s FROM range(5000);
            CREATE TABLE d.hashes AS SELECT md5(n::TEXT) AS s FROM range(5000) t(n);
            CREATE TABLE d.empty AS FROM d.alike LIMIT 0""")
        meter = Meter(warehouse, {})
        assert meter.compression("d.alike") > 100
        # 32 hexadecimal digits count as 34 bytes, and hold 16.
        assert 1.5 < meter.compression("d.hashes") < 34 / 16
        assert meter.compression("d.empty") == 1
