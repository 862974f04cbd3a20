"""Sets of days, and their two written forms."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated

from pydantic import PlainSerializer, PlainValidator

ONE_DAY = timedelta(days=1)
NO_DAYS: frozenset[date] = frozenset()


def end_of(day: date) -> datetime:
    """Returns the midnight that ends a day in UTC."""
    return datetime.combine(day + ONE_DAY, time(), UTC)


def span(first: date, last: date) -> frozenset[date]:
    return frozenset(map(date.fromordinal, range(first.toordinal(), last.toordinal() + 1)))


def _ranges(days: Iterable[date]) -> list[tuple[date, date]]:
    ranges: list[tuple[date, date]] = []
    for day in sorted(days):
        first = ranges.pop()[0] if ranges and ranges[-1][1] + ONE_DAY == day else day
        ranges.append((first, day))
    return ranges


def encode_days(days: Iterable[date]) -> str:
    """Returns the form of GA4_DAYS and of the state: `20240101-20240131 20240205`."""
    ranges = ((first,) if first == last else (first, last) for first, last in _ranges(days))
    return " ".join("-".join(str(end).replace("-", "") for end in ends) for ends in ranges)


def decode_days(text: str) -> frozenset[date]:
    ends = [[date.fromisoformat(end) for end in word.split("-")] for word in text.split()]
    return frozenset(day for each in ends for day in span(each[0], each[-1]))


def describe_days(days: Iterable[date], most: int = 6) -> str:
    """Returns the form for people: `2024-01-01 to 2024-01-31, 2024-02-05`."""
    ranges = _ranges(days)
    shown = [
        str(first) if first == last else f"{first} to {last}" for first, last in ranges[-most:]
    ]
    return ", ".join(shown) + (" and earlier days" if len(ranges) > most else "")


Days = Annotated[frozenset[date], PlainSerializer(encode_days), PlainValidator(decode_days)]
