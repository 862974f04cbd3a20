import json

import pytest

from ga4flow.diff.frequency import _ticks
from tests.diff.repository import DAILY, SMALL, STORE, by_name, diff, model
from tests.pipeline import event, ga4flow, write

pytestmark = pytest.mark.slow

DOUBLED = DAILY.replace("COUNT(*)", "2 * COUNT(*)")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_an_edit_and_a_new_model(repository, monkeypatch):
    repository.write(daily=DOUBLED)
    repository.git("add", "--all")
    repository.write(
        videos=model("""SELECT * FROM ${ref("daily")} WHERE event_name = 'video_start'""", "view"),
        people=model('SELECT COUNT(DISTINCT user_pseudo_id) AS n FROM ${ref("base_events")}'),
        few=model(
            """SELECT 'too many' AS why FROM ${ref("total")} WHERE events > 0""", "assertion"
        ),
    )
    untouched = contents(repository.root)
    (result,) = diff()["results"]
    assert contents(repository.root) == untouched

    tables, events = by_name(result["tables"]), result["data"]["events"]
    statuses = {name: table["status"] for name, table in tables.items()}
    assert statuses == {
        "daily": "changed",
        "total": "changed",
        "videos": "added",
        "people": "added",
    }
    daily = tables["daily"]
    assert daily["key"] == ["event_date", "event_name"]
    assert daily["rows_changed"] == daily["rows_before"] == daily["rows_after"] > 0
    for table in (daily, tables["total"]):
        (column,) = table["columns"]
        assert (column["total_before"], column["total_after"]) == (events, 2 * events)
    assert result["deploy"]["rebuilt"] == ["ga4_shop.daily", "ga4_shop.total"]
    people = by_name(result["bill"]["models"])["people"]["after"]
    assert people["grows_with"] == ["ga4_shop.base_events"]
    assert people["month_bytes"] == 30 * people["run_bytes"]
    # `daily` reads at least the 8-byte date of every event.
    assert result["bill"]["rebuild_bytes"] > 8 * 100_000 * 365

    # The commit is not built again, and nor is the export read or even made.
    monkeypatch.delattr("ga4flow.diff.builds.Build.load")
    text = ga4flow("diff", *SMALL).stdout
    assert "Checks that newly fail" in text
    assert "expected zero rows. too many" in text
    assert "nothing is known of their rows: videos." in text
    assert f"+{events} (+100.0%)" in text


def test_the_bill_is_that_of_ga4flow_cost_on_real_data(repository, tmp_path, cache):
    # The days lie in two months, so they take two loads.
    for number in (0, 1):
        write(tmp_path / "exports", number, [event(number, user) for user in ("ann", "bob")])
    ga4flow("run", tmp_path / "exports", "--warehouse", tmp_path / "w.duckdb")
    cost = ["cost", "--warehouse", tmp_path / "w.duckdb", "--format", "json"]
    cost += ["--re-exports", 0, "--rebuilds-per-year", 0, "--reads-per-day", 0]
    month = json.loads(ga4flow(*cost, "--events-per-day", 10**7).stdout)["month"]
    warehouse, cached = (tmp_path / "w.duckdb").read_bytes(), set(cache.iterdir())

    repository.write(
        total=model('SELECT user_pseudo_id, COUNT(*) AS n FROM ${ref("base_events")} GROUP BY 1'),
        named=model('SELECT user_pseudo_id FROM ${ref("base_events")}', "assertion"),
    )
    (result,) = diff("--warehouse", tmp_path / "w.duckdb", "--events-per-day", 10**7)["results"]
    before = result["bill"]["before"]
    assert before["month_bytes"] == month["billed_bytes"]
    assert before["month_usd"] == pytest.approx(month["total_usd"], abs=1e-4)
    assert (result["data"]["events"], by_name(result["tables"])["total"]["rows_after"]) == (4, 2)
    assert "ann" in by_name(result["troubles"])["named"]["cause"]

    repository.write(seen=model('SELECT user_pseudo_id FROM ${ref("base_events")}', "view"))
    posted = ga4flow("diff", "--data", tmp_path / "exports", "--days", 1, "--format", "markdown")
    assert "2 events on 1 day from 2024-03-01" in posted.stdout
    assert "`seen` | new | 2" in posted.stdout.replace(" |  |", " |")
    assert "ann" not in posted.stdout
    assert ((tmp_path / "w.duckdb").read_bytes(), set(cache.iterdir())) == (warehouse, cached)


