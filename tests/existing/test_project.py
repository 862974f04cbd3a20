"""`shop` is a project as a team would have written it, with no word of ga4flow."""

import json
import shutil
from pathlib import Path

import pyarrow as pa
import pytest

from ga4flow.cost.billing import MINIMUM
from ga4flow.local.warehouse import Warehouse
from tests.existing.conftest import TABLE, play, rows
from tests.pipeline import CONFIG, edit, event, ga4flow, make_small_project, write

SHOP = Path(__file__).with_name("shop")


def hit(number, user, total=None):
    params = {
        "page_location": "https://shop.example.com/cart",
        "page_referrer": f"https://www.{user}.co.uk/",
    }
    cart = {"cart": json.dumps({"total": total})} if total else {}
    return event(number, user, params=params | cart)


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    folder = tmp_path_factory.mktemp("played")
    shutil.copytree(SHOP, folder / "shop")
    for number, hits in enumerate(
        [[("ann", 5)], [("bob", 7), ("cy",)], [("ann",)], [("di", 1)]], 1
    ):
        write(folder / "exports", number, [hit(number, *row) for row in hits])
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        return folder, ga4flow("run", "--project", "shop", "exports")


@pytest.fixture
def shop(played, tmp_path, monkeypatch):
    """The project after four days, with a warehouse of the test's own."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(played[0] / "ga4flow.duckdb", tmp_path)
    return played[0] / "shop"


@pytest.mark.slow
def test_each_export_is_met_by_an_increment_on_the_next_morning(played, shop):
    assert rows("SELECT day, visitor, referrer, cart_total, loaded_on FROM hits ORDER BY 1, 2") == [
        ("2024-03-01", "ann", "ann.co.uk", 5, "2024-03-03"),
        ("2024-03-02", "bob", "bob.co.uk", 7, "2024-03-04"),
        ("2024-03-02", "cy", "cy.co.uk", None, "2024-03-04"),
        ("2024-03-03", "ann", "ann.co.uk", None, "2024-03-05"),
        ("2024-03-04", "di", "di.co.uk", 1, "2024-03-05"),
    ]
    assert rows("SELECT visitor, last_day FROM visitors ORDER BY 1") == [
        ("ann", "2024-03-03"),
        ("bob", "2024-03-02"),
        ("cy", "2024-03-02"),
        ("di", "2024-03-04"),
    ]
    assert rows("SELECT * FROM shards_seen ORDER BY 1") == [
        (f"events_2024030{number}", 5 - number) for number in range(1, 5)
    ]
    assert rows("SELECT * FROM carts") == [("shop.example.com", 13)]
    assert rows("SELECT CURRENT_DATE(), COUNT(*) FROM `events_*`") == [("2024-03-05", 5)]
    assert "pins @dataform/core 3.0.0" in played[1].stderr


@pytest.mark.slow
def test_a_reexport_runs_on_the_newest_morning_with_the_given_tags_and_vars(shop):
    file = write(Path(), 3, [hit(3, "eve", 2)])
    ga4flow("run", "--project", shop, file, "--tag", "daily", "--var", "currency_rate=10")
    assert rows(
        "SELECT visitor, cart_total, loaded_on FROM hits WHERE day > '2024-03-02' ORDER BY 1"
    ) == [
        ("di", 10, "2024-03-05"),
        ("eve", 20, "2024-03-05"),
    ]
    assert rows("SELECT total FROM carts") == [(13,)]


@pytest.mark.slow
def test_a_full_refresh_needs_no_file_and_spares_what_is_protected(shop):
    with Warehouse.open(Path("ga4flow.duckdb")) as warehouse:
        warehouse.rows("INSERT INTO web.visitors (visitor) VALUES ('stale')")
    ga4flow("run", "--project", shop, "--full-refresh")
    assert rows("SELECT COUNT(*) FROM visitors") == [(4,)]
    assert rows("SELECT MIN(loaded_on) FROM hits") == [("2024-03-03",)]


@pytest.mark.slow
def test_the_bill_follows_the_scripts_variables(shop):
    bill = json.loads(ga4flow("cost", "--project", shop, "--format", "json").stdout)
    actions = {each["name"]: each for each in bill["actions"]}
    assert [name for name in actions["web.hits"]["tables"] if "events" in name] == [
        "analytics_999.events_20240303",
        "analytics_999.events_20240304",
    ]
    # Its look-up, the IF, the DELETE, and two shards.
    assert actions["web.hits"]["billed_bytes"] == 5 * MINIMUM
    assert actions["web.hits"]["grows_with"] == []
    assert actions["web.carts"]["grows_with"] == ["web.hits"]
    assert bill["month"]["billed_bytes"] == 30 * bill["billed_bytes"]
    assert "web.carts costs more every day" in ga4flow("cost").stdout


def test_a_month_scales_each_read_by_the_days_that_it_will_span(make):
    events = "SELECT event_timestamp FROM `analytics_1.events_*` WHERE _TABLE_SUFFIX >= "
    make(
        week=TABLE + events + "FORMAT_DATE('%Y%m%d', CURRENT_DATE() - 7)",
        of_week=TABLE + 'SELECT MAX(event_timestamp) AS t FROM ${ref("week")}',
        since=TABLE + events + "'20240101'",
    )
    play(1, 2)
    options = ("--events-per-day", 2**27, "--history-days", 100, "--format", "json")
    bill = json.loads(ga4flow("cost", *options).stdout)
    assert [each["name"] for each in bill["actions"] if each["grows_with"]] == ["d.since"]
    # A day of one INT64 column is 1 GiB.
    assert bill["month"]["billed_bytes"] == 30 * ((7 + 7 + 100) * 2**30 + 3 * MINIMUM)
    assert bill["month"]["stored_bytes"] == pytest.approx((7 + 100) * 2**30, rel=0.2)


def test_check_passes_it_and_finds_a_mistake_in_it(tmp_path):
    assert ga4flow("check", "--project", SHOP).stdout == "No errors. Type-checked 5 models.\n"
    shutil.copytree(SHOP, tmp_path / "shop")
    edit(tmp_path / "shop/definitions/hits.sqlx", "WHERE day >= since;", "WHERE dya >= since;")
    edit(tmp_path / "shop/definitions/carts.sql", "cart_total", "total")
    first, second, *_ = ga4flow("check", "--project", tmp_path / "shop", exit_code=1).stdout.split(
        "\n"
    )
    assert "carts.sql:1: Unrecognized name: total" in first
    assert "hits.sqlx:15: Unrecognized name: dya" in second


def test_javascript_and_a_shards_var_follow_the_day_and_old_files_get_new_columns(make):
    make(
        {"vars": {"SHARD": "events_20200101"}, "useRunCache": False},
        a='config { type: "incremental" }\n'
        "SELECT '${new Date().toISOString().slice(0, 10)}' AS compiled_on, event_date, "
        "collected_traffic_source.gclid FROM analytics_1.${dataform.projectConfig.vars.SHARD}",
    )
    old = pa.Table.from_pylist([event(1)])
    ga4flow("run", "--project", "p", write(Path(), 1, old), write(Path(), 2, [event(2)]))
    assert rows("SELECT * FROM a ORDER BY 1") == [
        ("2024-03-02", "20240301", None),
        ("2024-03-03", "20240302", None),
    ]


def test_with_several_exports_it_asks_which_and_leaves_the_others_empty(make):
    shards = ("analytics_1.events_*", "raw.events_*", "raw.events_intraday_*")
    make(a=TABLE + " UNION ALL ".join(f"SELECT '{s}' s, COUNT(*) n FROM `{s}`" for s in shards))
    assert "analytics_1, raw. Say with --dataset" in play(1, exit_code=1).stderr
    assert not Path("ga4flow.duckdb").exists()
    play(1, 2, options=("--dataset", "raw", "--today", "2024-06-01"))
    assert dict(rows("SELECT * FROM a")) == dict(zip(shards, (0, 2, 0), strict=True))
    assert rows("SELECT CURRENT_DATE()") == [("2024-06-01",)]


def test_a_project_that_names_no_export_runs_all_the_same(make):
    make(a=TABLE + "SELECT 1 AS n")
    assert "the files go into analytics_0" in play(1).stderr
    assert rows("SELECT n FROM a") == [(1,)]


@pytest.mark.slow
def test_a_failure_is_said_once_and_a_file_stands_in_for_another_table(make):
    make(
        costs='config { type: "declaration", schema: "ads" }',
        a=TABLE + 'SELECT cost, event_date FROM ${ref("costs")}, `analytics_1.events_*`',
        c=TABLE + "SELECT _TABLE_SUFFIX AS day FROM `ads.clicks_*`",
        b=TABLE + 'SELECT SUM(cost) AS cost FROM ${ref("a")}',
    )
    result = play(1, 2, exit_code=1)
    assert result.stderr.count("p/definitions/a.sqlx:2: ") == 1
    assert "--table" in result.stderr
    assert "skipped" in result.stdout
    status = ("status", "--warehouse", "ga4flow.duckdb")
    assert "definitions/a.sqlx:2: " in ga4flow(*status, exit_code=1).stdout
    ga4flow("report")
    assert "d.a failed" in Path("ga4flow.report.html").read_text("utf-8")
    Path("costs.csv").write_text("cost\n1.5\n")
    tables = ("--table", "costs=costs.csv", "--table", "ads.clicks_*=costs.csv")
    assert "3 models" in ga4flow("check", "--project", "p", *tables).stdout
    ga4flow("run", "--project", "p", *tables)
    assert rows("SELECT * FROM c") == [("20240302",)]
    assert rows("SELECT * FROM b") == [(3,)]
    (project,) = json.loads(ga4flow(*status, "--format", "json").stdout)["projects"]
    assert (project["last_run"], project["events"], project["failures"]) == ("2024-03-03", 2, {})


@pytest.mark.slow
def test_it_runs_once_a_morning_in_whatever_order_the_files_come(make):
    make(
        a='config { type: "incremental" }\nSELECT event_date FROM `analytics_1.events_*` '
        "WHERE _TABLE_SUFFIX = FORMAT_DATE('%Y%m%d', CURRENT_DATE() - 1)"
    )
    today = write(Path(), 3, [event(3)], "events_intraday_20240303.json")
    assert "already run" not in play(2, 1, options=[today]).stderr
    assert rows("SELECT * FROM a ORDER BY 1") == [("20240301",), ("20240302",)]
    assert "the same rows again to d.a" in play(1, 2).stderr
    assert rows("SELECT COUNT(*) FROM a") == [(3,)]


@pytest.mark.slow
def test_schema_changes_and_overwritten_partitions(make):
    model = """config {
      type: "incremental", onSchemaChange: "EXTEND", incrementalStrategy: "insert_overwrite",
      bigquery: { partitionBy: "day" }
    }
    pre_operations { DECLARE since DEFAULT CURRENT_DATE() - 2 }
    SELECT PARSE_DATE('%Y%m%d', event_date) AS day, 1 AS n FROM `analytics_1.events_*`
    WHERE _TABLE_SUFFIX >= FORMAT_DATE('%Y%m%d', since)"""
    make(a=model)
    play(1, 2)
    make(a=model.replace("1 AS n", "1 AS n, 2 AS m"))
    play(3)
    assert rows("SELECT m FROM a ORDER BY day") == [(None,), (2,), (2,)]
    make(a=model)
    assert "EXTEND, which does not allow the change to m" in play(4, exit_code=1).stderr


def test_packages_are_loaded_once_they_are_installed(make):
    make(a=TABLE + 'SELECT ${require("answers").one} + ${require("index")} AS n')
    Path("p/index.js").write_text("module.exports = 2;")
    Path("p/package.json").write_text(
        '{"dependencies": {"answers": "1", "@dataform/core": "2.9.0"}}'
    )
    assert "not installed: answers. Run `npm install`" in play(1, exit_code=1).stderr
    package = Path("p/node_modules/answers")
    (package / "lib").mkdir(parents=True)
    (package / "package.json").write_text('{"main": "lib/main.js"}')
    (package / "lib/main.js").write_text('module.exports = { one: require("./one") };')
    (package / "lib/one.json").write_text("1")
    assert "pins @dataform/core 2.9.0" in play(1, options=("--dataset", "analytics_1")).stderr
    assert rows("SELECT * FROM a") == [(3,)]


@pytest.mark.slow
def test_a_project_and_a_property_share_a_warehouse_but_no_dataset(make):
    watched = "watched_tables: {costs: {table: ads.costs, tags: [analytics_111]}}\n"
    make_small_project(Path(), CONFIG + watched)
    Path("costs.csv").write_text("cost\n2\n")
    file = write(Path(), 1, [event(1), event(1, "u2")])
    ga4flow("run", file, "--table", "costs=costs.csv")
    make(sessions=TABLE + "SELECT event_name FROM `analytics_111.events_*`")
    assert "analytics_111 belongs to the property shop" in play(1, exit_code=1).stderr
    make(
        sessions=TABLE + "SELECT event_name FROM `analytics_2.events_*`",
        wipe='config { type: "operations" }\nDROP TABLE ga4_shop.sessions',
    )
    assert "ga4_shop belongs to the property shop" in play(1, exit_code=1).stderr
    Path("p/definitions/wipe.sqlx").unlink()
    refusal = play(1, options=("--table", "ads.costs=costs.csv"), exit_code=1).stderr
    assert "ads belongs to the property shop" in refusal
    play(1)
    assert rows("SELECT SUM(cost) FROM sessions, costs") == [(4,)]
    assert rows("SELECT COUNT(*) FROM sessions", "--project", "p") == [(1,)]
    Path("ga4flow.yaml").write_text(CONFIG + "  blog: {dataset: analytics_2}\n")
    refusal = ga4flow("run", file, "--property", "blog", exit_code=1).stderr
    assert "analytics_2 belongs to the project" in refusal


@pytest.mark.parametrize(
    ("arguments", "exit_code", "message"),
    [
        (["run", "--project", SHOP, "--tag", "dayly"], 1, "Use one of: daily, report"),
        (["run", "--project", SHOP, "--var", "rate"], 2, "NAME=VALUE"),
        (["run", "--project", SHOP, "--property", "shop"], 2, "not --project"),
        (["run", "--project", SHOP], 1, "no warehouse at ga4flow.duckdb yet. Name the export"),
        (["run", "file.json", "--full-refresh"], 2, "needs --project"),
        (["run"], 2, "Name the export files"),
        (["check", "--project", SHOP.parent], 1, f"Try --project {SHOP}"),
    ],
)
def test_a_mistaken_command_says_what_to_do(make, arguments, exit_code, message):
    assert message in ga4flow(*arguments, exit_code=exit_code).stderr
    assert not Path("ga4flow.duckdb").exists()
