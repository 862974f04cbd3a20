"""A call to a function, and the tables that say how each signature is translated."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from ga4flow.engine import templates, values
from ga4flow.engine.errors import UnsupportedSql, needs_literal, unsupported
from ga4flow.engine.functions.evaluator import evaluated
from ga4flow.engine.parse.tree import TreeNode
from ga4flow.engine.types import Type

T = TypeVar("T")


@dataclass(frozen=True)
class Call:
    """A call to a scalar function, with its arguments already in DuckDB's SQL."""

    node: TreeNode
    arguments: Sequence[str]
    safe: bool

    @property
    def name(self) -> str:
        return str(self.node.function).lstrip("$").upper()

    def type(self, position: int) -> Type:
        """Returns the type of an argument."""
        type_: Type = self.node.argument_list[position].type
        return type_

    def constant(self, position: int, role: str) -> Any:
        """Returns the value of an argument that the translation depends on."""
        if (value := self.literal(position)) is None:
            raise needs_literal(f"{self.name} with a computed {role}", role)
        return value

    def literal(self, position: int) -> Any:
        """Returns the value of an argument, or None if it is NULL or computed."""
        node = self.node.argument_list[position]
        return values.decode(node.value, node.type) if node.node_kind == "Literal" else None

    def fill(self, template: str, *arguments: str) -> str:
        """Fills a template, by default with the call's arguments."""
        return templates.fill(template, *(arguments or self.arguments), safe=self.safe)

    def apply(self, rule: "Rule") -> str:
        """Returns the call as the rule translates it."""
        return self.fill(rule) if isinstance(rule, str) else rule(self)

    def evaluated(self, template: str = "", named: Sequence[str] = ()) -> str:
        """Has ZetaSQL compute a template in BigQuery's SQL.

        By default that is the call itself, whose last arguments have the names in `named`.
        """
        spelled: list[str] = []
        operands: list[tuple[str, Type]] = []
        for sql, node in zip(self.arguments, self.node.argument_list, strict=True):
            operand = f"a{len(operands)}"
            if part := step_part(self.node, node):
                spelled.append(f"INTERVAL {operand} {part}")
                operands.append((sql, Type("INT64")))
            # Some arguments must be literals, such as a JSON path. The first never must.
            elif operands and (words := keyword_or_literal(node)):
                spelled.append(words)
            else:
                spelled.append(operand)
                operands.append((sql, node.type))
        for position, name in enumerate(named, len(spelled) - len(named)):
            spelled[position] = f"{name} => {spelled[position]}"
        expression = (
            templates.substitute(template, spelled)
            if template
            else f"{self.name}({', '.join(spelled)})"
        )
        return evaluated(spelling(self.node), expression, operands, self.node.type, self.safe)


# A template, or a function for a translation that depends on types or literals.
Rule = str | Callable[[Call], str]


def by_zetasql(template: str = "", named: Sequence[str] = ()) -> Rule:
    """Returns the rule that leaves a function to ZetaSQL's evaluator."""
    return lambda call: call.evaluated(template, named)


def all_by_zetasql(*signatures: str) -> dict[str, Rule]:
    """Returns the rules that leave these signatures to ZetaSQL's evaluator."""
    return dict.fromkeys(signatures, by_zetasql())


def fast_path(condition: str, value: str, otherwise: str = "") -> Rule:
    """Returns the rule that leaves to ZetaSQL's evaluator the rows where a condition is false."""

    def rule(call: Call) -> str:
        def body(arguments: Sequence[str]) -> str:
            bound = replace(call, arguments=arguments)
            return (
                f"(CASE WHEN NOT {bound.fill(condition)} THEN {bound.evaluated(otherwise)} "
                f"ELSE {bound.fill(value)} END)"
            )

        return templates.let(call.arguments, body)

    return rule


def or_by_zetasql(rule: Rule, template: str = "") -> Rule:
    """Returns a rule that leaves to ZetaSQL's evaluator what a faster rule refuses."""

    def either(call: Call) -> str:
        try:
            return call.apply(rule)
        except UnsupportedSql:
            return call.evaluated(template)

    return either


def keyword_or_literal(node: TreeNode) -> str | None:
    """Returns BigQuery's SQL for a date part, or a BOOL or STRING literal."""
    if node.node_kind != "Literal" or node.type.kind not in ("BOOL", "ENUM", "STRING"):
        return None
    if (value := values.decode(node.value, node.type)) is None:
        return f"CAST(NULL AS {node.type.kind})"
    if node.type.kind == "ENUM":
        return re.sub(r"WEEK_(\w+)", r"WEEK(\1)", values.date_part(value))
    return spelled_string(value) if node.type.kind == "STRING" else str(value)


def spelled_string(text: str) -> str:
    """Returns a STRING literal in BigQuery's SQL, which can be part of a template."""
    return json.dumps(text, ensure_ascii=False).replace("$", r"\u0024")


def step_part(call: TreeNode, argument: TreeNode) -> str | None:
    """Returns the DAY of an `INTERVAL 3 DAY` that moves a date. Its rule is given only the 3."""
    moves_date = call.function in ("$add", "$subtract") and call.type.kind != "INTERVAL"
    if not moves_date or getattr(argument, "function", "") != "$interval":
        return None
    part = argument.argument_list[1]
    return values.date_part(values.decode(part.value, part.type))


def spelling(call: TreeNode) -> str:
    """Returns the name of a function or an operator as it is written in SQL."""
    name = str(call.function).lstrip("$").upper()
    return _OPERATORS.get(name, name.replace("_", " ")) if call.function[0] == "$" else name


class Signatures(Generic[T]):
    """A table whose keys are like `substr(STRING, INT64)`.

    `A|B` is either type, `ANY` is every type, and a last `...` repeats the type before it.
    """

    def __init__(self, rules: Mapping[str, T]) -> None:
        self.rules = rules
        self._patterns: dict[str, dict[str, str]] = {}
        for signature in rules:
            name, _, parameters = signature.removesuffix(")").partition("(")
            self._patterns.setdefault(name, {})[signature] = "".join(
                "+" if each == "..." else f"(?:(?:{each}),)".replace("ANY", r"\w+")
                for each in parameters.split(", ")
                if each
            )

    def match(self, call: TreeNode) -> str:
        """Returns the first signature that fits the call, or refuses the call."""
        kinds = [argument.type.kind for argument in call.argument_list]
        for signature, pattern in self._patterns.get(call.function, {}).items():
            if re.fullmatch(pattern, "".join(f"{kind}," for kind in kinds)):
                return signature
        name = spelling(call)
        if call.function in self._patterns:
            name += f" on ({', '.join(kinds).replace('ENUM', 'a keyword')})"
        raise unsupported(name)


_OPERATORS = {
    "ADD": "+",
    "SUBTRACT": "-",
    "MULTIPLY": "*",
    "DIVIDE": "/",
    "BITWISE_LEFT_SHIFT": "<<",
    "BITWISE_RIGHT_SHIFT": ">>",
    "CASE_WITH_VALUE": "CASE",
    "SUBSCRIPT": "JSON subscript",
}
