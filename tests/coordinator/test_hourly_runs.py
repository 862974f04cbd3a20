"""Which intraday tables an hourly run reads again."""

import pytest

from tests.coordinator.cloud import HOUR, days_ago
from tests.coordinator.project import HOURLY, LIVE, TODAY, WHOLE_CORE, Model
from tests.coordinator.scenario import Scenario

YESTERDAY, NOW = days_ago(1), days_ago(0)


@pytest.fixture
def cloud():
    cloud = Scenario(WHOLE_CORE, loaded=[2], intraday="streaming")
    assert kept_after(cloud, YESTERDAY, NOW) == ""
    return cloud


def kept_after(cloud, *streamed):
    for day in streamed:
        cloud.stream(day)
    cloud.request(HOURLY)
    cloud.run(HOUR)
    return cloud.new_runs()[-1].vars.get("GA4_INTRADAY_KEPT", "")


def is_current(cloud):
    live = cloud.shop.read(LIVE)
    return all(live[day][0].version == each.version for day, each in cloud.shop.intraday.items())


def test_yesterdays_table_is_read_again_only_when_it_has_changed(cloud):
    assert kept_after(cloud, NOW) == f"{YESTERDAY:%Y%m%d}"
    assert kept_after(cloud, YESTERDAY, NOW) == ""
    assert kept_after(cloud, YESTERDAY) == f"{NOW:%Y%m%d}"
    assert is_current(cloud)


def test_a_change_that_a_failed_run_missed_is_read_by_the_next(cloud):
    cloud.fail(TODAY)
    kept_after(cloud, YESTERDAY)
    cloud.heal()

    assert kept_after(cloud, NOW) == ""
    assert is_current(cloud)


def test_todays_tables_are_built_anew_after_a_run_that_may_have_doubled_their_rows():
    steps = {"intraday_session_days": Model("incremental", (TODAY,), tags=(HOURLY,))}
    cloud = Scenario(WHOLE_CORE | steps, loaded=[2], intraday="streaming")
    kept_after(cloud, NOW)
    *_, hourly = cloud.dataform.runs.values()
    cloud.dataform.invoke(hourly.compilation, hourly.selection)
    cloud.run(HOUR)

    (rebuild,) = (run for run in cloud.new_runs() if run.selection.full_refresh)
    assert {TODAY, *steps} <= set(rebuild.actions)
    assert "sessions" not in rebuild.actions
