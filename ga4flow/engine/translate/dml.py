"""Translates the statements that change rows. The results of DuckDB's add up to their number."""

from collections.abc import Callable, Mapping, Sequence

from ga4flow.engine import templates
from ga4flow.engine.errors import SqlError, unsupported
from ga4flow.engine.parse.tree import Column, TreeNode
from ga4flow.engine.quoting import identifier, string
from ga4flow.engine.translate import storage
from ga4flow.engine.translate.translation import Translation
from ga4flow.engine.types import Type

_ROW, _IN_SOURCE, _CLAUSE = '"row id"', '"in source"', '"clause number"'
# The rows of the join that each kind of MERGE's clauses is for.
_KINDS = {
    "MATCHED": f"{_ROW} IS NOT NULL AND {_IN_SOURCE}",
    "NOT_MATCHED_BY_SOURCE": f"{_IN_SOURCE} IS NULL",
    "NOT_MATCHED_BY_TARGET": f"{_ROW} IS NULL",
}
# By whether it needs the target's rows that match none, and the source's.
_JOINS = {(True, True): "FULL", (True, False): "LEFT", (False, True): "RIGHT", (False, False): ""}
# DuckDB would pick one of the rows.
_AMBIGUOUS = "error('UPDATE/MERGE must match at most one source row for each target row')"


def _target(translation: Translation, scan: TreeNode) -> str:
    """Returns the table that DML changes, and makes its columns readable under `target`."""
    table = translation.analysis.tables[scan.table]
    if table.shards or table.view_query is not None or table.metadata_view:
        raise SqlError(f"{table} is not a table, so its rows cannot be changed.")
    for column in scan.column_list:
        translation.substitutes[column.id] = storage.read(table, column.name, column.type)
    return translation.catalog.qualified(table.dataset, table.name)


def _names(columns: Sequence[Column]) -> str:
    return ", ".join(identifier(column.name) for column in columns)


def _value(translation: Translation, value: TreeNode, column: Column) -> str:
    if value.node_kind == "DMLDefault":
        return "DEFAULT"
    return storage.written(translation.expression(value), column.type, column.name)


def _row(translation: Translation, row: TreeNode, columns: Sequence[Column]) -> list[str]:
    pairs = zip(row.value_list, columns, strict=True)
    return [_value(translation, each.value, column) for each, column in pairs]


def insert(translation: Translation, node: TreeNode) -> str:
    """Translates an INSERT, which is always one statement."""
    target, columns = _target(translation, node.table_scan), node.insert_column_list
    if node.query:
        outputs = node.query_output_column_list
        values = {
            f"p{index}": storage.written(output.sql, output.type, column.name)
            for index, (output, column) in enumerate(zip(outputs, columns, strict=True))
        }
        rows = translation.result(node.query, outputs).giving(values).sql
    else:
        lists = (", ".join(_row(translation, each, columns)) for each in node.row_list)
        rows = "VALUES " + ", ".join(f"({each})" for each in lists)
    return f"INSERT INTO {target} ({_names(columns)}) {rows}"


def _delete(translation: Translation, node: TreeNode) -> list[str]:
    target = _target(translation, node.table_scan)
    return [f"DELETE FROM {target} AS target WHERE {translation.expression(node.where_expr)}"]


def _update(translation: Translation, node: TreeNode) -> list[str]:
    table = _target(translation, node.table_scan)
    condition = translation.expression(node.where_expr)
    change = _set(_new_values(translation, node.update_item_list))
    if not node.from_scan:
        return [f"UPDATE {table} AS target {change} WHERE {condition}"]
    source = f"({translation.scan(node.from_scan).sql}) AS source"
    return [
        f'SELECT {_AMBIGUOUS} FROM (SELECT *, row_number() OVER () AS "row number" FROM {table}) '
        f'AS target JOIN {source} ON {condition} GROUP BY "row number" HAVING count(*) > 1',
        f"UPDATE {table} AS target {change} FROM {source} WHERE {condition}",
    ]