def test_the_order_of_loads_makes_no_difference(repository, tmp_path):
    # It declares no reach, so it is out of date when February is loaded after March.
    running = DAILY.partition("SELECT")[0] + (
        "SELECT * FROM (SELECT event_date, COUNT(*) OVER (ORDER BY event_date) AS so_far "
        'FROM ${ref("base_events")}) WHERE ${days.filter} post_operations { ${days.commit} }'
    )
    repository.write(running=running)
    repository.commit()
    repository.write(running=running.replace("COUNT(*)", "COUNT(1)"))
    for number in (0, 1, 2):
        write(tmp_path / "exports", number, [event(number)])
    (result,) = diff("--data", tmp_path / "exports", "--days", 3)["results"]
    assert [(each["status"], each["rows_after"]) for each in result["tables"]] == [("same", 3)]


def test_a_failure_is_told_from_what_a_laptop_lacks(repository):
    (repository.project / "dataform/definitions/crm.js").write_text(
        'declare({schema: "crm", name: "people"});'
    )
    repository.write(
        customers=model('SELECT * FROM ${ref("people")}'),
        foreign=model("SELECT * FROM `elsewhere.sales.orders`"),
        places=model("SELECT ST_GEOGPOINT(1, 2) AS place"),
        follower=model('SELECT * FROM ${ref("places")}'),
    )
    (result,) = diff()["results"]
    kinds = {name: each["kind"] for name, each in by_name(result["troubles"]).items()}
    local = dict.fromkeys(["customers", "foreign", "places"], "not_local")
    assert kinds == local | {"follower": "skipped"}
    assert result["bill"]["before"] == result["bill"]["after"]

    repository.write(
        daily=DAILY.replace("${days.filter}", '${days.filter} ${when(incremental(), "AND oops")}'),
        typo=model("SELECT * FROM ga4_shop.dailly"),
        ratio=model('SELECT 1 / (events - events) AS r FROM ${ref("daily")}', "view"),
    )
    (result,) = diff(exit_code=1)["results"]
    failed = {n: t["cause"] for n, t in by_name(result["troubles"]).items() if t["kind"] == "fails"}
    assert failed.keys() == {"daily", "typo", "ratio"}
    assert failed["daily"] == "definitions/daily.sqlx:5: Unrecognized name: oops"
    assert failed["ratio"].startswith("definitions/ratio.sqlx: division by zero")


def test_either_side_may_not_compile_or_be_there(repository):
    repository.write(daily=model('SELECT * FROM ${ref("absent")}'))
    posted = ga4flow("diff", "--format", "markdown", exit_code=1).stdout
    assert "do not compile" in posted
    assert "definitions/daily.sqlx:2: There is no model or declaration named absent." in posted

    repository.commit()
    repository.write(daily=DAILY)
    repair = diff()
    assert "cannot be run, so only the working tree was" in repair["notes"][0]
    assert repair["results"][0]["deploy"] is None

    nothing = repository.git("commit-tree", "-m", "Empty", repository.git("mktree"))
    first = diff(nothing)
    assert "has no project here yet" in first["notes"][-1]
    (result,) = first["results"]
    assert [table["status"] for table in result["tables"]] == ["added"] * 3
    assert (len(result["deploy"]["added"]), result["bill"]["before"]) == (3, None)


def test_other_tags_and_several_properties(repository):
    triggers = """\
  blog: {dataset: analytics_222}
schedules: {weekly: {cron: "0 7 * * MON", tags: [weekly]}}
watched_tables: {ads: {table: ads.costs, tags: [ads], sample: costs.csv}}
"""
    (repository.project / "costs.csv").write_text("campaign,cost\nspring,40\n")
    (repository.project / "dataform/definitions/ads.js").write_text(
        'declare({schema: "ads", name: "costs"});'
    )
    weekly = model('SELECT 1 * MAX(events) AS most FROM ${ref("daily")}', tags='"weekly"')
    spend = model('SELECT campaign, 1 * cost AS cost FROM ${ref("costs")}', tags='"ads"')
    same = model('SELECT 1 * 0 AS zero FROM ${ref("daily")}', tags='"weekly"')
    repository.configure(triggers)
    repository.write(weekly=weekly, spend=spend, same=same)
    repository.commit()
    repository.write(restated=DAILY.replace("ga4.dailyTag", '"ads"'))

    repository.configure(triggers.replace("* * MON", "* * *"))
    edits = {"weekly": weekly, "spend": spend, "same": same}
    repository.write(**{name: text.replace("1 *", "3 *") for name, text in edits.items()})
    (result,) = diff()["results"]
    assert result["properties"] == ["shop", "blog"]
    tables = by_name(result["tables"])
    assert tables["spend"]["examples"][0]["after"] == {"cost": 120}
    (most,) = tables["weekly"]["columns"]
    assert most["total_after"] == 3 * most["total_before"] > 0
    prices = by_name(result["bill"]["models"])["weekly"]
    assert prices["after"]["month_bytes"] == pytest.approx(
        7 * prices["before"]["month_bytes"], 0.01
    )
    # A month of days in one run pays BigQuery's minimums once, and not for each day.
    restated = by_name(result["bill"]["models"])["restated"]["after"]
    assert 30 * restated["run_bytes"] < restated["month_bytes"] < 300 * restated["run_bytes"]
    assert "this data shows no difference: same." in ga4flow("diff", *SMALL).stdout


