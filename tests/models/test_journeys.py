"""The reports that follow users over months, on one sparse history with late and expired days."""

from datetime import UTC, datetime, time

import pytest

from tests.pipeline import CONFIG, day, event, make_project, only, open_pipeline

pytestmark = pytest.mark.slow

SETTINGS = """\
week_start: sunday
multi_touch: {lookback_days: 90}
attribution: {across_devices: true}
key_events: [{name: big_order, event: purchase}]
privacy: {retention_days: 200}
"""
NEEDED = only("users_by_period", "cohorts", "attribution_daily", "conversion_paths", "transactions")
EMAIL = {"source": "news", "medium": "email"}
PAID = {"source": "bing", "medium": "cpc"}
ORGANIC = {"source": "bing", "medium": "organic"}


def purchase(number, user, dollars, user_id=None, **rest):
    order = {"transaction_id": f"{user}{number}", "purchase_revenue_in_usd": dollars}
    fields = {"ecommerce": order, "user_id": user_id}
    return event(number, user, name="purchase", **{"session": number, "fields": fields, **rest})


def many_sessions(number):
    """120 sessions that alternate between two channels, and a purchase in the last."""
    touches = [ORGANIC, *[EMAIL, PAID] * 59, EMAIL]
    visits = [
        event(number, "busy", f"10:{n // 60:02}:{n % 60:02}", session=n, params=touch)
        for n, touch in enumerate(touches)
    ]
    return [*visits, purchase(number, "busy", 100, at="10:05", session=119)]


# Day 3 is a Sunday. Ann is new on that week's last day, so days 38 and 98 are her 30th and 90th.
DAYS = {
    4: [event(4, "early", name="first_visit", params=PAID), event(4, "phone", params=EMAIL)],
    9: [
        event(9, "ann", name="first_visit", params=EMAIL),
        purchase(9, "laptop", 20, "member", params=PAID),
        *many_sessions(9),
    ],
    38: [purchase(38, "ann", 1), event(38, "phone", session=2, fields={"user_id": "member"})],
    39: [purchase(39, "ann", 2), purchase(39, "server", 40, "member", session=None)],
    98: [purchase(98, "ann", 4), event(98, "young", name="first_open")],
    99: [purchase(99, "ann", 8)],
}


def test_reports_follow_users_through_late_days_and_expiry(tmp_path):
    project = make_project(tmp_path, CONFIG + SETTINGS + NEEDED)
    with open_pipeline(project, is_last=True) as pipeline:
        pipeline.now = datetime.combine(day(100), time(12), UTC)
        rows = pipeline.rows
        for number in (4, 9, 39, 98, 99):
            pipeline.store(number, DAYS[number])
        pipeline.sweep()
        pipeline.play(38, DAYS[38])

        assert rows("""
            SELECT cohort_week, first_channel, has_30_days, has_90_days, COUNT(*), SUM(users),
              SUM(revenue_30d_usd), SUM(revenue_90d_usd), SUM(revenue_usd)
            FROM cohorts GROUP BY 1, 2, 3, 4 ORDER BY 1, 2""") == [
            (day(3), "Email", True, True, 14, 3, 1, 7, 15),
            (day(3), "Paid Search", True, True, 14, 1, 0, 0, 0),
            (day(94), "Direct", False, False, 1, 1, 0, 0, 0),
        ]
        assert rows("""
            SELECT period_start, users, days_with_data FROM users_by_period
            WHERE period = 'month' AND breakdown = 'total' ORDER BY 1""") == [
            (day(1), 5, 2),
            (day(32), 3, 2),
            (day(93), 2, 2),
        ]
        # The phone's first session is the member's only once they have signed in on it.
        assert rows("""
            SELECT path, sessions_to_convert FROM conversion_paths
            WHERE revenue_usd >= 20 ORDER BY revenue_usd""") == [
            ("Paid Search", 1),
            ("Email > Paid Search", 3),
            ("Organic Search > ... > " + "Email > Paid Search > " * 4 + "Email", 120),
        ]
        totals = "SELECT SUM(conversions), SUM(revenue_usd) FROM attribution_daily GROUP BY model"
        assert rows(totals) == [pytest.approx((7, 175), abs=1e-12)] * 5

        # Day 4 expires, and its week and month remain.
        pipeline.sweep(days=105)
        assert rows("""
            SELECT period, period_start, users FROM users_by_period
            WHERE breakdown = 'total' AND period_start < '2024-03-09' ORDER BY 1""") == [
            ("month", day(1), 3),
            ("week", day(3), 3),
        ]
        pipeline.assert_equal_to_a_clean_build()
