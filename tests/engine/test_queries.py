"""Every construct, aggregate and window function gives the rows that ZetaSQL gives."""

from collections.abc import Iterator

import duckdb
import pytest

from ga4flow.engine import Engine, TableCatalog
from ga4flow.engine.analyze.analyzer import analyze
from ga4flow.engine.parse.script import only_statement
from ga4flow.engine.translate import array_subqueries, expressions, scans, statements
from ga4flow.engine.translate.translation import Translation
from tests.engine.comparison import ERROR, as_text, nodes, outcome
from tests.engine.reference import evaluate

TABLES = """
    CREATE SCHEMA d;
    CREATE TABLE d.t (id BIGINT, g VARCHAR, n BIGINT, x DOUBLE, s VARCHAR, b BOOLEAN, a BIGINT[]);
    INSERT INTO d.t VALUES
        (1, 'mixed', NULL, NULL, NULL, NULL, []),
        (2, 'mixed', 3, 0.5, 'é', true, [3, 1, 2]),
        (3, 'mixed', -1, -2, '', false, [5]),
        (4, 'mixed', 3, 4, 'Z', true, [2, NULL, 2]),
        (5, 'nulls', NULL, NULL, NULL, NULL, NULL),
        (6, 'nan', 7, 'nan', 'a', false, [7, 0]),
        (7, 'nan', 8, '-inf', 'a', false, [1]),
        (8, NULL, 0, 'inf', 'b', true, []),
        (9, NULL, 2, 0, NULL, true, [9, 2]);
    CREATE TABLE d.u (id INTEGER, x FLOAT, label VARCHAR, price DECIMAL(5, 2));
    INSERT INTO d.u VALUES
        (3, 0.5, 'three', 1.25), (3, 'nan', 'again', -3), (NULL, NULL, 'no', NULL), (99, 1, '', 0);
    CREATE TABLE d.events (
        id BIGINT,
        params STRUCT(key VARCHAR, value STRUCT(text VARCHAR, number BIGINT))[],
        items STRUCT(name VARCHAR, tags STRUCT(tag VARCHAR)[])[]
    );
    INSERT INTO d.events VALUES
        (1, [('k', ('v', NULL)), ('twice', (NULL, 1)), ('twice', ('2', NULL))],
            [('hat', [{'tag': 'red'}, {'tag': NULL}]), ('cap', NULL)]),
        (2, [('k', NULL), (NULL, ('lost', 5))], []),
        (3, NULL, NULL);
"""

AGGREGATES = [
    "COUNT(*), COUNT(n), COUNT(DISTINCT n), COUNT(DISTINCT x), COUNT(a), COUNTIF(b), COUNT(1)",
    "COUNT(STRUCT(n, s)), COUNT(DISTINCT STRUCT(n, s))",
    "SUM(n), SUM(DISTINCT n), SUM(x), SUM(CAST(n AS NUMERIC)), AVG(n), AVG(DISTINCT n)",
    "AVG(IF(id = 9, NULL, x))",
    "MIN(n), MAX(n), MIN(x), MAX(x), MIN(s), MAX(s), MIN(b), MAX(b)",
    "LOGICAL_AND(b), LOGICAL_OR(b)",
    "ANY_VALUE(g)",
    "ANY_VALUE(s HAVING MIN id), ANY_VALUE(s HAVING MAX id), ANY_VALUE(g HAVING MIN n)",
    "STRING_AGG(s ORDER BY id), STRING_AGG(s, ' | ' ORDER BY x DESC, id)",
    "STRING_AGG(DISTINCT s ORDER BY s), STRING_AGG(DISTINCT LOWER(s), '' ORDER BY LOWER(s) DESC)",
    "STRING_AGG(s ORDER BY id LIMIT 1), STRING_AGG(s, '-' ORDER BY id LIMIT 2)",
    "STRING_AGG(s LIMIT 0)",
    *(
        f"TO_JSON_STRING(ARRAY_AGG({arguments}))"
        for arguments in [
            "n ORDER BY id",
            "n IGNORE NULLS ORDER BY id DESC",
            "n ORDER BY id LIMIT 1",
            "n IGNORE NULLS ORDER BY id LIMIT 1",
            "IF(b, STRUCT(NULLIF(n, 3)), NULL) IGNORE NULLS ORDER BY NULLIF(id, 2) LIMIT 1",
            "n RESPECT NULLS ORDER BY id LIMIT 2",
            "n LIMIT 0",
            "id ORDER BY x, id",
            "id ORDER BY x, id LIMIT 1",
            "id ORDER BY x DESC, id LIMIT 1",
            "id ORDER BY s NULLS LAST, id DESC LIMIT 1",
            "DISTINCT n ORDER BY n",
            "DISTINCT n + 1 IGNORE NULLS ORDER BY n + 1 DESC LIMIT 1",
            "STRUCT(s, a, STRUCT(x) AS inner_) ORDER BY n DESC, id LIMIT 1",
            "IF(b, STRUCT(n, s), NULL) IGNORE NULLS ORDER BY id LIMIT 1",
        ]
    ),
    "ARRAY_AGG(STRUCT(n, s) ORDER BY id LIMIT 1)[SAFE_OFFSET(0)].s",
    "SUM((SELECT MAX(e) FROM UNNEST(a) AS e))",
]

