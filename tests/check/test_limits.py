"""What BigQuery or hosted Dataform refuses, and ZetaSQL does not. One small project has it all."""

import json
from pathlib import Path

import pytest

from ga4flow.check.graph_rules import graph_findings
from ga4flow.check.plan_rules import plan_problem
from ga4flow.check.table_rules import table_fault
from ga4flow.engine import Plan, Type
from ga4flow_project.compilation import CompiledProject
from ga4flow_project.graph import CompiledAction
from tests.check.test_check import by_file
from tests.pipeline import ga4flow


def model(sql="SELECT 1 AS a", type="table", **config):
    return f"config {json.dumps({'type': type, **config})}\n{sql}"


def doubling(times, start="SELECT 1 AS a"):
    steps = (f"w{n + 1} AS (SELECT a FROM w{n} UNION ALL SELECT a FROM w{n})" for n in range(times))
    return f"WITH w0 AS ({start}), {', '.join(steps)} SELECT a FROM w{times}"


def nested(levels):
    return f"SELECT {'STRUCT(' * levels}1{' AS a)' * levels} AS a"


TRANSACTION = (
    'pre_operations { ${when(incremental(), "BEGIN TRANSACTION", "SELECT 1")} }\nSELECT 1 AS a\n'
    'post_operations { STEP\n---\n${when(incremental(), "COMMIT", "SELECT 1")} }'
)
SOURCES = [f"source{n}" for n in range(51)]
WRONG = {
    "huge": (model(doubling(40), "view"), "2: warning: BigQuery inlines each view"),
    "huge_by_a_view": (model(doubling(4, "FROM ${ref('large')}")), "2: warning: BigQuery inlines"),
    "level16": (model("FROM ${ref('level15')}", "view"), "2: Its views nest 16 levels"),
    "deep_test": (model("FROM ${ref('level15')}", "assertion"), "2: Its views nest 16 levels"),
    "long_view": (model("SELECT '${'x'.repeat(2 ** 18)}' a", "view"), "1: Its query has 262,"),
    "needy": (model(dependencies=SOURCES), "1: needy has 51 dependencies"),
    "wordy": (model(description="x" * 16_385), "1: The description of wordy has 16,385"),
    "wordy_column": (model(columns={"a": "x" * 1_025}), "1: The description of a has 1,025"),
    "long_column": (model(f"SELECT 1 AS {'c' * 301}"), "2: BigQuery allows 300 characters"),
    "long_name": (model(name="é" * 513), " BigQuery allows 1,024 bytes"),
    "deep_column": (model(nested(16)), "2: BigQuery nests at most 15"),
    "clustered": (model("SELECT b'' a", bigquery={"clusterBy": ["a"]}), "1: BigQuery cannot clus"),
    "labelled": (model(bigquery={"labels": {"team": "Web"}}), "1: BigQuery refuses the label"),
    "blank": (
        model("pre_operations { ${when(!incremental(), 'SELECT 1')} }\nSELECT 1 a", "incremental"),
        "2: warning: An operation holds no statement",
    ),
    "changes_schema": (
        model(TRANSACTION.replace("STEP", "SELECT 1"), "incremental", onSchemaChange="EXTEND"),
        "1: onSchemaChange creates and alters tables",
    ),
    "drops": (
        model(TRANSACTION.replace("STEP", "DROP TABLE d.old"), "incremental"),
        "4: Only what is temporary",
    ),
}
RIGHT = {
    "large": model(doubling(7), "view"),
    "reads_huge": model("FROM ${ref('huge')}"),
    "level1": model(type="view"),
    **{f"level{n + 1}": model(f"FROM ${{ref('level{n}')}}", "view") for n in range(1, 15)},
    "reads_level15": model("FROM ${ref('level15')}"),
    "reads_level16": model("FROM ${ref('level16')}"),
    "at_the_limits": model(
        f"{nested(15)}, 1 AS {'c' * 300}",
        dependencies=SOURCES[:50],
        description="x" * 16_384,
        columns={"a": "x" * 1_024},
        bigquery={"labels": {"équipe": "", "team": "web-2"}},
    ),
    "temporary": model(TRANSACTION.replace("STEP", "CREATE TEMP TABLE t (a BOOL)"), "incremental"),
    **dict.fromkeys(SOURCES, model("", "declaration")),
}


def write_project(folder, models):
    (folder / "definitions").mkdir(exist_ok=True)
    (folder / "workflow_settings.yaml").write_text("defaultProject: p\ndefaultDataset: d\n")
    for name, text in models.items():
        (folder / f"definitions/{name}.sqlx").write_text(text)


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    write_project(folder, RIGHT | {name: text for name, (text, _) in WRONG.items()})
    return by_file(ga4flow("check", "--project", folder, exit_code=1).stdout)


@pytest.mark.parametrize("name", WRONG)
@pytest.mark.slow
def test_a_limit_is_one_finding_at_its_line(found, name):
    (finding,) = found[name]
    assert finding.startswith(WRONG[name][1])


@pytest.mark.slow
def test_what_is_at_a_limit_or_only_downstream_gets_no_finding(found):
    assert found.keys() == WRONG.keys()


def test_a_reader_that_passed_is_measured_again_when_its_view_grows(tmp_path):
    reader = {"reader": model(doubling(4, "FROM ${ref('step')}"))}
    write_project(tmp_path, reader | {"step": model(type="view")})
    assert ga4flow("check", "--project", tmp_path).stdout == "No errors. Type-checked 2 models.\n"
    write_project(tmp_path, {"step": RIGHT["large"]})
    for _ in ("analysed", "remembered"):
        output = ga4flow("check", "--project", tmp_path).stdout
        assert by_file(output).keys() == {"reader"}
        assert output.endswith("1 warning. Type-checked 2 models.\n")


@pytest.mark.parametrize(
    ("actions", "characters", "message"),
    [(5_001, 1, "has 5,001 actions"), (21, 1_000_000, "limit of 20 MB"), (5_000, 4_000, None)],
)
def test_the_limits_of_a_compilation(actions, characters, message):
    queries = ["x" * characters]
    operations = [{"target": {"name": f"a{n}"}, "queries": queries} for n in range(actions)]
    findings = graph_findings(CompiledProject(Path(), {}, lambda _: {"operations": operations}))
    assert [message in each.message for each in findings] == [True] * bool(message)


@pytest.mark.parametrize("over", [0, 1])
def test_the_limits_on_resources_and_columns(over):
    plan = Plan(resources=frozenset(map(str, range(1_000 + over))))
    assert bool(plan_problem(plan, [], is_view=False)) == over
    record = Type("STRUCT", tuple((f"c{n}", Type("BOOL")) for n in range(9_999 + over)))
    node = CompiledAction("table", {"target": {"schema": "d", "name": "t"}, "query": "SELECT 1"})
    assert bool(table_fault(node, {"a": record})) == over
