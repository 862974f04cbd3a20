"""Translates the statements that create, alter and drop datasets, tables and views."""

from collections.abc import Callable, Iterator, Sequence

from ga4flow.engine import values
from ga4flow.engine.errors import SqlError, unsupported
from ga4flow.engine.parse.tree import TreeNode
from ga4flow.engine.quoting import identifier, string
from ga4flow.engine.schema.catalog import (
    PRIVATE_DATASET,
    SESSION,
    VIEW_COMMENT_PREFIX,
    Table,
    TableCatalog,
    key,
    target_name,
)
from ga4flow.engine.schema.table_facts import TableFacts
from ga4flow.engine.translate import storage
from ga4flow.engine.translate.reuse import reusing
from ga4flow.engine.translate.translation import Translation

CREATES_TABLE = ("CreateTableAsSelectStmt", "CreateTableStmt")
_CREATE = {"CREATE_OR_REPLACE": "CREATE OR REPLACE"}


def target(catalog: TableCatalog, node: TreeNode) -> tuple[str, str]:
    """Returns the dataset and the name of the table that a statement defines."""
    *before, name = ".".join(node.name_path).split(".")
    if vars(node).get("create_scope") == "CREATE_TEMP":
        if [each.upper() for each in before] not in ([], [SESSION]):
            raise SqlError("A temporary table has no dataset. Write its name alone.")
        return SESSION, name
    is_new = node.node_kind.startswith("Create")
    if not (before or is_new) and (node.is_if_exists or key(SESSION, name) in catalog.temporary):
        return SESSION, name
    dataset, name = target_name(node.name_path)
    if is_new and dataset.upper() == SESSION:
        raise SqlError(f"Only temporary tables are in {SESSION}. Write CREATE TEMP TABLE.")
    return dataset, name


def _create_table(translation: Translation, node: TreeNode) -> list[str]:
    catalog = translation.catalog
    dataset, name = target(catalog, node)
    if node.create_mode == "CREATE_IF_NOT_EXISTS" and catalog.exists(dataset, name):
        return []
    is_temporary, table = catalog.is_temporary(dataset, name), catalog.qualified(dataset, name)
    columns = node.column_definition_list
    create = f"{_CREATE.get(node.create_mode, 'CREATE')} {'TEMP ' * is_temporary}TABLE {table} "
    constraints = []
    if original := _original(node):
        source = translation.analysis.tables[original.table]
        if source.shards or source.metadata_view or source.view_query is not None:
            raise SqlError(f"{source} is not a table, so it cannot be copied.")
        creation = [f"{create}AS FROM {catalog.qualified(source.dataset, source.name)}"]
    elif node.node_kind == "CreateTableStmt":
        creation = [f"{create}({', '.join(_column(translation, each) for each in columns)})"]
    else:
        if any(each.default_value for each in columns):
            raise unsupported("CREATE TABLE ... AS with DEFAULT")
        creation = reusing(translation, _as_stored, create)
        for column in filter(_is_required, columns):
            constraints.append(f"ALTER TABLE {table} ALTER {identifier(column.name)} SET NOT NULL")
    if (index := original.table if original else vars(node).get("like_table")) is not None:
        like = translation.analysis.tables[index]
        constraints += [f"ALTER TABLE {table} {each}" for each in _constraints_of(catalog, like)]
    if is_temporary:
        return [*creation, *constraints]
    facts = _facts(translation, node)
    if node.create_mode == "CREATE_OR_REPLACE" and (old := catalog.facts(dataset, name)):
        _check_same_layout(old, facts)
    return [
        f"CREATE SCHEMA IF NOT EXISTS {catalog.qualified(dataset)}",
        *creation,
        *constraints,
        f"COMMENT ON TABLE {table} IS {string(facts.comment)}",
    ]


