"""The users' own functions: which ones a statement calls, and what ZetaSQL is told of them."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from zetasql.wasi._pb2.zetasql.proto import function_pb2

from ga4flow.engine.analyze.with_entries import written_out
from ga4flow.engine.errors import SqlError, unsupported
from ga4flow.engine.parse.protos import fields
from ga4flow.engine.parse.script import COMMENT, QUOTED, TEXTS_KEPT, Path, Statement, without_dates

# A function's body is copied to each call, so functions that call each other twice multiply.
MOST_CALLS = 2000
# The group that a function in another language has in a resolved tree.
FOREIGN = "JavaScript"
# The first part of the name of a built-in function.
NAMESPACES = {"net", "hll_count", "kll_quantiles"}
_NAME = rb"(?:`[^`]++`|\w++)"
_TOKEN = re.compile(
    rb"(?:FUNCTION\s+(?:IF\s+NOT\s+EXISTS\s+)?%(path)b)|(%(path)b)(\s*+\()?|%(comment)b|%(quoted)b"
    % {b"path": rb"%b(?:\s*+\.\s*+%b)*+" % (_NAME, _NAME), b"comment": COMMENT, b"quoted": QUOTED},
    re.DOTALL | re.IGNORECASE,
)


def definition(create_function: Any) -> bytes:
    """Returns the FunctionProto for a resolved CREATE FUNCTION.

    ZetaSQL resolves the body of such a function at each call, and can then put it in its place.
    """
    created = fields(create_function)
    if created.get("is_aggregate"):
        raise unsupported("CREATE AGGREGATE FUNCTION")
    proto = function_pb2.FunctionProto(
        group=FOREIGN, mode="SCALAR", signature=[created["signature"]]
    )
    if created["language"].upper() == "SQL":
        proto.group = "Templated_SQL_Function"
        proto.templated_sql_function_argument_name.extend(created.get("argument_name_list", ()))
        body = proto.parse_resume_location
        # The file's name tells its locations from those in the calling statement.
        body.filename, body.input, body.byte_position = "body", written_out(created["code"]), 0
    return bytes(proto.SerializeToString())


class Called:
    """The users' functions that a statement calls, directly or not."""

    def __init__(
        self,
        statement: Statement,
        temporary: Mapping[str, bytes],
        persistent: Callable[[Path], bytes | None],
    ) -> None:
        self._temporary = temporary
        self._persistent = persistent
        self._calls: dict[Path, int | None] = {}
        self.protos: dict[Path, Any] = {}
        self.bodies: list[Statement] = []
        if self._count(statement) > MOST_CALLS:
            raise unsupported(
                f"a statement with more than {MOST_CALLS:,} calls to SQL functions",
                "Split it into simpler steps.",
            )

    def _count(self, statement: Statement) -> int:
        # INSERT's table stands before a parenthesis too.
        paths = (tuple(map(str.lower, path)) for path in statement.table_paths)
        tables = {path for path in paths if "." in ".".join(path)}
        calls = _calls(without_dates(statement.text)).items()
        return sum(count * self._add(path) for path, count in calls if path not in tables)

    def _add(self, path: Path) -> int:
        """Returns how many calls one call of the function makes, itself included."""
        if path not in self._calls:
            self._calls[path] = None
            calls = 0
            if serialized := self._find(path):
                proto = self.protos[path] = function_pb2.FunctionProto.FromString(serialized)
                proto.name_path.append(path[-1])
                calls = 1
                if code := proto.parse_resume_location.input.encode():
                    self.bodies.append(body := Statement(code, 0, len(code), b"SELECT "))
                    calls += self._count(body)
            self._calls[path] = calls
        if (known := self._calls[path]) is None:
            raise SqlError(f"The function {'.'.join(path)} calls itself, which SQL does not allow.")
        return known

    def _find(self, path: Path) -> bytes | None:
        name = ".".join(path)
        if "." in name and path[0] not in NAMESPACES:
            return self._persistent(path)
        return self._temporary.get(name)


@lru_cache(maxsize=TEXTS_KEPT)
def _calls(text: bytes) -> Counter[Path]:
    """Counts the names that stand before a parenthesis, in lower case."""
    found: Counter[Path] = Counter()
    for name, count in Counter(name for name, call in _TOKEN.findall(text) if call).items():
        parts = re.findall(r"`([^`]+)`|([^.`\s]+)", name.decode().lower())
        path = tuple(quoted or plain for quoted, plain in parts)
        found[path[1:] if len(path) > 1 and path[0] == "safe" else path] += count
    return found
