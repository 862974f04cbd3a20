"""A table's columns as they are compared: structs taken apart, and floats without their noise."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ga4flow.engine import Type, field, identifier, map_leaves

_NUMBERS = ("INT64", "FLOAT64", "NUMERIC")
_ID = re.compile(r"(^|[_.])(id|key)$", re.IGNORECASE)
_PLACE = re.compile(r"(^|[_.])(index|number|position|rank|step|timestamp|micros)$", re.IGNORECASE)


@dataclass(frozen=True)
class Leaf:
    name: str
    """Such as `device.category`. An array is one leaf."""
    sql: str
    type: Type

    @property
    def is_id(self) -> bool:
        return bool(_ID.search(self.name))

    @property
    def total(self) -> str | None:
        """SQL for its sum or, for a BOOL, for the rows where it is true."""
        if self.type.kind == "BOOL":
            return f"count(*) FILTER ({self.sql})"
        function = "fsum" if self.type.kind == "FLOAT64" else "sum"
        return f"coalesce({function}({self.sql}), 0)" if self.is_measure else None

    @property
    def is_measure(self) -> bool:
        """Its sum means something."""
        return self.type.kind in _NUMBERS and not (self.is_id or _PLACE.search(self.name))


def leaves(columns: Mapping[str, Type]) -> dict[str, Leaf]:
    """Returns them by their names in lower case, since BigQuery's columns ignore case."""

    def walk(name: str, sql: str, type: Type) -> Iterator[Leaf]:
        if type.kind != "STRUCT":
            yield Leaf(name, sql, type)
            return
        for member, each in type.members.items():
            yield from walk(f"{name}.{member}", field(sql, member), each)

    found = (leaf for name, type in columns.items() for leaf in walk(name, identifier(name), type))
    return {leaf.name.lower(): leaf for leaf in found}


def type_name(type: Type) -> str:
    if type.kind == "ARRAY":
        return f"ARRAY<{type_name(type.element)}>"
    if type.kind == "STRUCT":
        return f"STRUCT<{', '.join(f'{n} {type_name(t)}' for n, t in type.members.items())}>"
    return type.kind


def comparable(leaf: Leaf, other: Leaf) -> str:
    """Returns SQL for its value, in a type that it shares with the other side's column."""
    if leaf.type == other.type:
        return _steady(leaf.sql, leaf.type)
    if leaf.type.kind in _NUMBERS and other.type.kind in _NUMBERS:
        return _steady(f"CAST({leaf.sql} AS DOUBLE)", Type("FLOAT64"))
    return f"CAST({_steady(leaf.sql, leaf.type)} AS VARCHAR)"


def _steady(sql: str, type: Type) -> str:
    """A sum's last digits depend on the order of its terms, so a float keeps eleven."""
    rounded = "CASE WHEN abs({0}) < 1e-10 THEN 0 ELSE CAST(printf('%.10e', {0}) AS DOUBLE) END"
    return map_leaves(sql, type, "FLOAT64", rounded.format)
