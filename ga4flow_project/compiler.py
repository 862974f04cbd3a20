"""Runs the real @dataform/core in Node.js."""

import hashlib
import json
import re
import shutil
import subprocess
import sys
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from subprocess import PIPE
from typing import IO, Any

from ga4flow_pipeline.errors import Ga4flowError
from ga4flow_pipeline.services import CompileRequest
from ga4flow_project.cache import cached_folder
from ga4flow_project.resources import ROOT

Graph = dict[str, Any]
"""Dataform's CompiledGraph, as JSON."""

_MOST_SQL = 1_024_000
"""BigQuery's limit on the text of a query."""
_MOST_OTHER = 16_000_000
_MOST_MEGABYTES = 1024


def start_compiler() -> None:
    """Lets Node.js load while other work goes on. If it cannot, the first compilation says why."""
    with suppress(Ga4flowError, OSError):
        _worker()


def compile_as_requested(
    files: Mapping[str, str],
    request: CompileRequest,
    folder: Path | None = None,
    only: Collection[str] | None = None,
) -> Graph:
    overrides = {
        "defaultDatabase": request.database,
        "defaultLocation": request.location,
        "schemaSuffix": request.schema_suffix,
        "vars": dict(request.vars),
    }
    return compile_project(files, overrides, folder, only=only)


def compile_project(
    files: Mapping[str, str],
    overrides: Mapping[str, Any],
    folder: Path | None = None,
    *,
    is_whole_folder: bool = False,
    now: datetime | None = None,
    only: Collection[str] | None = None,
) -> Graph:
    """`files` may require the `folder`'s packages, and its other files if Dataform gets them too.

    `now` is what JavaScript's Date tells. With `only`, every file still loads, but the actions of
    the others come without their SQL and their refs, which are most of the work.
    """
    for name, text in files.items():
        most = _MOST_SQL if name.endswith((".sqlx", ".sql")) else _MOST_OTHER
        if len(text) > most:
            message = f"It has {len(text):,} characters, and the limit is {most:,}. Split it."
            return {"graphErrors": {"compilationErrors": [{"fileName": name, "message": message}]}}
    request = {
        "files": files,
        "overrides": overrides,
        "folder": folder and str(folder.resolve()),
        "isWholeFolder": is_whole_folder,
        "now": now and now.timestamp() * 1000,
        "only": only and sorted(only),
    }
    return _ask(request)


def _ask(request: Mapping[str, Any]) -> Graph:
    worker = _worker()
    assert worker.stdin
    assert worker.stdout
    try:
        worker.stdin.write(f"{json.dumps(request)}\n".encode())
        worker.stdin.flush()
        line = worker.stdout.readline()
        graph: Graph = json.loads(line, object_hook=partial(_text_or_object, worker.stdout))
    except BaseException as error:
        # An answer that is still on its way would be taken for the next request's.
        worker.kill()
        _worker.cache_clear()
        if isinstance(error, OSError | ValueError):
            raise _stopped(worker.communicate()[1].decode(errors="replace")) from None
        raise
    return graph


def _text_or_object(output: IO[bytes], value: dict[str, Any]) -> str | dict[str, Any]:
    """Reads the long text that `value` may stand for: see `answerOf` in compile.cjs."""
    if not isinstance(size := value.get("$bytes"), int):
        return value
    if len(text := output.read(size)) < size:
        raise ValueError("The answer ends early.")
    return text.decode()


def _stopped(last_words: str) -> Ga4flowError:
    if re.search("out of memory|invalid size", last_words):
        return Ga4flowError(
            f"The models' JavaScript needed over {_MOST_MEGABYTES:,} MB of memory. "
            "Look for a loop that never ends."
        )
    return Ga4flowError(
        f"Dataform's compiler stopped. It needs Node.js 20 or later.\n{last_words}".strip()
    )


@cache
def _worker() -> subprocess.Popen[bytes]:
    """It ends with this process, when its input closes."""
    script = Path(__file__).with_name("compile.cjs")
    memory = f"--max-old-space-size={_MOST_MEGABYTES}"
    command = [_program("node"), "--no-warnings", memory, str(script), str(_node_modules())]
    return subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE)


def _node_modules() -> Path:
    if (ROOT / "node_modules/@dataform/core").is_dir():
        return ROOT / "node_modules"
    lock = hashlib.sha256((ROOT / "package-lock.json").read_bytes()).hexdigest()[:16]
    return cached_folder(f"dataform-{lock}", _install) / "node_modules"


def _install(folder: Path) -> None:
    print("Installing Dataform's compiler. This happens once.", file=sys.stderr)
    for name in ("package.json", "package-lock.json"):
        shutil.copy(ROOT / name, folder)
    command = [_program("npm"), "ci", "--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund"]
    npm = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if npm.returncode:
        raise Ga4flowError(f"npm could not install @dataform/core:\n{npm.stderr.strip()}")


def _program(name: str) -> str:
    if path := shutil.which(name):
        return path
    raise Ga4flowError(f"{name} is not on the PATH. Install Node.js 20 or later.")
