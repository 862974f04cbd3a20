"""Statements, and where they stand in their script."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

from google.protobuf.message import Message
from zetasql.wasi._pb2.zetasql.local_service import local_service_pb2 as service

from ga4flow.engine.errors import SqlError, too_deep
from ga4flow.engine.parse import answers, nesting
from ga4flow.engine.parse.language import LANGUAGE
from ga4flow.engine.parse.protos import fields, kind_of, path_of, walk
from ga4flow.engine.parse.wasm import parse_deep, zetasql

# BigQuery's own limit.
MOST_CHARACTERS = 2**20
# For what is worked out from a statement's text alone. One property's models have about 100.
TEXTS_KEPT = 2048
# A pattern that starts with plain text is found many times faster than one that starts with \b.
DATE_LITERAL = re.compile(rb"DATE(?<!\wDATE) '(\d{4}-\d\d-\d\d)'")
COMMENT = rb"--[^\r\n]*|\#[^\r\n]*|/\*.*?\*/"
QUOTED = b"|".join(
    rb"%b(?:[^%c\\]++|\\.|(?!%b)%c)*+(?:%b|\\?\Z)" % (quote, quote[0], quote, quote[0], quote)
    for quote in (b"'''", b'"""', b"'", b'"', b"`")
)
_SHARD, _BLANK_SHARD = re.compile(rb"events_\d{8}"), "events_19700101"
_BETWEEN_STATEMENTS = re.compile(rb"(?:[\s;]|%b)*+" % COMMENT, re.DOTALL)
# A quote or a comment that is never closed takes the rest, for ZetaSQL to report.
_STATEMENT = re.compile(rb"(?:[^;'\"`#/-]++|%b|%b|/\*.*|[/-])*+;?" % (COMMENT, QUOTED), re.DOTALL)
_TOKEN = re.compile(rb"%b|%b|/\*.*|(%b)" % (COMMENT, QUOTED, nesting.TOKEN), re.DOTALL)
_ZETASQL_LOCATION = re.compile(r" \[at (\w+:)?(\d+):(\d+)\]")
_TAB_WIDTH = 8

Path = tuple[str, ...]


@dataclass(frozen=True)
class Statement:
    """A statement within its script, so that errors are located in what the user wrote.

    An expression of a script becomes a statement by a `prefix` such as SELECT.
    """

    script: bytes
    start: int
    end: int
    prefix: bytes = b""
    suffix: bytes = b""

    @cached_property
    def text(self) -> bytes:
        return self.prefix + self.script[self.start : self.end] + self.suffix

    @property
    def origin(self) -> int:
        """What to add to an offset in `text`, to get one in the script."""
        return self.start - len(self.prefix)

    @cached_property
    def table_paths(self) -> tuple[Path, ...]:
        """The tables that the statement names. Raises SqlError if it has a syntax error."""
        # With its dates and its one shard blanked, another day's answer serves.
        dateless, shard = without_dates(self.text), _BLANK_SHARD
        if len(shards := set(_SHARD.findall(dateless))) == 1:
            dateless, shard = _SHARD.sub(shard.encode(), dateless), shards.pop().decode()
        if dateless != self.text:
            # An error comes again below, in the user's own words.
            with suppress(SqlError):
                paths = _table_paths(dateless)
                return tuple(tuple(e.replace(_BLANK_SHARD, shard) for e in path) for path in paths)
        with self.locating():
            return _table_paths(self.text)

    def location(self, offset: int | None = None) -> str:
        """Returns the `line:column` of a byte of the script, by default the statement's first."""
        offset = min(max(offset or 0, self.start), self.end)
        line = self.script[self.script.rfind(b"\n", 0, offset) + 1 : offset]
        breaks = self.script.count(b"\n", 0, offset)
        return f"{breaks + 1}:{len(line.decode(errors='ignore')) + 1}"

    def located(self, error: SqlError, span: tuple[int, int] | None) -> SqlError:
        """Returns the error at a part of `text`, unless it has a location already."""
        return error.at(self.location(self.origin + span[0])) if span else error

    def last(self, text: str) -> "Statement":
        """Returns the last place where `text` stands in it, such as a view's query."""
        start = self.script.rindex(text.encode(), self.start, self.end)
        return replace(self, start=start, end=start + len(text.encode()), prefix=b"", suffix=b"")

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Turns the place in `text` that ZetaSQL gives an error into one in the script."""
        try:
            yield
        except SqlError as error:
            found = _ZETASQL_LOCATION.search(str(error))
            if not found:
                raise
            # Later places are within the functions that it calls.
            message = _ZETASQL_LOCATION.sub("", str(error))
            offset = 0 if found[1] else _offset(self.text, int(found[2]), int(found[3]))
            raise type(error)(message).at(self.location(self.origin + offset)) from None


def encoded(script: str) -> bytes:
    """Returns a script's text, as ZetaSQL counts it."""
    if len(script) > MOST_CHARACTERS:
        raise SqlError(
            f"The SQL has {len(script):,} characters, and BigQuery takes at most "
            f"{MOST_CHARACTERS:,} (1 MB). Split it into several models."
        )
    try:
        return script.encode()
    except UnicodeEncodeError:
        raise SqlError("The SQL is not valid Unicode. Save it as UTF-8.") from None


