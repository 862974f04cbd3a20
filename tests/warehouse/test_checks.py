from dataclasses import replace

import pytest

from ga4flow.engine import Engine
from ga4flow.report.tables import Tables, bare
from ga4flow.report.traffic import read_campaigns, read_channels, read_landing_pages
from ga4flow_project.compiler import compile_project
from ga4flow_project.files import configured_files
from ga4flow_project.graph import actions_of
from tests.pipeline import CONFIG, event, make_project, open_pipeline

pytestmark = pytest.mark.slow

RULES = "event_tables: {sign_up: {params: {method: {required: true}}}}"
PAGE = {"page_location": "https://acme.com/"}


def traffic(number, visitors, buyers, *, is_broken=False):
    """Broken tracking sends each page view twice, and loses sources and transaction ids.

    It also loses the session ids of an app's screens.
    """
    tags = {} if is_broken else {"source": "news", "medium": "email"}
    views = [event(number, f"{number}-{n}", params=PAGE | tags) for n in range(visitors)]
    ids = [{} if is_broken else {"transaction_id": f"T{number}-{n}"} for n in range(buyers)]
    sales = [event(number, f"{number}-0", "11:00", name="purchase", params=each) for each in ids]
    return views * (2 if is_broken else 1) + sales + screens(number, None if is_broken else 1)


def screens(number, session):
    view = {"name": "screen_view", "session": session}
    return [event(number, f"{number}-0", f"10:0{n}:30", **view) for n in range(10)]


def sign_ups(number, good, bad):
    params = [{"method": "email"}] * good + [{}] * bad
    return [event(number, f"{number}-0", "12:00", name="sign_up", params=each) for each in params]


@pytest.fixture(scope="module")
def week(tmp_path_factory):
    """Four ordinary days, a day of broken tracking and a nearly empty one."""
    config = CONFIG.replace("111}", f"111, {RULES}}}")
    returns = event(6, "1-1", params=PAGE | {"session_engaged": 1})
    by_server = event(6, session=None, name="purchase", fields={"event_value_in_usd": 9})
    project = make_project(tmp_path_factory.mktemp("week"), config)
    with open_pipeline(project, is_last=True) as pipeline:
        for number in range(1, 5):
            pipeline.store(number, traffic(number, 100 + number, 30))
        pipeline.store(5, traffic(5, 150, 90, is_broken=True) + sign_ups(5, good=1, bad=1))
        pipeline.store(6, traffic(6, 10, 0) + sign_ups(6, good=1, bad=2) + [returns, by_server])
        pipeline.sweep()
        yield pipeline


@pytest.fixture(scope="module")
def assertions(week):
    files = configured_files(week.project / "dataform", week.runtime.config)
    variables = {"GA4_DATASET": "analytics_111", "GA4_TABLE": "events_20240302"}
    graph = compile_project(files, {"vars": variables, "schemaSuffix": "shop"})
    return {
        n.name.split(".")[1]: n.compiled["query"]
        for n in actions_of(graph)
        if n.kind == "assertion"
    }


def test_each_shift_is_a_warning_and_ordinary_days_have_none(week):
    before = " in the week before."
    assert sorted(message for (message,) in week.rows("SELECT message FROM warnings")) == [
        "On 2024-03-05, 1 sign_up event breaks a rule. See event_errors.",
        "On 2024-03-05, doubled page views rose to 48%, from 0%" + before,
        "On 2024-03-05, events rose to 402, from between 141 and 144" + before,
        "On 2024-03-05, purchase events rose to 90, from 30" + before,
        "On 2024-03-05, purchases with no id rose to 100%, from 0%" + before,
        "On 2024-03-05, screen views with no session id rose to 100%, from 0%" + before,
        "On 2024-03-05, unattributed sessions rose to 100%, from 0%" + before,
        "On 2024-03-06, 2 sign_up events break a rule. See event_errors.",
        "On 2024-03-06, events fell to 25, from between 141 and 402" + before,
        "On 2024-03-06, purchase events fell to 1, from between 30 and 90" + before,
    ]


def test_warnings_alert_and_only_a_day_above_the_threshold_fails(week, assertions):
    incidents = week.runtime.coordinator.read().incidents.values()
    assert {(alert.kind, alert.action.split(".")[-1]) for alert in incidents} == {
        ("warning", "no_warnings"),
        ("assertion", "events_follow_their_rules"),
    }
    (failure,) = week.runtime.failures()
    assert "On 2024-03-06, 2 of 3 sign_up events break a rule. See event_errors." in failure.cause
    assert "2024-03-05" not in failure.cause


def test_the_html_report_has_the_same_figures_without_the_report_tables(week):
    models = week.runtime.coordinator.read().catalog.models
    reports = ("channels_daily", "landing_pages")
    others = {name: model for name, model in models.items() if bare(name) not in reports}
    with_reports, without = (Tables(week.warehouse, "shop", each) for each in (models, others))
    for read in (read_channels, read_landing_pages, read_campaigns):
        assert replace(read(with_reports, "USD"), model="ga4_shop.sessions") == read(without, "USD")
    sums = read_channels(without, "USD").by_channel().values()
    totals = [sum(each[name] for each in sums) for name in ("sessions", "engaged", "revenue")]
    assert totals == [570, 1, 9]


