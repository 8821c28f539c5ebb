"""Turns CuPy's memory pool off when `leapp trace` asks for it.

A pool hides where one array ends and the next begins. PyTorch and JAX take the request from the environment,
but CuPy has only a function for it, which must run once CuPy is imported.
"""

from __future__ import annotations

import os
from types import ModuleType

from ._imports import when_imported


def turn_off_if_asked() -> None:
    if os.environ.get("LEAPP_POOLS") == "off":
        when_imported("cupy", _turn_off)


def _turn_off(cupy: ModuleType) -> None:
    cupy.cuda.set_allocator(None)
