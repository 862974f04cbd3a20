"""Which edits change which fingerprints, and so rebuild which models."""

import pytest

from ga4flow.diff.versions import Version
from ga4flow_pipeline.config import read_config
from ga4flow_pipeline.coordinator.catalog import PROBE_DAY, build_catalog
from ga4flow_pipeline.coordinator.sql_text import without_comments
from ga4flow_pipeline.definition import definition
from ga4flow_pipeline.services import Action
from tests.coordinator.scenario import Scenario
from tests.pipeline import CONFIG, edit

PROPERTY = Scenario().properties["shop"]
STORE = PROPERTY.store
SOURCE = f"SELECT a, b{{}} FROM `{STORE}`"
NEW = ", (SELECT MAX(v) FROM UNNEST(params) AS v) AS fresh"


def fingerprints(kind="table", settings=None, **queries):
    """Each query is a model in the dataset d, and reads all those that it names."""
    actions = [Action(STORE, "p", "incremental", "select_query: SELECT 1", protected=True)]
    for name, sql in queries.items():
        text = definition({"select_query": sql, **(settings or {}).get(name, {})})
        upstream = frozenset(each.name for each in actions if each.name in text)
        own = kind if isinstance(kind, str) else kind.get(name, "table")
        actions.append(Action(f"d.{name}", "p", own, text, upstream=upstream))
    models = build_catalog(PROPERTY, "", actions).models
    return {name: models[f"d.{name}"].fingerprint for name in queries}


def rebuilds_reader(reader, source=SOURCE, new=NEW, **options):
    before, after = (fingerprints(u=source.format(c), r=reader, **options) for c in ("", new))
    assert before["u"] != after["u"]
    return before["r"] != after["r"]


@pytest.mark.parametrize(
    ("edited", "is_same"),
    [
        ("SELECT\n  a , -- it's `a\n'x -- y' /* ' */AS b # c\r\nFROM t", True),
        ("SELECT a, 'x -- z' AS b FROM t", False),
        ("SELECT a, 'x  -- y' AS b FROM t", False),
        ("SELECT a, b'x -- y' AS b FROM t", False),
        ("SELECT a, 'x -- y' AS B FROM t", False),
        ("SELECT a, 'x -- y' ASb FROM t", False),
        ("SELECT a, 'x -- y' AS b -- FROM t", False),
    ],
)
def test_comments_and_whitespace_count_only_within_text(edited, is_same):
    assert (fingerprints(u="SELECT a, 'x -- y' AS b FROM t") == fingerprints(u=edited)) == is_same


@pytest.mark.parametrize("text", ["'''a'\n# {}'''", '"\\" -- {}"', "r'\\\\' || '/*{}*/'", "`#{}`"])
def test_what_looks_like_a_comment_within_quotes_counts(text):
    assert fingerprints(u=f"SELECT {text.format(1)}") != fingerprints(u=f"SELECT {text.format(2)}")


@pytest.mark.parametrize(
    "reader",
    [
        "SELECT a FROM `p.d.u`",
        "SELECT COUNT(*) AS n FROM d.u",
        "SELECT a, a * b AS fresh FROM (SELECT * FROM d.u WHERE b > 0)",
        "SELECT t.a, geo.fresh FROM (SELECT e.* EXCEPT (b), 1 AS one FROM d.u e) AS t",
        "WITH k AS (SELECT a, b AS fresh FROM d.u) SELECT DISTINCT *, TO_JSON_STRING(k) FROM k",
        "SELECT a FROM d.u UNION ALL (SELECT b FROM d.u) ORDER BY 1",
        "SELECT a FROM d.u AS x LEFT JOIN d.u AS y USING (a), UNNEST(x.b) AS z WITH OFFSET AS n",
        "SELECT 1 AS n FROM t WHERE n IN (SELECT a FROM d.u) AND n IS DISTINCT FROM 2",
        "SELECT ARRAY<STRUCT<x INT64, y INT64>>[(a, b)] AS pairs, 'fresh' AS word FROM d.u",
    ],
)
def test_a_new_column_leaves_a_model_that_does_not_read_it(reader):
    assert not rebuilds_reader(reader)


