"""When the machine fails or a signal comes: one true message, nothing lost, nothing left over."""

import os
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import duckdb
import pytest

from ga4flow import scratch
from ga4flow.engine import Engine, UnsupportedSql, with_enough_memory
from ga4flow.local.warehouse import Warehouse, connect
from tests.pipeline import (
    add_model,
    event,
    ga4flow,
    open_pipeline,
    query,
    write,
)

LOCAL = ("--warehouse", "ga4flow.duckdb")
# An aggregate's state cannot spill to disk.
HUNGRY = """SELECT ARRAY_LENGTH(ARRAY_AGG(a + b)) AS n
FROM UNNEST(GENERATE_ARRAY(1, 2000)) AS a, UNNEST(GENERATE_ARRAY(1, 1000)) AS b"""


def users():
    return [row["id"] for row in query("SELECT user_pseudo_id AS id FROM sessions ORDER BY id")]


def only_error(*arguments):
    (line,) = ga4flow(*arguments, exit_code=1).stderr.splitlines()
    return line


@contextmanager
def files_of_at_most(size):
    """Stands in for a full disk. Python ignores the signal, so a write fails."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_statement_that_fails_at_our_own_limit_gets_the_memory(tmp_path):
    with Warehouse.open(tmp_path / "w.duckdb") as warehouse:
        engine = Engine(warehouse.connection)
        engine.run("CREATE TABLE d.t AS SELECT 0 AS n")
        script = f"BEGIN TRANSACTION; INSERT d.t SELECT 1; INSERT d.t {HUNGRY}; COMMIT"
        limit = "SELECT current_setting('memory_limit')"
        for work in (lambda: engine.run(script), lambda: engine.query(HUNGRY)):
            warehouse.rows("SET memory_limit = '16 MiB'")
            work()
            assert warehouse.rows(limit) != [("16.0 MiB",)]
        assert list(engine.query("SELECT n FROM d.t ORDER BY n")) == [(0,), (1,), (2_000_000,)]


def test_the_next_run_has_our_own_limit_again(tmp_path):
    with Warehouse.open(tmp_path / "w.duckdb") as warehouse:
        for change in ("RESET memory_limit", "SET memory_limit = '1 GiB'"):
            warehouse.rows(change)
            warehouse.fit_memory()
            assert warehouse.rows("SELECT current_setting('memory_limit')") == [("1.5 GiB",)]


def test_work_is_done_again_although_work_beside_it_has_lifted_the_limit():
    errors = [duckdb.OutOfMemoryException("Out of Memory Error: could not allocate block")]

    def work():
        if errors:
            connection.execute("RESET memory_limit")
            raise errors.pop()
        return "done"

    with connect() as connection:
        connection.execute("SET memory_limit = '16 MiB'")
        assert with_enough_memory(connection, work) == "done"


def test_a_statement_that_the_machine_cannot_hold_says_so(monkeypatch):
    monkeypatch.setattr("ga4flow.engine.memory._lift_limit", lambda connection: None)
    with connect() as connection, pytest.raises(UnsupportedSql, match="in the memory that"):
        Engine(connection.execute("SET memory_limit = '16 MiB'")).query(HUNGRY)


@pytest.mark.slow
def test_a_full_disk_is_named_and_loses_nothing(loaded):
    file = write(loaded, 2, [event(2, "new")])
    ga4flow("report")
    page = (loaded / "ga4flow.report.html").read_bytes()
    commands = [("run", file), ("run", file, "--warehouse", "new.duckdb"), ("report",)]
    for size, command in zip((2_000, 2_000, 40_000), commands, strict=True):
        with files_of_at_most(size):
            message = only_error(*command)
        assert message.startswith("Error: Could not write ")
        assert "File too large" in message
    with files_of_at_most(100):
        assert "ga4flow.duckdb.wal: File too large" in only_error("pause", *LOCAL)
    assert (loaded / "ga4flow.report.html").read_bytes() == page
    ga4flow("run", file)
    assert users() == ["kept", "new"]


@pytest.mark.slow
@pytest.mark.parametrize("damage", [lambda b: b[:20_000], lambda b: b[:20_000] + b[20_000:][::-1]])
def test_a_damaged_warehouse_is_named_by_every_command(loaded, damage):
    path = loaded / "ga4flow.duckdb"
    path.write_bytes(damaged := damage(path.read_bytes()))
    file = write(loaded, 2, [event(2)])
    for command in (["run", file], ["query", "SELECT 1"], ["status"], ["report"], ["cost"]):
        assert "ga4flow.duckdb is damaged or cut short" in only_error(*command, *LOCAL)
    assert path.read_bytes() == damaged


@pytest.mark.slow
def test_a_table_that_is_dropped_during_a_run_is_built_again(loaded):
    add_model(
        loaded,
        "a_drop",
        'config { type: "operations", tags: [ga4.dailyTag], dependencies: ["sessions"] }\n'
        'DROP TABLE IF EXISTS ${resolve("sessions")}',
    )
    result = ga4flow("run", write(loaded, 2, [event(2, "new")]), exit_code=1)
    assert "ga4_shop.sessions" in result.stderr
    (loaded / "dataform/definitions/custom/a_drop.sqlx").unlink()
    ga4flow("retry", *LOCAL)
    assert users() == ["kept", "new"]


@pytest.mark.slow
def test_a_warehouse_that_lacks_a_table_of_its_own_is_named(loaded):
    with open_pipeline(loaded) as pipeline:
        pipeline.warehouse.rows("DROP TABLE _ga4flow.states")
    assert "ga4flow.duckdb could not be used: " in only_error("status", *LOCAL)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the limit")
def test_too_little_address_space_is_named(loaded):
    script = 'ulimit -v 4000000; exec "$0" -m ga4flow query "SELECT 1 AS in_no_cache"'
    done = subprocess.run(["sh", "-c", script, sys.executable], capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, "`ulimit -v` allows 3.8 GiB" in line) == (1, True)


SIGNALLED = """
import glob, os, signal, sys
from ga4flow.cli import main
from ga4flow.commands import run

