"""INFORMATION_SCHEMA and __TABLES__, answered from DuckDB's catalog.

A value that is not known here is refused when a query uses it. So a query may name a column that
only shards have, as long as it asks about shards.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import duckdb

from ga4flow.engine.errors import SqlError, unsupported
from ga4flow.engine.functions import udfs
from ga4flow.engine.quoting import identifier, string
from ga4flow.engine.schema.table_facts import TableFacts
from ga4flow.engine.types import Type

if TYPE_CHECKING:
    from ga4flow.engine.schema.catalog import TableCatalog

TABLES_VIEW = "__TABLES__"
# A column that lists the columns whose values are not known.
UNKNOWN = "unknown"
# The columns that hold a table's name.
TABLE_NAMES = ("table_name", "table_id")
_SCHEMA = "INFORMATION_SCHEMA"
_OF_TABLE = "table_catalog table_schema table_name"
# A column is a STRING unless it says otherwise.
_COLUMNS = {
    "SCHEMATA": "catalog_name schema_name schema_owner creation_time:TIMESTAMP "
    "last_modified_time:TIMESTAMP location ddl default_collation_name",
    "TABLES": f"{_OF_TABLE} table_type is_insertable_into is_typed creation_time:TIMESTAMP "
    "base_table_catalog base_table_schema base_table_name snapshot_time_ms:TIMESTAMP ddl "
    "default_collation_name upsert_stream_apply_watermark:TIMESTAMP",
    "COLUMNS": f"{_OF_TABLE} column_name ordinal_position:INT64 is_nullable data_type is_generated "
    "generation_expression is_stored is_hidden is_updatable is_system_defined "
    "is_partitioning_column clustering_ordinal_position:INT64 collation_name column_default "
    "rounding_mode",
    "COLUMN_FIELD_PATHS": f"{_OF_TABLE} column_name field_path data_type description "
    "collation_name rounding_mode",
    "OBJECT_PRIVILEGES": "object_catalog object_schema object_name object_type privilege_type "
    "grantee",
    "PARTITIONS": f"{_OF_TABLE} partition_id total_rows:INT64 total_logical_bytes:INT64 "
    "total_billable_bytes:INT64 last_modified_time:TIMESTAMP storage_tier",
    TABLES_VIEW: "project_id dataset_id table_id creation_time:INT64 last_modified_time:INT64 "
    "row_count:INT64 size_bytes:INT64 type:INT64",
}
_PARTITION_IDS = {"HOUR": "%Y%m%d%H", "DAY": "%Y%m%d", "MONTH": "%Y%m", "YEAR": "%Y"}
_RESERVED_WORDS = frozenset(
    """all and any array as asc assert_rows_modified at between by case cast collate contains create
    cross cube current default define desc distinct else end enum escape except exclude exists
    extract false fetch following for from full group grouping groups hash having if ignore in inner
    intersect interval into is join lateral left like limit lookup merge natural new no not null
    nulls of on or order outer over partition preceding proto qualify range recursive respect right
    rollup rows select set some struct tablesample then to treat true unbounded union unnest using
    when where window with within""".split()  # noqa: SIM905
)

Row = dict[str, Any]
"""The columns that are known. None is NULL."""


@dataclass(frozen=True)
class View:
    project: str | None
    """As the query names it. Nothing else tells a project here."""
    qualifier: str | None
    """A dataset or a region."""
    kind: str

    @property
    def dataset(self) -> str:
        return self.qualifier or "region"

    @property
    def name(self) -> str:
        return self.kind if self.kind == TABLES_VIEW else f"{_SCHEMA}.{self.kind}"

    @property
    def columns(self) -> dict[str, Type]:
        pairs = (each.partition(":") for each in _COLUMNS[self.kind].split())
        return {name: Type(kind or "STRING") for name, _, kind in pairs}

    def datasets(self, catalog: TableCatalog) -> list[str]:
        """Returns the datasets that it describes. Raises SqlError if the one it names is absent."""
        datasets = catalog.datasets()
        if self.kind == "SCHEMATA" or _is_region(self.qualifier):
            return datasets
        if named := [each for each in datasets if each.lower() == self.dataset.lower()]:
            return named
        raise SqlError(f"Not found: Dataset {self.dataset}")

    def query(self, catalog: TableCatalog, only: str | None) -> str:
        """Returns DuckDB's query for its rows, as they are now, with the UNKNOWN of each.

        With `only`, it describes just the tables of that name.
        """
        columns = self.columns
        rows = [
            {name: row.get(name) for name in columns}
            | {UNKNOWN: [name for name in columns if name not in row]}
            for row in self._rows(catalog, only)
        ]
        shape = {name: type_.duckdb for name, type_ in columns.items()} | {UNKNOWN: "VARCHAR[]"}
        texts = (string(json.dumps(each, default=str)) for each in (rows, [shape]))
        return f"SELECT it.* FROM (SELECT unnest(from_json_strict({', '.join(texts)})) AS it)"

    def _rows(self, catalog: TableCatalog, only: str | None) -> Iterator[Row]:
        names = ("table_catalog", "catalog_name", "project_id")
        project = dict.fromkeys(names, self.project) if self.project else {}
        datasets = self.datasets(catalog)
        if self.kind == "SCHEMATA":
            for dataset in datasets:
                yield project | {"schema_name": dataset, "schema_owner": None}
            return
        for dataset in datasets:
            for name, comment, is_view in catalog.relations(dataset):
                if only not in (None, name):
                    continue
                if is_view and self.kind.startswith("COLUMN"):
                    # DuckDB describes a view by binding it, with the functions that it calls.
                    udfs.register(catalog.connection)
                facts = TableFacts.from_comment(comment)
                common = project | dict.fromkeys(["table_schema", "dataset_id"], dataset)
                common |= dict.fromkeys(TABLE_NAMES, name)
                try:
                    rows = list(_ROWS[self.kind](_Relation(catalog, dataset, name, is_view, facts)))
                except (duckdb.CatalogException, duckdb.BinderException):
                    if not is_view:
                        raise
                    rows = [{}]  # it has lost a table or a column, so its own are not known
                yield from (common | row for row in rows)


def is_view(parts: Sequence[str]) -> bool:
    """Tells whether the parts of a table's name are those of a view of metadata."""
    return parts[-1] == TABLES_VIEW or _SCHEMA in map(str.upper, parts[-2:-1])


