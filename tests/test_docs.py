"""The manual's examples run as they are written, and its links lead somewhere."""

import json
import re
import shlex
from functools import cache

import pytest

from ga4flow.cli import main
from ga4flow.local.query import query_property
from ga4flow_pipeline.config import read_config
from ga4flow_pipeline.messages import RunRequest
from ga4flow_project.compiler import compile_project
from ga4flow_project.files import check_committed_settings, project_files
from ga4flow_project.graph import compile_errors
from ga4flow_project.resources import CORE_MODELS
from ga4flow_project.settings_file import SETTINGS_FILE, settings_json
from tests.conftest import REPOSITORY
from tests.generated_days import nine_days
from tests.manual import PAGES, anchors, blocks, example
from tests.models.table_reference import described, reference
from tests.pipeline import (
    CONFIG,
    copy_project,
    event,
    ga4flow,
    make_small_project,
    open_pipeline,
    query,
    write,
)

ALL_PAGES = [*PAGES, "CONTRIBUTING.md", "CHANGELOG.md", "ga4flow/repository/templates/README.md"]

# Pages and sections with a test of their own, which takes their blocks in these languages.
TAKEN_ELSEWHERE = {
    "docs/tutorial.md": "sh sqlx yaml json",  # test_wheel.py
    "docs/upgrading.md": "sh",  # test_wheel.py
    "docs/cookbook.md": "sql yaml",  # cookbook/test_cookbook.py
    "docs/triggers.md#scheduled-queries": "sql",  # triggers/test_on_a_laptop.py
    "docs/triggers.md#subscribers": "json",  # triggers/test_on_a_laptop.py
}
COMMANDS_RUN_ELSEWHERE = {
    # test_wheel.py follows the tutorial, and tests/doctor/ runs its `ga4flow doctor`.
    *(line for block in blocks("docs/tutorial.md", language="sh") for line in block.commands),
    "ga4flow pull --from 2024-03-01 --to 2024-03-02 --sample 50",  # cloud/test_pull.py
    "ga4flow bootstrap",  # infra/test_bootstrap.py
}
# These would install packages, or run this very suite or the benchmark.
MAKE_TARGETS = {"make demo", "make test", "make bench"}
STEERING = {"status", "pause", "resume", "retry", "rebuild", "backfill", "trigger", "forget"}

OWN_PROJECT = {
    "workflow_settings.yaml": "defaultProject: acme\ndefaultDataset: mine\ndefaultLocation: EU\n",
    "definitions/my_sessions.sqlx": """config { type: "table" }
        SELECT DISTINCT user_pseudo_id FROM `acme.analytics_111.events_*`""",
}


def taken_elsewhere(block):
    languages = TAKEN_ELSEWHERE.get(block.page) or TAKEN_ELSEWHERE.get(str(block), "")
    return block.language in languages.split()


HERE = [block for block in blocks() if not taken_elsewhere(block)]
CONFIGS = [block for block in HERE if block.language == "yaml" and not block.file]
QUERIES = [block for block in HERE if block.language == "sql"]
FILES = [block for block in HERE if block.file.startswith("dataform/")]
SCRIPTS = [block for block in HERE if block.language == "sh"]
RUN_MESSAGES = blocks("docs/formats.md#the-run-message", language="json")


def test_every_block_is_output_or_is_taken_by_a_test():
    taken = {*CONFIGS, *QUERIES, *FILES, *SCRIPTS, *RUN_MESSAGES}
    left = [each for each in HERE if each not in taken and each.language not in ("text", "mermaid")]
    assert left == []
    # No command hides in a block of output.
    assert [
        each for each in blocks(language="text") if re.search(r"^\W*ga4flow ", each.text, re.M)
    ] == []


@cache
def errors_with(settings):
    files = project_files(CORE_MODELS) | {SETTINGS_FILE: settings}
    datasets = json.loads(settings)["properties"]
    graphs = (compile_project(files, {"vars": {"GA4_DATASET": each}}) for each in datasets)
    return [error for graph in graphs for error in compile_errors(graph)]


@pytest.mark.parametrize("block", CONFIGS, ids=str)
def test_a_config_is_valid_and_compiles(block, tmp_path):
    given = re.findall(r"^\w+:", block.text, re.M)
    needed = [
        each
        for each in re.findall(r"^\w.*\n(?: .*\n)*", CONFIG, re.M)
        if each.split()[0] not in given
    ]
    (tmp_path / "ga4flow.yaml").write_text("".join(needed) + block.text)
    config = read_config(tmp_path / "ga4flow.yaml")
    assert errors_with(settings_json(config, CORE_MODELS)) == []


