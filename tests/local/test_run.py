import gzip
import json
import re
import signal
import subprocess
import sys

import duckdb
import pyarrow as pa
import pytest

from ga4flow.generator import Site
from ga4flow.local.files.exports import read_exports
from ga4flow.local.runtime import Runtime
from ga4flow.local.setup import DEFAULT_PROPERTY
from ga4flow.local.warehouse import Warehouse, connect
from ga4flow_pipeline.config import read_config
from ga4flow_pipeline.errors import Ga4flowError
from ga4flow_project import locating
from tests.pipeline import (
    CONFIG,
    add_model,
    day,
    event,
    ga4flow,
    make_small_project,
    only,
    open_pipeline,
    query,
    write,
)

TWO_PROPERTIES = CONFIG + "  blog: {dataset: analytics_222}\n"


def users(*options):
    rows = query("SELECT user_pseudo_id AS id FROM sessions ORDER BY id", *options)
    return [row["id"] for row in rows]


def planned(*paths):
    """Returns each export's day and row count, and the notes."""
    notes = []
    exports = read_exports(paths, notes.append)
    with connect() as connection:
        sizes = [(each.day, len(connection.sql(each.query).fetchall())) for each in exports]
    return sizes, notes


@pytest.mark.slow
def test_with_no_config_it_continues_one_warehouse(tmp_path, monkeypatch):
    installed = make_small_project(tmp_path / "installed")
    monkeypatch.setattr(locating, "CORE_MODELS", installed / "dataform")
    monkeypatch.chdir(tmp_path)
    ga4flow("run", write(tmp_path / "a", 1, [event(1, "a"), event(1, "b"), event(1, "c")]))
    later = [write(tmp_path / "b", 2, [event(2, "d")]), write(tmp_path / "b", 1, [event(1, "e")])]
    result = ga4flow("run", *later)
    assert "a re-export of 3 events" in result.stderr
    assert "2 days: 2024-03-01 to 2024-03-02" in result.stdout
    assert users() == ["d", "e"]


@pytest.mark.slow
def test_json_and_parquet_give_the_same_tables(small_pipeline):
    table = Site(events_per_day=200).export(day(1))
    sparse = [{k: v for k, v in row.items() if v not in (None, [])} for row in table.to_pylist()]
    small_pipeline.runtime.play(*read_exports([write(small_pipeline.project, 1, sparse)], print))
    small_pipeline.latest[1] = table
    small_pipeline.assert_equal_to_a_clean_build()


@pytest.mark.slow
def test_no_core_model_but_the_rollup_names_another_propertys_datasets(project):
    file = project / "ga4flow.yaml"
    file.write_text(TWO_PROPERTIES)
    add_model(project, "astray", 'config { type: "table" }\nSELECT * FROM ga4_reports_shop.cohorts')
    with Warehouse.open(project / "ga4flow.duckdb") as warehouse:
        actions = Runtime(warehouse, read_config(file), "blog", file).graph()

    def naming(datasets):
        return {each.table for each in actions if re.search(datasets, json.dumps(each.compiled))}

    assert naming(r"ga4\w*_blog|analytics_222") == {each.table for each in actions} > {"cohorts"}
    assert naming(r"ga4\w*_shop|analytics_111") - {"rollup"} == {"astray"}


@pytest.mark.slow
def test_two_properties_never_touch_each_others_tables(project):
    (project / "ga4flow.yaml").write_text(TWO_PROPERTIES + only("channels_daily", "rollup"))
    add_model(
        project, "blog_only", 'config { type: "table", tags: ["analytics_222"] }\nSELECT 1 AS n'
    )
    ga4flow("run", write(project / "a", 1, [event(1, "shopper")]), "--property", "shop")
    with open_pipeline(project) as pipeline:
        before = pipeline.tables()
    ga4flow("run", write(project / "b", 1, [event(1, "reader")]), "--property", "blog")

    with open_pipeline(project) as pipeline:
        assert pipeline.tables() == before
    assert "blog_only" not in before
    assert users("--property", "blog") == ["reader"]
    assert query("SELECT n FROM blog_only", "--property", "blog") == [{"n": 1}]
    rolled_up = query(
        "SELECT property, sessions FROM properties_daily ORDER BY 1", "--property", "shop"
    )
    assert rolled_up == [{"property": "blog", "sessions": 1}, {"property": "shop", "sessions": 1}]
    assert "blog, shop" in ga4flow("query", "SELECT 1", exit_code=1).stderr


