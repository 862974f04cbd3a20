"""A cache that is bounded by the sizes of its values, which `lru_cache` cannot be."""

from collections import OrderedDict
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Recent(Generic[K, V]):
    """The values that were used last, as many as fit in `room`, and at least one."""

    def __init__(self, room: int) -> None:
        self._room = self._free = room
        self._entries: OrderedDict[K, tuple[V, int]] = OrderedDict()

    def clear(self) -> None:
        self._entries.clear()
        self._free = self._room

    def get(self, key: K) -> V | None:
        if (entry := self._entries.get(key)) is None:
            return None
        self._entries.move_to_end(key)
        return entry[0]

    def add(self, key: K, value: V, size: int = 1) -> list[V]:
        """Keeps the value of a new key. Returns those that were dropped to make room."""
        self._free -= size
        dropped = []
        while self._free < 0 and self._entries:
            _, (oldest, freed) = self._entries.popitem(last=False)
            self._free += freed
            dropped.append(oldest)
        self._entries[key] = (value, size)
        return dropped