def _check_same_layout(old: TableFacts, new: TableFacts) -> None:
    """Refuses as BigQuery does, for clustering too: dataform-co/dataform, issue 590."""

    def layout(facts: TableFacts) -> str:
        partition = f"partitioning({facts.unit or 'range'}, {facts.partition_by})"
        clusters = f"clustering({', '.join(facts.cluster_by)})"
        parts = [partition * bool(facts.partition_by), clusters * bool(facts.cluster_by)]
        return " ".join(filter(None, parts)).lower() or "none"

    if layout(old) != layout(new):
        raise SqlError(
            "Cannot replace a table with a different partitioning spec. Instead, DROP the table, "
            f"and then recreate it. New partitioning spec is {layout(new)} and existing spec is "
            f"{layout(old)}."
        )


def _original(create: TreeNode) -> TreeNode | None:
    """Returns the scan of the table that is copied or cloned."""
    scan: TreeNode | None = vars(create).get("copy_from") or vars(create).get("clone_from")
    if scan and scan.node_kind != "TableScan":
        raise unsupported("COPY or CLONE with WHERE")
    return scan


def _constraints_of(catalog: TableCatalog, table: Table) -> Iterator[str]:
    """Yields the changes that give another table its NOT NULL and DEFAULT."""
    if table.shards or table.metadata_view or table.view_query is not None:
        return
    name = string(catalog.qualified(table.dataset, table.name))
    query = f'SELECT name, "notnull", dflt_value FROM pragma_table_info({name})'
    for column, is_required, default in catalog.connection.execute(query).fetchall():
        if is_required:
            yield f"ALTER {identifier(column)} SET NOT NULL"
        if default is not None:
            yield f"ALTER {identifier(column)} SET DEFAULT ({default})"


def _as_stored(translation: Translation, node: TreeNode) -> str:
    written = [
        f"CAST({storage.written(output.column.sql, output.column.type, column.name)} "
        f"AS {column.type.duckdb})"
        for output, column in zip(node.output_column_list, node.column_definition_list, strict=True)
    ]
    return _as_select(translation, node, written)


def _as_view(translation: Translation, node: TreeNode) -> str:
    return _as_select(translation, node, [each.column.sql for each in node.output_column_list])


def _as_select(translation: Translation, node: TreeNode, values: Sequence[str]) -> str:
    columns = ", ".join(
        f"{value} AS {identifier(column.name)}"
        for value, column in zip(values, node.column_definition_list, strict=True)
    )
    source = translation.result(node.query, (each.column for each in node.output_column_list))
    return f"AS SELECT {columns} FROM ({source.sql})"


def _column(translation: Translation, column: TreeNode) -> str:
    sql = f"{identifier(column.name)} {column.type.duckdb}"
    if column.default_value:
        sql += f" DEFAULT ({translation.expression(column.default_value.expression)})"
    return f"{sql} NOT NULL" if _is_required(column) else sql


def _is_required(column: TreeNode) -> bool:
    if not (annotations := column.annotations):
        return False
    if any(each.not_null for child in annotations.child_list for each in child.walk()):
        raise unsupported("NOT NULL within a STRUCT or an ARRAY")
    return bool(annotations.not_null)


def _facts(translation: Translation, node: TreeNode) -> TableFacts:
    now, catalog = translation.catalog.now(), translation.catalog
    original = _original(node)
    index = original.table if original else vars(node).get("like_table")
    if index is not None and not node.partition_by_list:
        like = translation.analysis.tables[index]
        if facts := catalog.facts(like.dataset, like.name):
            return TableFacts(now, facts.partition_by, facts.unit, facts.cluster_by)
    column, unit = None, None
    for each in (part for expression in node.partition_by_list for part in expression.walk()):
        if each.node_kind == "ColumnRef":
            column = each.column
        elif each.node_kind == "Literal" and each.type.kind == "ENUM":
            unit = values.date_part(values.decode(each.value, each.type))
    if node.partition_by_list and column is None:
        raise unsupported("partitioning by the time of ingestion")
    if column and column.type.kind in ("DATE", "DATETIME", "TIMESTAMP"):
        unit = unit or "DAY"
    clusters = (each.column.name for each in node.cluster_by_list if each.node_kind == "ColumnRef")
    return TableFacts(now, column.name if column else None, unit, tuple(clusters))


