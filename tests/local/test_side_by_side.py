"""A small day's actions overlap, and end as they would one after another."""

import signal
import threading
from datetime import UTC, date, datetime

import pytest

from ga4flow.engine import interruptibly
from ga4flow.local.dataform import _lanes
from ga4flow.local.execution import Executor
from ga4flow.local.side_by_side import side_by_side
from ga4flow.local.warehouse import Warehouse
from ga4flow_pipeline.services import ActionResult
from ga4flow_project.graph import CompiledAction

ALL_CORES = True
SUCCEEDED = ActionResult("succeeded")
ENDLESS = "SELECT max(hash(range)) FROM range(1e15::BIGINT)"


@pytest.fixture
def executor(tmp_path):
    with Warehouse.open(tmp_path / "warehouse.duckdb") as warehouse:
        yield Executor(warehouse)


def graph(**upstream):
    def action(name, needs):
        targets = [{"schema": "d", "name": each} for each in (name, *needs.split())]
        return CompiledAction("table", {"target": targets[0], "dependencyTargets": targets[1:]})

    return {f"d.{name}": action(name, needs) for name, needs in upstream.items()}


def test_two_actions_overlap_and_a_failure_skips_only_its_dependents(executor):
    both = threading.Barrier(2, timeout=60)

    def execute(action, lane):
        if action.table in "ab":
            interruptibly(lane.warehouse.connection, both.wait)
        return ActionResult("failed") if action.table == "a" else SUCCEEDED

    actions = graph(a="", b="", c="a", d="b", e="c d")
    results = side_by_side(actions, execute, executor, lambda _: True, lanes=2)

    assert [each.state for each in results.values()] == [
        *("failed", "succeeded", "skipped", "succeeded", "skipped")
    ]


def test_an_action_that_may_not_overlap_keeps_its_place(executor):
    seen = []

    def execute(action, lane):
        lane.warehouse.rows("SELECT 1")
        seen.append(action.table)
        assert (lane is executor) == (action.table == "own")
        return SUCCEEDED

    actions = graph(a="", b="", own="", c="", d="")
    side_by_side(actions, execute, executor, lambda action: action.table != "own", lanes=4)

    assert (sorted(seen[:2]), seen[2], sorted(seen[3:])) == (["a", "b"], "own", ["c", "d"])


def test_a_disabled_action_holds_nothing_up(executor):
    both = threading.Barrier(2, timeout=60)

    def execute(action, lane):
        interruptibly(lane.warehouse.connection, both.wait)
        return SUCCEEDED

    actions = graph(a="", off="", b="")
    actions["d.off"].compiled["disabled"] = True
    results = side_by_side(actions, execute, executor, lambda each: not each.disabled, lanes=2)

    assert results == dict.fromkeys(actions, SUCCEEDED)


def test_each_lane_has_the_warehouse_and_its_clock(executor):
    executor.engine.run("CREATE SCHEMA d")
    executor.engine.set_clock(datetime(2020, 2, 3, tzinfo=UTC))

    def execute(action, lane):
        lane.engine.run(f"CREATE TABLE {action.name} AS SELECT CURRENT_DATE() AS day")
        return SUCCEEDED

    side_by_side(graph(a="", b=""), execute, executor, lambda _: True, lanes=2)

    assert executor.warehouse.rows("FROM d.a UNION FROM d.b") == [(date(2020, 2, 3),)]


@pytest.mark.usefixtures("hearing_ctrl_c")
def test_ctrl_c_stops_every_lane_and_rolls_back(executor):
    executor.warehouse.rows("CREATE TABLE kept AS SELECT 1 AS n")
    main = threading.get_ident()
    both = threading.Barrier(2, lambda: signal.pthread_kill(main, signal.SIGINT), timeout=60)

    def execute(action, lane):
        connection = lane.warehouse.connection
        connection.execute("BEGIN; INSERT INTO kept VALUES (2)")
        interruptibly(connection, lambda: (both.wait(), connection.execute(ENDLESS).fetchall()))

    with pytest.raises(KeyboardInterrupt):
        side_by_side(graph(a="", b=""), execute, executor, lambda _: True, lanes=2)

    assert executor.warehouse.rows("FROM kept") == [(1,)]


@pytest.mark.parametrize(
    ("rows", "gib", "lanes"),
    [(0, 8, 1), (100_000, 2, 4), (100_001, 2, 1), (2_000_000, 8, 2), (2_000_001, 8, 1)],
)
def test_a_large_day_overlaps_only_with_memory_for_two(monkeypatch, rows, gib, lanes):
    monkeypatch.setattr("os.cpu_count", lambda: 8)
    assert _lanes(rows, gib * 2**30) == lanes
