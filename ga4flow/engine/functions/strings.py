"""Strings."""

import re
from dataclasses import replace
from functools import cache

from zetasql.wasi._pb2.zetasql.public.functions import normalize_mode_pb2

from ga4flow.engine.errors import unsupported
from ga4flow.engine.functions import udfs
from ga4flow.engine.functions.calls import Call, Rule, all_by_zetasql, by_zetasql, or_by_zetasql
from ga4flow.engine.functions.casts import cast
from ga4flow.engine.functions.comparisons import ANY_TRUE
from ga4flow.engine.functions.patterns import replacing
from ga4flow.engine.quoting import string
from ga4flow.engine.templates import field, fill, let, map_array
from ga4flow.engine.types import Type

_WHITESPACE = string(
    "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000"
    + "".join(map(chr, range(0x2000, 0x200B)))
)
# DuckDB rejects positions beyond 32 bits, where no string reaches.
_LONGEST = 2**31 - 1
_START = (
    f"CASE WHEN $1 = 0 OR $1 < -length($0) THEN 1 WHEN $1 > {_LONGEST} THEN {_LONGEST} ELSE $1 END"
)

# DuckDB changes case one character at a time. In Unicode a sigma at the end of a word has its
# own form, and a few characters turn into two or three.
_CASED = r"\p{Lu}\p{Ll}\p{Lt}\x{AA}\x{BA}\x{2160}-\x{217F}\x{24B6}-\x{24E9}"
_CASE_IGNORABLE = r"\p{Mn}\p{Me}\p{Cf}\p{Lm}\p{Sk}''.:\x{B7}\x{2018}\x{2019}"
_FINAL_SIGMA = replacing(
    "text",
    rf"'([{_CASED}][{_CASE_IGNORABLE}]*)\x{{3A3}}([{_CASE_IGNORABLE}]*"
    rf"(?:[^{_CASED}{_CASE_IGNORABLE}]|$))'",
    r"'\1ς\2'",
    varying="text",
)
# That pattern takes milliseconds to compile. In a list's lambda, it waits until a row needs it.
_LOWER = (
    "CASE WHEN strlen($0) = length($0) THEN lower($0) ELSE lower(replace("
    f"CASE WHEN contains($0, chr(931)) THEN list_transform([$0], lambda text: {_FINAL_SIGMA})[1] "
    "ELSE $0 END, chr(304), 'i' || chr(775))) END"
)


@cache
def _upper_template() -> str:
    letters = [letter for letter in map(chr, range(0xFB18)) if len(letter.upper()) > 1]
    joined, capitals = "".join(letters), " ".join(letters).upper()
    return (
        f"CASE WHEN regexp_matches($0, '[{joined}]') THEN array_to_string(list_transform("
        f"string_split($0, ''), lambda letter: coalesce(string_split('{capitals}', ' ')"
        f"[strpos('{joined}', letter)], upper(letter))), '') ELSE upper($0) END"
    )


def _unguarded_for_literals(function: str, guarded: str) -> Rule:
    """Returns a rule that is `function` if the numbers are positive literals, else `guarded`."""

    def rule(call: Call) -> str:
        numbers = [call.literal(each) or 0 for each in range(1, len(call.arguments))]
        if all(0 < each <= _LONGEST for each in numbers):
            return f"{function}({call.arguments[0]}, {', '.join(map(str, numbers))})"
        return call.fill(guarded)

    return rule


def _with_length(name: str, value: str) -> Rule:
    length = f"CASE WHEN $1 > {_LONGEST} THEN {_LONGEST} ELSE $1 END"
    return _unguarded_for_literals(
        value,
        f"CASE WHEN $1 < 0 AND $0 IS NOT NULL THEN FAIL{{'{name} takes no negative length'}} "
        f"ELSE {value}($0, {length}) END",
    )


def _padded(function: str, pattern: str) -> str:
    return (
        f"CASE WHEN $0 IS NULL OR $1 IS NULL OR {pattern} IS NULL THEN NULL "
        f"WHEN $1 < 0 OR $1 > {2**20} OR {pattern} = '' "
        f"THEN FAIL{{'{function} takes a length of 0 to 1 MiB, and no empty pattern'}} "
        f"ELSE {function}($0, CAST($1 AS INTEGER), {pattern}) END"
    )


def _format(call: Call) -> str:
    """A format with nothing but %s and %d is a concatenation."""
    pieces = re.split("(%.?)", call.constant(0, "format"), flags=re.DOTALL)
    plain = {"STRING": "%s", "INT64": "%d"}
    if pieces[1::2] != [plain.get(call.type(n).kind) for n in range(1, len(call.arguments))]:
        return call.evaluated()
    texts = [string(piece) for piece in pieces]
    # As in C, a NUL ends a string.
    texts[1::2] = [f"split_part(CAST({each} AS VARCHAR), chr(0), 1)" for each in call.arguments[1:]]
    return _concat(replace(call, arguments=texts))


def _normalized(function: str, ascii_value: str) -> Rule:
    def rule(call: Call) -> str:
        has_mode = len(call.arguments) > 1
        mode = (
            normalize_mode_pb2.NormalizeMode.Name(call.constant(1, "mode")) if has_mode else "NFC"
        )
        return call.fill(_unless_ascii(f"{function}('{mode}', $0)", ascii_value))

    return rule


