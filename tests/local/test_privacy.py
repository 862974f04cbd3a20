"""What must never be stored, or stored no longer, is gone from every table and stays gone."""

import json
import shutil
from base64 import b64decode

import pytest

from ga4flow.local.run_log import logged_runs
from ga4flow_pipeline.coordinator import controls, erasure
from ga4flow_project.resources import CORE_MODELS
from tests.pipeline import CONFIG, add_model, day, edit, event, ga4flow, open_pipeline, query, write

pytestmark = pytest.mark.slow

SECRETS = "privacy: {url_params: [token, gclid, utm_term], event_params: [email]}\n"
EVERY_MODEL = """\
attribution: {across_devices: true}
funnels: {checkout: {steps: [select_item, purchase]}}
google_ads: {dataset: google_ads, customer_id: 123-456-7890}
ad_costs: marketing.ad_costs
samples: {marketing.ad_costs: costs.csv}
"""
FIRST_USER = """\
config { type: "incremental", tags: [ga4.dailyTag] }
pre_operations { DECLARE id DEFAULT (SELECT MIN(user_pseudo_id) FROM ${ref("events")}) }
SELECT id
"""


@pytest.fixture
def every_model(project):
    (project / "ga4flow.yaml").write_text(CONFIG + EVERY_MODEL)
    (project / "costs.csv").write_text("date,source,cost\n2024-03-02,google,1\n")
    with open_pipeline(project, is_last=True) as pipeline:
        yield pipeline


def holders(pipeline, text):
    return holding(pipeline.tables(), text)


def holding(tables, text):
    return {name for name, rows in tables.items() if text in json.dumps(list(rows))}


def visit(number, user, **fields):
    url = {"page_location": "https://example.com/?utm_source=news&utm_medium=email"}
    sale = {"ecommerce": {"transaction_id": f"t{number}", "purchase_revenue_in_usd": 5}}
    return [
        event(number, user, session=number, params=url, fields=fields),
        event(number, user, session=number, name="purchase", fields=fields | sale),
    ]


def journey(number, user, **fields):
    """Returns one user's events of a day, which leave a trace in every model."""
    page = {"page_location": f"https://example.com/{user}?utm_source=google&utm_medium=cpc"}
    product = {"items": [{"item_id": user, "item_list_name": "Sale"}]}
    sale = {"ecommerce": {"transaction_id": f"{user}{number}", "purchase_revenue_in_usd": 5}}

    def step(name, more=None, session=number, **params):
        own = fields | (more or {})
        return event(number, user, name=name, session=session, params=params, fields=own)

    return [
        step("first_visit", **page),
        step("page_view", **page),
        step("search", search_term=user),
        step("select_item", product),
        step("purchase", product | sale),
        step("page_view", session=None),
    ]


def leaky(number):
    params = {
        "page_location": "https://example.com/?token=s3cret&a=1&gclid=s3cret#token=s3cret",
        "page_referrer": "https://example.com/x?token=s3cret",
        "link_url": "https://example.com/in?next=%2Fx%3Ftoken%3Ds3cret%26b%3D2",
        **dict.fromkeys(["email", "gclid", "term"], "s3cret"),
    }
    secret = [{"key": "email", "value": {"string_value": "s3cret"}}]
    fields = {
        "user_properties": secret,
        "items": [{"item_id": "tent", "item_params": secret}],
        "collected_traffic_source": {"gclid": "s3cret", "manual_term": "s3cret"},
        "session_traffic_source_last_click": {"manual_campaign": {"term": "s3cret"}},
    }
    return [
        event(number, name=name, params=params, fields=fields) for name in ("page_view", "purchase")
    ]


