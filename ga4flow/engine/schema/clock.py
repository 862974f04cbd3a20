"""The moment that CURRENT_DATE and the like give on a connection. None stands for the real one.

It is a variable of DuckDB's. Each script needs to know it, so a copy is kept here.
"""

from datetime import UTC, datetime
from weakref import WeakKeyDictionary

import duckdb

from ga4flow.engine.functions.times import CLOCK

_clocks: WeakKeyDictionary[duckdb.DuckDBPyConnection, datetime | None] = WeakKeyDictionary()


def read_clock(connection: duckdb.DuckDBPyConnection) -> datetime | None:
    return _clocks.get(connection)


def set_clock(connection: duckdb.DuckDBPyConnection, now: datetime | None) -> None:
    """A time without a zone is in UTC."""
    if now is None:
        connection.execute(f"RESET VARIABLE {CLOCK}")
    else:
        now = now.astimezone(UTC) if now.tzinfo else now.replace(tzinfo=UTC)
        connection.execute(f"SET VARIABLE {CLOCK} = TIMESTAMPTZ '{now.isoformat()}'")
    _clocks[connection] = now
