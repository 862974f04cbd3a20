"""Keeps ZetaSQL's answers in the user's cache folder, so that the next process need not ask again.

ZetaSQL takes longer to analyse a model than DuckDB takes to run it on a small day. An answer
depends only on the question and on ZetaSQL itself, so those are its key. The question holds the
statement, the options, and the columns, variables and functions that the statement names. None of
ga4flow's own work is stored, so every checkout and version can share the folder.

An answer repeats its statement's literals, and those can be users' ids. So:

- Answers are stored only inside `keeping()`, which is for SQL from a project's files. An ad-hoc
  query and the text of an EXECUTE IMMEDIATE are not stored. ZetaSQL is told the types of variables
  and parameters, and never their values.
- A statement that holds a hash is not stored, since that is how a forgotten id reaches SQL.
- `ga4flow forget` calls `drop_kept_analyses`, in case an id was written into a model.
"""

import hashlib
import itertools
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

MOST_BYTES = 256 * 2**20
_WRITES_BETWEEN_TRIMS = 1000
_DISK_BLOCK_BYTES = 4096
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_HASH = re.compile(rb"[0-9a-fA-F]{32}")

_is_keeping = ContextVar("is_keeping", default=False)
_writes = itertools.count()


@contextmanager
def keeping(allowed: bool = True) -> Iterator[None]:
    """Allows or forbids the storing of answers, within a block or a decorated function."""
    token = _is_keeping.set(allowed)
    try:
        yield
    finally:
        _is_keeping.reset(token)


def answer(method: str, *parts: bytes, ask: Callable[[], bytes]) -> bytes:
    """Returns the stored answer to a question, or else `ask()`. An error is never stored.

    `parts` must hold all that `ask` sends to that method of ZetaSQL.
    """
    question = (_versions(), method.encode(), *parts)
    key = hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in question)).hexdigest()
    path = folder() / key
    if (stored := _read(path)) is not None:
        return stored
    response = ask()
    if _is_keeping.get() and not any(map(_HASH.search, parts)):
        with suppress(OSError):
            _write(path, response)
    return response


def drop_kept_analyses() -> Path | None:
    """Deletes every stored answer. Returns their folder if some could not be deleted."""
    try:
        for path in folder().glob("*"):
            path.unlink(missing_ok=True)
    except OSError:
        return folder()
    return None


@cache
def folder() -> Path:
    return user_cache_path("ga4flow") / "analyses"


@cache
def _versions() -> bytes:
    # ZetaSQL works out a timestamp literal with the time zone database.
    return f"{version('zetasql')} {version('tzdata')}".encode()


def _read(path: Path) -> bytes | None:
    """Returns None for a file that is missing, damaged, or still being written."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    checksum, packed = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
    if checksum != _checksum(path, packed):
        return None
    with suppress(OSError):
        os.utime(path)
    return zlib.decompress(packed)


def _write(path: Path, response: bytes) -> None:
    """Needs no lock: a reader takes a file that does not match its checksum as missing."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    packed = zlib.compress(response, level=1)
    path.write_bytes(_checksum(path, packed) + packed)
    if next(_writes) % _WRITES_BETWEEN_TRIMS == 0:
        _trim(path.parent)


def _checksum(path: Path, packed: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + packed).digest()


def _trim(stored: Path) -> None:
    """Deletes the answers that were used longest ago, until the rest fit in MOST_BYTES."""
    files = []
    for entry in os.scandir(stored):
        with suppress(FileNotFoundError):  # another process is trimming too
            status = entry.stat()
            files.append((status.st_mtime_ns, max(status.st_size, _DISK_BLOCK_BYTES), entry.path))
    total = 0
    for _, size, name in sorted(files, reverse=True):
        total += size
        if total > MOST_BYTES:
            Path(name).unlink(missing_ok=True)
