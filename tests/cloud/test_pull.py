"""`ga4flow pull`, with Google's client against the stand-in."""

import hashlib
import subprocess
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from flask import request

from ga4flow.engine import Engine
from ga4flow.export_schema import export_schema
from ga4flow.generator import Site
from ga4flow_pipeline.shard import shard_table
from tests.cloud.stand_ins.google import Google
from tests.cloud.stand_ins.table_data import TableDataApi
from tests.cloud.stand_ins.wire import ApiError
from tests.manual import documented
from tests.pipeline import day, event, ga4flow, make_small_project, query, write

DATASET = "acme-analytics.analytics_123456"
EXPORTS = Path("exports")


@pytest.fixture
def google(config):
    return Google(config, bigquery=TableDataApi(config.location))


@pytest.fixture
def load(google, clients, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("ga4flow_pipeline.cloud.Clients", lambda project: clients)

    def load(number, rows):
        table = rows if isinstance(rows, pa.Table) else pa.Table.from_pylist(rows, narrow())
        lists = {"user_properties", "items"} & set(table.column_names)
        assert not any(table[name].null_count for name in lists)
        google.bigquery.load(f"{DATASET}.{shard_table(day(number))}", table)

    return load


@cache
def narrow():
    """An old shard, which lacks most of today's fields."""
    names = [*event(1), "user_id", "traffic_source"]
    return pa.schema([each for each in export_schema() if each.name in names])


def pull(first, last, *options, property="shop", exit_code=0):
    days = ("--from", day(first), "--to", day(last))
    return ga4flow("pull", *days, "--property", property, *options, exit_code=exit_code).output


def pulled(number):
    return pq.read_table(EXPORTS / f"{shard_table(day(number))}.parquet")


def files():
    return {path.name: path.read_bytes() for path in EXPORTS.glob("*events*")}


@pytest.mark.slow
def test_a_pulled_day_is_its_shard_and_runs(load, google, config_file, monkeypatch):
    make_small_project(config_file.parent, config_file.read_text())
    monkeypatch.setattr("ga4flow.commands.pull._GROUP_ROWS", 50)
    load(1, table := Site(events_per_day=150).export(day(1)))
    subprocess.run(["git", "init", "-q"], check=True)

    shown = pull(1, 2, "--dry-run")
    assert f"1 day to pull (2024-03-01): {len(table)} events, 1.0 GiB in BigQuery." in shown
    assert "no events for 2024-03-02" in shown
    assert (EXPORTS.exists(), google.calls["list_rows"]) == (False, 0)

    assert "`ga4flow run exports --property shop`" in pull(1, 2)
    assert pulled(1).to_pylist() == table.to_pylist()
    assert pq.read_metadata(EXPORTS / "events_20240301.parquet").num_row_groups > 1
    assert google.bigquery.jobs == []
    assert b"exports" not in subprocess.check_output(["git", "status", "--porcelain"])

    assert "Skipped" not in ga4flow("run", EXPORTS, "--property", "shop").output
    stored = query("SELECT event_timestamp, event_params FROM base_events")
    expected = table.select(["event_timestamp", "event_params"]).to_pylist()
    assert sorted(stored, key=str) == sorted(expected, key=str)


def test_the_manuals_example_pulls_a_sample_of_each_day(load):
    for number in (1, 2):
        load(number, [event(number, f"u{n}") for n in range(20)])
    ga4flow(*documented("pull"), "--property", "shop")
    assert 0 < len(pulled(1)) == len(pulled(2)) < 20


def test_only_a_changed_day_is_fetched_again(load, google):
    for number in (1, 2):
        load(number, [event(number, "old")])
    pull(1, 2)
    load(2, [event(2, "new")])
    assert "1 day to pull (2024-03-02)" in pull(1, 2)
    assert "to pull" not in pull(1, 2)
    assert google.calls["list_rows"] == 3
    assert pulled(2)["user_pseudo_id"].to_pylist() == ["new"]


def test_a_day_with_only_an_intraday_table_is_pulled_until_its_daily_one_comes(load, google):
    streamed = pa.Table.from_pylist([event(1, "streamed")], narrow())
    google.bigquery.load(f"{DATASET}.events_intraday_20240301", streamed)
    assert "From intraday tables, for want of daily ones: 2024-03-01." in pull(1, 1)
    assert list(files()) == ["events_intraday_20240301.parquet"]
    assert "to pull" not in pull(1, 1)

    load(1, [event(1, "daily")])
    pull(1, 1)
    assert list(files()) == ["events_20240301.parquet"]


def test_it_asks_in_a_terminal(load, monkeypatch):
    load(1, [event(1)])
    monkeypatch.setattr("click.testing._NamedTextIOWrapper.isatty", lambda self: True)
    assert "Pull them into exports? [y/N]" in pull(1, 1, exit_code=1)
    assert not EXPORTS.exists()
    pull(1, 1, "--yes")
    assert len(pulled(1)) == 1


def test_a_sample_has_whole_users_and_the_same_on_every_day(load, google):
    for number, users in ((1, range(200)), (2, range(100, 300))):
        named = [event(number, f"u{n}", at) for n in users for at in ("10:00", "11:00")]
        load(number, named + [event(number, None, f"12:{n:02}") for n in range(60)])
    assert "about 2.00 GiB scanned, or $0.01" in pull(1, 2, "--sample", "25%")

    counts = [pc.value_counts(pulled(n)["user_pseudo_id"]).to_pylist() for n in (1, 2)]
    first, second = ({each["values"]: each["counts"] for each in found} for found in counts)
    assert 5 < first.pop(None) < 25
    assert 30 < len(first) < 70
    assert set(first.values()) == {2}
    on_both_days = {f"u{n}" for n in range(100, 200)}
    assert first.keys() & on_both_days == second.keys() & on_both_days != set()

    job = google.bigquery.jobs[0]
    assert 2**30 <= int(job["maximumBytesBilled"]) < 1.2 * 2**30
    with duckdb.connect() as connection:
        connection.execute("CREATE SCHEMA analytics_123456")
        connection.from_arrow(pulled(1)).create("analytics_123456.events_20240301")
        Engine(connection).check(job["query"])


def test_a_day_with_none_of_the_sample_has_no_file(load):
    load(1, [event(1)])
    pull(1, 1)
    assert "so it has no file" in pull(1, 1, "--sample", "0.01")
    assert files() == {}


def test_what_is_never_stored_never_reaches_the_disk(load, google, config_file):
    url = "https://a.example/?token=s3cret&utm_campaign=s3cret&page=2"
    params = {"page_location": url, "email": "s3cret", "campaign": "s3cret"}
    source = {"traffic_source": {"name": "s3cret", "medium": "cpc"}}
    kept = event(1, "kept", params=params, fields=source)
    load(1, [kept, event(1, "gone"), event(1, "other", fields={"user_id": "member"})])
    load(2, [event(2)])
    pull(1, 2)

    privacy = "privacy: {url_params: [token, utm_campaign], event_params: [email]}\n"
    config_file.write_text(config_file.read_text() + privacy)
    hashes = [hashlib.sha256(id).hexdigest() for id in (b"gone", b"member")]
    google.bigquery.load("acme-analytics.ga4_shop.forgotten_users", pa.table({"id_hash": hashes}))
    shown = pull(1, 1)
    assert "2024-03-02 from before the privacy settings" in shown
    (row,) = pulled(1).to_pylist()
    assert "s3cret" not in str(row)
    assert (row["user_pseudo_id"], row["traffic_source"]["medium"]) == ("kept", "cpc")
    assert [(p["key"], p["value"]["string_value"]) for p in row["event_params"]] == [
        ("ga_session_id", None),
        ("page_location", "https://a.example/?page=2"),
    ]


def test_days_past_retention_are_not_pulled(load, config_file):
    for number in (1, 5):
        load(number, [event(number)])
    days = (datetime.now(UTC).date() - day(3)).days
    config_file.write_text(config_file.read_text() + f"privacy: {{retention_days: {days}}}\n")
    assert "past privacy.retention_days" in pull(1, 1, exit_code=1)
    pull(1, 5)
    assert list(files()) == ["events_20240305.parquet"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("reexport", "events_20240301 was exported again"),
        ("expiry", "events_20240301 expired"),
        ("denial", f"tables.getData denied. Ask for the role bigquery.dataViewer on {DATASET}."),
    ],
)
def test_a_day_that_fails_halfway_leaves_the_earlier_file(
    load, google, monkeypatch, fault, message
):
    @google.app.before_request
    def on_a_later_page():
        if request.endpoint == "list_rows" and request.args.get("pageToken"):
            if fault == "denial":
                raise ApiError(403, "Permission bigquery.tables.getData denied", "accessDenied")
            load(1, [event(1, "newest")] * 50)
            if fault == "expiry":
                google.bigquery.datasets[DATASET].clear()

    monkeypatch.setattr("ga4flow.commands.pull._GROUP_ROWS", 10)
    load(1, [event(1)])
    pull(1, 1)
    before = files()
    load(1, [event(1, "new")] * 50)
    assert message in pull(1, 1, exit_code=1)
    assert files() == before


def test_a_folder_never_mixes_pulls_or_loses_a_file(load, google):
    for number in (1, 2, 3):
        load(number, [event(number)])
    google.bigquery.load("acme-analytics.analytics_777.events_20240302", pa.table({"a": [1]}))
    pull(1, 1)
    write(EXPORTS, 3, pulled(1))
    before = files()
    assert "holds all users for 2024-03-01" in pull(2, 2, "--sample", 5, exit_code=1)
    assert f"holds days of {DATASET}" in pull(2, 2, property="blog", exit_code=1)
    assert "2024-03-03 that `ga4flow pull` did not write" in pull(1, 3, exit_code=1)
    assert files() == before


def test_what_is_missing_is_named(load, google):
    assert f"There is no dataset {DATASET}" in pull(1, 1, exit_code=1)
    load(1, [event(1)])
    assert "no events for 2024-03-05. It has 2024-03-01." in pull(5, 5, exit_code=1)
    google.fail("query", ApiError(403, "No bigquery.jobs.create permission", "accessDenied"))
    assert "bigquery.jobUser on acme-analytics" in pull(1, 1, "--sample", 5, exit_code=1)
    assert "from 0.01 to 100" in pull(1, 1, "--sample", "nan", exit_code=2)