def _merge(translation: Translation, node: TreeNode) -> list[str]:
    """A query finds each row's clause and new values, and DuckDB's MERGE only applies them.

    By itself that computes every clause's condition and values for every row of the join. So it
    fails on a row that a clause is not for, as by a division that the clause's condition guards.
    """
    table, clauses = _target(translation, node.table_scan), node.when_clause_list
    if not translation.analysis.tables[node.table_scan.table].has_rowid:
        raise unsupported("MERGE into a table with a column named rowid")
    # Under the translation's names, since the table's own could be taken for those of the source.
    own = (f"{translation.substitutes.pop(e.id)} AS {e.sql}" for e in node.table_scan.column_list)
    target = f"(SELECT {', '.join([f'rowid AS {_ROW}', *own])} FROM {table} AS target)"
    source = f"(SELECT *, true AS {_IN_SOURCE} FROM ({translation.scan(node.from_scan).sql}))"
    join = f"JOIN {source} AS source ON {translation.expression(node.merge_expr)}"
    chosen = _chosen_clause(translation, clauses)
    columns, actions = [_ROW, _CLAUSE], []
    for number, clause in enumerate(clauses):
        values = _clause_values(translation, clause)
        for name, value in values.items():
            if value != "DEFAULT":
                values[name] = f"planned.{(column := templates.variable())}"
                columns.append(f"CASE WHEN {_CLAUSE} = {number} THEN {value} END AS {column}")
        when = "NOT MATCHED" if clause.action_type == "INSERT" else "MATCHED"
        actions.append(
            f"WHEN {when} AND planned.{_CLAUSE} = {number} THEN {_action(clause, values)}"
        )
    kinds = {each.match_type for each in clauses}
    outer = _JOINS["NOT_MATCHED_BY_SOURCE" in kinds, "NOT_MATCHED_BY_TARGET" in kinds]
    joined = f"{target} {outer} {join}"
    if node.merge_expr.node_kind == "Literal" and not node.merge_expr.value.bool_value:
        # ON FALSE replaces rows. An outer join would try every pair.
        joined = f"(FROM {target} UNION ALL BY NAME FROM {source})"
    rows = f"SELECT *, {chosen} AS {_CLAUSE} FROM {joined}"
    plan = f"SELECT {', '.join(columns)} FROM ({rows}) WHERE {_CLAUSE} IS NOT NULL"
    merge = (
        f"MERGE INTO {table} AS changed USING ({plan}) AS planned "
        f"ON changed.rowid = planned.{_ROW} {' '.join(actions)}"
    )
    matched = {each.action_type for each in clauses if each.match_type == "MATCHED"}
    repeats = f"FROM {target} {join} GROUP BY {_ROW} HAVING count(*) > 1"
    if "UPDATE" in matched:
        return [f"SELECT {_AMBIGUOUS} {repeats} AND count({chosen}) > 0", merge]
    # Where no clause updates, several source rows may delete a row. DuckDB counts each of them.
    extra = f"SELECT greatest(count({chosen}) - 1, 0) AS n {repeats}"
    return [f"SELECT -coalesce(sum(n), 0) FROM ({extra})", merge] if matched else [merge]


def _chosen_clause(translation: Translation, clauses: Sequence[TreeNode]) -> str:
    """Returns the number of the first clause that is for a row of the join, or NULL."""
    cases: dict[str, str] = {}
    for number, each in enumerate(clauses):
        if each.match_expr and each.match_expr.is_volatile:
            raise unsupported("a random condition in a clause of MERGE")
        condition = translation.expression(each.match_expr) if each.match_expr else "true"
        cases[each.match_type] = f"{cases.get(each.match_type, '')} WHEN {condition} THEN {number}"
    kinds = " ".join(f"WHEN {_KINDS[kind]} THEN CASE {each} END" for kind, each in cases.items())
    return f"(CASE {kinds} END)"


def _clause_values(translation: Translation, clause: TreeNode) -> dict[str, str]:
    if clause.action_type != "INSERT":
        return _new_values(translation, clause.update_item_list)
    columns = clause.insert_column_list
    values = _row(translation, clause.insert_row, columns)
    return {column.name: value for column, value in zip(columns, values, strict=True)}


def _action(clause: TreeNode, values: Mapping[str, str]) -> str:
    if clause.action_type == "INSERT":
        return f"INSERT ({_names(clause.insert_column_list)}) VALUES ({', '.join(values.values())})"
    return f"UPDATE {_set(values)}" if clause.action_type == "UPDATE" else "DELETE"


def _set(values: Mapping[str, str]) -> str:
    return "SET " + ", ".join(f"{identifier(name)} = {value}" for name, value in values.items())


def _new_values(translation: Translation, items: Sequence[TreeNode]) -> dict[str, str]:
    # The new values of each column, by the positions of the fields that lead to them.
    changes: dict[Column, dict[tuple[int, ...], TreeNode]] = {}
    for item in items:
        target, path = item.target, list[int]()
        while target.node_kind == "GetStructField":
            target, path = target.expr, [target.field_idx, *path]
        if target.node_kind != "ColumnRef":
            raise unsupported("an UPDATE of a part of a value", "Set the whole column.")
        changes.setdefault(target.column, {})[tuple(path)] = item.set_value.value
    assignments = {}
    for column, values in changes.items():
        if () in values:
            value = _value(translation, values[()], column)
        else:
            new = {path: translation.expression(each) for path, each in values.items()}
            changed = _with_fields(translation.column(column), column.type, new)
            value = storage.written(changed, column.type, column.name)
        assignments[column.name] = value
    return assignments


def _with_fields(old: str, type_: Type, new: Mapping[tuple[int, ...], str]) -> str:
    if not new or () in new:
        return new.get((), old)
    members = (
        _with_fields(
            templates.field(old, name),
            member,
            {path[1:]: value for path, value in new.items() if path[0] == index},
        )
        for index, (name, member) in enumerate(type_.members.items())
    )
    failure = f"error({string('Cannot set field of NULL STRUCT')})"
    return f"(CASE WHEN {old} IS NULL THEN {failure} ELSE {templates.struct(type_, members)} END)"


RULES: dict[str, Callable[[Translation, TreeNode], list[str]]] = {
    "DeleteStmt": _delete,
    "MergeStmt": _merge,
    "TruncateStmt": lambda translation, node: [
        f"DELETE FROM {_target(translation, node.table_scan)}"
    ],
    "UpdateStmt": _update,
}
KINDS = {*RULES, "InsertStmt"}
"""All statements that change rows. An INSERT has no rule, since `reuse` calls `insert`."""
