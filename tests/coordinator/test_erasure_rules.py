"""What an erasure concludes from a model's SQL and from a table's columns."""

import pytest

from ga4flow_pipeline.coordinator import scrubbing
from ga4flow_pipeline.coordinator.catalog import PROBE_DAY
from ga4flow_pipeline.coordinator.flows import Reach, read_flow
from ga4flow_pipeline.services import Action, TableLayout
from ga4flow_pipeline.shard import Field


def flow(sql, kind="operation", upstream=()):
    action = Action("ours.it", "p", kind, sql, upstream=frozenset(upstream))
    return read_flow(action, frozenset({"ours", "export"}), PROBE_DAY)


def layout(columns, **rest):
    fields = (each.partition(":") for each in columns.split())
    return TableLayout(tuple(Field(name, type or "STRING") for name, _, type in fields), **rest)


@pytest.mark.parametrize(
    ("sql", "read"),
    [
        ("SELECT 1 FROM `a-b.export.events_*`", ("export.events_*",)),
        ("SELECT 1 from `p`.`ours`.`a`, ours.b join\n(ours.c)", ("ours.a", "ours.b", "ours.c")),
        ("SELECT * FROM ML.PREDICT(MODEL m, TABLE ours.a)", ("ours.a",)),
        ("SELECT 'ours.a' -- FROM ours.b\n/* JOIN ours.c */ FROM theirs.d", ()),
        ("SELECT '--' FROM ours.a", ("ours.a",)),
        ("SELECT 1 FROM not_ours.a JOIN ours.it", ()),
    ],
)
def test_a_model_reads_the_tables_that_its_code_names(sql, read):
    assert flow(sql, "table", upstream=["ours.only_first"]).sources == {"ours.it": read}


@pytest.mark.parametrize(
    ("sql", "written"),
    [
        ("INSERT ours.x SELECT ';' FROM ours.a", {"ours.x": ("ours.a",)}),
        ("MERGE INTO `p.ours.x` t USING ours.a s ON TRUE", {"ours.x": ("ours.a",)}),
        ("CREATE OR REPLACE VIEW ours.x AS SELECT * FROM ours.a", {"ours.x": ("ours.a",)}),
        ("DROP TABLE ours.x; GRANT r ON TABLE ours.y TO 'a'; SELECT 1 FROM ours.a", {}),
        ("CREATE TABLE IF NOT EXISTS ours.x AS SELECT 1; SELECT 1 FROM ours.a", {"ours.x": ()}),
        (
            "CREATE TEMP TABLE t AS SELECT * FROM ours.a; INSERT INTO ours.x SELECT * FROM t",
            {"ours.x": ("ours.a",)},
        ),
        ("EXECUTE IMMEDIATE 'INSERT ours.x SELECT * FROM ours.a'", {"ours.x": ("ours.a",)}),
    ],
)
def test_a_table_that_a_script_writes_has_the_sources_that_can_reach_it(sql, written):
    assert flow(sql).sources == written | {"ours.it": ("ours.a",)}


def test_a_model_that_replaces_days_tells_its_column_and_its_reach():
    sql = "DELETE FROM `p.ours.it` WHERE (d BETWEEN DATE '1971-06-29' AND DATE '1971-07-05')"
    assert flow(sql, "incremental").reach == Reach("d", 2, 4)
    assert flow(sql.replace("1971", "2024"), "incremental").reach is None


@pytest.mark.parametrize(
    ("columns", "partition_by", "chosen"),
    [
        ("loaded_at:TIMESTAMP event_date", "loaded_at", "event_date"),
        ("born:DATE seen:DATE date:DATE", "seen", "seen"),
        ("born:DATE Day:DATE", "", "Day"),
        ("born:DATE", "", None),
        ("day date:INTEGER", "", None),
    ],
)
def test_a_row_is_dated_by_a_known_name_or_the_partitions(columns, partition_by, chosen):
    found = scrubbing.day_column(layout(columns, partition_by=partition_by))
    assert (found and found.name) == chosen


@pytest.mark.parametrize(
    ("table", "suffices"),
    [
        (layout("user_pseudo_id page"), True),
        (layout("user_id:INTEGER n:INTEGER"), True),
        (layout("user_id visitor"), False),
        (layout("session_key"), False),
        (layout("user_pseudo_id:BYTES"), False),
        (TableLayout((Field("u", "RECORD", layout("user_pseudo_id").fields),)), True),
        (TableLayout((Field("u", "REPEATED RECORD", layout("user_pseudo_id").fields),)), False),
    ],
)
def test_a_delete_is_trusted_only_where_no_id_can_hide_from_it(table, suffices):
    assert scrubbing.ids_suffice(table, has_our_session_key=False) == suffices
