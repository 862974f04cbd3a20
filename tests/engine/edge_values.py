"""Awkward values for each type, which the conformance tests read from table columns."""

# ruff: noqa: RUF001

from datetime import UTC, date, datetime
from decimal import Decimal
from math import inf, nan

_MOMENTS = [
    "0001-01-01 00:00:00",
    "1969-12-31 23:59:59.999999",
    "2020-02-29 12:30:45.120",
    # New York's clocks skip 02:30 on this day, and repeat 01:30 (05:30 and 06:30 UTC) on the next.
    "2020-03-08 02:30:00",
    "2020-11-01 01:30:00",
    "2020-11-01 05:30:00",
    "2020-11-01 06:30:00.000001",
    "2021-01-03 23:59:59.500",
    "9999-12-31 23:59:59.999999",
]
_DAYS = "0001-01-01 0999-03-04 1969-12-31 2018-12-31 2020-01-31 2020-02-29 2020-11-01 2021-01-02"
_NUMERICS = "0 1 -2.5 100 0.000000001 1234.567895 9007199254740993 -99999999999999999999999999999.9"

# A name in a test expression, then its DuckDB type and its values. NULL is added to each.
# A digit after the name makes another column of the same values.
EDGE_VALUES: dict[str, tuple[str, list]] = {
    "flag": ("BOOLEAN", [True, False]),
    "int": ("BIGINT", [0, 1, -1, 7, -3, 2**53, 2**53 + 1, -(2**53), 2**63 - 1, -(2**63)]),
    "small": ("BIGINT", [0, 1, 2, -1, -2, 13, -40]),
    "float": ("DOUBLE", [0.0, -0.0, 2.5, -0.5, 0.1, 3.0, 1e308, -1e308, inf, -inf, nan]),
    "real": (
        "DOUBLE",
        [
            *(1 / 3, 0.1 + 0.2, 1e15, 1e14, 123456789012345680.0, 1e-4, 1e-5, 5e-324, 1.005, 2.675),
            *(0.49999999999999994, -1234.5678, 2.0**63, -(2.0**63), 2.0**-10, 1e22, 1e29, 0.285),
            *(1.7976931348623157e308, 1.115, 0.125, -994903888563097.4, 250.0),
            *(-0.375, -0.001),
        ],
    ),
    "num": ("DECIMAL(38,9)", [Decimal(each) for each in _NUMERICS.split()]),
    "str": ("VARCHAR", ["", "a", "A", "a,b,,", "abcab", "é😀e\u0301", " a\t", "it's\0"]),
    "prose": (
        "VARCHAR",
        [
            *("Straße ǆ ŉ ﬁ ᾳ", "İSTANBUL ı", "ΟΔΟΣ ΣΑΣ. Σ ΑΣ'Α ΑΣΣ", "\xa0\u2003x\u3000\x85\n"),
            *("\u200bx\x1f", '"\\/<>&\u2028\u2029\x7f\ufeff', r"\u001F \\" + "\x1f", "a\nb"),
            "".join(map(chr, range(0x21))),
        ],
    ),
    "pattern": ("VARCHAR", ["", "%", "a%", "_", "__e_", "%b_", r"a\%", r"\a", "a\\", "%\\\\%"]),
    "regex": ("VARCHAR", ["", "a", "^a|b$", "(?i)A", ".", "b*", "(a)(b)?", r"\pL+", "("]),
    "digits": (
        "VARCHAR",
        [
            *(
                "",
                " ",
                "0",
                "-0",
                "+12",
                " 12 ",
                "\t7\n",
                "007",
                "1.0",
                "1.5",
                ".5",
                "5.",
                ".",
                "1e3",
            ),
            *("1E-2", "1e", "1e999", "1e-999", "1_000", "1,000", "0x1F", "-0X1f", " 0x1F", "0x1F "),
            *("0x1_f", "0x-1", "0x0x1", "0x7fffffffffffffff", "0xffffffffffffffff"),
            *("0x", "0b1", "- 1", "+-1", "1 2", "9223372036854775807", "9223372036854775808", "١"),
            *("-9223372036854775808", "0x8000000000000000", "-0x8000000000000000", "inf", "+INF"),
            *("-Infinity", "NaN", "-nan", "infinit", "true", "FALSE", " true", "t", "1.0000000005"),
            *("0.30000000000000004", "2.2250738585072011e-308", "1e29", "5e-12", "0.0000000005"),
            *("1\0"),
        ],
    ),
    "day_text": (
        "VARCHAR",
        [
            *("", "20240105", "2024015", "202411", "202401", " 20240105 ", "20240230", "00000101"),
            *("202401055", "2024-01-05", "2024-1-5", " 2024-01-05", "2024-01-05 ", "24-01-05"),
            *("2024-13-01", "0000-01-01", "10000-01-01", "2024/01/05", "05/01/2024", "2024-01"),
            *("epoch", "infinity", "2024-01-05 10:00:00", "2024- 1- 5", "(not set)", "2024 01 05"),
        ],
    ),
    "moment_text": (
        "VARCHAR",
        [*_MOMENTS, "2024-1-5", "2024-01-05T10:00:00", "2024-02-30", "0000-01-01", "", "epoch"],
    ),
    "clock_text": (
        "VARCHAR",
        [
            *("1:2:3", "10:30", "23:59:60", "24:00:00", "240105", "2024-01-05T10:00:00.123456Z"),
            *("2024-01-05 1:02:03", "2024-01-05 10:00:00+05:30", "2024-01-05 10:00:00 Asia/Tokyo"),
            *("2024-01-05 10:00:00.1234567", "2024-01-05 10:00", "(not set)"),
        ],
    ),
    "week_text": (
        "VARCHAR",
        [
            *("2023-00", "2024-00", "2024-1", " 2024-53 ", "2023-53", "2024-54", "202400", "20247"),
            *("202353", "24 07", "69  7", "999-10", "2024-10 3", "2024", "", "0000-01"),
        ],
    ),
    "zone": ("VARCHAR", ["America/New_York", "+05:45", "Mars/Olympus"]),
    "url": (
        "VARCHAR",
        [
            *("", " https://me:pw@WWW.é.com:80/a%20b?q#f\n", "//a.b", "\\\\c\\d", "mailto:x@y.z"),
            *("[::1]:80", "[[a]:", "..a..b..", "http:", "@", "a@b://c", "?", "10.1.2.3", "::1"),
        ],
    ),
    "doc": (
        "VARCHAR",
        [
            *("", "null", "true", "1.50", "9007199254740993", "1e2", '"7"', r'"é\u2028\u001f\n"'),
            *('{"é": 1, "a": null}', '{"a": [1, {"b": "x"}, null], "a": 2}', '{"a": 1, broken'),
            *('{"a": ["x", null]}', "[]", "[1, [2]]", "NaN"),
        ],
    ),
    "bytes": ("BLOB", [b"", b"a", b"\x00\xff\xfe", "é".encode(), bytes(range(100))]),
    "day": ("DATE", [date.fromisoformat(each) for each in [*_DAYS.split(), "9999-12-31"]]),
    "civil": ("TIMESTAMP", [datetime.fromisoformat(each) for each in _MOMENTS]),
    "moment": ("TIMESTAMPTZ", [datetime.fromisoformat(m).replace(tzinfo=UTC) for m in _MOMENTS]),
    "span": (
        "INTERVAL",
        [
            *("0 days", "1 month", "30 days", "720 hours", "-14 months 3 days -00:00:01.5"),
            *("1 day -1 microsecond", "23:59:59.999999", "-1 day 25:00:00.001", "10000 years"),
        ],
    ),
    "ints": ("BIGINT[]", [[], [1], [2, None, 1], [7, 0, -1, 7]]),
    "floats": ("DOUBLE[]", [[], [nan, 2.5, -inf, None, 0.0]]),
    "strs": ("VARCHAR[]", [[], [""], [None], ["a", None, "", "é"]]),
    "pair": (
        "STRUCT(a BIGINT, b VARCHAR)",
        [{"a": a, "b": b} for a, b in [(1, "x"), (1, None), (2, None), (None, None)]],
    ),
}