WINDOWS = [
    "ROW_NUMBER() OVER (PARTITION BY g ORDER BY n DESC, id), ROW_NUMBER() OVER (ORDER BY x, id)",
    "ROW_NUMBER() OVER (PARTITION BY g, b ORDER BY n, TO_JSON_STRING(t))",
    "RANK() OVER (PARTITION BY g, b ORDER BY TO_JSON_STRING(STRUCT(s, a)) DESC), "
    "SUM(n) OVER (PARTITION BY b ORDER BY TO_JSON_STRING(n)), "
    "RANK() OVER (ORDER BY TO_JSON_STRING(n))",
    "(SELECT MAX(r) FROM (SELECT RANK() OVER (PARTITION BY u.id "
    "ORDER BY TO_JSON_STRING((n, label))) AS r FROM d.u))",
    "RANK() OVER (ORDER BY n), DENSE_RANK() OVER (ORDER BY x DESC), NTILE(4) OVER (ORDER BY id)",
    "PERCENT_RANK() OVER (PARTITION BY g ORDER BY n), CUME_DIST() OVER (ORDER BY n NULLS LAST)",
    *(
        f"{name}(s) OVER w, {name}(n, 2) OVER w, {name}(n, 0) OVER w, {name}(n, 1, -5) OVER w"
        for name in ["LAG", "LEAD"]
    ),
    "FIRST_VALUE(n) OVER w, FIRST_VALUE(n IGNORE NULLS) OVER w, NTH_VALUE(n, 2) OVER w",
    "LAST_VALUE(s) OVER w, LAST_VALUE(s IGNORE NULLS) OVER w, NTH_VALUE(n, 2 IGNORE NULLS) OVER w",
    "LAST_VALUE(IF(b, STRUCT(id, s), NULL) IGNORE NULLS) OVER w",
    "COUNT(DISTINCT n) OVER (PARTITION BY g), COUNT(*) OVER (), MIN(x) OVER (PARTITION BY g)",
    "TO_JSON_STRING(ARRAY_AGG(n) OVER w), STRING_AGG(s, '-') OVER w, SUM(x) OVER w",
    "ANY_VALUE(g) OVER w, LOGICAL_OR(b) OVER w, AVG(n) OVER w",
    *(
        f"SUM(id) OVER ({window}), COUNTIF(b) OVER ({window})"
        for window in [
            "ORDER BY n",
            "ORDER BY x",
            "ORDER BY id ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING",
            "ORDER BY id ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING",
            "ORDER BY n RANGE BETWEEN 2 PRECEDING AND CURRENT ROW",
            "ORDER BY n RANGE BETWEEN 3 PRECEDING AND 1 PRECEDING",
            "ORDER BY n DESC RANGE BETWEEN 1 FOLLOWING AND 4 FOLLOWING",
            "ORDER BY n RANGE BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING",
        ]
    ),
]

LIST_SUBQUERIES = [
    "(SELECT e FROM UNNEST(a) AS e WHERE e > n + 5)",
    "(SELECT e * id FROM UNNEST(a) AS e WITH OFFSET AS o ORDER BY o LIMIT 1)",
    "(SELECT e FROM UNNEST(a) AS e WITH OFFSET AS o ORDER BY o DESC LIMIT 1 OFFSET 1)",
    "(SELECT o FROM UNNEST(a) AS e WITH OFFSET AS o WHERE e = 2 ORDER BY o LIMIT 1)",
    "(SELECT 'constant' FROM UNNEST(a) LIMIT 1)",
    "(SELECT e FROM UNNEST(a) AS e LIMIT 0)",
    "(SELECT AS STRUCT e, o FROM UNNEST(a) AS e WITH OFFSET AS o WHERE o = 1)",
    "(SELECT DIV(1, e) FROM UNNEST(a) AS e WHERE e != 0 ORDER BY e DESC LIMIT 1)",
    "EXISTS(SELECT 1 FROM UNNEST(a) AS e WHERE e = 2), NOT EXISTS(SELECT * FROM UNNEST(a))",
    "n IN (SELECT e FROM UNNEST(a) AS e), id NOT IN (SELECT e + 1 FROM UNNEST(a) AS e)",
    "ARRAY(SELECT e FROM UNNEST(IF(b, a, NULL)) AS e WHERE e > 0 ORDER BY -e LIMIT 2)",
    "ARRAY(SELECT AS STRUCT e, o AS place FROM UNNEST(a) AS e WITH OFFSET AS o ORDER BY e, o DESC)",
    "ARRAY(SELECT AS STRUCT f FROM UNNEST([x, 1, -1]) AS f ORDER BY f)",
    "ARRAY(SELECT e FROM UNNEST(a) AS e WHERE EXISTS(SELECT 1 FROM UNNEST(a) AS f WHERE f > e) "
    "ORDER BY e)",
    "ARRAY(SELECT f FROM (SELECT e + 1 AS f FROM UNNEST(a) AS e ORDER BY e DESC LIMIT 2) "
    "WHERE f > 2 ORDER BY f)",
    "ARRAY(SELECT AS STRUCT g, g * f AS h, o FROM (SELECT *, f + f AS g FROM (SELECT e + n AS f, o "
    "FROM UNNEST(a) AS e WITH OFFSET AS o WHERE e > 1)) ORDER BY g DESC, o)",
    "ARRAY(SELECT AS STRUCT f, -f AS g FROM (SELECT e + 1 AS f, o FROM UNNEST(a) AS e "
    "WITH OFFSET AS o) ORDER BY o)",
    "(SELECT n), (SELECT 1), (SELECT AS STRUCT n + 1 AS m, s), ARRAY(SELECT id), n IN (SELECT id)",
    "(SELECT AS STRUCT r.* REPLACE (id AS n) FROM (SELECT IF(b, STRUCT(n, s), NULL) AS r))",
    "(SELECT z FROM UNNEST([TRUE]) AS z)",
    "EXISTS(SELECT f * f FROM (SELECT DIV(1, e) AS f FROM UNNEST(a) AS e)), EXISTS(SELECT n)",
    "(SELECT m * m FROM (SELECT n + 1 AS m)), IF(n = 0, NULL, (SELECT DIV(6, n)))",
    "(SELECT m FROM (SELECT n AS m) WHERE m > 2), (SELECT n LIMIT 0), EXISTS(SELECT n LIMIT 0)",
    "ARRAY(SELECT (SELECT AS STRUCT e, id) FROM UNNEST(a) AS e WITH OFFSET AS o ORDER BY o)",
]

