"""The hourly models, on the real sessions. Each run is slow, so one story has all the cases."""

import shutil

import pytest

from ga4flow.cost.bill import last_bill
from ga4flow.cost.billing import Meter
from ga4flow.cost.property_month import Habits
from ga4flow.generator import Site
from ga4flow.local.files.exports import read_exports
from ga4flow_pipeline.coordinator import erasure
from ga4flow_project.resources import CORE_MODELS
from tests.local.test_privacy import holders, visit
from tests.pipeline import CONFIG, day, edit, event, ga4flow, only, open_pipeline, query, write

pytestmark = pytest.mark.slow

SITE = Site(events_per_day=300)
LIVE = CONFIG + only("events_live", "sessions_live", "intraday_sessions")
LOADS_ONLY = Habits(re_exports=0, rebuilds_per_year=0, reads_per_day=0)
STEPS = {"intraday_events", "intraday_session_days", "intraday_transactions", "intraday_sessions"}


def traffic(number):
    return SITE.export(day(number)).to_pylist()


def stream(pipeline, number, rows):
    file = write(pipeline.project, number, rows, f"events_intraday_{day(number):%Y%m%d}.json")
    pipeline.runtime.store(*read_exports([file], print))


def hourly(pipeline):
    """Returns how many runs the hour took."""
    before = len(pipeline.runs())
    pipeline.runtime.handlers.run_dataform(b'{"tags": ["ga4_hourly"]}')
    pipeline.runtime.drain()
    assert pipeline.runtime.failures() == []
    return len(pipeline.runs()) - before


def live(pipeline):
    return [
        sorted(pipeline.rows(f"SELECT * EXCEPT (is_intraday) FROM {name}_live"), key=str)
        for name in ("events", "sessions")
    ]


def assert_the_last_run_was_cheap(pipeline):
    """It read no unchanged day, no stored event of an unchanged user, and no growing history."""
    bill, meter = last_bill(pipeline.runtime, habits=LOADS_ONLY), Meter(pipeline.warehouse, {})
    read = {each.name: each.tables for each in bill.actions}
    events = "ga4_shop.intraday_events"
    assert [name for name in read[events] if "events_intraday" in name] == [
        "analytics_111.events_intraday_20240304"
    ]
    assert 0 < read["ga4_shop.intraday_session_days"][events] < meter.table_bytes(events) / 30
    growing = {table for each in bill.actions for table in each.grows_with}
    assert [table for table in growing if ".intraday_" not in table] == []

    # So small a run is billed only minimums, and the month has to count each of them.
    (work,) = (each for each in bill.month.work if each.name == "intraday")
    assert work.billed_bytes / work.runs == bill.billed_bytes


def put_in_older_steps(project):
    """Returns a function that puts the current ones back, as an upgrade does."""
    folder = project / "dataform/definitions/intraday"
    current = {path: path.read_text() for path in folder.glob("intraday_[st]*")}
    for path in current:
        path.unlink()
    older = {"intraday_sessions": "sessions", "intraday_visits": "visits"}
    config = 'config { type: "table", tags: [ga4.hourlyTag] }'
    for name, source in older.items():
        (folder / f"{name}.sqlx").write_text(f'{config}\nSELECT * FROM ${{ref("{source}")}}')

    def upgrade():
        (folder / "intraday_visits.sqlx").unlink()
        for path, text in current.items():
            path.write_text(text)

    return upgrade


