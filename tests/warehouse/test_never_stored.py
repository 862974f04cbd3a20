"""A hidden parameter or an address is cut however it is written, and the rest of its text stays."""

import html
import json
import random
import re
from datetime import UTC, datetime
from urllib.parse import quote, unquote

import pyarrow as pa
import pytest

from ga4flow.export_schema import export_schema
from ga4flow.local.files.exports import read_exports
from ga4flow_pipeline.coordinator import controls, erasure
from ga4flow_project.resources import CORE_MODELS
from tests.pipeline import CONFIG, day, event, open_pipeline, write
from tests.test_emails import CASES as ADDRESSES
from tests.warehouse.fragments import dbt_cases, evaluate

NAMES = ["token", "q", "api_key", "schlüssel"]
PRIVACY = {"url_params": NAMES, "event_params": ["Email"], "mask_emails": True}
SECRET = "ZZXZZ"


def cleaned(texts, **privacy):
    rows = [{"text": text} for text in texts]
    found = evaluate("never_stored", 'cleanedText("text")', rows, {"privacy": privacy})
    return dict(zip(texts, found, strict=True))


CUT = {
    "/?token=1&TOKEN=2&q=3": "/",
    "/?token=1&q=2&a=3#top": "/?a=3#top",
    "/?a=1&token=&q=2&b=2": "/?a=1&b=2",
    "/#token=1&a=2": "/#a=2",
    "token=1&a=2": "a=2",
    "/?next=%2Fb%3Fa%3D1%26token%3Ds%20t&c=2": "/?next=%2Fb%3Fa%3D1&c=2",
    "/?next=%2Fx%3Ftoken%3Da%2526b%26c%3D1&d=2": "/?next=%2Fx%3Fc%3D1&d=2",
    "/?next=https%253A%252F%252Fx%252Fr%253Ftoken%253DS&a=1": (
        "/?next=https%253A%252F%252Fx%252Fr&a=1"
    ),
    "/?token=a%26b%3Dc;d/e f?g&h=1": "/?h=1",
    "/?a=1&amp;token=S&amp;b=2": "/?a=1&amp;b=2",
    "/?token=&#83;&eacute;x&#038;b=2": "/?b=2",
    "/?a=1&#38token=S&b=2": "/?a=1&#38&b=2",
    "/?token%20=S&b=2": "/?b=2",
    "{'token': 'S', 'b': 2}": "{'':null, 'b': 2}",
    "/?a=1;token=S;b=2": "/?a=1;b=2",
    "/p;token=S": "/p",
    "/p;a=1;token=S%2FT/child?b=2": "/p;a=1/child?b=2",
    "/?%74%6F%6b%65%6E=S&a=1": "/?a=1",
    "/?user[token]=S&token%5B%5D=T&a=1": "/?a=1",
    "/?SCHL%C3%9CSSEL=S&a=1": "/?a=1",
    r'{"url":"\/x?a=1\u0026token\u003dS","b":2}': r'{"url":"\/x?a=1","b":2}',
    '{"token": "S", "b": 2}': '{"":null, "b": 2}',
    "/to/jane@example.com?by=jane%2540example.com&a=1": "/to/(email)?by=(email)&a=1",
    r"jane\u0040example.com": "(email)",
    "&#106;ane&commat;example&#46;c&#111;m wrote": "(email) wrote",
}
KEPT = [
    "/?mytoken=1&tokens=2&my_token=3&faq=4&a=token&x%5Fq=5",
    "/token/5?a=%31&b=&#116;",
    "/logo@2x.png?a=100%",
    "",
]


def test_a_secret_is_cut_wherever_it_stands_and_nothing_else_is():
    assert cleaned([*CUT, *KEPT], **PRIVACY) == CUT | {text: text for text in KEPT}


def test_the_models_mask_the_addresses_that_the_alerts_mask():
    assert cleaned(list(ADDRESSES), mask_emails=True) == ADDRESSES


def test_the_exclusion_cases_of_dbt_ga4(shared_data):
    urls, expected = (
        [row["url"] for row in dbt_cases(shared_data, f"exclude_query_parameters.{part}")]
        for part in ("input", "expected")
    )
    assert list(cleaned(urls, url_params=["param_to_exclude"]).values()) == expected


def percent(text):
    return "".join(f"%{byte:02X}" for byte in text.encode())


def spelled(dice, name):
    """Writes each letter of a name in its own way."""
    ways = [str, str, str.upper, percent, lambda c: f"&#{ord(c)};", lambda c: f"&#x{ord(c):x};"]
    ways.append(lambda c: f"\\u{ord(c):04x}")
    return "".join(dice.choice(ways)(c) for c in name) if dice.random() < 0.5 else name


def nested(encode):
    return lambda url: f"https://example.com/in?before=1&next={encode(url)}&after=1"


WRAPPINGS = [
    nested(lambda url: quote(url, safe="")),
    nested(lambda url: re.sub("%..", lambda code: code[0].lower(), quote(url))),
    nested(percent),
    html.escape,
    lambda url: json.dumps({"url": url, "n": 1}, ensure_ascii=False).replace("/", r"\/"),
    lambda url: url.replace("&", r"\u0026").replace("=", r"\u003d"),
]


