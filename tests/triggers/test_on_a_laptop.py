"""Each pattern as its page describes it, from its triggering event to its rows."""

import base64
import json
import shutil
from datetime import UTC, datetime

import functions_framework
import pytest

from ga4flow.local.watched_tables import store_table
from ga4flow_pipeline.messages import RunRequest
from tests.conftest import REPOSITORY
from tests.manual import example
from tests.pipeline import (
    CONFIG,
    PAGES,
    add_model,
    day,
    event,
    ga4flow,
    only,
    open_pipeline,
    query,
    write,
)

pytestmark = pytest.mark.slow

EXAMPLES = REPOSITORY / "examples"
AD = {"page_location": "https://x.example/?utm_source=google&utm_medium=cpc&utm_campaign=Spring"}
AUTO_TAGGED = {
    "page_location": "https://x.example/?gclid=x",
    "source": "google",
    "medium": "organic",
}
LAST_CLICK = {
    "session_traffic_source_last_click": {"google_ads_campaign": {"campaign_name": "Spring"}}
}
OWN_COSTS = """
config { type: "incremental", tags: [ga4.dailyTag, "ad_costs"] }
js { const days = ga4.changedDays(ctx, "date"); }
pre_operations { ${days.begin} }
SELECT date, CAST(cost_usd AS FLOAT64) AS cost_usd FROM ${ref("ad_costs")} WHERE ${days.filter}
post_operations { ${days.commit} }
"""


def configure(project, section, more=""):
    documented = example(f"docs/triggers.md#{section}", "yaml")
    (project / "ga4flow.yaml").write_text(CONFIG + documented + more)


def sale(number, user, usd, ad=AD, **fields):
    ecommerce = {"transaction_id": f"{user}{number}", "purchase_revenue_in_usd": usd}
    return [
        event(number, user, params=ad | {"session_engaged": "1"}, session=number, fields=fields),
        event(
            number, user, "10:05", name="purchase", session=number, fields={"ecommerce": ecommerce}
        ),
    ]


def test_a_schedules_message_builds_its_models_and_an_export_its_extra_tags(small_project):
    configure(small_project, "schedules")
    for tag in ("weekly", "monthly", "ga4"):
        add_model(small_project, tag, PAGES.replace("ga4.dailyTag", f'"{tag}"'))
    add_model(
        small_project,
        "total",
        'config { type: "table" } SELECT SUM(pages) AS n FROM ${ref("monthly")}',
    )
    with open_pipeline(small_project) as pipeline:
        runtime = pipeline.runtime
        tick = RunRequest.of(runtime.config.schedules["weekly_report"]).encode()
        for rows in ([event(1)], [event(1), event(1, "u2")]):
            pipeline.play(1, rows)
            assert pipeline.rows("SELECT * FROM ga4") == [(day(1), len(rows))]
            runtime.handlers.run_dataform(tick)
            runtime.drain()
            assert pipeline.rows("SELECT * FROM weekly") == [(day(1), len(rows))]
        assert "monthly" not in pipeline.tables()

    ga4flow("trigger", "--schedule", "monthly_report", "--warehouse", "ga4flow.duckdb")
    assert query("SELECT n FROM total") == [{"n": 2}]
    refusal = ga4flow("trigger", "--schedule", "x", "--warehouse", "ga4flow.duckdb", exit_code=1)
    assert "Use one of: weekly_report, monthly_report" in refusal.output


