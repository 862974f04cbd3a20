"""ga4flow run"""

import re
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from datetime import date
from functools import cache
from pathlib import Path

from ga4flow.check.trigger_rules import untagged
from ga4flow.existing.stored import keep_off_projects, stored_projects
from ga4flow.local.dataform import SMALL_DAY_ROWS
from ga4flow.local.files.export_files import UserFiles
from ga4flow.local.files.exports import Export, read_exports
from ga4flow.local.query import query_property
from ga4flow.local.runtime import Runtime
from ga4flow.local.samples import locate_for
from ga4flow.local.setup import (
    choose_stored,
    configured_property,
    current_config,
    nearest_config_of,
    runtime_for,
)
from ga4flow.local.warehouse import StoredProperty, Warehouse
from ga4flow.output import count, note, print_table, progress_bar, report_failures, say
from ga4flow.steering.property_edits import edited_watched, note_watched
from ga4flow_pipeline.days import describe_days
from ga4flow_pipeline.errors import Ga4flowError
from ga4flow_pipeline.messages import SWEEP_TAG
from ga4flow_pipeline.shard import INTRADAY
from ga4flow_project.compiler import start_compiler
from ga4flow_project.locating import find_config

_MOST_WARNINGS = 20


def run(
    paths: Sequence[Path],
    config: Path | None,
    path: Path,
    property: str | None,
    tables: Mapping[str, Path] | None = None,
) -> int:
    config = find_config(config)
    if config:
        configured_property(config, property)  # fails before a warehouse is made
    start_compiler()
    users: UserFiles = {}
    exports = read_exports(paths, note, users) if paths else []
    has_large_days = any(export.rows > SMALL_DAY_ROWS for export in exports)
    with Warehouse.open(path, for_large_days=has_large_days) as warehouse:
        prefixes = {export.prefix for export in exports}
        intraday = next((kind for kind, prefix in INTRADAY.items() if prefix in prefixes), None)
        runtime = runtime_for(warehouse, config, property, intraday)
        _keep_off_projects(runtime, tables or {})
        return play_all(runtime, exports, tables, users)


def catch_up(config: Path | None, path: Path, property: str | None) -> int:
    """Applies what has changed since the last run, to one property or to all that are stored."""
    with Warehouse.open(path, create=False) as warehouse:
        names = list(warehouse.properties())
        if not names and (projects := stored_projects(warehouse)):
            raise Ga4flowError(
                f"{path} holds a project of your own. Add --project {projects[0].folder}."
            )
        if property or not names:
            names = [choose_stored(warehouse, property, config)]
        failed = 0
        for name in names:
            # As with files, the nearest config counts. But the demo's property is not in it.
            file = config or nearest_config_of(warehouse, name) or current_config(warehouse, name)
            is_gone = file and not (config or file.exists())
            runtime = runtime_for(warehouse, None if is_gone else file, name)
            _keep_off_projects(runtime, {})
            stored = StoredProperty(runtime.property.dataset, runtime.config_file)
            warehouse.save_property(runtime.property.stored_name, stored)
            failed |= play_all(runtime, [])
        return failed


def _keep_off_projects(runtime: Runtime, tables: Mapping[str, Path]) -> None:
    own = runtime.property
    watched = (each.address(own.project)[1] for each in own.settings.watched_tables.values())
    given = {*own.settings.samples, *tables} - own.settings.watched_tables.keys()
    graph = runtime.graph() if given else []
    sampled = (locate_for(own, graph, name).partition(".")[0] for name in given if graph)
    keep_off_projects(runtime.warehouse, [own.dataset, *own.datasets, *watched, *sampled])


