"""Small generated days that hold every kind of untidy traffic, and their figures with no SQL."""

import json
import re
from collections import defaultdict
from functools import cache

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from ga4flow.export_schema import export_schema
from ga4flow.generator import Era, Site
from ga4flow_pipeline.config import read_config
from ga4flow_pipeline.model_settings import ModelSettings
from tests.conftest import REPOSITORY
from tests.pipeline import CONFIG, day

EVENTS = """
CREATE MACRO param(params, name) AS [p.value FOR p IN params IF p.key = name][1];
CREATE TABLE events AS SELECT *,
  param(event_params, 'ga_session_id').int_value AS session_id,
  param(event_params, 'ga_session_id').string_value AS session_text,
  param(event_params, 'ga_session_number').int_value AS session_number,
  param(event_params, 'page_location').string_value AS url,
  param(event_params, 'page_referrer').string_value AS referrer,
  param(event_params, 'session_engaged') AS engaged,
  param(user_properties, 'company_id').string_value AS company,
  collected_traffic_source AS collected,
  session_traffic_source_last_click.cross_channel_campaign AS credited,
  session_traffic_source_last_click.google_ads_campaign AS ads,
  ecommerce.transaction_id AS transaction_id,
  event_name = 'purchase' AND device.category IS NULL AS is_server_purchase,
  make_timestamp(event_timestamp) AS moment
FROM export;
"""


def where(condition):
    return f"SELECT [user_pseudo_id] FROM events WHERE {condition}"


def in_a_session(condition):
    return f"""SELECT [user_pseudo_id] FROM events WHERE session_id IS NOT NULL
        GROUP BY user_pseudo_id, session_id HAVING {condition}"""


def after_the_last_view(name):
    """The time from a session's last page or screen to the event for which `name` holds."""
    return f"max(moment) FILTER ({name}) - max(moment) FILTER (event_name LIKE '%_view')"


# Each query gives one row for each example of its kind, with the users who make it up.
KINDS = {
    "Google Ads, exported as organic": where("""collected.gclid != ''
        AND collected.manual_medium = 'organic' AND contains(url, ads.campaign_id)
        AND credited.default_channel_group = 'Paid Search'"""),
    "Google Ads, with no source": where(
        "collected.gclid != '' AND collected.manual_source IS NULL"
    ),
    "Google Ads, with no last click": where("collected.gclid != '' AND ads IS NULL"),
    "Google Ads, with no cross-channel campaign": where("""collected.gclid != ''
        AND ads.campaign_name != '' AND credited IS NULL"""),
    "Google Ads, with no click id": where("regexp_matches(url, 'gad_campaignid=[0-9]+$')"),
    "Performance Max": where(
        "url LIKE '%gclid%' AND credited.default_channel_group = 'Cross-network'"
    ),
    **{
        name: where(f"contains(url, '{name}=')")
        for name in ("gbraid", "msclkid", "ttclid", "li_fat_id", "fbclid")
    },
    "srsltid": where("collected.srsltid != '' AND referrer IS NULL"),
    "an app as referrer": where("referrer LIKE 'android-app://%' AND collected IS NULL"),
    "tags that name the site": where("collected.manual_source = 'news.example.com'"),
    "an encoded tag": where("contains(url, 'Fr%C3%BChling') AND collected IS NULL"),
    "an encoded path": where("contains(url, '/zubeh%C3%B6r')"),
    "that path, not encoded": where("contains(url, '/zubehör')"),
    "tags in a fragment": where("contains(url, '#utm_source')"),
    "neighbours under a public suffix": where("url LIKE '%.co.uk/' AND referrer LIKE '%.co.uk/'"),
    "neighbours under a private suffix": where("url LIKE '%.dev/' AND referrer LIKE '%.dev/'"),
    **{
        f"a store purchase on {platform}": where(f"""event_name = 'in_app_purchase'
            AND platform = '{platform}' AND app_info.version != '' AND event_value_in_usd > 0""")
        for platform in ("IOS", "ANDROID")
    },
    **{
        name: where(f"event_name = '{name}'")
        for name in (
            *("app_store_subscription_convert", "app_store_subscription_renew", "app_store_refund"),
            *("campaign_details", "firebase_campaign", "refund"),
        )
    },
    "a free trial": where("event_name = 'in_app_purchase' AND event_value_in_usd = 0"),
    "ad revenue in publisher": where("publisher.ad_revenue_in_usd > 0"),
    "ad revenue as a value": where("event_name = 'ad_impression' AND event_value_in_usd > 0"),
    "a notification long after its session": in_a_session(
        after_the_last_view("event_name = 'notification_receive'") + " > INTERVAL 8 HOUR"
    ),
    "a server's purchase long after its session": in_a_session(
        after_the_last_view("is_server_purchase") + " > INTERVAL 8 HOUR"
    ),
    "a back-dated purchase": in_a_session(
        "min(moment) FILTER (is_server_purchase) < min(moment) FILTER (event_name = 'page_view')"
    ),
    "a cookie's text as session id": where("is_server_purchase AND session_text LIKE 's%$o%'"),
    "a purchase with no session": where("""is_server_purchase AND user_id IS NULL
        AND session_id IS NULL AND session_text IS NULL"""),
    "a purchase with made-up ids": where("is_server_purchase AND user_id = 'None'"),
    "a purchase with no id": where("event_name = 'purchase' AND transaction_id = '(not set)'"),
    "one order on two devices": """SELECT list(DISTINCT user_pseudo_id) FROM events
        WHERE event_name = 'purchase' AND transaction_id != '(not set)' AND user_id != ''
        GROUP BY transaction_id, user_id HAVING count(DISTINCT user_pseudo_id) = 2""",
    "pings without consent": where("privacy_info.analytics_storage = 'No'"),
    "an id that returns after days of silence": in_a_session("""count(DISTINCT event_date) = 2
        AND max(moment) FILTER (url != '') - min(moment) > INTERVAL 72 HOUR"""),
    "None after a user id": in_a_session(
        "count(DISTINCT user_id) = 2 AND bool_or(user_id = 'None')"
    ),
    "an account only on the first events": in_a_session(
        "max(moment) FILTER (company != '') = min(moment) AND max(moment) > min(moment)"
    ),
    "an event from 1970": where("year(moment) = 1970 AND session_id IS NOT NULL"),
    "a screen view with no session id": where("event_name = 'screen_view' AND session_id IS NULL"),
}
ONLY_WHEN_BROKEN = {"an event from 1970", "a screen view with no session id"}
ONLY_IN_OLD_EXPORTS = {
    "Google Ads, with no last click",
    "Google Ads, with no cross-channel campaign",
}

