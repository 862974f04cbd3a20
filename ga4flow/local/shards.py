"""Shards in a warehouse. Each table's comment holds what BigQuery would know about it."""

from datetime import UTC, datetime, timedelta

from duckdb.sqltypes import DuckDBPyType

from ga4flow.engine import TableCatalog, identifier, logical_bytes, string
from ga4flow.local.warehouse import Warehouse
from ga4flow_pipeline.services import Table

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


def store_shard(
    warehouse: Warehouse, dataset: str, name: str, query: str, now: datetime, share: float = 1
) -> Table:
    """Replaces a shard by the rows of a DuckDB query. Call it in a transaction.

    `share` is the part of the day's users that a sample holds.
    """
    table = identifier(dataset, name)
    comment = warehouse.relations(dataset).get(name)
    earlier = shard_metadata(comment)
    warehouse.rows(f"CREATE SCHEMA IF NOT EXISTS {identifier(dataset)}")
    ((rows,),) = warehouse.rows(f"CREATE OR REPLACE TABLE {table} AS {query}")
    columns = TableCatalog(warehouse.connection).table(dataset, name).columns
    size = logical_bytes(warehouse.connection, table, rows, columns)
    # The time is the shard's version, so it rises even if the clock does not.
    modified = max((now - _EPOCH) // _MILLISECOND, earlier.modified + 1 if earlier else 0)
    time = (_EPOCH + modified * _MILLISECOND).isoformat(timespec="milliseconds")
    facts = f"{time} {rows} {size} {times_exported(comment) + 1}" + f" {share}" * (share < 1)
    warehouse.rows(f"COMMENT ON TABLE {table} IS {string(facts)}")
    return Table(modified, rows, size)


def shard_metadata(comment: str | None) -> Table | None:
    try:
        time, rows, size = (comment or "").split()[:3]
        return Table((datetime.fromisoformat(time) - _EPOCH) // _MILLISECOND, int(rows), int(size))
    except ValueError:
        return None


def times_exported(comment: str | None) -> int:
    """A warehouse from before exports were counted knows of one."""
    words = (comment or "").split()
    if len(words) in (4, 5) and words[3].isdecimal():
        return int(words[3])
    return int(shard_metadata(comment) is not None)


def sampled_share(comment: str | None) -> float:
    """Returns the part of its day's users that a shard holds: 1, unless it is a sample."""
    words = (comment or "").split()
    return float(words[4]) if shard_metadata(comment) and len(words) == 5 else 1


def members(type: DuckDBPyType) -> list[tuple[str, DuckDBPyType]]:
    """Returns a struct's fields, or a list's one element."""
    return [(name, child) for name, child in type.children if isinstance(child, DuckDBPyType)]
