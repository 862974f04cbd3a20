"""ZetaSQL's resolved tree as plain objects, holding only what the engine understands.

A node kind or a field that is not listed here is refused, so a clause can never be dropped
unnoticed.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from google.protobuf.message import Message
from zetasql.wasi._pb2.zetasql.resolved_ast import serialization_pb2

from ga4flow.engine.errors import SqlError, unsupported
from ga4flow.engine.parse.protos import kind_of, unwrapped
from ga4flow.engine.parse.script import Statement
from ga4flow.engine.types import Type, from_proto

CREATES_VIEW = ("CreateViewStmt", "CreateMaterializedViewStmt")

_CALL = "function argument_list error_mode"
_CREATE = "name_path create_mode column_definition_list"
_QUERY = "output_column_list query is_value_table"
_CREATE_TABLE = f"{_CREATE} create_scope partition_by_list cluster_by_list"
_FIELDS_BY_KIND = {
    "AddColumnAction": "is_if_not_exists column_definition",
    "AddConstraintAction": "",
    "AggregateFunctionCall": f"{_CALL} distinct null_handling_modifier having_modifier "
    "order_by_item_list limit",
    "AggregateHavingModifier": "kind having_expr",
    "AggregateScan": "input_scan group_by_list aggregate_list grouping_set_list grouping_call_list",
    "AlterColumnOptionsAction": "",
    "AlterTableSetOptionsStmt": "name_path is_if_exists",
    "AlterTableStmt": "name_path is_if_exists alter_action_list",
    "AlterViewStmt": "name_path is_if_exists alter_action_list",
    "AnalyticFunctionCall": f"{_CALL} distinct null_handling_modifier window_frame",
    "AnalyticFunctionGroup": "partition_by order_by analytic_function_list",
    "AnalyticScan": "input_scan function_group_list",
    "ArrayScan": "input_scan array_expr_list element_column_list array_offset_column join_expr "
    "is_outer",
    "AssertStmt": "expression description",
    "BeginStmt": "",
    "Cast": "expr return_null_on_error format time_zone",
    "ColumnAnnotations": "not_null child_list",
    "ColumnDefaultValue": "expression",
    "ColumnDefinition": "name column annotations default_value",
    "ColumnHolder": "column",
    "ColumnRef": "column is_correlated",
    "CommitStmt": "",
    "ComputedColumn": "column expr",
    "Constant": "constant",
    "CreateMaterializedViewStmt": f"{_CREATE} {_QUERY} sql",
    "CreateSchemaStmt": "name_path create_mode",
    "CreateTableAsSelectStmt": f"{_CREATE_TABLE} {_QUERY}",
    "CreateTableStmt": f"{_CREATE_TABLE} like_table clone_from copy_from",
    "CreateViewStmt": f"{_CREATE} {_QUERY} sql",
    "DMLDefault": "",
    "DMLValue": "value",
    "DeleteStmt": "table_scan where_expr",
    "DropColumnAction": "is_if_exists name",
    "DropConstraintAction": "",
    "DropMaterializedViewStmt": "is_if_exists name_path",
    "DropPrimaryKeyAction": "",
    "DropStmt": "object_type is_if_exists name_path drop_mode",
    "FilterScan": "input_scan filter_expr",
    "FunctionCall": _CALL,
    "GetJsonField": "expr field_name",
    "GetStructField": "expr field_idx",
    "GroupingCall": "group_by_column output_column",
    "GroupingSet": "group_by_column_list",
    "InsertRow": "value_list",
    "InsertStmt": "table_scan insert_column_list query query_output_column_list row_list",
    "JoinScan": "join_type left_scan right_scan join_expr",
    "LimitOffsetScan": "input_scan limit offset",
    "Literal": "value",
    "MakeStruct": "field_list",
    "MergeStmt": "table_scan from_scan merge_expr when_clause_list",
    "MergeWhen": "match_type match_expr action_type insert_column_list insert_row update_item_list",
    "OrderByItem": "column_ref is_descending null_order",
    "OrderByScan": "input_scan order_by_item_list",
    "OutputColumn": "name column",
    "Parameter": "name position",
    "ProjectScan": "expr_list input_scan",
    "QueryStmt": _QUERY,
    "RecursiveRefScan": "",
    "RecursiveScan": "op_type non_recursive_term recursive_term",
    "RenameToAction": "new_path",
    "RollbackStmt": "",
    "SetOperationItem": "scan output_column_list",
    "SetOperationScan": "op_type input_item_list",
    "SetOptionsAction": "",
    "SingleRowScan": "",
    "SubqueryExpr": "subquery_type in_expr subquery",
    "SystemVariable": "name_path",
    "TableScan": "table",
    "TruncateStmt": "table_scan",
    "UpdateItem": "target set_value",
    "UpdateStmt": "table_scan where_expr update_item_list from_scan",
    "WindowFrame": "frame_unit start_expr end_expr",
    "WindowFrameExpr": "boundary_type expression",
    "WindowOrdering": "order_by_item_list",
    "WindowPartitioning": "partition_by_list",
    "WithEntry": "with_query_name with_subquery",
    "WithExpr": "assignment_list expr",
    "WithRefScan": "with_query_name",
    "WithScan": "with_entry_list query recursive",
}
_FIELDS = {kind: {"type", "column_list", *text.split()} for kind, text in _FIELDS_BY_KIND.items()}

# These repeat what other fields say, or say how BigQuery stores a table.
_WITHOUT_EFFECT = {
    *("alias", "column_access_list", "column_index_list"),
    *("column_match_mode", "column_propagation_mode", "field_expr_is_positional"),
    *("float_literal_id", "function_call_info", "has_explicit_type", "has_using", "is_ordered"),
    *("node_source", "parameter_list", "preserve_in_literal_remover", "signature"),
    *("option_list", "pseudo_column_list", "rollup_column_list"),
    # BigQuery enforces no key.
    *("constraint", "foreign_key_list", "primary_key"),
}
_WITHOUT_EFFECT_BY_KIND = {
    "AddConstraintAction": {"is_if_not_exists", "table"},
    "AlterColumnOptionsAction": {"is_if_exists", "column"},
    "ColumnDefaultValue": {"sql"},
    "CreateMaterializedViewStmt": {"partition_by_list", "cluster_by_list"},
    "DropConstraintAction": {"is_if_exists", "name"},
    "DropPrimaryKeyAction": {"is_if_exists"},
}
_NAMES_IN_SQL = {
    "MatchRecognizeScan": "MATCH_RECOGNIZE",
    "SampleScan": "TABLESAMPLE",
    "collation_name": "COLLATE",
    "create_scope": "CREATE TEMP VIEW",
    "for_system_time_expr": "FOR SYSTEM_TIME AS OF",
    "has_explicit_columns": "a view's column list",
    "group_by_list": "an aggregate with its own GROUP BY",
    "where_expr": "an aggregate with its own WHERE",
    "type_annotation_map": "COLLATE",
    "type_modifiers": "a type with parameters",
    "type_parameters": "a type with parameters",
}


@dataclass(frozen=True)
class Column:
    """A column that is unique within its statement."""

    id: int
    name: str
    type: Type

    def __hash__(self) -> int:
        return self.id

    @property
    def sql(self) -> str:
        return f"c{self.id}"


class TreeNode:
    """A node of the tree. Its attributes are its proto's fields, with those of its base classes.

    An enum is its name. An absent field is None, or an empty list. `span` is the node's place in
    its statement's text. Statements share their nodes, so only a copy may be changed.
    """

    def __init__(self, node_kind: str, **fields: Any) -> None:
        vars(self).update(fields)
        self.node_kind = node_kind
        self.span: tuple[int, int] | None = None

    def __getattr__(self, name: str) -> Any:
        if name not in _FIELDS[self.node_kind]:
            raise AttributeError(name)
        return [] if name.endswith("_list") else None

    @property
    def is_volatile(self) -> bool:
        """Tells whether it calls a function that has another value each time."""
        return any(vars(each).get("function") in ("rand", "generate_uuid") for each in self.walk())

    def children(self) -> list["TreeNode"]:
        found = []
        for value in vars(self).values():
            if type(value) is TreeNode:
                found.append(value)
            elif type(value) is list:
                found += [each for each in value if type(each) is TreeNode]
        return found

    def copy(self, child: Callable[["TreeNode"], "TreeNode"] | None = None) -> "TreeNode":
        """Returns a node with `child(each)` for each child, by default a copy at every depth."""
        child = child or TreeNode.copy
        twin = TreeNode.__new__(TreeNode)
        fields = twin.__dict__ = vars(self).copy()
        for name, value in fields.items():
            if type(value) is TreeNode:
                fields[name] = child(value)
            elif type(value) is list:
                fields[name] = [child(e) if type(e) is TreeNode else e for e in value]
        return twin

    def walk(self) -> Iterator["TreeNode"]:
        """Yields this node and all those under it."""
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending.extend(node.children())


class Tree:
    """The nodes of a resolved statement, and where its dates are among them."""

    def __init__(self, proto: Any, statement: Statement) -> None:
        self._statement = statement
        self.dates: list[TreeNode] = []
        """The DATE literals."""
        self._above_dates: set[TreeNode] = set()
        self.root = self._read(proto)

    def replacing(self, dates: Mapping[TreeNode, TreeNode]) -> TreeNode:
        """Returns a new root, with other nodes for some of `dates`. It shares all that it can."""

        def replaced(node: TreeNode) -> TreeNode:
            return node.copy(replaced) if node in self._above_dates else dates.get(node, node)

        return self.root.copy(replaced)

    def _read(self, proto: Any) -> TreeNode:
        proto, dates_before = unwrapped(proto), len(self.dates)
        node = TreeNode(kind_of(proto))
        try:
            self._read_fields(proto, node)
            if node.node_kind not in _FIELDS:
                raise unsupported(_name_in_sql(node.node_kind))
        except SqlError as error:
            raise self._statement.located(error, node.span) from None
        if len(self.dates) > dates_before:
            self._above_dates.add(node)
        elif node.node_kind == "Literal" and node.type.kind == "DATE":
            self.dates.append(node)
        return node

    def _read_fields(self, proto: Any, node: TreeNode) -> None:
        fields, wanted = vars(node), _FIELDS.get(node.node_kind)
        for descriptor, value in proto.ListFields():
            name = descriptor.name
            if name == "parent":
                self._read_fields(value, node)
            elif name == "parse_location_range":
                # A file's name marks a place in the body of a function.
                if not value.filename:
                    node.span = (value.start, value.end)
            elif wanted is None:
                return
            elif name in wanted:
                read = _reader(descriptor) or self._read
                fields[name] = list(map(read, value)) if descriptor.is_repeated else read(value)
            elif not (
                name in _WITHOUT_EFFECT
                or name in _WITHOUT_EFFECT_BY_KIND.get(node.node_kind, ())
                or _is_default(value)
            ):
                raise unsupported(_name_in_sql(name))


class ResolvedStatement:
    """ZetaSQL's proto of a statement. Its tree is read once, when it is first needed."""

    def __init__(self, proto: Any) -> None:
        self.proto = proto
        self._tree: Tree | None = None

    def tree(self, statement: Statement) -> Tree:
        """What the engine refuses is located in `statement`."""
        self._tree = self._tree or Tree(self.proto, statement)
        return self._tree


