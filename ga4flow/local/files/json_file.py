"""Reads JSON, as lines or as one array, into the columns of today's export schema."""

import io
import re
import shutil
from array import array
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import accumulate

import duckdb
from duckdb.sqltypes import VARCHAR, DuckDBPyType

from ga4flow.engine import identifier, string
from ga4flow.local.files.conformed import check_names
from ga4flow.local.files.export_formats import ExportFile, unreadable
from ga4flow.local.files.export_limits import MOST_LEVELS, MOST_ROW_MIB, too_deep
from ga4flow.local.files.frame_file import as_rows
from ga4flow.local.files.paths import path_literal
from ga4flow.local.shards import members
from ga4flow.local.warehouse import first_line
from ga4flow.scratch import scratch_file

_CHUNK_BYTES = 2**20
_SMALL_BYTES = 2**17
_ALL_BUT_MARKS = bytes(set(range(256)) - set(b'"[]{}'))
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_ROWS_FOR_KEYS = 1000


@contextmanager
def json_table(
    connection: duckdb.DuckDBPyConnection,
    file: ExportFile,
    expected: Mapping[str, DuckDBPyType],
    note: Callable[[str], None],
) -> Iterator[str | None]:
    """Gives a table whose values are yet to be conformed, or None if the file has no rows."""
    with ExitStack() as stack:
        text = stack.enter_context(_as_utf8(file))
        left_open = _check_nesting(text, file)
        plain = stack.enter_context(as_rows(text, file.path))
        source = (
            f"{path_literal(plain.path)}, format = 'auto', hive_partitioning = false, "
            f"compression = '{'gzip' if plain.is_gzipped else 'uncompressed'}', "
            f"maximum_object_size = {MOST_ROW_MIB * 2**20}"
        )
        filled = _filled_keys(plain)
        columns = ", ".join(
            f"{identifier(name)}: {string(_column_type(name, type, filled))}"
            for name, type in expected.items()
        )
        try:
            has_rows = _check_keys(connection, file, source, expected, note)
            table = f"read_json({source}, records = true, columns = {{{columns}}})"
            yield table if has_rows else None
        except duckdb.Error as error:
            raise unreadable(file.path, _cause(error)) from error
        if left_open:  # DuckDB takes an array that stops after a comma
            raise unreadable(file.path, "it is cut off before its closing bracket")


@contextmanager
def _as_utf8(file: ExportFile) -> Iterator[ExportFile]:
    if file.encoding == "utf-8":
        yield file
        return
    path = scratch_file()
    try:
        with (
            io.TextIOWrapper(file.open(), file.encoding, newline="") as text,
            path.open("w", encoding="utf-8", newline="") as target,
        ):
            shutil.copyfileobj(text, target)
        yield replace(file, path=path, is_gzipped=False, encoding="utf-8")
    except UnicodeError as error:
        raise unreadable(file.path, f"{error}. Save it as UTF-8") from error
    finally:
        path.unlink(missing_ok=True)


def _check_nesting(plain: ExportFile, file: ExportFile) -> int:
    """Counts the brackets outside strings, as DuckDB has no limit. Returns how many stay open."""
    level, carried = 0, b""
    with plain.open() as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            text = (carried + chunk).replace(b"\\\\", b"").replace(b'\\"', b"")
            pieces = text.translate(None, _ALL_BUT_MARKS).replace(b'""', b"").split(b'"')
            carried = b'"' * (len(pieces) % 2 == 0) + b"\\" * text.endswith(b"\\")
            steps = array("b", b"".join(pieces[::2]).translate(_STEPS))
            levels = list(accumulate(steps, initial=level))
            if max(levels) > MOST_LEVELS:
                raise too_deep(file.path)
            level = levels[-1]
    return level


def _check_keys(
    connection: duckdb.DuckDBPyConnection,
    file: ExportFile,
    source: str,
    expected: Mapping[str, DuckDBPyType],
    note: Callable[[str], None],
) -> bool:
    """Returns whether there are rows. A key that is not read would otherwise go unnoticed."""
    rows = f"FROM read_json_objects({source}) LIMIT {_ROWS_FOR_KEYS}"
    found = connection.execute(f"SELECT DISTINCT json_keys(json) FROM ({rows})").fetchall()
    keys = {key for (each,) in found for key in each}
    unknown = sorted(keys - expected.keys())
    for key in unknown:
        if (meant := key.strip().lower()) in expected:
            raise unreadable(file.path, f"it has the key {key!r}, where the export has {meant!r}")
    if found:
        check_names(file.path, keys, expected, required=["event_params"])
    if unknown:
        shown = ", ".join(key[:50] for key in unknown[:5]) + " and more" * (len(unknown) > 5)
        note(f"{file.path}: left out {shown}, which today's export schema lacks.")
    return bool(found)


def _filled_keys(plain: ExportFile) -> set[str] | None:
    """Returns the keys that have a value anywhere in a small file, or None if they are unknown."""
    with plain.open() as stream:
        text = stream.read(_SMALL_BYTES)
    # A key can be spelled with escapes.
    if len(text) == _SMALL_BYTES or re.search(rb"\\u00[3-7]", text):
        return None
    return {key.decode().lower() for key in re.findall(rb'"(\w+)"\s*:(?!\s*null)', text)}


def _column_type(name: str, type: DuckDBPyType, filled: set[str] | None) -> str:
    """A column with no values is read as it should be: its checks would only take time to plan."""
    # A missing array has to be conformed, to an empty one.
    if filled is not None and name not in filled and type.id != "list":
        return str(type)
    return str(_read_as(type)) if type.id in ("list", "struct") else "JSON"


def _read_as(type: DuckDBPyType) -> DuckDBPyType:
    """Integers are read as text, since DuckDB would round 1.5 without a word."""
    if type.id == "list":
        return duckdb.list_type(_read_as(members(type)[0][1]))
    if type.id == "struct":
        return duckdb.struct_type({name: _read_as(child) for name, child in members(type)})
    return VARCHAR if type.id == "bigint" else type


def _cause(error: duckdb.Error) -> str:
    cause = re.sub(r' in file ".*?", (?=at byte|in line|in record)', " ", first_line(error))
    if "maximum_object_size" in cause:
        return f"a row is longer than {MOST_ROW_MIB} MiB, or is never closed"
    if re.search(r"Expected (ARRAY|OBJECT), but got", cause):
        return f"{cause[:200]}. Save one object for each event, with its nested fields as they are"
    if "UTF-8" in cause:
        return f"{cause}. Save it as UTF-8"
    slips = ". It may be cut off, or have a comment or a comma too many"
    return cause[:300] + slips * cause.startswith("Malformed")
