"""The aggregates beyond those in test_queries give what ZetaSQL gives."""

from collections.abc import Iterator

import duckdb
import pytest

from ga4flow.engine import Engine
from ga4flow.engine.functions.aggregates import AGGREGATE_FUNCTIONS
from tests.engine import test_queries
from tests.engine.comparison import as_text, nodes
from tests.engine.reference import evaluate
from tests.engine.test_documented import AGGREGATE_EXAMPLES


def _rounded(*calls: str) -> str:
    # The last digits depend on the order of the arithmetic.
    return ", ".join(f"ROUND({call}, 9) + 0" for call in calls)


SPREADS = ["STDDEV", "STDDEV_POP", "VARIANCE", "VAR_POP"]
AGGREGATES = [
    "BIT_AND(n), BIT_OR(n), BIT_XOR(n), BIT_XOR(DISTINCT n)",
    "AVG(CAST(n AS NUMERIC)), AVG(DISTINCT CAST(n AS NUMERIC)), AVG(n * NUMERIC '-1e-9')",
    "ANY_VALUE(id HAVING MAX IF(IS_NAN(x), NULL, x)), ANY_VALUE(id HAVING MIN id / 2)",
    *(
        ", ".join(f"{name}({span})" for name in ["SUM", "AVG", "MIN", "MAX"])
        for span in ["MAKE_INTERVAL(0, id, -id * 31, second => n)", "DISTINCT INTERVAL n HOUR"]
    ),
    "MIN(TIME(id, 0, 0)), MAX(TIME(id, 0, 0))",
    *(
        f"TO_JSON_STRING(ARRAY_CONCAT_AGG(IF(id = 2, NULL, a) ORDER BY {order}))"
        for order in ["id DESC", "id LIMIT 2", "-id LIMIT 1"]
    ),
    *(_rounded(*(f"{name}({x})" for name in SPREADS)) for x in ["x", "DISTINCT n"]),
    _rounded("STDDEV(CAST(n AS NUMERIC))", "STDDEV(IF(id = 8, x, NULL))", "STDDEV(0)"),
    *(
        _rounded(*(f"{name}({pair})" for name in ["CORR", "COVAR_POP", "COVAR_SAMP"]))
        for pair in ["x, id", "n, id", "id, 1"]
    ),
]
WINDOWS = [
    _rounded("STDDEV(x) OVER (PARTITION BY g ORDER BY id)", "CORR(n, id) OVER ()"),
    _rounded(*(f"PERCENTILE_CONT(n, {p}) OVER (PARTITION BY g)" for p in [0, 0.3, 0.5, 1])),
    *(
        ", ".join(
            f"PERCENTILE_DISC({x}, {p}) OVER ()" for p in [0, 0.2, 0.5, 0.6, 1, "NUMERIC '0.2'"]
        )
        for x in ["s", "IF(id < 6, id / 2, NULL)"]
    ),
]
QUERIES = [
    *(f"SELECT g, {each} FROM d.t GROUP BY g" for each in AGGREGATES),
    f"SELECT {', '.join(AGGREGATES)} FROM d.t WHERE id < 0",
    *(f"SELECT id, {each} FROM d.t" for each in WINDOWS),
    "SELECT id, AVG(INTERVAL n DAY) OVER (ORDER BY MAKE_INTERVAL(0, id, -id * 31)) FROM d.t",
    "SELECT COUNT(*) FROM UNNEST([INTERVAL 1 MONTH, INTERVAL 30 DAY, INTERVAL 720 HOUR, "
    "MAKE_INTERVAL(day => 31, hour => -24), INTERVAL 1 DAY]) AS span GROUP BY span",
    # The usual way to decode a URL.
    """SELECT (
        SELECT SAFE_CONVERT_BYTES_TO_STRING(ARRAY_TO_STRING(ARRAY_AGG(
            IF(piece LIKE '\\\\%%', FROM_HEX(RIGHT(piece, 2)), CAST(piece AS BYTES)) ORDER BY place
        ), b''))
        FROM UNNEST(REGEXP_EXTRACT_ALL(s || '%20%c3%A9%ff', '%..|[^%]+')) AS piece WITH OFFSET place
    ) FROM d.t""",
]


@pytest.fixture(scope="module")
def connection() -> Iterator[duckdb.DuckDBPyConnection]:
    with duckdb.connect() as connection:
        yield connection.execute(test_queries.TABLES)


@pytest.mark.parametrize("sql", QUERIES)
def test_rows_equal_zetasql(connection, engine: Engine, sql: str) -> None:
    assert sorted(as_text(engine.query(sql))) == sorted(as_text(evaluate(connection, sql)))


def test_every_aggregate_has_a_case(connection) -> None:
    queries = [*QUERIES, *test_queries.QUERIES, *(f"SELECT {each}" for each in AGGREGATE_EXAMPLES)]
    seen = [node for sql in queries for node in nodes(connection, sql)]
    calls = [n for n in seen if n.node_kind in ("AggregateFunctionCall", "AnalyticFunctionCall")]
    assert set(AGGREGATE_FUNCTIONS.rules) - set(map(AGGREGATE_FUNCTIONS.match, calls)) == set()