@pytest.mark.slow
def test_the_queries_give_rows_and_every_column_is_described(build_once, tmp_path):
    with open_pipeline(copy_project(nine_days(build_once), tmp_path), is_last=True) as pipeline:
        assert [str(each) for each in QUERIES if not pipeline.rows(each.text)] == []
        built = {
            *pipeline.warehouse.relations("ga4_shop"),
            *pipeline.warehouse.relations("ga4_reports_shop"),
        }
        for name in built:
            found = query_property(pipeline.warehouse, "shop", f"SELECT * FROM {name} LIMIT 0")
            assert set(found.columns) == set(described()[name]), name


def save(project, name, text):
    (project / name).parent.mkdir(parents=True, exist_ok=True)
    (project / name).write_text(text)


@pytest.fixture(scope="module")
def two_days(build_once):
    """A small project with the manual's files, which has run the two days in its `exports/`."""

    def build(folder):
        make_small_project(folder)
        for block in FILES:
            save(folder, block.file, block.text)
        for number in (1, 2):
            write(folder / "exports", number, [event(number)])
        ga4flow("run", "exports")

    return build_once("manual-small", build)


@pytest.mark.slow
@pytest.mark.parametrize("block", SCRIPTS, ids=str)
def test_the_commands_run(block, two_days, build_once, tmp_path, monkeypatch):
    monkeypatch.chdir(copy_project(two_days, tmp_path / "analytics"))
    if "--project ../ga4-dataform" in block.text:
        (tmp_path / "analytics/ga4flow.duckdb").unlink()
        for name, text in OWN_PROJECT.items():
            save(tmp_path / "ga4-dataform", name, text)
    for line in block.commands:
        program, command, *rest = shlex.split(line)
        if line in MAKE_TARGETS:
            assert re.search(rf"^{command}:", (REPOSITORY / "Makefile").read_text(), re.M)
        elif line.startswith("ga4flow query") and "landing_page" in line:
            copy_project(nine_days(build_once), tmp_path / "whole")
            assert query(*rest, "--warehouse", tmp_path / "whole/ga4flow.duckdb")
        elif line not in COMMANDS_RUN_ELSEWHERE:
            assert program == "ga4flow"
            local = ["--warehouse", "ga4flow.duckdb"] if command in STEERING else []
            ga4flow(command, *rest, *local)


def test_each_example_model_has_its_example_test_run():
    commands = {line for block in SCRIPTS for line in block.commands}
    tests = [block for block in FILES if block.language == "yaml"]
    assert tests
    assert {f"ga4flow test {block.file}" for block in tests} <= commands


def test_the_readmes_config_takes_the_example_run_message(tmp_path):
    (tmp_path / "ga4flow.yaml").write_text(example("README.md", "yaml"))
    (message,) = RUN_MESSAGES
    request = RunRequest.parse(message.text.encode(), read_config(tmp_path / "ga4flow.yaml"))
    assert request.last_event_table == "events_20240105"


@pytest.mark.parametrize("page", ALL_PAGES)
def test_the_commands_in_sentences_and_their_options_exist(page):
    for name, rest in re.findall(r"`ga4flow ([a-z]+)([^`]*)`", (REPOSITORY / page).read_text()):
        options = {option for each in main.commands[name].params for option in each.opts}
        assert set(re.findall(r"--[\w-]+", rest)) <= options, name + rest


@pytest.mark.parametrize("page", ALL_PAGES)
def test_links_lead_somewhere(page):
    path, broken = REPOSITORY / page, []
    for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', path.read_text()):
        file, _, anchor = link.partition("#")
        target = path.parent / file if file else path
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_links_to_every_page():
    readme = (REPOSITORY / "README.md").read_text()
    assert [page for page in PAGES[1:] if f"({page})" not in readme] == []


def test_the_pages_that_messages_and_comments_name_exist():
    folders = ("cdktf_app", "dataform", "examples", "functions", "ga4flow", "ga4flow_project")
    paths = (path for folder in folders for path in (REPOSITORY / folder).rglob("*"))
    texts = (each.read_text() for each in paths if each.suffix in (".py", ".js", ".sqlx", ".md"))
    named = {page for text in texts for page in re.findall(r"(?<!/)docs/[\w-]+\.md", text)}
    assert named - set(PAGES) == set()


def test_the_table_reference_is_current():
    assert (REPOSITORY / "docs/table-reference.md").read_text() == reference(), (
        "Run `make reference`."
    )


def test_the_shipped_settings_are_those_of_the_shipped_config():
    check_committed_settings(REPOSITORY / "dataform", read_config(REPOSITORY / "ga4flow.yaml"))
