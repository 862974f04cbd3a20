"""Days that have only an intraday file, through the real models."""

import json
import shutil
from datetime import UTC, datetime

import pytest

from ga4flow.local.files.exports import read_exports
from ga4flow_project.resources import CORE_MODELS
from tests.pipeline import CONFIG, add_model, day, event, ga4flow, open_pipeline, query, write

pytestmark = pytest.mark.slow

WAREHOUSE = ("--warehouse", "ga4flow.duckdb")


@pytest.fixture
def project(small_project):
    for name in ("events_live", "intraday_events"):
        path = f"definitions/intraday/{name}.sqlx"
        shutil.copy(CORE_MODELS / path, small_project / "dataform" / path)
    return small_project


def intraday(project, number, *users):
    rows = [event(number, user) for user in users]
    return write(project, number, rows, f"events_intraday_{day(number):%Y%m%d}.json")


def status(exit_code=0):
    shown = ga4flow("status", *WAREHOUSE, "--format", "json", exit_code=exit_code).stdout
    return json.loads(shown)["properties"][0]


def live():
    sql = "SELECT user_pseudo_id AS id, is_intraday FROM events_live ORDER BY event_date, id"
    return [tuple(row.values()) for row in query(sql)]


def test_a_day_is_loaded_once_the_files_show_it_overdue_and_its_daily_file_replaces_it(project):
    config = 'config { type: "table", tags: [ga4.dailyTag] }'
    shard = "${ref(dataform.projectConfig.vars.GA4_TABLE)}"
    ga4flow("run", intraday(project, 1, "a", "b", "c"))
    assert [each["title"] for each in status(exit_code=1)["incidents"]] == ["Days are in no table"]

    add_model(project, "raw", f"{config}\nSELECT user_pseudo_id FROM {shard}")
    shown = ga4flow("run", intraday(project, 4, "today")).output
    assert "From intraday files, until a daily one is given: 2024-03-01." in shown
    assert live() == [("a", False), ("b", False), ("c", False), ("today", True)]
    assert query("SELECT pages FROM landing_pages") == [{"pages": 3}]
    assert len(query("SELECT * FROM raw")) == 3
    assert status()["streamed"] == ["2024-03-01"]
    assert "Streamed      2024-03-01" in ga4flow("status", *WAREHOUSE).output
    assert json.loads(ga4flow("cost", "--format", "json").stdout)["month"]["events_per_day"] == 3

    ga4flow("run", write(project, 1, [event(1, "daily")]), intraday(project, 1, "left behind"))
    assert live() == [("daily", False), ("today", True)]
    assert status()["streamed"] == []

    # The live views are rebuilt once no intraday day is open, though no setting asks for them.
    ga4flow("run", write(project, 4, [event(4, "today")]))
    ga4flow("rebuild", "events_live", *WAREHOUSE)
    assert live() == [("daily", False), ("today", False)]


def test_with_the_setting_a_backlog_is_one_load(project):
    (project / "ga4flow.yaml").write_text(CONFIG + "streaming_only: true\n")
    with open_pipeline(project) as pipeline:
        for number in (1, 2):
            pipeline.runtime.store(*read_exports([intraday(project, number, "a")], print))
        pipeline.sweep()
        assert [run["GA4_TABLE"] for run in pipeline.runs()] == ["events_intraday_202403*"]
        assert pipeline.rows("SELECT event_date FROM events ORDER BY 1") == [(day(1),), (day(2),)]


def test_a_daily_file_replaces_the_day_that_the_file_before_it_has_just_loaded(project):
    (project / "ga4flow.yaml").write_text(CONFIG + "streaming_only: true\n")
    files = [intraday(project, 1, "a", "b"), write(project, 1, [event(1, "daily")])]
    with open_pipeline(project) as pipeline:
        exports = [export for file in files for export in read_exports([file], print)]
        assert [each.replaced_rows for each in pipeline.runtime.play_each(exports)] == [None, 2]
        assert pipeline.rows("SELECT user_pseudo_id FROM events") == [("daily",)]


def test_old_days_leave_the_live_views_although_no_intraday_table_comes_any_more(project):
    settings = "intraday: streaming\nprivacy: {retention_days: 30}\n"
    (project / "ga4flow.yaml").write_text(CONFIG + settings)
    with open_pipeline(project) as pipeline:
        pipeline.now = datetime(2024, 3, 3, tzinfo=UTC)
        pipeline.play(1, [event(1)])
        pipeline.runtime.store(*read_exports([intraday(project, 2, "a")], print))
        pipeline.runtime.play(*read_exports([intraday(project, 3, "a")], print))
        pipeline.play(2, [event(2)])
        assert len(pipeline.rows("SELECT * FROM events_live")) == 3

        pipeline.sweep(days=40)
        assert pipeline.runtime.failures() == []
        assert pipeline.rows("SELECT * FROM events_live") == []
        assert pipeline.rows("SELECT * FROM intraday_events") == []


def test_a_stored_intraday_events_with_fewer_columns_is_replaced(project):
    model = project / "dataform/definitions/intraday/intraday_events.sqlx"
    model.with_name("events_live.sqlx").unlink()
    current = model.read_text()
    model.write_text(current.replace("user_digest", "older_column"))
    (project / "ga4flow.yaml").write_text(CONFIG + "intraday: streaming\n")
    with open_pipeline(project) as pipeline:
        pipeline.play(1, [event(1, "daily")])
        pipeline.runtime.play(*read_exports([intraday(project, 2, "today")], print))
        assert pipeline.rows("SELECT COUNT(older_column) FROM intraday_events") == [(1,)]

        model.write_text(current)
        pipeline.sweep()
        assert pipeline.runtime.failures() == []
        assert pipeline.rows("SELECT COUNT(user_digest) FROM intraday_events") == [(1,)]