@pytest.mark.parametrize(
    "reader",
    [
        "SELECT FRESH FROM d.u",
        "SELECT t.`fresh` FROM (SELECT * FROM d.u) AS t",
        "SELECT * FROM d.u",
        "SELECT * EXCEPT (a) FROM (SELECT u.* FROM d.u)",
        "SELECT COUNT(*) FROM (SELECT DISTINCT * FROM d.u)",
        "SELECT COUNT(*) FROM (SELECT * FROM d.u GROUP BY ALL)",
        "SELECT a FROM (SELECT * FROM d.u ORDER BY 3 LIMIT 1)",
        "SELECT TO_JSON_STRING(t) FROM d.u AS t",
        "SELECT TO_JSON_STRING(u) FROM `p.d.u`",
        "SELECT a FROM d.u t QUALIFY ROW_NUMBER() OVER (ORDER BY FORMAT('%t', t)) = 1",
        "WITH k AS (SELECT * FROM d.u) SELECT ARRAY_AGG(k) FROM k",
        "SELECT (SELECT AS STRUCT t.*) AS whole FROM d.u AS t",
        "SELECT WITH(x AS t, TO_JSON_STRING(x)) FROM d.u AS t",
        "SELECT WITH(x AS fresh, x + 1) FROM d.u",
        "SELECT ARRAY(SELECT AS STRUCT * FROM d.u)",
        "SELECT TO_JSON_STRING(v) FROM (SELECT AS STRUCT * FROM d.u) AS v",
        "SELECT a FROM (SELECT * FROM d.u UNION ALL SELECT * FROM other)",
        "SELECT x FROM (SELECT 1 AS x, 2, 3 EXCEPT DISTINCT (SELECT * FROM d.u))",
        "SELECT (SELECT MAX(a) FROM d.u WHERE a = fresh) FROM other",
        "SELECT a FROM d.u JOIN other USING (fresh)",
        "SELECT a + 1 AS fresh FROM d.u WHERE fresh > 0",
        "SELECT x FROM d.u PIVOT (SUM(a) FOR b IN (1 AS x))",
        "SELECT a FROM d.u NATURAL JOIN other",
        "SELECT a FROM ML.PREDICT(MODEL m, TABLE d.u)",
        "SELECT a FROM (d.u AS t JOIN other ON TO_JSON_STRING(t) = '')",
        "FROM d.u |> DISTINCT |> SELECT a",
        "SELECT a FROM d.u WHERE (",
    ],
)
def test_a_new_column_rebuilds_a_model_that_may_read_it(reader):
    assert rebuilds_reader(reader)


@pytest.mark.parametrize(
    ("source", "new", "rebuilds"),
    [
        ("SELECT * FROM (SELECT a{} FROM $)", NEW, False),
        ("WITH k AS (SELECT a{0} FROM $) SELECT a{0} FROM k", ", fresh", False),
        ("SELECT a, COUNT(*) n{} FROM $ GROUP BY 1", ", SUM(b) fresh", False),
        ("SELECT a, b{} AS other FROM $", " + 1", False),
        ("SELECT b{} AS a FROM $", " + 1", True),
        ("SELECT a FROM $ WHERE b{}", " > 1", True),
        ("SELECT DISTINCT a{} FROM $", ", fresh", True),
        ("SELECT a{} FROM $ GROUP BY ALL", ", fresh", True),
        ("SELECT a{0} FROM $ GROUP BY a{0}", ", fresh", True),
        ("SELECT a{}, b FROM $ ORDER BY 2 LIMIT 1", ", fresh", True),
        ("SELECT a, b{} AS c FROM $ QUALIFY RANK() OVER (ORDER BY c) = 1", " * -1", True),
        ("SELECT 1 AS a{} FROM $", ", COUNT(*) AS fresh", True),
        ("SELECT x{}, a FROM $ UNION ALL SELECT * FROM $", ", fresh", True),
        ("SELECT GENERATE_UUID() AS a, b{} FROM $", NEW, True),
        ("SELECT a{} FROM $ WHERE day < CURRENT_DATE", NEW, True),
        ("SELECT a{} FROM $", ", CURRENT_TIMESTAMP() AS loaded_at", False),
        ("SELECT a{} FROM $ JOIN ads.costs USING (day)", NEW, True),
        ("SELECT a{} FROM $ AS ads JOIN `p.ads.costs` USING (day)", NEW, True),
        ("SELECT tools.lookup(b) AS a, b{} FROM $", NEW, True),
    ],
)
def test_an_edit_rebuilds_a_reader_if_its_rows_can_change(source, new, rebuilds):
    assert rebuilds_reader("SELECT a FROM d.u", source.replace("$", STORE), new) == rebuilds


