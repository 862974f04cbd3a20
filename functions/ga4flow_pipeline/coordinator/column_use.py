"""Finds the part of a query that some of its columns depend on, and what that part reads.

It needs no schema and errs on the side of more: a name may be a column of any table in its SELECT.
Where rows count as a whole, all their columns are needed. SQL that it does not know raises
ValueError, and its caller then takes all of it to matter.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise

from ga4flow_pipeline.coordinator.sql_text import Tree, digest, flat, nested, path

Columns = frozenset[str] | None
"""Names in lower case, not all of which need be columns. None is every column, in its place."""

_UNKNOWN = {"PIVOT", "UNPIVOT", "NATURAL", "RECURSIVE", "MATCH_RECOGNIZE", "LATERAL", "TABLE", "."}
_CLAUSES = {"WHERE", "GROUP", "HAVING", "QUALIFY", "WINDOW", "ORDER", "LIMIT"}
_NO_ALIAS = {"ON", "USING", "LEFT", "RIGHT", "FULL", "INNER", "CROSS", "FOR", "TABLESAMPLE", "WITH"}
_VARYING = re.compile(r"rand|generate_uuid|session_user|tablesample|current_(date|time)\w*")
_CONSTANT = re.compile(r"null|true|false|current_\w+")
_BUILT_IN = ("safe", "net", "hll_count")


@dataclass(frozen=True)
class Slice:
    text: str
    """A digest of the SQL that the columns depend on."""
    tables: Mapping[str, Columns]
    is_repeatable: bool
    """It reads no clock, no random number, and no table but the model's upstream."""


@dataclass
class _Part:
    """A column of a SELECT, or all of that SELECT but its columns."""

    text: str
    names: set[str] = field(default_factory=set)
    """Each as `a`, or as the first two parts of a path."""
    subqueries: list[int] = field(default_factory=list)
    is_repeatable: bool = True
    column: str = ""
    is_pinned: bool = False
    """The SELECT's rows may depend on it, whoever reads it."""


@dataclass
class _Source:
    origin: int | str
    """The number of a SELECT, or the name of a table."""
    alias: str = ""
    is_starred: bool = False
    query: "Tree | None" = None


@dataclass
class _Select:
    rest: _Part
    columns: list[_Part]
    sources: list[_Source]
    is_whole: bool
    """Its rows depend on all of its columns, or on their order."""


def either(first: Columns, second: Columns) -> Columns:
    return None if first is None or second is None else first | second


