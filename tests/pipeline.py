"""A user's project and its local pipeline, for tests that run real SQL."""

import json
import shutil
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
from click.testing import CliRunner

from ga4flow.cli import main
from ga4flow.engine import identifier
from ga4flow.export_schema import export_schema
from ga4flow.local.files.exports import read_exports
from ga4flow.local.query import query_property
from ga4flow.local.runtime import Runtime
from ga4flow.local.warehouse import Warehouse
from ga4flow.model_tests.exports import export_of_rows, export_of_table
from ga4flow.model_tests.spec import Event
from ga4flow_pipeline.config import read_config
from ga4flow_pipeline.coordinator import controls
from ga4flow_pipeline.messages import SWEEP_TAG
from ga4flow_pipeline.model_settings.core_models import CoreModels
from ga4flow_pipeline.shard import shard_table
from ga4flow_project.resources import CORE_MODELS

CONFIG = """\
project: acme-analytics
region: europe-west1
location: EU
properties:
  shop: {dataset: analytics_111}
"""

PAGES = """\
config { type: "incremental", tags: [ga4.dailyTag], bigquery: { partitionBy: "session_date" } }
js { const days = ga4.changedDays(ctx, "session_date"); }
pre_operations { ${days.begin} }
SELECT session_date, SUM(page_views) AS pages
FROM ${ref("sessions")} WHERE ${days.filter} GROUP BY session_date
post_operations { ${days.commit} }
"""

UP_TO_EVENTS = ("sources/*", "privacy/*", "staging/base_events.sqlx", "core/events.sqlx", "zz_*")
"""The files of `definitions/` on the path from an export to `events`."""

SMALL_SESSIONS = """\
config { type: "incremental", tags: [ga4.dailyTag], bigquery: { partitionBy: "session_date" } }
js { const days = ga4.changedDays(ctx, "session_date"); }
pre_operations { ${days.begin} }
SELECT
  session_key,
  event_date AS session_date,
  user_pseudo_id,
  COUNTIF(event_name = 'page_view') AS page_views
FROM ${ref("events")} WHERE ${days.inputs("event_date")} GROUP BY 1, 2, 3
post_operations { ${days.commit} }
"""
"""Stands in for the real `sessions`, with one row for each session and day."""

SMALL_REPORT = PAGES.replace("tags:", "schema: ga4.reports, tags:")
"""Stands in for the real `landing_pages`, with one row for each day."""

SESSION_MODELS = ("session_days", "touches", "commerce_events", "sessions", "landing_pages")


def only(*models):
    """Returns the config's line that turns off every core model but these and `SESSION_MODELS`.

    Those take little over half the time of all. Use it where `small_project` has too little.
    """
    off = [name for name in CoreModels.model_fields if name not in (*SESSION_MODELS, *models)]
    return f"core_models: {json.dumps(dict.fromkeys(off, False))}\n"


def day(number):
    return date(2024, 2, 29) + timedelta(days=number)


def event(number, user="u1", at="10:00", **rest):
    moment = datetime.combine(day(number), time.fromisoformat(at))
    return Event(at=moment, user=user, **rest).export_row()


def write(folder, number, rows, name=None):
    """Writes an Arrow table as Parquet, and a list of rows as JSON."""
    folder.mkdir(parents=True, exist_ok=True)
    is_arrow = isinstance(rows, pa.Table)
    path = folder / (name or shard_table(day(number)) + (".parquet" if is_arrow else ".json"))
    if is_arrow:
        pq.write_table(rows, path)
    else:
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def make_project(folder, config=CONFIG):
    shutil.copytree(CORE_MODELS, folder / "dataform")
    (folder / "ga4flow.yaml").write_text(config)
    return folder


def make_small_project(folder, config=CONFIG):
    """Makes a project with the real models up to `events`, and two tiny ones after it.

    A day takes a sixth of the time of all core models, so use it to test anything but those.
    """
    definitions = make_project(folder, config) / "dataform/definitions"
    for path in later_models(folder) - {*definitions.glob("custom/*")}:
        path.unlink()
    shutil.rmtree(folder / "dataform/tests")
    (definitions / "core/sessions.sqlx").write_text(SMALL_SESSIONS)
    (definitions / "reporting/landing_pages.sqlx").write_text(SMALL_REPORT)
    return folder


def later_models(project):
    """Returns the files of `definitions/` that `events` does not need."""
    definitions = project / "dataform/definitions"
    needed = {path for pattern in UP_TO_EVENTS for path in definitions.glob(pattern)}
    return {*definitions.rglob("*.*")} - needed


