"""Builds DuckDB expressions from templates, evaluating each argument once.

In a template `$0` is the first argument, and `FAIL{message}` raises an error or, in a SAFE call,
is NULL. A user's text is always an argument, and never part of the template.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from itertools import count

from ga4flow.engine.quoting import identifier, string
from ga4flow.engine.types import Type

_ARGUMENT = re.compile(r"\$(\d+)")
# An argument such as a CASE needs parentheses before a subscript or a field.
_SUBSCRIPTED = re.compile(r"\$\d+(?=[.[])")
_FAIL = re.compile(r"FAIL\{([^}]*)\}")
_COLUMN_OR_FIELD = re.compile(r"[cv]\d+(\['\w+'\])*")
_TOKEN = re.compile(r"'[^']*'|\bCASE\b|\bEND\b|[()]")
_READS_DATA = re.compile(r"\b([cv]\d+|SELECT|target)\b")
_VOLATILE = ("random()", "uuid()")
_LONGEST_REPEATED_CONSTANT = 2000
_variable_numbers = count()


def fill(template: str, *arguments: str, safe: bool = False) -> str:
    """Returns the template's expression, which is safe to embed in any other."""
    template, repeated = _prepared(template, safe)
    body = partial(substitute, template)
    repeats = not all(is_cheap(arguments[each]) for each in repeated)
    # DuckDB allows no subquery in the body of a lambda.
    return let(arguments, body) if repeats or "lambda" in template else body(arguments)


@lru_cache(maxsize=1024)
def _prepared(template: str, safe: bool) -> tuple[str, set[int]]:
    """Returns the template with its FAILs written out, and the arguments that it repeats."""
    template = _FAIL.sub("NULL" if safe else r"error(\1)", template)
    template = _SUBSCRIPTED.sub(r"(\g<0>)", template)
    uses = _ARGUMENT.findall(template)
    repeated = {int(each) for each in uses if uses.count(each) > 1}
    return template if _is_enclosed(template) else f"({template})", repeated


def _is_enclosed(template: str) -> bool:
    """Tells whether it is one call or CASE, so needs no parentheses, which parse slowly."""
    if not re.match(r"\w+\(|CASE ", template):
        return False
    depth = 0
    for token in _TOKEN.finditer(template):
        depth += (token[0] in ("(", "CASE")) - (token[0] in (")", "END"))
        if not depth:
            return token.end() == len(template)
    return False


def substitute(template: str, values: Sequence[str]) -> str:
    """Returns the template with each value written out wherever it is used."""
    return _ARGUMENT.sub(lambda match: values[int(match[1])], template)


def let(
    values: Sequence[str],
    body: Callable[[Sequence[str]], str],
    inline: Callable[[str], bool] | None = None,
) -> str:
    """Returns `body` of the values, which it may repeat freely."""
    names = [value if (inline or is_cheap)(value) else variable() for value in values]
    bound = {name: value for name, value in zip(names, values, strict=True) if name != value}
    if not bound:
        return body(names)
    return f"invoke(lambda {', '.join(bound)}: {body(names)}, {', '.join(bound.values())})"


def raised(error: Exception) -> str:
    """Returns an expression that fails with the error's message, in a SAFE call too."""
    return f"error({string(str(error))})"


def variable() -> str:
    """Returns a name that no column or other variable has."""
    return f"v{next(_variable_numbers)}"


def is_constant(sql: str) -> bool:
    """Tells whether an expression surely has the same value in every row."""
    return not _READS_DATA.search(sql) and not is_volatile(sql)


def is_volatile(sql: str) -> bool:
    """Tells whether an expression may have another value each time that it is evaluated."""
    return any(call in sql for call in _VOLATILE)


def field(sql: str, name: str) -> str:
    """Returns a field of a struct."""
    plain = f"{sql}[{string(name)}]"
    return plain if _COLUMN_OR_FIELD.fullmatch(plain) else f"({sql}).{identifier(name)}"


def struct(type_: Type, values: Iterable[str]) -> str:
    """Returns a struct of the values."""
    members = zip(type_.members, values, strict=True)
    return f"struct_pack({', '.join(f'{identifier(name)} := {sql}' for name, sql in members)})"


def map_struct(sql: str, result: Type, values: Callable[[str], Iterable[str]]) -> str:
    """Returns a struct of `values(struct)`, or NULL for a NULL struct."""
    return let(
        [sql],
        lambda it: f"(CASE WHEN {it[0]} IS NOT NULL THEN {struct(result, values(it[0]))} END)",
    )


def map_array(sql: str, value: Callable[[str], str]) -> str:
    """Returns an array of `value(element)`."""
    element = variable()
    return f"list_transform({sql}, lambda {element}: {value(element)})"


def or_empty(sql: str) -> str:
    """Returns an array, or an empty one for NULL. DuckDB's coalesce would copy each element."""
    return fill("CASE WHEN $0 IS NULL THEN [] ELSE $0 END", sql)


def map_leaves(sql: str, type_: Type, kind: str, value: Callable[[str], str]) -> str:
    """Returns an expression with `value(leaf)` for each leaf of that kind, however deep it lies."""
    if kind not in type_.kinds:
        return sql
    within = partial(map_leaves, kind=kind, value=value)
    if type_.kind == "ARRAY":
        return map_array(sql, lambda each: within(each, type_.element))
    if type_.kind == "STRUCT":
        members = type_.members.items()
        return map_struct(sql, type_, lambda it: (within(field(it, n), t) for n, t in members))
    return value(sql)


def is_cheap(sql: str) -> bool:
    # Constants stay in place so that DuckDB can fold them, and skip row groups by them.
    return bool(_COLUMN_OR_FIELD.fullmatch(sql)) or (
        len(sql) <= _LONGEST_REPEATED_CONSTANT and is_constant(sql)
    )