def test_an_unknown_property_is_refused_before_anything_is_written(small_project):
    result = ga4flow("run", write(small_project, 1, [event(1)]), "--property", "shpo", exit_code=1)
    assert "no property named 'shpo'. Use --property with one of: shop." in result.stderr
    assert not (small_project / "ga4flow.duckdb").exists()


def test_a_folder_skips_no_file_without_saying_so(tmp_path):
    write(tmp_path / "sub [1]", 2, [event(2)])
    write(tmp_path, 1, [event(1)])
    others = [
        "pseudonymous_users_20240301.json",
        "users_20240301.json",
        "events_20240301.json.bak",
        "._events.json",
    ]
    for name in others:
        write(tmp_path, 1, [event(1)], name)
    (tmp_path / "notes.txt").write_text("[1] See event_name in the export.")
    others.append("notes.txt")
    exports, notes = planned(tmp_path)
    assert exports == [(day(1), 1), (day(2), 1)]
    assert all(any(name in note for note in notes) for name in others)


@pytest.mark.parametrize(
    ("names", "exports"),
    [
        (["events_20240301-000000000000.json", "events_20240301-000000000001.json"], [2]),
        (["events_20240301000000000000.json", "events_20240301000000000001.json"], [2]),
        (["000000000000.json", "000000000001.json"], [2]),
        (["data_0.json", "data_1.json"], [2]),
        (["part-0-a1.json", "part-1-b2.json"], [2]),
        (["Events_20240301-000.JSON", "Events_20240301-001.JSON"], [2]),
        (["results-20240305-090101.json", "results-20240305-091500.json"], [1, 1]),
        (["events_20240301.json", "events_20240301_v2.json"], [1, 1]),
        (["events_20240301 (1).json", "events_20240301 (2).json"], [1, 1]),
    ],
)
def test_numbered_parts_are_one_export_and_copies_are_two(tmp_path, names, exports):
    for name in names:
        write(tmp_path, 1, [event(1, name)], name)
    assert planned(tmp_path)[0] == [(day(1), rows) for rows in exports]


@pytest.mark.parametrize("name", ["march.json", "events_20240301_20240302.json"])
def test_a_file_not_named_for_one_day_is_split_by_its_rows(tmp_path, name):
    write(tmp_path, 1, [event(2), event(1), event(2, "b")], name)
    assert planned(tmp_path)[0] == [(day(1), 1), (day(2), 2)]


@pytest.mark.slow
def test_a_stray_row_in_a_file_of_other_days_does_not_replace_its_day(small_project):
    ga4flow("run", write(small_project, 1, [event(1, user) for user in "abc"]))
    result = ga4flow(
        "run", write(small_project, 2, [event(1, "x"), event(2, "y")], "m.json"), exit_code=1
    )
    local = ("--warehouse", "ga4flow.duckdb")
    assert "`ga4flow approve 2024-03-01 --warehouse ga4flow.duckdb`" in result.stderr
    ga4flow("approve", *local, exit_code=1)
    ga4flow("accept", "2024-03-01", *local)
    assert users() == ["a", "b", "c", "y"]

    reload = ("backfill", "--from", "2024-03-01", "--to", "2024-03-01", "--reload")
    ga4flow(*reload, *local, exit_code=1)
    assert users() == ["a", "b", "c", "y"]
    ga4flow("approve", "2024-03-01", *local)
    assert users() == ["x", "y"]


def test_a_folder_for_each_table_names_its_parts(tmp_path):
    for folder in ("events_20240301", "users_20240301"):
        for part in ("000.json", "001.json"):
            write(tmp_path / folder, 1, [{"event_name": "undated", "event_params": []}], part)
    exports, notes = planned(tmp_path)
    assert exports == [(day(1), 2)]
    assert sum("not an events table" in note for note in notes) == 2


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["events_20240301-000.json", "events_20240301-002.json"], "lacks part 1"),
        (["all-000000000001.json", "all-000000000002.json"], "lacks part 0"),
        (["events_20240301_am.json", "events_20240301_pm.json"], "share few events or none"),
    ],
)
def test_files_that_may_be_only_some_of_a_day_are_refused(tmp_path, names, message):
    for hour, name in enumerate(names):
        write(tmp_path, 1, [event(1, at=f"1{hour}:00")], name)
    with pytest.raises(Ga4flowError, match=message):
        planned(tmp_path)


