"""The engine's public names for looking inside statements, as the estimate of a bill does.

`replay` goes through a script and shows the `Analysis` of each statement to an observer. An
analysis has the `Table`s that the statement names, and its resolved tree of `TreeNode`s and
`Column`s. A `Translation` writes a part of that tree, such as a filter, as DuckDB's SQL.
"""

from ga4flow.engine.analyze.analyzer import Analysis
from ga4flow.engine.errors import unsupported
from ga4flow.engine.parse.answers import keeping
from ga4flow.engine.parse.script import split
from ga4flow.engine.parse.tree import Column, TreeNode
from ga4flow.engine.run.replay import replay
from ga4flow.engine.run.session import WITHOUT_EFFECT, Transcript
from ga4flow.engine.schema.catalog import SESSION, TABLE_SUFFIX, Table
from ga4flow.engine.schema.metadata import TABLES_VIEW
from ga4flow.engine.schema.sizes import leaf_sizes
from ga4flow.engine.translate.tables import conjuncts
from ga4flow.engine.translate.translation import Translation

__all__ = [
    "SESSION",
    "TABLES_VIEW",
    "TABLE_SUFFIX",
    "WITHOUT_EFFECT",
    "Analysis",
    "Column",
    "Table",
    "Transcript",
    "Translation",
    "TreeNode",
    "conjuncts",
    "keeping",
    "leaf_sizes",
    "replay",
    "split",
    "unsupported",
]
