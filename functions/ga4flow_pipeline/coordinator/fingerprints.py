"""Fingerprints the models, so that an edit rebuilds only the tables whose rows it can change.

A model's fingerprint covers its own tokens, and of each upstream only what the columns that it may
read depend on. It follows from one commit alone, so a revert brings the earlier fingerprints back.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from ga4flow_pipeline.coordinator.column_use import Columns, Query, Slice, either
from ga4flow_pipeline.coordinator.sql_text import by_setting, digest, path, tokens
from ga4flow_pipeline.services import Action

_QUERIES = ("select_query", "incremental_select_query")
_WRITES = {"select", "declare", "call", "execute", "insert", "update", "merge", "create", "alter"}


@dataclass(frozen=True)
class _Sql:
    text: str
    """A digest of all its tokens."""
    queries: tuple[Query, ...]
    """The first build's query, then the increment's. Empty if either is not understood."""
    settings: str
    """A digest of what else shapes its rows, such as its operations."""
    names: frozenset[str]
    """The names that occur in its settings."""
    named_elsewhere: frozenset[str]
    """The upstream that its operations or its strings name, and so may read in any way."""
    layout: str


@lru_cache(maxsize=256)
def _read(definition: str, upstream: frozenset[str]) -> _Sql:
    # A notebook is no SQL, and its whitespace counts.
    every = [definition] if definition.startswith("contents") else tokens(definition)
    settings = by_setting(every)
    bodies = [tuple(settings.pop(name)) for name in _QUERIES if name in settings]
    layout = [*settings.get("partition_expression", []), ";"]
    layout += settings.pop("cluster_expressions", [])
    rest = [token for name, each in settings.items() for token in (name, *each)]
    queries: tuple[Query, ...] = ()
    with suppress(ValueError, IndexError, RecursionError):
        # The increment's query is often the first build's.
        parsed = {each: Query(each, upstream) for each in set(bodies)}
        queries = tuple(parsed[each] for each in bodies)
    texts = " ".join([*rest, *(t for t in every if t[-1] in "'\"")]).replace("`", "")
    return _Sql(
        digest(*every),
        queries,
        digest(*rest),
        frozenset(part for token in set(rest) for part in path(token)),
        frozenset(name for name in upstream if re.search(rf"{re.escape(name)}\b", texts)),
        "".join(layout),
    )


@dataclass(frozen=True)
class _Model:
    action: Action
    sql: _Sql
    upstream: Sequence[str]
    fingerprint: str
    irreplaceable: bool
    follows_its_query: bool
    """Its rows are what its query gives from its upstream, however they came to be written."""


class Fingerprints:
    """Takes the models one by one, each after its upstream."""

    def __init__(self, store: str) -> None:
        self._store = store
        self._models: dict[str, _Model] = {}
        self._known: dict[tuple[str, Columns], tuple[str, bool]] = {}
        self._columns: dict[str, set[str]] = {}

    def add(
        self,
        action: Action,
        upstream: Sequence[str],
        *also: str,
        irreplaceable: bool,
        replaces_days: bool,
    ) -> tuple[str, str]:
        """Returns the model's fingerprint, and a digest of just what it reads."""
        sql = _read(action.definition, frozenset(upstream))
        inputs, _ = self._inputs(sql, upstream, [each.slice(None) for each in sql.queries])
        fingerprint = digest(action.kind, sql.text, "" if irreplaceable else inputs, *also)
        is_plain = action.kind in ("view", "table") or replaces_days or irreplaceable
        is_plain &= bool(sql.queries) and _WRITES.isdisjoint(sql.names)
        is_plain &= action.name != self._store
        self._models[action.name] = _Model(
            action, sql, upstream, fingerprint, irreplaceable, is_plain
        )
        return fingerprint, inputs

    def tables_read(self, name: str, wanted: Columns = None) -> dict[str, Columns]:
        """Returns the columns that a first build reads of each table, looking through views."""
        model = self._models[name]
        slices = [each.slice(wanted) for each in model.sql.queries[:1]]
        found: dict[str, Columns] = {}
        for each, columns in _reads(model.sql, model.upstream, slices).items():
            is_view = self._models[each].action.kind == "view"
            behind = self.tables_read(each, columns) if is_view else {each: columns}
            for table, read in behind.items():
                found[table] = either(found.get(table, frozenset()), read)
        return found

    def columns(self, name: str) -> set[str]:
        """Returns the columns of a model, as far as its SQL tells."""
        if name not in self._columns:
            queries = self._models[name].sql.queries
            self._columns[name] = queries[0].columns(self.columns) if queries else set()
        return self._columns[name]

    def layout(self, name: str) -> str:
        return self._models[name].sql.layout

    def is_repeatable(self, name: str) -> bool:
        """Tells whether its own SQL reads only models: no clock, and no other table."""
        model = self._models[name]
        slices = (each.slice(None) for each in model.sql.queries)
        return model.follows_its_query and all(each.is_repeatable for each in slices)

    def _inputs(self, sql: _Sql, upstream: Sequence[str], slices: list[Slice]) -> tuple[str, bool]:
        """Returns a digest of what the slices read, and whether a rebuild would read the same."""
        reads = _reads(sql, upstream, slices)
        found = {name: self._of_columns(name, columns) for name, columns in reads.items()}
        # What only comes first, as `erasures` does, or is called, as a function is, counts whole.
        named = {name for each in sql.queries for name in each.tables}
        others = set(upstream) - named - reads.keys()
        found |= {name: (self._models[name].fingerprint, True) for name in others}
        texts = (f"{name} {text}" for name, (text, _) in sorted(found.items()))
        return digest(*texts), all(is_repeatable for _, is_repeatable in found.values())

    def _of_columns(self, name: str, wanted: Columns) -> tuple[str, bool]:
        """Returns a digest of all that these columns depend on, and whether they are repeatable."""
        if (name, wanted) not in self._known:
            self._known[name, wanted] = self._work_out(self._models[name], wanted)
        return self._known[name, wanted]

    def _work_out(self, model: _Model, wanted: Columns) -> tuple[str, bool]:
        if not model.follows_its_query:
            return model.fingerprint, model.irreplaceable
        sql = model.sql
        slices = [each.slice(either(wanted, sql.names)) for each in sql.queries]
        own = digest(model.action.kind, sql.settings, *(each.text for each in slices))
        if model.irreplaceable:
            return own, True
        inputs, is_repeatable = self._inputs(sql, model.upstream, slices)
        is_repeatable &= all(each.is_repeatable for each in slices)
        if is_repeatable or model.action.kind == "view":
            return digest(own, inputs), is_repeatable
        # Any rebuild of it may change these columns, whatever was edited. Between rebuilds, one
        # that replaces days changes only days that its readers then replace too.
        return model.fingerprint, model.action.kind == "incremental"


def _reads(sql: _Sql, upstream: Sequence[str], slices: list[Slice]) -> dict[str, Columns]:
    reads: dict[str, Columns] = dict.fromkeys(sql.named_elsewhere if slices else upstream)
    for table, columns in (read for each in slices for read in each.tables.items()):
        reads[table] = either(reads.get(table, frozenset()), columns)
    return reads
