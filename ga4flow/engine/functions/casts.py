"""CAST and SAFE_CAST. DuckDB's own accept more text, round differently and match fields by name."""

from collections.abc import Callable

from ga4flow.engine.errors import unsupported
from ga4flow.engine.functions.evaluator import evaluated
from ga4flow.engine.interval_values import TEXT as INTERVAL_TEXT
from ga4flow.engine.templates import field, fill, let, map_array, map_struct, raised
from ga4flow.engine.types import Type

_SPACE = r"[ \t\n\v\f\r]*"
_DECIMAL = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_HEX = f"{_SPACE}[+-]?0[xX]"
_HEX_VALUE = "CAST(TRY_CAST(regexp_extract($0, '0[xX][0-9a-fA-F]+') AS UBIGINT) AS {})"
_HEX_SIGN = "CASE WHEN contains($0, '-') THEN -1 ELSE 1 END"
_HEX_REFUSAL = unsupported("a FLOAT64 from hexadecimal text", "Filter out such values.")
_DAY = r"\d{4}-\d\d?-\d\d?"
_TIME = r"([ T]([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,6})?)?"
_CIVIL = "make_timestamp(epoch_us($0))"


def _parsed(name: str, value: str) -> str:
    failure = f"FAIL{{'Bad {name} value: ' || $0}}"
    return f"coalesce({value}, CASE WHEN $0 IS NOT NULL THEN {failure} END)"


def _moment_from_text(kind: str, zone: str, value: str) -> Callable[[str, bool], str]:
    """DuckDB reads the usual form, and ZetaSQL any other, such as one with a time zone."""
    civil = f"TRY_CAST(regexp_extract($0, '^{_DAY}{_TIME}') AS TIMESTAMP)"
    usual = _parsed(kind, f"CASE WHEN NOT starts_with($0, '0000') THEN {value.format(civil)} END")

    def body(text: str, safe: bool) -> str:
        return (
            f"(CASE WHEN NOT regexp_full_match({text}, '{_DAY}({_TIME[:-1]}{zone})?') "
            f"THEN {_by_zetasql(kind)(text, safe)} ELSE {fill(usual, text, safe=safe)} END)"
        )

    return lambda sql, safe: let([sql], lambda it: body(it[0], safe))


def _by_zetasql(kind: str) -> Callable[[str, bool], str]:
    return lambda text, safe: evaluated(
        f"cast to {kind}", f"CAST(a0 AS {kind})", [(text, Type("STRING"))], Type(kind), safe
    )


def _without_zeros(text: str) -> str:
    return rf"regexp_replace({text}, '(\.000)?000$', '')"


def civil_text(civil: str, separator: str = " ") -> str:
    """Returns the template for a DATETIME's text, whose fraction has 0, 3 or 6 digits."""
    return _without_zeros(f"strftime({civil}, '%Y-%m-%d{separator}%H:%M:%S.%f')")


TIME_TEXT = _without_zeros("strftime(DATE '1970-01-01' + $0, '%H:%M:%S.%f')")
NUMERIC_TEXT = "rtrim(rtrim(CAST($0 AS VARCHAR), '0'), '.')"
# BigQuery prints 15 significant digits, or 17 where 15 would read back as another number.
FLOAT_TEXT = (
    "CASE WHEN $0 = 0 THEN '0' "
    "WHEN CAST(printf('%.15g', $0) AS DOUBLE) = $0 THEN printf('%.15g', $0) "
    "ELSE printf('%.17g', $0) END"
)

