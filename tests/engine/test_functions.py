"""Every scalar function and cast gives what ZetaSQL gives, on every combination of edge values."""

import re
from collections.abc import Iterator
from pathlib import Path

import duckdb
import pytest

from ga4flow.engine import Engine, TableCatalog, plain_errors
from ga4flow.engine.functions import SCALAR_FUNCTIONS
from ga4flow.engine.functions.aggregates import AGGREGATE_FUNCTIONS
from ga4flow.engine.functions.casts import CASTS
from ga4flow.engine.translate.statements import translate
from ga4flow.engine.translate.translation import Translation
from tests.engine.comparison import ERROR, as_text, nodes, outcome
from tests.engine.edge_values import EDGE_VALUES
from tests.engine.function_cases import CASES
from tests.engine.reference import evaluate
from tests.engine.test_documented import SCALAR_EXAMPLES

COLUMN = re.compile(rf"(?<![\w'])({'|'.join(EDGE_VALUES)})(\d?)\b")


@pytest.fixture(scope="module")
def connection() -> Iterator[duckdb.DuckDBPyConnection]:
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.execute("SET TimeZone = 'UTC'; CREATE SCHEMA edge")
        for name, (type_, values) in EDGE_VALUES.items():
            connection.execute(f'CREATE TABLE edge."{name}" (value {type_})')
            connection.executemany(
                f'INSERT INTO edge."{name}" VALUES (?)',
                [[_storable(value)] for value in [None, *values]],
            )
        yield connection


def _storable(value: object) -> object:
    # DuckDB's client would bind NaN as NULL.
    if isinstance(value, list):
        return [_storable(element) for element in value]
    return repr(value) if isinstance(value, float) else value


def load_inputs(connection: duckdb.DuckDBPyConnection, expression: str) -> None:
    """Fills edge.inputs with every combination of the columns that the expression names."""
    names = {match[0]: match[1] for match in COLUMN.finditer(expression)}
    columns = ", ".join(f'"{name}".value AS "{name}"' for name in names)
    tables = ", ".join(f'edge."{table}" AS "{name}"' for name, table in names.items())
    connection.execute(
        "CREATE OR REPLACE TABLE edge.inputs AS "
        f"SELECT row_number() OVER () AS id, {columns} FROM {tables}"
    )


def accepted(connection, engine: Engine, sql: str, ids: list[int]) -> list[tuple]:
    """Runs the query on each of these rows of edge.failing, and returns what did not fail."""
    if not ids:
        return []
    (translated,) = translate(Translation(engine.analysis(sql), TableCatalog(connection)))
    (query,) = connection.extract_statements(translated)

    @plain_errors()
    def run() -> list[tuple]:
        return connection.execute(query).fetchall()

    results = []
    for id_ in ids:
        connection.execute(
            f"TRUNCATE edge.inputs; INSERT INTO edge.inputs FROM edge.failing WHERE id = {id_}"
        )
        results.append((id_, outcome(run)))
    return [each for each in results if each[1] != ERROR]


@pytest.mark.parametrize("expression", CASES)
def test_expression_equals_zetasql(connection, engine: Engine, expression: str) -> None:
    load_inputs(connection, expression)
    fails = f"ISERROR({expression})"
    verdicts = evaluate(
        connection,
        f"SELECT id, {fails}, IF({fails}, NULL, {expression}) FROM edge.inputs ORDER BY id",
    )
    failing = [id_ for id_, fails, _ in verdicts if fails]
    assert len(failing) < len(verdicts)

    # Each row that must fail is tried alone, so that one error cannot stand in for another.
    connection.execute("CREATE OR REPLACE TABLE edge.failing AS FROM edge.inputs")
    connection.execute("DELETE FROM edge.inputs WHERE list_contains(?, id)", [failing])
    sql = f"SELECT {expression} FROM edge.inputs ORDER BY id"
    expected = as_text((value,) for _, fails, value in verdicts if not fails)
    actual = as_text(engine.query(sql))
    inputs = connection.execute("FROM edge.inputs ORDER BY id").fetchall()
    assert [row for row in zip(inputs, expected, actual, strict=True) if row[1] != row[2]] == []

    assert accepted(connection, engine, sql, failing) == []


def test_every_signature_and_cast_has_a_case(connection) -> None:
    signatures, casts = set(), set()
    examples = [f"SELECT {expression}" for expression in SCALAR_EXAMPLES]
    columns = (
        f'NULL::{type_} AS "{name}{n}"'
        for name, (type_, _) in EDGE_VALUES.items()
        for n in ("", 2, 3)
    )
    connection.execute(f"CREATE TABLE edge.everything AS SELECT {', '.join(columns)}")
    batches = (", ".join(CASES[start : start + 40]) for start in range(0, len(CASES), 40))
    for sql in [f"SELECT {batch} FROM edge.everything" for batch in batches] + examples:
        for node in nodes(connection, sql):
            if node.node_kind == "FunctionCall":
                signatures.add(SCALAR_FUNCTIONS.match(node))
            elif node.node_kind == "Cast":
                casts.add((node.expr.type.kind, node.type.kind))
    assert set(SCALAR_FUNCTIONS.rules) - signatures == set()
    assert set(CASTS) - casts == set()


def test_the_docs_name_every_function() -> None:
    page = (Path(__file__).parents[2] / "docs/local-sql.md").read_text()
    listed = set(re.findall(r"`([\w.]+)`", page.lower()))
    # Families such as DATE_ADD are listed by their parts.
    listed |= {
        affix + name if affix.endswith("_") else name + affix
        for affix in listed
        for name in listed
        if affix.startswith("_") or affix.endswith("_")
    }
    names = {
        each.partition("(")[0] for each in [*SCALAR_FUNCTIONS.rules, *AGGREGATE_FUNCTIONS.rules]
    }
    unlisted = {name for name in names - listed if not re.search(r"^\$|unix|^timestamp_[ms]", name)}
    assert unlisted == set()
