"""From a day's audit entry to its figures, through what `cdktf deploy` would put in the cloud.

The sinks, subscriptions, grants, archive and workflow are the synthesized ones. The functions call
the strict stand-ins with Google's clients. Dataform's compiler and the local engine do the rest.
"""

import json
from collections import Counter
from datetime import UTC, date, datetime
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from ga4flow.generator import Site
from ga4flow.local.bigquery import LocalBigQuery
from ga4flow.local.dataform import LocalDataform
from ga4flow.local.files.exports import read_exports
from ga4flow.local.shards import store_shard
from ga4flow.local.warehouse import Warehouse
from ga4flow_pipeline.config import read_config
from ga4flow_pipeline.log_entries import WrittenTable, completion_entry
from ga4flow_pipeline.shard import shard_table
from tests.cloud.audit_entries import FORMATS
from tests.cloud.pubsub_delivery import by_push, message
from tests.cloud.stand_ins.dataform import PROJECT_NUMBER
from tests.cloud.stand_ins.google import Google
from tests.cloud.stand_ins.local_backing import WorkingBigQuery, WorkingDataform
from tests.conftest import REPOSITORY
from tests.infra.iam import enforce
from tests.infra.routes import routed, subscribers
from tests.infra.served_archive import logged, serving_archive
from tests.infra.workflow_language import Raised
from tests.infra.workflow_runner import WorkflowRunner
from tests.models.generated import sessions_in
from tests.pipeline import add_model, make_project, only

pytestmark = pytest.mark.slow

CONFIG = f"""
project: acme-analytics
region: europe-west1
location: EU
late_after_hours: null
properties:
  shop: {{dataset: analytics_111, runner: functions}}
  blog:
    dataset: analytics_222
    runner: workflows
    # shop runs every core model, so blog needs only those that lead to its figures.
    {only()}"""
HOURLY_MODEL = """
config { type: "table", tags: ["ga4_hourly"] }
SELECT COUNT(*) AS events FROM ${ref("events")}
"""
FAILING_ASSERTION = """
config { type: "assertion", tags: ["audit"] }
SELECT MAX(event_date) AS day, 'is too early' AS problem FROM ${ref("events")}
"""
DAY, NEXT_DAY = date(2021, 1, 1), date(2021, 1, 2)
SITE = Site(seed=7, events_per_day=300)


class Deployment:
    """Plays GA4, the log router, Pub/Sub and Eventarc around a stack's functions and workflow."""

    def __init__(self, stack, warehouse: Warehouse, models: Path) -> None:
        self.stack, self.warehouse, self.config = stack, warehouse, stack.config
        config = stack.config
        self.google = Google(
            config,
            WorkingDataform(config.repository, LocalDataform(warehouse, models, config)),
            WorkingBigQuery(config.location, LocalBigQuery(warehouse)),
        )
        self.google.topics |= {
            each["name"]: [] for each in stack.of("google_pubsub_topic").values()
        }
        self.denied = enforce(self.google, stack)
        self.urls: dict[str, str] = {}
        self.executions: list[str] = []
        """What each execution of the workflow returned or raised."""
        self._workflow = WorkflowRunner(stack, self.google)
        self._workflow.let_runs_proceed = self._execute_runs
        self._log: list[dict] = []

    def export(self, file: Path) -> None:
        """Loads a day for each property, and logs the load in every form that BigQuery has."""
        (export,) = read_exports([file], print)
        for each in self.config.all_properties():
            with self.warehouse.transaction():
                now = datetime.now(UTC)
                store_shard(self.warehouse, each.dataset, export.table, export.query, now)
            written = WrittenTable(each.export_project, each.dataset, export.table)
            self._log += [entry(written) for entry in FORMATS]

    def schedule(self, tag: str) -> None:
        self.google.topics[self.config.run_topic].append(json.dumps({"tags": [tag]}).encode())

    def settle(self) -> list[str]:
        """Delivers and runs until all is quiet. Returns the property of each run that started."""
        dataform = self.google.dataform
        earlier = set(dataform.invocations)
        while self._deliver() or self._execute_runs():
            pass
        runs = (run for id, run in dataform.invocations.items() if id not in earlier)
        compiled = (dataform.compilations[run.compilation_result.split("/")[-1]] for run in runs)
        return sorted(each.code_compilation_config.schema_suffix for each in compiled)

    def _deliver(self) -> bool:
        """Delivers one log entry or message, if there is any."""
        if self._log:
            entry = self._log.pop(0)
            self._push(routed(self.stack, entry), entry)
            return True
        topic = next((name for name, waiting in self.google.topics.items() if waiting), None)
        if topic == self.config.property_named("blog").workflow_topic:
            event = self.google.topics[topic].pop(0)
            try:
                self.executions.append(self._workflow.deliver(event, datetime.now(UTC)))
            except Raised as raised:
                self.executions.append(str(raised.error))
        elif topic:
            path = f"projects/{self.config.project}/topics/{topic}"
            self._push(subscribers(self.stack, path), self.google.topics[topic].pop(0))
        return bool(topic)

    def _push(self, entry_points: list[str], content: dict | bytes) -> None:
        for each in entry_points:
            assert by_push(self.urls[each], message(content)) == 200, each

    def _execute_runs(self) -> bool:
        ended = list(iter(self.google.dataform.execute_next, None))
        for run in ended:
            # A log is named by its project's id, and the stand-in's runs by the number.
            name = run.name.replace(PROJECT_NUMBER, self.config.project)
            entry = completion_entry(name, succeeded=run.state.name == "SUCCEEDED")
            assert routed(self.stack, entry) == ["on_run_finished"]
            self._log.append(entry)
        return bool(ended)