def view_at(parts: Sequence[str]) -> View | None:
    if not is_view(parts):
        return None
    kind = parts[-1].upper()
    before = list(parts[: -1 if kind == TABLES_VIEW else -2])
    if kind not in _COLUMNS:
        raise unsupported(f"{_SCHEMA}.{kind}")
    qualifier = None
    if before and (kind != "SCHEMATA" or _is_region(before[-1])):
        qualifier = before.pop()
    elif kind != "SCHEMATA":
        raise SqlError(f"{'.'.join(parts)} must be qualified with a dataset or a region.")
    return View(before[-1] if before else None, qualifier, kind)


def _is_region(qualifier: str | None) -> bool:
    return (qualifier or "").lower().startswith("region-")


@dataclass(frozen=True)
class _Relation:
    catalog: TableCatalog
    dataset: str
    name: str
    is_view: bool
    facts: TableFacts | None

    @property
    def sql(self) -> str:
        return self.catalog.qualified(self.dataset, self.name)

    @property
    def columns(self) -> dict[str, Type]:
        return self.catalog.table(self.dataset, self.name).columns

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        return self.catalog.connection.execute(sql).fetchall()


def _tables(relation: _Relation) -> Iterator[Row]:
    row: Row = {
        "table_type": "VIEW" if relation.is_view else "BASE TABLE",
        "is_insertable_into": _yes(not relation.is_view),
        "is_typed": "NO",
        **dict.fromkeys(["base_table_catalog", "base_table_schema", "base_table_name"]),
        **dict.fromkeys(["snapshot_time_ms", "upsert_stream_apply_watermark"]),
    }
    yield row | ({"creation_time": relation.facts.created} if relation.facts else {})


