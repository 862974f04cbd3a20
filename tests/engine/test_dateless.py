"""Statements that differ only in dates share an analysis, and never a result."""

import duckdb
import pytest

from ga4flow.engine import Engine, SqlError
from ga4flow.engine.parse import answers
from tests.engine.comparison import as_text
from tests.engine.reference import evaluate

DAYS = ("2024-01-01", "2024-01-02")


@pytest.fixture
def connection():
    with duckdb.connect() as connection:
        yield connection.execute(
            """CREATE SCHEMA d;
            CREATE TABLE d.events_20240101 AS SELECT DATE '2024-01-01' AS day, 1::BIGINT AS n;
            CREATE TABLE d.events_20240102 AS SELECT DATE '2024-01-02' AS day, 2::BIGINT AS n"""
        )


@pytest.mark.parametrize(
    "template",
    [
        "SELECT 'é', n, DATE '{day}' FROM `d.{shard}` "
        "WHERE day BETWEEN DATE '2023-05-06' AND DATE '{day}'",
        "SELECT CAST(DATE '{day}' AS STRING), CAST(DATE '{day}' AS TIMESTAMP)",
        "SELECT DATE '{day}' < DATETIME '2024-01-01 12:00:00', "
        "[DATE '{day}'], STRUCT(DATE '{day}')",
        "SELECT \"DATE '{day}'\", 'd.{shard}' FROM `d.{shard}` -- DATE '1999-99-99'",
        "SELECT day > DATE '{day}', day > DATE '2000-01-01' FROM `d.{shard}` "
        "GROUP BY day > DATE '{day}', 2",
        "SELECT n FROM `d.events_*` WHERE PARSE_DATE('%Y%m%d', _TABLE_SUFFIX) = DATE '{day}'",
        "SELECT a.n, b.n FROM `d.{shard}` AS a, `d.events_20240101` AS b",
        "SELECT a.n\nFROM `d.{shard}` AS a UNION ALL SELECT b.n + 10\n  FROM `d.{shard}` AS b",
        "SELECT 'd.{shard}', n\nFROM `d.{shard}` AS a "
        "UNION ALL SELECT '', n\nFROM `d.{shard}` AS b",
        "SELECT '''\nFROM `d.{shard}` AS a''', n\nFROM `d.{shard}` AS b",
        "SELECT n\nFROM `d.{shard}` AS a UNION ALL SELECT `d.{shard}`.n\nFROM `d.{shard}`",
    ],
)
def test_each_day_gets_its_own_rows(connection, template):
    for day in DAYS:
        sql = template.format(day=day, shard=f"events_{day.replace('-', '')}")
        assert as_text(Engine(connection).query(sql)) == as_text(evaluate(connection, sql))


@pytest.mark.parametrize(
    "template",
    [
        "SELECT n FROM `d.{shard}` WHERE day = DATE '{day}'",
        "SELECT n FROM `d.{shard}` WHERE day = DATE '{day}' AND 'lcube' != 'pivots'",
        "SELECT a.n\nFROM `d.{shard}` AS a WHERE a.n IN (SELECT b.n\n  FROM `d.{shard}` AS b)",
    ],
)
def test_the_second_day_is_not_analysed_and_a_view_keeps_its_own_text(
    connection, template, monkeypatch
):
    engine, misses, asked, answer = Engine(connection), [], [], answers.answer
    monkeypatch.setattr(answers, "answer", lambda *a, **k: asked.append(a) or answer(*a, **k))
    for n, day in enumerate(DAYS, 1):
        query = template.format(day=day, shard=f"events_2024010{n}")
        engine.run(f"SELECT 'é'; CREATE OR REPLACE VIEW d.v AS {query}")
        assert list(engine.query("SELECT * FROM d.v")) == [(n,)]
        misses.append(len(asked))
    assert misses[0] == misses[1] > 0


def test_the_shard_that_is_named_is_the_one_altered(connection):
    Engine(connection).run("ALTER TABLE IF EXISTS `d.events_20240101` DROP COLUMN day")
    assert connection.execute("FROM d.events_20240101").fetchall() == [(1,)]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT 1;\nSELECT DATE '2024-02-30'", r"Invalid DATE literal \[at 2:8\]"),
        ("SELECT 1 FROM `d.events_20240103`", "events_20240103"),
        (
            "SELECT day > DATE '2024-01-01' FROM d.events_20240101 "
            "GROUP BY day > DATE '2024-01-02'",
            "neither grouped nor aggregated",
        ),
    ],
)
def test_an_error_is_about_the_statement_as_written(connection, sql, message):
    with pytest.raises(SqlError, match=message):
        Engine(connection).run(sql)
