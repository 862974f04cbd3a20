"""Has ZetaSQL resolve and type-check a statement."""

import re
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, Protocol
from weakref import WeakKeyDictionary

from zetasql.wasi._pb2.zetasql.local_service import local_service_pb2 as service
from zetasql.wasi._pb2.zetasql.proto import options_pb2, simple_catalog_pb2

from ga4flow.engine.analyze import binding, value_tables
from ga4flow.engine.analyze.dateless import Dateless
from ga4flow.engine.analyze.recent import Recent
from ga4flow.engine.analyze.routines import NAMESPACES, Called
from ga4flow.engine.analyze.scope import SYSTEM_VARIABLES, NameScope
from ga4flow.engine.errors import SqlError, unsupported
from ga4flow.engine.functions.declarations import BIGQUERY_FUNCTIONS
from ga4flow.engine.parse import answers, tree
from ga4flow.engine.parse.language import ANALYZER_OPTIONS, LANGUAGE, reworded
from ga4flow.engine.parse.protos import fields, is_temporary, kind_of
from ga4flow.engine.parse.script import Path, Statement, only_statement
from ga4flow.engine.parse.tree import ResolvedStatement
from ga4flow.engine.parse.wasm import ZetaSql, parse_deep, zetasql
from ga4flow.engine.schema.catalog import SESSION, TABLE_SUFFIX, Table
from ga4flow.engine.types import Type

# Of ZetaSQL's responses, which is about four properties' models. With its tree and its translation,
# an analysis takes some 15 times its response's size in memory.
_BYTES_KEPT = 32 * 2**20
# Building a catalog's built-in functions takes several times longer than analysing a statement,
# so the catalogs last used stay registered.
_CATALOGS_KEPT = 64
# A rewrite takes a pass over the tree, so it is asked for only if the statement has its keyword.
_REWRITES = {
    **{word: ["REWRITE_PIVOT", "REWRITE_UNPIVOT"] for word in (b"pivot", b"unpivot")},
    **{word: ["REWRITE_GROUPING_SET"] for word in (b"rollup", b"cube", b"grouping")},
}
_KEYWORDS = re.compile(rb"\b(?:%b)\b" % b"|".join(_REWRITES))
_catalog_ids: WeakKeyDictionary[ZetaSql, Recent[bytes, int]] = WeakKeyDictionary()
_resolved: Recent[Hashable, ResolvedStatement] = Recent(_BYTES_KEPT)


class Names(Protocol):
    """Where tables and persistent functions are looked up."""

    def find(self, path: Path, datasets: Sequence[str] = ()) -> Table | None: ...

    def function(self, path: Path) -> bytes | None: ...


@dataclass(frozen=True)
class _Request:
    """All that an analysis depends on, but the statement and its tables."""

    scope: NameScope
    functions: Mapping[Path, Any]
    rewrites: frozenset[str]
    wanted: Type | None

    def resolve(self, text: bytes, tables: Mapping[Path, Table]) -> ResolvedStatement:
        """Returns a resolved statement: from memory, from disk, or from ZetaSQL."""
        options, lower = self._options(text).SerializeToString(), text.lower()
        variables = {n: v.type for n, v in self.scope.variables.items() if n.encode() in lower}
        key = (
            text,
            options,
            tuple((path, bool(t.shards), *t.columns.items()) for path, t in tables.items()),
            tuple(variables.items()),
            tuple((path, each.SerializeToString()) for path, each in self.functions.items()),
        )
        if (resolved := _resolved.get(key)) is None:
            response = _response(text, options, self._catalog(tables, variables))
            proto = parse_deep(service.AnalyzeResponse, response).resolved_statement
            resolved = ResolvedStatement(proto)
            _resolved.add(key, resolved, size=len(text) + len(options) + len(response))
        return resolved

    def _catalog(self, tables: Mapping[Path, Table], variables: Mapping[str, Type]) -> bytes:
        catalog = catalog_proto(tables)
        # ZetaSQL looks for a constant last, so a column hides a variable, as in BigQuery.
        for name, type_ in variables.items():
            catalog.constant.add(name_path=[name], type=type_.proto).value.SetInParent()
        for path, function in self.functions.items():
            if len(path) == 1:
                _remove_built_in(catalog, path[0])
            _sub_catalog(catalog, path[:-1]).custom_function.append(function)
        return bytes(catalog.SerializeToString())

    def resolve_exactly(
        self, statement: Statement, tables: Mapping[Path, Table]
    ) -> ResolvedStatement:
        try:
            with statement.locating():
                return self.resolve(statement.text, tables)
        except SqlError as error:
            raise reworded(error) from None

    def _options(self, text: bytes) -> Any:
        options = options_pb2.AnalyzerOptionsProto(enabled_rewrites=sorted(self.rewrites))
        options.MergeFrom(ANALYZER_OPTIONS)
        for name, value in self.scope.parameters.items():
            if name.isdigit():
                options.parameter_mode = "PARAMETER_POSITIONAL"
                options.positional_query_parameters.append(value.type.proto)
            else:
                options.query_parameters.add(name=name, type=value.type.proto)
        for name, type_ in SYSTEM_VARIABLES.items() if b"@@" in text else ():
            options.system_variables.add(name_path=name.split("."), type=type_.proto)
        if self.wanted:
            options.target_column_types.append(self.wanted.proto)
        return options


