"""INSERT, UPDATE and DELETE leave the rows that ZetaSQL's evaluator leaves."""

import pytest

from ga4flow.engine import Engine, SqlError
from tests.engine.comparison import as_text
from tests.engine.reference import modify


@pytest.fixture(autouse=True)
def tables(connection) -> None:
    connection.execute("""
        CREATE SCHEMA d;
        CREATE TABLE d.t (id BIGINT, n BIGINT, x DOUBLE, a BIGINT[], r STRUCT(p BIGINT, q VARCHAR));
        INSERT INTO d.t VALUES
            (1, 10, 0.5, [1, 2], (1, 'a')), (2, NULL, 'nan', [], (NULL, NULL)),
            (3, 0, NULL, [3], NULL);
        CREATE TABLE d.s (k BIGINT, id BIGINT, n BIGINT);
        INSERT INTO d.s VALUES (11, 1, 5), (12, 3, NULL), (13, 3, 0), (14, NULL, 7);
    """)


@pytest.mark.parametrize(
    "sql",
    [
        "INSERT `d.t` (id, x) VALUES (4, 1), (5, NULL), (6, NUMERIC '0.1')",
        "INSERT `d.t` VALUES (4, DEFAULT, (SELECT MAX(n) FROM `d.s`), NULL, (1, 'it\\'s'))",
        "INSERT `d.t` (r, id, a) SELECT STRUCT(n AS q, 'b' AS p), k, [k] FROM `d.s`",
        "INSERT `d.t` (id, n) SELECT id + 3, (SELECT COUNT(*) FROM `d.t`) FROM `d.t`",
        "INSERT `d.t` (id) WITH w AS (SELECT k FROM `d.s`) SELECT k FROM w ORDER BY k DESC LIMIT 1",
        "DELETE `d.t` WHERE n != 10",
        "DELETE `d.t` WHERE x >= 0",
        "DELETE `d.t` WHERE id NOT IN (SELECT id FROM `d.s`)",
        "DELETE `d.t` t WHERE NOT EXISTS (SELECT 1 FROM `d.s` s WHERE s.id = t.id)",
        "DELETE `d.t` t WHERE EXISTS (SELECT 1 FROM `d.t` o WHERE o.id = t.id - 1)",
        "DELETE `d.t` t WHERE EXISTS (SELECT 1 FROM `d.s` WHERE t.id = 3)",
        "UPDATE `d.t` t SET n = (SELECT SUM(t.n) FROM `d.s`) WHERE true",
        "DELETE `d.t` WHERE 2 IN UNNEST(a) OR r IS NULL",
        "UPDATE `d.t` SET n = CAST(r.p AS INT64), x = n WHERE true",
        "UPDATE `d.t` SET n = DIV(100, n), x = DEFAULT WHERE n != 0",
        "UPDATE `d.t` t SET n = (SELECT SUM(n) FROM `d.t` o WHERE o.id <= t.id) + 1 WHERE true",
        "UPDATE `d.t` SET a = ARRAY(SELECT e + id FROM UNNEST(a) e WHERE e > 1) WHERE true",
        "UPDATE `d.t` SET a = NULL, r = (n, 'z') WHERE id != 2",
        "UPDATE `d.t` SET r.q = CAST(r.p AS STRING), r.p = n WHERE r IS NOT NULL",
        "UPDATE `d.t` t SET n = s.k FROM `d.s` s WHERE s.id = t.id AND s.n >= 0",
        "UPDATE `d.t` t SET n = o.n FROM `d.t` o WHERE o.id = t.id + 1",
        "UPDATE `d.t` t SET n = e FROM `d.s` s, UNNEST([s.k]) e WHERE s.n = t.n",
    ],
)
def test_rows_equal_zetasql(connection, engine: Engine, sql: str) -> None:
    expected = modify(connection, sql, "d.t")
    engine.run(sql)
    assert sorted(as_text(engine.query("FROM d.t"))) == sorted(as_text(expected))


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("INSERT `d.t` (id, n) VALUES (4, 1), (5, DIV(1, 0))", "zero"),
        ("INSERT `d.t` (id, n) VALUES (4, 1.5)", "cannot be inserted"),
        ("DELETE `d.t` WHERE 1 / n > 0", "zero"),
        ("UPDATE `d.t` SET n = n + 9223372036854775800 WHERE true", "(?i)overflow"),
        ("UPDATE `d.t` SET r.p = 1 WHERE true", "NULL STRUCT"),
        ("UPDATE `d.t` t SET n = (SELECT k FROM `d.s` s WHERE s.id = t.id) WHERE true", "than one"),
        ("UPDATE `d.t` t SET n = 1 FROM `d.s` s WHERE s.id = t.id", "at most one|multiple"),
    ],
)
def test_both_fail_and_no_row_changes(connection, engine: Engine, sql: str, message: str) -> None:
    before = as_text(engine.query("FROM d.t"))
    with pytest.raises(SqlError, match=message):
        modify(connection, sql, "d.t")
    with pytest.raises(SqlError, match=message):
        engine.run(sql)
    assert as_text(engine.query("FROM d.t")) == before