DAYS = (1, 2, 3, 4, 5)
"""The days that have an example of every kind between them."""
ERAS = {1: Era.BEFORE_JULY_2024, 2: Era.JULY_TO_OCTOBER_2024}
SITE = Site(broken_from=day(5))


def examples(tables):
    """Returns the examples of each kind in these exports, those with the fewest events first."""
    with duckdb.connect() as connection:
        whole = pa.concat_tables(
            [export_schema().empty_table(), *tables], promote_options="permissive"
        )
        connection.register("export", whole)
        connection.execute(EVENTS)
        sizes = dict(
            connection.sql("SELECT user_pseudo_id, count(*) FROM events GROUP BY 1").fetchall()
        )
        return {
            kind: sorted(
                {tuple(sorted(users)) for (users,) in connection.sql(query).fetchall()},
                key=lambda users: (None in users, sum(map(sizes.get, users)), str(users)),
            )
            for kind, query in KINDS.items()
        }


@cache
def _small_days():
    tables = {n: SITE.export(day(n), era=ERAS.get(n, Era.TODAY)) for n in DAYS}
    users = {user for found in examples(tables.values()).values() for user in found[0]} - {None}
    small = {}
    for number, table in tables.items():
        ids = table["user_pseudo_id"]
        pings = table.filter(ids.is_null())
        pings = pings.filter(pc.equal(pings["event_name"], "purchase")), pings[:5]
        small[number] = pa.concat_tables([table.filter(pc.is_in(ids, pa.array(users))), *pings])
    return small


def small_day(number):
    """Returns one of `DAYS`, cut down to a few pings and the users who show each kind."""
    return _small_days()[number]


def mixed_day(number):
    """Returns `small_day`, among a few ordinary visits."""
    ordinary = Site(seed=2, events_per_day=60).export(day(number))
    return pa.concat_tables([ordinary, small_day(number)], promote_options="permissive")


def every_option():
    """Returns a config with every setting of the models, as examples/full.yaml has them."""
    full = read_config(REPOSITORY / "examples/full.yaml")
    options = full.model_dump(mode="json", include=set(ModelSettings.model_fields))
    return CONFIG + "".join(f"{key}: {json.dumps(value)}\n" for key, value in options.items())


# From Google's list of automatically collected events: those that need no person.
NO_ACTIVITY = re.compile("notification_(receive|dismiss)|(os|app)_update|app_store_.*")
# From the definition of the metric `transactions` in Google's Data API.
SALES = re.compile("(in_app_)?purchase|app_store_subscription_(convert|renew)")


def is_activity(row):
    return not NO_ACTIVITY.fullmatch(row["event_name"])


def session_key(row):
    """Returns a row's user and session id as one text, or None if it lacks either."""
    values = [p["value"] for p in row["event_params"] if p["key"] == "ga_session_id"]
    if not (values and row["user_pseudo_id"]):
        return None
    id = values[0]["int_value"] or values[0]["string_value"].split("$")[0].removeprefix("s")
    return f"{row['user_pseudo_id']}.{id}"


def sessions_in(rows):
    """Returns the distinct pairs of user and session id that had any activity."""
    return {session_key(row) for row in rows if is_activity(row)} - {None}


def sales_in(rows):
    """Returns the dollars of each sale. The generator never gives two orders one id."""
    orders = defaultdict(list)
    for index, row in enumerate(rows):
        if SALES.fullmatch(row["event_name"]):
            id = (row.get("ecommerce") or {}).get("transaction_id")
            orders[index if id in (None, "(not set)") else id].append(row["event_value_in_usd"])
    return [copies[0] for copies in orders.values()]