def has(model, actual, expected):
    rebuild = "commerce_events" if "dollars" in actual or "revenue_home" in actual else model
    return f"On 2024-03-02 {model} has {actual}, and should have {expected}. Rebuild {rebuild}."


ONE_USER = "user_pseudo_id = '2-1'"
DAMAGE = [
    (
        f"ga4_shop.base_events: INSERT INTO @ FROM @ WHERE {ONE_USER}",
        "2024-03-02 has 143 events but 142 keys. Load that day again.",
    ),
    (
        f"ga4_shop.session_days: DELETE FROM @ WHERE {ONE_USER}",
        "2024-03-02 has 142 events but 141 in session_days. Rebuild session_days.",
    ),
    (f"ga4_shop.sessions: DELETE FROM @ WHERE {ONE_USER}", has("sessions", "101 sessions", 102)),
    (
        f"ga4_shop.sessions: INSERT INTO @ FROM @ WHERE {ONE_USER}",
        has("sessions", "103 sessions", 102),
    ),
    (
        f"ga4_shop.sessions: UPDATE @ SET page_views = 3 WHERE {ONE_USER}",
        has("sessions", "114 page views", 112),
    ),
    ("ga4_shop.transactions: INSERT INTO @ FROM @", has("transactions", "60 rows", 30)),
    ("ga4_reports_shop.landing_pages: DELETE FROM @", has("landing_pages", "0 sessions", 102)),
    ("ga4_reports_shop.landing_pages: DELETE FROM @", has("landing_pages", "0 page views", 112)),
    (
        "ga4_reports_shop.channels_daily: UPDATE @ SET transactions = 31",
        has("channels_daily", "31 purchases", 30),
    ),
    (
        "ga4_reports_shop.pages_daily: INSERT INTO @ FROM @",
        has("pages_daily", "224 page views", 112),
    ),
    (
        "ga4_reports_shop.pages_daily: UPDATE @ SET entrances = 0",
        has("pages_daily", "0 entrances", 102),
    ),
    (
        "ga4_reports_shop.events_daily: DELETE FROM @ WHERE event_name = 'purchase'",
        has("events_daily", "112 events", 142),
    ),
    (
        "ga4_reports_shop.attribution_daily: DELETE FROM @ WHERE model = 'linear'",
        has("attribution_daily", "0 purchases under linear", 30),
    ),
    (
        "ga4_reports_shop.attribution_daily: UPDATE @ SET revenue_usd = 0.01 WHERE model = 'first'",
        has("attribution_daily", "0.01 dollars under first", 0),
    ),
    (
        "ga4_reports_shop.attribution_daily: UPDATE @ SET revenue_home = 0.01 WHERE model = 'last'",
        has("attribution_daily", "0.01 in revenue_home under last", 0),
    ),
    (
        "ga4_reports_shop.channels_daily: UPDATE @ SET revenue_usd = 2.5",
        has("channels_daily", "2.5 dollars", 0),
    ),
    (
        "ga4_shop.transactions: UPDATE @ SET session_key = NULL, revenue_usd = 1",
        has("landing_pages", "0 dollars", 30),
    ),
    (
        "ga4_reports_shop.conversion_paths: DELETE FROM @",
        has("conversion_paths", "0 purchases", 30),
    ),
    ("ga4_reports_shop.sales_daily: DELETE FROM @", has("sales_daily", "0 sales and refunds", 30)),
    (
        "ga4_reports_shop.items_daily: "
        "INSERT INTO @ (event_date, revenue_usd) VALUES ('2024-03-02', 3)",
        has("items_daily", "3 dollars", 0),
    ),
    (
        "ga4_reports_shop.key_events_daily: DELETE FROM @",
        has("key_events_daily", "0 key events", 30),
    ),
    (
        "ga4_reports_shop.page_transitions: DELETE FROM @",
        has("page_transitions", "0 entrances", 102),
    ),
    (
        "ga4_reports_shop.search_terms_daily: "
        "INSERT INTO @ (event_date, search_term) VALUES ('2024-03-02', 'a')",
        has("search_terms_daily", "1 terms", 0),
    ),
    ("ga4_reports_shop.users_by_period: DELETE FROM @", has("users_by_period", "0 users", 102)),
    (
        "ga4_reports_shop.cohorts: INSERT INTO @ (cohort_week, new_users) VALUES ('2024-03-02', 4)",
        has("cohorts", "4 new users", 0),
    ),
]


@pytest.mark.parametrize(("damage", "message"), DAMAGE, ids=[damage for damage, _ in DAMAGE])
def test_a_damaged_table_fails_an_assertion(week, assertions, damage, message):
    table, statement = damage.split(": ")
    name = "totals_agree" if message.startswith("On ") else "events_have_unique_keys"
    run = week.warehouse.rows
    run(f"CREATE OR REPLACE TEMP TABLE intact AS FROM {table}")
    try:
        run(statement.replace("@", table))
        assert (message,) in list(Engine(week.warehouse.connection).query(assertions[name]))
    finally:
        run(f"DELETE FROM {table}; INSERT INTO {table} FROM intact")
