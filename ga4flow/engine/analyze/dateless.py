"""Lets the statements of one day reuse the analysis of another's.

From run to run a model's SQL differs only in its dates and in its shard's name, and ZetaSQL takes
longer over it than DuckDB does over a small day. So those are blanked before the analysis, each
by text of the same length, and the dates are put back into the tree afterwards.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

from ga4flow.engine.parse.script import DATE_LITERAL, Path, Statement, without_dates
from ga4flow.engine.parse.tree import CREATES_VIEW, Tree, TreeNode
from ga4flow.engine.schema.catalog import Table

_EPOCH = date(1970, 1, 1)
_SHARD = re.compile(r"(.+\.events_)\d{8}")


@dataclass(frozen=True)
class Dateless:
    original: Statement
    text: bytes
    tables: Mapping[Path, Table]
    shard: Path | None = None
    """The table whose name was blanked, by its own name."""

    @classmethod
    def of(cls, statement: Statement, tables: Mapping[Path, Table]) -> "Dateless":
        text = without_dates(statement.text)
        shards = [(path, match) for path in tables if (match := _SHARD.fullmatch(path[0]))]
        # The tree has the name of a table that is altered.
        if len(shards) == 1 and not text.upper().startswith(b"ALTER"):
            ((path, match),) = shards
            name, blank = path[0], f"{match[1]}{_EPOCH:%Y%m%d}"
            # With an alias, nothing else in the statement can depend on the name.
            references = re.findall(rb"\n *FROM `%b` AS \w" % re.escape(name.encode()), text)
            is_only_a_table = text.count(name.encode()) in (1, len(references))
            if is_only_a_table and len(path) == 1 and not re.search(rb"'''|\"\"\"", text):
                text = text.replace(name.encode(), blank.encode())
                tables = {(blank,) if each == path else each: t for each, t in tables.items()}
                return cls(statement, text, tables, path)
        return cls(statement, text, tables)

    def dates(self) -> dict[tuple[int, int], date] | None:
        """Returns the statement's dates by their places, or None if one is not a real day."""
        try:
            return {
                match.span(): date.fromisoformat(match[1].decode())
                for match in DATE_LITERAL.finditer(self.original.text)
            }
        except ValueError:
            return None

    def literals(self, tree: Tree) -> list[list[TreeNode]] | None:
        """Returns the nodes of each date, or None if one is not in the tree as a plain literal.

        That is so when it stood in a string or a comment, or ZetaSQL folded or merged it.
        """
        if (dates := self.dates()) is None:
            return None
        found: dict[tuple[int, int], list[TreeNode]] = {span: [] for span in dates}
        for node in tree.dates:
            if node.span in found:
                found[node.span].append(node)
        return list(found.values()) if all(found.values()) else None

    def restored(self, tree: Tree) -> TreeNode | None:
        """Returns a new root with the dates put back, or None if they cannot be."""
        if (literals := self.literals(tree)) is None:
            return None
        dated = {}
        for day, nodes in zip((self.dates() or {}).values(), literals, strict=True):
            for node in nodes:
                dated[node] = node.copy()
                vars(dated[node]).update(value=type(node.value)(date_value=(day - _EPOCH).days))
        root = tree.replacing(dated)
        if root.node_kind in CREATES_VIEW:
            query = root.sql.encode()
            offset = self.text.rindex(query)
            vars(root).update(sql=self.original.text[offset : offset + len(query)].decode())
        return root
