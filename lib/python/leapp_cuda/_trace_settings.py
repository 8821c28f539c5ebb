"""Applies the settings that `leapp trace` asks for, where a framework has no environment variable."""

from __future__ import annotations

import importlib
import os
from types import ModuleType

from ._argument_names import follow_warp_kernels
from ._control import RECORDED, follow_warp
from ._imports import when_imported

_OLDEST_ARCHITECTURE = 75


def apply_if_asked() -> None:
    """Each setting takes effect once the program has imported its framework."""
    if os.environ.get("LEAPP_POOLS") == "off":
        when_imported("cupy", _turn_pool_off)
    if os.environ.get("LEAPP_PORTABLE") == "1":
        when_imported("warp", _ask_for_ptx)
    if os.environ.get("LEAPP_NVIDIA_SCRIPT") == "1":
        importlib.import_module("._nvidia.importer", __package__).install()
    if RECORDED:
        when_imported("warp", follow_warp)
        when_imported("warp", follow_warp_kernels)


def _turn_pool_off(cupy: ModuleType) -> None:
    """A memory pool hides where one array ends and the next begins."""
    cupy.cuda.set_allocator(None)


def _ask_for_ptx(warp: ModuleType) -> None:
    """For `leapp trace --portable`. Warp reads its configuration each time it builds a module."""
    config = getattr(warp, "config", None)
    if config is not None:
        config.cuda_output = "ptx"
        config.ptx_target_arch = _OLDEST_ARCHITECTURE
