import pytest

from tests.pipeline import ga4flow

TABLE = 'config { type: "table" }\n'
READS_A = TABLE + 'SELECT * FROM ${ref("a")}'


def findings(folder, files, exit_code=1):
    settings = "defaultProject: p\ndefaultLocation: EU\ndefaultDataset: d\n"
    for name, text in ({"workflow_settings.yaml": settings} | files).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    output = ga4flow("check", "--project", folder, exit_code=exit_code).stdout
    return output.replace(f"{folder}/", "").splitlines()[:-2]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"a": 'config {\n  type: "table"\n  tags: []\n}\nSELECT 1', "b": READS_A, "c": READS_A},
            "a.sqlx:3: Unexpected identifier",
        ),
        (
            {"a": 'config {\n  type: "table",\n  tgs: ["x"]\n}\nSELECT 1', "b": READS_A},
            'a.sqlx:3: Unexpected property "tgs"',
        ),
        ({"a": TABLE + "SELECT\n  ${nope} AS x", "b": READS_A}, "a.sqlx:3: nope is not defined"),
        (
            {"b": READS_A, "c": READS_A},
            "b.sqlx:2: There is no model or declaration named a. Correct the name. Also in c.sqlx.",
        ),
        (
            {"a": TABLE + 'SELECT *\nFROM ${ref("b")}', "b": READS_A},
            "a.sqlx:3: These models ref each other in a circle: a > b > a.",
        ),
        (
            {"a": TABLE + "SELECT 1 x", "more/a": TABLE + "SELECT 2 x", "b": READS_A},
            "a.sqlx:1: a is defined more than once, here and in definitions/more/a.sqlx.",
        ),
        (
            {"a": TABLE + "js {\n  const f = () => f() + 1;\n}\nSELECT ${f()}", "b": READS_A},
            "a.sqlx:3: Maximum call stack size exceeded",
        ),
        ({"a": TABLE + "SELECT\n1 AS x;\n", "b": READS_A}, "a.sqlx:3: Semi-colons"),
        (
            {"a": "config {\n  tags: [dataform.projectConfig.vars.nope]\n}\nSELECT 1"},
            'a.sqlx:2: The value for "tags" holds something other than text',
        ),
        (
            {"orders": TABLE + "SELECT 1 x", "b": READS_A.replace('"a"', '"order"')},
            "b.sqlx:2: There is no model or declaration named order. Did you mean orders?",
        ),
        ({"a": TABLE, "b": READS_A}, "a.sqlx: It has no query"),
        ({"a": TABLE + "SELECT 1" + " " * 1_024_000}, "a.sqlx: It has 1,024,033 characters"),
        ({"a": TABLE + "SELECT ${'1'.repeat(2e6)}"}, "a.sqlx: Its SQL has over 1,024,000"),
    ],
)
def test_one_cause_is_one_error(tmp_path, files, expected):
    (finding,) = findings(tmp_path, {f"definitions/{n}.sqlx": text for n, text in files.items()})
    assert finding.startswith(f"definitions/{expected}")


@pytest.mark.parametrize(
    ("helper", "expected"),
    [
        ("\nmodule.exports = { f: () => };", "includes/help.js:2: Unexpected token"),
        ("\nmodule.exports = { f: () => nope };", "includes/help.js:2: nope is not defined"),
        ("module.exports = { f: () => 'nope' };", "definitions/a.sqlx:2: Unrecognized name: nope"),
    ],
)
def test_a_broken_helper_is_one_error_however_many_use_it(tmp_path, helper, expected):
    models = {f"definitions/{name}.sqlx": TABLE + "SELECT ${help.f()} AS x" for name in "abc"}
    (finding,) = findings(tmp_path, models | {"includes/help.js": helper})
    assert finding.startswith(expected)


def test_sql_is_checked_beside_a_file_that_does_not_compile(tmp_path):
    files = {
        "definitions/a.sqlx": TABLE + "SELECT ${a b}",
        "definitions/b.js": 'publish("b").query(() => `\n  SELECT 1 AS x,\n  nope`);',
    }
    assert [each.split(": ")[0] for each in findings(tmp_path, files)] == [
        "definitions/a.sqlx:2",
        "definitions/b.js:3",
    ]


@pytest.mark.parametrize(
    ("upstream", "reader"),
    [
        (TABLE + "SELECT {} AS x", 'SELECT x + 1 AS y FROM ${ref("a_1")}'),
        (TABLE + "SELECT {} AS x", "SELECT x + 1 AS y FROM `d.a_*`"),
        (
            'config { type: "operations", hasOutput: true }\nCREATE FUNCTION ${self()}() AS ({})',
            'SELECT ${ref("a_1")}() + 1 AS y',
        ),
    ],
)
def test_an_earlier_pass_does_not_outlive_a_change_upstream(tmp_path, upstream, reader):
    def files(value):
        return {
            "definitions/a_1.sqlx": upstream.replace("{}", value),
            "definitions/b.sqlx": TABLE + reader,
        }

    assert findings(tmp_path, files("1"), exit_code=0) == []
    (finding,) = findings(tmp_path, files("TRUE"))
    assert finding.startswith("definitions/b.sqlx:2: No matching signature")


def test_a_second_check_analyses_nothing(tmp_path, monkeypatch):
    files = {"definitions/a.sqlx": TABLE + "SELECT 1 AS x", "definitions/b.sqlx": READS_A}
    findings(tmp_path, files, exit_code=0)
    monkeypatch.delattr("ga4flow.engine.TypeChecker.check")
    assert "Type-checked 2 models" in ga4flow("check", "--project", tmp_path).stdout


def test_broken_settings_are_named(tmp_path):
    (finding,) = findings(tmp_path, {"workflow_settings.yaml": "defaultProject: p\nnope: 1\n"})
    assert finding.startswith("workflow_settings.yaml:2: ")


@pytest.mark.slow
def test_endless_javascript_is_stopped_once_and_named(tmp_path):
    files = {f"definitions/{name}.sqlx": TABLE + "SELECT ${help.f()}" for name in "abcdefgh"}
    endless = {"includes/help.js": "module.exports = { f() { for (;;); } };"}
    assert findings(tmp_path, files | endless) == [
        "definitions/a.sqlx: Its JavaScript ran for over 5 seconds. "
        "Look for a loop that never ends."
    ]