@cache
def _reader(descriptor: Any) -> Callable[[Any], Any] | None:
    """Returns what reads a value of the field, or None if the field holds nodes."""
    if descriptor.enum_type:
        return {each.number: each.name for each in descriptor.enum_type.values}.__getitem__
    readers: dict[str | None, Callable[[Any], Any]] = {
        None: lambda value: value,
        "ConstantRefProto": lambda value: value.name,
        "FunctionRefProto": lambda value: value.name.removeprefix("ZetaSQL:"),
        "ResolvedColumnProto": lambda value: _column(value.SerializeToString()),
        "TableRefProto": lambda value: value.serialization_id if value.name else None,
        "TypeProto": from_proto,
        "ValueWithTypeProto": lambda value: value.value,
    }
    return readers.get(descriptor.message_type and descriptor.message_type.name)


@lru_cache(maxsize=4096)
def _column(serialized: bytes) -> Column:
    # Each scan that passes a column on lists it again.
    proto = serialization_pb2.ResolvedColumnProto.FromString(serialized)
    return Column(proto.column_id, proto.name, from_proto(proto.type))


def _is_default(value: Any) -> bool:
    if isinstance(value, Message):
        return all(_is_default(each) for _, each in value.ListFields())
    return not value


def _name_in_sql(name: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", re.sub(r"(Stmt|Scan|Action|_list)$", "", name))
    return _NAMES_IN_SQL.get(name, words.upper())
