"""No value in any field of the export fails a day, or changes another user's rows.

Every extreme value of a type goes into every field of that type, and into every parameter that a
model reads. The values are dealt out at random to many users of one day, so one run tries them all.
"""

import copy
import json
import math
import random
import re
import sys

import pyarrow as pa
import pytest

from ga4flow.export_schema import export_schema
from ga4flow.local.files.exports import read_exports
from ga4flow_project.compiler import compile_project
from ga4flow_project.files import configured_files
from tests.models.generated import mixed_day
from tests.pipeline import day, event, write

SEED = 14
NOON = event(2, at="12:00")["event_timestamp"]
INTEGERS = [2**63 - 1, -(2**63), 2**53 + 1, 2**31, 0, -1, NOON * 1000, NOON // 10**6]
# The first and the last microsecond that a TIMESTAMP holds.
INTEGERS += [-62_135_596_800_000_000, 253_402_300_799_999_999]
FLOATS = [math.nan, math.inf, -math.inf, sys.float_info.max, -sys.float_info.max, 5e-324, -0.0]
# Just within NUMERIC, just beyond INT64, and just within what the models believe.
FLOATS += [9e28, 2.0**63, 999_999_999.999_999_9, 9.99e14]
TEXTS = [
    *("", " ", "\0", "\n\r\t", "'\"`\\", "${x} \\1 $1 %s (.*[", "\u202e\ufeff😀İß\U0010ffff"),
    *(
        "NaN",
        "-inf",
        "1e999",
        "9e28",
        "0x7fffffffffffffff",
        str(2**63 - 1),
        "9" * 40,
        "s" + "9" * 40,
    ),
    *("%", "%C3%28%00%ED%A0%80%F4%90%80%80", "://", "https://[::1", "android-app://"),
    "https://shop.example.com/%FF?utm_source=%E0%A4&utm_medium=%&gclid=&gad_campaignid=" + "9" * 40,
    "https://" + "a." * 600 + "example.com:99999999999999999999/#?#utm_source",
    "https://shop.example.com/" + "%25" * 400 + "?" + "&=" * 400,
    "a@" * 600,
]
EXTREMES = {
    pa.int64(): [*INTEGERS, None],
    pa.float64(): [*FLOATS, None],
    pa.string(): [*TEXTS, None],
    pa.bool_(): [None],
}
SLOTS = {
    "int_value": INTEGERS,
    "double_value": FLOATS,
    "float_value": FLOATS,
    "string_value": TEXTS,
}
# A bad value in one of these can keep an event from the later models, and so hide other values.
GATES = {"event_timestamp", "event_name", "user_pseudo_id", "ga_session_id", "page_location"}
GATES |= {"event_uuid"}
VALUES_PER_VICTIM = 16
VICTIM = re.compile(r'"user_pseudo_id":"victim\d+"')


def leaves(fields, path=()):
    """Yields the path and the type of every field that holds a plain value."""
    for field in fields:
        kind = field.type.value_type if pa.types.is_list(field.type) else field.type
        here = (*path, field.name, *([-1] if pa.types.is_list(field.type) else []))
        yield from leaves(kind, here) if pa.types.is_struct(kind) else [(here, kind)]


def parameters_read(pipeline):
    files = configured_files(pipeline.project / "dataform", pipeline.runtime.config)
    scope = {"GA4_DATASET": "analytics_111", "GA4_TABLE": "events_20240302"}
    graph = compile_project(files, {"schemaSuffix": "shop", "vars": scope})
    # A model reads one parameter by its key, or a list of them at once.
    reads = re.findall(r"\bkey = '\w+'|\[[\w', ]+\]\) AS wanted", json.dumps(graph))
    return sorted(set(re.findall(r"'(\w+)'", " ".join(reads))))


def deal(parameters):
    """Returns each victim's share of the values, as pairs of a path and a value."""
    cells = [(path, value) for path, kind in leaves(export_schema()) for value in EXTREMES[kind]]
    cells += [
        ((name, slot), value) for name in parameters for slot in SLOTS for value in SLOTS[slot]
    ]
    random.Random(SEED).shuffle(cells)
    shares = [[cell] for cell in cells if cell[0][0] in GATES]
    # A share has one value for each parameter or field, or the second would overwrite the first.
    unfilled = []
    for path, value in (cell for cell in cells if cell[0][0] not in GATES):
        place = path[0] if path[-1] in SLOTS and len(path) == 2 else path
        share = next((each for each in unfilled if place not in each), None)
        if share is None:
            unfilled.append(share := {})
        share[place] = path, value
        if len(share) == VALUES_PER_VICTIM:
            unfilled.remove(share)
            shares.append(list(share.values()))
    return shares + [list(share.values()) for share in unfilled]


def visit(number, user):
    """A sound visit. Each amount comes twice, so that a sum can overflow."""
    page = {"page_location": f"https://shop.example.com/{user}?gclid=x", "ga_session_number": 1}
    names = "page_view page_view campaign_details add_to_cart purchase purchase refund"
    names += " in_app_purchase ad_impression ad_impression"
    rows = []
    for second, name in enumerate(names.split()):
        row = event(number, user, f"12:00:{second:02}", name=name, params=page | {"spare": 1})
        row["user_properties"] = [
            {"key": key, "value": {"string_value": "victims"}} for key in ("company_id", "spare")
        ]
        row["items"] = [{"item_id": "sku", "quantity": 2, "item_params": [{"key": "spare"}]}]
        rows.append(row)
    return rows


def plant(row, path, value):
    if len(path) == 2 and path[1] in SLOTS:
        # Where a key is repeated, the first one counts.
        for array in ("event_params", "user_properties"):
            row[array].insert(0, {"key": path[0], "value": {path[1]: value}})
        return
    for step in path[:-1]:
        row = row[step] if step == -1 else row.setdefault(step, {})
    row[path[-1]] = value


def victims(number, shares):
    sound = visit(number, "victim")
    rows = []
    for index, share in enumerate(shares):
        first, *others = copy.deepcopy(sound)
        for row in (first, *others):
            row["user_pseudo_id"] = f"victim{index}"
        for row in others:
            for path, value in share:
                plant(row, path, value)
        rows += [first, *others]
    return pa.Table.from_pylist(rows, export_schema())


def rows_of(pipeline, users):
    """Reads every table and view, and returns the rows that only these users make up."""
    found = {}
    for name, table in pipeline.tables().items():
        texts = [text for (text,) in table.elements()]
        if name in ("channels_daily", "landing_pages", "accounts_daily", "sessions", "users"):
            numbers = [v for t in texts for v in json.loads(t).values() if isinstance(v, float)]
            assert all(map(math.isfinite, numbers)), name
        # The victims' rows are most of the text, and slow to parse.
        rows = [(json.loads(t), t) for t in texts if "United States" in t or not VICTIM.search(t)]
        found[name] = sorted(
            text
            for row, text in rows
            if row.get("user_pseudo_id") in users or row.get("country") == "United States"
        )
    return {name: rows for name, rows in found.items() if rows}


@pytest.mark.slow
def test_extreme_values_fail_no_day_and_leave_other_users_alone(with_every_option):
    pipeline = with_every_option
    days = {number: mixed_day(number) for number in (1, 2, 3, 4)}
    users = {user for table in days.values() for user in table["user_pseudo_id"].to_pylist()}
    users.discard(None)
    parameters = parameters_read(pipeline)
    assert {"engagement_time_msec", "gclid", "price", "sent_at", "plan"} < set(parameters)
    shares = deal(parameters)
    before = rows_of(pipeline, users)
    assert {"sessions", "users", "transactions", "channels_daily"} < before.keys()

    bad = victims(2, shares)
    again = pa.concat_tables([bad, days[2]], promote_options="permissive")
    pipeline.runtime.play(*read_exports([write(pipeline.project, 2, again)], print))
    today = write(pipeline.project, 5, victims(5, shares), "events_intraday_20240305.parquet")
    pipeline.runtime.play(*read_exports([today], print))

    assert pipeline.runtime.failures() == []
    after = rows_of(pipeline, users)
    for name, rows in before.items():
        assert after[name] == rows, name
    counts = "SELECT event_date, COUNT(*) FROM events_live GROUP BY 1"
    assert dict(pipeline.rows(counts)) == {
        day(number): len(days.get(number, ())) + len(bad) * (number in (2, 5))
        for number in (1, 2, 3, 4, 5)
    }
    warned = {name for (name,) in pipeline.rows("SELECT check_name FROM warnings")}
    assert {"bad event_timestamp", "bad engagement_time_msec", "bad value"} < warned
