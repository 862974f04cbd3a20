"""The coordinator with real SQL. Each history ends in the tables of one clean build."""

import pickle

import pytest

from ga4flow.generator import Site
from ga4flow_pipeline.coordinator import controls
from ga4flow_pipeline.coordinator.state import TagRequest
from tests.pipeline import (
    PAGES,
    add_model,
    copy_project,
    day,
    edit,
    event,
    make_small_project,
    open_pipeline,
)

pytestmark = pytest.mark.slow

SITE = Site(events_per_day=80)


def play_three_days(pipeline):
    """Gives a pipeline three days of history, with one model of the user's."""
    add_model(pipeline.project, "pages", PAGES)
    for number in (1, 2, 3):
        pipeline.store(number, SITE.export(day(number)))
    pipeline.sweep()
    assert pipeline.loads() == ["20240301-20240303"]
    return pipeline


@pytest.fixture
def built(build_once, tmp_path):
    """The test's own copy of a small project after `play_three_days`."""

    def build(folder):
        with open_pipeline(make_small_project(folder)) as pipeline:
            play_three_days(pipeline)
            (folder / "history.pickle").write_bytes(
                pickle.dumps((pipeline.latest, pipeline.runs()))
            )

    project = copy_project(build_once("three-days", build), tmp_path)
    with open_pipeline(project, is_last=True) as pipeline:
        history = pickle.loads((project / "history.pickle").read_bytes())
        pipeline.latest, pipeline.earlier_runs = history
        yield pipeline


def model_file(pipeline, name):
    return next((pipeline.project / "dataform/definitions").rglob(f"{name}.sqlx"))


def kinds(pipeline):
    return [alert.kind for alert in pipeline.runtime.failures()]


def test_an_edit_of_a_core_model_reaches_every_table_with_no_second_read(pipeline):
    built = play_three_days(pipeline)
    built.expire(1)
    edit(model_file(built, "session_days"), "${isPageView} AS", "TRUE AS")
    built.sweep()
    assert built.rows("SELECT COUNTIF(page_views != event_count) FROM sessions") == [(0,)]
    assert built.loads() == ["20240301-20240303"]
    built.assert_equal_to_a_clean_build()


def test_models_edited_added_and_widened_reach_all_history_with_no_second_read(built):
    built.expire(1)
    edit(model_file(built, "sessions"), "COUNTIF(event_name = 'page_view')", "COUNT(*)")
    built.play(4, SITE.export(day(4)))
    counted = built.rows("SELECT SUM(p.pages) FROM pages AS p")
    assert counted == built.rows("SELECT COUNT(*) FROM events")

    add_model(built.project, "more_pages", PAGES)
    built.sweep()
    assert built.rows("SELECT MIN(session_date) FROM more_pages") == [(day(1),)]

    edit(model_file(built, "pages"), "AS pages", "AS pages, COUNT(*) AS visits")
    built.play(5, SITE.export(day(5)))
    assert built.rows("SELECT COUNT(visits) FROM pages") == [(5,)]

    assert built.loads() == ["20240301-20240303", "20240304", "20240305"]
    built.assert_equal_to_a_clean_build()


def test_a_deploy_and_a_reexport_during_a_run(built):
    built.store(4, SITE.export(day(4), late=False))
    built.runtime.handlers.run_dataform(
        b'{"tags": ["ga4flow_sweep"], "dataset_id": "analytics_111"}'
    )
    assert built.runtime.coordinator.read().run
    edit(model_file(built, "pages"), "SUM(page_views)", "MAX(page_views)")
    built.store(4, SITE.export(day(4)))
    built.runtime.drain()
    built.assert_equal_to_a_clean_build()


def test_three_messages_for_one_load_cost_one_run_and_an_idle_sweep_none(built):
    built.store(4, SITE.export(day(4)))
    for _ in range(3):
        built.runtime.announce(day(4))
    built.runtime.drain()
    built.runtime.announce(day(4))
    built.sweep(hours=1)
    assert [run["GA4_DAYS"] for run in built.runs()] == ["20240301-20240303", "20240304"]


