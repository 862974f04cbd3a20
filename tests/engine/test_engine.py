"""Scripts, transactions, tables, wildcards, results and refusals."""

import os
import re
import signal
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from threading import Timer

import duckdb
import pytest

from ga4flow.engine import Engine, SqlError, UnsupportedSql
from tests.engine.reference import evaluate


@pytest.fixture
def engine(connection) -> Engine:
    engine = Engine(connection)
    engine.run("CREATE TABLE d.t AS SELECT id, 'old' AS label FROM UNNEST([1, 2]) AS id")
    return engine


@pytest.fixture
def shards(connection) -> None:
    connection.execute("""
        CREATE SCHEMA ga;
        CREATE TABLE ga.events_20240101 AS SELECT 1 AS id, {'os': 'a'} AS device, 'x' AS dropped;
        CREATE TABLE ga.events_20240102 AS
            SELECT 2 AS id, {'model': 'm', 'os': 'b'} AS device, [5] AS added;
        CREATE TABLE ga.events_20240201 AS SELECT 'three' AS id, {'os': 'c'} AS device;
        COMMENT ON TABLE ga.events_20240101 IS '2024-03-01T00:00:00';
        COMMENT ON TABLE ga.events_20240102 IS '2024-03-02T00:00:00';
        COMMENT ON TABLE ga.events_20240201 IS '2024-02-02T00:00:00';
    """)


def rows(engine: Engine, sql: str = "SELECT * FROM d.t ORDER BY id") -> list[tuple]:
    return list(engine.query(sql))


UNCHANGED = [(1, "old"), (2, "old")]


def test_a_script_is_split_outside_strings_and_comments(engine: Engine) -> None:
    engine.run("""
        ; -- a comment; with a semicolon
        INSERT d.t VALUES (3, 'é;--'), (4, r'''/*;''') /* ; */ ;;
        # another;
        DELETE FROM `any-project.d.t` WHERE id IN (SELECT MIN(id) FROM my-project.d.t);
        INSERT INTO d.t (id) SELECT 5 -- the end
    """)
    assert rows(engine) == [(2, "old"), (3, "é;--"), (4, "/*;"), (5, None)]


def test_a_syntax_error_stops_a_script_before_it_starts(engine: Engine) -> None:
    with pytest.raises(SqlError, match=r"Syntax error.*\[at 2:1\]"):
        engine.run("DELETE d.t WHERE true;\nSELEKT 1")
    assert rows(engine) == UNCHANGED


@pytest.mark.parametrize(("end", "left"), [("COMMIT TRANSACTION", []), ("ROLLBACK", UNCHANGED)])
def test_a_transaction_ends_as_it_says(engine: Engine, end: str, left: list) -> None:
    engine.run(f"BEGIN TRANSACTION; DELETE d.t WHERE true; {end}")
    assert rows(engine) == left


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        (
            "SELECT IF(COUNT(*) = 2, 'ok', ERROR('A day is gone.')) FROM d.t; COMMIT",
            "^A day is gone",
        ),
        ("SELECT DIV(1, 99999 - n) FROM UNNEST(GENERATE_ARRAY(1, 99999)) n; COMMIT", "by zero"),
        ("SELECT nothing; COMMIT", r"Unrecognized name: nothing \[at 2:8\]"),
        ("SELECT SESSION_USER(); COMMIT", "SESSION_USER"),
        ("INSERT d.t SELECT DIV(1, 0), ''; COMMIT", r"division by zero \[at 2:1\]"),
        ("CREATE TABLE d.other AS SELECT 1 AS a; COMMIT", "in a transaction"),
        ("DROP TABLE d.t; COMMIT", "in a transaction"),
        ("BEGIN", "cannot be nested"),
        ("SELECT 1", "left its transaction open"),
    ],
)
def test_a_failed_script_rolls_back(connection, engine: Engine, rest: str, message: str) -> None:
    with pytest.raises(SqlError, match=message):
        engine.run(f"BEGIN; DELETE d.t WHERE id = 1;\n{rest}")
    assert connection.execute("FROM d.t ORDER BY id").fetchall() == UNCHANGED
    engine.run("BEGIN; COMMIT")