def test_excluded_parameters_leave_history_after_consent_and_never_come_back(project):
    with open_pipeline(project) as pipeline:
        pipeline.play(1, leaky(1))
        pipeline.expire(1)
        assert "events" in holders(pipeline, "s3cret")
    (project / "ga4flow.yaml").write_text(CONFIG + SECRETS)
    with open_pipeline(project, is_last=True) as pipeline:
        pipeline.latest[1] = leaky(1)
        pipeline.play(2, leaky(2))
        assert [alert.kind for alert in pipeline.runtime.failures()] == ["consent"]
        pipeline.runtime.coordinator.update(controls.approve)
        pipeline.sweep()

        assert holders(pipeline, "s3cret") == set()
        assert set(pipeline.rows("SELECT page_location, page_referrer FROM events")) == {
            ("https://example.com/?a=1", "https://example.com/x")
        }
        pipeline.assert_equal_to_a_clean_build()


def with_two_to_forget(number):
    member = journey(number, "p", user_id="gone-2")
    return journey(number, "stays") + journey(number, "gone-1") + member


def forget_both(pipeline):
    pipeline.runtime.coordinator.update(lambda state: erasure.forget(state, ["gone-1", "gone-2"]))
    pipeline.sweep()


def assert_sound_and_no_run_was_given_an_id(pipeline):
    assert pipeline.runtime.failures() == []
    assert not any("gone-" in value for run in pipeline.runs() for value in run.values())


def test_a_forgotten_user_leaves_every_table_as_if_they_had_never_come(every_model):
    pipeline = every_model

    def outputs(tables):
        records = {"base_events", "forgotten_users", "first_user"}
        return {name: rows for name, rows in tables.items() if name not in records}

    def variables():
        runs = logged_runs(pipeline.warehouse, pipeline.runtime.property.dataset)
        return b"".join(
            b64decode(v) for r in runs for a in r.actions for v in a.transcript.values()
        )

    add_model(pipeline.project, "first_user", FIRST_USER)
    for number in (1, 2):
        pipeline.store(number, journey(number, "stays"))
    pipeline.sweep()
    without_them = outputs(pipeline.tables())
    for number in (1, 2):
        pipeline.store(number, with_two_to_forget(number))
    pipeline.sweep()
    pipeline.expire(1)
    tables = pipeline.tables()
    # Most tables hold only hashes or counts of a user, which no search for the id would find.
    unmarked = {name for name, rows in outputs(tables).items() if rows == without_them[name]}
    assert unmarked == {"erasures"}
    assert {"users", "transactions", "sessions"} <= holding(tables, "gone-")
    assert b"gone-" in variables()

    forget_both(pipeline)
    tables = pipeline.tables()
    assert holding(tables, "gone-") == set()
    assert b"gone-" not in variables()
    assert pipeline.rows("SELECT SUM(revenue_usd), SUM(sessions) FROM channels_daily") == [(10, 2)]
    assert outputs(tables) == without_them
    assert_sound_and_no_run_was_given_an_id(pipeline)


def test_a_forgotten_user_returns_with_no_reexport_backfill_or_lost_state(small_pipeline):
    """Only `base_events` reads the export, so no later model could bring them back."""
    pipeline = small_pipeline
    add_model(pipeline.project, "first_user", FIRST_USER)
    for number in (1, 2):
        pipeline.store(number, with_two_to_forget(number))
    pipeline.sweep()
    pipeline.expire(1)
    assert {"base_events", "sessions", "first_user"} <= holders(pipeline, "gone-")
    forget_both(pipeline)
    assert holders(pipeline, "gone-") == set()
    erased = pipeline.tables()

    pipeline.warehouse.rows("DELETE FROM _ga4flow.states")
    pipeline.play(2, with_two_to_forget(2))
    assert pipeline.loads()[1:] == ["20240302"]
    assert pipeline.tables() == erased
    assert_sound_and_no_run_was_given_an_id(pipeline)


def test_the_forget_command(small_project, own_analyses):
    (own_analyses / "earlier").write_text("a")
    ga4flow("run", write(small_project, 1, visit(1, "a") + visit(1, "b")))
    assert (
        "a is the user_pseudo_id of 2 events"
        in ga4flow("forget", " a ", "--warehouse", "ga4flow.duckdb").stdout
    )
    assert query("SELECT user_pseudo_id AS id FROM sessions") == [{"id": "b"}]
    assert not (own_analyses / "earlier").exists()
    assert "empty" in ga4flow("forget", "", "--warehouse", "ga4flow.duckdb", exit_code=1).stderr