def test_a_broken_model_stops_only_itself_and_catches_up_after_its_shard_expired(built):
    broken = "IF(session_date = '2024-03-04', ERROR('no such day'), 1) * SUM(page_views)"
    edit(model_file(built, "pages"), "SUM(page_views)", broken)
    built.sweep()
    built.play(4, SITE.export(day(4)))
    (alert,) = built.runtime.failures()
    assert (alert.action, alert.days, alert.reports_affected) == ("ga4_shop.pages", {day(4)}, False)
    assert "custom/pages.sqlx" in alert.cause
    assert "no such day" in alert.cause
    assert built.rows("SELECT MAX(session_date) FROM landing_pages") == [(day(4),)]

    built.expire(4)
    for _ in range(3):
        built.sweep(hours=2)
    assert kinds(built) == ["parked"]
    edit(model_file(built, "pages"), broken, "SUM(page_views)")
    built.sweep()
    assert built.loads() == ["20240301-20240303", "20240304"]
    built.assert_equal_to_a_clean_build()


def test_dropped_and_damaged_tables_heal(built):
    clean = built.tables()  # one run has built them
    assert all(clean[name] for name in ("events", "sessions", "landing_pages"))
    built.warehouse.rows("DROP TABLE ga4_shop.sessions")
    built.warehouse.rows("DELETE FROM ga4_shop.base_events WHERE event_date = '2024-03-02'")
    built.sweep()
    assert built.loads()[1:] == ["20240302"]
    assert (kinds(built), built.tables()) == ([], clean)

    built.warehouse.rows("DROP SCHEMA ga4_shop CASCADE")
    built.sweep()
    assert (kinds(built), built.tables()) == ([], clean)


def test_nothing_loses_expired_days(built):
    built.expire(1)
    built.expire(2)
    before = built.tables()
    update = built.runtime.coordinator.update
    everything = frozenset(map(day, range(10)))
    for ask in (
        lambda state: controls.backfill(state, everything, reload=True),
        lambda state: controls.rebuild(state, "events"),
        lambda state: controls.request_tags(state, TagRequest(frozenset({"analytics_111"}))),
        lambda state: built.warehouse.rows("DELETE FROM _ga4flow.states"),
    ):
        runs = len(built.runs())
        update(ask)
        built.sweep()
        assert len(built.runs()) > runs
        assert built.tables() == before


@pytest.mark.parametrize("fate", ["expires", "shrinks"])
def test_a_shard_that_goes_during_its_own_run_keeps_its_stored_day(built, fate):
    before = built.tables()
    for number in (2, 3):
        built.store(number, built.latest[number])
    built.runtime.handlers.run_dataform(
        b'{"tags": ["ga4flow_sweep"], "dataset_id": "analytics_111"}'
    )
    if fate == "expires":
        built.expire(2)
    else:
        built.warehouse.rows("DELETE FROM analytics_111.events_20240302 WHERE rowid > 3")
    assert built.runtime.dataform.execute_next().state == "failed"
    assert built.tables() == before


def test_code_that_does_not_compile_runs_nothing_and_names_the_file(built):
    add_model(built.project, "typo", 'config { type: "table" }\nSELECT 1 FROM ${ref("sesions")}')
    built.play(4, SITE.export(day(4)))
    (alert,) = built.runtime.failures()
    assert alert.kind == "compile_error"
    assert "definitions/custom/typo.sqlx" in alert.cause
    assert "sesions" in alert.cause
    assert len(built.runs()) == 1

    model_file(built, "typo").unlink()
    built.sweep()
    built.assert_equal_to_a_clean_build()


def test_a_new_column_in_the_protected_model_stops_the_run_and_names_the_command(built):
    edit(model_file(built, "base_events"), "FALSE AS is_erased", "FALSE AS is_erased, 1 AS one")
    edit(model_file(built, "base_events"), "  TRUE\n", "  TRUE, NULL\n")
    built.play(4, SITE.export(day(4)))
    (alert,) = built.runtime.failures()
    assert "columns that includes/core/derived.js defines" in alert.advice
    assert len(built.runs()) == 1

    built.runtime.coordinator.update(controls.approve)
    built.sweep()
    assert kinds(built) == []
    assert built.rows("SELECT DISTINCT event_date FROM events WHERE one = 1") == [(day(4),)]