def stop(*arguments):
    assert glob.glob(os.environ["TMPDIR"] + "/*/*"), "The JSON has been converted."
    os.kill(os.getpid(), int(sys.argv[1]))
    signal.pause()

signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup
run.runtime_for = stop
main(["run", sys.argv[2]])
"""


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_stopped_run_leaves_no_events_behind(tmp_path, monkeypatch, stop):
    monkeypatch.chdir(tmp_path)
    (temporary := tmp_path / "tmp").mkdir()
    command = [sys.executable, "-c", SIGNALLED, str(int(stop)), write(tmp_path, 1, [event(1)])]
    environment = os.environ | {"TMPDIR": str(temporary)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if stop == signal.SIGKILL:
        assert list(temporary.glob("*/*"))
        monkeypatch.setattr("tempfile.tempdir", str(temporary))
        ga4flow("status", "--warehouse", "absent.duckdb", exit_code=1)
    else:
        assert (done.returncode, done.stderr.split()[0]) == (128 + stop, "Interrupted.")
    assert list(temporary.iterdir()) == []


@pytest.fixture
def signals_restored():
    """A command that was stopped ignores further signals for the rest of its process."""
    stops = (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
    before = {each: signal.getsignal(each) for each in stops}
    yield
    for each, handler in before.items():
        signal.signal(each, handler)


@pytest.mark.usefixtures("hearing_ctrl_c", "signals_restored")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("ask", [Warehouse.look_up, lambda it, sql: it.connection.execute(sql)])
def test_a_signal_that_duckdb_hears_first_stops_the_command(tmp_path, monkeypatch, stop, ask):
    def execute(*arguments):
        """Does what DuckDB's client does with a signal that comes during a query."""
        with suppress(KeyboardInterrupt):
            signal.raise_signal(stop)
        raise RuntimeError("Query interrupted")

    warehouse = Warehouse(tmp_path, SimpleNamespace(execute=execute), 0)
    monkeypatch.setattr("ga4flow.commands.query.query", lambda *_, **__: ask(warehouse, "SELECT 1"))
    assert ga4flow("query", "SELECT 1", exit_code=128 + stop).stderr.split()[0] == "Interrupted."


def test_only_abandoned_drafts_are_deleted(tmp_path):
    (tmp_path / f".events_20240301.parquet.ga4flow-scratch-{'0' * 32}").write_text("abandoned")
    (theirs := tmp_path / "ga4flow-scratch-notes").write_text("a person's")
    with scratch.draft_of(tmp_path / "events_20240302.parquet") as draft:
        draft.write_text("in use")
        scratch.delete_abandoned(tmp_path)
        assert draft.exists()
    assert list(tmp_path.iterdir()) == [theirs]


def test_rows_that_a_killed_command_spilled_go_when_the_warehouse_is_next_opened(tmp_path):
    with Warehouse.open(path := tmp_path / "w.duckdb"):
        (spilled := tmp_path / "w.duckdb.tmp").mkdir()
    (spilled / "duckdb_temp_storage_DEFAULT-0.tmp").write_text("rows")
    with Warehouse.open(path, read_only=True):
        assert not spilled.exists()