@dataclass(frozen=True)
class Analysis:
    """A valid statement. A TableScan's `table` is an index of `tables`, and of `views`."""

    statement: Statement
    by_path: Mapping[Path, Table]
    views: dict[int, "Analysis"]
    dateless: Dateless | None
    answer: ResolvedStatement
    request: _Request
    lacks_rewrites: bool = False
    """Whether it was made only to check, and so cannot be translated."""

    @property
    def resolved(self) -> Any:
        """The proto of the statement, or of the dateless one if there is one."""
        return self.answer.proto

    @property
    def tables(self) -> list[Table]:
        return list(self.by_path.values())

    @property
    def kind(self) -> str:
        return kind_of(self.resolved)

    @property
    def exact(self) -> Any:
        """The proto of the statement as it was written."""
        if self.dateless is None:
            return self.resolved
        return self.request.resolve_exactly(self.statement, self.by_path).proto

    @property
    def has_values(self) -> bool:
        """Tells whether its tree may take values from variables, parameters or SQL functions."""
        scope, text = self.request.scope, self.statement.text
        return bool(scope.variables or scope.parameters or self.request.functions) or b"@@" in text

    @cached_property
    def root(self) -> tree.TreeNode:
        shared = self.answer.tree(self.statement)
        root = self.dateless.restored(shared) if self.dateless else shared.replacing({})
        root = root or tree.Tree(self.exact, self.statement).root
        value_tables.spread(root)
        if self.has_values:
            binding.bind(root := root.copy(), self.request.scope, self.statement)
        return root


def analyze(
    statement: Statement,
    catalog: Names,
    scope: NameScope | None = None,
    *,
    wanted: Type | None = None,
    only_checks: bool = False,
    enclosing_views: Sequence[str] = (),
) -> Analysis:
    """Returns the analysis of a statement, and of the views that it reads.

    With `wanted`, a query's one column is coerced to that type, as in an assignment. With
    `only_checks`, the statement is analysed exactly as written, so every mistake raises here. Do
    not read the `root` of such an analysis if it `lacks_rewrites`.
    """
    scope = scope or NameScope()
    called = Called(statement, scope.functions, catalog.function)
    texts = [statement, *called.bodies]
    tables: dict[Path, Table] = {}
    views = {}
    # ZetaSQL's catalog, like DuckDB's, ignores case.
    paths = {tuple(map(str.lower, path)): path for each in texts for path in each.table_paths}
    for path in paths.values():
        # ZetaSQL reports a missing table, with its location.
        if table := catalog.find(path, scope.datasets):
            if table.view_query is not None:
                view = _analyze_view(str(table), table.view_query, catalog, enclosing_views)
                outputs = view.root.output_column_list
                table = replace(table, columns={each.name: each.column.type for each in outputs})
                views[len(tables)] = view
            tables[path] = table
    words = b" ".join(each.text for each in texts).lower()
    rewrites = {each for word in _KEYWORDS.findall(words) for each in _REWRITES[word]}
    if called.protos:
        rewrites.add("REWRITE_INLINE_SQL_FUNCTIONS")
    request = _Request(scope, called.protos, frozenset(() if only_checks else rewrites), wanted)
    dateless, resolved = None, None
    # A rewrite may copy a date to where it could not be found again.
    if not (only_checks or rewrites):
        # An error comes again below, in the user's own words and lines.
        with suppress(SqlError):
            blanked = Dateless.of(statement, tables)
            dateless, resolved = blanked, request.resolve(blanked.text, blanked.tables)
    if resolved is None:
        resolved = request.resolve_exactly(statement, tables)
    lacks_rewrites = only_checks and bool(rewrites)
    analysis = Analysis(statement, tables, views, dateless, resolved, request, lacks_rewrites)
    _check_self_contained(analysis, catalog)
    return analysis