class Query:
    def __init__(self, tokens: Sequence[str], upstream: frozenset[str]) -> None:
        if _UNKNOWN & {each.upper() for each in tokens} or ("|", ">") in pairwise(tokens):
            raise ValueError("It has an operator that reads columns without naming them.")
        self._upstream = {name.lower(): name for name in upstream}
        self._aliases: set[str] = set()
        self._selects: list[_Select] = []
        """Each comes after those that it reads."""
        self._query(nested(tokens), {})
        self.slice = lru_cache(maxsize=32)(self._slice)
        origins = (source.origin for each in self._selects for source in each.sources)
        self.tables = {origin for origin in origins if isinstance(origin, str)}
        """The upstream that it names after a FROM or a JOIN."""

    def columns(self, of_table: Callable[[str], set[str]]) -> set[str]:
        """Returns the names of its columns, and of those that it leaves out with EXCEPT."""
        found: list[set[str]] = []
        for select in self._selects:
            starred = (each.origin for each in select.sources if each.is_starred)
            inner = (found[each] if isinstance(each, int) else of_table(each) for each in starred)
            found.append({each.column for each in select.columns}.union(*inner) - {""})
        return found[-1]

    def _slice(self, wanted: Columns) -> Slice:
        needs: dict[int | str, Columns] = {len(self._selects) - 1: wanted}
        ranks: dict[int | str, int] = {len(self._selects) - 1: 0}
        texts, is_repeatable = [], True

        def need(origin: int | str, columns: Columns) -> None:
            needs[origin] = either(needs.get(origin, frozenset()), columns)
            texts.append(f"reads {ranks.setdefault(origin, len(ranks))}")

        for number, select in reversed(list(enumerate(self._selects))):
            if number not in needs:
                continue
            asked = None if select.is_whole else needs[number]
            # GROUP BY and the like may name the SELECT's own columns.
            kept = either(asked, frozenset(_heads(select.rest.names)))
            parts = [select.rest]
            parts += (c for c in select.columns if kept is None or c.is_pinned or c.column in kept)
            texts += [f"select {ranks[number]}", *(each.text for each in parts)]
            is_repeatable &= all(each.is_repeatable for each in parts)
            names = {name for each in parts for name in each.names}
            for subquery in (number for each in parts for number in each.subqueries):
                need(subquery, None)
            for source in select.sources:
                passed = asked if source.is_starred else frozenset()
                need(source.origin, either(_columns_of(source.alias, names), passed))
        tables = {name: columns for name, columns in needs.items() if isinstance(name, str)}
        return Slice(digest(*texts), tables, is_repeatable)

    def _query(self, tree: Tree, named: Mapping[str, int]) -> int:
        """Returns the number of its last SELECT. `named` has the WITH entries in sight."""
        if _keywords(tree[:1]) == ["WITH"]:
            while _keywords(tree[:1]) in (["WITH"], [","]):
                _, name, _, body, *tree = tree
                named = {**named, ".".join(path(name)): self._query(_inside(body), named)}
        words = _keywords(tree)
        # Each set operator is followed by ALL or DISTINCT, unlike the EXCEPT of a `*`.
        cuts = [
            at
            for at, (word, after) in enumerate(pairwise(words))
            if word in ("UNION", "INTERSECT", "EXCEPT") and after in ("ALL", "DISTINCT")
        ]
        if not cuts and words[:1] == ["SELECT"]:
            return self._select(tree[1:], named)
        if not cuts and len(tree) == 1:
            return self._query(_inside(tree[0]), named)
        rest: Tree = [each for at in cuts for each in tree[at : at + 2]]
        sources = []
        for start, end in pairwise([-2, *cuts, len(tree)]):
            first, *others = operand = tree[start + 2 : end]
            is_bare = _keywords([first]) == ["SELECT"]
            rest += [] if is_bare else others
            origin = self._query(operand if is_bare else _inside(first), named)
            sources.append(_Source(origin, is_starred=True))
        return self._add(_Select(self._part(rest, named), [], sources, is_whole=True))

    def _select(self, tree: Tree, named: Mapping[str, int]) -> int:
        words = _keywords(tree)
        if words[:1] == ["WITH"]:
            raise ValueError("It is a query with privacy rules of its own.")
        tail = next((at for at, word in enumerate(words) if word in _CLAUSES), len(tree))
        froms = (at for at in range(tail) if words[at] == "FROM" and words[at - 1] != "DISTINCT")
        start = next(froms, tail)
        modifiers = int(words[:1] in (["DISTINCT"], ["ALL"]))
        modifiers += 2 * (words[modifiers : modifiers + 1] == ["AS"])
        sources, rest = self._sources(tree[start + 1 : tail], named)
        # The subqueries that it reads from are sliced on their own.
        shape = ["()" if any(each is s.query for s in sources) else each for each in tree[start:]]
        rest.text = digest(*flat([*tree[:modifiers], *shape]))
        self._part(tree[tail:], named, rest)

        items = _split(tree[modifiers:start], {","})
        columns = [self._column(item, sources, named) for item in items]
        if "GROUP" not in words and not any(map(_is_plain, items)):
            # Any call may be the aggregate that makes all rows into one.
            for item, column in zip(items, columns, strict=True):
                column.is_pinned |= any(isinstance(each, list) for each in item)
        last = max(_positions(tree[tail:]), default=0)
        for column in columns[:last]:
            column.is_pinned = True
        is_whole = (
            bool(modifiers)
            or ("BY", "ALL") in pairwise(words)
            or any(str(each).endswith("*") for item in items[:last] for each in item)
        )
        return self._add(_Select(rest, columns, sources, is_whole))

    def _sources(self, clause: Tree, named: Mapping[str, int]) -> tuple[list[_Source], _Part]:
        sources, rest = [], _Part("")
        for first, *others in _split(clause, {",", "JOIN"}):
            parts, words = path(first), _keywords(others)
            is_unnest = parts == ["unnest"]
            if (words[:1] == [""] and not is_unnest) or words[:1] == ["-"]:
                raise ValueError("It reads a table function, or a name that needs backticks.")
            after = others[1:] if is_unnest else others
            alias = parts[-1] if parts else ""
            if _keywords(after[:1]) == ["AS"]:
                alias = ".".join(path(after[1]))
            elif after and _keywords(after[:1])[0] not in _NO_ALIAS:
                alias, others = ".".join(path(after[0])), others if is_unnest else after[1:]
            if isinstance(first, list):
                sources.append(_Source(self._query(_inside(first), named), alias, query=first))
            elif len(parts) == 1 and parts[0] in named:
                sources.append(_Source(named[parts[0]], alias))
            elif table := self._upstream.get(".".join(parts[-2:])):
                sources.append(_Source(table, alias))
            else:
                # `ads.costs` in backticks is a table, even beside a source that is called ads.
                is_field = not first.startswith("`") and not self._aliases.isdisjoint(parts[:1])
                rest.is_repeatable &= is_unnest or is_field
                others = [first, *others]
            self._aliases.add(alias)
            self._part(others, named, rest)
        return sources, rest

    def _column(self, item: Tree, sources: list[_Source], named: Mapping[str, int]) -> _Part:
        part = _Part(digest(*flat(item)))
        starred = [s for s in sources if item[0] == "*" or path(item[0]) == [s.alias, "*"]]
        for source in starred:
            source.is_starred = True
        # A column with no name gets a wrong one here, but only whole rows can read it.
        part.column = "".join(path(item[-1])[-1:]).strip("*")
        part.is_pinned = not part.column
        return self._part(item[1:] if starred else item, named, part)

    def _part(
        self, tree: Tree, named: Mapping[str, int] | None, part: _Part | None = None
    ) -> _Part:
        """Notes what an expression names. Its subqueries may name the outer query's columns too."""
        part = part or _Part(digest(*flat(tree)))
        for before, each, after in zip(["", *tree], tree, [*tree[1:], ""], strict=False):
            if isinstance(each, list):
                is_query = named is not None and _is_query(each)
                if named is not None and is_query:
                    part.subqueries.append(self._query(each[1:], named))
                # In the expression WITH(a AS b, ...), the name after AS is read.
                is_with = isinstance(before, str) and before.upper() == "WITH"
                inside = [t for t in each[1:] if _keywords([t]) != ["AS"]] if is_with else each[1:]
                self._part(inside, None if is_query else named, part)
            elif parts := path(each):
                is_call = isinstance(after, list) and after[0] == "("
                is_own_function = is_call and len(parts) > 1 and parts[0] not in _BUILT_IN
                part.is_repeatable &= not (is_own_function or _VARYING.fullmatch(parts[-1]))
                if parts[0] and not is_call and _keywords([before]) != ["AS"]:
                    part.names.add(".".join(parts[:2]))
        return part

    def _add(self, select: _Select) -> int:
        self._selects.append(select)
        return len(self._selects) - 1


