"""Real Terraform and checkov on the synthesized stacks. Nothing here reaches Google.

TERRAFORM_BINARY_NAME names the command, as it does for CDKTF. Where only one version of the main
provider is to be had, and no beta, GA4FLOW_TEST_PROVIDER names that version.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from itertools import chain
from pathlib import Path

import pytest

from cdktf_app.workflow_source import workflow_source
from tests.conftest import REPOSITORY
from tests.infra.synthesized import PROJECT_NUMBER

pytestmark = pytest.mark.slow

CHECKOV = "checkov==3.4.5"
CHECKS = Path(__file__).with_name("terraform")
NOTE = 'printf "%s\\n" "$0" >> steps.log'
AGENT = f"service-{PROJECT_NUMBER}@gcp-sa-mock.iam.gserviceaccount.com"
LESS_OVERHEAD = {
    "GOGC": "800",
    "GOMEMLIMIT": "1GiB",
    "GOMAXPROCS": "1",
    "GODEBUG": "cpu.all=off,asyncpreemptoff=1",
    "TF_DISABLE_PLUGIN_TLS": "1",
}
"""Spares Terraform and its provider garbage collection, idle threads and encrypting their socket.

Where they are emulated, vector instructions and signals are slow too.
"""
MOCKED_BETA = f"""
mock_provider "google-beta" {{
  mock_resource "google_project_service_identity" {{
    defaults = {{ email = "{AGENT}" }}
  }}
}}
"""
RUN = """
run "{name}" {{
  module {{ source = "./{name}" }}
  providers = {{ {providers} }}
{asserts}}}
"""
ASSERT = """\
  assert {{
    condition     = alltrue(values(output.{output}))
    error_message = jsonencode(output.{output})
  }}