def test_a_file_that_was_converted_on_the_way_gets_a_note(tmp_path):
    assert planned(write(tmp_path, 1, [event(1)]))[1] == []
    odd = event(1, session=None) | {"ga_session_id": 1, "event_timestamp": 5}
    keys, sessions, times = planned(write(tmp_path, 1, [odd]))[1]
    assert "left out ga_session_id" in keys
    assert ("no ga_session_id" in sessions, "microseconds" in times) == (True, True)


@pytest.mark.slow
def test_models_that_cannot_work_as_written_are_pointed_out(small_project):
    add_model(small_project, "untagged", 'config { type: "table" }\nSELECT 1 AS n')
    config = 'config {{ type: "table", tags: [ga4.dailyTag], bigquery: {{ {} }} }}\n'
    add_model(small_project, "child", config.format("") + 'SELECT n FROM ${ref("untagged")}')
    add_model(small_project, "by_text", config.format('partitionBy: "d"') + "SELECT '2024' AS d")
    result = ga4flow("run", write(small_project, 1, [event(1)]), exit_code=1)
    assert "Nothing runs ga4_shop.untagged" in result.stdout
    assert "It refs ga4_shop.untagged, which no tag has run yet" in result.stderr
    assert "cannot partition by d, which is STRING" in result.stderr


def test_json_as_editors_and_tools_save_it(tmp_path):
    lines = [json.dumps(event(1, user)) for user in "ab"]
    saved = {
        "a.json": ("\ufeff" + "\r\n\r\n".join(lines)).encode(),
        "b.jsonl.gz": gzip.compress("\n".join(lines).encode()),
        "c.JSON": f"[{','.join(lines)}]".encode(),
    }
    for name, content in saved.items():
        (tmp_path / name).write_bytes(content)
    assert planned(tmp_path)[0] == [(day(1), 2)] * 3


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("events_20240301.parquet", b"PAR1 and no more", "cannot be read"),
        ("events_20240301.json", b'{"event_name": "a"}\n{"event_na', "Malformed JSON"),
        ("events_20240301.json", b"", "has no rows"),
        ("events_20240301.json", b'{"colour": "red"}', "not a GA4 events export"),
        ("events_20240301.json", json.dumps(event(9)).encode(), "2024-03-09"),
        ("clicks.json", b'{"event_name": "a", "event_params": []}', "its name gives no day"),
        ("events_20240301.csv", b"event_name\na", "bq extract"),
        ("events_20240301.parquet", pa.table({"colour": ["red"]}), "it has no event_name"),
        (
            "events_20240301.parquet",
            pa.table({"event_name": ["a"], "event_timestamp": [1], "event_params": ["[]"]}),
            "has event_params as varchar",
        ),
        ("absent.json", None, "does not exist"),
    ],
)
def test_a_broken_file_is_named_with_its_cause(tmp_path, name, content, message):
    if isinstance(content, bytes):
        (tmp_path / name).write_bytes(content)
    elif content:
        write(tmp_path, 1, content, name)
    with pytest.raises(Ga4flowError, match=message) as raised:
        planned(tmp_path / name)
    assert name in str(raised.value)
    assert "\n" not in str(raised.value)


@pytest.mark.slow
def test_a_reexport_with_a_bad_value_loses_nothing(loaded):
    bad = write(loaded, 1, [event(1, "new"), event(1) | {"batch_page_id": "soon"}])
    (line,) = ga4flow("run", bad, exit_code=1).stderr.splitlines()
    assert "events_20240301.json cannot be read" in line
    assert '"soon"' in line
    assert users() == ["kept"]
    assert query("SELECT user_pseudo_id AS id FROM events_20240301") == [{"id": "kept"}]


