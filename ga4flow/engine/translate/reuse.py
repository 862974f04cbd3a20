"""Lets the statements of one day reuse the translation of another's.

A model's SQL differs from run to run only in its dates and in its shard's name. So the dates
become a variable of DuckDB's, which it reads before it plans, and the shard a temporary view. The
rest is translated and parsed only once, and kept for as long as its analysis is.

A view that is being created outlasts the variable, so its dates are filled into its translation.
"""

import re
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

import duckdb

from ga4flow.engine.analyze.analyzer import Analysis
from ga4flow.engine.analyze.recent import Recent
from ga4flow.engine.errors import SqlError
from ga4flow.engine.functions import udfs
from ga4flow.engine.parse.script import Path
from ga4flow.engine.parse.tree import Column, ResolvedStatement, TreeNode
from ga4flow.engine.schema.catalog import SESSION, TableCatalog
from ga4flow.engine.translate.tie_breaks import Found, Ties
from ga4flow.engine.translate.translation import Translation
from ga4flow.engine.types import Type

Write = Callable[[Translation, TreeNode], str]
"""Translates a statement's tree, or the part of it that depends on its query."""

_DATES = "ga4flow_dates"
_SHARD = "ga4flow shard"
# Where a view's date goes. No user's text reaches DuckDB's SQL with a NUL in it.
_GAP = re.compile("\0(\\d+)\0")
# Of one analysis, as when a view that it reads has other dates each day.
_TRANSLATIONS_KEPT = 8
# Beyond any id that ZetaSQL or a value table gives.
_FIRST_ID = 2**32


class _Reused(str):
    """One statement of DuckDB's that serves every day."""

    parsed: duckdb.Statement | None = None


@dataclass(frozen=True)
class _Translated:
    """A statement's SQL depends on the ties in its rows. Both are kept by the ties found so far."""

    probes: dict[Found, _Reused] = field(default_factory=dict)
    statements: dict[Found, _Reused | None] = field(default_factory=dict)


_translations: WeakKeyDictionary[ResolvedStatement, Recent[Hashable, _Translated]] = (
    WeakKeyDictionary()
)


def reusing(translation: Translation, write: Write, start: str = "") -> list[str]:
    """Returns the statement of `start` and what `write` gives, among those that it needs."""
    if statements := _shared(translation, write, start):
        return statements
    sql = start + write(translation, translation.analysis.root)
    return [*translation.ties.before, sql]


def parsed(sql: str, connection: duckdb.DuckDBPyConnection) -> str | duckdb.Statement:
    """Returns one statement to execute. One that serves every day is parsed only once."""
    if not isinstance(sql, _Reused):
        return sql
    sql.parsed = sql.parsed or connection.extract_statements(sql)[0]
    return sql.parsed


def _shared(translation: Translation, write: Write, start: str) -> list[str] | None:
    """Returns statements whose main one is the same for every day, or None if there are none."""
    analysis, catalog = translation.analysis, translation.catalog
    dates = analysis.dateless.dates() if analysis.dateless else None
    if dates is None:
        return None
    days, before, after = list(map(str, dates.values())), [], []
    if days and translation.runs_now:
        before.append(f"SET VARIABLE {_DATES} = '[{', '.join(days)}]'::DATE[]")
    if translation.runs_now and (path := _read_shard(analysis)):
        shard, view = analysis.by_path[path], catalog.qualified(SESSION, _SHARD)
        source = catalog.qualified(shard.dataset, shard.name)
        before.append(f"CREATE OR REPLACE TEMP VIEW {view} AS SELECT *, rowid FROM {source}")
        after.append(f"DROP VIEW {view}")
        renamed = replace(shard, dataset=SESSION, name=_SHARD)
        analysis = replace(analysis, by_path={**analysis.by_path, path: renamed})
    dateless = Translation(analysis, catalog, runs_now=translation.runs_now)
    dateless.ties = Ties(catalog.connection, before)
    if (statement := _kept_statement(dateless, write, start)) is None:
        return None
    udfs.register_for(statement, catalog.connection)
    if days and not translation.runs_now:
        return [_GAP.sub(lambda gap: f"'{days[int(gap[1])]}'::DATE", statement)]
    return [*dateless.ties.before, statement, *after]


def _kept_statement(translation: Translation, write: Write, start: str) -> _Reused | None:
    """Returns the statement for the ties in today's rows. It is translated only the first time."""
    analysis, ties = translation.analysis, translation.ties
    connection = translation.catalog.connection
    if (key := _key(analysis, translation.catalog)) is None:
        return None
    kept = _translations.setdefault(analysis.answer, Recent(_TRANSLATIONS_KEPT))
    if (known := kept.get((start, key))) is None:
        kept.add((start, key), known := _Translated())
    # Earlier days' probes go as far as today's ties are like theirs. A translation does the rest.
    while probe := known.probes.get(ties.found):
        udfs.register_for(probe, connection)
        ties.look(parsed(probe, connection))
    if ties.found not in known.statements:
        body = _without_dates(translation, write)
        for index, sql in enumerate(ties.probes):
            known.probes.setdefault(ties.found[:index], _Reused(sql))
        known.statements[ties.found] = _Reused(start + body) if body else None
    return known.statements[ties.found]


def _read_shard(analysis: Analysis) -> Path | None:
    """Returns the path of the day's shard, if it is a table that the statement only reads."""
    assert analysis.dateless
    if (path := analysis.dateless.shard) is None:
        return None
    shard, root = analysis.by_path[path], analysis.answer.tree(analysis.statement).root
    is_written = root.node_kind == "InsertStmt" and analysis.tables[root.table_scan.table] is shard
    return path if shard.view_query is None and shard.has_rowid and not is_written else None


def _key(analysis: Analysis, catalog: TableCatalog) -> Hashable | None:
    """Returns what the translation depends on, besides the statement's own analysis.

    It is None where that includes values, a list of shards, or the state of the catalog.
    """
    if analysis.has_values or any(each.shards or each.metadata_view for each in analysis.tables):
        return None
    views = tuple((v.statement.text, v.answer, _key(v, catalog)) for v in analysis.views.values())
    tables = tuple((catalog.qualified(t.dataset, t.name), t.narrow) for t in analysis.tables)
    return (tables, views) if all(key for *_, key in views) else None


def _without_dates(translation: Translation, write: Write) -> str | None:
    """Returns SQL with no dates in it, or None if one is not a plain literal."""
    analysis = translation.analysis
    assert analysis.dateless
    tree = analysis.answer.tree(analysis.statement)
    literals = analysis.dateless.literals(tree)
    if literals is None or vars(tree.root).get("is_value_table"):
        return None
    references = {}
    for index, nodes in enumerate(literals):
        column = Column(_FIRST_ID + index, "", Type("DATE"))
        variable = f"getvariable('{_DATES}')[{index + 1}]"
        translation.substitutes[column.id] = variable if translation.runs_now else f"\0{index}\0"
        for node in nodes:
            references[node] = node.copy()
            vars(references[node]).update(node_kind="ColumnRef", column=column, is_correlated=True)
    # An error comes again, in the statement's own translation.
    with suppress(SqlError):
        return write(translation, tree.replacing(references))
    return None
