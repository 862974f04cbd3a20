"""ga4flow run --project"""

import os
import re
import shlex
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from pathlib import Path

from ga4flow.defaults import WAREHOUSE
from ga4flow.existing.export_reads import choose_datasets, export_reads
from ga4flow.existing.player import Played, Player, compiled_nodes, day_of_run, morning_of, select
from ga4flow.existing.project import Project
from ga4flow.existing.sources import events_by_day, store_export, store_tables, table_names
from ga4flow.existing.stored import find_project
from ga4flow.local.bigquery import LocalBigQuery
from ga4flow.local.files.export_files import UserFiles
from ga4flow.local.files.exports import Export, read_exports
from ga4flow.local.samples import lacks_table, store_user_exports
from ga4flow.local.warehouse import Warehouse
from ga4flow.output import count, note, print_table, progress_bar, say
from ga4flow.steering.project_edits import note_run
from ga4flow_pipeline.days import ONE_DAY, describe_days
from ga4flow_pipeline.errors import Ga4flowError

_LACKS_SHARD = re.compile(
    r"Table not found: \S*events_\w*\d{8}\b|events_\w*\d\*`? does not match any table"
)


@dataclass(frozen=True)
class Options:
    vars: Mapping[str, str]
    tags: Sequence[str]
    include_deps: bool
    full_refresh: bool
    datasets: Sequence[str]
    today: date | None
    tables: Mapping[str, Path]


def run_project(folder: Path, paths: Sequence[Path], path: Path, options: Options) -> int:
    if options.today and not 1970 < options.today.year < 2100:
        raise Ga4flowError(f"--today is {options.today}. Use a day near those of the files.")
    started = time.monotonic()
    project = Project.read(folder, options.vars)
    for remark in project.remarks(project.compile()):
        note(remark)
    # A mistake is found before a warehouse is made.
    graph = compiled_nodes(project, None)
    select(graph, options.tags, with_upstream=False)
    others = [name.partition(".")[0] for name in table_names(graph, options.tables)]
    datasets = choose_datasets(export_reads(graph), options.datasets) if paths else []
    if not (paths or path.exists()):
        raise Ga4flowError(f"There is no warehouse at {path} yet. Name the export files to run on.")
    users: UserFiles = {}
    exports = read_exports(paths, note, users) if paths else []
    for name in project.shard_vars:
        note(f"The var {name} is set to each day's shard. --var would hold it still.")

    with Warehouse.open(path, create=bool(paths)) as warehouse:
        earlier = find_project(warehouse, folder)
        datasets = datasets or [*(earlier.exports if earlier else export_reads(graph))]
        others += earlier.outputs if earlier else ()
        player = Player(warehouse, project, datasets, options.tags, options.include_deps, others)
        days = [export.day for export in exports] or events_by_day(warehouse, datasets)
        newest = max(days, default=None) or player.today()
        if newest is None:
            raise Ga4flowError(f"{path} has no export for {folder} yet. Name its files.")
        player.claim(graph, earlier.now if earlier else morning_of(newest))
        for name, rows in store_tables(
            warehouse, graph, options.tables, morning_of(newest)
        ).items():
            note(f"{name}  {count(rows, 'row')}")
        for dataset in datasets:
            stored = store_user_exports(warehouse, dataset, users, morning_of(newest))
            for name, rows in stored.items():
                note(f"{dataset}.{name}  {count(rows, 'row')}")
        runs = list(_play(player, exports, options))
        note_run(warehouse, project, runs, full_refresh=options.full_refresh)
        seconds = time.monotonic() - started
        times = "once" if len(runs) == 1 else f"{len(runs)} times, last"
        say(f"\nRan {folder} {times} as of {runs[-1].now:%Y-%m-%d}, in {seconds:.1f} s.\n")
        _summarise(warehouse, runs[-1], folder)
    if earlier and runs[0].now <= earlier.now and not (options.full_refresh or project.shard_vars):
        _warn_of_repeat(runs[0], earlier.actions)
    ran_before = earlier.actions.keys() - earlier.failures.keys() if earlier else set()
    return _report_failures(runs, folder, ran_before)


