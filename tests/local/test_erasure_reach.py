"""A forgotten user and an expired day leave every table that comes from the export."""

import json
from base64 import b64decode
from contextlib import contextmanager

import pytest

from ga4flow.engine import Engine, identifier
from ga4flow.local.run_log import logged_runs
from ga4flow.steering.status import examine
from ga4flow.steering.targets import Target
from ga4flow_pipeline.coordinator import controls, erasure
from ga4flow_pipeline.coordinator.scrubbing import decode_targets
from tests.pipeline import CONFIG, add_model, day, event, ga4flow, open_pipeline, write

pytestmark = pytest.mark.slow

DATASET = "analytics_111"
LOCAL = ("--warehouse", "ga4flow.duckdb")
COLUMNS = "event_date, user_pseudo_id, event_name"
EVENTS = f'SELECT {COLUMNS} FROM ${{ref("events")}}'
STORED = f'SELECT {COLUMNS} FROM ${{ref("base_events")}}'
SHARD = f"SELECT {COLUMNS} FROM ${{ref(dataform.projectConfig.vars.GA4_TABLE)}}"
EXPORT = f'SELECT {COLUMNS} FROM ${{ref("events_*")}} WHERE _TABLE_SUFFIX LIKE "2%"'
NEWER = "${when(incremental(), `WHERE event_date > (SELECT MAX(event_date) FROM ${self()})`)}"
LOG = "`acme-analytics.ga4_shop.log`"
COSTS = "SELECT DATE '2020-01-01' AS date, 'leaver' AS user_id, 5 AS cost"


def model(type, sql, settings="", tag="ga4.dailyTag"):
    return f'config {{ type: "{type}", tags: [{tag}], {settings} }}\n{sql}'


def by_day(sql, settings=""):
    script = f"""js {{ const days = ga4.changedDays(ctx, "event_date"); }}
        pre_operations {{ ${{days.begin}} }}
        {sql} WHERE ${{days.filter}}
        post_operations {{ ${{days.commit}} }}"""
    return model("incremental", script, settings)


MODELS = {
    "on_store": by_day(STORED),
    "unreferenced": model("table", f"SELECT {COLUMNS} FROM ga4_shop.base_events", tag="'weekly'"),
    "newer": model("incremental", f"{EVENTS} {NEWER}"),
    "undated": model(
        "incremental",
        'SELECT user_pseudo_id AS who, MIN(event_name) AS name FROM ${ref("events")} GROUP BY 1',
        'uniqueKey: ["who"]',
    ),
    "kept": model("incremental", f"{STORED} {NEWER}", "protected: true"),
    "after_kept": model("table", 'SELECT user_pseudo_id AS who, event_name FROM ${ref("kept")}'),
    "on_export": model("table", EXPORT),
    "copier": model("incremental", SHARD),
    "after_copier": model(
        "table", 'SELECT STRUCT(user_pseudo_id) AS u, event_date FROM ${ref("copier")}'
    ),
    "appender": model(
        "operations",
        f"""DECLARE id DEFAULT (SELECT MIN(user_pseudo_id) FROM ({SHARD}));
        CREATE TABLE IF NOT EXISTS {LOG} (event_date STRING, user_pseudo_id STRING, name STRING);
        INSERT INTO {LOG} {SHARD}""",
    ),
    "removed": model("table", EVENTS),
    "turned_off": model("table", EVENTS),
    "check": model(
        "assertion", f"{EVENTS} WHERE user_pseudo_id = 'lea' || 'ver' OR event_name LIKE '%_1'"
    ),
    # Only its order depends on the export.
    "costs": model(
        "incremental",
        f"-- not FROM ga4_shop.events\n{COSTS}",
        'protected: true, dependencies: ["events"]',
    ),
}
QUERY = f"""SELECT {COLUMNS} FROM `{{{{export}}}}.events_*`
WHERE _TABLE_SUFFIX = FORMAT_DATE('%Y%m%d', DATE_SUB(@run_date, INTERVAL 1 DAY))"""

FLAT = "scheduled_queries: {flat: {file: flat.sql}}\n"
SCRIPT = f"""CREATE TABLE IF NOT EXISTS `{{{{queries}}}}.appended` AS {QUERY} AND FALSE;
INSERT INTO `{{{{queries}}}}.appended` {QUERY}"""


def export(number):
    return [event(number, user, name=f"of_day_{number}") for user in ("leaver", "stays")]


