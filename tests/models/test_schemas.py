"""The models on shards of other shapes, and beside other tables."""

import json

import pyarrow as pa
import pytest

from ga4flow.export_schema import export_schema
from ga4flow.generator import Site
from tests.pipeline import add_model, day, event

SITE = Site(events_per_day=300)
ADDED_SINCE_2023 = [
    "collected_traffic_source",
    "is_active_user",
    "batch_event_index",
    "batch_page_id",
    "batch_ordering_id",
    "session_traffic_source_last_click",
    "publisher",
    "event_original_occurrence_timestamp",
]


def with_items(table, fields):
    """Returns the table with items of these fields."""
    column = pa.array(table["items"].to_pylist(), pa.list_(pa.struct(fields)))
    return table.drop_columns("items").append_column("items", column)


@pytest.mark.slow
@pytest.mark.parametrize("together", [False, True], ids=["one at a time", "as a backfill"])
def test_old_shards_unknown_fields_and_repeated_parameters_all_load(request, together):
    # Only base_events reads the shards, so the later models need see these rows only once.
    pipeline = request.getfixturevalue("pipeline" if together else "small_pipeline")
    item = list(export_schema().field("items").type.value_type)
    old = with_items(SITE.export(day(1)), [f for f in item if f.name != "item_params"])
    repeats = event(2, name="repeats", params={"page_title": "first"})
    repeats["event_params"].append({"key": "page_title", "value": {"string_value": "second"}})
    odd = pa.Table.from_pylist([repeats, {"event_name": "bare"}], export_schema())
    new = pa.concat_tables([SITE.export(day(2)), odd], promote_options="permissive")
    new = with_items(new, [pa.field("carbon", pa.float64()), *item])
    shards = {
        1: old.drop_columns(ADDED_SINCE_2023),
        2: new.append_column("nobody knows", pa.array([{"yet": 1}] * len(new))),
    }
    for number, table in shards.items():
        (pipeline.store if together else pipeline.play)(number, table)
    pipeline.sweep()

    assert pipeline.runtime.failures() == []
    assert pipeline.rows(
        """SELECT COUNT(*), COUNT(batch_page_id) > 0, LOGICAL_OR(ARRAY_LENGTH(items) > 0),
        LOGICAL_OR(EXISTS(SELECT 1 FROM UNNEST(items) WHERE ARRAY_LENGTH(item_params) > 0))
        FROM events GROUP BY event_date ORDER BY event_date"""
    ) == [(len(old), False, True, False), (len(new), True, True, True)]
    assert pipeline.rows(
        """SELECT page_title, event_date FROM events
        WHERE event_name IN ('bare', 'repeats') ORDER BY event_name"""
    ) == [(None, day(2)), ("first", day(2))]


def test_events_keeps_every_field_of_the_export(small_pipeline):
    exported = SITE.export(day(1))
    small_pipeline.play(1, exported)

    names = [name for name in exported.column_names if name != "event_date"]
    stored = [
        dict(zip(names, row, strict=True))
        for row in small_pipeline.rows(f"SELECT {', '.join(names)} FROM events")
    ]

    def values(node, path=""):
        """A NULL record and a record of NULLs say the same."""
        if isinstance(node, dict | list):
            children = node.items() if isinstance(node, dict) else enumerate(node)
            return [leaf for key, child in children for leaf in values(child, f"{path}.{key}")]
        return [] if node is None else [f"{path}={node!r}"]

    original = exported.select(names).to_pylist()
    assert sorted(map(values, stored)) == sorted(map(values, original))


@pytest.mark.parametrize("other", ["events_intraday_20240301", "events_fresh_20240301"])
def test_a_day_beside_its_streaming_table_is_counted_once(small_pipeline, other):
    for number in (1, 2):
        small_pipeline.store(number, [event(number)])
    small_pipeline.warehouse.rows(
        f"CREATE TABLE analytics_111.{other} AS FROM analytics_111.events_20240301"
    )
    small_pipeline.sweep()
    assert small_pipeline.runtime.failures() == []
    assert small_pipeline.rows("SELECT event_date FROM events ORDER BY 1") == [(day(1),), (day(2),)]


def test_a_parameters_name_stays_text(small_pipeline):
    key = "it's \"a\" \\ ${x} ''' \n é"
    text = f"js {{ const key = {json.dumps(key)}; }}\n"
    text += 'SELECT ${ga4.param(key)} AS v FROM ${ref("events")}'
    add_model(
        small_pipeline.project, "odd", 'config { type: "table", tags: [ga4.dailyTag] }\n' + text
    )
    small_pipeline.play(1, [event(1, params={key: "found"})])
    assert small_pipeline.rows("SELECT v FROM odd") == [("found",)]
