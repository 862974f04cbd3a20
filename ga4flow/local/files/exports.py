"""Turns files into exports: for each day, a DuckDB query that gives its rows."""

import atexit
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from pathlib import Path

import duckdb

from ga4flow.engine import string
from ga4flow.export_schema import export_schema
from ga4flow.local.files import export_formats
from ga4flow.local.files.export_files import Source, UserFiles, find_sources, with_parts
from ga4flow.local.files.export_formats import HOW_TO_EXPORT
from ga4flow.local.files.export_limits import MOST_DAYS
from ga4flow.local.files.source_table import source_table
from ga4flow.local.files.stamp import read_stamp
from ga4flow.local.warehouse import connect, first_line
from ga4flow_pipeline.errors import Ga4flowError
from ga4flow_pipeline.shard import DAILY, shard_table

# A date that has become an instant is midnight somewhere from UTC-10 to UTC+13.
_ROW_DAY = r"""CASE
    WHEN regexp_full_match(written, '1\d{9}0{3,9}')
    THEN to_timestamp(TRY_CAST(written[:10] AS BIGINT)) + INTERVAL 13 HOUR
    WHEN regexp_matches(written, ':00(\.0+)?(Z|[+]00(:00)?)$')
    THEN TRY_CAST(written AS TIMESTAMPTZ) + INTERVAL 13 HOUR
    ELSE try_strptime(replace(written, '-', '')[:8], '%Y%m%d') END::DATE"""
_UNITS = {"seconds": 1, "milliseconds": 10**3, "nanoseconds": 10**9}


@dataclass(frozen=True)
class Export:
    day: date
    query: str
    label: str
    is_whole_file: bool
    prefix: str = DAILY
    share: float = 1
    """Of the day's users. It is less in a sample from `ga4flow pull`."""
    rows: int = 0
    """As counted in its file, if it came from one."""

    @property
    def table(self) -> str:
        return shard_table(self.day, self.prefix)


def unreadable(label: str, error: duckdb.Error) -> Ga4flowError:
    return export_formats.unreadable(label, first_line(error))


def read_exports(
    paths: Iterable[Path], note: Callable[[str], None], users: UserFiles | None = None
) -> list[Export]:
    """Looks into every file before any is played, so that a broken one is found at once."""
    exports: list[list[Export]] = []
    """Each in its pieces."""
    with _database().cursor() as connection:
        connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        schema = connection.from_arrow(export_schema().empty_table())
        expected = dict(zip(schema.columns, schema.types, strict=True))
        neighbours: dict[tuple[Path, str], tuple[Source, list[Export]]] = {}
        for source in find_sources(paths, note, users):
            try:
                table = source_table(connection, source, expected, note)
                share = _share(source)
                days = [
                    replace(each, share=share)
                    for each in _split_by_day(connection, source, table, note)
                ]
                _check_first_rows(connection, days[0], note)
                for export in days:
                    place = (source.files[0].path.parent, export.table)
                    earlier, pieces = neighbours.get(place, (None, []))
                    if not (earlier and _is_part(connection, earlier, pieces[-1], source, export)):
                        exports.append(pieces := [])
                    pieces.append(export)
                    neighbours[place] = (source, pieces)
            except duckdb.Error as error:
                raise unreadable(source.label, error) from error
    return list(map(_joined, exports))


@cache
def _database() -> duckdb.DuckDBPyConnection:
    """Opening a database takes as long as reading a small file, so one serves the process.

    Nothing in it can go stale: it holds no table, and DuckDB caches no local file.
    """
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(connect())


def _share(source: Source) -> float:
    stamp = read_stamp(source.files[0].path)
    return stamp.sample.share if stamp and stamp.sample else 1


def _joined(pieces: Sequence[Export]) -> Export:
    first = pieces[0]
    if len(pieces) == 1:
        return first
    union = " UNION ALL BY NAME ".join(f"({each.query})" for each in pieces)
    return replace(
        first,
        query=f"FROM ({union})",
        label=with_parts(first.label, len(pieces)),
        is_whole_file=all(each.is_whole_file for each in pieces),
        rows=sum(each.rows for each in pieces),
    )


def _is_part(
    connection: duckdb.DuckDBPyConnection,
    earlier_source: Source,
    earlier: Export,
    source: Source,
    export: Export,
) -> bool:
    """Tells whether the second file of a day goes on with the first. Else it replaces it."""
    is_sibling = source.family == earlier_source.family and "#" in source.family
    if not (is_sibling or (source.is_from_folder and earlier_source.is_from_folder)):
        return False
    # A re-export repeats most of its day. Parts share a few: events of one batch have one time.
    events = "SELECT DISTINCT event_timestamp::VARCHAR AS t, event_name::VARCHAR FROM ({})"
    ((is_repeated,),) = connection.execute(
        f"""WITH a AS ({events.format(earlier.query)}), b AS ({events.format(export.query)})
        SELECT 2 * count(*) >= least((SELECT count(*) FROM a), (SELECT count(*) FROM b))
        FROM (FROM a INTERSECT FROM b)"""
    ).fetchall()
    if not (is_repeated or is_sibling):
        raise Ga4flowError(
            f"{earlier.label} and {export.label} both hold {export.day}, and share few events or "
            "none. If they are parts of one export, end their names in -000 and -001. "
            "If one replaces the other, give the files one by one, in order."
        )
    return not is_repeated


