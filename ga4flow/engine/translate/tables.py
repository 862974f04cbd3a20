"""Translates the scan of a table, a view or a wildcard."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ga4flow.engine.errors import unsupported
from ga4flow.engine.parse.tree import Column, TreeNode
from ga4flow.engine.quoting import identifier, string
from ga4flow.engine.schema.catalog import TABLE_SUFFIX, Table
from ga4flow.engine.schema.metadata import TABLE_NAMES, UNKNOWN, View
from ga4flow.engine.translate import storage
from ga4flow.engine.translate.select import (
    ROW_ID,
    Select,
    by_position,
    from_position,
    items_of,
    listed,
)
from ga4flow.engine.values import literal

if TYPE_CHECKING:
    from ga4flow.engine.translate.translation import Translation


def table_scan(translation: Translation, node: TreeNode) -> Select:
    """Translates a TableScan."""
    table = translation.analysis.tables[node.table]
    if node.table in translation.analysis.views:
        return _view(translation.view(node.table), translation.columns(node))
    if table.metadata_view:
        return _metadata(translation, node, table.metadata_view)
    if not table.shards:
        return _read(translation, node, [(table, None)])
    shards = [
        (translation.catalog.table(table.dataset, name), suffix)
        for suffix, name in _needed_shards(translation, node, table).items()
    ]
    if not shards:
        nulls = {column.id: literal(None, column.type) for column in node.column_list}
        return Select(items_of(node.column_list, nulls), where="false")
    return _read(translation, node, shards)


def note_early_filters(translation: Translation, filter_scan: TreeNode) -> None:
    """Records the conditions of a WHERE that rule out whole shards, or rows of metadata."""
    early = {
        column.id
        for scan in _filtered_tables(filter_scan.input_scan)
        for column in scan.column_list
        if column.name == TABLE_SUFFIX or translation.analysis.tables[scan.table].metadata_view
    }
    for condition in conjuncts(filter_scan.filter_expr) if early else ():
        nodes = list(condition.walk())
        read = {node.column.id for node in nodes if node.node_kind == "ColumnRef"}
        if (
            len(read) == 1
            and read <= early
            and not condition.is_volatile
            and all(n.node_kind != "SubqueryExpr" for n in nodes)
        ):
            translation.early_filters.setdefault(read.pop(), []).append(condition)


def _read(
    translation: Translation, node: TreeNode, tables: Sequence[tuple[Table, str | None]]
) -> Select:
    """Returns the rows of one table, or of shards with their suffixes."""
    read, plain, numbered = translation.columns(node), [], []
    for index, (table, suffix) in enumerate(tables):
        computed = {
            column.id: string(suffix)
            if suffix is not None and column.name == TABLE_SUFFIX
            else storage.read(table, column.name, column.type)
            for column in read
        }
        columns = items_of(read, computed)
        source = f"{translation.catalog.qualified(table.dataset, table.name)} AS target"
        number = f"target.rowid::HUGEINT * {len(tables)} + {index}"
        plain.append(Select(columns, source))
        numbered.append(Select(columns | {ROW_ID: number}, source).sql)
    has_rowid = all(table.has_rowid for table, _ in tables)
    rows, *others = plain
    if others:
        rows = Select(items_of(read), f"({_union([each.sql for each in plain])})")
    return replace(rows, numbered=_union(numbered) if has_rowid else None)


def _metadata(translation: Translation, node: TreeNode, view: View) -> Select:
    """A value that is unknown is refused, unless the filter drops its row whatever it is."""
    advice = "Use only the columns that docs/local-sql.md lists, or run it in BigQuery."
    stored, checked, kept = {}, {}, ["true"]
    for column in node.column_list:
        is_unknown = f"list_contains({UNKNOWN}, {string(column.name)})"
        refusal = string(str(unsupported(f"the column {column.name} of {view.name}", advice)))
        stored[column.id] = identifier(column.name)
        checked[column.id] = f"CASE WHEN {is_unknown} THEN error({refusal}) ELSE {column.sql} END"
        conditions = translation.early_filters.get(column.id, ())
        kept += (f"({is_unknown} OR {translation.expression(each)})" for each in conditions)
    query = view.query(translation.catalog, _only_table(translation, node))
    rows = f"SELECT {listed(items_of(node.column_list, stored))}, {UNKNOWN} FROM ({query})"
    return Select(items_of(node.column_list, checked), f"({rows})", " AND ".join(kept))


def _only_table(translation: Translation, node: TreeNode) -> str | None:
    """Returns the x of a filter `table_name = 'x'`, which spares describing the other tables."""
    for column in (each for each in node.column_list if each.name in TABLE_NAMES):
        for each in translation.early_filters.get(column.id, ()):
            if each.node_kind == "FunctionCall" and each.function == "$equal":
                sides = {side.node_kind: side for side in each.argument_list}
                if sides.keys() == {"ColumnRef", "Literal"}:
                    return str(sides["Literal"].value.string_value)
    return None


def _view(view: Translation, columns: Sequence[Column]) -> Select:
    query = view.analysis.root
    outputs = {each.name: each.column for each in query.output_column_list}
    read = [outputs[column.name] for column in columns]
    rows = view.result(query.query, read)
    # The view numbers its columns on its own, so they pass through names that cannot clash.
    return from_position(columns, f"({by_position(read, rows)})")


def _needed_shards(translation: Translation, node: TreeNode, table: Table) -> dict[str, str]:
    for column in node.column_list:
        if conditions := translation.early_filters.get(column.id):
            kept = translation.catalog.connection.execute(
                f"SELECT * FROM (SELECT unnest([{', '.join(map(string, table.shards))}]) "
                f"AS {column.sql}) WHERE {' AND '.join(map(translation.expression, conditions))}"
            ).fetchall()
            return {suffix: table.shards[suffix] for (suffix,) in kept}
    return table.shards


def _union(queries: list[str]) -> str:
    # Balanced, since a chain of years of shards is deeper than DuckDB allows.
    if len(queries) == 1:
        return queries[0]
    middle = len(queries) // 2
    return f"({_union(queries[:middle])}) UNION ALL ({_union(queries[middle:])})"


def _filtered_tables(scan: TreeNode) -> Iterator[TreeNode]:
    """Yields the table scans whose rows can be dropped early when a filter above rejects them."""
    if scan.node_kind == "TableScan":
        yield scan
    elif scan.node_kind == "ArrayScan" and scan.input_scan:
        yield from _filtered_tables(scan.input_scan)
    elif scan.node_kind == "JoinScan":
        if scan.join_type in ("INNER", "LEFT"):
            yield from _filtered_tables(scan.left_scan)
        if scan.join_type in ("INNER", "RIGHT"):
            yield from _filtered_tables(scan.right_scan)


def conjuncts(condition: TreeNode) -> Iterator[TreeNode]:
    if condition.node_kind == "FunctionCall" and condition.function == "$and":
        for argument in condition.argument_list:
            yield from conjuncts(argument)
    else:
        yield condition
