"""However a day was saved, its shard is the same."""

import gzip
import io
import json
from collections import Counter
from datetime import UTC, datetime
from functools import cache, partial

import fastavro
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from ga4flow.export_schema import export_schema
from ga4flow.generator import Site
from ga4flow.local.files.exports import read_exports
from ga4flow.local.shards import times_exported
from ga4flow.local.warehouse import connect
from ga4flow_pipeline.errors import Ga4flowError
from tests.pipeline import day, event, write

NAME = "events_20240301"
AVRO_TYPES = {"string": "string", "int64": "long", "double": "double", "bool": "boolean"}


@cache
def generated(number):
    """A few rows of each kind of event, so that every nested part has values."""
    seen = Counter()
    rows = Site(events_per_day=400).export(day(number)).to_pylist()
    few = [r for r in rows if not seen.update([r["event_name"]]) and seen[r["event_name"]] <= 2]
    few[0]["event_params"][0]["value"]["string_value"] = 'é 日本 \\"' + "[{" * 40 + "\\"
    # One record stays empty, as it is for a site with no app, since tools then lose its type.
    return pa.Table.from_pylist([row | {"app_info": None} for row in few], export_schema())


@pytest.fixture(scope="module")
def table():
    made = generated(1)
    assert any(made["items"].to_pylist())
    return made


def shards(*paths):
    """Returns each day's rows, with the type of every value."""
    exports = read_exports(paths, lambda note: pytest.fail(note))
    with connect() as connection:
        rows = [typed(connection.sql(export.query).to_arrow_table()) for export in exports]
    assert [export.rows for export in exports] == [len(each) for each in rows]
    return {export.day: each for export, each in zip(exports, rows, strict=True)}


def typed(table):
    return sorted(json.dumps(row, sort_keys=True) for row in table.to_pylist())


def changed(value, change):
    if isinstance(value, dict):
        return {key: changed(each, change) for key, each in reversed(value.items())}
    return [changed(each, change) for each in value] if isinstance(value, list) else change(value)


def sparse(value):
    if isinstance(value, dict):
        return {key: sparse(each) for key, each in value.items() if each is not None}
    return list(map(sparse, value)) if isinstance(value, list) else value


def replaced(table, **columns):
    for name, column in columns.items():
        table = table.drop_columns(name).append_column(name, column)
    return table


def parquet(table, **options):
    pq.write_table(table, stream := io.BytesIO(), **options)
    return stream.getvalue()


def avro_type(type, name):
    if pa.types.is_list(type):
        return {"type": "array", "items": avro_type(type.value_type, name)[1]}
    if pa.types.is_struct(type):
        fields = [{"name": f.name, "type": avro_type(f.type, f"{name}_{f.name}")} for f in type]
        return ["null", {"type": "record", "name": name, "fields": fields}]
    if pa.types.is_timestamp(type):
        return ["null", {"type": "long", "logicalType": "timestamp-micros"}]
    if pa.types.is_date(type):
        return ["null", {"type": "int", "logicalType": "date"}]
    return ["null", AVRO_TYPES[str(type)]]


def avro(table, codec="null"):
    schema = avro_type(pa.struct(table.schema), "Root")[1]
    fastavro.writer(stream := io.BytesIO(), schema, table.to_pylist(), codec)
    return stream.getvalue()


def lines(rows, end="\n"):
    return "".join(json.dumps(row, ensure_ascii=False, default=str) + end for row in rows)


def extracted_json(table):
    """`bq extract` quotes integers, and leaves NULLs out."""
    rows = changed(table.to_pylist(), lambda v: str(v) if type(v) is int else v)
    return lines(sparse(rows)).encode()


def console_rows(table):
    def text(value):
        return value if value is None or isinstance(value, str) else json.dumps(value)

    return changed(table.to_pylist(), text)


def console_json(table):
    return json.dumps(console_rows(table), indent=2, ensure_ascii=False)


def with_times(table, unit="us"):
    return replaced(
        table,
        event_date=pc.strptime(table["event_date"], "%Y%m%d", "s").cast(pa.date32()),
        event_timestamp=table["event_timestamp"].cast(pa.timestamp("us", "UTC")),
        user_first_touch_timestamp=table["user_first_touch_timestamp"]
        .cast(pa.timestamp("us"))
        .cast(pa.timestamp(unit)),
    )