GENERAL_SUBQUERIES = [
    "(SELECT SUM(e) FROM UNNEST(a) AS e), (SELECT COUNTIF(e > n) FROM UNNEST(a) AS e)",
    "(SELECT SUM(n) FROM UNNEST(a)), (SELECT COUNT(*) FROM d.u WHERE u.id = t.n)",
    "(SELECT STRING_AGG(CAST(e AS STRING) ORDER BY o) FROM UNNEST(a) AS e WITH OFFSET AS o)",
    "ARRAY(SELECT DISTINCT e FROM UNNEST(a) AS e WHERE e IS NOT NULL ORDER BY e DESC)",
    "ARRAY(SELECT label FROM d.u WHERE u.id = t.n ORDER BY label)",
    "ARRAY(SELECT AS STRUCT label, n FROM d.u ORDER BY u.x DESC LIMIT 2)",
    "ARRAY(SELECT e FROM UNNEST(a) AS e WHERE e IN (SELECT id FROM d.u))",
    "(SELECT label FROM d.u WHERE u.id = t.n ORDER BY label LIMIT 1)",
    "(SELECT MAX(r) FROM (SELECT RANK() OVER (PARTITION BY n ORDER BY e) AS r FROM UNNEST(a) e))",
    "ARRAY(SELECT f * f FROM (SELECT e + 1 AS f FROM UNNEST(a) AS e) WHERE f > 2 ORDER BY f)",
    "(WITH w AS (SELECT 1 AS m) SELECT m + n FROM w)",
    "n IN (SELECT id FROM d.u), n NOT IN (SELECT id FROM d.u WHERE id > 0)",
    "n IN (SELECT id FROM d.u WHERE false), x IN (SELECT x FROM d.u)",
    "(n, 'three') IN (SELECT AS STRUCT id, label FROM d.u)",
    "EXISTS(SELECT 1 FROM d.u WHERE u.id = t.n)",
    "x / (SELECT MAX(id) FROM d.u), SAFE.SUBSTR(s, 1, (SELECT MIN(n) FROM d.t))",
    "IF(n = 3, NULL, (SELECT label FROM d.u WHERE u.id = t.n + 99))",
]