def pieces(text: bytes) -> Iterator[Statement]:
    """Yields what stands between semicolons, each with the one that ends it."""
    position = 0
    while (start := _skip(_BETWEEN_STATEMENTS, text, position)) < len(text):
        position = _skip(_STATEMENT, text, start)
        piece = Statement(text, start, position)
        if _is_too_deep(without_dates(piece.text)):
            raise too_deep().at(piece.location())
        yield piece


def split(script: str) -> list[Statement]:
    """Returns the statements of a script with no control flow, or raises its first syntax error."""
    return parsed(list(pieces(encoded(script))))


def parsed(statements: list[Statement]) -> list[Statement]:
    """Returns the same statements, or raises the first syntax error in them."""
    for statement in statements:
        _ = statement.table_paths
    return statements


def only_statement(sql: str) -> Statement:
    """Returns the one statement that `sql` must be."""
    statements = split(sql)
    if len(statements) != 1:
        raise SqlError(f"Expected one statement, but found {len(statements)}.")
    return statements[0]


def syntax_tree(statement: Statement) -> Any:
    """Returns ZetaSQL's list of the statements in some text."""
    request = service.ParseRequest(
        sql_statement=statement.text, options=LANGUAGE, allow_script=True
    )
    with statement.locating():
        response = parse_deep(service.ParseResponse, _ask("Parse", request))
    return response.parsed_script.statement_list_node


def without_dates(text: bytes) -> bytes:
    """Returns text of the same length that is the same from one day to the next."""
    return DATE_LITERAL.sub(b"DATE '1970-01-01'", text)


@lru_cache(maxsize=TEXTS_KEPT)
def _is_too_deep(text: bytes) -> bool:
    return nesting.is_too_deep(filter(None, _TOKEN.findall(text.upper())))


@lru_cache(maxsize=TEXTS_KEPT)
def _table_paths(text: bytes) -> tuple[Path, ...]:
    request = service.ExtractTableNamesFromNextStatementRequest(
        parse_resume_location={"input": text, "byte_position": 0, "allow_resume": True},
        options=LANGUAGE,
    )
    try:
        serialized = _ask("ExtractTableNamesFromNextStatement", request)
    except SqlError as error:
        # That is no syntax error, and the analysis will say it again.
        if str(error).startswith("Statement not supported"):
            return _defined_paths(text)
        raise
    response = service.ExtractTableNamesFromNextStatementResponse.FromString(serialized)
    paths = tuple(tuple(name.table_name_segment) for name in response.table_name)
    return paths + _defined_paths(text)


def _ask(method: str, request: Message) -> bytes:
    """Returns the response of a method that depends on nothing but its request."""
    return answers.answer(
        method, request.SerializeToString(), ask=lambda: zetasql().call(method, request)
    )


def _defined_paths(text: bytes) -> tuple[Path, ...]:
    """Returns the tables that are altered, or that a key refers to, which ZetaSQL leaves out."""
    if not re.match(rb"(?i)ALTER\b|CREATE\b[^;]*\bREFERENCES\b", text):
        return ()
    nodes = map(fields, walk(syntax_tree(Statement(text, 0, len(text)))))
    paths = (node.get("path") or node.get("table_name") for node in nodes)
    return tuple(path_of(each) for each in paths if each and kind_of(each) == "PathExpression")


def _skip(pattern: re.Pattern[bytes], text: bytes, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position


def _offset(text: bytes, line: int, column: int) -> int:
    """ZetaSQL counts characters, and a tab as far as the next stop."""
    lines = [*text.splitlines(keepends=True), b""]
    offset, reached = sum(map(len, lines[: line - 1])), 0
    for character in lines[min(line, len(lines)) - 1].decode():
        if reached >= column - 1:
            break
        reached += _TAB_WIDTH - reached % _TAB_WIDTH if character == "\t" else 1
        offset += len(character.encode())
    return offset
