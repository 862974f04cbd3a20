"""Lets a statement have all the memory that DuckDB would allow, once a lower limit has failed it.

Callers set a low limit to keep an ordinary day's footprint small. It must fail no work that the
machine can do, such as a day of very wide rows.
"""

import re
from collections.abc import Callable
from typing import TypeVar

import duckdb

T = TypeVar("T")

# It may come wrapped, from a streamed result or from a commit.
_OUT_OF_MEMORY = re.compile(
    r"(^|\nError: )Out of Memory Error: (?!failed to offload)"
    r"|^TransactionContext Error: Failed to commit: (failed to (allocate|pin)|could not allocate)"
)


def is_out_of_memory(error: duckdb.Error) -> bool:
    return bool(_OUT_OF_MEMORY.search(str(error)))


def with_enough_memory(
    connection: duckdb.DuckDBPyConnection,
    work: Callable[[], T],
    start_again: Callable[[], None] = lambda: None,
) -> T:
    """Returns `work()`. If the limit stops it, that is lifted, and the work is done once more.

    It is done again even with no limit left to lift: work that ran beside it may have lifted that
    just now. The failure ends DuckDB's transaction. `start_again` has to restore any that `work`
    needs.
    """
    try:
        return work()
    except duckdb.Error as error:
        if not is_out_of_memory(error):
            raise
    _lift_limit(connection)
    start_again()
    return work()


def _lift_limit(connection: duckdb.DuckDBPyConnection) -> None:
    # The connection itself may be in a failed transaction.
    with connection.cursor() as cursor:
        cursor.execute("RESET memory_limit")
