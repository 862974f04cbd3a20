"""ZetaSQL's values as Python's, and Python's as ZetaSQL's or as DuckDB literals."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Context, Decimal
from typing import Any

from zetasql.wasi._pb2.zetasql.public.functions import datetime_pb2

from ga4flow.engine.errors import unsupported
from ga4flow.engine.interval_values import Interval
from ga4flow.engine.quoting import string
from ga4flow.engine.templates import struct
from ga4flow.engine.types import Type

_EPOCH = date(1970, 1, 1)
_PLAIN_FIELDS = {
    "BOOL": "bool_value",
    "BYTES": "bytes_value",
    "FLOAT64": "double_value",
    "INT64": "int64_value",
    "JSON": "json_value",
    "STRING": "string_value",
}


def decode(proto: Any, type_: Type) -> Any:
    """Returns the Python value of a ValueProto."""
    field = proto.WhichOneof("value")
    if field is None:
        return None
    value = getattr(proto, field)
    match type_.kind:
        case "ARRAY":
            return [decode(element, type_.element) for element in value.element]
        case "STRUCT":
            members = zip(type_.members.items(), value.field, strict=True)
            return {name: decode(each, member) for (name, member), each in members}
        case "DATE":
            return _EPOCH + timedelta(days=value)
        case "TIMESTAMP":
            return value.ToDatetime(UTC)
        case "DATETIME":
            bits = value.bit_field_datetime_seconds
            day = date(bits >> 26, bits >> 22 & 15, bits >> 17 & 31)
            return datetime.combine(day, _unpack_time(bits, value.nanos))
        case "TIME":
            return _unpack_time(value >> 30, value & (2**30 - 1))
        case "NUMERIC":
            return Decimal(f"{int.from_bytes(value, 'little', signed=True)}e-9")
        case "INTERVAL":
            return str(Interval.unpack(value))
    return value


def encode(value: Any, type_: Type, proto: Any) -> None:
    """Fills an empty ValueProto. It undoes `decode`."""
    if value is None:
        return
    if field := _PLAIN_FIELDS.get(type_.kind):
        setattr(proto, field, value)
        return
    match type_.kind:
        case "ARRAY":
            proto.array_value.SetInParent()
            for element in value:
                encode(element, type_.element, proto.array_value.element.add())
        case "STRUCT":
            for name, member in type_.members.items():
                encode(value[name], member, proto.struct_value.field.add())
        case "DATE":
            proto.date_value = (value - _EPOCH).days
        case "TIMESTAMP":
            proto.timestamp_value.FromDatetime(value)
        case "DATETIME":
            day = value.year << 26 | value.month << 22 | value.day << 17
            proto.datetime_value.bit_field_datetime_seconds = day | _pack_time(value.time())
            proto.datetime_value.nanos = value.microsecond * 1000
        case "TIME":
            proto.time_value = _pack_time(value) << 30 | value.microsecond * 1000
        case "NUMERIC":
            scaled = int(value.scaleb(9, Context(prec=38)))
            proto.numeric_value = scaled.to_bytes(16, "little", signed=True)
        case "INTERVAL":
            proto.interval_value = Interval.parse(value).pack()


def text(value: Any, type_: Type) -> str:
    """Returns a scalar as text that DuckDB casts to the same value, or BYTES in hexadecimal."""
    if type_.kind == "BYTES":
        return str(value.hex())
    if type_.kind == "INTERVAL":
        return Interval.parse(value).for_duckdb()
    return f"{value:f}" if type_.kind == "NUMERIC" else str(value)


def date_part(number: int) -> str:
    """Returns the name of a decoded date part, such as DAY or WEEK_MONDAY."""
    return str(datetime_pb2.DateTimestampPart.Name(number))


def literal(value: Any, type_: Type) -> str:
    """Returns DuckDB's SQL for a decoded value, with exactly its type."""
    if type_.kind == "ENUM":
        raise unsupported("a keyword as a value")
    if value is None:
        return _typed("NULL", type_)
    match type_.kind:
        case "STRING":
            return string(value)
        case "BOOL":
            return "true" if value else "false"
        case "BYTES":
            return f"unhex('{text(value, type_)}')"
        case "ARRAY":
            elements = ", ".join(literal(element, type_.element) for element in value)
            return f"[{elements}]" if value else f"CAST([] AS {type_.duckdb})"
        case "STRUCT":
            members = type_.members.items()
            return struct(type_, (literal(value[name], member) for name, member in members))
    return _typed(string(text(value, type_)), type_)


def _typed(sql: str, type_: Type) -> str:
    # DuckDB parses the short form faster. A subscript after it would be read as part of the type.
    is_short = type_.kind in ("DATE", "FLOAT64", "INT64")
    return f"{sql}::{type_.duckdb}" if is_short else f"CAST({sql} AS {type_.duckdb})"


def _unpack_time(bits: int, nanos: int) -> time:
    return time(bits >> 12 & 31, bits >> 6 & 63, bits & 63, nanos // 1000)


def _pack_time(clock: time) -> int:
    return clock.hour << 12 | clock.minute << 6 | clock.second