QUERIES = [
    *(f"SELECT g, {each} FROM d.t GROUP BY g" for each in AGGREGATES),
    *(f"SELECT {each} FROM d.t WHERE id < 0" for each in AGGREGATES),
    *(f"SELECT id, {each} FROM d.t WINDOW w AS (PARTITION BY g ORDER BY id)" for each in WINDOWS),
    *(f"SELECT id, {each} FROM d.t" for each in [*LIST_SUBQUERIES, *GENERAL_SUBQUERIES]),
    r"SELECT 1, 'it\'s', NULL",
    r"SELECT '\x00;--', b'\xff', 1.5, -0.0, NUMERIC '1e-9', DATE '0001-01-01', [1], ARRAY<DATE>[]",
    "SELECT TIMESTAMP '2020-01-01 01:02:03.000004+02', DATETIME '2020-01-01 01:02:03.5'",
    "SELECT [STRUCT(1 AS a, [2.5] AS b), (2, NULL)], -9223372036854775808, CAST('inf' AS FLOAT64)",
    "SELECT * FROM d.u",
    "SELECT * FROM d.events",
    "SELECT * EXCEPT (a) REPLACE (n + 1 AS n), id, id FROM d.t",
    "SELECT u, u.* FROM d.u",
    "SELECT AS VALUE n FROM d.t",
    "SELECT r.n FROM (SELECT AS STRUCT n, s FROM d.t) AS r",
    "SELECT COUNT(*) FROM (SELECT 1 FROM d.t), (SELECT 2 FROM d.u)",
    "SELECT 1 FROM (SELECT COUNT(*) FROM d.t)",
    "SELECT DISTINCT g, b FROM d.t",
    "SELECT DISTINCT x FROM (SELECT x FROM d.t UNION ALL SELECT x FROM d.u)",
    "SELECT 'all', n + 1, COUNT(*) FROM d.t GROUP BY 1, 2 HAVING MAX(id) > 3",
    "SELECT 'all' AS k, COUNT(*) FROM d.t WHERE false GROUP BY k",
    "SELECT STRUCT(g, b) AS k, COUNT(*) FROM d.t GROUP BY ALL",
    # Windows over rows with arrays, which are computed apart and joined back.
    "WITH c AS (SELECT g, b, a FROM d.t WHERE id NOT IN (4, 5)) SELECT c.*, COUNT(*) OVER (), "
    "ROW_NUMBER() OVER (PARTITION BY b ORDER BY TO_JSON_STRING(c)) FROM c",
    "WITH c AS (SELECT a FROM d.t WHERE id > 5) SELECT l.a, "
    "RANK() OVER (ORDER BY l.a[SAFE_OFFSET(0)]), (SELECT COUNT(*) FROM c) FROM c AS l",
    "SELECT a, SUM(id) OVER (ORDER BY id) FROM (SELECT * FROM d.t ORDER BY id LIMIT 3)",
    "SELECT [id], RANK() OVER (ORDER BY id) FROM (SELECT id, id AS rowid FROM d.u WHERE id > 0)",
    "SELECT g, SUM(SUM(n)) OVER (ORDER BY g) FROM d.t GROUP BY g",
    "SELECT j, RANK() OVER (PARTITION BY id ORDER BY j) "
    "FROM (SELECT *, TO_JSON_STRING(s) AS j FROM d.t)",
    "SELECT id FROM d.t QUALIFY ROW_NUMBER() OVER (PARTITION BY g ORDER BY id DESC) = 1",
    *(
        f"SELECT t.id, label FROM d.t {kind} JOIN d.u ON {condition}"
        for kind in ["INNER", "LEFT", "RIGHT", "FULL"]
        for condition in ["t.n = u.id AND label != 'again'", "t.x = u.x"]
    ),
    "SELECT id, g, label FROM d.t FULL JOIN d.u USING (id)",
    "SELECT t.id, o.id FROM d.t JOIN d.t AS o ON t.n < o.n",
    "SELECT id, e FROM d.t, UNNEST(a) AS e",
    "SELECT id, e, o FROM d.t CROSS JOIN t.a AS e WITH OFFSET AS o",
    "SELECT id, e, o FROM d.t JOIN UNNEST(a) AS e WITH OFFSET AS o ON e < n",
    "SELECT id, e, o FROM d.t LEFT JOIN UNNEST(a) AS e WITH OFFSET AS o",
    "SELECT id FROM d.t LEFT JOIN UNNEST(IF(b, a, NULL))",
    "SELECT id, e, o FROM d.t LEFT JOIN UNNEST(a) AS e WITH OFFSET AS o ON e < n",
    "SELECT id, name, tag FROM d.events LEFT JOIN UNNEST(items) AS i LEFT JOIN UNNEST(i.tags)",
    "SELECT id, key, value.text FROM d.events, UNNEST(params)",
    "SELECT * FROM UNNEST([STRUCT(1 AS a, 'x' AS b), (2, 'y')]) WITH OFFSET",
    "SELECT (SELECT value.text FROM UNNEST(params) WHERE key = 'k') FROM d.events",
    *(
        f"SELECT (SELECT AS STRUCT 1, value FROM UNNEST(params) WHERE key = {key} LIMIT 1) "
        "FROM d.events"
        for key in ["'k'", "'absent'", "CAST(NULL AS STRING)"]
    ),
    "SELECT (SELECT COALESCE(p.value.text, CAST(p.value.number AS STRING)) "
    "FROM UNNEST(params) AS p WITH OFFSET AS o WHERE p.key = 'twice' ORDER BY o LIMIT 1) "
    "FROM d.events",
    "SELECT ARRAY(SELECT AS STRUCT UPPER(i.name) AS name, ARRAY(SELECT AS STRUCT tag, i.name, id "
    "FROM UNNEST(i.tags) WITH OFFSET AS p ORDER BY p) AS tags "
    "FROM UNNEST(items) AS i WITH OFFSET AS o ORDER BY o) FROM d.events",
    *(
        f"SELECT n, n FROM d.t {operator} SELECT id, id FROM d.u {operator} SELECT 3, 3.0"
        for operator in ["UNION ALL", "UNION DISTINCT", "INTERSECT DISTINCT", "EXCEPT DISTINCT"]
    ),
    "SELECT n FROM d.t INTERSECT DISTINCT SELECT id FROM d.u",
    "SELECT STRUCT(n AS a, id AS b) FROM d.t UNION ALL SELECT STRUCT(id AS b, 5 AS a) FROM d.u",
    "SELECT IF(b, STRUCT(n AS a, id AS b), STRUCT(id AS b, n AS a)) FROM d.t",
    "SELECT [STRUCT(n AS a, id AS b), STRUCT(id AS b, n AS a)] FROM d.t",
    "SELECT id, s FROM d.t FULL UNION ALL BY NAME SELECT label, id FROM d.u",
    "WITH w AS (SELECT id, id AS same, n FROM d.t), v AS (SELECT n FROM w) "
    "SELECT w.same, v.n FROM w JOIN v ON w.id = v.n",
    "WITH w AS (SELECT 1 AS k) SELECT * FROM w, (WITH w AS (SELECT -k j FROM w) SELECT j FROM w)",
    *(
        f"SELECT g, b, GROUPING(g), COUNT(*), SUM(n) FROM d.t {where} GROUP BY {sets}"
        for sets in ["ROLLUP (g, b)", "CUBE (g, b)", "GROUPING SETS ((g, b), g, g, ())"]
        for where in ["", "WHERE false"]
    ),
    *(
        f"SELECT COUNT(*) FROM d.t WHERE id < 0 GROUP BY {sets}"
        for sets in ["ROLLUP (g)", "CUBE (g, b)", "GROUPING SETS (g, ())", "()"]
    ),
    "SELECT g, b, ARRAY_AGG(id ORDER BY id) FROM d.t GROUP BY ROLLUP (g, b) HAVING g IS NULL",
    "SELECT g AS a, g AS c, 1 AS one, COUNT(*) FROM d.t GROUP BY ROLLUP (one, a, c)",
    "SELECT ANY_VALUE(id HAVING MAX id / -2) FROM d.t",
    "SELECT g, n > 0, COUNT(*) FROM d.t GROUP BY ALL",
    "SELECT SUM(n) OVER w, RANK() OVER v FROM d.t WINDOW w AS (PARTITION BY g), v AS "
    "(w ORDER BY id)",
    "SELECT g FROM d.t GROUP BY g QUALIFY RANK() OVER (ORDER BY COUNT(*) DESC, g) = 1",
    "SELECT * FROM (SELECT g, b, n FROM d.t) PIVOT (SUM(n) AS s, COUNT(*) AS c FOR b "
    "IN (true, NULL))",
    "SELECT * FROM (SELECT b, s FROM d.t) PIVOT (MAX(s) FOR (NOT b) IN (true AS yes, false))",
    "SELECT * FROM (SELECT g, id, n FROM d.t) UNPIVOT (v FOR k IN (id, n AS 'number'))",
    "SELECT * FROM (SELECT id, n, id + 0 AS i, -n AS m FROM d.t) "
    "UNPIVOT INCLUDE NULLS ((v, w) FOR k IN ((id, n) AS 1, (m, i) AS 2))",
    "SELECT WITH(m AS n + 1, k AS m, j AS id, m * k - j) FROM d.t",
    "SELECT WITH(m AS n + 1, (SELECT COUNT(*) FROM d.u WHERE u.id < m)) FROM d.t",
    "WITH RECURSIVE base AS (SELECT id FROM d.t), r AS (SELECT 1 AS k, [0] AS path UNION ALL "
    "SELECT id, path || [k] FROM r JOIN base ON id IN (k + 1, k + 2)) SELECT * FROM r",
    """SELECT STRING(JSON '{"a": "b"}'.a) FROM d.t""",
    "FROM d.t |> WHERE n > 0 |> EXTEND n * 2 AS m |> AGGREGATE SUM(m) AS total GROUP BY g",
]