@contextmanager
def without_later_models(project):
    texts = {path: path.read_bytes() for path in later_models(project)}
    for path in texts:
        path.unlink()
    try:
        yield
    finally:
        for path, text in texts.items():
            path.write_bytes(text)


def copy_project(source, folder):
    """Copies a project, and points its warehouse at the copy's config."""
    shutil.copytree(source, folder, dirs_exist_ok=True)
    with Warehouse.open(folder / "ga4flow.duckdb", create=False) as warehouse:
        for name, stored in warehouse.properties().items():
            warehouse.save_property(name, replace(stored, config=folder / "ga4flow.yaml"))
    return folder


def add_model(project, name, text):
    (project / f"dataform/definitions/custom/{name}.sqlx").write_text(text)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def ga4flow(*arguments, exit_code=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def query(sql, *options):
    return json.loads(ga4flow("query", sql, "--format", "json", *options).stdout)


def _export(folder, number, rows):
    """Only a table of another schema than the export's is read as a user's file would be."""
    folder.mkdir(exist_ok=True)
    if not isinstance(rows, pa.Table):
        return export_of_rows(day(number), rows, folder)
    if rows.schema == export_schema():
        return export_of_table(day(number), rows, folder)
    (export,) = read_exports([write(folder, number, rows)], print)
    return export


class Pipeline:
    def __init__(self, project, warehouse):
        self.project = project
        self.now = datetime(2025, 1, 1, tzinfo=UTC)
        file = project / "ga4flow.yaml"
        self.runtime = Runtime(warehouse, read_config(file), "shop", file, lambda: self.now)
        self.warehouse = warehouse
        self.latest = {}
        self.earlier_runs = []
        """The vars of the runs that built a copied warehouse."""

    def store(self, number, rows):
        self.latest[number] = rows
        self.runtime.store(_export(self.project / "exports", number, rows))

    def play(self, number, rows):
        self.store(number, rows)
        self.runtime.announce(day(number))
        self.runtime.drain()

    def sweep(self, **later):
        self.now += timedelta(**later)
        self.runtime.handlers.publish(self.runtime.property, [SWEEP_TAG])
        self.runtime.drain()

    def expire(self, number):
        self.warehouse.rows(f"DROP TABLE analytics_111.{shard_table(day(number))}")

    def rows(self, sql):
        return list(query_property(self.warehouse, "shop", sql))

    def runs(self):
        """Returns the vars of each run so far."""
        dataform = self.runtime.dataform
        runs = dataform.invocations_since(self.now)
        own = [dataform.compilation(run.compilation).request.vars for run in runs]
        return self.earlier_runs + own

    def loads(self):
        return [each["GA4_DAYS"] for each in self.runs() if each["GA4_LOAD"] == "true"]

    def tables(self):
        found = {}
        for dataset in ("ga4_shop", "ga4_reports_shop"):
            for name in self.warehouse.relations(dataset):
                query = f"SELECT to_json(t) FROM {identifier(dataset, name)} AS t"
                found[name] = Counter(self.warehouse.rows(query))
        return found

    def assert_equal_to_a_clean_build(self):
        assert self.runtime.failures() == []
        self.assert_equal_to(self.clean_tables())

    def clean_tables(self):
        """Returns the tables of one clean build from the latest export of each day."""
        with open_pipeline(self.project, "clean.duckdb", is_last=True) as clean:
            clean.now = self.now
            for number, rows in self.latest.items():
                clean.store(number, rows)
            if len({day(number).replace(day=1) for number in self.latest}) > 1:
                # A backfill takes a run for each month, and the later models need only one.
                with without_later_models(self.project):
                    clean.sweep()
            loads = len(clean.runs())
            clean.sweep()
            if len(clean.runs()) > loads + 1:  # any further run was an increment
                clean.runtime.coordinator.update(lambda state: controls.rebuild(state, "events"))
                clean.sweep()
            assert clean.runtime.failures() == []
            tables = clean.tables()
        for file in self.project.glob("clean.duckdb*"):
            file.unlink()
        return tables

    def assert_equal_to(self, expected):
        actual = self.tables()
        filled = {"events", "sessions", "landing_pages"}
        assert actual.keys() == expected.keys() >= filled
        for name, rows in expected.items():
            assert rows or name not in filled, name
            extra, lacking = actual[name] - rows, rows - actual[name]
            assert (list(extra)[:2], list(lacking)[:2]) == ([], []), name


@contextmanager
def open_pipeline(project, name="ga4flow.duckdb", *, is_last=False):
    """`is_last` says that nobody opens the file again, so its tables need no compressing."""
    with Warehouse.open(project / name) as warehouse:
        if is_last:
            warehouse.rows("PRAGMA disable_checkpoint_on_shutdown")
        yield Pipeline(project, warehouse)