# A template, or a function of the value and of whether the cast is safe.
CASTS: dict[tuple[str, str], str | Callable[[str, bool], str]] = {
    ("BOOL", "INT64"): "CAST($0 AS BIGINT)",
    ("BOOL", "STRING"): "CAST($0 AS VARCHAR)",
    ("BYTES", "STRING"): "coalesce(TRY(decode($0)), "
    "CASE WHEN $0 IS NOT NULL THEN FAIL{'Invalid cast of bytes to UTF8 string'} END)",
    ("DATE", "DATETIME"): "CAST($0 AS TIMESTAMP)",
    ("DATE", "STRING"): "CAST($0 AS VARCHAR)",
    ("DATE", "TIMESTAMP"): "make_timestamptz(epoch_us($0))",
    ("DATETIME", "DATE"): "CAST($0 AS DATE)",
    ("DATETIME", "STRING"): civil_text("$0"),
    ("DATETIME", "TIME"): "CAST($0 AS TIME)",
    ("DATETIME", "TIMESTAMP"): "make_timestamptz(epoch_us($0))",
    ("FLOAT64", "INT64"): _parsed("INT64", "TRY_CAST(round($0) AS BIGINT)"),
    # Scaling a number below a million errs by at most 1/16, which matters only near a half.
    # Others go through text, which is exact and far slower.
    ("FLOAT64", "NUMERIC"): _parsed(
        "NUMERIC",
        "CASE WHEN abs($0) < 1e6 AND abs($0 * 1e9 - round($0 * 1e9)) < 0.4 "
        "THEN CAST(CAST(CAST($0 * 1e9 AS BIGINT) AS DECIMAL(20,0)) * 0.000000001 AS DECIMAL(38,9)) "
        "ELSE TRY_CAST(printf('%.40f', $0) AS DECIMAL(38,9)) END",
    ),
    ("FLOAT64", "STRING"): f"CASE WHEN isnan($0) THEN 'nan' ELSE {FLOAT_TEXT} END",
    ("INT64", "BOOL"): "$0 <> 0",
    ("INT64", "FLOAT64"): "CAST($0 AS DOUBLE)",
    ("INT64", "NUMERIC"): "CAST($0 AS DECIMAL(38,9))",
    ("INT64", "STRING"): "CAST($0 AS VARCHAR)",
    ("INTERVAL", "STRING"): INTERVAL_TEXT,
    ("NUMERIC", "FLOAT64"): "CAST(CAST($0 AS VARCHAR) AS DOUBLE)",
    ("NUMERIC", "INT64"): _parsed("INT64", "TRY_CAST($0 AS BIGINT)"),
    ("NUMERIC", "STRING"): NUMERIC_TEXT,
    ("STRING", "BOOL"): _parsed(
        "BOOL", "CASE lower($0) WHEN 'true' THEN true WHEN 'false' THEN false END"
    ),
    ("STRING", "BYTES"): "encode($0)",
    ("STRING", "DATE"): _parsed(
        "DATE",
        f"CASE WHEN regexp_full_match($0, '{_DAY}') AND NOT starts_with($0, '0000') "
        "THEN TRY_CAST($0 AS DATE) END",
    ),
    ("STRING", "DATETIME"): _moment_from_text("DATETIME", "", "{}"),
    ("STRING", "FLOAT64"): _parsed(
        "FLOAT64",
        f"CASE WHEN regexp_full_match($0, '{_SPACE}({_DECIMAL}|[+-]?(?i:inf|infinity|nan))"
        f"{_SPACE}') THEN TRY_CAST($0 AS DOUBLE) "
        f"WHEN regexp_full_match($0, '{_HEX}[0-9a-fA-F]{{1,16}}{_SPACE}') "
        f"THEN {_HEX_VALUE.format('DOUBLE')} * {_HEX_SIGN} "
        f"WHEN regexp_full_match($0, '{_HEX}[0-9a-fA-F.]+([pP][+-]?[0-9]+)?{_SPACE}') "
        f"THEN {raised(_HEX_REFUSAL)} END",
    ),
    ("STRING", "INT64"): _parsed(
        "INT64",
        # A hash comes as plain hexadecimal, which DuckDB reads alike, and without a pattern.
        "CASE WHEN starts_with($0, '0x') AND NOT contains($0, '_') "
        "THEN TRY_CAST($0 AS BIGINT) END, "
        rf"CASE WHEN regexp_full_match($0, '{_SPACE}[+-]?\d+{_SPACE}') THEN TRY_CAST($0 AS BIGINT) "
        f"WHEN regexp_full_match($0, '{_HEX}[0-9a-fA-F]+{_SPACE}') "
        f"THEN TRY_CAST({_HEX_VALUE.format('HUGEINT')} * {_HEX_SIGN} AS BIGINT) END",
    ),
    ("STRING", "INTERVAL"): _by_zetasql("INTERVAL"),
    ("STRING", "NUMERIC"): _parsed(
        "NUMERIC",
        f"CASE WHEN regexp_full_match($0, '{_SPACE}{_DECIMAL}{_SPACE}') "
        "THEN TRY_CAST($0 AS DECIMAL(38,9)) END",
    ),
    ("STRING", "TIME"): _by_zetasql("TIME"),
    ("STRING", "TIMESTAMP"): _moment_from_text(
        "TIMESTAMP", r"(Z| UTC|\+00|\+00:00)?", "make_timestamptz(epoch_us({}))"
    ),
    ("TIME", "STRING"): TIME_TEXT,
    ("TIMESTAMP", "DATE"): f"CAST({_CIVIL} AS DATE)",
    ("TIMESTAMP", "DATETIME"): _CIVIL,
    ("TIMESTAMP", "STRING"): f"{civil_text(_CIVIL)} || '+00'",
    ("TIMESTAMP", "TIME"): f"CAST({_CIVIL} AS TIME)",
}


def billionths(numeric: str) -> str:
    """Returns a NUMERIC as a whole number of its smallest unit."""
    return f"CAST(replace(CAST({numeric} AS VARCHAR), '.', '') AS HUGEINT)"


def numeric_quotient(dividend: str, divisor: str) -> str:
    """Returns the NUMERIC of so many billionths, with a half rounded away from zero."""
    size = f"(abs({dividend}) + abs({divisor}) // 2) // abs({divisor})"
    whole = f"CAST(sign({dividend}) * sign({divisor}) * ({size}) AS DECIMAL(38,0))"
    return f"CAST({whole} * 0.000000001 AS DECIMAL(38,9))"


def cast(sql: str, source: Type, target: Type, safe: bool = False) -> str:
    """Returns the expression as the type `target`."""
    if source == target:
        return sql
    if source.kind == target.kind == "STRUCT":
        if safe:
            raise unsupported("SAFE_CAST of a STRUCT", "Cast each field.")
        pairs = list(zip(source.members.items(), target.members.values(), strict=True))
        return map_struct(
            sql, target, lambda it: (cast(field(it, name), old, new) for (name, old), new in pairs)
        )
    if source.kind == target.kind == "ARRAY" and not safe:
        return map_array(sql, lambda each: cast(each, source.element, target.element))
    if rule := CASTS.get((source.kind, target.kind)):
        return fill(rule, sql, safe=safe) if isinstance(rule, str) else rule(sql, safe)
    raise unsupported(f"a cast from {source.kind} to {target.kind}")
