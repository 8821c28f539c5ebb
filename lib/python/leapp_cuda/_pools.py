"""Turns CuPy's memory pool off when `leapp trace` asks for it.

A pool hides where one array ends and the next begins. PyTorch and JAX take the request from the environment,
but CuPy has only a function for it, which must run once CuPy is imported.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def turn_off_if_asked() -> None:
    if os.environ.get("LEAPP_POOLS") != "off":
        return
    cupy = sys.modules.get("cupy")
    if cupy is None:
        sys.meta_path.insert(0, _CupyFinder())
    else:
        _turn_off(cupy)


def _turn_off(cupy: ModuleType) -> None:
    cupy.cuda.set_allocator(None)


class _CupyFinder:
    """Finds CuPy wherever the other finders do, and wraps its loader."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != "cupy":
            return None
        for finder in sys.meta_path:
            if isinstance(finder, _CupyFinder) or not hasattr(finder, "find_spec"):
                continue
            spec: Any = finder.find_spec(name, path, target)
            if spec is not None:
                if spec.loader is not None:
                    spec.loader = _CupyLoader(spec.loader)
                return spec  # type: ignore[no-any-return]
        return None


class _CupyLoader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        _turn_off(module)