@pytest.fixture
def deployment(synthesize, serve, build_once, tmp_path):
    path = make_project(tmp_path, CONFIG) / "ga4flow.yaml"
    add_model(tmp_path, "pulse", HOURLY_MODEL)
    stack = synthesize(read_config(path), path)
    with Warehouse.open(tmp_path / "warehouse.duckdb") as warehouse:
        deployment = Deployment(stack, warehouse, tmp_path / "dataform")
        google = serve(deployment.google.app)
        with serving_archive(stack, google, tmp_path, build_once) as deployment.urls:
            yield deployment


@pytest.fixture
def whole_day(tmp_path):
    """A day of Google's sample export, or a generated one where the sample is not at hand."""
    real = REPOSITORY.parent / f"shared/data/ga4-sample/{shard_table(DAY)}.parquet"
    return real if real.exists() else SITE.write(DAY, tmp_path)


def counted_in(*files: Path) -> dict:
    """Returns the figures that the tables must show, from the raw files and with no SQL."""
    columns = ["event_date", "event_name", "user_pseudo_id", "event_params"]
    rows = [row for file in files for row in pq.read_table(file, columns=columns).to_pylist()]
    return {
        "events": Counter((date.fromisoformat(r["event_date"]), r["event_name"]) for r in rows),
        "sessions": len(sessions_in(rows)),
        "page_views": sum(row["event_name"] in ("page_view", "screen_view") for row in rows),
    }


def shown_in(warehouse: Warehouse, property: str) -> dict:
    events = warehouse.rows(f"SELECT event_date, event_name FROM ga4_{property}.events")
    ((sessions, page_views),) = warehouse.rows(
        f"SELECT sum(sessions), sum(page_views) FROM ga4_reports_{property}.landing_pages"
    )
    return {"events": Counter(events), "sessions": sessions, "page_views": page_views}


def test_a_day_goes_from_its_audit_entry_to_its_figures_by_each_runner(
    deployment, whole_day, tmp_path
):
    warehouse, both = deployment.warehouse, ["blog", "shop"]

    def problems() -> list[dict]:
        return [each["jsonPayload"] for each in logged(tmp_path) if each["severity"] != "INFO"]

    def alerted(cause: str) -> list[str]:
        alerts = (each for each in problems() if each["event"] == "alert")
        return sorted(each["property"] for each in alerts if cause in each["cause"])

    # The entries of one load cost one run, and so do those of a re-export. No sweep helps.
    (tmp_path / "early").mkdir()
    early, next_day = tmp_path / "early" / whole_day.name, SITE.write(NEXT_DAY, tmp_path)
    pq.write_table(pq.read_table(whole_day).slice(0, 100), early)
    for file in (early, next_day, whole_day):
        deployment.export(file)
        assert deployment.settle() == both, [each["message"] for each in problems()]
    assert ["/workflowInvocations/" in each for each in deployment.executions] == [True] * 3
    expected = counted_in(whole_day, next_day)
    assert 0 < expected["sessions"] < expected["page_views"] < expected["events"].total()
    assert shown_in(warehouse, "shop") == expected
    assert shown_in(warehouse, "blog") == expected

    # The hourly message names no dataset and no table.
    deployment.schedule("ga4_hourly")
    assert deployment.settle() == both
    for each in both:
        assert warehouse.rows(f"FROM ga4_{each}.pulse") == [(expected["events"].total(),)]
    deployment.schedule("ga4flow_sweep")
    assert (deployment.settle(), problems()) == ([], [])

    # Dataform does not say which rows an assertion found, and its alert does.
    add_model(tmp_path, "recent", FAILING_ASSERTION)
    deployment.google.dataform.commit()
    deployment.schedule("audit")
    assert deployment.settle() == both
    assert alerted("2021-01-02, is too early") == both

    # A model that does not compile starts no run, and its alert names the file.
    add_model(tmp_path, "broken", "SELECT ${undefinedName}")
    deployment.google.dataform.commit()
    deployment.export(next_day)
    assert deployment.settle() == []
    assert alerted("definitions/custom/broken.sqlx: undefinedName is not defined") == both
    assert deployment.denied == []
