"""The local runtime against Google's own code: ZetaSQL's evaluator, and the Dataform CLI."""

import json
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from ga4flow.engine import Engine, TableCatalog, TypeChecker
from ga4flow.engine.analyze.analyzer import analyze
from ga4flow.engine.resolved import split
from ga4flow.local.files.exports import read_exports
from ga4flow.output import plain
from ga4flow_project.compiler import compile_project
from ga4flow_project.files import configured_files, project_files
from ga4flow_project.graph import actions_of, compile_errors, script_of
from ga4flow_project.resources import CORE_MODELS, ROOT
from tests.engine.reference import evaluate
from tests.models.generated import mixed_day
from tests.pipeline import PAGES, write

ONE_DAY = {"GA4_TABLE": "events_20240302"}
MONTH = {"GA4_TABLE": "events_202403*", "GA4_DAYS": "20240301-20240302 20240304"}
EVERY_DAY = MONTH | {"GA4_DAYS": "20240301-20240305"}
REBUILD = {
    "GA4_TABLE": "events_20240304",
    "GA4_DAYS": "20240301-20240304",
    "GA4_LOAD": "false",
    "GA4_INTRADAY": "20240305 20240306",
    "GA4_KEEP_FROM": "20220101",
}
ONLY_ADDED_TO = {"forgotten_users", "erasures"}
TEMPORARY = r"CREATE TEMP TABLE (\w+) AS (.*)"
VARIABLE = r"DECLARE (\w+) \w+ DEFAULT (.*)"


def compiled(files, scope):
    overrides = {"schemaSuffix": "shop", "vars": {"GA4_DATASET": "analytics_111", **scope}}
    graph = compile_project(files, overrides)
    assert compile_errors(graph) == ()
    return graph


def as_set(rows):
    return Counter(json.dumps(plain(list(row))) for row in rows)


def by_zetasql(connection, sql, encoded):
    """The evaluator aborts on NET.REG_DOMAIN, so it gets one that is right for generated hosts.

    It also lacks the tables for NFKC, which is the same as NFC on generated search terms.
    """
    sql = sql.replace(", NFKC)", ", NFC)")
    domain = "REGEXP_EXTRACT(host, '[^.]+[.](?:co[.]uk|[^.]+)$')"
    function = f"CREATE TEMP FUNCTION reg_domain(host STRING) AS ({domain})"
    return evaluate(connection, sql.replace("NET.REG_DOMAIN(", "reg_domain("), function, encoded)


def type_check(connection, scripts):
    for script in scripts:
        if "END IF" in script:
            Engine(connection).run(script)  # test_plans.py checks the branches that it skips
            continue
        for statement in split(script):
            # Unlike Engine.check, this shares one analysis among all days, as a run does.
            assert analyze(statement, TableCatalog(connection)).root


def type_check_whole(engine, node, scripts):
    """Checks scripts whose statements read the temporary tables of earlier ones."""
    checker = TypeChecker()
    for name in {node.name, *node.upstream}:
        checker.declare(name, engine.columns(f"SELECT * FROM `{name}`"))
    for script in scripts:
        verdict = checker.check(script_of(script))
        assert (verdict.findings, verdict.leaves_transaction_open) == ((), False), node.name


def as_one_query(node):
    """Returns a first build's query, with its temporary tables as WITH entries and no variable."""
    steps = node.compiled.get("preOps", ())
    made = (re.search(TEMPORARY, each, re.DOTALL) for each in steps)
    entries = ", ".join(f"{each[1]} AS ({each[2]}\n)" for each in made if each)
    query = node.compiled["query"]
    for variable in filter(None, (re.search(VARIABLE, each, re.DOTALL) for each in steps)):
        query = query.replace(variable[1], variable[2])
    return f"WITH {entries} SELECT * FROM ({query}\n)" if entries else query


