import random

import pytest

from ga4flow.cost.billing import Meter
from ga4flow.local.files.exports import read_exports
from ga4flow.local.run_log import logged_runs
from ga4flow_pipeline.coordinator import erasure
from tests.local.test_privacy import holders
from tests.pipeline import CONFIG, day, event, only, open_pipeline, write

pytestmark = pytest.mark.slow

SETTINGS = """\
attribution: {across_devices: true, lookback_days: 4}
intraday: streaming
""" + only("sessions_live", "intraday_sessions")
DAY = 24 * 60 * 60


def crowd(number, seed=0):
    """A few people who share a few devices. Some sessions have the id of an earlier day's."""
    chance = random.Random(number * 100 + seed)
    lasting = 0 if number < 9 else 9 * DAY
    return [
        event(
            number,
            f"device{chance.randrange(12)}",
            f"{hour}:00",
            session=chance.choice([lasting, number * DAY + hour, number * DAY + hour]),
            params=chance.choice([{}, {"source": f"s{number}-{hour}-{seed}"}]),
            fields={"user_id": chance.choice([None, None, f"member{chance.randrange(4)}"])},
        )
        for hour in range(10, 24)
    ]


def first_day_searched_for_ids(pipeline):
    run = logged_runs(pipeline.warehouse, pipeline.runtime.property.dataset)[0]
    meter = Meter(pipeline.warehouse, run.layouts)
    (step,) = (each for each in run.actions if each.name.endswith(".intraday_session_ids"))
    reads = (read for each in meter.script(step.script, step.transcript) for read in each.reads)
    (lookback,) = (read for read in reads if read.table.name == "session_lookback")
    return min(meter.window(lookback))


def test_it_equals_a_rebuild_also_live_and_forgets_a_person_on_every_device(project):
    (project / "ga4flow.yaml").write_text(CONFIG + SETTINGS)
    ann = {"fields": {"user_id": "ann"}}
    bought = "SELECT source, person_id FROM sessions WHERE user_pseudo_id = 'laptop'"
    with open_pipeline(project, is_last=True) as pipeline:
        days = {number: crowd(number) for number in (2, 3, 5, 6, 8, 9, 10, 11)}
        days[5].append(event(5, "phone", session=2, params={"source": "ad"}))
        days[10].append(event(10, "fast clock", session=12 * DAY))
        days[9].append(event(9, "laptop", **ann))
        for number, rows in days.items():
            pipeline.store(number, rows)
        pipeline.sweep()
        assert pipeline.rows(bought) == [("(direct)", "ann")]

        # A sign-in two whole lookbacks before the purchase shows whose phone it was.
        pipeline.play(1, [*crowd(1), event(1, "phone", **ann)])
        assert pipeline.rows(bought) == [("ad", "ann")]

        # A re-export brings an id that is dated four days ahead. So its day 10 starts no session.
        def with_fast_clock(number, rows):
            return [*rows, event(number, "fast clock", session=12 * DAY)]

        pipeline.play(8, with_fast_clock(8, crowd(8, seed=1)))

        todays = {12: with_fast_clock(12, crowd(12)), 13: crowd(13)}
        for number, rows in todays.items():
            today = write(project, number, rows, f"events_intraday_202403{number}.json")
            pipeline.runtime.store(*read_exports([today], print))
        pipeline.runtime.handlers.run_dataform(b'{"tags": ["ga4_hourly"]}')
        pipeline.runtime.drain()
        live = pipeline.rows("SELECT * EXCEPT (is_intraday) FROM sessions_live ORDER BY 1, 2")
        # The lookback begins on day 6, which has sessions but cannot have these ids.
        assert first_day_searched_for_ids(pipeline) == day(8)
        for number, rows in todays.items():
            pipeline.store(number, rows)
        pipeline.sweep()
        built = pipeline.rows("SELECT * FROM sessions ORDER BY 1, 2")
        assert live == built

        # The erasure rebuilds every table, and takes only the phone's sessions.
        assert "session_people" in holders(pipeline, "phone")
        pipeline.runtime.coordinator.update(lambda state: erasure.forget(state, ["phone"]))
        pipeline.sweep()
        assert pipeline.runtime.failures() == []
        assert holders(pipeline, "phone") == set()
        assert pipeline.rows(bought) == [("(direct)", "ann")]
        rebuilt = pipeline.rows("SELECT * FROM sessions ORDER BY 1, 2")
        assert [row for row in rebuilt if row[0].startswith("device")] == [
            row for row in built if row[0].startswith("device")
        ]
