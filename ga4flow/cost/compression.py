"""Measures how well a table compresses, which decides its price under physical billing.

BigQuery's own format is not public, so Parquet with zstd stands in for it: both store each leaf as
an encoded and compressed column.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from ga4flow.cost.partitions import Pruning, partitioning
from ga4flow.engine import TableCatalog, identifier, logical_bytes, string
from ga4flow.engine.resolved import Table
from ga4flow_project.graph import Layout

_MOST_ROWS = 100_000


def compression(catalog: TableCatalog, table: Table, layout: Layout | None) -> float:
    """Returns logical bytes over compressed bytes, for its largest partition in clustered order."""
    connection, name = catalog.connection, catalog.qualified(table.dataset, table.name)
    key = Pruning(catalog, table, partitioning(table, layout), None).key_sql()
    largest = f"SELECT {key} AS k FROM {name} GROUP BY k ORDER BY count(*) DESC, k DESC LIMIT 1"
    kept = f"SELECT rowid, {key} AS k FROM {name} WHERE {key} IS NOT DISTINCT FROM ({largest})"
    first = f"{kept} ORDER BY rowid LIMIT {_MOST_ROWS}"
    # Found beforehand, since each array's size is a query of its own.
    found = f"SELECT count(*), max(rowid)::VARCHAR, max(k)::VARCHAR FROM ({first})"
    ((count, *ends),) = connection.execute(found).fetchall()
    last, start = (string(each) if each else "NULL" for each in ends)
    rows = f"FROM {name} WHERE rowid <= {last} AND {key} IS NOT DISTINCT FROM {start}"
    clusters = (table.spellings.get(each.lower()) for each in (layout.cluster_by if layout else ()))
    order = ", ".join([*(identifier(each) for each in clusters if each), "rowid"])
    logical = logical_bytes(connection, f"({rows})", count, table.columns)
    with TemporaryDirectory() as folder:
        file = string(str(Path(folder, "partition.parquet")))
        connection.execute(f"COPY ({rows} ORDER BY {order}) TO {file} (COMPRESSION zstd)")
        sizes = f"SELECT sum(total_compressed_size) FROM parquet_metadata({file})"
        ((compressed,),) = connection.execute(sizes).fetchall()
    # In a handful of rows, the headers of the pages outweigh the data.
    return max(1.0, float(logical / (compressed or 1)))