def _legacy_tables(relation: _Relation) -> Iterator[Row]:
    if relation.is_view:
        yield {"type": 2, "row_count": 0, "size_bytes": 0}
        return
    row = {"type": 1, "row_count": relation.fetch(f"SELECT count(*) FROM {relation.sql}")[0][0]}
    if facts := relation.facts:
        row["creation_time"] = round(facts.created.timestamp() * 1000)
        if facts.shard_bytes is not None:
            row |= {"last_modified_time": row["creation_time"], "size_bytes": facts.shard_bytes}
    yield row


def _columns(relation: _Relation) -> Iterator[Row]:
    query = f'SELECT name FROM pragma_table_info({string(relation.sql)}) WHERE "notnull"'
    required = {name for (name,) in relation.fetch(query)}
    for position, (name, type_) in enumerate(relation.columns.items(), 1):
        row: Row = {
            "column_name": name,
            "ordinal_position": position,
            "is_nullable": _yes(name not in required and type_.kind != "ARRAY"),
            "data_type": _type_name(type_),
            "is_generated": "NEVER",
            **dict.fromkeys(["is_hidden", "is_system_defined"], "NO"),
            **dict.fromkeys(["generation_expression", "is_stored", "is_updatable"]),
        }
        if relation.is_view or relation.facts:
            facts = relation.facts
            keys = {key: n for n, key in enumerate(facts.cluster_by if facts else (), 1)}
            row["is_partitioning_column"] = _yes(bool(facts and facts.partition_by == name))
            row["clustering_ordinal_position"] = keys.get(name)
        yield row


def _field_paths(relation: _Relation) -> Iterator[Row]:
    def under(column: str, path: str, type_: Type) -> Iterator[Row]:
        yield {"column_name": column, "field_path": path, "data_type": _type_name(type_)}
        for name, member in (type_.element if type_.kind == "ARRAY" else type_).fields:
            yield from under(column, f"{path}.{name}", member)

    for name, type_ in relation.columns.items():
        yield from under(name, name, type_)


def _partitions(relation: _Relation) -> Iterator[Row]:
    facts = relation.facts
    if relation.is_view:
        return
    if facts is None or (facts.partition_by and not facts.unit):
        yield {}
    elif facts.partition_by and facts.unit:
        column = identifier(facts.partition_by)
        # BigQuery keeps the rows that are outside these years in one partition.
        name = (
            f"CASE WHEN {column} IS NULL THEN '__NULL__' "
            f"WHEN year({column}) NOT BETWEEN 1960 AND 2159 THEN '__UNPARTITIONED__' "
            f"ELSE strftime({column}, '{_PARTITION_IDS[facts.unit]}') END"
        )
        for id, rows in relation.fetch(f"SELECT {name}, count(*) FROM {relation.sql} GROUP BY 1"):
            yield {"partition_id": id, "total_rows": rows}
    else:
        (table,) = _legacy_tables(relation)
        row: Row = {"partition_id": None, "total_rows": table["row_count"]}
        if facts.shard_bytes is not None:
            row |= {"total_logical_bytes": facts.shard_bytes, "last_modified_time": facts.created}
        yield row


def _yes(condition: bool) -> str:
    return "YES" if condition else "NO"


def _type_name(type_: Type) -> str:
    if type_.kind == "ARRAY":
        return f"ARRAY<{_type_name(type_.element)}>"
    if type_.kind != "STRUCT":
        return type_.kind
    members = (f"{_field_name(name)} {_type_name(member)}" for name, member in type_.fields)
    return f"STRUCT<{', '.join(members)}>"


def _field_name(name: str) -> str:
    is_plain = re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and name.lower() not in _RESERVED_WORDS
    return name if is_plain else f"`{name}`"


_ROWS: dict[str, Callable[[_Relation], Iterator[Row]]] = {
    "COLUMNS": _columns,
    "COLUMN_FIELD_PATHS": _field_paths,
    "OBJECT_PRIVILEGES": lambda _: iter(()),  # nothing is granted here
    "PARTITIONS": _partitions,
    "TABLES": _tables,
    TABLES_VIEW: _legacy_tables,
}
