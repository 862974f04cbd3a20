"""status, backfill and the controls, on a local warehouse."""

import json
from pathlib import Path

import pytest

from ga4flow.cli.options import where
from ga4flow.steering.targets import Where
from tests.pipeline import (
    PAGES,
    add_model,
    edit,
    event,
    ga4flow,
    open_pipeline,
    query,
    write,
)

pytestmark = pytest.mark.slow

LOCAL = ("--warehouse", "ga4flow.duckdb")


def status(exit_code):
    output = ga4flow("status", *LOCAL, "--format", "json", exit_code=exit_code).stdout
    (found,) = json.loads(output)["properties"]
    assert found["needs_attention"] == bool(exit_code)
    return found


def days_built():
    return [row["d"] for row in query("SELECT session_date AS d FROM landing_pages ORDER BY d")]


def test_old_files_are_not_late_but_a_gap_needs_a_person_until_it_is_accepted(loaded):
    assert status(0)["newest_day"] == "2024-03-01"
    assert (
        "No export was given for 2024-03-02" in ga4flow("run", write(loaded, 3, [event(3)])).stdout
    )
    found = status(1)
    assert (found["missing"], found["due"], found["run"]) == (["2024-03-02"], [], None)
    assert [each["day"] for each in found["recent_exports"]] == ["2024-03-01", "2024-03-03"]
    assert "Missing       2024-03-02" in ga4flow("status", *LOCAL, exit_code=1).stdout

    ga4flow("accept", "2024-03-02", *LOCAL)
    assert status(0)["missing"] == []
    assert "not over" in ga4flow("accept", "2999-01-01", *LOCAL, exit_code=1).stderr


def test_a_paused_property_keeps_its_exports_for_later(loaded):
    ga4flow("pause", *LOCAL)
    assert "paused" in ga4flow("run", write(loaded, 2, [event(2, "b")])).stdout
    assert (status(0)["due"], days_built()) == (["2024-03-02"], ["2024-03-01"])
    ga4flow("resume", *LOCAL)
    assert (status(0)["due"], days_built()) == ([], ["2024-03-01", "2024-03-02"])


def test_parked_work_shows_its_cause_and_is_retried_by_command(small_project):
    uses_rates = PAGES.replace("AS pages", "* (SELECT rate FROM `finance.rates`) AS pages")
    add_model(small_project, "pages", uses_rates)
    with open_pipeline(small_project) as pipeline:
        pipeline.play(1, [event(1)])
        for _ in range(3):
            pipeline.sweep(hours=2)
    found = status(1)
    assert found["parked"] == ["2024-03-01"]
    assert found["last_failure"]["action"] == "ga4_shop.pages"
    assert "finance.rates" in found["last_failure"]["cause"]

    with open_pipeline(small_project) as pipeline:
        pipeline.warehouse.rows(
            "CREATE SCHEMA finance; CREATE TABLE finance.rates AS SELECT 3 AS rate"
        )
    ga4flow("retry", *LOCAL)
    assert status(0)["parked"] == []
    assert query("SELECT p.pages FROM pages AS p") == [{"pages": 3}]


def test_backfill_shows_the_cost_first_and_loads_from_before_the_start_date(small_project):
    edit(small_project / "ga4flow.yaml", "analytics_111", "analytics_111, start_date: 2024-03-03")
    with open_pipeline(small_project) as pipeline:
        for number in (-1, 0, 1, 2, 3):
            pipeline.store(number, [event(number, f"u{number}")])
        pipeline.runtime.coordinator.update(lambda state: state.approved_days.clear())
        pipeline.sweep()
    span = ("backfill", "--from", "2024-02-27", "--to", "2024-03-03", *LOCAL)

    estimate = ga4flow(*span, "--dry-run").stdout
    assert "no table for 2024-02-27" in estimate
    # Each row: event_date 10, event_timestamp 8, event_name 11, one parameter 23, the user 4 or 5.
    assert "4 days to load (2024-02-28 to 2024-03-02): 4 events, 225 bytes of export." in estimate
    assert "$0.00" in estimate
    assert days_built() == ["2024-03-03"]

    assert ga4flow(*span).stderr.splitlines() == [
        "2 of 4 days: 2024-03-01 to 2024-03-02",
        "4 of 4 days: 2024-02-28 to 2024-02-29",
    ]
    assert len(days_built()) == 5
    assert "nothing to load" in ga4flow(*span).stdout


def test_an_interrupted_backfill_goes_on(small_project, monkeypatch):
    with open_pipeline(small_project) as pipeline:
        for number in (0, 1):
            pipeline.store(number, [event(number, f"u{number}")])

    def interrupt(text):
        raise KeyboardInterrupt

    span = ("backfill", "--from", "2024-02-29", "--to", "2024-03-01", *LOCAL)
    with monkeypatch.context() as patch:
        patch.setattr("ga4flow.commands.backfill.note", interrupt)
        ga4flow(*span, exit_code=130)
    assert status(1)["due"] == ["2024-02-29"]
    assert "1 day to load (2024-02-29)" in ga4flow(*span).stdout
    assert days_built() == ["2024-02-29", "2024-03-01"]


def test_rebuild_takes_dependents_along_and_needs_no_export(loaded, tmp_path_factory, monkeypatch):
    add_model(loaded, "pages", PAGES)
    with open_pipeline(loaded) as pipeline:
        pipeline.sweep()
        pipeline.expire(1)
        pipeline.warehouse.rows("UPDATE ga4_shop.pages SET pages = 99")
    # From another folder, it still finds the config that the warehouse was run with.
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    far = ("--warehouse", loaded / "ga4flow.duckdb")
    assert "ga4_shop.pages" in ga4flow("rebuild", "sessions", *far).stdout
    assert query("SELECT p.pages FROM pages AS p", *far) == [{"pages": 1}]
    assert "could lose days" in ga4flow("rebuild", "base_events", *far, exit_code=1).stderr
    assert "Use one of" in ga4flow("rebuild", "sesions", *far, exit_code=1).stderr


def test_trigger_announces_an_export_or_runs_a_tag(loaded):
    add_model(loaded, "weekly", 'config { type: "table", tags: ["weekly"] }\nSELECT 1 AS n')
    with open_pipeline(loaded) as pipeline:
        pipeline.store(2, [event(2, "b")])
    assert "events_20240302" in ga4flow("trigger", *LOCAL).stdout
    assert days_built() == ["2024-03-01", "2024-03-02"]
    ga4flow("trigger", "--tag", "weekly", *LOCAL)
    assert query("SELECT n FROM weekly") == [{"n": 1}]
    assert "has the tag wekly" in ga4flow("trigger", "--tag", "wekly", *LOCAL, exit_code=1).stderr
    assert (
        "no events_20240309"
        in ga4flow("trigger", "--day", "2024-03-09", *LOCAL, exit_code=1).stderr
    )


def test_a_subfolder_finds_the_config_but_its_own_warehouse_never_steers_the_cloud(
    small_project, monkeypatch
):
    (small_project / "scratch").mkdir()
    monkeypatch.chdir(small_project / "scratch")
    options = {"config": None, "warehouse": None, "property": None}
    assert where(dict(options)) == Where(Path("../ga4flow.yaml"), None, None)
    Path("ga4flow.duckdb").touch()
    assert where(dict(options)) == Where(None, Path("ga4flow.duckdb"), None)
