"""Executes a day's independent actions at the same time, as hosted Dataform does.

DuckDB plans a statement on one core, and a small table gives the others nothing to scan.
"""

from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from graphlib import TopologicalSorter
from itertools import groupby

from ga4flow.engine import POLL_SECONDS, Baton
from ga4flow.local.execution import Executor, result_unless_executed, upstream_of
from ga4flow_pipeline.services import ActionResult
from ga4flow_project.graph import CompiledAction

Execute = Callable[[CompiledAction, Executor], ActionResult]


def side_by_side(
    selected: Mapping[str, CompiledAction],
    execute: Execute,
    executor: Executor,
    may_overlap: Callable[[CompiledAction], bool],
    lanes: int,
) -> dict[str, ActionResult]:
    """Gives the results of `in_order`, with up to `lanes` actions under way at once.

    An action that may not overlap keeps its place in that order, and has `executor` to itself.
    """
    upstream = upstream_of(selected)
    order = list(TopologicalSorter(upstream).static_order())
    results: dict[str, ActionResult] = {}

    def is_free(name: str) -> bool:
        return lanes > 1 and (selected[name].disabled or may_overlap(selected[name]))

    for are_free, names in groupby(order, is_free):
        actions = {name: selected[name] for name in names}
        if are_free and len(actions) > 1:
            _overlap(actions, execute, executor, lanes, results)
            continue
        for name, action in actions.items():
            results[name] = result_unless_executed(action, results) or execute(action, executor)
    return {name: results[name] for name in order}


def _overlap(
    actions: Mapping[str, CompiledAction],
    execute: Execute,
    executor: Executor,
    lanes: int,
    results: dict[str, ActionResult],
) -> None:
    """Adds the results of `actions`, which come in an order that has upstream ones first."""
    upstream = upstream_of(actions)
    # The longest chain of dependents decides when the run ends, so its actions go first.
    chain = dict.fromkeys(actions, 0)
    for name in reversed(list(actions)):
        for each in upstream[name]:
            chain[each] = max(chain[each], chain[name] + 1)
    waiting = sorted(actions, key=lambda name: -chain[name])
    running: dict[Future[ActionResult], tuple[str, Executor]] = {}
    baton = Baton()
    with ExitStack() as stack:
        idle = [stack.enter_context(executor.twin()) for _ in range(lanes)]
        threads = stack.enter_context(ThreadPoolExecutor(lanes))
        stack.callback(baton.stop)
        while waiting or running:
            for name in list(waiting):
                if idle and all(each in results for each in upstream[name]):
                    waiting.remove(name)
                    if result := result_unless_executed(actions[name], results):
                        results[name] = result
                    else:
                        lane = idle.pop()
                        future = threads.submit(baton.run, execute, actions[name], lane)
                        running[future] = name, lane
            for future in wait(running, POLL_SECONDS, FIRST_COMPLETED).done:
                name, lane = running.pop(future)
                results[name] = future.result()
                idle.append(lane)
