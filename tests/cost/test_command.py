import json

import pytest

from ga4flow.cost.billing import MIB
from tests.generated_days import SITE, nine_days
from tests.pipeline import (
    CONFIG,
    PAGES,
    add_model,
    copy_project,
    day,
    event,
    ga4flow,
    write,
)

pytestmark = pytest.mark.slow

DAILY = "tags: [ga4.dailyTag]"


QUIET = ("--re-exports", 0, "--rebuilds-per-year", 0, "--reads-per-day", 0)


def cost(*options):
    return json.loads(ga4flow("cost", "--format", "json", *QUIET, *options).stdout)


def test_a_new_day_reads_the_export_once_and_no_core_model_grows(build_once, tmp_path, monkeypatch):
    monkeypatch.chdir(copy_project(nine_days(build_once), tmp_path))
    bill = cost()
    read = {t: size for each in bill["actions"] for t, size in each["tables"].items()}
    assert [table for table in read if "analytics" in table] == ["analytics_111.events_20240309"]
    # All but event_date, which comes from the table's name: 2 + 8 bytes a row.
    rows = len(SITE.export(day(9)))
    assert read["analytics_111.events_20240309"] == bill["shard_bytes"] - 10 * rows
    assert bill["shard_bytes"] < bill["scanned_bytes"] <= 3.5 * bill["shard_bytes"]
    assert bill["billed_bytes"] == sum(each["billed_bytes"] for each in bill["actions"])
    assert [each["name"] for each in bill["actions"] if each["grows_with"]] == []

    month = bill["month"]
    assert (month["events_per_day"], month["billed_bytes"]) == (rows, 30 * bill["billed_bytes"])
    scaled = 30 * 100_000 * bill["scanned_bytes"]
    young = cost("--events-per-day", rows * 100_000, "--history-days", 9)["month"]
    assert young["billed_bytes"] == pytest.approx(scaled, rel=0.03)
    large = cost("--events-per-day", rows * 100_000)["month"]
    # More than this run, since the lookbacks are longer than the history loaded here.
    assert 1.1 < large["billed_bytes"] / scaled < 1.4
    assert large["query_usd"] == pytest.approx(large["billed_bytes"] / MIB**2 * 6.25, abs=1e-4)
    assert 0.01 < large["storage"]["logical_usd"] / (large["stored_bytes"] / 2**30) < 0.02
    assert large["storage_usd"] == large["storage"]["physical_usd"]
    assert large["stored_bytes"] > 365 * 100_000 * bill["shard_bytes"] * 0.8

    # A person asks what intraday would cost before running anything with it.
    config = tmp_path / "ga4flow.yaml"
    config.write_text(config.read_text() + "intraday: streaming\n")
    loads, hourly = cost("--events-per-day", rows * 100_000)["month"]["work"]
    export_alone = 12 * 30 * 100_000 * bill["shard_bytes"]
    assert export_alone < hourly["billed_bytes"] < 20 * loads["billed_bytes"]


def test_it_points_out_the_users_models_that_read_all_history(small_project):
    select = "SELECT COUNT(DISTINCT event_name) AS n FROM "
    models = {
        "all_time": select + '${ref("events")}',
        "since": select + """${ref("events")} WHERE event_date >= '2020-01-01'""",
        "to_date": select
        + """${ref("events")} WHERE event_date BETWEEN '2024-01-01' AND CURRENT_DATE()""",
        "suffixes": select
        + """${ref("events_*")} WHERE _TABLE_SUFFIX
        BETWEEN '20240101' AND FORMAT_DATE('%Y%m%d', CURRENT_DATE())""",
        "one_month": select
        + """${ref("events")} WHERE event_date BETWEEN '2024-03-01' AND '2024-03-31'""",
        "raw": select + '${ref("events_*")}',
        "last_week": select + '${ref("events")} WHERE event_date >= CURRENT_DATE() - 7',
    }
    for name, sql in models.items():
        add_model(small_project, name, f'config {{ type: "table", {DAILY} }}\n{sql}')
    add_model(small_project, "pages", PAGES)
    ga4flow("run", write(small_project, 1, [event(1)]))

    growing = {a["name"]: a["grows_with"] for a in cost()["actions"] if a["grows_with"]}
    assert growing == {
        "ga4_shop.all_time": ["ga4_shop.base_events"],
        "ga4_shop.since": ["ga4_shop.base_events"],
        "ga4_shop.to_date": ["ga4_shop.base_events"],
        "ga4_shop.suffixes": ["analytics_111.events_*"],
        "ga4_shop.raw": ["analytics_111.events_*"],
    }
    text = ga4flow("cost").stdout
    assert "ga4_shop.all_time costs more every day" in text
    assert "ga4_shop.pages (first build)" in text
    for line in ("re-exports", "rebuilds", "readers", "the export's storage", "compression:"):
        assert line in text
    one, two = (cost("--events-per-day", 10**8, "--history-days", n)["month"] for n in (100, 200))
    assert two["billed_bytes"] > 1.5 * one["billed_bytes"]


