"""LIKE and regular expressions, which are RE2's in both engines."""

import re
from dataclasses import replace

from ga4flow.engine.errors import SqlError
from ga4flow.engine.functions.calls import Call, Rule, all_by_zetasql, fast_path, or_by_zetasql
from ga4flow.engine.functions.comparisons import ANY_TRUE
from ga4flow.engine.templates import fill, let, map_array

_REGEXP_TOKEN = re.compile(
    r"\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]|(?P<group>\((?!\?)|\(\?P?<)",
    re.DOTALL,
)
_LIKE = (
    r"CASE WHEN $0 IS NOT NULL AND (length($1) - length(rtrim($1, '\'))) % 2 = 1 "
    r"THEN FAIL{'LIKE pattern ends with a backslash'} ELSE $0 LIKE $1 ESCAPE '\' END"
)
_LONG_PATTERN = 1000


def replacing(text: str, pattern: str, replacement: str, varying: str) -> str:
    """Returns REGEXP_REPLACE for a pattern that is slow to compile.

    DuckDB compiles one while it plans, only to check a replacement that it sees to be constant.
    So the replacement is hidden behind `varying`: any text that is no constant. It is never used.
    """
    hidden = f"CASE WHEN true THEN {replacement} ELSE {varying} END"
    return f"regexp_replace({text}, {pattern}, {hidden}, 'g')"


def _regexp_replace(call: Call) -> str:
    # A SAFE call becomes DuckDB's TRY, which allows no error() within it.
    if len(call.literal(1) or "") > _LONG_PATTERN and not call.safe:
        text, pattern, replacement = call.arguments
        return replacing(text, pattern, replacement, varying="error('')")
    return call.fill("regexp_replace($0, $1, $2, 'g')")


def _matches(call: Call, text: str, position: int) -> str:
    # DuckDB turns a plain LIKE into a faster test, but only without ESCAPE.
    pattern = call.arguments[position]
    is_plain = call.node.argument_list[position].node_kind == "Literal" and "\\" not in pattern
    return call.fill("$0 LIKE $1" if is_plain else _LIKE, text, pattern)


def _like_each(negation: str, joint: str) -> Rule:
    def body(call: Call, text: str) -> str:
        tests = (negation + _matches(call, text, n) for n in range(1, len(call.arguments)))
        return f"({joint.join(tests)})"

    def rule(call: Call) -> str:
        # DuckDB allows no subquery in the body of a lambda, so the patterns are bound too.
        return let(call.arguments, lambda it: body(replace(call, arguments=it), it[0]))

    return rule


def _like_elements(inner: str, outer: str) -> Rule:
    """ALL is the negation of an ANY."""

    def body(text: str, patterns: str) -> str:
        return fill(ANY_TRUE, map_array(patterns, lambda each: inner + fill(_LIKE, text, each)))

    return lambda call: f"({outer}{let(call.arguments, lambda it: body(*it))})"


def _group(call: Call) -> int:
    """Returns the number of the group that is extracted: 0 is the whole match."""
    tokens = _REGEXP_TOKEN.finditer(call.constant(1, "pattern"))
    groups = sum(1 for token in tokens if token["group"])
    if groups > 1:
        raise SqlError(f"{call.name} takes a pattern with at most one capturing group.")
    return groups


def _regexp_extract(call: Call) -> str:
    group = _group(call)
    # DuckDB's regexp_extract is the faster, but gives '' for no match as for an empty one.
    found = f"invoke(lambda found: nullif(found, ''), regexp_extract($0, $1, {group}))"
    if not _may_match_nothing(_extracted(call.constant(1, "pattern"))):
        return call.fill(found)
    return call.fill(f"coalesce({found}, regexp_extract_all($0, $1, {group})[1])")


def _extracted(pattern: str) -> str:
    """Returns the pattern's capturing group, or all of it if it has none."""
    start, depth = None, 0
    for token in re.finditer(f"{_REGEXP_TOKEN.pattern}|[()]", pattern, re.DOTALL):
        if token["group"]:
            start = token.start()
        if start is not None:
            depth += token[0].startswith("(") - (token[0] == ")")
            if not depth:
                return pattern[start : token.end()]
    return pattern


def _regexp_extract_all(call: Call) -> str:
    found = (
        f"list_transform(regexp_extract_all($0, $1, {_group(call)}), "
        "lambda found: coalesce(found, ''))"
    )
    if not _may_match_nothing(call.constant(1, "pattern")):
        return call.fill(found)
    # The two engines go on from different places after an empty match.
    return call.apply(fast_path("NOT list_contains(regexp_extract_all($0, $1, 0), '')", found))


def _may_match_nothing(pattern: str) -> bool:
    """Returns False only if every match of the pattern has a character.

    Python's `re` can tell, once each class and each escape of one character has become a letter.
    """

    def letter(token: re.Match[str]) -> str:
        if re.match(r"\\[^\WdDsSwWnrt]", token[0]):  # as in \b, \pL and \x41
            raise re.error("an escape that may be no character, or is longer than its token")
        return token["group"] or "a"

    try:
        return bool(re.fullmatch(_REGEXP_TOKEN.sub(letter, pattern), ""))
    except (re.error, OverflowError, RecursionError):
        return True


RULES: dict[str, Rule] = {
    "$like(STRING, STRING)": lambda call: _matches(call, call.arguments[0], 1),
    "$like_any(STRING, ...)": _like_each("", " OR "),
    "$like_all(STRING, ...)": _like_each("", " AND "),
    "$not_like_any(STRING, ...)": _like_each("NOT ", " OR "),
    "$not_like_all(STRING, ...)": _like_each("NOT ", " AND "),
    "$like_any_array(STRING, ARRAY)": _like_elements("", ""),
    "$like_all_array(STRING, ARRAY)": _like_elements("NOT ", "NOT "),
    "$not_like_any_array(STRING, ARRAY)": _like_elements("NOT ", ""),
    "$not_like_all_array(STRING, ARRAY)": _like_elements("", "NOT "),
    "regexp_contains(STRING, STRING)": "regexp_matches($0, $1)",
    "regexp_extract(STRING, STRING)": or_by_zetasql(_regexp_extract),
    "regexp_extract_all(STRING, STRING)": or_by_zetasql(_regexp_extract_all),
    "regexp_replace(STRING, STRING, STRING)": _regexp_replace,
    **all_by_zetasql(
        "regexp_extract(STRING, STRING, INT64, ...)",
        "regexp_instr(STRING, STRING)",
        "regexp_instr(STRING, STRING, INT64, ...)",
    ),
}