@pytest.mark.slow
def test_a_model_that_cannot_run_faithfully_is_refused_by_name(small_project):
    sql = 'SELECT ST_ASTEXT(ST_GEOGPOINT(1, page_views)) AS p FROM ${ref("sessions")}'
    add_model(small_project, "places", 'config { type: "table", tags: [ga4.dailyTag] }\n' + sql)
    result = ga4flow("run", write(small_project, 1, [event(1)]), exit_code=1)
    assert result.stderr.count("Error:") == 1
    assert "custom/places.sqlx:2: " in result.stderr
    assert "GEOGRAPHY" in result.stderr
    assert users() == ["u1"]


def test_a_file_that_is_no_warehouse_is_left_alone(small_project):
    file = write(small_project, 1, Site(events_per_day=30).export(day(1)))
    content = file.read_bytes()
    assert "as a warehouse" in ga4flow("run", file, "--warehouse", file, exit_code=1).stderr
    assert file.read_bytes() == content


@pytest.mark.slow
def test_a_warehouse_in_use_or_of_a_later_format_is_refused(small_project):
    file = write(small_project, 1, [event(1)])
    with open_pipeline(small_project):
        command = [sys.executable, "-m", "ga4flow", "run", file]
        other = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (other.returncode, "in use by another program" in other.stderr) == (1, True)

    with duckdb.connect("ga4flow.duckdb") as connection:
        connection.execute("UPDATE _ga4flow.format SET version = 99")
    assert "Upgrade ga4flow" in ga4flow("run", file, exit_code=1).stderr


INTERRUPT = """
import os, signal, sys
from ga4flow.cli import main
from ga4flow.engine import Engine

# A test that runs in the background inherits an ignored SIGINT.
signal.signal(signal.SIGINT, signal.default_int_handler)
real = Engine.run
def run(self, script):
    if "INSERT INTO `acme-analytics.ga4_shop.sessions`" in script:
        os.kill(os.getpid(), int(sys.argv[1]))
    real(self, script)
Engine.run = run
main(["run", "files"])
"""


@pytest.mark.slow
@pytest.mark.parametrize(("stop", "exit_code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_run_stopped_between_two_models_is_finished_by_the_next(small_project, stop, exit_code):
    for number, user in ((1, "a"), (2, "b")):
        write(small_project / "files", number, [event(number, user)])
    command = [sys.executable, "-c", INTERRUPT, str(int(stop))]
    stopped = subprocess.run(command, capture_output=True, text=True, check=False)
    assert stopped.returncode == exit_code, stopped.stderr
    assert "Traceback" not in stopped.stderr

    assert "not finished for 2024-03-02" in ga4flow("query", "SELECT 1").stderr
    assert "ga4flow retry" in ga4flow("status", "--warehouse", "ga4flow.duckdb", exit_code=1).stdout
    ga4flow("run", write(small_project, 20, [event(20, "c")]))
    assert users() == ["a", "b", "c"]


def test_the_demo_writes_exports_and_replaces_none(tmp_path):
    write_them = ("demo", "--days", 2, "--events", 20, "--exports", tmp_path / "generated")
    assert "ga4flow run" in ga4flow(*write_them).stdout
    first, second = sorted((tmp_path / "generated").iterdir())
    assert (first.name, second.name) == ("events_20260105.parquet", "events_20260106.parquet")
    first.write_text("real")
    assert "is not empty" in ga4flow(*write_them, exit_code=1).stderr
    assert first.read_text() == "real"


@pytest.mark.slow
def test_the_demo_runs(project, monkeypatch):
    # ZetaSQL analyses every model again for each name of a property, so it takes a common one.
    monkeypatch.setattr("ga4flow.commands.demo.PROPERTY", DEFAULT_PROPERTY)
    output = ga4flow("demo", "--days", 2, "--events", 100).stdout
    assert "landing_page" in output
    report = (project / "demo.report.html").resolve()
    assert output.split()[-1] == report.as_uri()
    assert report.read_text("utf-8").count('events, re-exported"') == 1
    assert query(
        "SELECT COUNT(DISTINCT event_date) AS n FROM events", "--warehouse", "demo.duckdb"
    ) == [{"n": 2}]


@pytest.mark.slow
def test_the_demo_keeps_out_of_real_data(loaded):
    assert "real data" in ga4flow("demo", "--warehouse", "ga4flow.duckdb", exit_code=1).stderr
