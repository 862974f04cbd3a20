"""The deployed handlers, wired to local services. It plays GA4, the log sinks and Pub/Sub."""

import json
from collections import deque
from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from itertools import zip_longest
from pathlib import Path

import duckdb

from ga4flow.local import samples
from ga4flow.local.bigquery import LocalBigQuery
from ga4flow.local.dataform import SMALL_DAY_ROWS, LocalDataform
from ga4flow.local.files.exports import Export, unreadable
from ga4flow.local.scheduled_queries import LocalQueries
from ga4flow.local.shard_draft import ShardDraft, draft_shard
from ga4flow.local.shards import store_shard
from ga4flow.local.warehouse import LocalStates, StoredProperty, Warehouse
from ga4flow.local.watched_tables import store_empty_costs, store_samples, store_table
from ga4flow_pipeline.alert import Alert, Channel
from ga4flow_pipeline.config import Config, Property
from ga4flow_pipeline.config_faults import placed_fault
from ga4flow_pipeline.coordinator import Coordinator, controls, strays
from ga4flow_pipeline.coordinator.scope import PROBE, compile_request
from ga4flow_pipeline.coordinator.state import State, TagRequest
from ga4flow_pipeline.days import ONE_DAY
from ga4flow_pipeline.handlers import Handlers
from ga4flow_pipeline.log_entries import WrittenTable, completion_entry, load_entry
from ga4flow_pipeline.messages import HOURLY_TAG, SWEEP_TAG
from ga4flow_pipeline.services import Services, Table
from ga4flow_pipeline.shard import DAILY, INTRADAY, modified_at, shard_day, shard_table
from ga4flow_pipeline.trigger_settings import ScheduledQuery
from ga4flow_project.graph import CompiledAction
from ga4flow_project.locating import models_to_run


@dataclass(frozen=True)
class Played:
    day: date
    rows: int
    replaced_rows: int | None


class _Queue:
    def __init__(self) -> None:
        self.messages: deque[tuple[str, bytes]] = deque()

    def publish(self, topic: str, data: bytes) -> None:
        self.messages.append((topic, data))


class _NoChannels:
    """A laptop pages nobody. Commands print the open incidents instead."""

    def channels(self, property: Property) -> Collection[Channel]:
        return ()

    def send(self, property: Property, channel: Channel, alert: Alert) -> None:
        raise ValueError(f"A local warehouse has no channel {channel}.")


def with_settings(config: Config, name: str, settings: dict[str, object]) -> Config:
    changed = config.properties[name].model_copy(update=settings)
    return config.model_copy(update={"properties": config.properties | {name: changed}})


def announce_export(handlers: Handlers, property: Property, day: date) -> None:
    """Publishes the audit entry of a day's load, as the log sink would."""
    _announce(handlers, WrittenTable(property.export_project, property.dataset, shard_table(day)))


def _announce(handlers: Handlers, written: WrittenTable) -> None:
    entry = load_entry(written, handlers.services.clock())
    # With no time, the entry is not taken as proof that the log sink works.
    del entry["timestamp"]
    handlers.services.publisher.publish(handlers.config.export_topic, json.dumps(entry).encode())


def _with_queries(config: Config, name: str, queries: dict[str, ScheduledQuery]) -> Config:
    without = config.model_copy(update={"scheduled_queries": {}})
    return with_settings(without, name, {"scheduled_queries": queries})


def _on_a_laptop(property: Property) -> dict[str, object]:
    """Files arrive whole, when a person brings them. Only Google can execute a workflow."""
    settings = property.settings
    at_once = {"quiet_minutes": 0, "late_after_hours": None}
    watched = {n: t.model_copy(update=at_once) for n, t in settings.watched_tables.items()}
    for name in settings.transfer_tables.keys() & watched.keys():
        # A sample stands in for the view that the report reads, with no table behind it.
        view = watched[name].table.replace(".p_ads_", ".ads_")
        watched[name] = watched[name].model_copy(update={"table": view})
    return {"late_after_hours": None, "runner": "functions", "watched_tables": watched}


