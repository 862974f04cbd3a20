"""The next day's shard is stored while a day loads, and nobody can tell."""

from dataclasses import replace
from pathlib import Path

import pytest

from ga4flow.local import shard_draft
from ga4flow.local.files.exports import read_exports
from ga4flow_pipeline.errors import Ga4flowError
from tests.pipeline import day, event, write

ENDLESS = "SELECT max(hash(range)) AS n FROM range(1e15::BIGINT)"


@pytest.fixture
def exports(tmp_path):
    return read_exports([write(tmp_path, n, [event(n)] * n) for n in (1, 2)], print)


def shards(pipeline):
    return sorted(name for name in pipeline.warehouse.relations("analytics_111") if "2024" in name)


def test_a_draft_is_unseen_until_its_turn_and_then_approved(small_pipeline, exports, monkeypatch):
    runtime, seen, drafted = small_pipeline.runtime, [], []
    store = shard_draft.store_shard
    monkeypatch.setattr(shard_draft, "store_shard", lambda *a: drafted.append(a[2]) or store(*a))

    def drain():
        seen.append((shards(small_pipeline), sorted(runtime.coordinator.read().approved_days)))

    monkeypatch.setattr(runtime, "drain", drain)
    played = list(runtime.play_each([*exports, exports[1]]))

    first, both = ["events_20240301"], ["events_20240301", "events_20240302"]
    assert seen == [(first, [day(1)]), *[(both, [day(1), day(2)])] * 2]
    assert drafted == ["events_20240302"]
    assert [each.rows for each in played] == [1, 2, 2]


@pytest.mark.parametrize("query", [None, ENDLESS])
def test_ctrl_c_undoes_a_draft_whether_or_not_it_is_finished(
    small_pipeline, exports, monkeypatch, query
):
    drafts, new = [], shard_draft.ShardDraft
    monkeypatch.setattr(shard_draft, "ShardDraft", lambda *a: drafts.append(new(*a)) or drafts[-1])

    def drain():
        assert query or drafts[0].finished().rows == 2
        raise KeyboardInterrupt

    monkeypatch.setattr(small_pipeline.runtime, "drain", drain)
    following = replace(exports[1], query=query or exports[1].query)
    with pytest.raises(KeyboardInterrupt):
        list(small_pipeline.runtime.play_each([exports[0], following]))

    assert shards(small_pipeline) == ["events_20240301"]
    assert small_pipeline.runtime.store(exports[1]).rows == 2


def test_a_draft_that_fails_is_reported_in_its_turn(small_pipeline, exports, monkeypatch):
    monkeypatch.setattr(small_pipeline.runtime, "drain", lambda: None)
    broken = replace(exports[1], query="SELECT error('cut short')::BIGINT AS n")
    playing = small_pipeline.runtime.play_each([exports[0], broken])

    assert next(playing).day == day(1)
    with pytest.raises(Ga4flowError, match=r"20240302\.json cannot be read: cut short"):
        next(playing)
    assert shards(small_pipeline) == ["events_20240301"]


def test_drafts_do_not_put_off_checkpoints(small_pipeline, exports, monkeypatch):
    warehouse, logs = small_pipeline.warehouse, []
    log = Path(f"{warehouse.path}.wal")
    warehouse.rows("SET checkpoint_threshold = '1 KB'")

    def drain():
        logs.append(log.stat().st_size if log.exists() else 0)
        warehouse.rows("CREATE OR REPLACE TABLE model AS FROM range(10000)")

    monkeypatch.setattr(small_pipeline.runtime, "drain", drain)
    third = replace(exports[1], day=day(3))
    list(small_pipeline.runtime.play_each([*exports, third]))

    assert max(logs) < 1000