def test_the_ad_cost_example_follows_both_sides(project):
    models = only("channels_daily", "ad_costs_daily", "ad_costs_are_converted")
    configure(project, "watched-tables", models)
    (project / "ad_costs.csv").write_text(
        "date,source,medium,campaign,cost_usd\n"
        "2024-03-01,google,cpc,spring,40\n2024-03-01,facebook,paid_social,spring,12.5\n"
    )
    add_model(project, "ad_costs", 'config { type: "declaration", schema: "marketing" }')
    add_model(project, "own_costs", OWN_COSTS)
    costs = project / "costs.csv"
    sql = "SELECT source, cost_home, sessions, revenue_usd FROM ad_costs_daily ORDER BY source"
    with open_pipeline(project) as pipeline:
        runtime = pipeline.runtime
        pipeline.now = datetime(2024, 3, 2, 8, tzinfo=UTC)
        pipeline.play(1, sale(1, "u1", 70.0) + sale(1, "u2", 30.0, AUTO_TAGGED, **LAST_CLICK))
        assert pipeline.rows(sql) == [("facebook", 12.5, 0, 0), ("google", 40, 2, 100)]

        pipeline.now = datetime(2024, 3, 3, 8, tzinfo=UTC)
        costs.write_text(
            "date,source,medium,campaign,cost_usd\n2024-03-01,Google,cpc,spring,38.5\n"
        )
        store_table(pipeline.warehouse, runtime.property, "ad_costs", costs, pipeline.now)
        runtime.announce_table("ad_costs")
        runtime.drain()
        assert pipeline.runs()[-1]["GA4_DAYS"] == "20240201-20240304"
        assert pipeline.rows(sql) == [("google", 38.5, 2, 100)]
        assert pipeline.rows("SELECT cost_usd FROM own_costs") == [(38.5,)]

        pipeline.now = datetime(2026, 1, 1, tzinfo=UTC)
        pipeline.play(1, sale(1, "u1", 70.0))
        assert pipeline.rows(sql) == [("google", 38.5, 1, 70)]

    for cost in (41, 42):  # the second time, the day is far beyond restated_days
        costs.write_text(
            f"date,source,medium,campaign,cost_usd\n2024-03-01,google,cpc,spring,{cost}\n"
        )
        ga4flow("run", "--table", f"ad_costs={costs}")
        both = "SELECT cost, cost_usd FROM ad_costs_daily JOIN own_costs USING (date)"
        assert query(both) == [{"cost": cost, "cost_usd": cost}]


def test_the_example_queries_flatten_each_day_with_no_models(small_project):
    configure(small_project, "scheduled-queries")
    shutil.rmtree(small_project / "dataform")
    shutil.copytree(EXAMPLES / "queries", small_project / "queries")
    (small_project / "queries/names.sql").write_text(
        example("docs/triggers.md#scheduled-queries", "sql")
    )
    with (small_project / "ga4flow.yaml").open("a") as config:
        config.write("  flat_users: {file: queries/flat_users.sql}\n")
        config.write("  names: {file: queries/names.sql}\n")
    again = write(small_project / "again", 1, [*sale(1, "u1", 75.0), event(1, "u3")])
    ga4flow(
        "run",
        write(small_project, 1, sale(1, "u1", 70.0)),
        write(small_project, 2, sale(2, "u1", 5.0)),
        again,
    )

    columns = "_TABLE_SUFFIX AS day, user_pseudo_id, revenue_usd"
    for table in ("flat_sessions", "flat_users"):
        rows = query(f"SELECT {columns} FROM `ga4_queries_shop.{table}_*` ORDER BY 1, 2")
        assert [tuple(row.values()) for row in rows] == [
            ("20240301", "u1", 75),
            ("20240301", "u3", 0),
            ("20240302", "u1", 5),
        ]
    assert query("SELECT landing_page, is_engaged FROM flat_sessions_20240302") == [
        {"landing_page": AD["page_location"], "is_engaged": True}
    ]
    assert query("SELECT SUM(events) AS n FROM names_20240301") == [{"n": 3}]

    for command in (["forget", "u1"], ["trigger", "--tag", "x"]):
        refusal = ga4flow(*command, "--warehouse", "ga4flow.duckdb", exit_code=1)
        assert "has models: false. Nothing was done." in refusal.output

    (small_project / "queries/names.sql").write_text(
        "SELECT ERROR('No luck.') AS x, @run_date AS d"
    )
    failed = ga4flow("retry", "--warehouse", "ga4flow.duckdb", exit_code=1)
    assert "names.sql" in failed.output
    assert "No luck." in failed.output


def test_the_example_subscriber_hears_the_documented_message(small_project, capsys):
    configure(small_project, "subscribers")
    with open_pipeline(small_project) as pipeline:
        pipeline.play(1, [event(1)])
        (message,) = pipeline.runtime.ready
    documented = json.loads(example("docs/triggers.md#subscribers", "json"))
    assert json.loads(message) == documented | {
        "dataset_id": "analytics_111",
        "days": ["2024-03-01"],
    }

    app = functions_framework.create_app("on_ready", EXAMPLES / "subscriber/main.py", "cloudevent")
    push = {
        "message": {"data": base64.b64encode(message).decode(), "messageId": "1"},
        "subscription": "projects/acme-analytics/subscriptions/on-ready",
    }
    assert app.test_client().post("/", json=push).status_code == 200
    assert "shop has 2024-03-01" in capsys.readouterr().out