ORDERED_QUERIES = [
    *(
        f"SELECT id FROM d.t ORDER BY {key} {direction}, id"
        for key in ["n", "x", "s", "b"]
        for direction in ["", "DESC", "NULLS LAST", "DESC NULLS FIRST"]
    ),
    "SELECT id FROM d.t ORDER BY -id LIMIT 3 OFFSET 2",
    "SELECT id FROM d.t ORDER BY id LIMIT 9223372036854775807",
    "WITH w AS (SELECT * FROM d.t) SELECT g, COUNT(*) FROM w GROUP BY g ORDER BY 2 DESC, g",
    "SELECT n FROM d.t UNION ALL SELECT id FROM d.u ORDER BY n DESC",
    "SELECT id FROM (SELECT id FROM d.t ORDER BY id DESC LIMIT 4) ORDER BY id LIMIT 2",
]

FAILING_QUERIES = [
    "SELECT (SELECT value.text FROM UNNEST(params) WHERE key = 'twice') FROM d.events",
    "SELECT (SELECT label FROM d.u WHERE u.id = t.n) FROM d.t",
    "SELECT (SELECT id FROM d.u)",
    "SELECT SUM(9223372036854775807 - id) FROM d.t",
    "SELECT SUM(1e308 + id) FROM d.t",
    "SELECT SUM(NUMERIC '9e28' + id) FROM d.t WHERE id < 3",
    "SELECT LAG(n, -1) OVER (ORDER BY id) FROM d.t",
    "SELECT NTILE(0) OVER (ORDER BY id) FROM d.t",
    "SELECT COUNT(*) OVER (PARTITION BY x) FROM d.t",
    "SELECT REGEXP_EXTRACT(s, '(a)(b)') FROM d.t",
    "SELECT a FROM d.t",
    "SELECT 1 / 0",
    "SELECT [1] = [1]",
    "SELECT id, COUNT(*) FROM d.t",
    "SELECT n + s FROM d.t",
    "SELECT 1 UNION SELECT 2",
]


