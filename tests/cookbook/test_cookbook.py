"""Each query of docs/cookbook.md gives what plain Python works out from the raw events."""

import json
import re
from datetime import UTC, date, datetime, timedelta
from functools import reduce
from urllib.parse import parse_qsl, urlsplit

import pyarrow.parquet as pq
import pytest
from ruamel.yaml import YAML

from ga4flow.engine import TableCatalog, identifier
from ga4flow.engine.resolved import replay
from ga4flow.generator import Site
from ga4flow.local.files.exports import read_exports
from ga4flow.local.query import query_property
from ga4flow.local.runtime import Runtime
from ga4flow.local.warehouse import Warehouse
from ga4flow_pipeline.config import read_config
from ga4flow_pipeline.messages import SWEEP_TAG
from ga4flow_pipeline.model_settings.core_models import CoreModels
from tests.conftest import REPOSITORY
from tests.cookbook.answers import ANSWERS
from tests.cookbook.costs import write_samples
from tests.cookbook.events import grouped
from tests.cookbook.sales import order_id
from tests.cookbook.shop import Shop
from tests.pipeline import CONFIG, copy_project, make_project, without_later_models

pytestmark = pytest.mark.slow

PAGE = (REPOSITORY / "docs/cookbook.md").read_text()
RECIPES = {int(n): text for n, text in re.findall(r"^### (\d+)\.(.*?)(?=^#|\Z)", PAGE, re.S | re.M)}
REPORTS = "ga4_reports_shop"
OTHER_DATASETS = {5: "ga4_rollup", 27: "ga4_shop"}


def days(first, count):
    return [first + timedelta(number) for number in range(count)]


# A week of October, whose users are 90 days old in January. With this seed one of them buys then.
HISTORIES = {
    "shop": (Site(6, 800), days(date(2025, 10, 13), 7) + days(date(2026, 1, 5), 14)),
    "outlet": (Site(7, 800), days(date(2026, 1, 5), 1)),
}


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.S)


def joined(one, other):
    """Puts two recipes' settings together, as the page tells its reader to."""
    if isinstance(one, dict):
        return one | {key: joined(one.get(key), value) for key, value in other.items()}
    return one + other if isinstance(one, list) else other


def sweep(runtime):
    runtime.handlers.publish(runtime.property, [SWEEP_TAG])
    runtime.drain()


def build(folder):
    settings = reduce(joined, map(YAML(typ="safe").load, [CONFIG, *blocks(PAGE, "yaml")]))
    # Only the roll-up reads the second property, so it builds nothing else.
    needed = {"rollup", "channels_daily", "sessions", "session_days", "touches", "commerce_events"}
    unneeded = CoreModels.model_fields.keys() - needed
    settings["properties"]["outlet"]["core_models"] = dict.fromkeys(sorted(unneeded), False)
    file = make_project(folder) / "ga4flow.yaml"
    # Costs begin before the export's January, and end after it.
    samples = write_samples(folder, days(date(2026, 1, 3), 18))
    file.write_text(json.dumps(settings | {"samples": samples}))
    now = datetime(2026, 2, 1, tzinfo=UTC)
    with Warehouse.open(folder / "ga4flow.duckdb") as warehouse:
        for name, (site, dates) in HISTORIES.items():
            runtime = Runtime(warehouse, read_config(file), name, file, lambda: now)
            for export in read_exports([site.write(day, folder / name) for day in dates], print):
                runtime.store(export)
            if dates[0].month != dates[-1].month:
                # A backfill takes a run for each month, and the later models need only one.
                with without_later_models(folder):
                    sweep(runtime)
            sweep(runtime)
            assert runtime.failures() == []


@pytest.fixture(scope="module")
def built(build_once, tmp_path_factory):
    return copy_project(build_once("cookbook", build), tmp_path_factory.mktemp("cookbook"))


@pytest.fixture(scope="module")
def warehouse(built):
    with Warehouse.open(built / "ga4flow.duckdb", create=False) as opened:
        yield opened


@pytest.fixture(scope="module")
def shop(built):
    def exports(name):
        return map(pq.read_table, (built / name).glob("*.parquet"))

    return Shop(exports("shop"), others={"outlet": Shop(exports("outlet"))})


def unmatched(rows, others):
    """Returns the rows that are not among the others, to within the rounding of amounts."""

    def labels(row):
        return tuple(value for value in row if isinstance(value, str | date))

    alike = grouped(others, labels)
    return [row for row in rows if pytest.approx(row, abs=1e-4) not in alike.get(labels(row), [])]


def test_every_question_has_a_recipe():
    assert list(RECIPES) == sorted(ANSWERS) == list(range(1, 31))
    assert len(blocks(PAGE, "sql")) == len(RECIPES)


@pytest.mark.parametrize("number", RECIPES)
def test_a_query_reads_one_report_and_is_right(warehouse, shop, number):
    (sql,) = blocks(RECIPES[number], "sql")
    analyses = []
    replay(sql, TableCatalog(warehouse.connection), None, analyses.append)
    (table,) = analyses[0].tables
    assert table.dataset == OTHER_DATASETS.get(number, REPORTS)

    result = query_property(warehouse, "shop", sql)
    rows, expected = list(result), ANSWERS[number](shop)
    assert (unmatched(rows, expected), unmatched(expected, rows)) == ([], [])
    assert len(rows) == len(expected)

    # Neither side is right by being empty.
    columns = dict(zip(result.columns, zip(*rows, strict=True), strict=True))
    assert [name for name, values in columns.items() if not any(values)] == []
    assert len(set(columns.values())) == len(columns)
    assert len(rows) > 1 or "GROUP BY" not in sql


def ids_of(event):
    url = urlsplit(event.params.get("page_location", ""))
    yield "user", event.user
    yield "sign-in", event.user_id
    yield "session", event.session_key and event.session_key.rpartition(".")[2]
    yield "transaction", order_id(event)
    for name, value in parse_qsl(url.query):
        yield "click", value if re.search("clid|clkid|braid|fat_id|srsltid", name) else None


def test_no_report_holds_an_id(warehouse, shop):
    ids = {(kind, id) for event in shop.all_events for kind, id in ids_of(event) if id}

    def kinds_in(dataset, table):
        rows = warehouse.rows(f"SELECT to_json(t) FROM {identifier(dataset, table)} AS t")
        text = " ".join({str(value) for (row,) in rows for value in json.loads(row).values()})
        return {kind for kind, id in ids if id in text}

    found = {name: kinds_in(REPORTS, name) for name in warehouse.relations(REPORTS)}
    assert found.keys() >= set(re.findall(rf"{REPORTS}\.(\w+)", PAGE))
    assert {name: kinds for name, kinds in found.items() if kinds} == {}
    # The same search does find each kind where it belongs.
    assert len(kinds_in("ga4_shop", "sessions") | kinds_in("ga4_shop", "transactions")) == 5
