"""The three warehouses that the report's tests share."""

import json
from datetime import date

from ga4flow.local.files.exports import read_exports
from ga4flow.local.runtime import Runtime
from ga4flow.local.setup import implied_config
from ga4flow.local.warehouse import StoredProperty
from ga4flow.report.tables import bare
from ga4flow_pipeline.config import read_config
from ga4flow_pipeline.coordinator import controls
from ga4flow_pipeline.coordinator.catalog import Model, ModelCatalog
from ga4flow_pipeline.coordinator.state import Loaded
from ga4flow_pipeline.days import span
from tests.pipeline import (
    add_model,
    day,
    event,
    make_project,
    make_small_project,
    open_pipeline,
    without_later_models,
    write,
)

SCRIPT = "</script><script>alert(1)</script>"
TITLE = f"=1+1 {SCRIPT} &amp; <img src=x onerror=alert(2)> {{{{7*7}}}} ' \""
PATH = "/<b>&lt;</script>/" + "a_very_long_path_with_no_place_to_break" * 3
CAMPAIGN = f"=SUM(A1) {SCRIPT}"
PRODUCT = "<img src=x onerror=alert(3)>"
CHANNEL = "=<b>$a$</b>&lt;%{y}<br>"
OTHER_CHANNEL = "</script><script>'\""
MODEL = "=<b><script>&lt;%{x}"
MESSAGE = f"={SCRIPT} | &lt;"

UNUSED = """pages_daily page_transitions events_daily search_terms_daily key_events_daily cohorts
conversion_paths sales_daily users user_devices transaction_items event_page_view event_purchase
totals_agree"""
REPORTS = "landing_pages channels_daily warnings users_by_period items_daily attribution_daily"

CONFIG = f"""\
project: acme-analytics
region: europe-west1
location: EU
core_models: {json.dumps(dict.fromkeys(UNUSED.split(), False))}
properties:
  shop:
    dataset: analytics_111
    currency: EUR
    attribution:
      channels:
        - {{name: {json.dumps(CHANNEL)}, source: one}}
        - {{name: {json.dumps(OTHER_CHANNEL)}, source: two}}
  blog:
    dataset: analytics_222
    core_models: {json.dumps(dict.fromkeys(REPORTS.split(), False))}
"""


def visit(number, user, path="/", source=None, campaign=None, **params):
    params |= {"page_location": f"https://example.com{path}"}
    touch = {"manual_source": source, "manual_medium": "m", "manual_campaign_name": campaign}
    fields = {"collected_traffic_source": touch} if source else {}
    return event(number, user, session=number + 10, params=params, fields=fields)


def purchase(number, user, euros):
    items = [{"item_id": "p1", "item_name": PRODUCT, "price": euros / 2, "quantity": 2}]
    sale = {"transaction_id": f"t{number}", "value": euros, "currency": "EUR", "items": items}
    return event(number, user, "10:01", name="purchase", session=number + 10, usd_rate=1.5, **sale)


def assertion(message, condition, tags="ga4.dailyTag"):
    return (
        f'config {{ type: "assertion", tags: [{tags}] }}\n'
        'js { const days = ga4.changedDays(ctx, "session_date"); }\n'
        f'SELECT {message} AS message FROM ${{ref("sessions")}}\n'
        f"WHERE ${{days.filter}} AND {condition}"
    )


def build_core(folder):
    """The real models, with markup in all the text that visitors and users choose.

    Ann comes to the shop on each day from Monday 26 February. Of the days in March, 1 is
    re-exported and has a warning, 2 is missing, 3 fails an assertion, and 4 waits behind a pause.
    The blog is healthy, and has its reports turned off.
    """
    make_project(folder, CONFIG)
    add_model(
        folder,
        "odd",
        f'config {{ type: "table", name: "{MODEL}", tags: ["analytics_111"] }}\n'
        'SELECT COUNT(*) AS n FROM ${ref("sessions")}, ${ref("events")}, ${ref("touches")}',
    )
    message = f"CONCAT('{MESSAGE} ', user_pseudo_id)"
    add_model(
        folder, "strict", assertion(message, "user_pseudo_id LIKE 'late%'", '"analytics_111"')
    )
    first = [visit(1, f"a{n}", PATH, "one", CAMPAIGN, page_title=TITLE) for n in range(3)]
    first += [visit(1, user, "/sale", "two", session_engaged="1") for user in ("ann", "bob")]
    first += [purchase(1, "ann", 1200)]
    first += [event(1, "bob", f"10:{n:02}", name="scroll", session=11) for n in range(1, 21)]
    with open_pipeline(folder) as shop:
        for number in (-3, -2, -1, 0):
            shop.store(number, [visit(number, "ann", "/", "one")])
        with without_later_models(folder):  # so that one run builds them for both months
            shop.sweep()
        shop.store(1, first[:4])
        shop.store(1, first)
        shop.sweep()
        late = [visit(3, f"late{n}", PATH, "one", CAMPAIGN) for n in range(2)]
        shop.play(3, [*late, purchase(3, "late0", 34)])
        shop.runtime.coordinator.update(lambda state: setattr(state, "paused", True))
        shop.play(4, [visit(4, "d")])
        config = folder / "ga4flow.yaml"
        blog = Runtime(shop.warehouse, read_config(config), "blog", config)
        posts = [visit(1, "a", "/post"), visit(1, "b", "/post"), visit(1, "c")]
        blog.play(*read_exports([write(folder / "blog", 1, posts)], print))


