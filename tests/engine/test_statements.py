"""MERGE, definitions and metadata, which ZetaSQL's evaluator lacks, on cases of our own.

test_dml.py has the comparisons with the evaluator, and test_manual.py BigQuery's own examples.
"""

from datetime import UTC, datetime

import duckdb
import pytest

from ga4flow.engine import Engine, SqlError, UnsupportedSql

NOW = datetime(2024, 5, 6, tzinfo=UTC)


@pytest.fixture(autouse=True)
def tables(connection) -> None:
    connection.execute("""
        CREATE SCHEMA d;
        CREATE TABLE d.t AS FROM (VALUES (1::BIGINT, 10::BIGINT), (2, 20), (3, 30)) _(id, n);
        CREATE TABLE d.s AS FROM (VALUES (2::BIGINT, 5::BIGINT), (3, 0), (4, 7)) _(id, n);
    """)


def rows(engine: Engine, sql: str) -> list[tuple]:
    return list(engine.query(sql))


MERGE = "MERGE d.t USING d.s ON t.id = s.id"
TWICE = "(SELECT id FROM UNNEST([1, 1, 2]) AS id) AS s"


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("UPDATE d.t SET id = n, n = id WHERE id > 2", [(1, 10), (2, 20), (30, 3)]),
        (
            "UPDATE d.t SET n = DEFAULT WHERE id IN (SELECT id FROM d.s)",
            [(1, 10), (2, None), (3, None)],
        ),
        (
            "UPDATE d.t SET n = (SELECT n FROM d.s WHERE s.id = t.id) WHERE true",
            [(1, None), (2, 5), (3, 0)],
        ),
        ("UPDATE d.t SET n = t.n + s.n FROM d.s WHERE t.id = s.id", [(1, 10), (2, 25), (3, 30)]),
        ("TRUNCATE TABLE d.t; INSERT d.t VALUES (9, DEFAULT)", [(9, None)]),
        (
            f"{MERGE} WHEN MATCHED AND s.n = 0 THEN DELETE WHEN MATCHED THEN UPDATE "
            "SET n = t.n + s.n "
            "WHEN NOT MATCHED BY SOURCE THEN UPDATE SET n = -n WHEN NOT MATCHED THEN INSERT ROW",
            [(1, -10), (2, 25), (4, 7)],
        ),
        (
            f"{MERGE} WHEN MATCHED AND NULL THEN DELETE WHEN NOT MATCHED BY TARGET AND n > 7 THEN "
            "INSERT ROW WHEN NOT MATCHED THEN INSERT (id) VALUES (id * 2)",
            [(1, 10), (2, 20), (3, 30), (8, None)],
        ),
        (
            "MERGE d.t USING d.s ON FALSE WHEN NOT MATCHED BY SOURCE AND id IN UNNEST([2, 3]) "
            "THEN DELETE WHEN NOT MATCHED THEN INSERT ROW",
            [(1, 10), (2, 5), (3, 0), (4, 7)],
        ),
        (
            "MERGE d.t USING (SELECT 1 FROM d.s WHERE false) ON FALSE "
            "WHEN NOT MATCHED BY SOURCE AND id IN (SELECT id FROM d.s) THEN DELETE",
            [(1, 10)],
        ),
        (
            "MERGE d.t USING d.s ON t.id = s.id AND t.n > 20 WHEN NOT MATCHED BY "
            "SOURCE THEN DELETE",
            [(3, 30)],
        ),
        (
            "MERGE d.t USING (SELECT id + 1 AS id, n FROM d.t) AS s ON t.id = s.id "
            "WHEN MATCHED THEN UPDATE SET n = s.n WHEN NOT MATCHED THEN INSERT ROW",
            [(1, 10), (2, 10), (3, 20), (4, 30)],
        ),
        # No clause is computed for a row that it is not for.
        (
            f"{MERGE} WHEN MATCHED AND s.n = 0 THEN DELETE "
            "WHEN MATCHED AND 1 / s.n > 0 THEN UPDATE SET n = DIV(t.n, s.n) "
            "WHEN NOT MATCHED THEN INSERT VALUES (id, DIV(14, n)) "
            "WHEN NOT MATCHED BY SOURCE THEN UPDATE SET n = DIV(6, id - 2)",
            [(1, -6), (2, 4), (4, 2)],
        ),
        (
            "BEGIN; INSERT d.t VALUES (4, 1); "
            f"{MERGE} WHEN MATCHED THEN UPDATE SET n = DEFAULT WHEN MATCHED THEN DELETE; COMMIT",
            [(1, 10), (2, None), (3, None), (4, None)],
        ),
        *(
            (
                "CREATE TABLE d.r (id INT64 NOT NULL, s STRING DEFAULT 'a'); "
                f"CREATE OR REPLACE TABLE d.t {how} d.r; INSERT d.t (id) VALUES (1); "
                "BEGIN INSERT d.t VALUES (NULL, 'b'); EXCEPTION WHEN ERROR THEN END",
                [(1, "a")],
            )
            for how in ("LIKE", "COPY")
        ),
        (
            f"MERGE d.t USING {TWICE} ON t.id = s.id WHEN MATCHED AND n > 10 THEN UPDATE SET n = 0",
            [(1, 10), (2, 0), (3, 30)],
        ),
        (
            "ALTER TABLE d.t ADD COLUMN IF NOT EXISTS n STRING, ADD COLUMN a ARRAY<BOOL>; "
            "ALTER TABLE d.t DROP COLUMN n; DELETE d.t WHERE id > 1",
            [(1, [])],
        ),
        (
            "ALTER TABLE d.t SET OPTIONS (description = 'x'); "
            "ALTER TABLE IF EXISTS d.no ADD COLUMN a BOOL;"
            "ALTER TABLE d.t DROP PRIMARY KEY IF EXISTS; "
            "ALTER TABLE d.t ADD PRIMARY KEY (id) NOT ENFORCED;"
            "ALTER TABLE d.t ALTER COLUMN n SET OPTIONS (description = 'x'); "
            "DELETE d.t WHERE id > 1",
            [(1, 10)],
        ),
        ("CREATE OR REPLACE TABLE d.t COPY d.s", [(2, 5), (3, 0), (4, 7)]),
        (
            "CREATE VIEW d.v AS SELECT AS VALUE ANY_VALUE(s) FROM d.s WHERE id = 2; "
            "CREATE OR REPLACE TABLE d.t AS SELECT AS STRUCT id, -n AS m FROM d.v",
            [(2, -5)],
        ),
        (
            "CREATE MATERIALIZED VIEW d.v AS SELECT MIN(id) AS least FROM d.s; "
            "DELETE d.t WHERE id >= (SELECT least FROM d.v); DROP MATERIALIZED VIEW d.v; "
            "GRANT `roles/bigquery.dataViewer` ON TABLE d.t TO 'user:a@example.com'",
            [(1, 10)],
        ),
        ("DROP TABLE d.t; ALTER TABLE d.s RENAME TO t", [(2, 5), (3, 0), (4, 7)]),
        ("CREATE OR REPLACE TABLE d.t LIKE d.s; INSERT d.t (n) VALUES (1)", [(None, 1)]),
        (
            "CREATE OR REPLACE TABLE d.t (id INT64 NOT NULL OPTIONS (description = 'x'), "
            "s STRING DEFAULT 'a' || 'b', PRIMARY KEY (id) NOT ENFORCED); "
            "CREATE TABLE IF NOT EXISTS d.t (other BOOL); INSERT d.t (id) VALUES (1), (1)",
            [(1, "ab"), (1, "ab")],
        ),
        ("CREATE OR REPLACE TABLE d.t (id FLOAT64, b BOOL) AS SELECT 1, true", [(1.0, True)]),
        (
            "CREATE OR REPLACE TABLE d.t AS SELECT 1 AS id, STRUCT(1 AS a, STRUCT(2 "
            "AS c, 3 AS d) AS b) AS r;"
            "UPDATE d.t SET r.b.d = r.a, r.a = 9 WHERE true",
            [(1, {"a": 9, "b": {"c": 2, "d": 1}})],
        ),
    ],
)
def test_a_statement_leaves_these_rows(engine: Engine, sql: str, expected: list) -> None:
    engine.run(sql)
    assert rows(engine, "SELECT * FROM d.t ORDER BY id") == expected


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        (f"UPDATE d.t SET n = 0 FROM {TWICE} WHERE t.id = s.id", "at most one source row"),
        (
            f"MERGE d.t USING {TWICE} ON t.id = s.id WHEN MATCHED AND n < 20 THEN UPDATE SET n = 0",
            "at most one source row",
        ),
        ("UPDATE d.t SET n = 1", "WHERE"),
        ("CREATE TABLE d.r (a INT64 NOT NULL); INSERT d.r VALUES (NULL)", "NOT NULL"),
        ("CREATE OR REPLACE TABLE d.t (n INT64 NOT NULL) AS SELECT NULL", "NOT NULL"),
        ("ALTER TABLE d.t ADD COLUMN a INT64, ADD COLUMN n INT64", "already exists"),
        (
            f"{MERGE} WHEN NOT MATCHED THEN INSERT ROW WHEN MATCHED AND 1 / s.n > 0 THEN DELETE",
            "zero",
        ),
        (
            "CREATE TABLE d.r (a STRUCT<b INT64>) AS SELECT NULL; "
            "UPDATE d.r SET a.b = 1 WHERE true",
            "field of NULL STRUCT",
        ),
        ("CREATE SCHEMA IF NOT EXISTS d; CREATE SCHEMA `p.d`", r"already exists.*1:32"),
        ("BEGIN; ALTER TABLE d.t ADD COLUMN a INT64", "in a transaction"),
        ("SELECT * FROM absent.INFORMATION_SCHEMA.TABLES", "Not found: Dataset absent"),
    ],
)
def test_a_statement_fails_as_in_bigquery(engine: Engine, sql: str, message: str) -> None:
    with pytest.raises(SqlError, match=message):
        engine.run(sql)
    assert rows(engine, "SELECT * FROM d.t ORDER BY id") == [(1, 10), (2, 20), (3, 30)]


