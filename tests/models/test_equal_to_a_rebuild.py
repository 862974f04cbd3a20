"""Any order of exports, repeats and re-exports ends in the rows of one clean build."""

import random
from collections import Counter
from functools import cache

import pyarrow as pa
import pytest

from ga4flow.export_schema import export_schema
from ga4flow.generator import Site
from ga4flow_pipeline.coordinator import controls
from tests.models import generated
from tests.pipeline import (
    CONFIG,
    PAGES,
    add_model,
    copy_project,
    day,
    edit,
    event,
    make_project,
    only,
    open_pipeline,
)

pytestmark = pytest.mark.slow
ALL_CORES = True

# Over a month's end, and longer than the reach of sessions in both directions.
DAYS = range(-3, 6)
LONG_LIVED_IDS = 400


@cache
def export(number, version):
    """Each version drops other rows, and so many ids come and go that most patterns occur.

    Every history plays version 0, which keeps the examples of each kind of traffic whole.
    """
    chance = random.Random(f"{number} {version}")
    kinds = generated.small_day(number).to_pylist() if number in generated.DAYS else []
    rows = Site(seed=2, events_per_day=40).export(day(number), late=version > 0).to_pylist()
    rows += [event(number, f"long{n}") for n in range(LONG_LIVED_IDS)]
    kept = [row for row in rows if chance.random() < 0.45]
    kept += [row for row in kinds if version == 0 or chance.random() < 0.7]
    chance.shuffle(kept)
    return pa.Table.from_pylist(kept, export_schema())


def sessions_by_the_rule(tables):
    """The documented rule, with no SQL."""
    events, active = Counter(), set()
    for number, table in tables.items():
        for row in table.to_pylist():
            if key := generated.session_key(row):
                events[key, number] += 1
                if generated.is_activity(row):
                    active.add((key, number))
    events = {part: count for part, count in events.items() if part in active}

    def is_start(key, n):
        return (key, n) in events and (key, n - 1) not in events and (key, n - 2) not in events

    sessions = Counter()
    for (key, n), count in events.items():
        start = next((each for each in (n, n - 1, n - 2) if is_start(key, each)), n)
        sessions[key, day(start)] += count
    first = {key: min(d for k, d in sessions if k == key) for key, _ in sessions}
    return sorted((key, d, count, d > first[key]) for (key, d), count in sessions.items())


def assert_the_reports_match_the_raw_events(pipeline):
    rows = [row for table in pipeline.latest.values() for row in table.to_pylist()]
    sales = generated.sales_in(rows)
    sold = len(sales), pytest.approx(sum(sales), abs=1e-6)
    purchases = "SELECT COUNT(*), SUM(revenue_usd) FROM transactions"
    assert pipeline.rows(f"{purchases} WHERE transaction_type = 'purchase'") == [sold]
    for report in ("channels_daily", "landing_pages"):
        totals = f"SELECT SUM(sessions), SUM(transactions), SUM(revenue_usd) FROM {report}"
        assert pipeline.rows(totals) == [(len(generated.sessions_in(rows)), *sold)], report


def history_of(seed):
    """Returns every day's first export and a few more versions, in any order."""
    chance = random.Random(seed)
    history = [(number, 0) for number in DAYS]
    history += [(chance.choice(DAYS), chance.randint(0, 2)) for _ in range(chance.randint(3, 5))]
    chance.shuffle(history)
    return history


# Sessions have the most ways to go wrong, so they get more histories than the later reports.
AROUND_SESSIONS = only(
    "transactions", "channels_daily", "pages_daily", "users", "warnings", "totals_agree"
)


@pytest.mark.parametrize(
    ("seed", "models"), [(1, ""), (2, AROUND_SESSIONS), (3, AROUND_SESSIONS)], ids=[*"abc"]
)
def test_any_history_equals_one_clean_build(tmp_path, seed, models):
    with open_pipeline(make_project(tmp_path, CONFIG + models), is_last=True) as pipeline:
        add_model(pipeline.project, "pages", PAGES)
        for number, version in history_of(seed):
            pipeline.play(number, export(number, version))
        pipeline.assert_equal_to_a_clean_build()
        stored = pipeline.rows(
            "SELECT session_key, session_date, event_count, is_continuation FROM sessions"
        )
        assert sorted(stored) == sessions_by_the_rule(pipeline.latest)
        assert_the_reports_match_the_raw_events(pipeline)


SHORTER_REACHES = {"back": ("back: 2,", "back: 1,"), "forward": ("Math.max(4,", "Math.min(3,")}


def test_a_shorter_reach_would_be_caught(tmp_path):
    base = make_project(tmp_path / "base", CONFIG + only())
    definitions = base / "dataform/definitions"
    edit(definitions / "staging/commerce_events.sqlx", "forward: 30", "forward: 0")
    edit(definitions / "staging/session_lookback.sqlx", "forward: 1", "forward: 0")
    with open_pipeline(base) as pipeline:
        for number in range(1, 1 + len(DAYS)):  # in one month, a backfill is one run
            pipeline.store(number, export(number, 0))
        pipeline.sweep()
        backfilled = pipeline.tables()
        pipeline.latest[4] = export(4, 1)
        clean = pipeline.clean_tables()

    for side, (old, new) in SHORTER_REACHES.items():
        project = copy_project(base, tmp_path / side)
        edit(project / "dataform/definitions/core/sessions.sqlx", old, new)
        with open_pipeline(project, is_last=True) as pipeline:
            pipeline.runtime.coordinator.update(lambda state: controls.rebuild(state, "sessions"))
            pipeline.sweep()
            # A reach changes no build from scratch, so one clean build serves every reach.
            pipeline.assert_equal_to(backfilled)
            pipeline.play(4, export(4, 1))
            assert pipeline.runtime.failures() == []
            with pytest.raises(AssertionError, match=r"^(sessions|landing_pages)\b"):
                pipeline.assert_equal_to(clean)