def everything(pipeline):
    """Returns the text of each table that a listing finds, of the state and of the run log."""
    warehouse = pipeline.warehouse
    tables = warehouse.rows(
        "SELECT table_schema, table_name FROM information_schema.tables "
        "WHERE table_schema NOT LIKE 'analytics%' AND table_schema != '_ga4flow'"
    )
    found = {
        name: json.dumps(warehouse.rows(f"SELECT to_json(t) FROM {identifier(dataset, name)} t"))
        for dataset, name in tables
    }
    runs = logged_runs(warehouse, DATASET)
    variables = [b64decode(v) for r in runs for a in r.actions for v in a.transcript.values()]
    state = pipeline.runtime.services.states.read("shop")[0]
    return found | {"the state": state.decode(), "the run log": f"{runs} {variables}"}


def holders(pipeline, *texts):
    return {name for name, all in everything(pipeline).items() if any(t in all for t in texts)}


def status(pipeline):
    runtime = pipeline.runtime
    return examine(Target(runtime.handlers, runtime.coordinator, runtime))[0]


def forget(pipeline, *ids):
    pipeline.runtime.coordinator.update(lambda state: erasure.forget(state, ids))
    pipeline.sweep()


def scrubs(pipeline):
    return [each for run in pipeline.runs() for each in decode_targets(run.get("GA4_SCRUB", ""))]


def test_no_table_state_or_log_keeps_a_forgotten_user_or_an_expired_day(small_project):
    queries = "{flat: {file: flat.sql}, own: {file: own.sql, script: true}}"
    settings = f"privacy: {{retention_days: 306}}\nscheduled_queries: {queries}\n"
    (small_project / "own.sql").write_text(SCRIPT)
    (small_project / "ga4flow.yaml").write_text(CONFIG + settings)
    (small_project / "flat.sql").write_text(QUERY)
    for name, text in MODELS.items():
        add_model(small_project, name, text)
    with open_pipeline(small_project, is_last=True) as pipeline:
        pipeline.store(1, export(1))
        pipeline.store(2, export(2))
        pipeline.sweep()
        pipeline.runtime.handlers.publish(pipeline.runtime.property, ["weekly"])
        pipeline.runtime.drain()
        Engine(pipeline.warehouse.connection).run(
            f"""CREATE TABLE ga4_shop.backup AS SELECT {COLUMNS} FROM ga4_shop.events;
            CREATE TABLE ga4_shop.by_hand AS {COSTS}"""
        )
        (small_project / "dataform/definitions/custom/removed.sqlx").unlink()
        add_model(small_project, "turned_off", model("table", EVENTS, "disabled: true"))
        lookups = {"costs", "by_hand"}
        filled = holders(pipeline, "stays")
        assert filled >= MODELS.keys() - {"appender", "costs"} | {
            "log",
            "flat_20240301",
            "appended",
            "backup",
        }
        assert holders(pipeline, "leaver") >= filled | {"the state"}

        forget(pipeline, "leaver")
        assert holders(pipeline, "leaver") == lookups
        assert holders(pipeline, "stays") >= filled - {"the run log"}
        assert "the state" in holders(pipeline, "of_day_1")

        # Day 1 expires, while the export still has it, and day 3 has the user again.
        pipeline.now += day(1) - day(0)
        pipeline.play(3, export(3))
        assert holders(pipeline, "leaver", "of_day_1") == lookups
        assert holders(pipeline, str(day(1)), f"{day(1):%Y%m%d}") <= {"the state", "the run log"}
        assert holders(pipeline, "of_day_2") >= {"kept", "log", "removed", "backup", "undated"}
        assert holders(pipeline, "2020-01-01") == lookups
        assert (status(pipeline).erasure_pending, pipeline.runtime.failures()) == (False, [])

        # A new day's look for the user covers only the days around it, and no core table at all.
        last = {target.table: target for target in scrubs(pipeline) if target.ids}
        assert last["ga4_shop.copier"].within == ("20240229", "20240306")
        assert not {target.table for target in scrubs(pipeline)} & {"ga4_shop.sessions"}


