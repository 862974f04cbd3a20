"""Type-checks the queries of dry runs with ZetaSQL, against an empty shard."""

import re
import threading

import duckdb

from ga4flow.engine import Engine, TypeChecker
from ga4flow.export_schema import export_schema
from ga4flow_pipeline.coordinator.sql_text import digest

# The process has one ZetaSQL, and a request that timed out may still be in it after its test.
_ONE_AT_A_TIME = threading.Lock()
_NAME = r"`\w+`|_model_\d+"
_ENTRY = re.compile(
    rf"(?:WITH |,\n)({_NAME}) AS \(\n(.*?)\n\)(?=,\n(?:{_NAME}) AS \(\n|\nSELECT \* FROM \(\n)",
    re.S,
)
_FEW_ENTRIES = 3


class TypeChecks:
    def __init__(self, dataset, shard):
        self._database = database = duckdb.connect()
        database.register("shard", export_schema().empty_table())
        database.execute(f"CREATE SCHEMA {dataset}; CREATE TABLE {dataset}.{shard} AS FROM shard")
        self._checker = TypeChecker()
        with _ONE_AT_A_TIME:
            columns = Engine(database).columns(f"SELECT * FROM {dataset}.{shard}")
        self._checker.declare(f"{dataset}.{shard}", columns)
        self._tables = {}
        """For each accepted query, a table with its columns."""

    def check(self, sql):
        """Raises the SqlError of `check_whole`, but analyses no WITH entry a second time.

        Each model's query holds all of its upstream, so most entries come dozens of times.
        """
        with _ONE_AT_A_TIME:
            is_accepted = self._accepts_in_parts(sql)
        if not is_accepted:
            self.check_whole(sql)

    def check_whole(self, sql):
        with _ONE_AT_A_TIME:
            Engine(self._database).check(sql)

    def _accepts_in_parts(self, sql):
        entries, end = [], 0
        while entry := _ENTRY.match(sql, end):
            entries.append(entry.groups())
            end = entry.end()
        if len(entries) <= _FEW_ENTRIES or len(dict(entries)) < len(entries):
            return False
        earlier = {}
        for name, query in entries:
            if not (table := self._table_like(f"SELECT * FROM (\n{query}\n)", earlier)):
                return False
            earlier[name] = table
        return bool(self._table_like(sql[end:].lstrip(), earlier))

    def _table_like(self, query, earlier):
        """Returns a table with the query's columns, or None if it has any fault."""
        read = [f"{name} AS (SELECT * FROM {t})" for name, t in earlier.items() if name in query]
        sql = f"WITH {', '.join(read)} {query}" if read else query
        if sql not in self._tables:
            # Requests come in any order, and ZetaSQL's answers are kept by the statement's text.
            table = f"accepted.query_{digest(sql)}"
            if self._checker.check(f"CREATE TABLE {table} AS {sql}").findings:
                return None
            self._tables[sql] = table
        return self._tables[sql]
