"""Statements that differ only in dates share a translation, and never a result."""

from datetime import date

import duckdb
import pytest

from ga4flow.engine import Engine, SqlError
from ga4flow.engine.analyze.recent import Recent
from ga4flow.engine.translate import statements
from ga4flow.engine.translate.translation import Translation

DAYS = ("2024-01-01", "2024-01-02")
SOURCE = """CREATE SCHEMA d;
    CREATE TABLE d.t AS SELECT DATE '2024-01-01' + n::INTEGER AS day, n FROM range(3) AS r(n)"""


@pytest.fixture(autouse=True)
def _source(connection):
    connection.execute(SOURCE)


@pytest.fixture
def translations(monkeypatch):
    """The outermost scans that were translated."""
    scans, result = [], Translation.result
    monkeypatch.setattr(
        Translation, "result", lambda self, *args: scans.append(args[0]) or result(self, *args)
    )
    return scans


def stored(engine, query):
    """Returns the query's rows as CREATE TABLE and then INSERT store them."""
    engine.run(f"CREATE OR REPLACE TABLE d.copy AS {query}; INSERT INTO d.copy {query}")
    return sorted(engine.query("SELECT * FROM d.copy"), key=str)


@pytest.mark.parametrize(
    "template",
    [
        "SELECT n, DATE '{}' AS at_day FROM d.t WHERE day BETWEEN DATE '2023-05-06' AND DATE '{}'",
        "SELECT MAX(DATE '{}') AS a, MAX(DATE '2024-01-01') AS b FROM d.t",
        "SELECT LAG(day, 1, DATE '{}') OVER (ORDER BY n) AS earlier FROM d.t",
        "SELECT (SELECT MIN(n) FROM d.t WHERE day IN (DATE '{}', DATE '2030-01-01')) AS first",
        "SELECT ARRAY(SELECT d FROM UNNEST([day]) AS d WHERE d > DATE '{}') AS later FROM d.t",
        "SELECT day > DATE '{}' AS a, day > DATE '2024-01-01' AS b FROM d.t GROUP BY 1, 2",
        "SELECT [DATE '{}'] AS a, \"DATE '{}'\" AS b, CAST(DATE '{}' AS STRING) AS c",
        "SELECT FARM_FINGERPRINT(FORMAT_DATE('%Y%m%d', DATE '{}')) AS hashed",
        "SELECT ROW_NUMBER() OVER (PARTITION BY day > DATE '{}' ORDER BY TO_JSON_STRING(t)) AS n "
        "FROM d.t AS t",
    ],
)
def test_each_day_stores_its_own_rows(connection, engine, template):
    queries = [template.replace("{}", day) for day in DAYS]
    rows = [stored(engine, query) for query in queries]
    assert rows == [sorted([*engine.query(query)] * 2, key=str) for query in queries]
    for query in queries:
        engine.run(
            f"CREATE OR REPLACE VIEW d.v AS {query}; CREATE OR REPLACE TABLE d.copy AS {query}"
        )
        view, table = (connection.cursor().sql(f"FROM d.{n} ORDER BY ALL") for n in ("v", "copy"))
        assert view.fetchall() == table.fetchall()


def test_a_later_day_is_not_translated_even_on_another_database(translations):
    counts = []
    for day in DAYS:
        with duckdb.connect() as connection:
            engine = Engine(connection.execute(SOURCE))
            query = f"SELECT FARM_FINGERPRINT('once') AS h, day FROM d.t WHERE day = DATE '{day}'"
            assert [each for _, each in stored(engine, query)] == [date.fromisoformat(day)] * 2
        counts.append(len(translations))
        translations.clear()
    assert counts == [3, 1]  # one is the query that reads the copy


def test_a_changed_view_or_variable_is_seen(engine):
    engine.run("CREATE TABLE d.copy (n INT64)")
    insert = "INSERT INTO d.copy SELECT {} FROM d.v WHERE day >= DATE '2024-01-01'"
    for day in DAYS:
        engine.run(f"CREATE OR REPLACE VIEW d.v AS SELECT * FROM d.t WHERE day = DATE '{day}'")
        engine.run(insert.format("n"))
    for value in (7, 8):
        engine.run(f"DECLARE x INT64 DEFAULT {value}; {insert.format('x')}")
    assert sorted(engine.query("SELECT n FROM d.copy")) == [(0,), (1,), (7,), (8,)]


def test_a_transaction_that_starts_again_keeps_each_statements_dates(engine):
    inserts = (f"INSERT INTO d.copy SELECT n FROM d.t WHERE day = DATE '{day}';" for day in DAYS)
    engine.run(
        f"""CREATE TABLE d.copy (n INT64); BEGIN TRANSACTION; {" ".join(inserts)}
        BEGIN SELECT 1 / n FROM d.t; EXCEPTION WHEN ERROR THEN SELECT 1; END; COMMIT"""
    )
    assert sorted(engine.query("SELECT n FROM d.copy")) == [(0,), (1,)]