FAILING_CHANNELS = """\
config { type: "incremental", schema: ga4.reports, tags: [ga4.dailyTag],
  bigquery: { partitionBy: "session_date" } }
js { const days = ga4.changedDays(ctx, "session_date"); }
pre_operations { ${days.begin} }
SELECT session_date, IF(session_date > '2024-03-03', ERROR('broken'), 'Direct') AS channel,
  'a' AS source, 'b' AS medium, '(direct)' AS campaign, 1 AS sessions, 0 AS engaged_sessions,
  0 AS key_events, 1 AS transactions, 2.5 AS revenue_usd
FROM ${ref("sessions")} WHERE ${days.filter}
post_operations { ${days.commit} }
"""


def build_failing(folder):
    """Of five days, channels_daily fails on the last two. Day 2's failed assertion is accepted.

    Its channels_daily has only dollars, as that of the first release has.
    """
    make_small_project(folder)
    add_model(folder, "channels_daily", FAILING_CHANNELS)
    add_model(folder, "lenient", assertion("session_date", "user_pseudo_id = 'u2'"))
    with open_pipeline(folder) as shop:
        for numbers in ((1, 2, 3), (4, 5)):
            for number in numbers:
                shop.store(number, [event(number, f"u{number}")])
            shop.sweep()
        shop.runtime.coordinator.update(lambda state: controls.accept(state, frozenset({day(2)})))
        shop.sweep()


FIRST, LAST = date(2020, 1, 1), date(2024, 12, 31)
GAP = span(date(2024, 10, 8), date(2024, 10, 10))
LONG_TABLES = {
    "channels_daily": """
        SELECT day AS session_date, 'Channel ' || n AS channel, 's' AS source, 'm' AS medium,
            if(n = 0, 'c' || year(day), '(not set)') AS campaign, 'NOK' AS home_currency, {sums}
        FROM days, range(10) AS _(n)""",
    "landing_pages": """
        SELECT day AS session_date, 'Channel ' || n % 10 AS channel, 'example.com' AS landing_host,
            if(n = 0, '/hit/' || strftime(day, '%Y-%m'), '/page/' || hash(day, n) % 5000)
                AS landing_page, {sums}
        FROM days, range(60) AS _(n)""",
    "items_daily": """
        SELECT day AS event_date, 'p' || hash(day, n) % 3000 AS item_id,
            'For jo@example.com' AS item_name, 9 AS items_viewed, 2 AS items_added_to_cart,
            1 AS items_purchased, {sums}
        FROM days, range(10) AS _(n)""",
    "warnings": """
        SELECT day AS event_date, 'On ' || day || ', ' || n AS message FROM days, range(2) AS _(n)
        WHERE day = '2024-12-10' OR (day = '2024-12-11' AND n = 0)""",
}
SUMS = """if(n = 0, 900, 100) + (hash(n, day) % 50)::BIGINT AS sessions, 60 AS engaged_sessions,
    (hash(n, day, 1) % 9)::BIGINT AS key_events, 1 AS transactions,
    (hash(n, day, 2) % 90000) / 100 AS revenue_home, 0 AS unconverted"""


def fill_five_years(warehouse):
    """Writes report tables and a state directly, since no test could wait for 1,824 loads."""
    runtime = Runtime(warehouse, implied_config("long"), "long")
    warehouse.save_property("long", StoredProperty(runtime.property.dataset, None))
    days = sorted(span(FIRST, LAST) - GAP)
    models = {f"ga4_long.{name}": Model("table", "", (), (), "same") for name in LONG_TABLES}
    warehouse.rows("CREATE SCHEMA ga4_long")
    for name in models:
        rows = LONG_TABLES[bare(name)].format(sums=SUMS)
        warehouse.rows(
            f"CREATE TABLE {name} AS WITH days AS (SELECT unnest(?::DATE[]) AS day) {rows}", days
        )
    models["ga4_long.no_warnings"] = Model("assertion", "", (), (), "same")

    def load(state):
        state.catalog = ModelCatalog("", "", models)
        state.built = dict.fromkeys(models, "same")
        state.loaded = dict.fromkeys(days, Loaded(1, 1000, 1000))
        state.accepted = GAP

    runtime.coordinator.update(load)
    return runtime
