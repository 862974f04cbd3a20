"""Arrays. DuckDB's lists count from 1, and from the end for a negative index."""

from dataclasses import replace

from ga4flow.engine.functions.calls import Call, Rule, by_zetasql
from ga4flow.engine.templates import map_array

_LONGEST = 2**32


def _fixed_position(call: Call, first: int) -> int | None:
    """Returns DuckDB's index for a literal one that an array could have. Its SQL is far shorter."""
    index = call.literal(1)
    return index + 1 - first if isinstance(index, int) and first <= index <= _LONGEST else None


def _checked_element(call: Call, first: int) -> str:
    if position := _fixed_position(call, first):
        return call.fill(
            f"CASE WHEN len($0) < {position} "
            f"THEN FAIL{{'Array index {position - 1 + first} is out of bounds'}} "
            f"ELSE list_extract($0, {position}) END"
        )
    return call.fill(
        f"CASE WHEN $1 >= {first} AND $1 < len($0) + {first} "
        f"THEN list_extract($0, $1 + {1 - first}) WHEN $0 IS NOT NULL AND $1 IS NOT NULL "
        "THEN FAIL{'Array index ' || $1 || ' is out of bounds'} END"
    )


def _safe_element(call: Call, first: int) -> str:
    if position := _fixed_position(call, first):
        return call.fill(f"list_extract($0, {position})")
    array, index = call.arguments
    place = call.fill(
        f"CASE WHEN $0 BETWEEN {first} AND {_LONGEST} THEN $0 + {1 - first} END", index
    )
    return f"list_extract({array}, {place})"


def _make_array(call: Call) -> str:
    return f"[{', '.join(call.arguments)}]"


def _generate(step: str) -> str:
    return (
        f"CASE WHEN {step} = 0 AND $0 IS NOT NULL AND $1 IS NOT NULL "
        f"THEN FAIL{{'Sequence step cannot be 0'}} ELSE generate_series($0, $1, {step}) END"
    )


def _to_string(call: Call) -> str:
    has_filler = len(call.arguments) == 3
    texts = (
        "list_transform($0, lambda part: coalesce(part, $2))"
        if has_filler
        else "list_filter($0, lambda part: part IS NOT NULL)"
    )
    given = " AND ".join(f"${position} IS NOT NULL" for position in range(len(call.arguments)))
    # DuckDB's array_to_string takes only a constant separator.
    return call.fill(
        f"CASE WHEN {given} THEN substring(coalesce(list_aggregate(list_transform({texts}, "
        "lambda part: $1 || part), 'string_agg', ''), ''), length($1) + 1) END"
    )


def _join(call: Call) -> str:
    """Translates ARRAY_TO_STRING. For one written as `[a, b]`, no array is built."""
    array, separator = call.arguments
    if getattr(call.node.argument_list[0], "function", "") == "$make_array" and array[0] == "[":
        return f"concat_ws({separator}, {array[1:-1]})"
    return _to_string(call)


def _to_bytes(call: Call) -> str:
    parts, *rest = call.arguments
    in_hex = [map_array(parts, lambda part: f"hex({part})"), *(f"hex({each})" for each in rest)]
    return f"unhex({_to_string(replace(call, arguments=in_hex))})"


def _end(name: str, index: int) -> str:
    return (
        f"CASE WHEN len($0) = 0 THEN FAIL{{'{name} cannot take an empty array'}} "
        f"ELSE list_extract($0, {index}) END"
    )


def _slice(call: Call) -> str:
    def offset(argument: str, least: int) -> str:
        from_start = f"CASE WHEN {argument} < 0 THEN {argument} + len($0) ELSE {argument} END"
        return f"greatest(least({from_start}, len($0)), {least})"

    return call.fill(
        "CASE WHEN $0 IS NOT NULL AND $1 IS NOT NULL AND $2 IS NOT NULL "
        f"THEN list_slice($0, {offset('$1', 0)} + 1, {offset('$2', -1)} + 1) END"
    )


RULES: dict[str, Rule] = {
    "$make_array(ANY, ...)": _make_array,
    "$array_at_offset(ARRAY, INT64)": lambda call: _checked_element(call, 0),
    "$array_at_ordinal(ARRAY, INT64)": lambda call: _checked_element(call, 1),
    "$safe_array_at_offset(ARRAY, INT64)": lambda call: _safe_element(call, 0),
    "$safe_array_at_ordinal(ARRAY, INT64)": lambda call: _safe_element(call, 1),
    "array_length(ARRAY)": "len($0)",
    "array_concat(ARRAY, ...)": lambda call: f"({' || '.join(call.arguments)})",
    "array_reverse(ARRAY)": "CASE WHEN $0 IS NOT NULL THEN list_reverse($0) END",
    "array_to_string(ARRAY, STRING)": _join,
    "array_to_string(ARRAY, STRING, STRING)": _to_string,
    "array_to_string(ARRAY, BYTES, ...)": _to_bytes,
    "array_first(ARRAY)": _end("ARRAY_FIRST", 1),
    "array_last(ARRAY)": _end("ARRAY_LAST", -1),
    "array_slice(ARRAY, INT64, INT64)": _slice,
    "generate_array(FLOAT64|NUMERIC, ...)": by_zetasql(),
    "generate_array(INT64, INT64)": _generate("1"),
    "generate_array(INT64, INT64, INT64)": _generate("$2"),
}
