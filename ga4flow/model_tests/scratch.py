"""The warehouse that a test runs in."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ga4flow.local.warehouse import Warehouse


@contextmanager
def scratch_warehouse() -> Iterator[Warehouse]:
    """Gives an empty warehouse in a folder of its own, which is deleted afterwards."""
    with TemporaryDirectory() as folder, Warehouse.open(Path(folder, "test.duckdb")) as warehouse:
        # Rows are few, and one thread reads them in the same order every time.
        warehouse.rows("SET threads = 1")
        # Nobody opens the file again, so its tables need no compressing.
        warehouse.rows("PRAGMA disable_checkpoint_on_shutdown")
        yield warehouse
