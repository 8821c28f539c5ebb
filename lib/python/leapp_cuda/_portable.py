"""Has Warp compile to PTX for the oldest supported GPUs when `leapp trace --portable` asks for it.

Warp has no environment variable for this. It reads its configuration each time it builds a module.
"""

from __future__ import annotations

import os
from types import ModuleType

from ._imports import when_imported

_OLDEST_ARCHITECTURE = 75


def configure_if_asked() -> None:
    if os.environ.get("LEAPP_PORTABLE") == "1":
        when_imported("warp", _ask_for_ptx)


def _ask_for_ptx(warp: ModuleType) -> None:
    config = getattr(warp, "config", None)
    if config is not None:
        config.cuda_output = "ptx"
        config.ptx_target_arch = _OLDEST_ARCHITECTURE
