import json
import re

import pytest

from ga4flow_pipeline.config import read_config
from ga4flow_pipeline.coordinator.scope import PROBE, compile_request
from ga4flow_project.compiler import compile_project
from ga4flow_project.files import project_files
from ga4flow_project.graph import actions_of, compile_errors
from ga4flow_project.resources import CORE_MODELS
from tests.pipeline import CONFIG, PAGES


def build(custom=None, **variables):
    extra = {f"definitions/custom/{name}.sqlx": text for name, text in (custom or {}).items()}
    return compile_project(project_files(CORE_MODELS) | extra, {"vars": variables})


def model(graph, name):
    assert compile_errors(graph) == ()
    return next(node for node in actions_of(graph) if node.name.endswith(f".{name}"))


def replaced_days(graph, name):
    return re.findall(r"DATE '(.*?)'", model(graph, name).compiled["incrementalPreOps"][0])


def test_with_no_override_a_compilation_is_one_day_in_dev():
    graph = build()
    outputs = [node for node in actions_of(graph) if node.kind != "declaration"]
    assert {node.name.split(".")[0] for node in outputs} == {
        "ga4_dev",
        "ga4_reports_dev",
        "ga4_assertions_dev",
    }
    assert replaced_days(graph, "base_events") == ["2024-01-01", "2024-01-01"]


def test_nothing_compiles_under_weaker_privacy_rules_than_the_deployed_config_has(tmp_path):
    file = tmp_path / "ga4flow.yaml"
    file.write_text(CONFIG + "privacy: {url_params: [token]}\n")
    (property,) = read_config(file).all_properties()
    errors = compile_errors(build(**compile_request(property, "", PROBE).vars))
    assert "settings.json lacks a rule of the config's privacy.url_params" in errors[0]


def test_every_action_is_described_and_tagged():
    for node in actions_of(build(GA4_DATASET="analytics_7")):
        assert node.compiled["actionDescriptor"]["description"], node.name
        assert node.kind == "declaration" or {"analytics_7", "ga4_hourly"} & set(
            node.compiled["tags"]
        ), node.name


def test_one_protected_model_reads_the_export_and_only_in_a_load():
    actions = [node.for_coordinator() for node in actions_of(build())]
    readers = [a for a in actions if any(name.startswith("analytics_") for name in a.upstream)]
    assert [(a.name, a.protected, a.disabled) for a in readers] == [
        ("ga4_dev.base_events", True, False)
    ]
    assert model(build(GA4_LOAD="false"), "base_events").for_coordinator().disabled


def test_reaches_add_up_through_views_whatever_the_order_of_the_files():
    custom = {
        "a_last": PAGES.replace('"session_date");', '"session_date", { forward: 10 });').replace(
            '"sessions"', '{ name: "z_view" }'
        ),
        "z_view": 'config { type: "view" }\nSELECT * FROM ${ref("ga4", "sessions")}',
    }
    graph = build(custom, GA4_TABLE="events_20240310")
    assert replaced_days(graph, "a_last") == ["2024-03-08", "2024-07-18"]  # 30, 90 and 10 days on


def test_reach_passes_through_an_operation():
    custom = {
        "copy": 'config { hasOutput: true }\nCREATE TABLE ${self()} AS FROM ${ref("sessions")}',
        "pages": PAGES.replace('"sessions"', '"copy"'),
    }
    assert replaced_days(build(custom), "pages") == ["2023-12-30", "2024-04-30"]


SHARD = "${ref(dataform.projectConfig.vars.GA4_TABLE)}"


@pytest.mark.parametrize(
    ("custom", "message"),
    [
        ({"m": PAGES.replace("WHERE", f", {SHARD} WHERE")}, "GA4_TABLE holds only"),
        (
            {
                "m": PAGES.replace("WHERE", ', ${ref("raw")} WHERE'),
                "raw": 'config { type: "view" }\nSELECT 1 FROM ' + SHARD,
            },
            "GA4_TABLE holds only",
        ),
        ({"m": PAGES.replace("pre_operations { ${days.begin} }", "")}, "without deleting them"),
        ({"m": PAGES.replace("post_operations { ${days.commit} }", "")}, "days.commit"),
    ],
)
def test_a_model_that_would_lose_or_double_days_does_not_compile(custom, message):
    (error,) = compile_errors(build(custom))
    assert error.startswith("definitions/custom/m.sqlx")
    assert message in error


