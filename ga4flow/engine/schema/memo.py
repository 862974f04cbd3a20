"""Remembers what was looked up in a database, for as long as it cannot change unnoticed.

Anybody who holds a connection can change a table. So answers last only within `remembering()` or
`keeping()`, where whoever creates, alters or drops a permanent table or view calls `forget()`.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass
class _Shared:
    answers: dict[Hashable, Any] = field(default_factory=dict)
    keepers: int = 0


class Memo:
    """One connection's answers. It shares them with `other`, which is on the same database."""

    def __init__(self, other: "Memo | None" = None) -> None:
        self._shared: _Shared = other._shared if other else _Shared()
        self._answers: dict[Hashable, Any] | None = None

    @contextmanager
    def remembering(self) -> Iterator[None]:
        """Looks each thing up only once. Start it outside any transaction. It may be nested."""
        is_nested = self._answers is not None
        with self.keeping():
            try:
                self._answers = self._shared.answers
                yield
            finally:
                self._answers = self._answers if is_nested else None

    @contextmanager
    def keeping(self) -> Iterator[None]:
        """Lets the answers of one `remembering()` serve the next, on any of the connections."""
        self._shared.keepers += 1
        try:
            yield
        finally:
            self._shared.keepers -= 1
            if not self._shared.keepers:
                self._shared.answers = {}

    def forget(self) -> None:
        """Starts afresh. Other connections follow at their next `remembering()`.

        Until then they keep the old answers, and add to those: a transaction of theirs may still
        see the tables as they were, and must not pass that on.
        """
        self._shared.answers = {}
        if self._answers is not None:
            self._answers = self._shared.answers

    def recall(self, question: Hashable, look_up: Callable[[], T]) -> T:
        if self._answers is None:
            return look_up()
        if question not in self._answers:
            self._answers[question] = look_up()
        answer: T = self._answers[question]
        return answer