def test_a_day_that_does_not_exist_is_refused(engine):
    stored(engine, "SELECT n FROM d.t WHERE day = DATE '2024-02-28'")
    with pytest.raises(SqlError, match="Invalid DATE literal"):
        stored(engine, "SELECT n FROM d.t WHERE day = DATE '2024-02-30'")


def test_duckdb_still_filters_by_the_dates_as_it_scans(connection, engine, monkeypatch):
    sent, translate = [], statements.translate
    monkeypatch.setattr(statements, "translate", lambda t: sent.append(translate(t)) or sent[-1])
    engine.run("INSERT INTO d.t SELECT * FROM d.t WHERE day = DATE '2024-01-02'")
    ((_, insert),) = sent
    ((_, plan),) = connection.execute(f"EXPLAIN (FORMAT json) {insert}").fetchall()
    assert "2024-01-02" in plan.partition('"Filters"')[2]


SHARDS = """CREATE TABLE d.events_20240101 AS SELECT 1 AS g, 'a' AS s, [1] AS a;
    CREATE TABLE d.events_20240102 AS FROM (VALUES (2, 'c', [2]), (2, 'b', [3])) AS r(g, s, a);
    CREATE TABLE d.events_20240103 AS SELECT 3 AS g, 'd' AS s, [4] AS a;
    CREATE TABLE d.events_20240104 AS FROM (VALUES (4, 'f', [5]), (4, 'e', [6])) AS r(g, s, a);
    CREATE TABLE d.firsts (s VARCHAR, a BIGINT[])"""
FIRSTS = """INSERT INTO d.firsts SELECT s, a FROM `d.events_2024010{}` WHERE TRUE
    QUALIFY ROW_NUMBER() OVER (PARTITION BY g ORDER BY TO_JSON_STRING(s)) = 1;
    ASSERT @@row_count = 1;"""


def test_shards_share_one_translation_with_ties_and_one_without(connection, engine, translations):
    connection.execute(SHARDS)
    inserts = " ".join(FIRSTS.format(day) for day in (1, 2, 3, 4))
    # The error makes the transaction start again, with each statement's own shard and ties.
    engine.run(
        f"""BEGIN TRANSACTION; {inserts}
        BEGIN ASSERT FALSE; EXCEPTION WHEN ERROR THEN END; COMMIT"""
    )
    assert len(translations) == 2
    assert sorted(engine.query("SELECT s FROM d.firsts")) == [("a",), ("b",), ("d",), ("e",)]
    assert connection.execute("FROM duckdb_views() WHERE NOT internal").fetchall() == []


def test_a_shard_can_be_written_or_be_a_view(connection, engine):
    connection.execute(SHARDS)
    engine.run(
        """INSERT INTO `d.events_20240101` (g) VALUES (7);
        CREATE VIEW `d.events_20240105` AS SELECT g FROM `d.events_20240101`"""
    )
    assert stored(engine, "SELECT g FROM `d.events_20240105`") == [(1,), (1,), (7,), (7,)]


def test_a_view_is_translated_once_and_holds_its_own_dates(connection, engine, translations):
    for day in DAYS:
        engine.run(
            f"""CREATE OR REPLACE VIEW d.plain AS SELECT n AS once FROM d.t;
            CREATE OR REPLACE VIEW d.dated AS SELECT n FROM d.t WHERE day = DATE '{day}'"""
        )
    assert len(translations) == 2
    assert connection.cursor().execute("FROM d.dated").fetchall() == [(1,)]


def test_a_statement_with_no_dates_is_parsed_once(engine, monkeypatch):
    texts, extract = [], duckdb.DuckDBPyConnection.extract_statements
    monkeypatch.setattr(
        duckdb.DuckDBPyConnection,
        "extract_statements",
        lambda self, sql: texts.append(sql) or extract(self, sql),
    )
    for _ in range(2):
        assert stored(engine, "SELECT MAX(n) AS parsed_once FROM d.t") == [(2,), (2,)]
    assert [each.split()[0] for each in texts] == ["CREATE", "INSERT"]


def test_what_was_used_longest_ago_makes_room():
    recent = Recent(room=5)
    assert recent.add("a", "A", size=2) == recent.add("b", "B", size=2) == []
    assert recent.get("a") == "A"
    assert recent.add("c", "C", size=2) == ["B"]
    assert recent.add("d", "D", size=9) == ["A", "C"]
    assert [recent.get(key) for key in "abcd"] == [None, None, None, "D"]
