"""`cdktf deploy`, which talks to Terraform through a native terminal library."""

import json
import re

import pytest

from tests.conftest import REPOSITORY
from tests.infra.deploy_command import APPROVE, DISMISS, cdktf_deploy


def portable(stack):
    """Returns a stack's files, without the paths that follow from where the synth ran."""
    paths = (path for path in stack.rglob("*") if path.is_file())
    files = {str(path.relative_to(stack)): path.read_bytes() for path in paths}
    local = rb'"/[^"]*/([^"/]*\.tfstate|python)[\d.]*"'
    return files | {"cdk.tf.json": re.sub(local, rb"\1", files["cdk.tf.json"])}


@pytest.mark.slow
def test_it_synthesizes_the_same_stack_and_applies_only_what_is_approved(own, tmp_path):
    approved = cdktf_deploy(REPOSITORY, APPROVE, "--output", tmp_path)
    assert approved.exit_code == 0, approved.screen
    assert approved.terraform[-3:] == ["apply", "answer:yes", "output"]
    assert portable(tmp_path / "stacks" / own.folder.name) == portable(own.folder)
    dismissed = cdktf_deploy(REPOSITORY, DISMISS, "--output", tmp_path, "--skip-synth")
    assert dismissed.exit_code == 0, dismissed.screen
    assert dismissed.terraform[-2:] == ["apply", "answer:no"]


@pytest.mark.parametrize("system", ["linux", "darwin"])
@pytest.mark.parametrize("cpu", ["x64", "arm64"])
def test_the_lock_file_has_the_terminal_library_ready_built(system, cpu):
    """The CLI's own has no binary for Node 24, and `npm ci --ignore-scripts` builds none."""
    packages = json.loads((REPOSITORY / "package-lock.json").read_text())["packages"]
    # The CLI's bundle requires it without declaring it, so it has to be at the top.
    library = packages["node_modules/@cdktf/node-pty-prebuilt-multiarch"]
    name = f"{library['name']}-{system}-{cpu}"
    binary = packages[f"node_modules/{name}"]
    assert name in library["optionalDependencies"]
    assert (binary["os"], binary["cpu"]) == ([system], [cpu])
    assert "hasInstallScript" not in library | binary