def play_all(
    runtime: Runtime,
    exports: Sequence[Export],
    tables: Mapping[str, Path] | None = None,
    users: UserFiles | None = None,
) -> int:
    started = time.monotonic()
    runtime.resume()
    for name, file in (_edited_samples(runtime) | dict(tables or {})).items():
        note(f"{name}  {count(runtime.play_table(name, file), 'row')}  {file}")
    for name, rows in (runtime.play_user_exports(users) if users else {}).items():
        note(f"{name}  {count(rows, 'row')}")
    with progress_bar() as progress, closing(runtime.play_each(exports)) as playing:
        for export, played in zip(progress.track(exports), playing, strict=True):
            again = played.replaced_rows
            note(
                f"{played.day}  {played.rows:>9,} events  {export.label}"
                + (f"  (a re-export of {count(again, 'event')})" if again else "")
            )
    if not exports:
        runtime.handlers.publish(runtime.property, [SWEEP_TAG])
        runtime.drain()
    note_watched(runtime)
    files = [count(len(exports), "export")] if exports else []
    others = len(tables or ()) + len(users or ())
    files += [count(others, "table")] if others else []
    done = f"Played {' and '.join(files)}" if files else "Ran with no new files"
    say(f"\n{done} in {time.monotonic() - started:.1f} s.")
    _summarise(runtime)
    days = {export.day for export in exports} if files else set(runtime.coordinator.read().loaded)
    _warn(runtime, days)
    return report_failures(runtime.failures())


def _edited_samples(runtime: Runtime) -> dict[str, Path]:
    """Returns the watched tables to play again. A first export brings their samples itself."""
    config, watched = runtime.config_file, runtime.property.settings.watched_tables
    if not (config and runtime.coordinator.read().loaded):
        return {}
    edited = edited_watched(runtime)
    return {name: config.parent / str(watched[name].sample) for name in edited}


def _warn(runtime: Runtime, days: set[date]) -> None:
    property, state = runtime.property, runtime.coordinator.read()
    first = state.keep_from or date.min
    if expired := {day for day in days if day < first}:
        note(f"Not loaded, being past privacy.retention_days: {describe_days(expired)}.")
    model = state.catalog and state.catalog.models.get(f"{property.tables_dataset}.warnings")
    is_built = "warnings" in runtime.warehouse.relations(property.tables_dataset)
    if model and model.enabled and is_built:
        sql = "SELECT event_date, message FROM warnings ORDER BY 1, 2"
        found = [
            m
            for day, m in query_property(runtime.warehouse, property.stored_name, sql)
            if day in days
        ]
        for message in found[:_MOST_WARNINGS]:
            say(f"Warning: {message}")
        if found[_MOST_WARNINGS:]:
            say(f"The table warnings has {len(found) - _MOST_WARNINGS} more.")


def _summarise(runtime: Runtime) -> None:
    path = runtime.warehouse.path
    property, state = runtime.property, runtime.coordinator.read()
    days = f": {describe_days(state.loaded)}" if state.loaded else ""
    say(f"The property {property.name} in {path} has {count(len(state.loaded), 'day')}{days}.\n")
    if streamed := [day for day, loaded in state.loaded.items() if loaded.is_streamed]:
        say(f"From intraday files, until a daily one is given: {describe_days(streamed)}.\n")
    rows = []
    models = state.catalog.models if state.catalog else {}
    tables_of = cache(runtime.services.bigquery.tables)
    for name, model in models.items():
        dataset, _, table = name.partition(".")
        tables = tables_of(model.database, dataset, property.location) or {}
        if model.enabled and model.is_relation and table in tables:
            rows.append((table, "view" if model.kind == "view" else f"{tables[table].rows:,}"))
    if rows:
        print_table(("model", "rows"), rows, (False, True))
    queried: Counter[str] = Counter()
    for table, each in (tables_of("", property.queries_dataset, "") or {}).items():
        queried[re.sub(r"_\d{8}$", "_*", table)] += each.rows
    if queried:
        if rows:
            say()
        totals = [(table, f"{total:,}") for table, total in sorted(queried.items())]
        print_table(("scheduled query's table", "rows"), totals, (False, True))
    if state.catalog and (names := untagged(state.catalog, property, runtime.config)):
        say(f"\nNothing runs {', '.join(names)}. Give each a tag, such as ga4.dailyTag.")
    if missing := state.incidents.get("missing"):
        say(f"\nNo export was given for {describe_days(missing.days)}.")
    if state.paused:
        advice = "The property is paused. The exports are kept, and `ga4flow resume` builds them."
        say(f"\n{runtime.warehouse.aim(advice, property.name)}")