def test_days_far_apart_are_replaced_apart():
    graph = build(GA4_TABLE="events_*", GA4_DAYS="20240301 20240302 20240320")
    assert replaced_days(graph, "session_days") == [
        "2024-03-01",
        "2024-03-02",
        "2024-03-20",
        "2024-03-20",
    ]


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"GA4_TABLE": "events_20240101`; DROP TABLE x"}, "GA4_TABLE"),
        ({"GA4_TABLE": "events_backup_20240101"}, "GA4_TABLE"),
        ({"GA4_TABLE": "events_20240231"}, "not a date"),
        ({"GA4_TABLE": "events_*"}, "GA4_DAYS must list"),
        ({"GA4_DAYS": "20240101' OR TRUE"}, "GA4_DAYS"),
        ({"GA4_DAYS": "20240102"}, "not in GA4_TABLE"),
        ({"GA4_DATASET": "a.b"}, "GA4_DATASET"),
        ({"GA4_MIN_ROWS": "0"}, "GA4_MIN_ROWS"),
    ],
)
def test_a_bad_var_is_a_compile_error(variables, message):
    assert any(message in error for error in compile_errors(build(**variables)))


@pytest.mark.parametrize("variables", [{}, {"GA4_LOAD": "false", "GA4_KEEP_FROM": "20230101"}])
def test_no_operation_is_blank(variables):
    blanks = "${when(!incremental(), 'SELECT 1')}\n---\n-- a note\n---\n/* ' */ ;\n---\n"
    custom = {
        "m": PAGES.replace("${days.begin}", blanks + "${days.begin};\n").replace(
            "${days.commit}", "${days.commit};\n---\nSELECT '--'"
        ),
        "steps": "${when(false, 'SELECT 1')}\n---\nSELECT 2",
    }
    graph = build(custom, **variables)
    assert [node.name for node in actions_of(graph) if not all(map(str.strip, node.texts()))] == []
    compiled = model(graph, "m").compiled
    assert [sql.strip() for sql in compiled["preOps"]] == ["SELECT 1"]
    assert [sql.strip() for sql in compiled["postOps"]] == ["SELECT '--'"]
    assert [sql.split()[0] for sql in compiled["incrementalPreOps"]] == ["BEGIN"]
    assert [sql.strip() for sql in model(graph, "steps").compiled["queries"]] == ["SELECT 2"]


def test_on_schema_change_does_not_compile_inside_a_transaction():
    def changing(policy, text=PAGES):
        return text.replace('"incremental"', f'"incremental", onSchemaChange: "{policy}"')

    closed = "pre_operations { BEGIN TRANSACTION; COMMIT; SELECT 'BEGIN TRANSACTION' }\nSELECT 1 a"
    custom = {policy: changing(policy) for policy in ("IGNORE", "FAIL", "EXTEND", "SYNCHRONIZE")}
    custom["closed"] = changing("EXTEND", 'config { type: "incremental" }\n' + closed)
    custom["reader"] = PAGES.replace('"sessions"', '"EXTEND"')
    errors = compile_errors(build(custom))
    refused = {re.search(r"(\w+)\.sqlx", e)[1] for e in errors if "Remove onSchemaChange" in e}
    assert refused == {"FAIL", "EXTEND", "SYNCHRONIZE"}


def compiled_script(script):
    settings = "defaultProject: p\ndefaultLocation: EU\ndefaultDataset: d\n"
    files = {"workflow_settings.yaml": settings, "definitions/a.js": script}
    return model(compile_project(files, {}), "a").compiled


@pytest.mark.parametrize("length", [1, 5000])
def test_sql_arrives_as_written_but_for_half_an_emoji(length):
    sql = 'é\r\n"😀\\' * length
    script = f'publish("a", {json.dumps(sql)} + "😀".slice(0, 1))'
    assert compiled_script(script)["query"] == sql + "\ufffd"


def test_a_compilation_sees_no_global_of_the_one_before():
    compiled_script(
        'global.left = Array.prototype.left = dataform.left = 1; publish("a", "SELECT 1")'
    )
    script = 'publish("a", `SELECT ${typeof left}, ${typeof [].left}, ${typeof dataform.left}`)'
    assert compiled_script(script)["query"] == "SELECT undefined, undefined, undefined"


def test_a_projects_files_are_its_sources_that_are_not_hidden(tmp_path):
    sources = ["dataform.json", "definitions/a/b.sqlx", "definitions/a.js", "includes/c.js/d.json"]
    others = [".df-credentials.json", "definitions/.old/a.js", "includes/.a.js", "includes/a.txt"]
    for name in sources + others:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(b"\xef\xbb\xbfa\r\n")
    assert list(project_files(tmp_path).items()) == [(name, "a\n") for name in sources]
