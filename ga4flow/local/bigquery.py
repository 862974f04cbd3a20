"""BigQuery's metadata, answered from a warehouse. It has one project, whatever its name."""

from dataclasses import dataclass
from datetime import date

from duckdb import CatalogException
from duckdb.sqltypes import DuckDBPyType

from ga4flow.engine import Engine, TableCatalog, TableFacts, identifier, string
from ga4flow.local.shards import members, shard_metadata
from ga4flow.local.warehouse import Warehouse
from ga4flow_pipeline.row_groups import row_groups_query
from ga4flow_pipeline.services import SHOWN_ROWS, RowGroup, Table, TableLayout
from ga4flow_pipeline.shard import Field

_API_TYPES = {
    "VARCHAR": "STRING",
    "BIGINT": "INTEGER",
    "TIMESTAMP": "DATETIME",
    "TIMESTAMP WITH TIME ZONE": "TIMESTAMP",
}
_VIEW_VERSIONS = """SELECT view_name, hash(sql) % 1000000000 FROM duckdb_views()
    WHERE database_name = current_database() AND schema_name = ?"""
_COUNTED_AT_ONCE = 200


@dataclass(frozen=True)
class LocalBigQuery:
    warehouse: Warehouse

    def tables(self, project: str, dataset: str, location: str) -> dict[str, Table] | None:
        relations = self.warehouse.relations(dataset)
        known = {name: shard_metadata(comment) for name, comment in relations.items()}
        if None in relations.values():
            # A view has no time here, so a hash of its SQL shows that it was edited.
            for name, version in self.warehouse.look_up(_VIEW_VERSIONS, dataset):
                known[name] = Table(modified=version, rows=0, bytes=0)
        rows = self._counts(dataset, [name for name, table in known.items() if table is None])
        return {
            name: known[name] or _model_table(comment or "", rows[name])
            for name, comment in relations.items()
        } or None

    def table(self, project: str, dataset: str, table: str) -> Table | None:
        return shard_metadata(self.warehouse.relations(dataset).get(table))

    def fields(self, project: str, dataset: str, table: str) -> tuple[Field, ...] | None:
        # Asked of each shard of a backfill, and a listing takes longer with every shard.
        try:
            relation = self.warehouse.connection.sql(f"FROM {identifier(dataset, table)}")
            return tuple(map(_field, relation.columns, relation.types))
        except CatalogException:
            return None

    def layout(self, project: str, dataset: str, table: str) -> TableLayout | None:
        if self.warehouse.relations(dataset).get(table, "") is None:
            return TableLayout(kind="view")
        fields = self.fields(project, dataset, table)
        facts = TableCatalog(self.warehouse.connection).facts(dataset, table)
        partition_by = facts.partition_by if facts and facts.unit else None
        return TableLayout(fields, partition_by=partition_by or "") if fields else None

    def rows_by_day(self, project: str, table: str, location: str) -> dict[date, int]:
        name = identifier(*table.split("."))
        return dict(self.warehouse.rows(f"SELECT event_date, count(*) FROM {name} GROUP BY ALL"))

    def first_rows(self, project: str, view: str, location: str) -> list[tuple[object, ...]]:
        return first_rows(Engine(self.warehouse.connection), f"`{view}`")

    def row_groups(self, project: str, view: str, location: str) -> list[RowGroup]:
        rows = Engine(self.warehouse.connection).query(row_groups_query(view))
        return [RowGroup(*row) for row in rows]

    def _counts(self, dataset: str, names: list[str]) -> dict[str, int]:
        """Returns each table's rows. A statement for each would take five times as long."""
        counts = [f"SELECT {string(n)}, count(*) FROM {identifier(dataset, n)}" for n in names]
        starts = range(0, len(counts), _COUNTED_AT_ONCE)
        queries = (" UNION ALL ".join(counts[at : at + _COUNTED_AT_ONCE]) for at in starts)
        return dict(row for query in queries for row in self.warehouse.look_up(query))


def _model_table(comment: str, rows: int) -> Table:
    """Only shards have a time and a size. A model's size would only price a local rebuild."""
    facts = TableFacts.from_comment(comment)
    created = round(facts.created.timestamp() * 1000) if facts else 0
    return Table(modified=0, rows=rows, bytes=0, created=created)


def first_rows(engine: Engine, quoted_view: str) -> list[tuple[object, ...]]:
    return list(engine.query(f"SELECT * FROM {quoted_view} LIMIT {SHOWN_ROWS}"))


def _field(name: str, type: DuckDBPyType) -> Field:
    if type.id == "list":
        element = _field(name, members(type)[0][1])
        return Field(name, f"REPEATED {element.type}", element.children)
    if type.id == "struct":
        return Field(name, "RECORD", tuple(_field(*each) for each in members(type)))
    return Field(name, _API_TYPES.get(str(type), str(type)))