def test_after_a_rebuild_it_prices_that_and_projects_the_last_load(small_project):
    ga4flow("run", write(small_project, 1, [event(1)]))
    month = cost()["month"]
    ga4flow("rebuild", "sessions", "--warehouse", "ga4flow.duckdb")
    bill = cost()
    assert (bill["shard_bytes"], len(bill["actions"]), bill["month"]) == (0, 2, month)


def test_a_property_with_no_models_has_a_month_of_its_scheduled_queries(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    queries = "models: false\nscheduled_queries: {flat: {file: flat.sql}}\n"
    (tmp_path / "ga4flow.yaml").write_text(CONFIG + queries)
    (tmp_path / "flat.sql").write_text(
        "SELECT event_timestamp FROM `{{export}}.events_*` "
        "WHERE _TABLE_SUFFIX = FORMAT_DATE('%Y%m%d', @run_date - 1)"
    )
    ga4flow("run", write(tmp_path, 1, [event(1)]), write(tmp_path, 2, [event(2)]))
    month = cost("--events-per-day", 2**27)["month"]
    assert (month["billed_bytes"], month["stored_bytes"]) == (30 * 2**30, 365 * 2**30)


def test_a_window_is_priced_in_full_however_little_is_loaded(small_project):
    ga4flow("run", write(small_project, 1, [event(1)]), write(small_project, 2, [event(2, "u2")]))
    without = cost("--events-per-day", 10**8)["month"]["billed_bytes"]
    sql = """SELECT MAX(event_name) AS n FROM ${ref("events")}
        WHERE event_date BETWEEN CURRENT_DATE() - 29 AND CURRENT_DATE()"""
    add_model(small_project, "window", f'config {{ type: "table", {DAILY} }}\n{sql}')
    add_model(small_project, "hourly", f'config {{ type: "table", tags: ["hourly"] }}\n{sql}')
    ga4flow("run", write(small_project, 2, [event(2, "u2")]))

    month = cost("--events-per-day", 10**8)["month"]
    # 30 loads, each of 30 days of event_date (8) and of 'page_view' (11),
    # and of is_erased (1), on which the events view filters.
    assert month["billed_bytes"] - without == pytest.approx(30 * 30 * 20 * 10**8, rel=0.001)
    assert month["not_priced"] == ["ga4_shop.hourly"]

    week = "SELECT ERROR(event_name) FROM events WHERE event_date > CURRENT_DATE() - 7"
    price = ga4flow("query", "--cost", week, "--events-per-day", 10**8, "--format", "json")
    assert json.loads(price.stdout)["tables"] == {"ga4_shop.base_events": 7 * 20 * 10**8}
    assert "would bill at most 10.0 MiB" in ga4flow("query", "--cost", week).stdout
    assert "Add --cost" in ga4flow("query", week, "--events-per-day", 5, exit_code=2).stderr
    assert (
        "Only a query"
        in ga4flow("query", "--cost", "DELETE sessions WHERE TRUE", exit_code=1).stderr
    )
