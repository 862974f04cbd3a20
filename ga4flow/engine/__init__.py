"""Runs BigQuery SQL on DuckDB, or refuses it by name where the result could differ.

    engine = Engine(duckdb.connect())
    engine.run("CREATE SCHEMA shop; CREATE TABLE shop.orders AS SELECT 1 AS id")
    rows = list(engine.query("SELECT id FROM shop.orders"))

A statement goes through these packages. To follow one, start at `run.session.Session.execute`.

1. `parse` splits the script into statements and control flow. It calls ZetaSQL, Google's SQL
   front end, which runs here as WebAssembly.
2. `schema` looks up the tables that a statement names in DuckDB, and describes them as BigQuery
   would.
3. `analyze` has ZetaSQL resolve the statement's names and types against those tables. The result
   is a tree of `TreeNode`s. ZetaSQL is slow, so `parse.answers` keeps its answers between runs.
4. `translate` writes the tree as DuckDB's SQL, taking each function's rule from `functions`. A
   node or a function with no rule raises `UnsupportedSql`.
5. `run` sends that SQL to DuckDB, and keeps the script's variables and its transaction.

Imports go one way: run, translate, analyze, schema, functions, parse, then the small modules
beside this file. Code outside the engine imports only the names below, or from `resolved` if it
needs to look inside statements.
"""

from ga4flow.engine.analyze.plans import Plan
from ga4flow.engine.analyze.scope import Parameters
from ga4flow.engine.analyze.type_check import TypeChecker, Verdict
from ga4flow.engine.errors import (
    SqlError,
    UnsupportedSql,
    is_interrupt,
    is_storage_fault,
    plain_errors,
)
from ga4flow.engine.functions.udfs import register as register_functions
from ga4flow.engine.interrupts import POLL_SECONDS, Baton, interruptibly
from ga4flow.engine.memory import with_enough_memory
from ga4flow.engine.parse.answers import drop_kept_analyses
from ga4flow.engine.parse.answers import keeping as keeping_analyses
from ga4flow.engine.quoting import identifier, string
from ga4flow.engine.run.engine import Engine, Rows
from ga4flow.engine.run.rehearsal import Rehearsal
from ga4flow.engine.schema.catalog import TableCatalog
from ga4flow.engine.schema.sizes import logical_bytes
from ga4flow.engine.schema.table_facts import TableFacts
from ga4flow.engine.templates import field, map_leaves
from ga4flow.engine.types import Type, from_duckdb

__all__ = [  # noqa: RUF022 (grouped by purpose)
    # Running BigQuery's SQL.
    "Engine",
    "Parameters",
    "Rows",
    "SqlError",
    "UnsupportedSql",
    "drop_kept_analyses",
    "keeping_analyses",
    # Checking it, with no data.
    "Plan",
    "Rehearsal",
    "TypeChecker",
    "Verdict",
    # Describing DuckDB's tables in BigQuery's terms.
    "TableCatalog",
    "TableFacts",
    "Type",
    "from_duckdb",
    "logical_bytes",
    # Writing and running DuckDB's own SQL on the same tables.
    "POLL_SECONDS",
    "Baton",
    "field",
    "identifier",
    "interruptibly",
    "is_interrupt",
    "is_storage_fault",
    "map_leaves",
    "plain_errors",
    "register_functions",
    "string",
    "with_enough_memory",
]
