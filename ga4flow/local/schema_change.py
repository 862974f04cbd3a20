"""Changes an incremental table's columns to those that its query now gives."""

from contextlib import suppress

from ga4flow.engine import Engine, SqlError, TableCatalog, Type, TypeChecker, identifier
from ga4flow.local.warehouse import Warehouse
from ga4flow_project.graph import CompiledAction, script_of


def check_schema_can_change(action: CompiledAction) -> None:
    """Refuses `onSchemaChange` if the pre-operations leave a transaction open.

    Dataform applies it after them, with DDL. `follow_schema` comes before them, and would pass.
    """
    if action.compiled.get("onSchemaChange", "IGNORE") == "IGNORE":
        return
    before = script_of(action.compiled.get("incrementalPreOps", ()))
    if TypeChecker().check(before).leaves_transaction_open:
        raise SqlError(
            "onSchemaChange creates and alters tables after the pre-operations, which BigQuery "
            "refuses while their transaction is open. Remove onSchemaChange or the transaction."
        )


def follow_schema(action: CompiledAction, warehouse: Warehouse, policy: str | None = None) -> None:
    """Applies `policy`, by default the model's `onSchemaChange`."""
    policy = policy or action.compiled.get("onSchemaChange", "IGNORE")
    if policy == "IGNORE":
        return
    catalog = TableCatalog(warehouse.connection)
    stored, wanted = catalog.table(action.dataset, action.table).columns, _columns(action, catalog)
    added = [name for name in wanted if name.lower() not in map(str.lower, stored)]
    removed = [name for name in stored if name.lower() not in map(str.lower, wanted)]
    refused = {
        "FAIL": added + removed,
        "EXTEND": removed,
        "SYNCHRONIZE": [name for name in removed if name in action.compiled.get("uniqueKey", ())],
    }
    if names := refused.get(policy):
        raise SqlError(
            f"onSchemaChange is {policy}, which does not allow the change to {', '.join(names)}. "
            "Undo it, or refresh the table in full."
        )
    table = identifier(action.dataset, action.table)
    changes = [f"ADD {identifier(name)} {wanted[name].duckdb}" for name in added]
    changes += [f"DROP {identifier(name)}" for name in removed if policy == "SYNCHRONIZE"]
    for change in changes:
        warehouse.rows(f"ALTER TABLE {table} {change}")
        catalog.memo.forget()


def _columns(action: CompiledAction, catalog: TableCatalog) -> dict[str, Type]:
    """The query may use what its pre-operations declare, and those must not run twice."""
    create = f"CREATE OR REPLACE TABLE _ga4flow_.increment AS {action.compiled['incrementalQuery']}"
    script = script_of([*action.compiled.get("incrementalPreOps", ()), create])
    checker = TypeChecker()
    for name in checker.check(script).tables:
        with suppress(SqlError):
            checker.declare(name, Engine(catalog.connection).columns(f"SELECT * FROM `{name}`"))
    findings = checker.check(script).findings
    if (columns := checker.columns("_ga4flow_.increment")) is None:
        raise SqlError(findings[-1].message)
    return columns
