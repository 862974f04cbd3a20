import hashlib
import itertools
import os
import zlib

import pytest

from ga4flow.engine import SqlError, drop_kept_analyses
from ga4flow.engine.analyze import analyzer
from ga4flow.engine.parse import answers, script, wasm

BUILD = "CREATE OR REPLACE TABLE d.out AS SELECT x, 'from a model' AS note FROM d.v"
ID = "1234567.7654321"


def as_a_new_process():
    analyzer._resolved.clear()
    script._table_paths.cache_clear()


@pytest.fixture
def folder(own_analyses, monkeypatch, connection, engine):
    connection.execute("CREATE SCHEMA d; CREATE TABLE d.t AS SELECT 1::BIGINT AS x")
    engine.run("CREATE VIEW d.v AS SELECT x FROM d.t")
    monkeypatch.setattr(answers, "folder", lambda: own_analyses / "later")
    as_a_new_process()
    return own_analyses / "later"


@pytest.fixture
def asked(monkeypatch):
    methods, call = [], wasm.ZetaSql.call
    monkeypatch.setattr(wasm.ZetaSql, "call", lambda *a: methods.append(a[1]) or call(*a))
    return methods


def built(engine, connection):
    as_a_new_process()
    engine.run(BUILD)
    return connection.execute("FROM d.out").fetchall()


def stored(folder):
    return b"".join(zlib.decompress(each.read_bytes()[32:]) for each in folder.glob("*"))


def test_the_next_process_asks_zetasql_nothing(folder, engine, connection, asked):
    assert built(engine, connection) == [(1, "from a model")]
    assert "Analyze" in asked
    asked.clear()
    assert built(engine, connection) == [(1, "from a model")]
    assert asked == []


def test_another_schema_view_or_version_is_analysed_again(
    folder, engine, connection, asked, monkeypatch
):
    built(engine, connection)
    connection.execute("CREATE OR REPLACE TABLE d.t AS SELECT 'one' AS x")
    assert built(engine, connection) == [("one", "from a model")]
    engine.run("CREATE OR REPLACE VIEW d.v AS SELECT x = 'one' AS x FROM d.t")
    assert built(engine, connection) == [(True, "from a model")]
    asked.clear()
    monkeypatch.setattr(answers, "_versions", lambda: b"newer")
    built(engine, connection)
    assert "Analyze" in asked
    engine.run("CREATE OR REPLACE VIEW d.v AS SELECT 1 AS y")
    with pytest.raises(SqlError, match="Unrecognized name: x"):
        built(engine, connection)


def test_a_variable_has_its_own_type_and_value_each_time(folder, engine, connection):
    for literal, value in (("1", 1), ("2", 2), ("'a'", "a")):
        as_a_new_process()
        engine.run(f"DECLARE v DEFAULT {literal}; CREATE OR REPLACE TABLE d.out AS SELECT v AS x")
        assert connection.execute("FROM d.out").fetchall() == [(value,)]


@pytest.mark.parametrize(
    "damage",
    [
        lambda own, other: b"",
        lambda own, other: own[:-1],
        lambda own, other: own[:40] + bytes([own[40] ^ 1]) + own[41:],
        lambda own, other: other,
    ],
)
def test_a_damaged_answer_is_replaced(folder, engine, connection, damage):
    built(engine, connection)
    files = {each: each.read_bytes() for each in folder.iterdir()}
    contents = list(files.values())
    for (path, own), other in zip(files.items(), contents[1:] + contents[:1], strict=True):
        path.write_bytes(damage(own, other))
    assert built(engine, connection) == [(1, "from a model")]
    assert {each: each.read_bytes() for each in folder.iterdir()} == files


def test_a_folder_that_cannot_be_written_changes_nothing(folder, engine, connection):
    folder.write_text("a file in its place")
    assert built(engine, connection) == [(1, "from a model")]
    drop_kept_analyses()


def test_the_answers_used_longest_ago_make_room(folder, monkeypatch):
    monkeypatch.setattr(answers, "MOST_BYTES", 2 * 4096)
    monkeypatch.setattr(answers, "_writes", itertools.repeat(0))
    with answers.keeping():
        for question in (b"A", b"B"):
            answers.answer("Parse", question, ask=question.lower)
        for path in folder.iterdir():
            os.utime(path, (1, 1))
        for question in (b"A", b"C"):
            answers.answer("Parse", question, ask=question.lower)
    assert sorted(stored(folder)) == sorted(b"ac")


def test_no_id_from_data_or_from_a_query_is_stored(folder, engine, connection):
    hashed = hashlib.sha256(ID.encode()).hexdigest()
    connection.execute(f"CREATE TABLE d.users AS SELECT '{ID}' AS id")
    assert list(engine.query(f"SELECT id FROM d.users WHERE id = '{ID}'")) == [(ID,)]
    assert not folder.exists()
    engine.run(
        f"""DECLARE found DEFAULT (SELECT id FROM d.users);
        SELECT found, @given, 'from a model';
        EXECUTE IMMEDIATE FORMAT("SELECT '%s'", found);
        SELECT '{hashed}'""",
        {"given": ID},
    )
    assert b"from a model" in stored(folder)
    assert ID.encode() not in stored(folder)
    assert hashed.encode() not in stored(folder)


def test_an_id_in_a_model_can_be_dropped(folder, engine):
    engine.run(f"SELECT '{ID}'")
    assert ID.encode() in stored(folder)
    assert drop_kept_analyses() is None
    assert list(folder.iterdir()) == []
    (folder / "not a file").mkdir()
    assert drop_kept_analyses() == folder
