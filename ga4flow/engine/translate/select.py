"""A translated scan, and the SELECT lists that are put on top of one.

DuckDB plans every column again at each level of nesting. So a list that only passes columns on, or
only renames them, gets no level of its own.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from ga4flow.engine.errors import needs_literal
from ga4flow.engine.functions.comparisons import SortKey
from ga4flow.engine.parse.tree import Column, TreeNode
from ga4flow.engine.templates import is_volatile, variable
from ga4flow.engine.values import decode

ROW_ID = "row_id"

Items = Mapping[str, str]
"""A SELECT list: the SQL of each column, by its name."""


@dataclass(frozen=True)
class Select:
    """A query whose columns are named by their ids.

    SQL does not promise to keep a subquery's order. So an ordered query carries its keys as extra
    columns, and whatever needs the order sorts by them.
    """

    items: Items
    source: str = ""
    """What follows FROM."""
    where: str = ""
    group_by: str = ""
    entries: str = ""
    """What follows WITH."""
    order: Sequence[SortKey] = ()
    numbered: str | None = None
    """The same rows with a unique ROW_ID, where they come from a table and can be read twice."""

    @property
    def sql(self) -> str:
        clauses = {
            "WITH": self.entries,
            "SELECT": listed(self.items),
            "FROM": self.source,
            "WHERE": self.where,
            "GROUP BY": self.group_by,
        }
        return " ".join(f"{keyword} {sql}" for keyword, sql in clauses.items() if sql)

    def giving(self, items: Items) -> "Select":
        """Returns a query of `items`, which are computed from this one's columns."""
        # A column that is picked twice would be computed twice, and might be random.
        if items and len(set(items.values()) & self.items.keys()) == len(items):
            renamed = {name: self.items[old] for name, old in items.items()}
            return replace(self, items=renamed, order=(), numbered=None)
        return self._under(items)

    def filtered(self, items: Items, condition: str) -> "Select":
        """Returns a query of `items`, for those of this one's rows that meet a condition."""
        rows = Select(items, f"({self.sql})") if self.where else self._under(items)
        return replace(rows, where=condition)

    def grouped(self, items: Items, keys: str) -> "Select":
        """Returns a query of `items`, for each group of this one's rows."""
        return replace(self._under(items), group_by=keys)

    def _under(self, items: Items) -> "Select":
        """Puts `items` on top, or in place of a list that only passes on its source's columns."""
        # An empty list may stand right over a table, whose names could hide an outer query's.
        passes_on = self.items and all(name == sql for name, sql in self.items.items())
        if passes_on and not (self.group_by or self.entries):
            return Select(items, self.source, self.where)
        return Select(items, f"({self.sql})")

    def numbered_step(self, items: Items, condition: str = "") -> str | None:
        """Returns `numbered` for a projection or a filter of these rows."""
        if self.numbered is None:
            return None
        columns, where = listed(items), condition and f" WHERE {condition}"
        # A subquery, with a LIMIT for one, could answer differently the second time.
        if "SELECT" in columns + where or is_volatile(columns + where):
            return None
        return f"SELECT {columns}, {ROW_ID} FROM ({self.numbered}){where}"


def items_of(
    columns: Iterable[Column],
    computed: Mapping[int, str] | None = None,
    order: Sequence[SortKey] = (),
) -> dict[str, str]:
    """Returns each column and key once, from `computed` or else from the input."""
    items = {key.sql: key.sql for key in order}
    return items | {each.sql: (computed or {}).get(each.id) or each.sql for each in columns}


def listed(items: Items) -> str:
    """Returns a SELECT list's text. A scan whose columns are all unused still has rows to count."""
    named = (sql if sql == name else f"{sql} AS {name}" for name, sql in items.items())
    return ", ".join(named) or "NULL AS unused"


def by_position(columns: Iterable[Column], source: Select) -> str:
    """Returns a query of exactly these columns, repeats included, named p0, p1 and so on."""
    return source.giving({f"p{index}": each.sql for index, each in enumerate(columns)}).sql


def from_position(columns: Sequence[Column], source: str) -> Select:
    """Undoes `by_position` for a table expression, giving new ids to its columns."""
    names = f" AS {variable()}({', '.join(each.sql for each in columns)})" if columns else ""
    return Select(items_of(columns), source + names)


def sort_key_of(item: TreeNode, sql: str) -> SortKey:
    """Returns the key of an OrderByItem whose value is `sql`."""
    return SortKey(sql, item.column_ref.type, bool(item.is_descending), item.null_order)


def row_count(node: TreeNode) -> int:
    """Returns the value of a LIMIT, an OFFSET or the bound of a window frame."""
    value = decode(node.value, node.type) if node.node_kind == "Literal" else None
    if not isinstance(value, int) or value < 0:
        raise needs_literal("a row count that is not a plain number", "count")
    return value
