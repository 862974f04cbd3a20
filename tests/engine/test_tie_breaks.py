"""A JSON sort key is left out only where it cannot matter."""

import duckdb
import pytest

from ga4flow.engine import Engine
from ga4flow.engine.translate import tie_breaks
from tests.engine.comparison import as_text
from tests.engine.reference import evaluate

RANKED = "SELECT s, a, RANK() OVER ({}, TO_JSON_STRING(t) DESC) AS r FROM d.t AS t"
TIED = "INSERT d.t (g, n, s, a) VALUES (NULL, NULL, 'd', [4]), (1, 1, 'e', [5])"


@pytest.fixture
def connection():
    with duckdb.connect() as connection:
        yield connection.execute(
            """CREATE SCHEMA d;
            CREATE TABLE d.t (g BIGINT, n BIGINT, s VARCHAR, a BIGINT[]);
            INSERT INTO d.t VALUES (1, 1, 'a', [1]), (1, 2, 'b', [2]), (NULL, NULL, 'c', [3])"""
        )


@pytest.mark.parametrize("change", ["SELECT 1", TIED])
@pytest.mark.parametrize(
    "query",
    [
        RANKED.format("PARTITION BY g ORDER BY n"),
        "SELECT a, COUNT(*) OVER (PARTITION BY g, n ORDER BY TO_JSON_STRING(t)) AS r FROM d.t AS t",
        "SELECT a, RANK() OVER (PARTITION BY g ORDER BY TO_JSON_STRING(s), n DESC) AS r FROM d.t",
    ],
)
def test_stored_rows_are_the_same_with_and_without_ties(connection, query, change):
    engine = Engine(connection)
    engine.run(f"CREATE TABLE d.made AS {query}")
    engine.run(f"BEGIN; {change}; DELETE d.made WHERE TRUE; INSERT d.made {query}; COMMIT")
    stored = as_text(engine.query("SELECT * FROM d.made"))
    assert sorted(stored) == sorted(as_text(evaluate(connection, query)))


def test_a_view_breaks_ties_that_come_after_it_was_made(connection):
    query = RANKED.format("PARTITION BY g ORDER BY n")
    Engine(connection).run(f"CREATE VIEW d.v AS {query}; {TIED}")
    ranks = dict(connection.execute("SELECT s, r FROM d.v").fetchall())
    assert ranks == {"e": 1, "a": 2, "b": 3, "d": 1, "c": 2}


def test_more_ties_than_can_be_listed_are_all_broken(connection, monkeypatch):
    monkeypatch.setattr(tie_breaks, "_MOST_LISTED", 0)
    query = RANKED.format("PARTITION BY g ORDER BY n")
    Engine(connection).run(f"{TIED}; CREATE TABLE d.made AS {query}")
    ranks = dict(connection.execute("SELECT s, r FROM d.made").fetchall())
    assert ranks == {"e": 1, "a": 2, "b": 3, "d": 1, "c": 2}
