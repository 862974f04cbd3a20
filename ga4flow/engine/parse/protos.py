"""Reads ZetaSQL's nodes, whose protos spell inheritance as wrappers and `parent` fields."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from zetasql.wasi._pb2.zetasql.resolved_ast import resolved_ast_enums_pb2

_Create = resolved_ast_enums_pb2.ResolvedCreateStatementEnums


def unwrapped(proto: Any) -> Any:
    """Returns the node that a union of node kinds holds."""
    while _kind(proto.DESCRIPTOR) is None:
        proto = proto.ListFields()[0][1]
    return proto


def kind_of(proto: Any) -> str:
    """Returns a name such as QueryStmt, or IfStatement."""
    return _kind(proto.DESCRIPTOR) or kind_of(unwrapped(proto))


@cache
def _kind(descriptor: Any) -> str | None:
    """Returns None for a union of kinds."""
    name: str = descriptor.name
    if name.startswith("Any"):
        return None
    return name.removeprefix("Resolved").removeprefix("AST").removesuffix("Proto")


def set_fields(proto: Any) -> Iterator[tuple[Any, Any]]:
    """Yields the descriptor and the value of each field that is set, inherited ones included."""
    for descriptor, value in proto.ListFields():
        if descriptor.name == "parent":
            yield from set_fields(value)
        else:
            yield descriptor, value


def fields(proto: Any) -> dict[str, Any]:
    """Returns a node's set fields by name."""
    return {descriptor.name: value for descriptor, value in set_fields(unwrapped(proto))}


def path_of(node: Any) -> tuple[str, ...]:
    """Returns the names of a path expression."""
    return tuple(name.id_string for name in fields(node)["names"])


def is_temporary(create: Any) -> bool:
    """Tells whether a resolved CREATE statement says TEMP."""
    return bool(fields(create).get("create_scope") == _Create.CREATE_TEMP)


def create_mode(create: Any) -> str:
    """Returns CREATE_DEFAULT, CREATE_OR_REPLACE or CREATE_IF_NOT_EXISTS."""
    return str(_Create.CreateMode.Name(fields(create).get("create_mode", 0)))


def walk(root: Any) -> Iterator[Any]:
    """Yields a proto and every message within it."""
    pending = [root]
    while pending:
        yield (message := pending.pop())
        for descriptor, value in message.ListFields():
            if descriptor.message_type and descriptor.message_type.name != "TypeProto":
                pending.extend(value if descriptor.is_repeated else [value])