def _play(player: Player, exports: Sequence[Export], options: Options) -> Iterator[Played]:
    """A schedule runs once a morning. Only one that is told its shard runs for each of them."""
    is_daily = exports and not (options.full_refresh or options.today)
    mornings: defaultdict[date, list[Export]] = defaultdict(list)
    first = date.min if player.project.shard_vars else player.today() or date.min
    for export in exports:
        mornings[max(first, day_of_run(export.day, export.prefix))].append(export)
    with progress_bar() as progress:
        for morning in progress.track(sorted(mornings)):
            today = max(player.today() or date.min, morning)
            for export in mornings[morning]:
                for dataset in player.exports:
                    rows = store_export(player.warehouse, dataset, export, morning_of(today))
                note(f"{export.day}  {rows:>9,} events  {export.label}")
            if is_daily:
                yield player.run(today, morning - ONE_DAY)
    if not is_daily:
        latest = player.today() or date.max
        today = options.today or latest
        yield player.run(today, min(today, latest) - ONE_DAY, full_refresh=options.full_refresh)


def _summarise(warehouse: Warehouse, last: Played, folder: Path) -> None:
    rows = []
    tables_of = cache(LocalBigQuery(warehouse).tables)
    for name, result in last.results.items():
        node = last.selected[name]
        if node.disabled:
            continue
        shown = "passed" if node.kind == "assertion" else ""
        if result.state != "succeeded":
            shown = result.state
        elif node.kind in ("incremental", "table"):
            tables = tables_of("", node.dataset, "") or {}
            shown = f"{tables[node.table].rows:,}" if node.table in tables else ""
        rows.append((name, node.kind, shown))
    print_table(("action", "type", "rows"), rows, (False, False, True))
    if {shown for _, _, shown in rows if shown[:1].isdigit()} == {"0"}:
        say("\nEvery table is empty. Is the project's start date after these files' days?")
    ran = (last.selected[name] for name, _, shown in rows if shown not in ("0", "passed"))
    built = [node.table for node in ran if node.kind != "operation"]
    if built and not last.failures:
        words = ["ga4flow", "query"]
        words += ["--warehouse", str(warehouse.path)] * (warehouse.path != WAREHOUSE)
        words += ["--project", str(folder)] * bool(warehouse.properties())
        words.append(f"SELECT * FROM `{built[-1]}` LIMIT 10")
        say(f"\nAsk it a question:\n  {shlex.join(words)}")


def _warn_of_repeat(run: Played, built: Collection[str]) -> None:
    if names := [name for name, node in run.selected.items() if name in built and node.appends]:
        note(
            f"\nThe project had already run as of {run.now:%Y-%m-%d}. As in BigQuery, a second run "
            f"may add the same rows again to {', '.join(names)}. --full-refresh rebuilds them."
        )


def _too_early(name: str, runs: Sequence[Played]) -> list[date]:
    """Returns the mornings before an action's first success on which it only lacked a shard."""
    early: list[date] = []
    for run in runs:
        if name in run.results and run.results[name].state == "succeeded":
            return early
        if _LACKS_SHARD.search(run.failures.get(name, "")):
            early.append(run.now.date())
    return []


def _report_failures(runs: Sequence[Played], folder: Path, ran_before: Collection[str]) -> int:
    """Says each action's last failure once, with all the days on which it failed."""
    failed: defaultdict[str, dict[date, str]] = defaultdict(dict)
    for run in runs:
        for name, cause in run.failures.items():
            failed[name][run.now.date()] = cause
    for name in [each for each in failed if each not in ran_before]:
        if early := _too_early(name, runs):
            note(
                f"{name} was passed over as of {describe_days(early)}: its shard was not there yet."
            )
            failed[name] = {day: cause for day, cause in failed[name].items() if day not in early}
            if not failed[name]:
                del failed[name]
    for name, causes in failed.items():
        cause = causes[max(causes)]
        note(f"\nError: {name} failed as of {describe_days(causes)}.\n{folder}{os.sep}{cause}")
        if _LACKS_SHARD.search(cause):
            note(
                "Give the export file of that day, or a --today for which the files have its shard."
            )
        elif lacks_table(cause):
            note("If the project does not make that table, give it with --table NAME=FILE.")
    return int(bool(failed))