SLOW_QUERY = (
    "SELECT SUM(a ^ b ^ c) FROM UNNEST(GENERATE_ARRAY(1, 3000)) a, "
    "UNNEST(GENERATE_ARRAY(1, 3000)) b, UNNEST(GENERATE_ARRAY(1, 3000)) c"
)


@pytest.mark.parametrize(
    ("method", "sql"),
    [
        (Engine.run, f"BEGIN; DELETE d.t WHERE true; {SLOW_QUERY}; COMMIT"),
        (Engine.query, SLOW_QUERY),
    ],
    ids=["run", "query"],
)
@pytest.mark.usefixtures("hearing_ctrl_c")
def test_ctrl_c_is_a_keyboard_interrupt_and_loses_nothing(connection, engine, method, sql) -> None:
    timer = Timer(0.5, os.kill, [os.getpid(), signal.SIGINT])
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            method(engine, sql)
    finally:
        timer.cancel()
    assert connection.execute("FROM d.t ORDER BY id").fetchall() == UNCHANGED


def test_a_table_is_created_replaced_and_dropped(engine: Engine) -> None:
    create = "TABLE `p.new.t` PARTITION BY day CLUSTER BY a OPTIONS(description='x') AS SELECT"
    engine.run(f"CREATE {create} DATE '2024-01-01' AS day, 1 AS a")
    with pytest.raises(SqlError, match="already exists"):
        engine.run(f"CREATE {create} DATE '2024-01-02' AS day, 2 AS a")
    engine.run("CREATE TABLE IF NOT EXISTS `new.t` AS SELECT 3 AS a")
    engine.run(f"CREATE OR REPLACE {create} day, CAST(a AS STRING) AS a FROM `new.t`")
    assert rows(engine, "SELECT * FROM `new.t`") == [(date(2024, 1, 1), "1")]
    engine.run("DROP TABLE `new.t`; DROP TABLE IF EXISTS `new.t`; DROP VIEW IF EXISTS nowhere.v")
    with pytest.raises(SqlError, match="Table not found"):
        rows(engine, "SELECT * FROM `new.t`")


def test_arrays_are_stored_as_in_bigquery(connection, engine: Engine) -> None:
    none = "CAST(NULL AS ARRAY<INT64>)"
    engine.run(f"CREATE TABLE d.a AS SELECT {none} AS a, [STRUCT({none} AS b)] AS c")
    assert connection.execute("FROM d.a").fetchall() == [([], [{"b": []}])]
    with pytest.raises(SqlError, match=r"null element; error in writing field c\.b"):
        engine.run("INSERT d.a (c) VALUES ([STRUCT([1, NULL])])")
    with pytest.raises(SqlError, match=r"null element; error in writing field c\b(?!\.)"):
        engine.run("INSERT d.a (c) VALUES ([STRUCT([1]), NULL])")
    deep = f"[STRUCT(STRUCT([STRUCT(IF(n = 1, {none}, [n]) AS b)] AS inner_list) AS s)]"
    engine.run(f"CREATE TABLE d.deep AS SELECT n, {deep} AS c FROM UNNEST([1, 2]) AS n")
    innermost = "SELECT c[1].s.inner_list[1].b FROM d.deep ORDER BY n"
    assert connection.execute(innermost).fetchall() == [([],), ([2],)]


def test_a_struct_is_inserted_by_position(engine: Engine) -> None:
    engine.run("""
        CREATE TABLE d.s AS SELECT STRUCT(1 AS a, 2 AS b) AS s;
        INSERT d.s SELECT STRUCT(id AS b, 9 AS a) FROM d.t WHERE id = 2
    """)
    assert rows(engine, "SELECT r.s.* FROM d.s AS r ORDER BY a") == [(1, 2), (2, 9)]


MERGE = """
    MERGE d.t T USING (SELECT id, 'new' AS label FROM UNNEST({}) AS id) S ON T.id = S.id
    WHEN MATCHED THEN UPDATE SET `id` = S.id, `label` = T.label || S.label
    WHEN NOT MATCHED THEN INSERT (`id`, `label`) VALUES (`id`, `label`)
"""


def test_merge_updates_and_inserts(engine: Engine) -> None:
    engine.run(MERGE.format("[2, 3, 3]"))
    assert rows(engine) == [(1, "old"), (2, "oldnew"), (3, "new"), (3, "new")]