def as_floats(table):
    return changed(table.to_pylist(), lambda v: float(v) if type(v) is int else v)


def by_pandas(table):
    """Types are guessed from values, integers are floats, and fields come in another order."""
    nan = pa.array([float("nan")] * len(table))
    guessed = pa.Table.from_pylist(as_floats(table))
    assert pa.null() in guessed.schema.types
    return replaced(
        guessed,
        event_date=table["event_date"].cast(pa.int64()),
        event_name=table["event_name"].dictionary_encode(),
        stream_id=table["stream_id"].cast(pa.float64()),
        app_info=nan,
        event_previous_timestamp=nan,
    ).append_column("__index_level_0__", pa.array(range(len(table))))


def dumped_from_pandas(table):
    def nan(row):
        return {key: float("nan") if each is None else each for key, each in row.items()}

    scalars = [f.name for f in table.schema if not pa.types.is_nested(f.type)]
    rows = [row | nan({key: row[key] for key in scalars}) for row in as_floats(table)]
    return lines(row | {"stream_id": float(row["stream_id"])} for row in rows).encode()


def data_frame(table, orient):
    """As `DataFrame.to_json` writes it."""
    rows, names = as_floats(table), table.column_names
    frames = {
        "columns": {name: dict(enumerate(row[name] for row in rows)) for name in names},
        "index": dict(enumerate(rows)),
        "split": {"columns": names, "data": [[row[name] for name in names] for row in rows]},
        "table": {"schema": {"fields": []}, "data": rows},
    }
    return json.dumps(frames[orient]).encode()


def dated(table, value):
    return replaced(table, event_date=pa.array([value] * len(table)))