@pytest.fixture(scope="module")
def connection() -> Iterator[duckdb.DuckDBPyConnection]:
    with duckdb.connect() as connection:
        yield connection.execute(TABLES)


@pytest.mark.parametrize("sql", QUERIES)
def test_rows_equal_zetasql(connection, engine: Engine, sql: str) -> None:
    assert sorted(as_text(engine.query(sql))) == sorted(as_text(evaluate(connection, sql)))


@pytest.mark.parametrize("sql", ORDERED_QUERIES)
def test_order_equals_zetasql(connection, engine: Engine, sql: str) -> None:
    assert as_text(engine.query(sql)) == as_text(evaluate(connection, sql))


@pytest.mark.parametrize("sql", FAILING_QUERIES)
def test_both_fail(connection, engine: Engine, sql: str) -> None:
    assert outcome(lambda: evaluate(connection, sql)) == ERROR
    assert outcome(lambda: engine.query(sql)) == ERROR


@pytest.mark.parametrize(
    "totals",
    [
        "COUNT(*) OVER w AS k, COUNT(DISTINCT n) OVER w AS d, SUM(x) OVER w AS t, "
        "MIN(s) OVER w AS m, ARRAY_LENGTH(ARRAY_AGG(n) OVER w) AS l FROM d.t "
        "WINDOW w AS (PARTITION BY g, b, g)",
        "SUM(n) OVER (PARTITION BY STRUCT(g, b), 1 + 1) AS t FROM d.t",
        "SUM(n) OVER (PARTITION BY g) AS t, SUM(n) OVER (PARTITION BY b) AS u FROM d.t",
        "COUNT(*) OVER (PARTITION BY g ROWS CURRENT ROW) AS k FROM d.t",
        "SUM(SUM(n)) OVER (PARTITION BY g) AS t FROM d.t GROUP BY id, g",
        "(SELECT SUM(k) FROM (SELECT COUNT(*) OVER (PARTITION BY e > n) AS k "
        "FROM UNNEST(a) AS e)) AS k FROM d.t",
    ],
)
def test_stored_totals_of_partitions_equal_zetasql(connection, engine: Engine, totals) -> None:
    sql = f"SELECT id, {totals}"
    engine.run(f"CREATE OR REPLACE TABLE d.totals AS {sql}")
    stored = as_text(engine.query("SELECT * FROM d.totals"))
    assert sorted(stored) == sorted(as_text(evaluate(connection, sql)))


def test_any_value_is_null_only_when_every_row_is(engine: Engine) -> None:
    # BigQuery documents this. ZetaSQL's evaluator takes the first row, NULL or not.
    assert list(engine.query("SELECT ANY_VALUE(IF(id = 6, s, NULL)) FROM d.t")) == [("a",)]


@pytest.mark.parametrize("expression", LIST_SUBQUERIES)
def test_subquery_over_unnest_needs_no_join(connection, expression: str) -> None:
    tree = nodes(connection, f"SELECT {expression} FROM d.t")
    assert {array_subqueries.fits(n) for n in tree if n.node_kind == "SubqueryExpr"} == {True}


def test_a_row_that_a_subquery_drops_causes_no_error(engine: Engine) -> None:
    rows = "(SELECT e, DIV(14, e) AS f FROM UNNEST(a) AS e)"
    sql = f"SELECT ARRAY(SELECT f * f FROM {rows} WHERE e != 0) FROM d.t WHERE id = 6"
    assert list(engine.query(sql)) == [([4],)]


def test_every_construct_has_a_case(connection) -> None:
    seen = [node for sql in QUERIES + ORDERED_QUERIES for node in nodes(connection, sql)]
    assert {*scans.RULES, *expressions.RULES} - {node.node_kind for node in seen} == set()


CASES = "IF(id > 4, LOWER(IFNULL(s, 'N')), UPPER(s)) || LOWER(IFNULL(s, 'N')) || UPPER(s)"


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT {CASES}, LOWER(IFNULL(s, 'M')), LOWER(g), LOWER(s) FROM d.t ORDER BY id",
        f"SELECT {CASES} FROM (SELECT id, s FROM d.t ORDER BY id DESC LIMIT 5) ORDER BY id",
        f"SELECT LAG(c) OVER (ORDER BY id) FROM (SELECT id, {CASES} AS c FROM d.t) ORDER BY id",
        f"SELECT {CASES} FROM d.t GROUP BY id, s ORDER BY id",
        f"SELECT {CASES}, (SELECT MAX(UPPER(s)) FROM UNNEST(a)) FROM d.t ORDER BY id",
        "SELECT (SELECT UPPER(label) || UPPER(s) || UPPER(label) || UPPER(s) FROM d.u "
        "WHERE u.id = t.id AND label = 'three') FROM d.t ORDER BY id",
        "SELECT WITH(w AS s || g, LOWER(w) || LOWER(s) || LOWER(w) || LOWER(s)) "
        "FROM d.t ORDER BY id",
        "SELECT IF(n = 0, '', LOWER(CAST(1 / n AS STRING)) || LOWER(CAST(1 / n AS STRING))) "
        "FROM d.t WHERE n IN (0, 2) ORDER BY id",
    ],
)
def test_repeated_calls_equal_zetasql(connection, engine: Engine, sql: str) -> None:
    assert as_text(engine.query(sql)) == as_text(evaluate(connection, sql))