def test_a_new_sample_serves_the_new_model_that_reads_it(repository):
    (repository.project / "labels.csv").write_text("event_name,label\npage_view,Seen\n")
    repository.configure("samples: {labels: labels.csv}\n")
    joined = 'SELECT DISTINCT label FROM ${ref("daily")} JOIN ${ref("labels")} USING (event_name)'
    repository.write(labels='config { type: "declaration", schema: "sheets" }', seen=model(joined))
    (result,) = diff()["results"]
    (table,) = result["tables"]
    assert (table["name"], result["troubles"]) == ("ga4_shop.seen", [])
    assert [each["after"] for each in table["examples"]] == [{"label": "Seen"}]


def test_a_changed_store_is_compared_and_waits(repository):
    repository.write(base_events=STORE.replace("event_name,", "UPPER(event_name) AS event_name,"))
    (result,) = diff()["results"]
    statuses = {name: table["status"] for name, table in by_name(result["tables"]).items()}
    assert statuses == {"base_events": "changed", "daily": "changed", "total": "same"}
    assert result["deploy"]["held"] == ["ga4_shop.base_events"]


def test_a_config_in_a_folder_of_its_own_and_an_npm_package(repository):
    project = repository.project
    (project / "envs").mkdir()
    (project / "ga4flow.yaml").rename(project / "envs/staging.yaml")
    (repository.root / ".gitignore").write_text("node_modules\n")
    (project / "dataform/node_modules/rates").mkdir(parents=True)
    (project / "dataform/node_modules/rates/index.js").write_text("exports.vat = 20;")
    repository.write(vat=model('SELECT ${require("rates").vat} AS percent'))
    repository.commit()
    repository.write(vat=model('SELECT ${require("rates").vat} + 1 AS percent'))
    (result,) = diff("--config", "envs/staging.yaml")["results"]
    (example,) = by_name(result["tables"])["vat"]["examples"]
    assert (example["before"], example["after"]) == ({"percent": 20}, {"percent": 21})


def test_views_that_read_the_clock_or_call_a_function_that_python_computes(repository):
    recent = model(
        "SELECT event_date, CURRENT_TIMESTAMP() AS seen, FARM_FINGERPRINT(MIN(event_name)) AS h "
        "FROM ${ref('daily')} WHERE event_date >= CURRENT_DATE() - 1 GROUP BY 1",
        "view",
    )
    repository.write(recent=recent)
    repository.commit()
    repository.write(recent=recent.replace("- 1", "- 7"))
    (result,) = diff()["results"]
    assert result["troubles"] == []
    table = by_name(result["tables"])["recent"]
    assert (table["rows_before"], table["rows_added"], table["rows_changed"]) == (1, 1, 0)


def test_a_description_needs_no_run(repository):
    repository.write(daily=DAILY.replace("tags:", 'description: "Events by day.", tags:'))
    result = ga4flow("diff")
    assert ("no table changes" in result.stdout, result.stderr) == (True, "")


def test_what_a_deploy_does_beyond_the_rows_is_noted(repository):
    repository.configure("start_date: 2024-01-01\nprivacy: {retention_days: 400}\n")
    repository.commit()
    repository.configure("start_date: 2024-02-01\nprivacy: {retention_days: 500}\n")
    assert diff()["notes"] == []
    repository.configure("start_date: 2023-01-01\nprivacy: {retention_days: 90}\n")
    erases, loads = diff()["notes"]
    assert "erase stored history for good" in erases
    assert "also loads the days before 2024-01-01" in loads


@pytest.mark.parametrize(
    ("cron", "a_month"), [("0 7 * * *", 30), ("*/15 * * * *", 2880), ("0 0 1 * *", 12 * 30 / 365)]
)
def test_ticks_of_a_schedule(cron, a_month):
    assert _ticks(cron) == pytest.approx(a_month)


def test_email_addresses_are_masked_in_rows_and_in_messages(repository):
    address = "CONCAT('/to/jane', '%40example.com') AS page"
    repository.write(
        pages=model(f"SELECT {address}"), check=model(f"SELECT {address}", "assertion")
    )
    for format in ("markdown", "json"):
        output = ga4flow("diff", *SMALL, "--format", format).stdout
        assert (output.count("/to/(email)"), "jane" in output) == (2, False)