def test_merge_rejects_two_source_rows_for_one_target(engine: Engine) -> None:
    with pytest.raises(SqlError, match="at most one source row"):
        engine.run(MERGE.format("[2, 2, 3]"))
    assert rows(engine) == UNCHANGED


def test_a_view_is_resolved_when_it_is_read(connection, engine: Engine) -> None:
    engine.run("CREATE VIEW d.v OPTIONS() AS SELECT * FROM d.t WHERE id > 1 -- why")
    assert connection.execute("FROM d.v").fetchall() == [(2, "old")]
    engine.run("CREATE OR REPLACE TABLE d.t AS SELECT 2.5 AS id, true AS added, 'x' AS label")
    assert rows(engine, "SELECT a.*, b.added FROM d.v a, d.v b") == [(2.5, True, "x", True)]


def test_any_columns_of_a_view_can_be_read_alone(engine: Engine) -> None:
    engine.run("""
        CREATE VIEW d.inner_v AS SELECT id, id * 2 AS twice, [id] AS ids, id AS again FROM d.t;
        CREATE VIEW d.v AS SELECT *, (SELECT MAX(n) + twice FROM UNNEST(ids) AS n) AS thrice
        FROM d.inner_v WHERE again > 1
    """)
    whole = sorted(engine.query("SELECT id, twice, again, thrice FROM d.v"))
    assert whole[0] == (2, 4, 2, 6)
    for position, name in enumerate(["id", "twice", "again", "thrice"]):
        assert sorted(engine.query(f"SELECT {name} FROM d.v")) == [(r[position],) for r in whole]
    assert list(engine.query("SELECT COUNT(*) FROM d.v")) == [(len(whole),)]
    joined = "SELECT a.id, b.thrice FROM d.v AS a JOIN d.v AS b ON a.twice = b.again * 2"
    assert sorted(engine.query(joined)) == [(row[0], row[3]) for row in whole]


def test_a_view_cannot_depend_on_itself(engine: Engine) -> None:
    engine.run("CREATE VIEW d.v AS SELECT 1 AS a; CREATE OR REPLACE VIEW d.v AS SELECT a FROM d.v")
    with pytest.raises(SqlError, match=r"view d\.v: It depends on itself"):
        rows(engine, "SELECT * FROM d.v")


@pytest.mark.usefixtures("shards")
class TestWildcard:
    def test_it_has_the_schema_of_the_newest_table(self, connection, engine: Engine) -> None:
        sql = "SELECT _TABLE_SUFFIX, * FROM `p.ga.events_202401*` ORDER BY id"
        assert rows(engine, sql) == [
            ("01", 1, {"model": None, "os": "a"}, []),
            ("02", 2, {"model": "m", "os": "b"}, [5]),
        ]
        assert rows(engine, sql) == evaluate(connection, sql)

    def test_a_column_of_two_types_is_an_error_when_it_is_read(self, engine: Engine) -> None:
        assert rows(engine, "SELECT COUNT(device.os) FROM `ga.events_*`") == [(3,)]
        with pytest.raises(SqlError, match=r"id of ga\.events_20240201 is STRING, but INT64"):
            rows(engine, "SELECT id FROM `ga.events_*`")

    @pytest.mark.parametrize(
        ("rest", "ids"),
        [
            ("WHERE _TABLE_SUFFIX BETWEEN '20240101' AND '20240131' AND id > 0", [1, 2]),
            (", UNNEST([1]) WHERE PARSE_DATE('%Y%m%d', _table_suffix) = '2024-01-02'", [2]),
            ("LEFT JOIN d.t USING (id) WHERE _TABLE_SUFFIX IN ('20240101')", [1]),
            ("WHERE _TABLE_SUFFIX = 'none'", []),
        ],
    )
    def test_a_suffix_filter_leaves_shards_unread(self, engine: Engine, rest, ids) -> None:
        # February's id is a STRING, so reading that shard would fail.
        assert rows(engine, f"SELECT id FROM `ga.events_*` {rest} ORDER BY id") == [*zip(ids)]

    def test_an_outer_join_keeps_its_shards(self, engine: Engine) -> None:
        join = "d.t LEFT JOIN `ga.events_202401*` USING (id)"
        assert rows(engine, f"SELECT id FROM {join} WHERE _TABLE_SUFFIX IS NULL") == []

    def test_a_view_sees_later_shards(self, connection, engine: Engine) -> None:
        engine.run("CREATE VIEW d.v AS SELECT id FROM `ga.events_202401*`")
        connection.execute("CREATE TABLE ga.events_20240103 AS SELECT 3 AS id")
        assert rows(engine, "SELECT SUM(id) FROM d.v") == [(6,)]

    def test_it_spans_years_of_shards(self, connection, engine: Engine) -> None:
        for number in range(1100):
            connection.execute(f"CREATE TABLE ga.many_{number} AS SELECT {number} AS n")
        assert rows(engine, "SELECT SUM(n) FROM `ga.many_*`") == [(sum(range(1100)),)]