def test_what_nothing_reaches_stays_open_until_it_is_dropped_or_accepted(small_project):
    renamed = 'SELECT user_pseudo_id AS who FROM ${ref("events")}'
    add_model(small_project, "renamed", model("incremental", renamed, "protected: true"))
    add_model(small_project, "window", model("view", EXPORT))
    ga4flow("run", write(small_project, 1, export(1)))

    def shown():
        result = ga4flow("status", "--format", "json", *LOCAL, exit_code=1)
        (found,) = json.loads(result.stdout)["properties"]
        return found["erasure_pending"], [each["action"] for each in found["incidents"]]

    ga4flow("forget", "leaver", *LOCAL, exit_code=1)
    assert shown() == (True, ["ga4_shop.renamed", "ga4_shop.window"])
    assert "Use one of" in ga4flow("accept", "sessions", *LOCAL, exit_code=1).stderr
    ga4flow("accept", "renamed", *LOCAL, exit_code=1)
    assert shown() == (True, ["ga4_shop.window"])

    (small_project / "dataform/definitions/custom/window.sqlx").unlink()
    with open_pipeline(small_project) as pipeline:
        pipeline.sweep()
        assert status(pipeline).erasure_pending
        pipeline.warehouse.rows("DROP VIEW ga4_shop.window")
        pipeline.sweep()
        found = status(pipeline)
        assert (found.erasure_pending, found.accepted_tables) == (False, ["ga4_shop.renamed"])


def test_an_erasure_is_pending_until_the_rebuilds_behind_it_succeed(small_pipeline):
    pipeline, run = small_pipeline, Engine(small_pipeline.warehouse.connection).run
    run("CREATE SCHEMA other; CREATE TABLE other.divisor AS SELECT 1 AS n")
    sql = f"SELECT *, 1 / (SELECT n FROM other.divisor) AS share FROM ({EVENTS})"
    add_model(pipeline.project, "fragile", model("table", sql))
    pipeline.play(1, export(1))
    assert scrubs(pipeline) == []

    run("UPDATE other.divisor SET n = 0 WHERE TRUE")
    forget(pipeline, "leaver")
    assert (status(pipeline).erasure_pending, holders(pipeline, "leaver")) == (True, {"fragile"})

    run("UPDATE other.divisor SET n = 1 WHERE TRUE")
    pipeline.sweep(minutes=10)
    assert (status(pipeline).erasure_pending, holders(pipeline, "leaver")) == (False, set())


def test_nothing_loads_while_the_list_of_forgotten_users_is_gone(small_pipeline):
    pipeline, rows = small_pipeline, small_pipeline.warehouse.rows
    coordinator = pipeline.runtime.coordinator
    pipeline.play(1, export(1))
    forget(pipeline, "leaver")
    runs = len(pipeline.runs())

    for damage in (
        "DELETE FROM ga4_shop.forgotten_users",
        "DROP TABLE ga4_shop.forgotten_users",
        "DELETE FROM _ga4flow.states",
    ):
        rows(damage)
        pipeline.play(2, export(2))
        assert [alert.action for alert in pipeline.runtime.failures()] == [
            "ga4_shop.forgotten_users"
        ]
        assert (len(pipeline.runs()), status(pipeline).erasure_pending) == (runs, True)

    forget(pipeline, "leaver")
    coordinator.update(
        lambda state: erasure.accept_tables(state, ["forgotten_users"], coordinator.property)
    )
    pipeline.sweep()
    assert (holders(pipeline, "leaver"), pipeline.runtime.failures()) == (set(), [])
    assert "events" in holders(pipeline, "of_day_2")


def test_a_new_rule_rebuilds_each_table_once_and_a_reader_of_the_store_after_it(small_project):
    sql = 'SELECT event_date, page_location FROM ${ref("base_events")}'
    add_model(small_project, "on_store", by_day(sql))
    with open_pipeline(small_project) as pipeline:
        pipeline.play(1, [event(1, params={"page_location": "https://a.example/?token=s3cret"})])
        assert "on_store" in holders(pipeline, "s3cret")
    (small_project / "ga4flow.yaml").write_text(CONFIG + "privacy: {url_params: [token]}\n")
    with open_pipeline(small_project) as pipeline:
        pipeline.sweep()
        assert status(pipeline).erasure_pending
        pipeline.runtime.coordinator.update(controls.approve)
        pipeline.sweep()
        assert (holders(pipeline, "s3cret"), status(pipeline).erasure_pending) == (set(), False)
        assert [each.name for each in logged_runs(pipeline.warehouse, DATASET)[0].actions] == [
            "ga4_shop.on_store"
        ]