SAVED = {
    "to_json": lambda t: gzip.compress(data_frame(t, "columns")),
    **{f"to_json, {o}": partial(data_frame, orient=o) for o in ("index", "split", "table")},
    "midnight in Auckland": lambda t: parquet(dated(t, datetime(2024, 2, 29, 11, tzinfo=UTC))),
    "midnight in Honolulu": lambda t: parquet(dated(t, "2024-03-01T10:00:00.000Z")),
    "date in milliseconds": lambda t: parquet(dated(t, 1709251200000)),
    "empty record typed JSON": lambda t: parquet(
        replaced(t, app_info=pa.nulls(len(t), pa.json_()))
    ),
    "parquet": parquet,
    "parquet with gzip inside": lambda t: parquet(t, compression="gzip"),
    "gzipped parquet": lambda t: gzip.compress(parquet(t)),
    "avro": avro,
    "avro with snappy": lambda t: avro(t, "snappy"),
    "avro with deflate and logical types": lambda t: avro(with_times(t), "deflate"),
    "gzipped avro": lambda t: gzip.compress(avro(t)),
    "json": extracted_json,
    "gzipped json": lambda t: gzip.compress(extracted_json(t)),
    "console": lambda t: console_json(t).encode(),
    "console with a BOM and CRLF": lambda t: (
        console_json(t).replace("\n", "\r\n").encode("utf-8-sig")
    ),
    "blank lines": lambda t: ("\r\n" + lines(t.to_pylist(), "\r\n \r\n")).encode("utf-8-sig"),
    "powershell": lambda t: lines(t.to_pylist(), "\r\n").encode("utf-16"),
    "json with times": lambda t: lines(with_times(t).to_pylist()).encode(),
    "json from pandas": dumped_from_pandas,
    "parquet from pandas": lambda t: parquet(by_pandas(t)),
    "parquet with times": lambda t: parquet(with_times(t, "ns")),
    "parquet from the console's json": lambda t: parquet(pa.Table.from_pylist(console_rows(t))),
    "capital columns": lambda t: parquet(t.rename_columns([n.upper() for n in t.column_names])),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_day_gives_the_same_shard_however_it_was_saved(tmp_path, table, way):
    (tmp_path / "my day").write_bytes(SAVED[way](table))
    assert shards(tmp_path) == {day(1): typed(table)}


@pytest.mark.parametrize("way", ["parquet from pandas", "avro", "gzipped json"])
def test_parts_are_one_day_though_one_is_empty_and_their_types_differ(tmp_path, table, way):
    empty = parquet(table[:0]) if "pandas" in way else SAVED[way](table[:0])
    for number, content in enumerate([SAVED[way](table[:1]), empty, SAVED[way](table[1:])]):
        (tmp_path / f"{NAME}-{number:012}").write_bytes(content)
    assert shards(tmp_path) == {day(1): typed(table)}


def test_a_dataset_partitioned_by_date_gets_its_column_back(tmp_path, table):
    pq.write_to_dataset(table, tmp_path, ["event_date"], max_rows_per_file=9, row_group_size=9)
    assert shards(tmp_path) == {day(1): typed(table)}


@pytest.mark.parametrize(
    "name", ["a_{}.json", f"{NAME}.part{{}}.json", "a-0000{}-of-00002.json", "x0{}"]
)
def test_parts_that_a_shell_lists_are_one_day_though_a_batch_spans_them(tmp_path, name):
    times = [["10:00", "10:01", "10:02"], ["10:02", "10:03", "10:04"]]
    rows = [[event(1, str(number), at) for at in times[number]] for number in (0, 1)]
    paths = [write(tmp_path, 1, rows[number], name.format(number)) for number in (0, 1)]
    assert len(shards(*paths)[day(1)]) == len(shards(tmp_path)[day(1)]) == 6


def test_times_cut_to_milliseconds_get_a_note(tmp_path):
    rows = [event(1, at=f"10:00:00.{number:03}") for number in range(10)]
    read_exports([write(tmp_path, 1, rows)], (notes := []).append)
    assert "cut to milliseconds" in notes[0]


def test_a_files_name_says_nothing_of_its_format(tmp_path, table):
    names = ["a*.json.gz", "a?.csv", "[a].AVRO", "it's {é} \\ 100%", "event_date=1/a", "~"]
    for number, name in enumerate(names, 1):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        dates = pa.array([f"{day(number):%Y%m%d}"])
        write(tmp_path, number, replaced(table[:1], event_date=dates), name)
    found = shards(*(tmp_path / name for name in names))
    assert {each: len(rows) for each, rows in found.items()} == {day(n): 1 for n in range(1, 7)}


@pytest.mark.slow
def test_files_saved_in_different_ways_give_the_same_tables(small_pipeline, table):
    days = {1: table, 2: generated(2), 3: generated(3)}
    files = {
        "two days.avro": avro(with_times(pa.concat_tables([days[2], days[1]])), "snappy"),
        "frame.pq": parquet(by_pandas(days[3])),
    }
    for name, content in files.items():
        (small_pipeline.project / name).write_bytes(content)
    for export in read_exports([small_pipeline.project / name for name in files], print):
        small_pipeline.runtime.store(export)
    small_pipeline.sweep()
    small_pipeline.latest = days
    small_pipeline.assert_equal_to_a_clean_build()


@pytest.mark.slow
def test_the_consoles_real_json_gives_rows_of_the_real_extract(shared_data):
    paths = ["console-export.json", "ga4-sample/events_20201227.parquet"]
    saved, extracted = read_exports([shared_data / path for path in paths], print)
    columns = """event_date, event_timestamp, event_name, user_pseudo_id, event_params,
        event_value_in_usd, user_ltv, ecommerce, geo.city, stream_id::VARCHAR,
        list_transform(items, lambda item: (item.item_id, item.price, item.quantity))"""
    both = " INTERSECT ".join(f"SELECT {columns} FROM ({e.query})" for e in (saved, extracted))
    with connect() as connection:
        assert connection.sql(f"SELECT count(*) FROM ({both})").fetchall() == [(20,)]


def row(**fields):
    return lines([event(1) | fields]).encode()


def frame(**columns):
    return parquet(pa.Table.from_pylist([event(1) | columns]))


def nested(levels):
    type = pa.int64()
    for _ in range(levels):
        type = pa.struct([("a", type)])
    return pa.Table.from_pylist([event(1)]).append_column("deep", pa.nulls(1, type))


def recursive_avro():
    schema = {"type": "record", "name": "R", "fields": [{"name": "r", "type": ["null", "R"]}]}
    fastavro.writer(stream := io.BytesIO(), schema, [{"r": None}])
    return stream.getvalue()


def years_of_days():
    dates = [f"{day(number):%Y%m%d}" for number in range(1001)]
    return parquet(pa.Table.from_pylist([event(1) | {"event_date": each} for each in dates]))


def one_row():
    return pa.Table.from_pylist([event(1)], export_schema())


REFUSED = {
    "flat table.*ga4flow pull": lambda: b"event_date,event_name,event_params.key\n20240301,a,b\n",
    "flat table, such as CSV": lambda: gzip.compress(b'"event_name";"value"\n'),
    "or was flattened": lambda: b'{"event_name": "a", "page_title": "b"}',
    "flattened: it has geo.city": lambda: row(**{"geo.city": "Paris"}),
    "flattened: it has device_category": lambda: frame(device_category="mobile"),
    "flattened: it has no event_params": lambda: parquet(one_row().drop_columns("event_params")),
    "one object for each event": lambda: row(event_params={"key": "a"}),
    "Unpack it first": lambda: b"PK\x03\x04\x14\x00",
    "not Parquet, Avro or JSON": lambda: b"<html>Sign in</html>",
    "the key 'User_ID'": lambda: row(User_ID="a"),
    "1 of its rows have neither": lambda: row() + b"{}\n",
    "cut off before its closing bracket": lambda: b"[" + row() + b",",
    "Compressed file ended": lambda: gzip.compress(row())[:-12],
    "Avro is damaged or cut off": lambda: avro(generated(1))[:-30],
    "Save it as UTF-8": lambda: row(user_id="é").decode().encode("latin-1"),
    "in milliseconds": lambda: row(event_timestamp=1709287200000),
    "first_touch_timestamp in milli": lambda: row(user_first_touch_timestamp=1709287200000),
    "one DataFrame of pandas, and is cut off": lambda: data_frame(one_row(), "columns")[:-9],
    "user_pseudo_id holds 1234567890.17, as a float": lambda: row(user_pseudo_id=1234567890.17),
    "user_pseudo_id holds 1.5, as a float": lambda: frame(user_pseudo_id=1.5),
    "batch_page_id holds 9007199254740992": lambda: frame(batch_page_id=2.0**53),
    'items.quantity holds "1.5", where the export has an integer': lambda: row(
        items=[{"quantity": 1.5}]
    ),
    'batch_page_id holds "2.5"': lambda: row(batch_page_id=2.5).replace(b"ch_p", b"ch\\u005fp"),
    'batch_page_id holds "3.5"': lambda: row(user_id="a" * 2**17) + row(batch_page_id=3.5),
    'geo holds "Paris"': lambda: frame(geo="Paris"),
    "event_date, such as '03/01/2024'": lambda: row(event_date="03/01/2024"),
    "more than 32 levels": lambda: b'{"a": ' + b"[" * 100_000 + b"]" * 100_000 + b"}",
    "nested more than 32": lambda: parquet(nested(40)),
    "32 levels deep": recursive_avro,
    "longer than 16 MiB": lambda: gzip.compress(row(user_id="a" * 2**25), 1),
    "more than 1,000 fields": lambda: frame(**{f"c{n}": n for n in range(1000)}),
    "more than 1,000 values of event_date": years_of_days,
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_file_that_cannot_give_the_same_shard_is_refused_with_the_cause(tmp_path, message):
    (tmp_path / "saved").write_bytes(REFUSED[message]())
    with pytest.raises(Ga4flowError, match=message) as raised:
        read_exports([tmp_path / "saved"], print)
    assert str(raised.value).startswith(str(tmp_path / "saved"))
    assert len(str(raised.value).splitlines()) == 1


def test_brackets_in_strings_are_no_nesting_wherever_a_chunk_ends(tmp_path, table, monkeypatch):
    monkeypatch.setattr("ga4flow.local.files.json_file._CHUNK_BYTES", 1)
    assert shards(write(tmp_path, 1, table[:1].to_pylist())) == {day(1): typed(table[:1])}


def test_a_shard_counts_its_exports(small_pipeline):
    for _ in range(2):
        small_pipeline.store(1, one_row())
    assert times_exported(small_pipeline.warehouse.relations("analytics_111")[NAME]) == 2
    assert times_exported(f"{datetime.now(UTC).isoformat()} 5 100") == 1