def _create_view(translation: Translation, node: TreeNode) -> list[str]:
    catalog = translation.catalog
    dataset, name = target(catalog, node)
    if node.create_mode == "CREATE_IF_NOT_EXISTS" and catalog.exists(dataset, name):
        return []
    view = catalog.qualified(dataset, name)
    # A comment must be one literal, and a NUL can only be within one of the query's.
    comment = string(VIEW_COMMENT_PREFIX + node.sql.replace("\0", r"\x00"))
    return [
        f"CREATE SCHEMA IF NOT EXISTS {catalog.qualified(dataset)}",
        *reusing(translation, _as_view, f"{_CREATE.get(node.create_mode, 'CREATE')} VIEW {view} "),
        f"COMMENT ON VIEW {view} IS {comment}",
    ]


def _dataset(catalog: TableCatalog, node: TreeNode) -> str:
    name = ".".join(node.name_path).split(".")[-1]
    if name.lower() in (PRIVATE_DATASET, SESSION.lower()):
        raise SqlError(f"The dataset {name} is reserved. Use another name.")
    return catalog.qualified(name)


def _create_schema(translation: Translation, node: TreeNode) -> list[str]:
    if node.create_mode == "CREATE_OR_REPLACE":
        raise unsupported("CREATE OR REPLACE SCHEMA")
    condition = "IF NOT EXISTS " if node.create_mode == "CREATE_IF_NOT_EXISTS" else ""
    return [f"CREATE SCHEMA {condition}{_dataset(translation.catalog, node)}"]


def _drop(translation: Translation, node: TreeNode) -> list[str]:
    catalog, kind = translation.catalog, vars(node).get("object_type", "VIEW").upper()
    name = catalog.qualified(*target(catalog, node))
    return [f"DROP {kind} {'IF EXISTS ' if node.is_if_exists else ''}{name}"]


def _alter(translation: Translation, node: TreeNode) -> list[str]:
    catalog = translation.catalog
    dataset, name = target(catalog, node)
    if not catalog.exists(dataset, name):
        if node.is_if_exists:
            return []
        raise SqlError(f"Table not found: {dataset}.{name}")
    table = catalog.table(dataset, name)
    actions = vars(node).get("alter_action_list", ())
    changes = (change for each in actions for change in _changes(catalog, table, each))
    return [f"ALTER TABLE {catalog.qualified(dataset, name)} {change}" for change in changes]


def _changes(catalog: TableCatalog, table: Table, action: TreeNode) -> Iterator[str]:
    """Options and keys change no row, and so nothing here."""
    if action.node_kind == "AddColumnAction":
        column = action.column_definition
        if _is_required(column) or column.default_value:
            raise SqlError(f"A new column cannot be NOT NULL or have a default: {column.name}.")
        condition = "IF NOT EXISTS " if action.is_if_not_exists else ""
        yield f"ADD COLUMN {condition}{identifier(column.name)} {column.type.duckdb}"
    elif action.node_kind == "DropColumnAction":
        yield f"DROP COLUMN {'IF EXISTS ' if action.is_if_exists else ''}{identifier(action.name)}"
    elif action.node_kind == "RenameToAction":
        if len(action.new_path) > 1 or catalog.is_temporary(table.dataset, table.name):
            raise unsupported("this RENAME TO", "Give a permanent table a name with no dataset.")
        yield f"RENAME TO {identifier(action.new_path[0])}"


RULES: dict[str, Callable[[Translation, TreeNode], list[str]]] = {
    "AlterTableSetOptionsStmt": _alter,
    "AlterTableStmt": _alter,
    "AlterViewStmt": _alter,
    "CreateMaterializedViewStmt": _create_view,
    "CreateSchemaStmt": _create_schema,
    "CreateTableAsSelectStmt": _create_table,
    "CreateTableStmt": _create_table,
    "CreateViewStmt": _create_view,
    "DropMaterializedViewStmt": _drop,
    "DropStmt": _drop,
}