def test_live_tables_are_what_the_final_export_will_give_and_count_no_day_twice(project):
    (project / "ga4flow.yaml").write_text(LIVE + "intraday: streaming\n")
    upgrade = put_in_older_steps(project)
    theirs = visit(3, "forget-me")
    theirs[-1]["ecommerce"]["transaction_id"] = "another order"
    # Only one of this device's events is the forgotten person's.
    theirs += [event(3, "shared"), event(3, "shared", "10:05", fields={"user_id": "forget-me"})]
    steady = [*visit(3, "stays"), *theirs, event(3, "owl", at="00:01")]

    with open_pipeline(project) as pipeline:
        pipeline.store(1, traffic(1) + visit(1, "stays") + visit(1, "forget-me"))
        pipeline.store(2, [*traffic(2), event(2, "owl", at="23:59")])
        pipeline.sweep()
        assert hourly(pipeline) == 0

        # New steps are built at once, and a forgotten user leaves them and those that are gone.
        stream(pipeline, 3, steady + [event(3, user) for user in ("late", "edited", "withdrawn")])
        assert hourly(pipeline) == 1
        pipeline.expire(1)
        upgrade()
        pipeline.sweep()
        assert pipeline.runtime.failures() == []
        assert STEPS | {"intraday_visits"} <= holders(pipeline, "forget-me")
        pipeline.runtime.coordinator.update(lambda state: erasure.forget(state, ["forget-me"]))
        pipeline.sweep()
        assert holders(pipeline, "forget-me") == set()
        assert holders(pipeline, "stays") >= STEPS
        shared = "SELECT event_count FROM sessions_live WHERE user_pseudo_id = 'shared'"
        assert pipeline.rows(shared) == [(1,)]

        owl = "SELECT page_views FROM {} user_pseudo_id = 'owl'"
        assert pipeline.rows(owl.format("sessions_live WHERE is_intraday AND")) == [(2,)]
        assert pipeline.rows(owl.format("sessions WHERE")) == [(1,)]

        # An event comes before those already there, one changes, one goes, and a day begins.
        third = [
            *steady,
            *traffic(3),
            event(3, "late", at="09:50", params={"source": "earlier"}),
            event(3, "late"),
            event(3, "edited", params={"source": "filled in"}),
        ]
        fourth = [*traffic(4)[:200], event(4, "no session", session=None), event(4, "undone")]
        stream(pipeline, 3, third)
        stream(pipeline, 4, fourth)
        assert (hourly(pipeline), hourly(pipeline)) == (1, 0)

        table = "ga4_shop.intraday_session_days"
        pipeline.warehouse.rows(f"CREATE TABLE main.before AS FROM {table}")
        # The second of these is gone an hour later, so its user's earlier digest returns.
        fourth += [event(4, "missed")]
        stream(pipeline, 4, [*fourth, event(4, "undone", "10:05")])
        assert hourly(pipeline) == 1
        assert_the_last_run_was_cheap(pipeline)

        # Had that run failed at its second step, the next would have to make up for it.
        pipeline.warehouse.rows(f"DELETE FROM {table}; INSERT INTO {table} FROM main.before")
        fourth += traffic(4)[200:]
        stream(pipeline, 4, fourth)
        assert hourly(pipeline) == 1
        early = live(pipeline)
        assert pipeline.rows("SELECT MAX(event_date) FROM events") == [(day(2),)]

        # The intraday tables are still there, and no hourly run comes between.
        for number, rows in ((3, third), (4, fourth)):
            pipeline.play(number, rows)
            assert live(pipeline) == early
        assert early[1] == sorted(pipeline.rows("SELECT * FROM sessions"), key=str)
        assert pipeline.rows("SELECT LOGICAL_OR(is_intraday) FROM sessions_live") == [(False,)]
        assert hourly(pipeline) == 0


def test_a_users_own_column_of_base_events_is_live_too(small_project):
    (small_project / "ga4flow.yaml").write_text(CONFIG + "intraday: streaming\n")
    definitions = small_project / "dataform/definitions"
    for name in ("intraday/intraday_events.sqlx", "intraday/events_live.sqlx"):
        shutil.copy(CORE_MODELS / "definitions" / name, definitions / name)
    store = definitions / "staging/base_events.sqlx"
    edit(store, "${hidesSomething ?", "UPPER(e.event_name) AS mine, ${hidesSomething ?")
    edit(store, "${stored.blanks}", "NULL, ${stored.blanks}")

    with open_pipeline(small_project, is_last=True) as pipeline:
        pipeline.play(1, [event(1)])
        # ALTER TABLE and the migration put it last, wherever the SQL has it.
        alter = "ALTER TABLE ga4_shop.base_events"
        pipeline.warehouse.rows(f"{alter} DROP mine; {alter} ADD mine TEXT DEFAULT 'OLD'")
        # With no intraday table yet, the first build takes its columns from base_events.
        due = {"ga4_shop.intraday_events": "", "ga4_shop.events_live": ""}
        pipeline.runtime.coordinator.update(lambda state: state.built.update(due))
        pipeline.sweep()
        assert pipeline.runtime.failures() == []
        assert pipeline.rows("SELECT COUNT(*) FROM intraday_events") == [(0,)]
        stream(pipeline, 2, [event(2)])
        hourly(pipeline)
        shown = "SELECT mine, event_name FROM events_live ORDER BY event_date"
        assert pipeline.rows(shown) == [("OLD", "page_view"), ("PAGE_VIEW", "page_view")]
        assert pipeline.rows("SELECT changed_event.mine FROM intraday_events") == [("PAGE_VIEW",)]


def test_run_takes_an_intraday_file_with_no_setting(project):
    (project / "ga4flow.yaml").write_text(LIVE)
    write(project / "files", 1, [event(1, at="23:59")])
    write(project / "files", 2, [event(2, at="00:01")], "events_intraday_20240302.json")
    ga4flow("run", project / "files")
    assert query("SELECT page_views, is_intraday FROM sessions_live") == [
        {"page_views": 2, "is_intraday": True}
    ]
    assert query("SELECT page_views FROM sessions") == [{"page_views": 1}]