"""


@pytest.fixture
def terraform(tmp_path):
    command = shutil.which(os.environ.get("TERRAFORM_BINARY_NAME", "terraform"))
    if not command:
        assert "TERRAFORM_BINARY_NAME" not in os.environ
        pytest.skip("terraform is not on the PATH, and TERRAFORM_BINARY_NAME is not set")
    # With a token, the provider looks for no other credentials.
    environment = os.environ | {"CHECKPOINT_DISABLE": "1", "GOOGLE_OAUTH_ACCESS_TOKEN": "none"}
    environment |= LESS_OVERHEAD

    def terraform(*arguments: str) -> str:
        words = [command, f"-chdir={tmp_path}", *arguments, "-no-color"]
        ended = subprocess.run(words, env=environment, capture_output=True, text=True)
        assert ended.returncode == 0, ended.stdout + ended.stderr
        return ended.stdout

    return terraform


def without_beta(stack: dict, version: str) -> dict:
    """Swaps each beta resource for a built-in one, which keeps its references and its order."""
    stack["terraform"]["required_providers"] = {"google": {"source": "google", "version": version}}
    stack["provider"].pop("google-beta", None)
    resources, renamed = stack["resource"], {}
    # The main provider has this resource too.
    for body in resources.get("google_bigquery_dataset_iam_member", {}).values():
        del body["provider"]
    for type, bodies in list(resources.items()):
        if any(body.get("provider") == "google-beta" for body in bodies.values()):
            for id, body in resources.pop(type).items():
                assert body.pop("provider") == "google-beta"
                ordering = {
                    key: body.pop(key) for key in ("depends_on", "lifecycle") if key in body
                }
                stand_in = ordering | {"input": body | {"email": AGENT}}
                resources["terraform_data"][f"beta_{id}"] = stand_in
                renamed[f"{type}.{id}"] = f"terraform_data.beta_{id}"
    text = re.sub(r"\w+\.[\w-]+", lambda found: renamed.get(found[0], found[0]), json.dumps(stack))
    return json.loads(re.sub(r"(terraform_data\.beta_\w+)\.email", r"\1.output.email", text))


def run_block(name: str, providers: list[str], outputs: tuple[str, ...]) -> str:
    """Returns the block that applies a stack, and wants each value of these outputs to be true."""
    # The first of each provider serves every alias, since each would start a process.
    passed = ", ".join(f"{each} = {each.partition('.')[0]}" for each in providers)
    asserts = "".join(ASSERT.format(output=each) for each in outputs)
    return RUN.format(name=name, providers=passed, asserts=asserts)


def test_terraform_validates_each_stack_and_applies_it_to_mocks(
    terraform, own, full, bootstrap, tmp_path
):
    """The stacks are runs of one test file, so that they share one start of the provider."""
    runs, root = "", {"resource": {"google_pubsub_topic": {"uses_the_provider": {"name": "any"}}}}
    for name, stack, outputs in (
        ("bootstrap", bootstrap, ()),
        ("own", own, ("holds",)),
        ("full", full, ("holds", "patterns")),
    ):
        content = stack.json
        # Mocks leave provisioners real, so each step only notes what it was given.
        for step in content["resource"].get("terraform_data", {}).values():
            step["provisioner"][0]["local-exec"]["interpreter"] = ["sh", "-c", NOTE]
        if version := os.environ.get("GA4FLOW_TEST_PROVIDER"):
            content = without_beta(content, version)
        del content["terraform"]["backend"]
        providers, required = content.pop("provider"), content["terraform"]["required_providers"]
        root["provider"] = {key: each[:1] for key, each in providers.items()}
        root["terraform"] = {"required_providers": dict(required)}
        aliases = [f"google.{each['alias']}" for each in providers["google"][1:]]
        required["google"] = required["google"] | {"configuration_aliases": aliases}
        runs += run_block(name, [*providers, *aliases], outputs)
        (tmp_path / name).mkdir()
        (tmp_path / name / "cdk.tf.json").write_text(json.dumps(content))
        shutil.copy(stack.folder / "removed.tf", tmp_path / name)
        for each in outputs:
            shutil.copy(CHECKS / f"{each}.tf", tmp_path / name)
        if stack is not bootstrap:
            shutil.copytree(stack.folder / "assets", tmp_path / "assets", dirs_exist_ok=True)
    (tmp_path / "main.tf.json").write_text(json.dumps(root))
    (tmp_path / "workflow.yaml").write_text(workflow_source(full.config))
    mocks = (CHECKS / "mocks.hcl").read_text() + MOCKED_BETA * ("google-beta" in root["provider"])
    (tmp_path / "main.tftest.hcl").write_text(mocks + runs)

    terraform("init")
    # A run validates its stack first, but for the provider's own settings, which a mock replaces.
    tested = terraform("test")
    assert "3 passed, 0 failed" in tested
    assert "Warning" not in tested + terraform("validate", "-no-tests")
    # `terraform test` ends with a destroy, which must run no step a second time.
    ran = [line for line in (tmp_path / "steps.log").read_text().splitlines() if "{" in line]
    names = ("agent", "billing", "dataset", "expiry", "forgotten", "models", "role")
    steps = (stack.steps(name) for stack in (own, full, bootstrap) for name in names)
    assert sorted(ran) == sorted(chain.from_iterable(steps))


def test_checkov_finds_only_what_has_a_reason(full, bootstrap, tmp_path):
    for each in (full, bootstrap):
        shutil.copytree(each.folder, tmp_path / each.folder.name)
    uv = Path(sys.executable).with_name("uv")
    options = ["--config-file", REPOSITORY / ".checkov.yaml", "-d", tmp_path, "-o", "json"]
    ended = subprocess.run(
        [uv, "tool", "run", "-q", CHECKOV, *options],
        env=os.environ | {"CKV_SKIP_PACKAGE_UPDATE_CHECK": "true"},
        capture_output=True,
        text=True,
    )
    assert ended.stdout, ended.stderr
    results = json.loads(ended.stdout)["results"]
    assert [(each["check_id"], each["resource"]) for each in results["failed_checks"]] == []
    # A file that checkov cannot read also has no findings.
    assert len({each["file_path"] for each in results["passed_checks"]}) == 2
