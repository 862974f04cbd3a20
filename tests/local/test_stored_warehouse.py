"""People hold warehouses like this one. A new format gets a new file, and this one stays."""

import lzma
from pathlib import Path

import pytest

from ga4flow.local.warehouse import Warehouse
from ga4flow_pipeline.coordinator import controls
from tests.pipeline import CONFIG, event, ga4flow, open_pipeline, query, write

pytestmark = pytest.mark.slow

VERSION_1 = Path(__file__).parent / "warehouse_v1.duckdb.xz"
FIRST_COLUMNS = Path(__file__).parent / "warehouse_71bf1bf.duckdb.xz"
"""Made by that commit with `url_params: [token]`. It has 1 March, whose shard has expired."""
SESSIONS = "SELECT session_date, user_pseudo_id, source FROM sessions ORDER BY 1, 2"
HISTORY = (
    "SELECT * FROM base_events WHERE event_date < '2024-03-03' ORDER BY event_date, user_pseudo_id"
)


def test_a_format_1_warehouse_opens_whole_and_takes_the_next_day(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ga4flow.duckdb").write_bytes(lzma.decompress(VERSION_1.read_bytes()))
    stored = [
        ("2024-03-01", "u1", "news"),
        ("2024-03-01", "u2", "(direct)"),
        ("2024-03-02", "u1", "news"),
    ]
    assert [tuple(row.values()) for row in query(SESSIONS)] == stored
    assert query("SELECT COUNT(*) AS n FROM users") == [{"n": 2}]

    # The first day's shard expires, so that day exists only in base_events.
    with Warehouse.open(Path("ga4flow.duckdb")) as warehouse:
        warehouse.rows(f"DROP TABLE {warehouse.properties()['local'].dataset}.events_20240301")
    history = query(HISTORY)
    assert len(history) == 3

    # Its fingerprints are of another text, so the protected tables wait for one approval.
    waiting = ga4flow("run", write(tmp_path, 3, [event(3, session=3)]), exit_code=1)
    assert "ga4flow approve" in waiting.stderr
    assert query(HISTORY) == history
    ga4flow("approve")

    assert [{name: row[name] for name in history[0]} for row in query(HISTORY)] == history
    assert [tuple(row.values()) for row in query(SESSIONS)] == [
        *stored,
        ("2024-03-03", "u1", "news"),
    ]


def test_stored_days_get_new_columns_and_stronger_cleaning_with_one_approval(project):
    (project / "ga4flow.duckdb").write_bytes(lzma.decompress(FIRST_COLUMNS.read_bytes()))
    (project / "ga4flow.yaml").write_text(CONFIG + "privacy: {url_params: [token]}\n")
    rows = "SELECT event_key, is_erased, user_pseudo_id, own FROM base_events ORDER BY 1"
    links = "SELECT link_url FROM base_events WHERE link_url IS NOT NULL"
    with open_pipeline(project, is_last=True) as pipeline:
        pipeline.warehouse.rows("ALTER TABLE ga4_shop.base_events ADD own INTEGER DEFAULT 7")
        before = pipeline.rows(rows)
        assert sorted(is_erased for _, is_erased, _, _ in before) == [False] * 4 + [True]
        assert pipeline.rows(links) == [("/p;token=S?a=1",)]

        pipeline.sweep()
        assert {alert.kind for alert in pipeline.runtime.failures()} == {"consent"}
        # Its SQL has not changed since, so its stored fingerprint carries over.
        assert "ga4_shop.forgotten_users" not in pipeline.runtime.coordinator.read().waiting_builds
        pipeline.runtime.coordinator.update(controls.approve)
        pipeline.sweep()

        assert (pipeline.runtime.failures(), pipeline.loads()) == ([], [])
        assert pipeline.rows(rows) == before
        assert pipeline.rows(links) == [("/p?a=1",)]
        blank = "SELECT device, store_sale, sold_items FROM base_events WHERE is_erased"
        assert pipeline.rows(blank) == [(None, None, [])]
        partitioned = "INFORMATION_SCHEMA.COLUMNS WHERE is_partitioning_column = 'YES'"
        assert ("base_events",) in pipeline.rows(f"SELECT table_name FROM ga4_shop.{partitioned}")
        web = "SELECT event_count FROM sessions WHERE session_key = 'web.1709287200'"
        assert pipeline.rows(web) == [(2,)]
        sold = "SELECT revenue, revenue_usd FROM transactions"
        assert pipeline.rows(sold) == [(1.99, 1.99)]
        assert pipeline.rows("SELECT item_id FROM transaction_items") == [("gems",)]
        assert pipeline.rows("SELECT SUM(revenue_usd) FROM channels_daily") == [(1.99,)]


def test_a_table_with_larger_row_groups_takes_more_rows(tmp_path):
    path = tmp_path / "w.duckdb"
    with Warehouse.open(path, for_large_days=True) as warehouse:
        warehouse.rows("CREATE TABLE t AS SELECT n, [n] AS list FROM range(30000) AS r(n)")
        assert warehouse.rows("SELECT max(count) FROM pragma_storage_info('t')") == [(16_384,)]
    with Warehouse.open(path) as warehouse:
        warehouse.rows("INSERT INTO t SELECT n, [n] FROM range(30000, 35000) AS r(n)")
        warehouse.rows("DELETE FROM t WHERE n BETWEEN 9000 AND 26000")
    with Warehouse.open(path, for_large_days=True) as warehouse:
        warehouse.rows("INSERT INTO t VALUES (35000, [35000]); CHECKPOINT")
        kept = [*range(9000), *range(26_001, 35_001)]
        assert warehouse.rows("FROM t ORDER BY n") == [(n, [n]) for n in kept]