def leaky_url(dice):
    """Returns a URL with the secret between two parameters, inside up to three encodings."""
    value = dice.choice(["{0}", "{0}%26x%3D{0}", "{0}+{0}", "{0}%2F{0}==", "%23{0}"]).format(SECRET)
    pair = f"{spelled(dice, dice.choice(NAMES))}={value}"
    url = dice.choice(
        [
            "https://example.com/p?{}&left=1&right=1",
            "https://example.com/p?left=1&{}&right=1",
            "https://example.com/p?left=1&{0}&{0}#right=1",
            "https://example.com/p?left=1;{};right=1",
            "https://example.com/p?left=1#{}&right=1",
            "https://example.com/p;left=1;{}?right=1",
            "app://open/#/p?left=1&right=1&{}",
        ]
    ).format(pair)
    # The digits of an escape are found percent-encoded, but not as decimal entities.
    for wrap in [dice.choice(WRAPPINGS), *dice.choices(WRAPPINGS[:3], k=2)][: dice.randint(0, 3)]:
        url = wrap(url)
    return url


def decoded(text):
    for _ in range(8):
        text = re.sub(r"\\+u([0-9a-f]{4})", lambda code: chr(int(code[1], 16)), text)
        text = html.unescape(unquote(text))
    return text


def test_no_generated_url_keeps_its_secret_or_loses_its_other_parameters():
    dice = random.Random(14)
    urls = list({leaky_url(dice): None for _ in range(400)})
    assert all(SECRET in decoded(url) for url in urls)
    others = re.compile("(?:left|right|before|after)=1")

    once = cleaned(urls, url_params=NAMES)

    assert [(url, text) for url, text in once.items() if SECRET in decoded(text)][:3] == []
    assert [
        (url, text)
        for url, text in once.items()
        if others.findall(decoded(text)) != others.findall(decoded(url))
    ][:3] == []


def filled(type, text):
    """Returns a value of one of the export's types, with `text()` in each of its strings."""
    if pa.types.is_struct(type):
        return {field.name: filled(field.type, text) for field in type}
    if pa.types.is_list(type):
        return [filled(type.value_type, text)]
    return text() if pa.types.is_string(type) else None


def leaky_day(number):
    dice = random.Random(number)
    addresses = [f"{SECRET}@example.com", f"/to/{SECRET}%2Bx%2540example.com?left=1"]
    rows = []
    for text in [lambda: leaky_url(dice)] * 4 + [lambda: dice.choice(addresses)]:
        row = filled(pa.struct(export_schema()), text)
        rows.append(row | {k: event(number)[k] for k in ("event_date", "event_timestamp")})
    copies = {"EMAIL": SECRET, "search_term": SECRET, "q_token": SECRET, "page_title": "Kept"}
    people = [{"user_id": f"{SECRET}{n}@example.com"} for n in (1, 2, 3)]
    return rows + [event(number, params=copies, fields=fields) for fields in people]


@pytest.mark.slow
def test_no_table_holds_a_secret_that_was_in_every_text_of_the_export(small_project):
    """Day 1 is stored before the rules and then expires. Day 2 is loaded, and day 3 streamed."""
    with open_pipeline(small_project) as pipeline:
        pipeline.play(1, leaky_day(1))
        pipeline.expire(1)
        keys = sorted(pipeline.rows("SELECT event_key FROM events"))
    intraday = "definitions/intraday/intraday_events.sqlx"
    (small_project / "dataform" / intraday).write_text((CORE_MODELS / intraday).read_text())
    settings = f"intraday: streaming\nprivacy: {json.dumps(PRIVACY)}\n"
    (small_project / "ga4flow.yaml").write_text(CONFIG + settings)

    with open_pipeline(small_project) as pipeline:
        pipeline.now = datetime(2024, 3, 3, 12, tzinfo=UTC)
        update = pipeline.runtime.coordinator.update
        pipeline.sweep()
        update(controls.approve)
        pipeline.sweep()
        assert sorted(pipeline.rows("SELECT event_key FROM events")) == keys
        people = "SELECT event_date, user_id FROM events WHERE page_title = 'Kept'"
        (_, stored_id), *others = sorted(pipeline.rows(people))
        assert len({stored_id, *(id for _, id in others)}) == 3

        addresses = [f"{SECRET}{n}@example.com" for n in (1, 2, 3)]
        address = next(each for each in addresses if erasure.id_hash(each) not in stored_id)
        update(lambda state: erasure.forget(state, [address, stored_id]))
        pipeline.sweep()
        assert sum("GA4_MIGRATED" in run for run in pipeline.runs()) == 1
        pipeline.play(2, leaky_day(2))
        file = write(small_project, 3, leaky_day(3), "events_intraday_20240303.json")
        pipeline.runtime.play(*read_exports([file], print))

        assert pipeline.runtime.failures() == []
        assert [str(date) for date, _ in sorted(pipeline.rows(people))] == [
            "2024-03-01",
            "2024-03-02",
        ]
        tables = {
            name: [decoded(str(json.loads(row))) for (row,) in rows]
            for name, rows in pipeline.tables().items()
        }
        assert (len(tables["events"]), len(tables["intraday_events"])) == (12, 6)
        assert [name for name, rows in tables.items() if SECRET in "".join(rows).upper()] == []
        assert all("left=1" in row for row in tables["events"] if "Kept" not in row)

        # An old shard, which lacks columns and fields.
        url = {"page_location": f"/?token={SECRET}&a=1"}
        old = pa.Table.from_pylist([event(0, params=url)], export_schema())
        old = old.drop_columns(["user_id", "collected_traffic_source", "user_properties", "items"])
        pipeline.play(0, old.append_column("items", pa.array([[{"item_id": "?q=1", "new": 1}]])))
        stored = f"SELECT page_location, items[0].item_id FROM events WHERE event_date = '{day(0)}'"
        assert pipeline.rows(stored) == [("/?a=1", "")]
