import csv
import io

import pytest

from tests.pipeline import event, ga4flow, make_small_project, query, write

pytestmark = pytest.mark.slow

TITLE = "=1+1 [bold]<b>\x1b[31m :smile:"


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    project = make_small_project(tmp_path_factory.mktemp("query"))
    file = write(project, 1, [event(1, params={"page_title": TITLE})])
    path = project / "it's mine.duckdb"
    ga4flow("run", file, "--config", project / "ga4flow.yaml", "--warehouse", path)
    return ("--warehouse", path)


def test_json_is_an_array_of_objects_with_every_column(warehouse):
    sql = """SELECT event_date, event_time, page_title, 1 AS n, 2 AS n, [STRUCT(b'x' AS b)] AS a,
        CAST('NaN' AS FLOAT64) AS f, user_id FROM events"""
    assert query(sql, *warehouse) == [
        {
            "event_date": "2024-03-01",
            "event_time": "2024-03-01T10:00:00Z",
            "page_title": TITLE,
            "n": 1,
            "n_1": 2,
            "a": [{"b": "eA=="}],
            "f": "NaN",
            "user_id": None,
        }
    ]
    assert query("SELECT * FROM landing_pages WHERE FALSE", *warehouse) == []


def test_text_stays_text_in_csv_and_in_a_table(warehouse):
    sql = "SELECT page_title, -1 AS n, user_id FROM events"
    output = ga4flow("query", sql, "--format", "csv", *warehouse).stdout
    assert list(csv.reader(io.StringIO(output))) == [
        ["page_title", "n", "user_id"],
        ["'" + TITLE, "-1", ""],
    ]
    assert r"=1+1 [bold]<b>\x1b[31m :smile:" in ga4flow("query", sql, *warehouse).stdout


def test_no_csv_cell_is_a_formula_and_numbers_stay_numbers(warehouse):
    texts = ["=A1", "+1", "-1", "@SUM(A1)", "\t=A1", "\r=A1", "\n=A1", " =A1", "\uff1dA1"]
    sql = f"""SELECT text AS `=header`, -1.5 AS f, NUMERIC '-2.5' AS n,
        CAST('-inf' AS FLOAT64) AS i, b'\\xf8' AS b, '<script>a=1</script>' AS s
        FROM UNNEST({texts}) AS text WITH OFFSET ORDER BY offset"""
    output = ga4flow("query", sql, "--format", "csv", *warehouse).stdout_bytes.decode()
    assert list(csv.reader(io.StringIO(output, newline=""))) == [
        ["'=header", "f", "n", "i", "b", "s"],
        *(
            ["'" + text, "-1.5", "-2.5", "'-Infinity", "'+A==", "<script>a=1</script>"]
            for text in texts
        ),
    ]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT nope FROM sessions", "nope"),
        ("SELECT * FROM sesions", "sesions"),
        ("SELECT 1 / (page_views - 1) FROM sessions", "zero"),
        ("SELECT ST_ASTEXT(ST_GEOGPOINT(1, 1))", "GEOGRAPHY"),
        ("DELETE FROM sessions WHERE TRUE", "query"),
    ],
)
def test_bad_sql_gets_one_message_and_no_output(warehouse, sql, message):
    result = ga4flow("query", sql, "--format", "json", *warehouse, exit_code=1)
    assert message in result.stderr
    assert result.stdout == ""
    assert query("SELECT COUNT(*) AS n FROM sessions", *warehouse) == [{"n": 1}]


def test_an_unknown_property_or_warehouse_is_named(warehouse, tmp_path):
    assert (
        "'blog'"
        in ga4flow("query", "SELECT 1", "--property", "blog", *warehouse, exit_code=1).stderr
    )
    absent = tmp_path / "absent.duckdb"
    assert "no warehouse" in ga4flow("query", "SELECT 1", "--warehouse", absent, exit_code=1).stderr
    assert not absent.exists()
