"""Stores the next day's shard on a spare core, while this day's models run."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from ga4flow.engine import POLL_SECONDS, Baton
from ga4flow.local.execution import Executor
from ga4flow.local.files.exports import Export
from ga4flow.local.shards import store_shard
from ga4flow.local.warehouse import Warehouse
from ga4flow_pipeline.services import Table


@dataclass(frozen=True)
class ShardDraft:
    """A shard in a transaction of its own, which nobody else sees until it is committed."""

    _warehouse: Warehouse
    _shard: Future[Table]

    def finished(self) -> Table | None:
        """Waits for the shard. None means that it failed, perhaps for the models' use of memory."""
        while not wait([self._shard], POLL_SECONDS).done:
            pass
        return None if self._shard.exception() else self._shard.result()

    def commit(self) -> None:
        self._warehouse.connection.commit()


@contextmanager
def draft_shard(
    warehouse: Warehouse, dataset: str, export: Export, now: datetime
) -> Iterator[ShardDraft]:
    """Starts to store an export in another thread. The end undoes it, unless it was committed."""
    # It needs no ZetaSQL, so it has a baton to itself, which serves only to stop it.
    baton = Baton()
    with Executor(warehouse).twin() as twin, ThreadPoolExecutor(1) as thread:
        own = twin.warehouse
        own.connection.begin()
        store = partial(store_shard, own, dataset, export.table, export.query, now, export.share)
        try:
            yield ShardDraft(own, thread.submit(baton.run, store))
        finally:
            baton.stop()
