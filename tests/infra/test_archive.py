"""The functions' archive, installed and served as Cloud Run would."""

import io
import json
import os
import subprocess
import sys
import sysconfig
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from google.cloud import dataform_v1 as api

from cdktf_app.archive import archive_digest, function_archive
from ga4flow_pipeline.config import read_config
from ga4flow_pipeline.config_values import Readers
from ga4flow_pipeline.log_entries import WrittenTable, completion_entry
from ga4flow_pipeline.services import Table
from tests.cloud.audit_entries import job_change
from tests.cloud.pubsub_delivery import by_push, message
from tests.cloud.stand_ins.google import Google
from tests.cloud.stand_ins.wire import ApiError
from tests.conftest import REPOSITORY
from tests.infra.iam import enforce
from tests.infra.log_query import selects
from tests.infra.monitoring import labelled
from tests.infra.served_archive import UV, archive_of, logged, serving_archive
from tests.infra.workflow_language import Raised
from tests.infra.workflow_runner import WorkflowRunner


@pytest.fixture
def google(full):
    return Google(full.config)


@pytest.fixture
def denied(full, google):
    return enforce(google, full)


@pytest.fixture
def url(full, google, denied, serve, build_once, tmp_path):
    with serving_archive(full, serve(google.app), tmp_path, build_once) as by_entry_point:
        yield by_entry_point


@pytest.mark.slow
def test_the_archive_serves_each_entry_point_under_its_own_grants(
    full, google, denied, url, tmp_path
):
    config, shop = full.config, full.config.property_named("shop")
    # The functions run on the real clock, and this config has a retention period.
    shard = f"events_{datetime.now(UTC) - timedelta(days=10):%Y%m%d}"
    google.bigquery.datasets["acme-analytics.analytics_123456"] = {shard: Table(1, 9, 9)}
    target = api.Target(database=shop.project, schema=shop.tables_dataset, name="base_events")
    store = {"relation_type": "INCREMENTAL_TABLE", "tags": [shop.daily_tag]}
    google.dataform.actions = [api.CompilationResultAction(target=target, relation=store)]
    google.topics[shop.workflow_topic] = turns = []
    workflow = WorkflowRunner(full, google)
    run_messages = google.topics[config.run_topic]

    load = job_change(WrittenTable(shop.project, shop.dataset, shard))
    assert by_push(url["on_export"], message(load)) == 200
    assert by_push(url["run_dataform"], message(run_messages.pop())) == 200
    workflow.ending = "FAILED"
    with pytest.raises(Raised, match="ended as FAILED"):
        workflow.deliver(turns.pop(), datetime.now(UTC))
    (run,) = google.dataform.invocations.values()
    assert run.invocation_config.service_account == config.runner_account
    compiled = google.dataform.compilations[run.compilation_result.rpartition("/")[2]]
    overrides = compiled.code_compilation_config
    assert (overrides.default_location, overrides.schema_suffix) == ("EU", "shop__staging")
    assert {job["location"] for job in google.bigquery.jobs} == {"EU"}

    failure = {"target": target, "state": "FAILED", "failure_reason": "Syntax error"}
    google.dataform.results = [api.WorkflowInvocationAction(**failure)]
    entry = completion_entry(run.name, succeeded=False)
    assert by_push(url["on_run_finished"], message(entry)) == 200

    sweep = full.of("google_cloud_scheduler_job")["sweep"]["pubsub_target"]["data"]
    assert by_push(url["run_dataform"], {"data": sweep}) == 200
    assert len(run_messages) == len(config.properties)
    assert by_push(url["run_dataform"], message(run_messages[0])) == 200

    google.fail("publish", ApiError(499, "Cancelled."))
    assert by_push(url["on_export"], message(load)) == 500
    assert denied == []

    # Monitoring sees what the functions really wrote.
    entries, policies = logged(tmp_path), full.of("google_monitoring_alert_policy")

    assert {each["jsonPayload"]["digest"] for each in entries} == {archive_digest(config)}
    assert [each["jsonPayload"].get("event") for each in entries].count("start") == len(url)

    def noticed(policy: str) -> list[dict]:
        match = policies[policy]["conditions"][0]["condition_matched_log"]
        return [labelled(match, each) for each in entries if selects(match["filter"], each)]

    counter = full.of("google_logging_metric")["alerts"]
    alerts = [labelled(counter, each) for each in entries if selects(counter["filter"], each)]
    assert ("shop", "failed") in [(each["property"], each["kind"]) for each in alerts]
    assert all(each["title"] for each in alerts)
    assert noticed("function_errors") == [{"function": "ga4flow-on-export-staging"}]
    metric = full.of("google_logging_metric")["sweeps"]
    assert len([each for each in entries if selects(metric["filter"], each)]) == 1
    assert f":user_{metric['name']}{{" in json.dumps(policies["sweep_stopped"])


def test_the_archive_holds_only_what_the_functions_need(full, tmp_path):
    with zipfile.ZipFile(archive_of(full)) as archive:
        names = archive.namelist()
        deployed = read_config(Path(archive.extract("ga4flow.yaml", tmp_path)))
    others = {name for name in names if not name.startswith("ga4flow_pipeline/")}
    assert others == {"main.py", "requirements.txt", "ga4flow.yaml"}
    for ours, theirs in zip(full.config.all_properties(), deployed.all_properties(), strict=True):
        assert ours.settings.model_copy(update={"readers": Readers()}) == theirs.settings
        assert (ours.location, ours.datasets) == (theirs.location, theirs.datasets)


def test_only_a_setting_that_the_functions_read_changes_the_archive(smallest):
    config = smallest.config
    readers = {"readers": Readers(reports=("group:a@example.com",))}
    assert function_archive(config.model_copy(update=readers)) == function_archive(config)
    assert function_archive(config.model_copy(update={"chunk_gib": 1.0})) != function_archive(
        config
    )
    assert archive_digest(config.model_copy(update={"chunk_gib": 1.0})) != archive_digest(config)


def test_the_requirements_are_those_of_the_lock_file():
    export = ["export", "--frozen", "--only-group", "functions", "--no-header", "--no-annotate"]
    locked = subprocess.check_output([UV, *export], cwd=REPOSITORY, text=True)
    assert locked == (REPOSITORY / "functions/requirements.txt").read_text(), (
        "Run `make requirements`."
    )


@pytest.mark.slow
def test_the_wheel_builds_the_same_archive(full, tmp_path):
    subprocess.run([UV, "build", "-q", "--wheel", "-o", tmp_path, REPOSITORY], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")
    script = """
import pathlib, sys
from cdktf_app.archive import function_archive
from ga4flow_pipeline.config import read_config
sys.stdout.buffer.write(function_archive(read_config(pathlib.Path(sys.argv[1]))))
"""
    # -S leaves out the .pth file that points to the checkout.
    paths = os.pathsep.join([str(tmp_path / "installed"), sysconfig.get_path("purelib")])
    command = [sys.executable, "-S", "-c", script, REPOSITORY / "examples/full.yaml"]
    built = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": paths})
    assert zipfile.is_zipfile(io.BytesIO(built))
    assert built == archive_of(full).read_bytes()