def _check_first_rows(
    connection: duckdb.DuckDBPyConnection, export: Export, note: Callable[[str], None]
) -> None:
    """Looks for signs that the file was converted on its way from BigQuery."""
    absent = "SELECT NULL::BIGINT AS user_first_touch_timestamp WHERE false"
    ((has_session, is_cut, time, first_touch),) = connection.execute(
        f"""SELECT bool_or(regexp_matches(event_params::VARCHAR, 'ga_session_id[^}}]*[0-9]')),
        bool_and(event_timestamp % 1000 = 0) AND count(DISTINCT event_timestamp % 1000000) > 9,
        median(event_timestamp::DOUBLE), median(user_first_touch_timestamp::DOUBLE)
        FROM (({export.query} LIMIT 1000) UNION ALL BY NAME {absent})"""
    ).fetchall()
    seconds = (export.day - date(1970, 1, 1)).days * 86_400
    for column, value in (("event_timestamp", time), ("user_first_touch_timestamp", first_touch)):
        for unit, per_second in _UNITS.items():
            if value and seconds / 2 < value / per_second < seconds * 2:
                raise Ga4flowError(
                    f"{export.label} has {column} in {unit}, where the export has microseconds. "
                    f'Give pandas\' to_json date_unit="us". Or else: {HOW_TO_EXPORT}'
                )
    if is_cut:
        note(
            f"{export.label}: event_timestamp is cut to milliseconds, so close events may change "
            'places. pandas\' to_json keeps it whole with date_unit="us".'
        )
    if not has_session:
        note(f"{export.label}: its first rows have no ga_session_id, and so make no sessions.")
    if time is not None and abs(time / 1e6 - seconds) > 10 * 86_400:
        note(f"{export.label}: event_timestamp is far from {export.day}. Is it in microseconds?")


def _split_by_day(
    connection: duckdb.DuckDBPyConnection, source: Source, table: str, note: Callable[[str], None]
) -> Iterator[Export]:
    groups = connection.execute(
        f"""SELECT written, {_ROW_DAY}, rows, blank FROM (
            SELECT event_date AS written, count(*) AS rows,
            count_if(event_name IS NULL AND event_timestamp IS NULL) AS blank
            FROM {table} GROUP BY ALL LIMIT {MOST_DAYS + 1}
        ) ORDER BY 2, 1"""
    ).fetchall()
    if not groups:
        raise Ga4flowError(f"{source.label} has no rows. An export is never empty.")
    if len(groups) > MOST_DAYS:
        raise Ga4flowError(
            f"{source.label} has more than {MOST_DAYS:,} values of event_date. "
            "Split it into files of fewer days."
        )
    if blank := sum(blank for *_, blank in groups):
        raise Ga4flowError(
            f"{source.label} is not a GA4 events export: {blank:,} of its rows have neither an "
            f"event_name nor an event_timestamp. {HOW_TO_EXPORT}"
        )
    dated: Counter[date] = Counter()
    for _, day, rows, _ in groups:
        dated.update({day: rows} if day else {})
    query = f"FROM {table}"
    cases = [
        f"WHEN event_date {f'= {string(written)}' if written else 'IS NULL'} THEN '{day:%Y%m%d}'"
        for written, parsed, *_ in groups
        if (day := parsed or (written is None and source.named_day)) and written != f"{day:%Y%m%d}"
    ]
    if cases:
        query = (
            f"SELECT * REPLACE (CASE {' '.join(cases)} ELSE event_date END AS event_date) {query}"
        )
    undated = [written for written, day, *_ in groups if not day]
    if day := source.named_day:
        others = dated.total() - dated[day]
        if others > dated[day]:
            raise Ga4flowError(
                f"{source.label} is named for {day}, but most of its rows have another event_date, "
                f"such as {max(dated.keys() - {day})}. Rename it, and each row's date will count."
            )
        if others:
            note(f"{source.label}: {others:,} rows have another event_date, and count for {day}.")
        rows = sum(rows for _, _, rows, _ in groups)
        yield Export(day, query, source.label, is_whole_file=True, prefix=source.prefix, rows=rows)
    elif undated:
        raise Ga4flowError(
            f"{source.label} has rows with no valid event_date"
            + (f", such as {undated[0][:30]!r}" if undated[0] else "")
            + ", and its name gives no day. Name it for its table, as in events_20240105."
        )
    elif len(dated) == 1:
        yield Export(min(dated), query, source.label, is_whole_file=True, rows=dated.total())
    else:
        for day in dated:
            # A plain comparison lets DuckDB skip the row groups of other days.
            spellings = ", ".join(string(text) for text, each, *_ in groups if each == day)
            filtered = f"{query} WHERE event_date IN ({spellings})"
            yield Export(day, filtered, source.label, is_whole_file=False, rows=dated[day])
