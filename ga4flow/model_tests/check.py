"""Plays a model test's events through the whole pipeline, and compares the rows."""

import difflib
import json
import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

from ga4flow.engine import Engine, SqlError, keeping_analyses
from ga4flow.local.files.exports import Export
from ga4flow.local.query import query_property
from ga4flow.local.runtime import Runtime, with_settings
from ga4flow.local.samples import lacks_table
from ga4flow.model_tests.exports import export_of_rows
from ga4flow.model_tests.needs import narrowed
from ga4flow.model_tests.scratch import scratch_warehouse
from ga4flow.model_tests.spec import Event, ModelTest, written_time
from ga4flow_pipeline.config import Config
from ga4flow_project.query_files import query_files

_ADD_ROWS = (
    "\nIf no model builds that table, give its rows under `tables` in this test, "
    "or a file under `samples` in the config."
)


def check(test: ModelTest, config: Config, name: str, config_file: Path | None) -> list[str]:
    """Returns what is wrong, or nothing if the test passes."""
    with scratch_warehouse() as warehouse:
        scratch = warehouse.path.parent
        own = {key: getattr(test.settings, key) for key in test.settings.model_fields_set}
        # A test's own privacy rules hold, also where they are weaker than the config's.
        rules = (f"privacy.{key}" for key in test.settings.privacy.model_fields_set)
        own["without"] = (*config.properties[name].without, *rules)
        config = with_settings(config, name, own)
        clock = _clock(test)
        Engine(warehouse.connection).set_clock(clock().replace(microsecond=0))
        runtime = Runtime(warehouse, config, name, config_file, clock)
        _narrow(runtime, test)
        for number, (table, rows) in enumerate(test.tables.items()):
            file = scratch / f"table_{number}.json"
            file.write_text(json.dumps(rows, default=str))
            runtime.play_table(table, file)
        for events in filter(None, [test.events, test.reexport]):
            for export in _exports(events, scratch):
                runtime.play(export)
        _run_scheduled_models(runtime, list(test.expect))
        problems = [a.cause + _ADD_ROWS * lacks_table(a.cause) for a in runtime.failures()]
        return problems or [
            problem
            for model, rows in test.expect.items()
            for problem in _compare(runtime, model, rows)
        ]


def _narrow(runtime: Runtime, test: ModelTest) -> None:
    """Leaves out the models that neither `expect` nor a scheduled query names."""
    queries = (file.sql for file in query_files(runtime.property, runtime.folder).values())
    words = set(re.findall(r"\w+", " ".join(queries))) | test.expect.keys()
    runtime.dataform.narrow = lambda graph: narrowed(
        graph, runtime.property, [a.name for a in graph if {a.table, a.name} & words]
    )


def _clock(test: ModelTest) -> Callable[[], datetime]:
    """Starts at noon on the day after the last event, so that no test expires as it ages."""
    days = [event.at.date() for event in (*test.events, *test.reexport)]
    start = datetime.now(UTC)
    noon = datetime.combine(max(days, default=start.date()), time(12), UTC) + timedelta(days=1)
    return lambda: noon + (datetime.now(UTC) - start)


def _exports(events: list[Event], folder: Path) -> Iterator[Export]:
    """Days come in the order in which the test first names them."""
    for day in dict.fromkeys(event.at.date() for event in events):
        rows = [event.export_row() for event in events if event.at.date() == day]
        yield export_of_rows(day, rows, folder)


def _run_scheduled_models(runtime: Runtime, expected: list[str]) -> None:
    """An export runs only the daily models, so any other that is needed gets its tag run."""
    state = runtime.coordinator.read()
    models = state.catalog.models if state.catalog else {}
    needed = {name for name in models if name.partition(".")[2] in expected}
    for name in reversed(models):
        needed.update(models[name].upstream if name in needed else ())
    if tags := sorted({tag for name in needed - state.built.keys() for tag in models[name].tags}):
        runtime.handlers.publish(runtime.property, tags)
        runtime.drain()


def _compare(runtime: Runtime, model: str, expected: list[dict[str, Any]]) -> list[str]:
    """Rows match in any order, on the columns that the test names."""
    columns = list(expected[0]) if expected else []
    selected = ", ".join(map(_path, columns)) or "*"
    try:
        sql = f"SELECT {selected} FROM {_path(model)}"
        with keeping_analyses():  # the query holds only names
            rows = query_property(runtime.warehouse, runtime.property.stored_name, sql)
        actual = [dict(zip(columns or rows.columns, row, strict=True)) for row in rows]
    except SqlError as error:
        models = [action.table for action in runtime.graph() if action.kind != "declaration"]
        close = difflib.get_close_matches(model, models, n=1)
        if lacks_table(error.message) and close and model not in models:
            return [f"There is no model {model}. Did you mean {close[0]}?"]
        return [f"{model}: {error.message}"]
    problems = []
    for row in expected:
        match = next((each for each in actual if _same(row, each)), None)
        if match is None:
            problems.append(f"{model} lacks   {show(row)}")
        else:
            actual.remove(match)
    return problems + [f"{model} has extra {show(row)}" for row in actual]


def _path(name: str) -> str:
    escaped = name.replace("\\", "\\\\").replace("`", "\\`")
    return ".".join(f"`{part}`" for part in escaped.split("."))


def _same(expected: Any, actual: Any) -> bool:
    match expected, actual:
        case dict(), dict():
            return all(key in actual and _same(each, actual[key]) for key, each in expected.items())
        case list(), list():
            return len(expected) == len(actual) and all(map(_same, expected, actual))
        case str(), datetime():
            with suppress(ValueError):
                return written_time(expected) == written_time(actual)
        case str(), date():
            return expected == actual.isoformat()
        case ((int() | float()), (float() | Decimal())):
            return math.isclose(expected, actual)
    return bool(expected == actual and isinstance(expected, bool) == isinstance(actual, bool))


def show(row: dict[str, Any]) -> str:
    return json.dumps(row, default=str, ensure_ascii=False)
