"""The functions' archive, unzipped and served by functions-framework as Cloud Run would."""

import hashlib
import json
import os
import re
import socket
import subprocess
import sys
import time
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import pytest
import requests

from tests.infra.synthesized import Stack

UV = Path(sys.executable).with_name("uv")


def archive_of(stack: Stack) -> Path:
    return stack.folder / stack.of("google_storage_bucket_object")["archive"]["source"]


@contextmanager
def serving_archive(
    stack: Stack, google: str, folder: Path, build_once
) -> Iterator[dict[str, str]]:
    """Starts each function against the stand-in at `google`, and yields its URL by entry point.

    They run in an environment that has only the archive's requirements, and log to `folder`.
    """
    source = folder / "workspace"
    with zipfile.ZipFile(archive_of(stack)) as archive:
        archive.extractall(source)
    requirements = (source / "requirements.txt").read_bytes()
    name = f"functions-{hashlib.sha256(requirements).hexdigest()[:8]}"
    python = build_once(name, partial(_install, requirements)) / "env/bin/python"
    command = [python, "-I", Path(__file__).with_name("launch_function.py")]
    with ExitStack() as running:
        urls = {}
        for function in stack.of("google_cloudfunctions2_function").values():
            environment = _environment(function, google)
            with (folder / f"{function['name']}.log").open("w") as log:
                process = subprocess.Popen(
                    command, cwd=source, env=environment, stdout=log, stderr=log
                )
            running.enter_context(process)
            running.callback(process.terminate)
            urls[environment["FUNCTION_TARGET"]] = url = f"http://127.0.0.1:{environment['PORT']}"
            _wait_for(url, process, function["name"])
        yield urls


def logged(folder: Path) -> list[dict]:
    """Returns what the functions printed, as Cloud Logging would have it."""
    return [
        {
            "resource": {"type": "cloud_run_revision", "labels": {"service_name": path.stem}},
            "severity": line["severity"],
            "jsonPayload": line,
        }
        for path in folder.glob("*.log")
        for line in map(json.loads, re.findall(r"^\{.*", path.read_text(), re.M))
    ]


def _install(requirements: bytes, folder: Path) -> None:
    python = folder / "env/bin/python"
    subprocess.run([UV, "venv", "-q", "--python", sys.executable, python.parents[1]], check=True)
    install = [UV, "pip", "install", "-q", "--python", python, "--require-hashes", "-r", "-"]
    subprocess.run(install, input=requirements, check=True)


def _environment(function: dict, google: str) -> dict[str, str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    service = function["service_config"]
    return service["environment_variables"] | {
        # As Google sets them for a function with no event trigger.
        "FUNCTION_TARGET": function["build_config"]["entry_point"],
        "FUNCTION_SIGNATURE_TYPE": "http",
        "LOG_EXECUTION_ID": "true",
        "PORT": str(port),
        "HOST": "127.0.0.1",
        "STAND_IN_MEMBER": f"serviceAccount:{service['service_account_email']}",
        "STAND_IN_URL": google,
        "GOOGLE_APPLICATION_CREDENTIALS": os.environ["GOOGLE_APPLICATION_CREDENTIALS"],
        "GCE_METADATA_HOST": os.environ["GCE_METADATA_HOST"],
    }


def _wait_for(url: str, process: subprocess.Popen, name: str) -> None:
    while process.poll() is None:
        try:
            requests.get(f"{url}/robots.txt", timeout=120)
            return
        except requests.ConnectionError:
            time.sleep(0.1)
    pytest.fail(f"{name} did not start.")
