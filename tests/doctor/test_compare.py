"""`doctor --compare`, with Google's clients against one pipeline that has run on generated days."""

import re
import tempfile
from contextlib import contextmanager
from dataclasses import replace

import pyarrow as pa
import pytest
from google.auth.credentials import AnonymousCredentials

from ga4flow.engine import Engine
from ga4flow.export_schema import export_schema
from ga4flow.generator import Site
from ga4flow.local.files.stamp import Sample
from ga4flow_pipeline.cloud import Clients
from ga4flow_pipeline.coordinator import controls, erasure
from tests.cloud.stand_ins.wire import serving
from tests.doctor.conftest import doctor
from tests.doctor.deployment import Deployment
from tests.pipeline import (
    CONFIG,
    day,
    edit,
    event,
    make_project,
    only,
    open_pipeline,
    without_later_models,
)

pytestmark = pytest.mark.slow

SETTINGS = """\
  blog: {dataset: analytics_222}
event_id_param: id
privacy: {url_params: [token]}
""" + only("transactions", "transaction_items", "event_page_view", "event_purchase", "event_errors")
DAY, SAMPLE = 20, 50


def cases(inside, outside):
    """Returns, by day, events whose rows for DAY depend on other days, rules and users."""
    late, loyal, buyer, gone, twin = inside[:5]
    ad = {"source": "news", "medium": "email", "campaign": "spring"}
    purchase = {"name": "purchase", "params": {"transaction_id": "T1", "value": 5.5}}
    # They tie until their URLs, so their keys would be swapped if the token went first.
    pages = [{"page_location": f"https://a.example/?token={t}&p={p}"} for t, p in ("ab", "ba")]
    return {
        1: [event(1, loyal, params=ad), event(1, buyer, **purchase)],
        DAY - 1: [event(DAY - 1, twin, "23:59", session=7)],
        DAY: [
            event(DAY, late, "23:58"),
            *(event(DAY, loyal, session=2, params=page) for page in pages),
            event(DAY, buyer, session=2, **purchase),
            event(DAY, buyer, "11:00", session=3, name="purchase", fields={"items": [{}]}),
            event(DAY, gone),
            event(DAY, outside[0], "00:01", params={"id": "e1"}),
            event(DAY, twin, "00:02", session=7, params={"id": "e1"}),
            event(DAY, twin, "00:03", session=7),
        ],
        DAY + 1: [event(DAY + 1, late, "00:02")],
    }


def generated(number):
    return Site(events_per_day=100).export(day(number))


@pytest.fixture(scope="module")
def deployed(tmp_path_factory):
    project = make_project(tmp_path_factory.mktemp("deployed"), CONFIG + SETTINGS)
    with open_pipeline(project, is_last=True) as pipeline:
        names = [f"u{n}" for n in range(30)]
        sql = f"SELECT u, {Sample.of(SAMPLE).holds('u')} FROM UNNEST({names}) u"
        users = dict(Engine(pipeline.warehouse.connection).query(sql))
        inside, outside = ([u for u in users if users[u] is side] for side in (True, False))
        days = {
            number: pa.concat_tables(
                [pa.Table.from_pylist(rows, export_schema()), generated(number)]
            )
            for number, rows in cases(inside, outside).items()
        }
        # Two days are loaded while a parameter is hidden. One of their shards then expires.
        model = project / "dataform/includes/core/never_stored.js"
        hidden = "...tags.map((tag) => tag.param)"
        with without_later_models(project):  # the approval and the erasure would rebuild them
            edit(model, hidden, f'"page_title", {hidden}')
            for number in (1, DAY - 1):
                pipeline.store(number, days.pop(number))
            pipeline.sweep()
            pipeline.expire(1)
            edit(model, f'"page_title", {hidden}', hidden)
            pipeline.sweep()
            pipeline.runtime.coordinator.update(controls.approve)
            pipeline.runtime.coordinator.update(lambda state: erasure.forget(state, [inside[3]]))
            pipeline.sweep()
        for number, rows in days.items():
            pipeline.store(number, rows)
        pipeline.sweep()
        assert pipeline.runtime.failures() == []
        deployment = Deployment(pipeline)
        deployment.users = inside
        with serving(deployment.app) as deployment.url:
            yield deployment


@pytest.fixture
def cloud(deployed, monkeypatch, tmp_path):
    """The laptop has a project of its own. The state is put back after each test."""
    monkeypatch.chdir(make_project(tmp_path / "laptop", CONFIG + SETTINGS))
    monkeypatch.setenv("DISABLE_GCS_PYTHON_CLIENT_OTEL_BUCKET_METADATA", "true")
    monkeypatch.setattr(
        "ga4flow.commands.doctor.Clients",
        lambda id: Clients(id, AnonymousCredentials(), deployed.url),
    )
    deployed.calls.clear()
    deployed.priced.clear()
    with changed(deployed, "_ga4flow.states"):
        yield deployed
    assert deployed.refused == []


@contextmanager
def changed(cloud, table, *statements):
    run = cloud.warehouse.rows
    run(f'CREATE TABLE main."{table}" AS FROM {table}')
    try:
        for each in statements:
            run(each.format(table))
        yield
    finally:
        run(f"DELETE FROM {table}")
        run(f'INSERT INTO {table} FROM main."{table}"')
        run(f'DROP TABLE main."{table}"')


def compare(*options, number=DAY, sample=SAMPLE):
    return doctor("--compare", str(day(number)), "--sample", str(sample), *options)


def agreeing(report):
    """Returns the rows of each table that was found the same."""
    (finding,) = report["ok"]
    return {name: int(rows) for name, rows in re.findall(r"(\w+) \((\d+)\)", finding)}