def test_a_view_is_described_before_its_functions_have_run(tmp_path) -> None:
    with duckdb.connect(tmp_path / "w.duckdb") as first:
        Engine(first).run("CREATE VIEW e.v AS SELECT FARM_FINGERPRINT('a') AS f")
    with duckdb.connect(tmp_path / "w.duckdb") as later:
        sql = "SELECT data_type FROM e.INFORMATION_SCHEMA.COLUMNS"
        assert rows(Engine(later), sql) == [("INT64",)]


class TestMetadata:
    @pytest.fixture(autouse=True)
    def dataset(self, connection, engine: Engine) -> None:
        connection.execute("""
            CREATE SCHEMA m; CREATE TABLE m.events_20240101 AS FROM d.t;
            COMMENT ON TABLE m.events_20240101 IS '2024-01-02T00:00:00.001+00:00 3 48 1'
        """)
        engine.set_clock(NOW)
        engine.run("""
            CREATE TABLE m.p (day DATE NOT NULL, r ARRAY<STRUCT<`end` STRING, n INT64>>, k STRING)
            PARTITION BY DATE_TRUNC(day, MONTH) CLUSTER BY k;
            INSERT m.p (day) VALUES ('2024-01-01'), ('2024-01-31'), ('1900-01-01');
            CREATE VIEW m.v AS SELECT k FROM m.p
        """)

    @pytest.mark.parametrize(
        ("sql", "expected"),
        [
            ("schema_name FROM INFORMATION_SCHEMA.SCHEMATA", [("d",), ("m",)]),
            (
                "table_name, table_type, table_catalog FROM `my-p.m.INFORMATION_SCHEMA.TABLES`",
                [
                    ("events_20240101", "BASE TABLE", "my-p"),
                    ("p", "BASE TABLE", "my-p"),
                    ("v", "VIEW", "my-p"),
                ],
            ),
            ("COUNT(*) FROM `region-eu`.INFORMATION_SCHEMA.TABLES", [(5,)]),
            ("table_id FROM m.__TABLES__ WHERE 'p' = table_id", [("p",)]),
            ("table_id FROM m.__TABLES__ WHERE table_id = 'P'", []),
            ("table_id FROM m.__TABLES__ WHERE UPPER(table_id) = 'P'", [("p",)]),
            ("table_id FROM m.__TABLES__ WHERE table_id = 'p' OR type = 2", [("p",), ("v",)]),
            (
                "COUNT(*) FROM m.__TABLES__ a, m.__TABLES__ b WHERE a.table_id = 'p'",
                [(3,)],
            ),
            ("creation_time FROM m.INFORMATION_SCHEMA.TABLES WHERE table_name = 'p'", [(NOW,)]),
            (
                "EXISTS(SELECT * FROM m.INFORMATION_SCHEMA.TABLES WHERE table_name = "
                "'p') FROM UNNEST([1])",
                [(True,)],
            ),
            (
                "ordinal_position, data_type, is_nullable, is_partitioning_column, "
                "clustering_ordinal_position FROM m.INFORMATION_SCHEMA.COLUMNS WHERE "
                "table_name = 'p'",
                [
                    (1, "DATE", "NO", "YES", None),
                    (2, "ARRAY<STRUCT<`end` STRING, n INT64>>", "NO", "NO", None),
                    (3, "STRING", "YES", "NO", 1),
                ],
            ),
            (
                "field_path FROM m.INFORMATION_SCHEMA.COLUMN_FIELD_PATHS WHERE column_name = 'r'",
                [("r",), ("r.end",), ("r.n",)],
            ),
            (
                "partition_id, total_rows FROM m.INFORMATION_SCHEMA.PARTITIONS",
                [(None, 3), ("202401", 2), ("__UNPARTITIONED__", 1)],
            ),
            (
                "last_modified_time, row_count, size_bytes FROM m.__TABLES__ "
                "WHERE REGEXP_CONTAINS(table_id, r'^events_\\d+$')",
                [(1704153600001, 3, 48)],
            ),
        ],
    )
    def test_it_describes_the_tables(self, engine: Engine, sql: str, expected: list) -> None:
        assert rows(engine, f"SELECT {sql} ORDER BY 1") == expected

    @pytest.mark.parametrize(
        ("sql", "name"),
        [
            ("ddl FROM m.INFORMATION_SCHEMA.TABLES", "the column ddl of INFORMATION_SCHEMA.TABLES"),
            ("MAX(last_modified_time) FROM m.__TABLES__", "the column last_modified_time"),
            ("1 FROM m.__TABLES__ WHERE last_modified_time > 0", "the column last_modified_time"),
            ("partition_id FROM d.INFORMATION_SCHEMA.PARTITIONS", "the column partition_id"),
            ("1 FROM `region-eu`.INFORMATION_SCHEMA.JOBS", "INFORMATION_SCHEMA.JOBS"),
        ],
    )
    def test_what_is_unknown_is_refused(self, engine: Engine, sql: str, name: str) -> None:
        with pytest.raises(UnsupportedSql, match=name):
            rows(engine, f"SELECT {sql}")
