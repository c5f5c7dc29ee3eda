"""What the web view has already worked out, for as long as it holds."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, TypeVar

T = TypeVar("T")

# The largest thing kept is a report, which is about a megabyte for a model with 300 sites.
_MOST_KEPT = 200


class Memory:
    def __init__(self) -> None:
        self._slot: Callable[[Hashable], dict[str, Any]] = lru_cache(_MOST_KEPT)(lambda _: {})

    def recall(self, key: Hashable, edition: object, make: Callable[[], T]) -> T:
        """A new edition takes the place of the old one."""
        slot = self._slot(key)
        kept: tuple[object, T] | None = slot.get("kept")
        if kept is None or kept[0] != edition:
            kept = slot["kept"] = edition, make()
        return kept[1]