class Runtime:
    def __init__(
        self,
        warehouse: Warehouse,
        config: Config,
        name: str,
        config_file: Path | None = None,
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
        intraday: str | None = None,
    ) -> None:
        local = _on_a_laptop(config.property_named(name))
        self.config = with_settings(config, name, local)
        # Nor need today's data be turned on, where a person has brought some.
        tables = warehouse.relations(config.properties[name].dataset)
        found = (
            kind for kind, prefix in INTRADAY.items() if any(t.startswith(prefix) for t in tables)
        )
        if kind := config.property_named(name).settings.intraday or intraday or next(found, None):
            self.config = with_settings(config, name, local | {"intraday": kind})
        property = self.config.property_named(name)
        own = {n: each for n, each in property.settings.scheduled_queries.items() if each.file}
        self.config = _with_queries(self.config, name, own)
        self.property = self.config.property_named(name)
        self.warehouse = warehouse
        self.dataform = LocalDataform(warehouse, models_to_run(config_file), self.config)
        self.config_file = config_file
        self._queue = _Queue()
        self._has_sources = False
        self.folder = config_file.parent if config_file else Path()
        """Where the files that the config names are."""
        self.queries = LocalQueries(warehouse, self.folder)
        self.ready: list[bytes] = []
        """What was published to the ready topic."""
        self.services = Services(
            self.dataform,
            LocalBigQuery(warehouse),
            LocalStates(warehouse),
            self._queue,
            _NoChannels(),
            self.queries,
            clock,
            plays_files=True,
        )
        self.handlers = Handlers(self.config, self.services)
        self.coordinator = Coordinator(self.property, self.services)

    def forget_interrupted_run(self, state: State) -> None:
        """A run that an earlier process left in flight died with it, so its work is due again."""
        if state.run and self.dataform.compilation(state.run.compilation) is None:
            strays.redo(state, state.run, self.property)
            state.run = None
        for name, book in state.queries.items():
            if not all(each.name and self.queries.run(each.name) for each in book.running):
                state.queries[name] = replace(book, owed=book.unfinished, running=())

    def resume(self) -> None:
        """Starts a command's work. Someone is at the keyboard, so nothing waits out a backoff."""
        self.coordinator.update(self.forget_interrupted_run)
        self.coordinator.update(lambda state: controls.retry(state, self.services.clock()))

    def store(self, export: Export) -> Played:
        """Writes the shard, as GA4's load job would, and tells nobody."""
        property, now = self.property, self.services.clock()
        earlier = self.coordinator.read().loaded.get(export.day)
        # An intraday file is no version of a day whose daily export is loaded.
        is_version = export.prefix == DAILY or bool(earlier and earlier.is_streamed)
        if earlier:
            # A version is known by its time, which has to rise even from one table to another.
            now = max(now, modified_at(earlier.modified + 2))
        self.warehouse.fit_memory()
        store_samples(self.warehouse, property, self.folder, now)

        def write() -> Table:
            self._save_property()
            shard = store_shard(
                self.warehouse, property.dataset, export.table, export.query, now, export.share
            )
            if is_version:
                self._approve(export, shard)
            return shard

        try:
            shard = self.warehouse.atomically(write)
        except duckdb.Error as error:
            raise unreadable(export.label, error) from error
        return Played(export.day, shard.rows, earlier.rows if earlier and is_version else None)

    def _save_property(self) -> None:
        stored = StoredProperty(self.property.dataset, self.config_file)
        self.warehouse.save_property(self.property.stored_name, stored)

    def _approve(self, export: Export, shard: Table) -> None:
        """Naming a file is approval. Stray rows in a file of other days must not shrink one."""
        version = shard.modified if export.is_whole_file else 0
        self.coordinator.update(lambda state: controls.approve_export(state, export.day, version))

    def announce(self, day: date) -> None:
        announce_export(self.handlers, self.property, day)

    def play(self, export: Export) -> Played:
        played = self.store(export)
        self._load(export)
        return played

    def play_each(self, exports: Sequence[Export]) -> Generator[Played, None, None]:
        """Plays the exports in turn, and drafts each one's shard while the one before it loads."""
        draft: ShardDraft | None = None
        with ExitStack() as drafting:
            for export, following in zip_longest(exports, exports[1:]):
                committed = self._commit(draft, export) if draft else None
                drafting.close()  # undoes a draft that was not committed
                draft = None
                played = committed or self.store(export)
                if following and played.rows <= SMALL_DAY_ROWS and self._is_new(following):
                    dataset, now = self.property.dataset, self.services.clock()
                    draft = drafting.enter_context(
                        draft_shard(self.warehouse, dataset, following, now)
                    )
                self._load(export)
                yield played

    def _is_new(self, export: Export) -> bool:
        """Tells whether it is a daily export of a day that is neither stored nor loaded."""
        is_stored = export.table in self.warehouse.relations(self.property.dataset)
        is_known = is_stored or export.day in self.coordinator.read().loaded
        return export.prefix == DAILY and not is_known

    def _commit(self, draft: ShardDraft, export: Export) -> Played | None:
        """Does what is left of `store` for a new day. Returns None if `store` has to do it all."""
        # The load before it may have taken this day from its intraday table.
        if export.day in self.coordinator.read().loaded or not (shard := draft.finished()):
            return None
        # Approval comes first: for a day with no shard it does nothing, should the commit fail.
        self._approve(export, shard)
        try:
            draft.commit()
        except duckdb.Error as error:
            raise unreadable(export.label, error) from error
        # DuckDB checkpoints after a write, but not after a draft or while one is open. So without
        # a write here, its log would grow until the last file.
        self.warehouse.atomically(self._save_property)
        return Played(export.day, shard.rows, None)

    def _load(self, export: Export) -> None:
        if export.prefix == DAILY:
            self.announce(export.day)
        else:
            self.handlers.publish(self.property, [HOURLY_TAG])
        self.drain()

    def play_table(self, name: str, path: Path) -> int:
        """Replaces a watched or declared table by a file, and returns its rows."""
        property, now = self.property, self.services.clock()
        if name not in property.settings.watched_tables:
            self._store_sources()
            table = samples.locate_for(property, self.graph(), name)
            written = samples.store_sample(self.warehouse, table, path, now, self._newest_day())
            self._rebuild_readers(written)
            self.drain()
            return sum(written.values())
        rows = store_table(self.warehouse, property, name, path, now)
        self._save_property()
        # A file may be of any age, so every day is taken to be restated.
        whole = TagRequest(
            frozenset(property.settings.watched_tables[name].tags), full_refresh=True
        )
        self.coordinator.update(lambda state: controls.request_tags(state, whole))
        self.announce_table(name)
        self.drain()
        return rows

    def play_user_exports(self, files: Mapping[str, Sequence[Path]]) -> dict[str, int]:
        """Stores GA4's exports of user data, and returns the rows of each table."""
        dataset = self.property.dataset
        rows = samples.store_user_exports(self.warehouse, dataset, files, self.services.clock())
        self._rebuild_readers([f"{dataset}.{table}" for table in rows])
        self.drain()
        return rows

    def graph(self) -> list[CompiledAction]:
        """Returns every action, or none if the models are off or do not compile."""
        if not self.property.settings.models:
            return []
        return self.dataform.preview(compile_request(self.property, self.dataform.head(), PROBE))

    def _store_sources(self) -> None:
        """Gives each table that the models read its sample, or else its empty stand-in."""
        property, now = self.property, self.services.clock()
        catalog = self.coordinator.read().catalog
        is_new = property.settings.models and (catalog and catalog.commit) != self.dataform.head()
        if not (is_new or (property.settings.samples and not self._has_sources)):
            return
        graph = self.graph()
        if graph or not property.settings.models:
            files = samples.configured(property, graph, self.folder)
            written = samples.store_changed(self.warehouse, files, now, self._newest_day())
            self._rebuild_readers(written)
            samples.store_stand_ins(self.warehouse, graph, now)
            store_empty_costs(self.warehouse, property, now)
            self._has_sources = True

    def _rebuild_readers(self, tables: Collection[str]) -> None:
        """A file may be of any age, so what was built from its table is built again."""
        catalog = self.coordinator.read().catalog
        if tables and catalog:
            readers = samples.readers(self.graph(), tables) & catalog.models.keys()
            readers = {name for name in readers if not catalog.models[name].irreplaceable}
            stale = catalog.with_dependents(readers, replaceable=True)
            self.coordinator.update(lambda state: state.invalidate(stale))
            self.handlers.publish(self.property, [SWEEP_TAG])

    def _newest_day(self) -> date:
        days = filter(None, map(shard_day, self.warehouse.relations(self.property.dataset)))
        return max(days, default=self.services.clock().date() - ONE_DAY)

    def announce_table(self, name: str) -> None:
        watched = self.property.settings.watched_tables[name]
        _announce(self.handlers, WrittenTable(*watched.address(self.property.project)))

    def failures(self) -> list[Alert]:
        """A gap or a large day is a fact about the files, and no failure of the work."""
        incidents = self.coordinator.read().incidents.values()
        return [self.localised(a) for a in incidents if a.needs_a_person() and a.kind != "missing"]

    def localised(self, alert: Alert) -> Alert:
        """A local run has no page in the console, and no sweep to try it again."""
        is_retried = alert.kind in ("failed", "parked", "compile_error")
        advice = "Fix it, then run `ga4flow retry`." if is_retried else alert.advice
        if samples.lacks_table(alert.cause):
            advice += f" {samples.GIVE_A_SAMPLE}"
        if "ALTER TABLE" in advice:
            advice += " In a local warehouse that adds the columns itself."
        cause, name = alert.cause, self.property.name
        if alert.kind == "compile_error":
            cause = "\n".join(placed_fault(e, self.config_file, name) for e in cause.split("\n"))
        return replace(alert, run="", cause=cause, advice=self.warehouse.aim(advice, name))

    def drain(self) -> None:
        self._store_sources()
        while self.step():
            pass

    def step(self) -> bool:
        """Delivers the waiting messages, then executes one run. Returns whether there was one."""
        while self._queue.messages:
            topic, data = self._queue.messages.popleft()
            subscribers: dict[str, Callable[[bytes], None]] = {
                self.config.export_topic: self.handlers.on_export,
                self.config.run_topic: self.handlers.run_dataform,
                self.property.ready_topic: self.ready.append,
            }
            subscribers[topic](data)
        invocation = self.dataform.execute_next()
        if invocation:
            entry = completion_entry(invocation.name, succeeded=invocation.state == "succeeded")
            self.handlers.on_run_finished(json.dumps(entry).encode())
        elif query := self.queries.execute_next():
            self.handlers.on_run_finished(json.dumps({"name": query.name}).encode())
        else:
            return False
        return True