def test_a_tag_run_takes_its_assertions_along_and_never_reads_the_export(built):
    tagged = (
        'config {{ type: "{}", tags: ["ga4_hourly"] }}\nSELECT 1 AS n FROM ${{ref("{}")}} LIMIT 1'
    )
    add_model(built.project, "hourly", tagged.format("table", "sessions"))
    add_model(built.project, "hourly_check", tagged.format("assertion", "hourly"))
    built.runtime.handlers.run_dataform(b'{"tags": ["ga4_hourly"]}')
    built.runtime.drain()
    assert built.rows("SELECT n FROM hourly") == [(1,)]
    assert kinds(built) == ["assertion"]
    assert len(built.loads()) == 1


def test_a_model_with_a_unique_key_merges(small_pipeline):
    add_model(
        small_pipeline.project,
        "last_seen",
        """config { type: "incremental", uniqueKey: ["user"], tags: [ga4.dailyTag] }
        SELECT user_pseudo_id AS user, MAX(event_date) AS day FROM ${ref("events")} GROUP BY 1""",
    )
    small_pipeline.play(1, [event(1, "a"), event(1, "b")])
    small_pipeline.play(2, [event(2, "b")])
    assert small_pipeline.rows("SELECT * FROM last_seen ORDER BY user") == [
        ("a", day(1)),
        ("b", day(2)),
    ]


SHARD = "${ref(dataform.projectConfig.vars.GA4_TABLE)}"


def test_a_model_that_appends_the_shard_gets_each_day_of_a_backfill_once(small_pipeline):
    config = 'config { type: "incremental", tags: [ga4.dailyTag] }'
    add_model(small_pipeline.project, "raw", f"{config}\nSELECT event_date FROM {SHARD}")
    small_pipeline.play(1, [event(1)])
    for number in (2, 3):
        small_pipeline.store(number, [event(number)])
    small_pipeline.sweep()
    assert sorted(small_pipeline.rows("SELECT * FROM raw")) == [(f"2024030{n}",) for n in (1, 2, 3)]


def test_a_scheduled_model_on_the_shard_catches_up_on_every_changed_day(small_pipeline):
    sql = f"SELECT PARSE_DATE('%Y%m%d', event_date) AS session_date, 1 AS page_views FROM {SHARD}"
    model = PAGES.replace("ga4.dailyTag", '"weekly"').replace('${ref("sessions")}', f"({sql})")
    add_model(small_pipeline.project, "raw", model)
    for days in ({1: 1, 2: 1}, {3: 1, 4: 1, 2: 2}):
        for number, events in days.items():
            small_pipeline.store(number, [event(number)] * events)
        small_pipeline.sweep()
        small_pipeline.runtime.handlers.publish(small_pipeline.runtime.property, ["weekly"])
        small_pipeline.runtime.drain()
    assert sorted(small_pipeline.rows("SELECT * FROM raw")) == [
        (day(n), 1 + (n == 2)) for n in (1, 2, 3, 4)
    ]
    assert not small_pipeline.runtime.coordinator.read().requested


def test_a_textbook_incremental_is_rebuilt_when_an_earlier_day_changes(small_pipeline):
    add_model(
        small_pipeline.project,
        "textbook",
        """config { type: "incremental", tags: [ga4.dailyTag] }
        SELECT event_date, COUNT(*) AS n FROM ${ref("events")}
        ${when(incremental(), `WHERE event_date > (SELECT MAX(event_date) FROM ${self()})`)}
        GROUP BY event_date""",
    )
    small_pipeline.play(2, [event(2)])
    small_pipeline.play(3, [event(3)])
    assert len(small_pipeline.runs()) == 2
    small_pipeline.store(2, [event(2), event(2, "late")])
    small_pipeline.store(0, [event(0)])
    small_pipeline.sweep()
    assert [run["GA4_LOAD"] for run in small_pipeline.runs()[2:]] == ["true", "true", "false"]
    small_pipeline.assert_equal_to_a_clean_build()