def test_days_past_the_retention_period_leave_every_table_and_are_not_loaded_again(project):
    (project / "ga4flow.yaml").write_text(CONFIG + "privacy: {retention_days: 306}\n")
    with open_pipeline(project, is_last=True) as pipeline:
        pipeline.store(1, journey(1, "early", user_id="early") + visit(1, "both"))
        pipeline.store(2, [*journey(2, "late"), event(2, "both", session=2)])
        pipeline.sweep()
        source = "SELECT source FROM sessions WHERE session_key = 'both.2'"
        assert pipeline.rows(source) == [("news",)]

        pipeline.sweep(days=1)
        pipeline.play(1, visit(1, "early"))
        tables = pipeline.tables()
        assert holding(tables, "early") == set()
        # The day is also the first of a month, whose row now counts only the day that is left.
        assert holding(tables, str(day(1))) == {"users_by_period"}
        assert pipeline.rows(f"""
            SELECT period, users, days_with_data FROM users_by_period
            WHERE period_start = '{day(1)}' AND breakdown = 'total'""") == [("month", 2, 1)]
        assert pipeline.rows(source) == [("(direct)",)]
        assert len(pipeline.loads()) == 1
        del pipeline.latest[1]
        pipeline.assert_equal_to_a_clean_build()


def test_a_failing_list_of_forgotten_users_holds_loads_back_and_waits_its_turn(small_pipeline):
    edit(
        small_pipeline.project / "dataform/definitions/privacy/forgotten_users.sqlx",
        "SELECT id_hash\nFROM",
        "SELECT nonsense\nFROM",
    )
    small_pipeline.play(1, visit(1, "a"))
    assert [alert.action for alert in small_pipeline.runtime.failures()] == [
        "ga4_shop.forgotten_users"
    ]
    assert len(small_pipeline.runs()) == 1


def test_a_shorter_retention_period_deletes_nothing_before_consent(small_project):
    def configure(days):
        (small_project / "ga4flow.yaml").write_text(
            CONFIG + f"privacy: {{retention_days: {days}}}\n"
        )
        return open_pipeline(small_project)

    with configure(790) as pipeline:
        pipeline.play(1, visit(1, "kept"))
    with configure(79) as pipeline:
        pipeline.sweep()
        assert [alert.kind for alert in pipeline.runtime.failures()] == ["consent"]
    with configure(790) as pipeline:
        pipeline.sweep()
        assert (pipeline.runs(), "base_events" in holders(pipeline, "kept")) == ([], True)
    with configure(79) as pipeline:
        pipeline.sweep()
        pipeline.runtime.coordinator.update(controls.approve)
        pipeline.sweep()
        assert holders(pipeline, "kept") == set()


def test_what_an_erasure_has_not_reached_is_shown(small_project):
    local = ("--warehouse", "ga4flow.duckdb")
    event_tables = "definitions/core/event_tables.js"
    shutil.copy(CORE_MODELS / event_tables, small_project / "dataform" / event_tables)
    (small_project / "ga4flow.yaml").write_text(CONFIG + "event_tables: {sign_up: {table: true}}\n")
    ga4flow("run", write(small_project, 1, [event(1, "a", name="sign_up"), event(1, "b")]))
    (small_project / "ga4flow.yaml").write_text(CONFIG)
    ga4flow("pause", *local)
    many = [f"other{n}" for n in range(1500)]
    assert "not finished" in ga4flow("forget", "a", *many, *local, exit_code=1).stdout
    assert "Erasure       not finished" in ga4flow("status", *local).stdout
    ga4flow("resume", *local)
    assert "Erasure" not in ga4flow("status", *local).stdout
    assert query("SELECT user_pseudo_id AS id FROM sessions") == [{"id": "b"}]
    assert query("SELECT COUNT(*) AS n FROM event_sign_up") == [{"n": 0}]
    assert query("SELECT COUNT(*) AS n FROM forgotten_users") == [{"n": 1501}]