def test_results_are_plain_values_with_bigquerys_names(engine: Engine) -> None:
    result = engine.query(
        "SELECT 1, NUMERIC '1.5' AS n, TIMESTAMP '2024-01-01 01:00:00+01', b'x' AS n, (1, [true])"
    )
    assert result.columns == ("f0_", "n", "f1_", "n", "f2_")
    midnight = datetime(2024, 1, 1, tzinfo=UTC)
    assert list(result) == [
        (1, Decimal("1.5"), midnight, b"x", {"_field_1": 1, "_field_2": [True]})
    ]
    assert engine.query("SELECT AS STRUCT 1 AS a, 2").columns == ("a", "f0_")


def test_table_names_ignore_case(engine: Engine) -> None:
    assert rows(engine, "SELECT COUNT(*) FROM d.t AS a, D.T AS b") == [(4,)]


def test_rows_outlive_later_statements(engine: Engine) -> None:
    result = engine.query("SELECT n FROM UNNEST(GENERATE_ARRAY(1, 200000)) AS n")
    engine.run("DELETE d.t WHERE true")
    assert sum(1 for _ in result) == 200000


def test_a_query_finds_bare_names_on_a_read_only_connection(tmp_path: Path) -> None:
    # The file's name is also a dataset's, which DuckDB finds ambiguous in a two-part name.
    path = tmp_path / "b.duckdb"
    with duckdb.connect(path) as connection:
        Engine(connection).run("CREATE TABLE b.t AS SELECT 'b' x; CREATE TABLE c.t AS SELECT 'c' x")
    with duckdb.connect(path, read_only=True) as connection:
        assert list(Engine(connection).query("SELECT x FROM t", ["a", "b", "c"])) == [("b",)]


def test_awkward_names_and_text_stay_as_they_are(engine: Engine) -> None:
    text = r"""'\'); DROP TABLE t; -- $0 FAIL{x} \x00 "lambda'"""
    engine.run(f"""CREATE TABLE `d.it's "x"` AS SELECT STRUCT({text} AS `a "b`) AS `select`""")
    expected = "'); DROP TABLE t; -- $0 FAIL{x} \0 \"lambda"
    sql = f"""SELECT NULLIF(`select`.`a "b`, ''), NULLIF({text}, '') FROM `d.it's "x"`"""
    assert rows(engine, sql) == [(expected, expected)]


def test_nested_calls_do_not_multiply(engine: Engine) -> None:
    expression = "id"
    for _ in range(40):
        expression = f"NULLIF(DIV({expression}, 1), 0)"
    assert rows(engine, f"SELECT {expression} FROM d.t ORDER BY id") == [(1,), (2,)]


def test_an_abort_of_zetasql_is_not_blamed_on_depth(connection) -> None:
    with pytest.raises(UnsupportedSql, match="ZetaSQL aborted"):
        evaluate(connection, "SELECT NET.REG_DOMAIN('www.example.com')")


@pytest.mark.parametrize("depth", [400, 5000])
def test_the_engine_survives_a_statement_that_is_too_deep(engine: Engine, depth: int) -> None:
    with pytest.raises(UnsupportedSql, match="deeply nested"):
        rows(engine, f"SELECT {'id + ' * depth} 1 FROM d.t")
    assert rows(engine) == UNCHANGED