def test_a_repeated_call_is_translated_once(connection) -> None:
    catalog = TableCatalog(connection)
    analysis = analyze(only_statement(f"SELECT {CASES} FROM d.t"), catalog)
    assert Translation(analysis, catalog).scan(analysis.root.query).sql.count("regexp_replace") == 1


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT COUNT(*) FROM (SELECT g, id FROM d.t UNION DISTINCT SELECT g, n FROM d.t)",
        "SELECT g FROM (SELECT g, id FROM d.t EXCEPT DISTINCT SELECT g, 1 FROM d.t)",
        "SELECT id FROM (SELECT g, id FROM d.t UNION ALL SELECT label, id FROM d.u)",
        "SELECT COUNT(*) FROM (SELECT g, id FROM d.t UNION ALL SELECT label, id FROM d.u)",
        "SELECT g FROM (SELECT DISTINCT g, s FROM d.t)",
        "SELECT s FROM (SELECT * FROM d.t ORDER BY id DESC LIMIT 2)",
        "WITH w AS (SELECT *, id + 1 AS next FROM d.t) "
        "SELECT x.g, y.s FROM w AS x JOIN w AS y ON x.next = y.id",
        "WITH w AS (SELECT * FROM d.t) SELECT (SELECT MAX(n) FROM w WHERE w.id = u.id) FROM d.u",
        "WITH w AS (SELECT * FROM d.t) SELECT g FROM (SELECT g, (SELECT MAX(n) FROM w) FROM w)",
        "SELECT g FROM (SELECT *, RANK() OVER (ORDER BY id) AS r FROM d.t) WHERE r < 3",
        "SELECT g FROM (SELECT *, RANK() OVER (ORDER BY id) FROM d.t)",
        "SELECT id FROM (SELECT * FROM d.t, UNNEST(a) AS e WITH OFFSET)",
        "WITH RECURSIVE r AS (SELECT 1 AS a, 1 AS b UNION ALL SELECT a * 2, b + 1 FROM r "
        "WHERE b < 4) SELECT a FROM r",
        "SELECT ARRAY(SELECT name FROM (SELECT name, (SELECT value.text FROM UNNEST(params) "
        "WHERE key = 'k' LIMIT 1) FROM UNNEST(items))) FROM d.events",
    ],
)
def test_columns_that_are_not_selected_still_decide_the_rows(connection, engine, sql) -> None:
    test_rows_equal_zetasql(connection, engine, sql)


def test_a_column_that_nothing_reads_is_not_translated(connection, engine) -> None:
    sql = "WITH w AS (SELECT *, UPPER(s) AS u FROM d.t UNION ALL SELECT *, g FROM d.t) SELECT "
    catalog = TableCatalog(connection)
    (narrow,), (wide,) = (
        statements.translate(Translation(engine.analysis(f"{sql} {columns} FROM w"), catalog))
        for columns in ("id", "*")
    )
    assert ['"s"' in narrow, "upper" in narrow] == [False, False]
    assert ['"s"' in wide, "upper" in wide] == [True, True]


@pytest.mark.parametrize("operator", ["<", "<=", "=", "!=", ">", ">=", "BETWEEN -1e0 AND"])
@pytest.mark.parametrize("bound", ["1e0", "CAST('inf' AS FLOAT64)", "CAST('nan' AS FLOAT64)"])
def test_a_float_beside_a_literal_equals_zetasql(connection, engine, operator, bound) -> None:
    values = "UNNEST(['nan', 'inf', '-inf', '1', '0', '2', NULL]) AS text"
    sql = f"SELECT text, CAST(text AS FLOAT64) {operator} {bound} FROM {values}"
    test_rows_equal_zetasql(connection, engine, sql)


@pytest.mark.parametrize("other", ["'b'", "NULL", "''"])
def test_a_nullif_within_another_equals_zetasql(connection, engine, other) -> None:
    values = "UNNEST(['', 'a', 'b', NULL]) AS x"
    sql = f"SELECT x, NULLIF(NULLIF(x, ''), {other}), NULLIF(NULLIF(x || x, {other}), 'aa') "
    test_rows_equal_zetasql(connection, engine, f"{sql} FROM {values}")


KEYED = """(
    SELECT 1 AS id,
        [STRUCT('a' AS key, 1 AS n), ('b', 2), ('a', 3), (NULL, 4), NULL, ('', 0)] AS params
    UNION ALL SELECT 2, [] UNION ALL SELECT 3, NULL UNION ALL SELECT 4, [('b', NULL)]
)"""
FIRST = "FROM UNNEST(params) AS p WITH OFFSET AS i WHERE p.key = wanted ORDER BY i"


