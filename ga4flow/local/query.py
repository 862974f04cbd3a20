"""Queries with models by their bare names."""

from ga4flow.engine import Engine, Rows
from ga4flow.local.shards import shard_metadata
from ga4flow.local.warehouse import LocalStates, Warehouse
from ga4flow_pipeline.coordinator.state import State, decode_state

_MATCHING = "SELECT schema_name FROM duckdb_schemas() WHERE schema_name ~ ? ORDER BY 1"
_NOT_OF_THE_EXPORT = r"""
    SELECT schema_name, comment FROM duckdb_tables()
    WHERE database_name = current_database() AND table_name !~ 'events_(intraday_|fresh_)?\d{8}'
    ORDER BY 1
"""


def stored_state(warehouse: Warehouse, name: str) -> State:
    return decode_state(LocalStates(warehouse).read(name)[0], name)


def property_datasets(warehouse: Warehouse, name: str) -> list[str]:
    """Returns the datasets that a property reads or writes, in the order of looking up a name."""
    catalog = stored_state(warehouse, name).catalog
    # The export comes first, since `events_*` also matches the names of some models.
    datasets = [warehouse.properties()[name].dataset]
    datasets += (model.partition(".")[0] for model in (catalog.models if catalog else ()))
    datasets += (d for (d,) in warehouse.rows(_MATCHING, f"ga4_(queries_{name}|rollup)(__.*)?"))
    return list(dict.fromkeys(datasets))


def datasets_of_files(warehouse: Warehouse) -> list[str]:
    """Returns those of watched tables, which have a shard's comment under another name."""
    tables = warehouse.rows(_NOT_OF_THE_EXPORT)
    return list(dict.fromkeys(dataset for dataset, comment in tables if shard_metadata(comment)))


def searched_datasets(warehouse: Warehouse, name: str) -> list[str]:
    """Returns the datasets in which a query of this property looks up a bare name, in order."""
    return list(dict.fromkeys(property_datasets(warehouse, name) + datasets_of_files(warehouse)))


def query_property(warehouse: Warehouse, name: str, sql: str) -> Rows:
    return Engine(warehouse.connection).answer(sql, searched_datasets(warehouse, name))
