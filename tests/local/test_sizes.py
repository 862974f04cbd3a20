"""A few rows are measured in Arrow, many in SQL, and a priced read leaf by leaf. All must agree."""

import duckdb
import pytest

from ga4flow.engine import TableCatalog, logical_bytes
from ga4flow.engine.resolved import leaf_sizes

SIZES = {
    "'é☃'": 2 + 5,
    "''": 2,
    "'ab'::BLOB": 2 + 2,
    "'[1]'::JSON": 2 + 3,
    "true": 1,
    "1::INTEGER": 8,
    "'nan'::DOUBLE": 8,
    "1.5::DECIMAL(38, 9)": 16,
    "INTERVAL 1 DAY": 16,
    "DATE '2024-01-01'": 8,
    "TIMESTAMPTZ '0001-01-01 00:00:00+00'": 8,
    "[]::BIGINT[]": 0,
    "['a', NULL]": 3,
    "{a: 'x', b: NULL::BIGINT, c: {d: true}}": 3 + 1,
    "[{k: 'key', v: [{n: 1}, NULL, {n: NULL}]}, NULL, {k: NULL, v: NULL}]": 5 + 8,
}


@pytest.mark.parametrize("rows", [0, 9, 6000])
def test_each_type_has_bigquerys_size_and_null_has_none(rows):
    columns = ", ".join(f"if(n % 3 = 0, {sql}, NULL) AS c{i}" for i, sql in enumerate(SIZES))
    with duckdb.connect() as connection:
        connection.execute(f"CREATE TABLE t AS SELECT {columns} FROM range({rows}) r(n)")
        types = TableCatalog(connection).table("main", "t").columns
        sums = ", ".join(leaf_sizes(types).values())
        (leaves,) = connection.execute(f"SELECT {sums} FROM t").fetchall()
        expected = rows // 3 * sum(SIZES.values())
        assert logical_bytes(connection, "t", rows, types) == expected
        assert sum(each or 0 for each in leaves) == expected
