import fcntl
import gc
import os
import shutil
import signal
import sys
from contextlib import chdir, suppress
from contextvars import ContextVar
from ctypes.util import find_library
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.pipeline")

from ga4flow.engine.parse import answers  # noqa: E402
from ga4flow.local import warehouse  # noqa: E402
from ga4flow_project import compiler  # noqa: E402
from tests.compilations import sharing  # noqa: E402
from tests.pipeline import make_project, make_small_project, open_pipeline  # noqa: E402

REPOSITORY = Path(__file__).parent.parent
LONGEST = (
    "models/test_examples.py",
    "models/test_equal_to_a_rebuild.py",
    "infra/test_terraform.py",
    "models/test_against_google.py",
    "models/test_public_sample.py",
    "report/test_report.py",
    "test_wheel.py",
)
_ALWAYS_KEEPING = ContextVar("is_keeping", default=True)


@pytest.fixture(scope="session")
def shared_data():
    """Real exports and log entries, which may not be copied into the repository."""
    folder = REPOSITORY.parent / "shared/data"
    if not folder.is_dir():
        pytest.skip("../shared/data, which holds the real exports, is absent")
    return folder


@pytest.fixture(autouse=True, scope="session")
def _no_real_google():
    """Default credentials fail on the missing file, before they look for a metadata server."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GOOGLE_APPLICATION_CREDENTIALS", os.devnull + "/absent.json")
        patch.setenv("GCE_METADATA_HOST", "127.0.0.1:9")
        patch.setenv("GCE_METADATA_IP", "127.0.0.1:9")
        patch.delenv("GA4FLOW_CONFIG", raising=False)
        yield


@pytest.fixture
def tmp_path(tmp_path, request):
    """Deletes a passed test's files, which is far quicker before they have reached the disk.

    A run would leave over a gigabyte, which a later run has to wait for pytest to delete. The
    folders stay: Node.js may still work in one, and no later test must get the same path.
    """
    failures = request.session.testsfailed
    yield tmp_path
    if request.session.testsfailed == failures:
        for folder, _, names in os.walk(tmp_path):
            for name in names:
                with suppress(OSError):
                    Path(folder, name).unlink()


@pytest.fixture
def hearing_ctrl_c():
    """Makes SIGINT raise KeyboardInterrupt. Tests that run in the background would ignore it."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A folder with a config and a copy of the models, as the working folder."""
    monkeypatch.chdir(tmp_path)
    return make_project(tmp_path)


@pytest.fixture(autouse=True)
def _keep_shared_analyses(request, monkeypatch):
    """Fills the folder of analyses that all tests share, and stops `ga4flow forget` emptying it.

    It gets those of ad-hoc queries too, which a user's does not, since they could hold an id.
    """
    if "own_analyses" not in request.fixturenames:
        monkeypatch.setattr(answers, "_is_keeping", _ALWAYS_KEEPING)
        monkeypatch.setattr("ga4flow.commands.forget.drop_kept_analyses", lambda: None)


@pytest.fixture
def own_analyses(tmp_path_factory, monkeypatch):
    """A folder of analyses for one test alone, which is filled and emptied as a user's is."""
    folder = tmp_path_factory.mktemp("analyses")
    monkeypatch.setattr("ga4flow.engine.parse.answers.folder", lambda: folder)
    return folder


@pytest.fixture
def pipeline(project):
    with open_pipeline(project, is_last=True) as opened:
        yield opened


@pytest.fixture
def small_project(tmp_path, monkeypatch):
    """Like `project`, with the real models up to `events` and two tiny ones after it."""
    monkeypatch.chdir(tmp_path)
    return make_small_project(tmp_path)


@pytest.fixture
def small_pipeline(small_project):
    with open_pipeline(small_project, is_last=True) as opened:
        yield opened


@pytest.fixture(scope="session")
def build_once(tmp_path_factory):
    """Gives `build_once(name, build)`, which returns the folder that `build(folder)` filled.

    All workers share the folder, so a test copies what it will change: see `copy_project`.
    """
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own

    def build_once(name, build):
        folder, done = shared / f"once-{name}", shared / f"once-{name}.done"
        with (shared / f"once-{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not done.exists():
                shutil.rmtree(folder, ignore_errors=True)  # left by a build that failed
                folder.mkdir()
                with chdir(folder):
                    build(folder)
                done.touch()
        return folder

    return build_once


@pytest.fixture(autouse=True, scope="session")
def _shared_compilations(build_once):
    folder = build_once("compilations", lambda folder: None)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compiler, "_ask", sharing(compiler._ask, folder))
        yield


@pytest.fixture(autouse=True, scope="session")
def _no_waiting_for_the_disk():
    """Only a crash of the machine would tell, and no test's warehouse has to survive one."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(warehouse._SETTINGS, "fsync_mode", "NONE")
        yield


@pytest.fixture(autouse=True, scope="module")
def _one_core(request):
    """Runs one model at a time, on one of DuckDB's threads, since the other cores run tests too.

    A file with `ALL_CORES = True` runs as users do, where work can end in any order.
    """
    with pytest.MonkeyPatch.context() as patch:
        if not getattr(request.module, "ALL_CORES", False):
            patch.setitem(warehouse._SETTINGS, "threads", 1)
            patch.setattr("ga4flow.local.dataform._MOST_LANES", 1)
        yield


def pytest_configure(config):
    """Starts xdist's workers with jemalloc, if Linux has it: a small day takes a fifth less time.

    The programs that a worker starts do not get it, and so run as they do for users.
    """
    if hasattr(config, "workerinput"):
        if "libjemalloc" in os.environ.get("LD_PRELOAD", ""):
            del os.environ["LD_PRELOAD"]
    elif config.getoption("numprocesses", None) and sys.platform == "linux":
        os.environ.setdefault("LD_PRELOAD", find_library("jemalloc") or "")


def pytest_collection_modifyitems(items):
    """Orders the files from long to short, so that no core waits for another at the end.

    Each worker takes the next whole file, so a module's fixtures are built once.
    """
    ranks = {REPOSITORY / "tests" / name: rank for rank, name in enumerate(LONGEST)}
    slow = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: (ranks.get(item.path, len(ranks)), item.path not in slow))


def pytest_collection_finish():
    """A worker holds millions of objects, and each full collection would walk them all."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)