def _heads(names: set[str]) -> set[str]:
    return {name.partition(".")[0] for name in names}


def _columns_of(alias: str, names: set[str]) -> Columns:
    """Returns which of a source's columns these names can mean."""
    if alias in names or f"{alias}.*" in names:
        return None  # its whole row, as in TO_JSON_STRING(t)
    return frozenset(_heads(names | {name.removeprefix(f"{alias}.") for name in names}))


def _keywords(tree: Tree) -> list[str]:
    return [each.upper() if isinstance(each, str) else "" for each in tree]


def _inside(group: "str | Tree") -> Tree:
    if isinstance(group, str) or len(group) < 2 or group[0] != "(":
        raise ValueError("A query in brackets was expected.")
    return group[1:]


def _is_query(group: Tree) -> bool:
    words = _keywords(group[1:])
    return "SELECT" in words or ("WITH" in words[:1] and words[1:2] != [""])


def _is_plain(item: Tree) -> bool:
    """Tells whether it is a `*` or a bare column, which no SELECT has beside a lone aggregate."""
    first = "".join(path(item[0])[-1:])
    is_column = len(item) == 1 or (len(item) == 3 and _keywords(item)[1] == "AS")
    return "*" in (item[0], first) or bool(is_column and first and not _CONSTANT.fullmatch(first))


def _split(tree: Tree, separators: set[str]) -> list[Tree]:
    cuts = [at for at, word in enumerate(_keywords(tree)) if word in separators]
    return list(filter(None, (tree[a + 1 : b] for a, b in pairwise([-1, *cuts, len(tree)]))))


def _positions(clauses: Tree) -> Iterator[int]:
    """Yields each number that GROUP BY or ORDER BY may mean as a column's place."""
    words = _keywords(clauses)
    start = next((at for at, word in enumerate(words) if word in ("GROUP", "ORDER")), len(words))
    for before, token in pairwise(flat(clauses[start:])):
        if before.upper() in ("BY", ",", "(") and token.isdecimal():
            yield int(token)