def assert_equal_to_zetasql(pipeline, scopes, least_filled):
    """Type-checks each model in each scope, and compares it in the first scope that has it.

    The first scope has every stored day, so its increments write whole tables.
    """
    assert pipeline.runtime.failures() == []
    connection = pipeline.warehouse.connection
    engine = Engine(connection)
    files = configured_files(pipeline.project / "dataform", pipeline.runtime.config)
    compared, filled, encoded = set(), set(), {}
    for scope in scopes:
        for node in actions_of(compiled(files, scope)):
            if node.kind == "declaration" or node.for_coordinator().disabled:
                continue
            table, increment = f"SELECT * FROM {node.target}", []
            if node.kind == "incremental":
                increment = node.increment(engine.query(table).columns)
            statements = node.first_build() + increment
            if is_script := re.search(f"{TEMPORARY}|{VARIABLE}", script_of(statements)):
                type_check_whole(engine, node, filter(None, [node.first_build(), increment]))
            else:
                type_check(connection, statements)

            if node.name not in compared:
                compared.add(node.name)
                sql = node.compiled.get("incrementalQuery") or node.compiled["query"]
                sql = as_one_query(node) if is_script else sql
                expected = as_set(by_zetasql(connection, sql, encoded))
                if increment and scope == scopes[0] and node.table not in ONLY_ADDED_TO:
                    engine.run(script_of(increment))  # the query alone would need another analysis
                    sql = table
                assert as_set(engine.query(sql)) == expected, node.name
                filled |= {node.name} if expected else set()
    # A comparison of no rows would show nothing, so only these may be empty.
    empty = {name.split(".")[1] for name in compared - filled if "assertions" not in name}
    assert empty <= {*ONLY_ADDED_TO, "warnings", "event_errors"}
    assert len(filled) >= least_filled


@pytest.mark.slow
def test_every_statement_type_checks_and_every_model_equals_zetasql(pipeline):
    for number in (1, 2, 3, 4, 5):
        pipeline.store(number, mixed_day(number))
    pipeline.sweep()
    assert_equal_to_zetasql(pipeline, [EVERY_DAY, ONE_DAY], least_filled=14)


@pytest.mark.slow
def test_the_models_equal_zetasql_with_every_option_too(with_every_option):
    pipeline = with_every_option
    file = write(pipeline.project, 5, mixed_day(5), "events_intraday_20240305.parquet")
    pipeline.runtime.play(*read_exports([file], print))
    assert_equal_to_zetasql(pipeline, [REBUILD, MONTH], least_filled=20)


@pytest.fixture
def shallow_folder():
    """A copy of the models near the root of the disk.

    For each `require`, the CLI's sandbox walks the whole path of a dozen files in every folder
    above the model's. Under `tmp_path` that doubles its time.
    """
    with TemporaryDirectory() as folder:
        yield shutil.copytree(CORE_MODELS, Path(folder).resolve(), dirs_exist_ok=True)


@pytest.mark.slow
@pytest.mark.parametrize("scope", [ONE_DAY, MONTH], ids=["day", "month"])
def test_the_graph_equals_the_dataform_clis(shallow_folder, scope):
    folder = shallow_folder
    (folder / "definitions/custom/pages.sqlx").write_text(PAGES)
    core = folder / "node_modules/@dataform/core"
    core.mkdir(parents=True)
    for name in ("bundle.js", "package.json"):
        (core / name).write_bytes((ROOT / "node_modules/@dataform/core" / name).read_bytes())
    variables = ",".join(f"{k}={v}" for k, v in {"GA4_DATASET": "analytics_111", **scope}.items())
    command = ["node", ROOT / "node_modules/@dataform/cli/bundle.js", "compile", folder, "--json"]
    command += ["--schema-suffix=shop", f"--vars={variables}"]

    theirs = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)

    assert compiled(project_files(folder), scope) == theirs


def test_the_laptop_and_the_cloud_use_one_version_of_core():
    local, hosted = (json.loads((f / "package.json").read_text()) for f in (ROOT, CORE_MODELS))
    assert local["dependencies"]["@dataform/core"] == hosted["dependencies"]["@dataform/core"]
