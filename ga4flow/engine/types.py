"""BigQuery's types, and their counterparts in ZetaSQL's protos and in DuckDB."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from duckdb.sqltypes import DuckDBPyType
from zetasql.wasi._pb2.zetasql.public import type_pb2

from ga4flow.engine.errors import unsupported
from ga4flow.engine.quoting import identifier

_DUCKDB_NAMES = {
    "BOOL": "BOOLEAN",
    "BYTES": "BLOB",
    "DATE": "DATE",
    "DATETIME": "TIMESTAMP",
    "FLOAT64": "DOUBLE",
    "INT64": "BIGINT",
    "INTERVAL": "INTERVAL",
    "JSON": "JSON",
    "NUMERIC": "DECIMAL(38,9)",
    "STRING": "VARCHAR",
    "TIME": "TIME",
    "TIMESTAMP": "TIMESTAMPTZ",
}
_KINDS_BY_DUCKDB_ID = {
    "boolean": "BOOL",
    "blob": "BYTES",
    "date": "DATE",
    "interval": "INTERVAL",
    "time": "TIME",
    "timestamp": "DATETIME",
    "timestamp with time zone": "TIMESTAMP",
    "varchar": "STRING",
    **dict.fromkeys(["double", "float"], "FLOAT64"),
    **dict.fromkeys(["bigint", "integer", "smallint", "tinyint"], "INT64"),
    **dict.fromkeys(["uinteger", "usmallint", "utinyint"], "INT64"),
}


@dataclass(frozen=True)
class Type:
    """A type, by its name in BigQuery. An ARRAY has one unnamed field: its element."""

    kind: str
    fields: tuple[tuple[str, "Type"], ...] = ()

    def __hash__(self) -> int:
        # Hashing every field of the export's records would be slow.
        return hash((self.kind, len(self.fields)))

    @property
    def element(self) -> "Type":
        return self.fields[0][1]

    @cached_property
    def members(self) -> dict[str, "Type"]:
        """A STRUCT's fields, by names that DuckDB can take: none empty and no two alike."""
        members = {}
        taken = set()
        for position, (name, field) in enumerate(self.fields, 1):
            while not name or name.lower() in taken:
                name = f"{name}_field_{position}"
            taken.add(name.lower())
            members[name] = field
        return members

    @cached_property
    def kinds(self) -> frozenset[str]:
        """The kinds of this type and of all that it holds."""
        return frozenset([self.kind]).union(*(field.kinds for _, field in self.fields))

    @cached_property
    def duckdb(self) -> str:
        """The type in DuckDB's SQL."""
        if self.kind == "ARRAY":
            return f"{self.element.duckdb}[]"
        if self.kind == "STRUCT":
            members = (f"{identifier(name)} {type_.duckdb}" for name, type_ in self.members.items())
            return f"STRUCT({', '.join(members)})"
        if self.kind not in _DUCKDB_NAMES:
            raise unsupported(f"the type {self.kind}")
        return _DUCKDB_NAMES[self.kind]

    @cached_property
    def proto(self) -> Any:
        """The type as ZetaSQL takes it."""
        proto = type_pb2.TypeProto(type_kind=f"TYPE_{self.kind.replace('FLOAT64', 'DOUBLE')}")
        if self.kind == "ARRAY":
            proto.array_type.element_type.CopyFrom(self.element.proto)
        else:
            for name, field in self.fields:
                proto.struct_type.field.add(field_name=name, field_type=field.proto)
        return proto


def from_proto(proto: Any) -> Type:
    """Returns the type that ZetaSQL describes."""
    # Every mention of a column repeats its whole type, so most are known already.
    return _from_serialized(proto.SerializeToString())


@lru_cache(maxsize=4096)
def _from_serialized(serialized: bytes) -> Type:
    proto = type_pb2.TypeProto.FromString(serialized)
    kind = type_pb2.TypeKind.Name(proto.type_kind).removeprefix("TYPE_")
    kind = kind.replace("DOUBLE", "FLOAT64")
    if kind == "ARRAY":
        return Type(kind, (("", from_proto(proto.array_type.element_type)),))
    if kind == "STRUCT":
        if not proto.struct_type.field:
            raise unsupported("a STRUCT with no fields")
        fields = proto.struct_type.field
        return Type(kind, tuple((each.field_name, from_proto(each.field_type)) for each in fields))
    # An ENUM is a keyword argument, such as DAY.
    if kind not in _DUCKDB_NAMES and kind != "ENUM":
        raise unsupported(f"the type {kind}")
    return Type(kind)


def from_duckdb(stored: DuckDBPyType) -> Type | None:
    """Returns the type that holds every value of a DuckDB type, if there is one."""
    if stored.id in ("list", "struct"):
        children: Any = stored.children
        fields = []
        for name, child in children:
            if (field := from_duckdb(child)) is None:
                return None
            fields.append((name if stored.id == "struct" else "", field))
        return Type("STRUCT" if stored.id == "struct" else "ARRAY", tuple(fields))
    if stored.id == "decimal":
        digits: Any = dict(stored.children)
        fits = digits["scale"] <= 9 and digits["precision"] - digits["scale"] <= 29
        return Type("NUMERIC") if fits else None
    kind = "JSON" if str(stored) == "JSON" else _KINDS_BY_DUCKDB_ID.get(stored.id)
    return Type(kind) if kind else None
