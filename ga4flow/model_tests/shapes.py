"""Checks a test event's fields against the export's schema, and says how to write a wrong one."""

import difflib
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from ga4flow.export_schema import export_schema

Steps = tuple[str, ...]


def check_shape(value: Any, steps: Steps = ()) -> Any:
    """Returns `value` if the export can hold it in the field that `steps` lead to."""
    _check(value, dict(_fields()).get(steps) or pa.struct(export_schema()), steps)
    return value


def where_it_goes(name: str) -> str | None:
    """Returns how to write the export's field of that name, if there is one."""
    found = [steps for steps, _ in _fields() if steps[-1] == name]
    return _written(min(found, key=len)) if found else None


def _check(value: Any, type: pa.DataType, steps: Steps) -> None:
    if pa.types.is_list(type) and isinstance(value, list):
        for each in value:
            _check(each, type.value_type, steps)
    elif pa.types.is_struct(type) and isinstance(value, dict):
        names = [field.name for field in type]
        for name, each in value.items():
            if name not in names:
                close = difflib.get_close_matches(str(name), names, n=1)
                prefixed = f"item_{name}" if f"item_{name}" in names else None
                elsewhere = None if prefixed else where_it_goes(str(name))
                meant = prefixed or next(iter(close), None)
                advice = f"Did you mean {meant}?" if meant else f"Use {', '.join(names)}."
                raise ValueError(
                    f"The export has no field {'.'.join((*steps, str(name)))}. "
                    + (f"Write {elsewhere}." if elsewhere else advice)
                )
            _check(each, type.field(name).type, (*steps, name))
    elif value is not None and not _fits(value, type):
        raise ValueError(
            f"{'.'.join(steps)} does not have the shape that the export gives it. "
            f"Write {_written(steps)}."
        )


def _fits(value: Any, type: pa.DataType) -> bool:
    if pa.types.is_nested(type) or isinstance(value, list | dict):
        return False
    if pa.types.is_integer(type) or pa.types.is_floating(type):
        if isinstance(value, bool):  # Arrow would store true as 1.0
            return False
        try:
            return float(value).is_integer() or pa.types.is_floating(type)
        except (TypeError, ValueError):
            return False
    return True


def _fields(type: pa.DataType | None = None, at: Steps = ()) -> Iterator[tuple[Steps, pa.DataType]]:
    for field in type or export_schema():
        yield (*at, field.name), field.type
        inner = field.type.value_type if pa.types.is_list(field.type) else field.type
        if pa.types.is_struct(inner):
            yield from _fields(inner, (*at, field.name))


def _written(steps: Steps) -> str:
    """Returns an event's YAML for that field, such as `fields: {geo: {country: text}}`."""
    types = dict(_fields())
    text = f"{steps[-1]}: {_example(types[steps])}"
    for depth in range(len(steps) - 1, 0, -1):
        inner = f"[{{{text}}}]" if pa.types.is_list(types[steps[:depth]]) else f"{{{text}}}"
        text = f"{steps[depth - 1]}: {inner}"
    return text if steps[0] == "items" else f"fields: {{{text}}}"


def _example(type: pa.DataType) -> str:
    if pa.types.is_list(type):
        return f"[{_example(type.value_type)}]"
    if pa.types.is_struct(type):
        first = (f"{field.name}: {_example(field.type)}" for field in list(type)[:2])
        return f"{{{', '.join(first)}{', ...' * (type.num_fields > 2)}}}"
    return {"int64": "1", "double": "1.5", "bool": "true"}.get(str(type), "text")
