"""What the engine remembers of tables and views is never out of date."""

from datetime import UTC, datetime

import pytest

from ga4flow.engine import Engine, SqlError, TableCatalog


@pytest.fixture
def engine(connection):
    engine = Engine(connection)
    engine.run("CREATE TABLE d.t AS SELECT 1 AS a; CREATE VIEW d.v AS SELECT 1 AS a")
    return engine


@pytest.fixture
def memo(connection):
    return TableCatalog(connection).memo


def columns(engine, name="d.t"):
    return engine.query(f"SELECT * FROM {name}").columns


def test_a_change_through_duckdb_is_seen_once_nothing_keeps_the_answers(connection, engine, memo):
    with memo.keeping():
        assert columns(engine) == ("a",)
        connection.execute("ALTER TABLE d.t ADD b BIGINT")
        assert columns(engine) == ("a",)
    assert columns(engine) == ("a", "b")
    connection.execute("ALTER TABLE d.t ADD c BIGINT")
    assert columns(engine) == ("a", "b", "c")


def test_a_script_sees_its_own_definitions(engine):
    engine.run("""
        SELECT a FROM d.t; ALTER TABLE d.t ADD COLUMN b INT64; SELECT b FROM d.t;
        SELECT a FROM d.v; CREATE OR REPLACE VIEW d.v AS SELECT 2 AS c;
        CREATE TEMP TABLE n AS SELECT c FROM d.v; SELECT c FROM n;
        CREATE OR REPLACE TEMP TABLE n AS SELECT 3 AS e; CREATE TABLE d.u AS SELECT e FROM n
    """)
    assert list(engine.query("SELECT e FROM d.u")) == [(3,)]
    with pytest.raises(SqlError, match="not found"):
        engine.run("SELECT a FROM d.t; DROP TABLE d.t; SELECT a FROM d.t")


def test_a_definition_on_another_connection_is_seen(engine, memo):
    with memo.keeping(), engine.connect() as other:
        assert columns(engine) == columns(engine, "d.v") == ("a",)
        Engine(other).run("ALTER TABLE d.t ADD COLUMN b INT64")
        Engine(other).run("CREATE OR REPLACE VIEW d.v AS SELECT 2 AS c")
        assert (columns(engine), columns(engine, "d.v")) == (("a", "b"), ("c",))


def test_an_open_transaction_does_not_pass_on_its_older_tables(engine, memo):
    with memo.keeping(), engine.connect() as other:
        behind = TableCatalog(other)
        with behind.memo.remembering():
            other.execute("BEGIN; FROM d.t")
            engine.run("ALTER TABLE d.t ADD COLUMN b INT64")
            assert list(behind.table("d", "t").columns) == ["a"]
            other.execute("COMMIT")
        assert columns(engine) == columns(Engine(other)) == ("a", "b")


def test_the_engines_of_a_connection_share_its_clock_and_a_transaction_keeps_it(connection, engine):
    then = datetime(2020, 2, 3, 4, tzinfo=UTC)
    Engine(connection).set_clock(then)
    engine.run("BEGIN TRANSACTION; COMMIT")
    assert list(engine.query("SELECT CURRENT_TIMESTAMP()")) == [(then,)]
    Engine(connection).set_clock(None)
    assert list(engine.query("SELECT CURRENT_DATE() > '2024-01-01'")) == [(True,)]
