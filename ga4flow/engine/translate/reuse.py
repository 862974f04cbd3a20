"""Lets the statements of one day reuse the translation of another's.

A model's SQL differs from run to run only in its dates. So they become a variable of DuckDB's,
which it reads before it plans, and the rest is translated and parsed only once.
"""

from collections.abc import Callable, Hashable
from contextlib import suppress
from weakref import WeakKeyDictionary

import duckdb

from ga4flow.engine.analyze.analyzer import Analysis
from ga4flow.engine.errors import SqlError
from ga4flow.engine.functions import udfs
from ga4flow.engine.parse.tree import Column, ResolvedStatement, TreeNode
from ga4flow.engine.schema.catalog import TableCatalog
from ga4flow.engine.translate import tie_breaks
from ga4flow.engine.translate.translation import Translation
from ga4flow.engine.types import Type

Write = Callable[[Translation, TreeNode], str]
"""Translates a statement's tree, or the part of it that depends on its query."""

_VARIABLE = "ga4flow_dates"
_DATES = f"getvariable('{_VARIABLE}')"
_PARSED_KEPT = 128
# Beyond any id that ZetaSQL or a value table gives.
_FIRST_ID = 2**32

_translations: WeakKeyDictionary[ResolvedStatement, dict[Hashable, str | None]] = (
    WeakKeyDictionary()
)
_parsed: dict[str, duckdb.Statement] = {}


def reusing(translation: Translation, write: Write) -> tuple[list[str], str]:
    """Returns the statements that set the dates, and the SQL that `write` gives.

    Where another day's SQL cannot serve, the dates are in the SQL and nothing has to be set.
    """
    analysis, catalog = translation.analysis, translation.catalog
    dates = analysis.dateless.dates() if analysis.dateless and translation.runs_now else None
    if dates is not None and (key := _key(analysis, catalog)):
        known = _translations.setdefault(analysis.answer, {})
        if key not in known:
            known[key] = _without_dates(analysis, catalog, write)
        if sql := known[key]:
            udfs.register_for(sql, catalog.connection)
            listed = ", ".join(f"'{each}'" for each in dates.values())
            return [f"SET VARIABLE {_VARIABLE} = [{listed}]::DATE[]"] if dates else [], sql
    return [], write(translation, analysis.root)


def parsed(sql: str, connection: duckdb.DuckDBPyConnection) -> str | duckdb.Statement:
    """Returns one statement to execute. One that serves every day is parsed only once."""
    if _DATES not in sql:
        return sql
    if len(_parsed) > _PARSED_KEPT:
        _parsed.clear()
    return _parsed.get(sql) or _parsed.setdefault(sql, connection.extract_statements(sql)[0])


def _key(analysis: Analysis, catalog: TableCatalog) -> Hashable | None:
    """Returns what the translation depends on, besides the statement's own analysis.

    It is None where that includes values, a list of shards, or the state of the catalog.
    """
    if analysis.has_values or any(each.shards or each.metadata_view for each in analysis.tables):
        return None
    views = tuple((v.statement.text, v.answer, _key(v, catalog)) for v in analysis.views.values())
    tables = tuple((catalog.qualified(t.dataset, t.name), t.narrow) for t in analysis.tables)
    return (tables, views) if all(key for *_, key in views) else None


def _without_dates(analysis: Analysis, catalog: TableCatalog, write: Write) -> str | None:
    """Returns SQL that reads its dates from the variable, or None if there is no such SQL.

    There is none if a date is not a plain literal, or the translation reads rows to break ties.
    """
    assert analysis.dateless
    root = analysis.answer.tree(analysis.statement)
    literals = analysis.dateless.literals(root)
    windows = (node for node in root.walk() if node.node_kind == "AnalyticScan")
    is_value_table = vars(root).get("is_value_table")
    if literals is None or is_value_table or any(tie_breaks.defer(w)[1] for w in windows):
        return None
    translation = Translation(analysis, catalog)
    for index, nodes in enumerate(literals):
        column = Column(_FIRST_ID + index, "", Type("DATE"))
        translation.substitutes[column.id] = f"{_DATES}[{index + 1}]"
        for node in nodes:
            vars(node).update(node_kind="ColumnRef", column=column, is_correlated=True)
    # An error comes again, in the statement's own translation.
    with suppress(SqlError):
        return write(translation, root)
    return None