def test_a_table_that_a_new_rule_passes_by_is_named_until_it_is_accepted_or_mended(small_project):
    pages = 'SELECT event_date, page_location FROM ${ref("base_events")}'
    raw = "SELECT TO_JSON_STRING(event_params) AS params FROM ${ref('events_*')}"
    add_model(small_project, "kept", by_day(pages, 'protected: true, schema: "unlisted"'))
    add_model(small_project, "no_text", by_day(STORED, "protected: true"))
    add_model(small_project, "raw", model("table", raw))
    (small_project / "flat.sql").write_text(QUERY.replace(COLUMNS, "event_params"))
    secret = [event(1, params={"page_location": "https://a.example/?token=s3cret"})]

    @contextmanager
    def approved(names):
        rules = f"privacy: {{url_params: [{names}]}}\n"
        (small_project / "ga4flow.yaml").write_text(CONFIG + FLAT + rules)
        with open_pipeline(small_project) as pipeline:
            pipeline.sweep()
            pipeline.runtime.coordinator.update(controls.approve)
            pipeline.sweep()
            yield pipeline

    def named():
        return {alert.action.partition(".")[2] for alert in pipeline.runtime.failures()}

    with approved("other") as pipeline:
        pipeline.play(1, secret)
        assert named() == {"raw", "flat_*"}
        coordinator = pipeline.runtime.coordinator
        coordinator.update(lambda s: erasure.accept_tables(s, ["flat_*"], coordinator.property))
        add_model(small_project, "raw", model("table", pages))
        pipeline.play(2, export(2))
        assert (named(), status(pipeline).erasure_pending) == (set(), False)
    with approved("other, token") as pipeline:
        assert holders(pipeline, "s3cret") == {"kept", "flat_20240301"}
        assert (named(), status(pipeline).erasure_pending) == ({"kept", "flat_*"}, True)


def test_retention_trusts_neither_a_month_nor_a_date_that_it_cannot_read(small_project):
    months = f"SELECT DATE_TRUNC(event_date, MONTH) AS date, COUNT(*) n FROM ({EVENTS}) GROUP BY 1"
    slashes = f"SELECT FORMAT_DATE('%d/%m/%Y', event_date) AS event_date FROM ({EVENTS})"
    add_model(small_project, "months", model("table", months, tag="'weekly'"))
    add_model(small_project, "slashes", model("incremental", slashes, "protected: true"))
    (small_project / "ga4flow.yaml").write_text(CONFIG + "privacy: {retention_days: 306}\n")
    with open_pipeline(small_project) as pipeline:
        pipeline.store(1, export(1))
        pipeline.play(2, export(2))
        pipeline.runtime.handlers.publish(pipeline.runtime.property, ["weekly"])
        pipeline.runtime.drain()
        pipeline.sweep(days=1)
        (alert,) = pipeline.runtime.failures()
        assert "ga4_shop.slashes: Its event_date is not written as" in alert.cause
        assert status(pipeline).erasure_pending

        coordinator = pipeline.runtime.coordinator
        coordinator.update(lambda s: erasure.accept_tables(s, ["slashes"], coordinator.property))
        pipeline.sweep(hours=2)
        assert pipeline.rows("SELECT * FROM months") == [(day(1), 2)]
        assert (status(pipeline).erasure_pending, pipeline.runtime.failures()) == (False, [])


def test_the_tables_of_a_query_are_reached_after_it_has_left_the_config(small_project):
    (small_project / "flat.sql").write_text(QUERY)
    (small_project / "ga4flow.yaml").write_text(CONFIG + FLAT)
    with open_pipeline(small_project) as pipeline:
        pipeline.play(1, export(1))
    (small_project / "ga4flow.yaml").write_text(CONFIG)
    with open_pipeline(small_project) as pipeline:
        assert "flat_20240301" in holders(pipeline, "leaver")
        forget(pipeline, "leaver")
        assert holders(pipeline, "leaver") == set()


def test_with_no_models_a_retention_period_says_what_it_cannot_reach(small_project):
    settings = "models: false\nprivacy: {retention_days: 5000}\n"
    (small_project / "flat.sql").write_text(QUERY)
    (small_project / "ga4flow.yaml").write_text(CONFIG + FLAT + settings)
    result = ga4flow("run", write(small_project, 1, export(1)), exit_code=1)
    assert "ga4flow accept 'ga4_queries_shop.*'" in result.output
    ga4flow("accept", "ga4_queries_shop.*", *LOCAL)
    ga4flow("status", *LOCAL)
