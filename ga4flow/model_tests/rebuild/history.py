"""Generated exports, in an order that is hard on incremental models."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ga4flow.generator import Site
from ga4flow.kept import kept_folder
from ga4flow.local.files.exports import Export
from ga4flow.model_tests.exports import export_of_file
from ga4flow.model_tests.rebuild.distances import distances, periods
from ga4flow_pipeline.days import ONE_DAY, span
from ga4flow_pipeline.shard import shard_table
from ga4flow_project.graph import CompiledAction

_SITE = Site(seed=1, events_per_day=400)
_OTHER_VISITORS = Site(seed=2, events_per_day=400)
"""Gives the first export of a day, so that its re-export both adds rows and takes rows away."""
_BUSY = Site(seed=1, events_per_day=1200)
"""Gives the late day, so that a model which watches for sudden shifts has rows."""

_NEW = date(2026, 1, 1)
_OLD = date(2025, 9, 15)
_FIRST, _MIDDLE = date(2025, 12, 1), date(2025, 12, 16)
_LONGEST_REACH = 92
"""Less than from the old day to the new one, which only a model over all history spans."""
_ALWAYS_TRIED = {*range((_NEW - _FIRST).days + 1), *range((_FIRST - _OLD).days, _LONGEST_REACH + 1)}
"""The distances that lie between the days of every history."""
_PERIOD_STARTS = {
    "WEEK": (_FIRST, date(2025, 12, 7)),  # a Monday and a Sunday
    "MONTH": (_FIRST,),
    "QUARTER": (date(2025, 10, 1),),
    "YEAR": (date(2025, 1, 1),),
}


@dataclass(frozen=True)
class Step:
    """The exports of one run."""

    name: str
    days: Mapping[date, Site]
    today: date

    def exports(self) -> list[Export]:
        def write(folder: Path) -> None:
            for day, site in self.days.items():
                file = site.write(day, folder)
                if day < _FIRST:
                    _let_visitors_return(file)

        folder = kept_folder("history", self.days, write)
        return [export_of_file(day, folder / f"{shard_table(day)}.parquet") for day in self.days]


def history(models: Collection[CompiledAction], *, is_short: bool) -> list[Step]:
    """Returns the steps in order. They are few, since each runs all of a model's upstream.

    A model that reads the export itself is loaded a day at a time, so it gets the short history.
    """
    first, late, again = (date(2025, 12, n) for n in ((28, 29, 30) if is_short else (1, 9, 19)))
    month = dict.fromkeys(sorted(span(first, _NEW - ONE_DAY) - {late}), _SITE)
    steps = [
        Step("the first backfill", month | {again: _OTHER_VISITORS}, _NEW),
        Step(f"a backfill of {_OLD}", {_OLD: _SITE}, _NEW),
        Step(f"the new day {_NEW}", {_NEW: _SITE}, _NEW + ONE_DAY),
        Step(
            f"the late day {late} and a re-export of {again}",
            {late: _BUSY, again: _SITE},
            _NEW + ONE_DAY,
        ),
    ]
    for day in sorted({day for each in models for day in _telling_days(each) if not is_short}):
        name = f"a {'re-export' if day >= _FIRST or day == _OLD else 'backfill'} of {day}"
        steps.append(Step(name, {day: _OTHER_VISITORS}, _NEW + ONE_DAY))
    return steps


def longest_reach(model: CompiledAction) -> int:
    """Returns the most that its SQL could ask for. If it needs more, it depends on all history."""
    return max(_LONGEST_REACH, *distances(model), 364 * ("YEAR" in periods(model)))


def _telling_days(model: CompiledAction) -> set[date]:
    """Returns the days that show how far the model looks, if each is played alone."""
    far = {_MIDDLE - n * ONE_DAY for n in distances(model) - _ALWAYS_TRIED}
    return far.union(*(_PERIOD_STARTS[period] for period in periods(model)))


def _let_visitors_return(file: Path) -> None:
    """Gives an old day's visitors the ids of later ones, for models of first visits and cohorts."""

    def visitors(table: pa.Table) -> list[str]:
        return sorted(filter(None, set(table["user_pseudo_id"].to_pylist())))

    table = pq.read_table(file)
    later = zip(*(visitors(_SITE.export(day)) for day in (_MIDDLE, _NEW)), strict=False)
    ids = dict.fromkeys(each for pair in later for each in pair)
    renamed = dict(zip(visitors(table), ids, strict=False))
    column = pa.array(renamed.get(each, each) for each in table["user_pseudo_id"].to_pylist())
    place = table.schema.get_field_index("user_pseudo_id")
    pq.write_table(table.set_column(place, table.field(place), column), file)
