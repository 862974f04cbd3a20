"""Reads from an action's SQL which tables it fills, from which others, and for which days.

Dataform's graph is not enough for an erasure. It lacks a table that is named without `ref` and
one that an operation writes, and it has dependencies that only set an order.
"""

import re
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache

from ga4flow_pipeline.coordinator.sql_text import COMMENT_OR_TEXT, without_comments
from ga4flow_pipeline.services import Action

_TABLE = r"(?:[\w:.-]+\.)?(\w+\.[\w*-]+)(?![\w*.-])"
# The lookahead that starts a pattern names its first letters, which halves the time of a search.
_READ = re.compile(
    rf"(?=[FJUC,(])(?:\b(?:FROM|JOIN|USING|CLONE|COPY)\s+\(*|,|[(,]\s*TABLE\s)\s*{_TABLE}",
    re.IGNORECASE,
)
_CREATE = r"CREATE\s+(?:\w+\s+){0,3}(?:TABLE|VIEW)(?:\s+IF\s+NOT\s+EXISTS)?"
_WRITE = re.compile(
    rf"(?=[IMUC])\b(?:INSERT|MERGE|INTO|UPDATE|{_CREATE})\s+{_TABLE}", re.IGNORECASE
)
_STATEMENT_END = re.compile(r";|\n(?=\w+_(?:operations|query): )")
_CARRIES_ROWS = re.compile(r"(?=[DTP])\b(?:DECLARE|TEMP|TEMPORARY|DO|PROCEDURE)\b", re.IGNORECASE)
_HIDES_WRITES = re.compile(r"(?=[EC])\b(?:EXECUTE\s+IMMEDIATE|CALL)\b", re.IGNORECASE)
_DAY = r"DATE '(\d{4}-\d\d-\d\d)'"


@dataclass(frozen=True)
class Reach:
    """The days around a run's own that a model replaces, with `days.begin`."""

    column: str
    back: int
    forward: int


@dataclass(frozen=True)
class Flow:
    sources: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For the action itself and for each other table that it writes, the tables that are read."""
    reach: Reach | None = None
    hides_writes: bool = False
    """It calls a procedure or builds SQL, and so may write tables that it does not name."""


@lru_cache(maxsize=256)
def read_flow(action: Action, datasets: frozenset[str], day: date) -> Flow:
    """`action` was compiled for `day`. Only tables in `datasets` are of interest."""
    uncommented = without_comments(action.definition)
    code = uncommented.replace("`", "")

    def ours(names: list[str]) -> set[str]:
        return {name for name in names if name.partition(".")[0] in datasets}

    def read_by(sql: str) -> set[str]:
        # A ref may also be to a function or a procedure, which follows no FROM.
        refs = {each for each in action.upstream if re.search(rf"{re.escape(each)}(?!\w)", sql)}
        return ours(_READ.findall(sql)) | refs

    everything, writes = read_by(code), _WRITE.search(code)
    shares_rows = writes and _CARRIES_ROWS.search(code)
    sources: dict[str, set[str]] = {}
    for statement in _statements(uncommented) if writes else ():
        for table in ours(_WRITE.findall(statement)):
            # Without variables or temporary tables, a statement has only what it reads itself.
            sources.setdefault(table, set()).update(
                everything if shares_rows else read_by(statement)
            )
    if action.kind != "operation" or action.name not in sources:
        sources[action.name] = everything
    return Flow(
        {table: tuple(sorted(read - {table})) for table, read in sorted(sources.items())},
        read_reach(action, day),
        bool(_HIDES_WRITES.search(code)),
    )


def _statements(sql: str) -> list[str]:
    """Splits a definition into its statements, and takes the backticks out."""
    code = COMMENT_OR_TEXT.sub(lambda m: m[0].replace(";", " "), sql)
    return _STATEMENT_END.split(code.replace("`", ""))


def read_reach(action: Action, day: date) -> Reach | None:
    delete = rf"DELETE FROM \S*{re.escape(action.name)} WHERE \((\w+) BETWEEN {_DAY} AND {_DAY}\)"
    if action.kind != "incremental":
        return None
    if not (found := re.search(delete, without_comments(action.definition).replace("`", ""))):
        return None
    try:
        first, last = date.fromisoformat(found[2]), date.fromisoformat(found[3])
    except ValueError:
        return None
    return Reach(found[1], (day - first).days, (last - day).days) if first <= day <= last else None
