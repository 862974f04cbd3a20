"""The app of `cdktf synth`, and how the stack changes with its config."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import BaseModel

from cdktf_app.archive import archive_digest
from cdktf_app.blueprint import Blueprint
from ga4flow_pipeline.config import Config, read_config
from ga4flow_pipeline.errors import Ga4flowError
from ga4flow_pipeline.model_settings.core_models import CoreModels
from ga4flow_project.files import deployed_files

ADDRESSES = Path(__file__).with_name("addresses.txt")
SMALLEST = """\
project: acme-analytics
region: europe-west1
location: EU
properties:
  shop:
    dataset: analytics_123456
"""


def test_a_wrong_config_stops_the_app_before_cdktf_is_imported(tmp_path):
    (tmp_path / "other.yaml").write_text(SMALLEST.replace("analytics_123456", '"123456"'))
    command = [sys.executable, "-X", "importtime", "-m", "cdktf_app"]
    environment = os.environ | {"GA4FLOW_CONFIG": "other.yaml"}
    ended = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert ended.returncode == 1
    assert ended.stderr.splitlines()[-1] == (
        'other.yaml:6: properties.shop.dataset is "123456". '
        "Use the export dataset's name, such as analytics_123456."
    )
    assert "jsii" not in ended.stderr


@pytest.mark.slow
def test_the_commands_and_the_blueprint_do_not_import_cdktf():
    modules = "ga4flow.cli, ga4flow.local.runtime, cdktf_app.federation, cdktf_app.bootstrap"
    script = f"import sys, {modules}; sys.exit('jsii' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("environment: pre-prod", ':7: environment is "pre-prod". Use up to 10 lower-case'),
        ("environment: integration", ":7: environment is"),
        ("  shop__staging: {dataset: analytics_2}", ":7: properties.shop__staging is not a valid"),
        ("readers: {reports: [a@example.com]}", 'readers.reports.0 is "a@example.com". Use user:'),
        ("operators: [allUsers]", ":7: operators.0 is"),
        ("developers: ['user:${var.x}@example.com']", ":7: developers.0 is"),
        ("monitoring: {emails: ['%{x}@example.com']}", ":7: monitoring.emails.0 is"),
        ("monitoring: {channels: ['#alerts']}", "Use the number that ends the channel's name"),
        (
            f"monitoring: {{emails: [a@example.com], channels: {list(range(16))}}}",
            "There are 17 emails and channels, and Cloud Monitoring allows 16.",
        ),
        ("scheduler_region: EU", ':7: scheduler_region is "EU". Use a region'),
        ("sweep_minutes: 7", ":7: sweep_minutes is 7. Use 5, 10"),
        ("schemas: {ga4_reports: user_level}", "schemas.ga4_reports is not a valid name"),
        ("schemas: {marts: everyone}", "Use reports or user_level"),
        (
            "  eu_shop: {dataset: analytics_2}\nschemas: {ga4_eu: reports}",
            "properties.eu_shop would write to ga4_eu_shop, which belongs to properties.shop",
        ),
        ("  blog: {dataset: ga4_shop}", "which belongs to properties.blog.dataset"),
        ("github: {repository_id: 1}", "Add remote_state: true."),
        (
            "remote_state: true\ngithub: {repository_id: 1, branch: \"a' || 'b\"}",
            "github.branch is",
        ),
        (
            "linked_repository: {url: 'https://me:s3cret@example.com/a.git', token_secret: t}",
            ":7: linked_repository.url: Use the HTTPS address with no token",
        ),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_fix(tmp_path, extra, message):
    (tmp_path / "ga4flow.yaml").write_text(SMALLEST + extra)
    with pytest.raises(Ga4flowError, match=r"ga4flow\.yaml:") as raised:
        read_config(tmp_path / "ga4flow.yaml")
    assert message in str(raised.value)
    assert "s3cret" not in str(raised.value)


@pytest.mark.parametrize(
    ("settings", "message"),
    [(None, "There is no"), ("{", "not valid JSON"), ('{"vars": []}', "must hold an object")],
)
def test_a_broken_dataform_json_is_named(smallest, tmp_path, settings, message):
    if settings:
        (tmp_path / "dataform.json").write_text(settings)
    with pytest.raises(Ga4flowError, match=message):
        deployed_files(tmp_path, smallest.config)


def test_the_full_example_has_every_option(full):
    used, known = set(), set()

    def visit(value) -> None:
        # core_models is one option, whose keys are the models' names.
        if isinstance(value, BaseModel) and not isinstance(value, CoreModels):
            used.update(value.model_fields_set)
            known.update(type(value).model_fields)
            value = dict(value)
        for each in value.values() if isinstance(value, dict) else ():
            visit(each)

    visit(full.config)
    assert known - used == set()


def test_each_build_names_its_archive_where_the_provider_reads_it_back(stack):
    for each in stack.of("google_cloudfunctions2_function").values():
        variables = each["build_config"]["environment_variables"]
        assert variables == {"GA4FLOW_DIGEST": archive_digest(stack.config)}


def test_each_project_has_its_own_local_state(smallest):
    path = smallest.json["terraform"]["backend"]["local"]["path"]
    assert path.endswith("/terraform.acme-analytics.ga4flow.tfstate")


def test_addresses_stay_as_they_are_in_peoples_state(smallest, full, bootstrap):
    """An address that changes is destroyed and made again. New ones can be added freely."""
    stacks = {"smallest": smallest, "full": full, "bootstrap": bootstrap}
    current = {f"{name} {address}" for name, each in stacks.items() for address in each.resources}
    # These are forgotten without being destroyed, and a step takes them over.
    for name, each in stacks.items():
        blocks = (each.folder / "removed.tf").read_text()
        for address in re.findall(r"from = (\S+)\s+lifecycle { destroy = false }", blocks):
            step = address.replace("google_project_iam_custom_role.", "terraform_data.role_")
            assert step in each.resources
            current.add(f"{name} {address}")
    assert set(ADDRESSES.read_text().splitlines()) - current == set()


def test_a_further_property_changes_nothing_of_the_first_ones(smallest, synthesize):
    settings = smallest.config.model_dump(mode="json", exclude_unset=True)
    settings["properties"]["blog"] = {"dataset": "analytics_7"}
    grown = synthesize(Config.model_validate(settings))

    def stored(stack, address: str) -> dict:
        return stack.resources[address] | {"depends_on": None}

    functions = smallest.of("google_cloudfunctions2_function")
    changed = {each for each in smallest.resources if stored(smallest, each) != stored(grown, each)}
    assert changed == {
        *(f"google_cloudfunctions2_function.{each}" for each in functions),
        "google_logging_project_sink.exports",
        "google_storage_bucket_object.archive",
        "terraform_data.models",
    }
    for added in grown.resources.keys() - smallest.resources.keys():
        assert added.endswith(("_blog", "analytics_7", "ga4_rollup"))


def test_a_destroy_has_no_way_to_delete_a_table_or_turn_an_api_off(stack):
    types = {address.partition(".")[0] for address in stack.resources}
    harmless = {"google_bigquery_dataset_iam_member", "google_bigquery_data_transfer_config"}
    assert {each for each in types if "bigquery" in each} <= harmless
    for step in stack.of("terraform_data").values():
        assert "when" not in step["provisioner"][0]["local-exec"]
    assert not any(
        each["disable_on_destroy"] for each in stack.of("google_project_service").values()
    )


def test_two_environments_share_no_name(smallest, full):
    def names(stack) -> set[str]:
        keys = ("name", "account_id", "repository_id", "display_name")
        resources = (body.get(key) for body in stack.resources.values() for key in keys)
        datasets = (json.loads(each)["name"] for each in stack.steps("dataset"))
        return {stack.folder.name, *filter(None, resources), *datasets}

    assert smallest.config.project == full.config.project
    assert {"ga4-table-updated-topic", "dataform-run-topic", "ga4_shop"} < names(smallest)
    assert names(smallest) & names(full) == set()


def test_no_property_can_take_another_environments_dataset():
    base = {"project": "acme-analytics", "region": "us-east1", "location": "US"}
    names = ["shop", "shop_", "shop_a", "a_shop", "a", "dev_a", "reports", "assertions"]
    properties = {name: {"dataset": f"analytics_{n}"} for n, name in enumerate(names)}
    datasets = [
        dataset.name
        for environment in (None, "a", "shop", "dev", "reports")
        for dataset in Blueprint(
            Config.model_validate(base | {"environment": environment, "properties": properties})
        ).datasets
    ]
    assert len(datasets) == len(set(datasets))


def test_the_longest_names_fit_googles_limits(full):
    config = full.config.model_copy(update={"project": "p" * 30, "environment": "e" * 10})
    blueprint = Blueprint(config)
    assert max(len(each.id) for each in blueprint.accounts) <= 30
    assert max(len(each.name) for each in blueprint.functions) <= 49
    assert len(config.resource_name("github")) <= 32
    assert len(config.terraform_bucket) <= 63
