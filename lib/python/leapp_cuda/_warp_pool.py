"""Reuses the memory of dropped results, since Warp takes longer to allocate than a small model runs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


class WarpPool:
    """Arrays of one type, for one stream. Every view and export of an array holds it, and so its lease."""

    _MAX_IDLE = 4

    def __init__(self, allocate: Callable[[], Any]) -> None:
        self._allocate = allocate
        self._idle: list[Any] = []

    def take(self) -> Any:
        block = self._idle.pop() if self._idle else self._allocate()
        array = object.__new__(type(block))
        vars(array).update(vars(block), deleter=None, _ref=_Lease(self, block))
        return array

    def give_back(self, block: Any) -> None:
        if len(self._idle) < self._MAX_IDLE:
            self._idle.append(block)


class _Lease:
    __slots__ = ("_block", "_pool")

    def __init__(self, pool: WarpPool, block: Any) -> None:
        self._pool, self._block = pool, block

    def __del__(self) -> None:
        self._pool.give_back(self._block)