@pytest.mark.parametrize(
    ("look_up", "searches_keys"),
    [
        (f"SELECT p.n {FIRST} LIMIT 1", True),
        (f"SELECT IFNULL(p.n, 7) + LENGTH(wanted) {FIRST} LIMIT 1", True),
        (f"SELECT IF(p.key IS NULL, ERROR('unasked'), 5) {FIRST} LIMIT 1", True),
        (f"SELECT i {FIRST} LIMIT 1", False),
        (f"SELECT p.n {FIRST} DESC LIMIT 1", False),
        (f"SELECT p.n {FIRST} LIMIT 1 OFFSET 1", False),
        (f"SELECT p.n {FIRST} LIMIT 0", False),
    ],
)
def test_many_look_ups_equal_zetasql(connection, engine, look_up, searches_keys) -> None:
    each = f"SELECT IFNULL(({look_up}), -1) FROM UNNEST(['a', 'b', 'c', '', NULL]) AS wanted"
    sql = f"SELECT id, ARRAY({each} WITH OFFSET AS place ORDER BY place) FROM {KEYED}"
    translation = Translation(engine.analysis(sql), TableCatalog(connection))

    assert (
        "list_position" in translation.scan(translation.analysis.root.query).sql
    ) == searches_keys
    test_rows_equal_zetasql(connection, engine, sql)


@pytest.mark.parametrize(
    "pattern",
    [
        *("b+", "b*", "a(b+)", "a(b*)", "a(b)?", "(?:a(b|))c?", "a((?:b)*)", "a((?:b)+)?"),
        *("(?P<n>b?)c", "a([)]*)", r"a(\)?)", "a($)"),
    ],
)
def test_an_empty_match_differs_from_none(connection, engine: Engine, pattern: str) -> None:
    texts = "UNNEST(['', 'a', 'ab', 'ac', 'a)', 'c', NULL])"
    test_rows_equal_zetasql(
        connection, engine, f"SELECT s, REGEXP_EXTRACT(s, r'{pattern}') FROM {texts} AS s"
    )


@pytest.mark.parametrize(
    "sql",
    [
        "WITH r AS (SELECT RAND() AS x FROM d.t) SELECT x = y FROM (SELECT x, x AS y FROM r)",
        "SELECT x = y FROM ((SELECT x, x AS y FROM (SELECT RAND() AS x)) UNION ALL SELECT 1, 1)",
        "SELECT g FROM (SELECT g, COUNT(*) AS rows_in FROM d.t GROUP BY g) WHERE rows_in > 1",
        "SELECT COUNT(*) FROM (SELECT g FROM (SELECT g, SUM(n) AS total FROM d.t GROUP BY g))",
        "SELECT COUNT(*) FROM (SELECT COUNT(*) FROM d.t WHERE FALSE)",
        "SELECT place FROM (SELECT id, RANK() OVER (ORDER BY id) AS place FROM d.t) WHERE id > 7",
        "SELECT COUNT(*) OVER () FROM (SELECT id FROM d.t ORDER BY id LIMIT 3) WHERE id > 1",
        "SELECT SUM(n) FROM (SELECT n FROM (SELECT id, n FROM d.t WHERE id > 2) WHERE n > 0)",
        """WITH a AS (SELECT id, n, g, id AS again FROM d.t)
        SELECT l.again, r.g FROM a AS l JOIN a AS r ON l.n = r.id""",
        "WITH a AS (SELECT id FROM d.t) (WITH a AS (SELECT id + 1 AS id FROM a) SELECT id FROM a)",
        "WITH a AS (SELECT id FROM d.t) SELECT COUNT(*) FROM a, a AS b",
        "SELECT (SELECT MAX(t.n) + COUNT(*) FROM d.u WHERE u.id < t.id) FROM d.t",
    ],
)
def test_levels_that_are_merged_keep_their_rows(connection, engine: Engine, sql: str) -> None:
    assert sorted(as_text(engine.query(sql))) == sorted(as_text(evaluate(connection, sql)))


def test_a_table_that_gives_no_column_hides_none_of_an_outer_query(engine: Engine) -> None:
    engine.run(
        """CREATE TEMP TABLE named_like_ours AS SELECT 9 AS c1, 9 AS c2, 9 AS c3;
        ASSERT (SELECT (SELECT SUM(n) FROM named_like_ours) FROM UNNEST([4]) AS n) = 4"""
    )


def test_passing_columns_on_takes_no_level_of_its_own(connection) -> None:
    sql = "SELECT a FROM (SELECT a, b FROM (SELECT id AS a, n AS b FROM d.t) WHERE b > 0)"
    analysis = analyze(only_statement(sql), catalog := TableCatalog(connection))
    assert Translation(analysis, catalog).scan(analysis.root.query).sql.count("SELECT") == 2


def test_several_stored_windows_over_arrays_equal_zetasql(connection, engine: Engine) -> None:
    sql = """SELECT id, [id, 1] AS pair,
        LAG(id) OVER (PARTITION BY g ORDER BY id) AS earlier,
        SUM(n) OVER (PARTITION BY b ORDER BY id) AS running,
        FIRST_VALUE(list) OVER (ORDER BY id DESC) AS last_list, list
        FROM (SELECT id, g, n, b, [id] AS list FROM d.t, UNNEST([1, 1]) GROUP BY id, g, n, b)"""
    create = f"CREATE OR REPLACE TABLE d.windowed AS {sql}"
    analysis = analyze(only_statement(create), catalog := TableCatalog(connection))
    assert "MATERIALIZED" in "".join(statements.translate(Translation(analysis, catalog)))
    engine.run(create)
    stored = engine.query("SELECT * FROM d.windowed")
    assert sorted(as_text(stored)) == sorted(as_text(evaluate(connection, sql)))
