"""Reads SQL without a parser: drops its comments, splits it into tokens, and nests the brackets."""

import hashlib
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import TypeAlias

from ga4flow_pipeline.definition import INCREMENTAL_SETTINGS, RELATION_SETTINGS

Tree: TypeAlias = "list[str | Tree]"
"""Tokens, in which each bracketed part is a list that starts with its opening bracket."""

COMMENT_OR_TEXT = re.compile(
    r"""(?=[-\#/'"`])(?:(?:--|\#)[^\n]*|/\*.*?\*/
    |('''|\"\"\"|['"`])(?:[^\\'"`]++|\\.|(?!\1)['"`])*\1)""",
    re.DOTALL | re.VERBOSE,
)
"""Matches a comment, or quoted text, whose quote is group 1."""
_NAME = r"(?:[^\W\d]\w*|`(?:\\.|[^\\`])*`)"
_TOKEN = re.compile(
    rf"""(?:(?:--|\#)[^\r\n]*|/\*.*?\*/
    |(^(?:{"|".join(RELATION_SETTINGS + INCREMENTAL_SETTINGS)}):(?=\ )
    |[rRbB]{{0,2}}(?P<quote>'{{3}}|"{{3}}|['"])(?:[^\\'"]++|\\.|['"])*?(?P=quote)
    |\d+\.?\w*
    |\.?{_NAME}(?:\.{_NAME})*(?:\.\*)?
    |\.\*
    |\S))\s*+""",
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
_PATH = re.compile(rf"\.?{_NAME}(?:\.{_NAME})*(?:\.\*)?")
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


@lru_cache(maxsize=256)
def without_comments(sql: str) -> str:
    return COMMENT_OR_TEXT.sub(lambda m: m[0] if m[1] else " ", sql)


def tokens(definition: str) -> list[str]:
    """A string literal is one token, and so is a path such as `geo.country`."""
    return [token for token, _ in _TOKEN.findall(definition) if token]


def by_setting(tokens: Sequence[str]) -> dict[str, list[str]]:
    """Groups a definition's tokens by the setting that they belong to."""
    settings: dict[str, list[str]] = {}
    current = settings[""] = []
    for token in tokens:
        if len(token) > 1 and token.endswith(":"):
            current = settings.setdefault(token[:-1], [])
        else:
            current.append(token)
    return settings


def nested(tokens: Sequence[str]) -> Tree:
    """Raises ValueError if the brackets do not match."""
    stack: list[Tree] = [["("]]
    before = ""
    for token in tokens:
        if token in _CLOSERS and (token != "<" or before.upper() in ("ARRAY", "STRUCT", "RANGE")):
            stack.append([token])
        elif len(stack) > 1 and token == _CLOSERS[str(stack[-1][0])]:
            closed = stack.pop()
            stack[-1].append(closed)
        else:
            stack[-1].append(token)
        before = token
    (tree,) = stack
    return tree[1:]


def flat(tree: Tree) -> list[str]:
    tokens = []
    for each in tree:
        if isinstance(each, str):
            tokens.append(each)
        else:
            tokens += flat(each)
            tokens.append(")")
    return tokens


def path(token: "str | Tree") -> list[str]:
    """Returns the parts of a name in lower case, or none if the token is no name."""
    return list(_path(token)) if isinstance(token, str) else []


@lru_cache(maxsize=8192)
def _path(token: str) -> tuple[str, ...]:
    return tuple(token.replace("`", "").lower().split(".")) if _PATH.fullmatch(token) else ()