def update(cloud, change):
    cloud.pipeline.runtime.coordinator.update(change)


def test_a_healthy_deployment_has_no_difference(cloud, tmp_path, monkeypatch):
    late, loyal, buyer, gone, twin = cloud.users[:5]
    sql = "SELECT user_pseudo_id, event_count, source, transactions FROM sessions"
    found = cloud.pipeline.rows(f"{sql} WHERE session_date = '{day(DAY)}'")
    assert {row for row in found if row[0] in (late, loyal, buyer, gone, twin)} == {
        (late, 2, "(direct)", 0),
        (loyal, 2, "news", 0),
        (buyer, 1, "(direct)", 0),
        (buyer, 1, "(direct)", 1),
    }

    def as_if_its_expiry_was_set(state):
        state.loaded[day(DAY)] = replace(state.loaded[day(DAY)], modified=1)

    update(cloud, as_if_its_expiry_was_set)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    files = set(tmp_path.rglob("*"))
    report = compare()
    assert set(tmp_path.rglob("*")) == files
    rows = agreeing(report)
    assert len(rows) == 12
    assert all(rows.values())
    assert re.search("Not compared, since .*landing_pages", report.text)
    report.only("could not check", f"blog: compare: The pipeline has not loaded {day(DAY)}.")
    assert report.exit_code == 0


def test_a_wrong_value_a_missing_row_and_a_doubled_row_are_shown(cloud):
    late, loyal, buyer = cloud.users[:3]
    of = f"user_pseudo_id = '{{}}' AND {{}}_date = '{day(DAY)}'".format
    wrong = f"UPDATE {{0}} SET source = 'bing' WHERE {of(loyal, 'session')}"
    twice = f"INSERT INTO {{0}} FROM {{0}} WHERE {of(late, 'session')}"
    with (
        changed(cloud, "ga4_shop.sessions", wrong, twice),
        changed(cloud, "ga4_shop.session_days", f"DELETE FROM {{}} WHERE {of(buyer, 'event')}"),
        changed(
            cloud,
            "ga4_shop.base_events",
            f"UPDATE {{}} SET app_info = {{{{'id': 'x'}}}} WHERE {of(late, 'event')}",
        ),
    ):
        report = compare("--property", "shop")
    stored, _, days, sessions = (" ".join(each.split()) for each in report["failed"])
    assert 'app_info.id: NULL → "x" where event_key' in stored
    assert "ga4_shop.session_days differs" in days
    assert f'Rows that BigQuery lacks: 2 session_key: "{buyer}.2"' in days
    assert f'Rows that BigQuery has twice: 1 session_key: "{late}.1"' in sessions
    assert f'source: "news" → "bing" where session_key: "{loyal}.2"' in sessions
    assert "transactions" in agreeing(report)
    assert report.exit_code == 1


def test_what_may_rightly_differ_is_named_and_the_rest_compared(cloud, tmp_path):
    def fall_behind(state):
        state.loaded[day(DAY)] = replace(state.loaded[day(DAY)], modified=1, size=(1, 1))
        state.owe({"ga4_shop.transactions"}, frozenset({day(DAY - 1)}))

    update(cloud, fall_behind)
    edit(
        tmp_path / "laptop/dataform/definitions/staging/session_lookback.sqlx", "time DESC", "time"
    )
    report = compare("--property", "shop")
    unchecked = [" ".join(each.split()) for each in report["could not check"]]
    assert [re.search(r"Not compared: (.+?)\. (\w+ \w+)", each).groups() for each in unchecked] == [
        ("base_events", "The export"),
        ("touches, sessions", "The models"),
        ("transactions, transaction_items", "The pipeline"),
    ]
    assert agreeing(report)["session_days"]
    assert report.exit_code == 0


def test_a_day_that_earlier_sql_stored_is_no_difference(cloud):
    report = compare("--property", "shop", number=DAY - 1)
    report.only("could not check", "Not compared: base_events.", "changed since the day was loaded")
    assert agreeing(report)["sessions"]
    assert report.exit_code == 0


def test_another_config_leaves_what_it_does_not_reach(cloud, tmp_path):
    edit(tmp_path / "laptop/ga4flow.yaml", "event_id_param: id", "event_id_param: other")
    # A user whom the export lacks must not pass for history.
    invented = f"UPDATE {{}} SET user_pseudo_id = '{cloud.users[5]}' WHERE is_erased"
    with changed(cloud, "ga4_shop.base_events", invented):
        report = compare("--property", "shop")
    assert "for 2 queries" in report.text
    report.only("could not check", "Not compared: events, session_touches,", "config here differ")
    report.only("failed", "Rows that only BigQuery has: 1")


def test_a_run_during_the_queries_is_no_difference(cloud, monkeypatch):
    owe = {"ga4_shop.sessions"}, frozenset({day(DAY)})
    monkeypatch.setattr(cloud, "after_query", lambda: update(cloud, lambda state: state.owe(*owe)))
    compare("--property", "shop", sample=0.01).only("could not check", "changed while")


def test_it_shows_the_bytes_and_asks_before_anything_is_billed(cloud, monkeypatch):
    monkeypatch.setattr("click.testing._NamedTextIOWrapper.isatty", lambda self: True)
    shown = "may bill for 14 queries: about 19.19 GiB"
    declined, only_priced = compare(), compare("--dry-run")
    assert (shown in declined.text, declined.exit_code) == (True, 1)
    assert "Run these queries? [y/N]" in declined.text
    assert (shown in only_priced.text, only_priced.exit_code) == (True, 0)
    assert cloud.calls["query"] == 0


def test_its_options_need_it():
    assert "need --compare DAY" in doctor("--sample", "5").text