def _check_self_contained(analysis: Analysis, catalog: Names) -> None:
    """Raises SqlError for a view or a function that depends on the script that creates it.

    Neither can see the script's variables, and one that lasts cannot name anything temporary.
    """
    scope, statement = analysis.request.scope, analysis.statement
    has_temporary = scope.functions or any(each.dataset == SESSION for each in analysis.tables)
    if not (scope.variables or scope.parameters or has_temporary):
        return
    if analysis.kind in tree.CREATES_VIEW:
        analyze(statement.last(fields(analysis.exact)["sql"]), catalog, only_checks=True)
    elif analysis.kind == "CreateFunctionStmt":
        if not is_temporary(analysis.resolved):
            analyze(statement, catalog, only_checks=True)
        elif scope.variables:
            analyze(statement, catalog, scope.keeping(()), only_checks=True)


def _response(text: bytes, options: bytes, catalog: bytes) -> bytes:
    def ask() -> bytes:
        request = service.AnalyzeRequest(
            registered_catalog_id=_register(catalog),
            parse_resume_location={"input": text, "byte_position": 0, "allow_resume": True},
        )
        request.options.ParseFromString(options)
        return zetasql().call("Analyze", request)

    return answers.answer("Analyze", text, options, catalog, ask=ask)


def catalog_proto(tables: Mapping[Path, Table]) -> Any:
    """Returns a ZetaSQL catalog with each table at the path that the statement uses for it."""
    root = simple_catalog_pb2.SimpleCatalogProto(
        builtin_function_options={"language_options": LANGUAGE},
        custom_function=BIGQUERY_FUNCTIONS,
    )
    for index, (path, table) in enumerate(tables.items()):
        proto = _sub_catalog(root, path[:-1]).table.add(name=path[-1], serialization_id=index)
        for name, type_ in table.columns.items():
            is_suffix = bool(table.shards) and name == TABLE_SUFFIX
            proto.column.add(name=name, type=type_.proto, is_pseudo_column=is_suffix)
    return root


def _remove_built_in(catalog: Any, name: str) -> None:
    """Makes room for a user's function. ZetaSQL has some that BigQuery lacks, such as LAST."""
    catalog.builtin_function_options.exclude_function_ids.extend(_signature_ids().get(name, ()))
    for function in [each for each in catalog.custom_function if each.name_path == [name]]:
        catalog.custom_function.remove(function)


@cache
def _signature_ids() -> dict[str, list[int]]:
    request = options_pb2.ZetaSQLBuiltinFunctionOptionsProto(language_options=LANGUAGE)
    response = zetasql().call("GetBuiltinFunctions", request)
    return {
        name: [signature.context_id for signature in function.signature]
        for function in service.GetBuiltinFunctionsResponse.FromString(response).function
        for name in (".".join(function.name_path), function.options.alias_name)
    }


def _sub_catalog(parent: Any, path: Path) -> Any:
    if path and path[0].lower() in NAMESPACES:
        advice = "Put the whole name in one pair of backticks."
        raise unsupported(f"a table under {path[0]}", advice)
    for name in path:
        known = [each for each in parent.catalog if each.name.lower() == name.lower()]
        parent = known[0] if known else parent.catalog.add(name=name)
    return parent


def _analyze_view(name: str, query: str, catalog: Names, enclosing: Sequence[str]) -> Analysis:
    """Analyses a view as it is read, as BigQuery does, so it sees new columns and new shards."""
    if name in enclosing:
        raise SqlError("It depends on itself.")
    try:
        # A view's text comes from a model, even when an ad-hoc query reads it.
        with answers.keeping():
            return analyze(only_statement(query), catalog, enclosing_views=[*enclosing, name])
    except SqlError as error:
        raise type(error)(f"In the view {name}: {error}") from None


def _register(catalog: bytes) -> int:
    """Returns ZetaSQL's id for a catalog, which is registered if it has not been used lately."""
    ids = _catalog_ids.setdefault(zetasql(), Recent(_CATALOGS_KEPT))
    if (id_ := ids.get(catalog)) is None:
        request = service.RegisterCatalogRequest()
        request.simple_catalog.ParseFromString(catalog)
        response = zetasql().call("RegisterCatalog", request)
        id_ = service.RegisterResponse.FromString(response).registered_id
        for dropped in ids.add(catalog, id_):
            zetasql().call("UnregisterCatalog", service.UnregisterRequest(registered_id=dropped))
    return id_