@pytest.mark.parametrize(
    "options",
    [
        {"kind": "incremental"},
        {"settings": {"u": {"post_operations": ["UPDATE d.u t SET a = HASH(t) WHERE TRUE"]}}},
        {"settings": {"r": {"post_operations": ["INSERT d.r SELECT * FROM d.u"]}}},
        {"settings": {"r": {"pre_operations": ["EXECUTE IMMEDIATE 'SELECT * FROM d.u'"]}}},
        {"settings": {"r": {"incremental_select_query": "SELECT fresh AS a FROM d.u"}}},
    ],
)
def test_what_a_model_does_beside_its_query_counts(options):
    assert rebuilds_reader("SELECT a FROM d.u", **options)


@pytest.mark.parametrize(("kind", "rebuilds"), [("table", True), ("incremental", False)])
def test_rows_that_vary_unsettle_later_models_unless_they_are_replaced_by_day(kind, rebuilds):
    delete = f"DELETE FROM d.v WHERE (day BETWEEN DATE '{PROBE_DAY}' AND DATE '{PROBE_DAY}')"
    options = {"kind": {"v": kind}, "settings": {"v": {"incremental_pre_operations": [delete]}}}
    varies = f"SELECT RAND() AS a, b FROM {STORE}"
    before, after = (
        fingerprints(v=varies, u=f"SELECT a{new} FROM d.v", r="SELECT a FROM d.u", **options)
        for new in ("", ", b")
    )
    assert (before["r"] != after["r"]) == rebuilds


def test_a_comment_mark_in_a_string_of_several_lines_is_text():
    text = "SELECT '''a\n# b''' FROM x"
    assert without_comments(f"{text} -- c").rstrip() == text


def test_a_column_is_followed_through_models():
    readers = {
        "all": "SELECT * FROM d.u",
        "a": "SELECT a FROM d.all",
        "f": "SELECT fresh FROM d.all",
    }
    before, after = (fingerprints(u=SOURCE.format(each), **readers) for each in ("", NEW))
    assert [name for name in before if before[name] != after[name]] == ["u", "all", "f"]


def test_fingerprints_stay_as_deployed_pipelines_know_them():
    """Other values would rebuild every deployed model, unless `note_edits` carries them over."""
    found = fingerprints(u=SOURCE.format(NEW), r="SELECT a FROM (SELECT * FROM d.u) GROUP BY 1")
    assert found == {"u": "3241dd8d8fd0e942", "r": "3386a8c9f5ebc027"}


def test_the_fingerprints_of_earlier_states_can_still_be_worked_out():
    actions = [
        Action(STORE, "p", "incremental", "select_query: SELECT 1 -- one", protected=True),
        Action("d.u", "p", "view", "select_query: SELECT 2", upstream=frozenset({STORE})),
    ]
    models = build_catalog(PROPERTY, "", actions).models
    assert [each.text_fingerprints[0] for each in models.values()] == [
        "220caac16b84e6d4",
        "3301453e97747730",
    ]


@pytest.mark.slow
def test_a_new_column_of_events_or_sessions_rebuilds_no_other_core_table(project):
    def catalog(config):
        (project / "ga4flow.yaml").write_text(CONFIG + config)
        version = Version("", read_config(project / "ga4flow.yaml"), project / "dataform")
        return version.catalog("shop").models

    before = catalog("")
    for path in (project / "dataform/definitions").rglob("*.sqlx"):
        text = path.read_text().replace('description: "', 'description: "New. ')
        path.write_text(text.replace("\nSELECT", "\n-- A comment.\n  SELECT"))
    sessions = project / "dataform/definitions/core/sessions.sqlx"
    edit(sessions, "\n  page_views,", "\n  page_views, page_views > 3 AS is_deep,")
    after = catalog("columns: {params: {plan: string, source_page: string}}\n")

    changed = [n for n, m in after.items() if m.enabled and m.fingerprint != before[n].fingerprint]
    assert changed == ["ga4_shop.events", "ga4_shop.sessions", "ga4_assertions_shop.totals_agree"]
