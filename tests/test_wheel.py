"""Follows the README and the tutorial in an empty folder, from the built wheel.

Every command and file comes from the pages. Only the downloads are left out: each new environment
borrows this one's dependencies.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import sysconfig
import time
import venv
import zipfile
from pathlib import Path

import pytest

from tests.conftest import REPOSITORY
from tests.infra.deploy_command import APPROVE, cdktf_deploy
from tests.manual import blocks, example
from tests.pipeline import add_model, event, write

pytestmark = pytest.mark.slow

UV = Path(sys.executable).with_name("uv")
NEEDS_GOOGLE = "gcloud auth application-default login\nga4flow doctor\nnpx cdktf deploy\n"
LABELLED = """\
config { type: "table", tags: [ga4.dailyTag] }
SELECT DISTINCT label FROM ${ref("events")} JOIN ${ref("labels")} USING (event_name)
"""


def borrow_python(folder):
    """A path in a .pth file has its own .pth files ignored, so the checkout stays out of reach."""
    venv.create(folder / ".venv", symlinks=True)
    (packages,) = folder.glob(".venv/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    uv = folder / ".venv/bin/uv"
    uv.write_text(f'#!/bin/sh\nexec {shlex.quote(str(UV))} "$@" --no-deps --offline --no-cache\n')
    uv.chmod(0o755)


def borrow_node(folder):
    modules = folder / "node_modules"
    modules.mkdir(parents=True)
    (modules / ".bin").symlink_to(REPOSITORY / "node_modules/.bin")
    # Newer than the package.json that init will write, so that make does not call npm.
    (modules / ".installed").touch()
    os.utime(modules / ".installed", (time.time() + 3600,) * 2)


def add_lookup_table(repository):
    """Adds what real work adds first: a sheet and its sample. `LABELLED` joins it."""
    add_model(repository, "labels", 'config { type: "declaration", schema: "sheets" }')
    (repository / "labels.csv").write_text("event_name,label\nform_submit,Lead\n")
    with (repository / "ga4flow.yaml").open("a") as config:
        config.write("samples: {labels: labels.csv}\n")


def shell(script, folder):
    """Runs it with no Terraform named, since the tutorial needs one only to deploy."""
    identity = {"NAME": "A", "EMAIL": "a@example.com"}
    left_out = ("MAKE", "GIT", "TERRAFORM")
    environment = {
        **{key: value for key, value in os.environ.items() if not key.startswith(left_out)},
        **{f"GIT_{who}_{k}": v for who in ("AUTHOR", "COMMITTER") for k, v in identity.items()},
        "GIT_CONFIG_GLOBAL": os.devnull,
        "CI": "1",  # CDKTF draws no spinner
    }
    ended = subprocess.run(
        ["bash", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert ended.returncode == 0, f"{script}\n{ended.stdout}\n{ended.stderr}"
    return ended.stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A folder whose .venv has the wheel, which is then deleted."""
    folder = tmp_path_factory.mktemp("empty") / "ga4flow"
    subprocess.run([UV, "build", "-q", "--wheel", "-o", folder, REPOSITORY], check=True)
    (path,) = folder.glob("*.whl")
    with zipfile.ZipFile(path) as wheel:
        assert not [name for name in wheel.namelist() if "node_modules" in name]
    borrow_python(folder)
    shell(f".venv/bin/uv pip install --python .venv {path.name}", folder)
    path.unlink()
    return folder


def test_the_readme_and_the_tutorial_can_be_followed(installed):
    start, *steps, deploy = blocks("docs/tutorial.md")
    assert deploy.text == NEEDS_GOOGLE
    assert {start.text, deploy.text} < {each.text for each in blocks("README.md")}
    repository = installed.with_name("analytics")
    borrow_python(repository)
    borrow_node(repository)
    shell(start.text, installed)
    add_lookup_table(repository)

    said, commands, outputs = "", "", {}
    for _, _, name, language, text in steps:
        if name:
            (repository / name).parent.mkdir(exist_ok=True)
            (repository / name).write_text(text)
            if name.endswith(".sqlx"):
                add_model(repository, "labelled", LABELLED)
        elif language == "text":
            assert text in re.sub("labelled, |, labelled", "", said)
        else:
            said = shell(f". .venv/bin/activate\n{text}", repository)
            commands += text
            outputs[text.split()[1]] = said
    assert re.findall(r"^(?:ga4flow|make) (\w+)", commands, re.M) == (
        ["check", "test", "diff", "run", "query", "synth"]
    )
    assert "not checked" not in outputs["check"].lower()
    assert 'label: "Lead"' in outputs["diff"]
    asked = ".venv/bin/ga4flow query 'SELECT label FROM labelled' --format csv"
    assert shell(asked, repository).split() == ["label", "Lead"]

    stack = repository / "cdktf.out/stacks/ga4flow"
    assert json.loads((stack / "cdk.tf.json").read_text())["resource"]["google_pubsub_topic"]
    assert any(b"form_submit" in path.read_bytes() for path in stack.rglob("*") if path.is_file())
    deployed = cdktf_deploy(repository, APPROVE, "--skip-synth")
    assert (deployed.exit_code, "answer:yes" in deployed.terraform) == (0, True), deployed.screen
    where = shell(".venv/bin/python -c 'import ga4flow; print(ga4flow.__file__)'", repository)
    assert where.startswith(str(repository))
    assert not re.search(r"^exports/|duckdb$|^cdktf.out/", shell("git ls-files", repository), re.M)
    # The pinned copy agrees with the one that wrote the repository, down to its wheel's bytes.
    assert "up to date" in shell(".venv/bin/ga4flow upgrade", repository)
    assert "up to date" in shell(example("docs/upgrading.md", "sh"), repository)
    assert shell("git status --short", repository) == ""


def test_the_wheel_runs_with_no_repository(installed, tmp_path):
    export = write(tmp_path, 1, [event(1)])
    command = shlex.join([str(installed / ".venv/bin/ga4flow"), "run", str(export)])
    assert "landing_pages" in shell(command, tmp_path)
