"""Makes a day's export from rows that a test gives or generates."""

import json
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ga4flow.export_schema import export_schema
from ga4flow.local.files.exports import Export, read_exports
from ga4flow.local.files.paths import path_literal
from ga4flow_pipeline.shard import shard_table

_MICROSECONDS_A_DAY = 86_400 * 10**6


def export_of_rows(day: date, rows: Sequence[dict[str, Any]], folder: Path) -> Export:
    """Writes the rows to a file in `folder`, in place of an earlier one of that day.

    Reading JSON takes as long as a model does. So it is kept for rows with a value that may have to
    be converted or refused, such as a number for a user's id, or a time in seconds.
    """
    with suppress(TypeError, ValueError, OverflowError):
        table = pa.Table.from_pylist(list(map(_with_every_array, rows)), export_schema())
        if all(_has_only_times_of(day, row) for row in rows):
            return export_of_table(day, table, folder)
    file = folder / f"{shard_table(day)}.json"
    file.write_text("\n".join(map(json.dumps, rows)))
    (export,) = read_exports([file], lambda _: None)
    return export


def export_of_table(day: date, table: pa.Table, folder: Path) -> Export:
    """Like `export_of_rows`, for a table that has the export's schema."""
    file = folder / f"{shard_table(day)}.parquet"
    pq.write_table(table, file, compression="none", use_dictionary=False, write_statistics=False)
    return export_of_file(day, file)


def export_of_file(day: date, file: Path) -> Export:
    """Takes a Parquet file of our own making as it is, with none of the checks of a user's."""
    query = f"FROM read_parquet({path_literal(file)}, hive_partitioning = false)"
    return Export(day, query, str(file), is_whole_file=True)


def _has_only_times_of(day: date, row: dict[str, Any]) -> bool:
    days_since_1970 = (row.get("event_timestamp") or 0) // _MICROSECONDS_A_DAY
    return (
        row.get("event_date") == f"{day:%Y%m%d}"
        and days_since_1970 == (day - date(1970, 1, 1)).days
        and row.get("user_first_touch_timestamp") is None
    )


def _with_every_array(row: dict[str, Any]) -> dict[str, Any]:
    """In BigQuery, an array that is left out is empty."""
    items = [
        item if item is None else item | {"item_params": item.get("item_params") or []}
        for item in row.get("items") or []
    ]
    arrays = {name: row.get(name) or [] for name in ("event_params", "user_properties")}
    return row | arrays | {"items": items}
