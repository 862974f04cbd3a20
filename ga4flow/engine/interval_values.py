"""An INTERVAL's months, days and microseconds, which never carry over into each other.

Python has no type that keeps them apart. So an INTERVAL goes between DuckDB and Python as the text
that BigQuery prints for it, such as `1-2 3 4:5:6.500`.
"""

import re
from struct import Struct
from typing import NamedTuple

from ga4flow.engine.templates import fill, map_leaves
from ga4flow.engine.types import Type

# Templates for the parts of a DuckDB INTERVAL.
MONTHS = "(year($0) * 12 + month($0))"
DAYS = "day($0)"
MICROSECONDS = "((hour($0) * 60 + minute($0)) * 60000000 + microsecond($0))"
# For comparing, a month is 30 days and a day 24 hours.
LENGTH = f"({MONTHS} * 30 + {DAYS}) * 86400000000 + {MICROSECONDS}"
TEXT = (
    f"CASE WHEN {MONTHS} < 0 THEN '-' ELSE '' END || abs(year($0)) || '-' || abs(month($0)) "
    f"|| ' ' || {DAYS} || CASE WHEN {MICROSECONDS} < 0 THEN ' -' ELSE ' ' END "
    "|| abs(hour($0)) || ':' || abs(minute($0)) || ':' || abs(second($0)) "
    r"|| regexp_replace(printf('.%06d', abs(microsecond($0)) % 1000000), '(\.000)?000$', '')"
)

_TEXT = re.compile(r"(-?)(\d+)-(\d+) (-?\d+) (-?)(\d+):(\d+):(\d+)\.?(\d*)")
# ZetaSQL's bytes. The last word has the sign and the size of the months, over any nanoseconds.
_PACKED = Struct("<qiI")
_SIGN, _MONTHS_SHIFT = 1 << 31, 13


class Interval(NamedTuple):
    months: int
    days: int
    microseconds: int

    @classmethod
    def parse(cls, text: str) -> "Interval":
        found = _TEXT.fullmatch(text)
        assert found, text
        sign, years, months, days, clock_sign, hours, minutes, seconds, fraction = found.groups()
        whole = (int(hours) * 60 + int(minutes)) * 60 + int(seconds)
        return cls(
            int(f"{sign}{int(years) * 12 + int(months)}"),
            int(days),
            int(f"{clock_sign}{whole}{fraction:0<6}"),
        )

    @classmethod
    def unpack(cls, packed: bytes) -> "Interval":
        microseconds, days, word = _PACKED.unpack(packed or bytes(_PACKED.size))
        months = (word & ~_SIGN) >> _MONTHS_SHIFT
        return cls(-months if word & _SIGN else months, days, microseconds)

    def pack(self) -> bytes:
        word = abs(self.months) << _MONTHS_SHIFT | _SIGN * (self.months < 0)
        return _PACKED.pack(self.microseconds, self.days, word)

    def for_duckdb(self) -> str:
        """Returns text that DuckDB casts to this INTERVAL."""
        return f"{self.months} months {self.days} days {self.microseconds} microseconds"

    def __str__(self) -> str:
        years, months = divmod(abs(self.months), 12)
        seconds, part = divmod(abs(self.microseconds), 10**6)
        clock = f"{seconds // 3600}:{seconds // 60 % 60}:{seconds % 60}"
        fraction = f".{part:06}".removesuffix("000").removesuffix(".000")
        return (
            f"{'-' * (self.months < 0)}{years}-{months} {self.days} "
            f"{'-' * (self.microseconds < 0)}{clock}{fraction}"
        )


def for_python(sql: str, type_: Type) -> str:
    """Returns an expression with each INTERVAL in it as text."""
    return map_leaves(sql, type_, "INTERVAL", lambda each: fill(TEXT, each))