def test_check_neither_runs_nor_translates(engine: Engine) -> None:
    engine.check("DELETE d.t WHERE SESSION_USER() = label")
    assert rows(engine) == UNCHANGED
    with pytest.raises(SqlError, match="No matching signature"):
        engine.check("DELETE d.t WHERE id = label")


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("", "Expected one statement, but found 0"),
        ("SELECT 1; SELECT 2", "Expected one statement, but found 2"),
        ("DELETE d.t WHERE true", "Only a query"),
        ("SELECT * FROM t", "Table not found: t [at 1:15]"),
        ("SELECT * FROM _ga4flow.runs", "Table not found: _ga4flow.runs"),
        ("SELECT * FROM `d.none_*`", "d.none_* does not match any table"),
        ("SELECT CAST(label AS INT64) FROM d.t", "Bad INT64 value: old"),
        ("SELECT '\udc80'", "not valid Unicode"),
    ],
)
def test_a_bad_query_gets_one_clear_message(connection, engine, sql: str, message: str) -> None:
    connection.execute("CREATE SCHEMA _ga4flow; CREATE TABLE _ga4flow.runs (id BIGINT)")
    with pytest.raises(SqlError, match=re.escape(message)):
        rows(engine, sql)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT id + 9223372036854775807 FROM d.t",
        "SELECT DATE_FROM_UNIX_DATE(id * 9999999999) FROM d.t",
        "SELECT SUM(9223372036854775807) FROM d.t",
        "SELECT REGEXP_CONTAINS(label, '(') FROM d.t",
        "CREATE OR REPLACE VIEW d.t AS SELECT 1 AS a",
        "DROP TABLE d.missing",
        "DROP TABLE _ga4flow.runs",
        "CREATE TABLE bare AS SELECT 1 AS a",
        "INSERT `d.t*` (id) VALUES (1)",
        "COMMIT",
    ],
)
def test_an_error_is_one_line_with_none_of_duckdbs_sql(engine: Engine, sql: str) -> None:
    with pytest.raises(SqlError, match=r"^.+ \[at 1:1\]$") as raised:
        engine.run(sql)
    assert not re.search(r"\b[cvp]\d+\b|SELECT|Error:", str(raised.value))


@pytest.mark.parametrize(
    ("sql", "construct"),
    [
        ("SELECT SESSION_USER()", "SESSION_USER"),
        ("SELECT SEARCH(label, 'a') FROM d.t", "SEARCH"),
        ("SELECT SUM(id HAVING MAX label) FROM d.t", "this SUM with HAVING MAX"),
        ("SELECT ST_GEOGPOINT(1, 2)", "the type GEOGRAPHY"),
        ("SELECT CAST(label AS STRING(1)) FROM d.t", "a type with parameters"),
        ("SELECT id FROM d.t ORDER BY label COLLATE 'und:ci'", "COLLATE"),
        ("SELECT id FROM d.t TABLESAMPLE SYSTEM (1 PERCENT)", "TABLESAMPLE"),
        ("SELECT * FROM d.t FOR SYSTEM_TIME AS OF CURRENT_TIMESTAMP()", "FOR SYSTEM_TIME AS OF"),
        ("SELECT * FROM ML.PREDICT(MODEL d.m, TABLE d.t)", "ML.PREDICT"),
        ("SET @@time_zone = 'Asia/Tokyo'", "SET @@time_zone"),
        ("CREATE SNAPSHOT TABLE d.c CLONE d.t", "CREATE SNAPSHOT TABLE"),
        ("SELECT COUNT(id WHERE id > 1) FROM d.t", "an aggregate with its own WHERE"),
        ("SELECT SUM(AVG(id) GROUP BY label) FROM d.t", "an aggregate with its own GROUP BY"),
        ("CREATE TEMP AGGREGATE FUNCTION f(x INT64) AS (SUM(x))", "CREATE AGGREGATE FUNCTION"),
        ("CREATE TABLE d.c (a STRING(2))", "a type with parameters"),
        ("CREATE TABLE FUNCTION d.f() AS SELECT 1 AS a", "CREATE TABLE FUNCTION"),
        ("EXPORT DATA OPTIONS (uri = 'x') AS SELECT 1 AS a", "EXPORT DATA"),
        ("CREATE TABLE net.t (a BOOL); SELECT a FROM net.t", "a table under net"),
        ("DROP SCHEMA d", "DROP SCHEMA"),
    ],
)
def test_the_rest_is_refused_by_name(engine: Engine, sql: str, construct: str) -> None:
    message = re.escape(f"The local engine cannot run {construct} faithfully.")
    with pytest.raises(UnsupportedSql, match=rf"^{message}.*\[at 1:\d+\]$"):
        engine.run(sql)
