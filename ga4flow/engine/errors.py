"""What a person sees when a statement does not run."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb
from google.protobuf.message import DecodeError

from ga4flow.engine.memory import is_out_of_memory
from ga4flow_pipeline.errors import Ga4flowError

_REFUSAL = "The local engine cannot run"
_LOCATION = re.compile(r" \[at (\d+:\d+)\]$")
_DUCKDB_FRAMING = re.compile(
    r"^(Invalid Input Error: Attempting to execute an unsuccessful.*?\nError: )?[\w ]+ Error: "
    r"|( when casting from source column|\n\nLINE \d+:|\nDid you mean).*",
    re.DOTALL,
)
_STORAGE_FAULT = re.compile(
    r"(^|^Invalid Input Error: Attempting to execute an unsuccessful.*\nError: )"
    r"((IO|FATAL|Serialization) Error: |Corrupt \w+ file|Out of Memory Error: failed to offload"
    r"|TransactionContext Error: Failed to commit: (Could not|Corrupt))"
)
TWO_ROWS = "Scalar subquery produced more than one element"
NESTED_TRANSACTION = "Transactions cannot be nested. COMMIT the first one."
NO_TRANSACTION = "There is no transaction to end. Start one with BEGIN TRANSACTION."
DEFINITION_IN_TRANSACTION = (
    "Only what is temporary can be created, altered or dropped in a transaction. "
    "Move the statement before BEGIN or after COMMIT."
)


class SqlError(Ga4flowError):
    """The statement is invalid, or failed as it ran."""

    @property
    def location(self) -> str | None:
        """Its `line:column` in the script."""
        found = _LOCATION.search(str(self))
        return found[1] if found else None

    @property
    def message(self) -> str:
        """Its text without the location."""
        return _LOCATION.sub("", str(self))

    def at(self, location: str) -> "SqlError":
        """Returns this error with a `line:column`, unless it has one already."""
        return self if self.location else type(self)(f"{self} [at {location}]")


class UnsupportedSql(SqlError):
    """BigQuery may well run the statement, but the local engine could get it wrong."""


def unsupported(
    construct: str, advice: str = "Rewrite the statement without it, or run it in BigQuery."
) -> UnsupportedSql:
    """Returns the refusal of `construct`, which is named as it is written in SQL."""
    return UnsupportedSql(f"{_REFUSAL} {construct} faithfully. {advice}")


class NeedsLiteral(UnsupportedSql):
    """The translation depends on a value, which is computed."""


def needs_literal(construct: str, role: str) -> NeedsLiteral:
    """Returns the refusal of a construct that would run if its `role` were a literal."""
    return NeedsLiteral(unsupported(construct, f"Write the {role} as a literal."))


def too_deep() -> UnsupportedSql:
    """Returns the refusal of a statement that overflows a stack."""
    return unsupported("a statement this deeply nested", "Split it into simpler steps.")


def is_interrupt(error: BaseException) -> bool:
    """Tells whether it is the RuntimeError by which DuckDB's Python client reports a signal."""
    return str(error) == "Query interrupted"


def is_storage_fault(error: BaseException) -> bool:
    """Tells whether a file could not be read or written, which no statement is to blame for."""
    return isinstance(error, duckdb.Error) and bool(_STORAGE_FAULT.match(str(error)))


@contextmanager
def plain_errors() -> Iterator[None]:
    """Rewords DuckDB's errors, which speak of SQL that the user never wrote.

    A full disk or a damaged file stays DuckDB's error, so that it ends the command. As a SqlError
    it would be put down to one model after another.
    """
    try:
        yield
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except duckdb.Error as error:
        if is_storage_fault(error):
            raise
        raise _reworded(error) from error
    except (RecursionError, DecodeError):  # protobuf has a limit on depth too
        raise too_deep() from None
    except RuntimeError as error:
        if is_interrupt(error):
            raise KeyboardInterrupt from None
        raise


def _reworded(error: duckdb.Error) -> SqlError:
    message = _DUCKDB_FRAMING.sub("", str(error))
    if message.startswith(_REFUSAL):
        return UnsupportedSql(message)
    if is_out_of_memory(error):
        return UnsupportedSql(
            f"{_REFUSAL} this statement in the memory that this machine gives it. "
            "Use less data, as from `ga4flow pull --sample`, or run it in BigQuery."
        )
    if message.startswith("More than one row returned by a subquery"):
        return SqlError(TWO_ROWS)
    if message.startswith("Max expression depth"):
        return too_deep()
    if isinstance(
        error,
        duckdb.BinderException
        | duckdb.ParserException
        | duckdb.NotImplementedException
        | duckdb.InternalException,
    ):
        return unsupported(
            "this statement", "DuckDB cannot plan it. Try a join in place of a correlated subquery."
        )
    return SqlError(message)