def _unless_ascii(value: str, ascii_value: str) -> str:
    return f"CASE WHEN strlen($0) > length($0) THEN {value} ELSE {ascii_value} END"


def _contains_substr(call: Call) -> str:
    if call.type(0).kinds & {"BYTES", "FLOAT64", "JSON"}:
        raise unsupported("CONTAINS_SUBSTR on BYTES, FLOAT64 or JSON", "Search a STRING.")
    folded = _unless_ascii(f"{udfs.NORMALIZE_AND_CASEFOLD}('NFKC', $0)", "lower($0)")

    def found(sql: str, type_: Type, wanted: str) -> str:
        if type_.kind == "STRUCT":
            members = type_.members.items()
            return let(
                [sql],
                lambda it: (
                    f"({' OR '.join(found(field(it[0], n), t, wanted) for n, t in members)})"
                ),
            )
        if type_.kind == "ARRAY":
            each = map_array(sql, lambda element: found(element, type_.element, wanted))
            return fill(f"CASE WHEN $0 IS NOT NULL THEN {ANY_TRUE} END", each)
        return f"contains({fill(folded, cast(sql, type_, Type('STRING')))}, {wanted})"

    return found(call.arguments[0], call.type(0), fill(folded, call.arguments[1]))


def _concat(call: Call) -> str:
    return f"({' || '.join(call.arguments)})"


RULES: dict[str, Rule] = {
    "concat(STRING, ...)": _concat,
    "concat(BYTES, ...)": _concat,
    "length(STRING)": "length($0)",
    "length(BYTES)": "octet_length($0)",
    "char_length(STRING)": "length($0)",
    "byte_length(STRING)": "strlen($0)",
    "byte_length(BYTES)": "octet_length($0)",
    "lower(STRING)": _LOWER,
    "upper(STRING)": lambda call: call.fill(_upper_template()),
    "substr(STRING, INT64)": _unguarded_for_literals("substring", f"substring($0, {_START})"),
    "substr(STRING, INT64, INT64)": _unguarded_for_literals(
        "substring",
        "CASE WHEN $2 < 0 AND $0 IS NOT NULL AND $1 IS NOT NULL "
        "THEN FAIL{'SUBSTR takes no negative length'} "
        f"ELSE substring($0, {_START}, CASE WHEN $2 > {_LONGEST} THEN {_LONGEST} ELSE $2 END) END",
    ),
    "left(STRING, INT64)": _with_length("LEFT", "left"),
    "right(STRING, INT64)": _with_length("RIGHT", "right"),
    "lpad(STRING, INT64)": _padded("LPAD", "' '"),
    "lpad(STRING, INT64, STRING)": _padded("LPAD", "$2"),
    "rpad(STRING, INT64)": _padded("RPAD", "' '"),
    "rpad(STRING, INT64, STRING)": _padded("RPAD", "$2"),
    "trim(STRING)": f"trim($0, {_WHITESPACE})",
    "ltrim(STRING)": f"ltrim($0, {_WHITESPACE})",
    "rtrim(STRING)": f"rtrim($0, {_WHITESPACE})",
    "trim(STRING, STRING)": "trim($0, $1)",
    "ltrim(STRING, STRING)": "ltrim($0, $1)",
    "rtrim(STRING, STRING)": "rtrim($0, $1)",
    "starts_with(STRING, STRING)": "starts_with($0, $1)",
    "ends_with(STRING, STRING)": "ends_with($0, $1)",
    "strpos(STRING, STRING)": "strpos($0, $1)",
    "instr(STRING, STRING)": "strpos($0, $1)",
    "replace(STRING, STRING, STRING)": "replace($0, $1, $2)",
    "split(STRING)": "string_split($0, ',')",
    "split(STRING, STRING)": "CASE WHEN $0 = '' AND $1 = '' THEN [''] "
    "WHEN $1 IS NOT NULL THEN string_split($0, $1) END",
    # DuckDB's reverse would keep a letter and its accent together.
    "reverse(STRING)": _unless_ascii(
        "array_to_string(list_reverse(string_split($0, '')), '')", "reverse($0)"
    ),
    "normalize(STRING)": _normalized(udfs.NORMALIZE, "$0"),
    "normalize(STRING, ENUM)": _normalized(udfs.NORMALIZE, "$0"),
    "normalize_and_casefold(STRING)": _normalized(udfs.NORMALIZE_AND_CASEFOLD, "lower($0)"),
    "normalize_and_casefold(STRING, ENUM)": _normalized(udfs.NORMALIZE_AND_CASEFOLD, "lower($0)"),
    "contains_substr(ANY, STRING, STRING)": _contains_substr,
    "format(STRING, ANY, ...)": or_by_zetasql(_format),
    "edit_distance(STRING, STRING, INT64)": by_zetasql(named=["max_distance"]),
    **all_by_zetasql(
        "format(STRING)",
        "initcap(STRING, ...)",
        "instr(STRING, STRING, INT64, ...)",
        "repeat(STRING|BYTES, INT64)",
        "soundex(STRING)",
        "translate(STRING, STRING, STRING)",
        *(f"{name}(BYTES, INT64, ...)" for name in ("substr", "left", "right")),
        *(f"{name}(BYTES, ...)" for name in ("starts_with", "ends_with", "strpos", "replace")),
        *(f"{name}(BYTES, ...)" for name in ("reverse", "split")),
    ),
}
