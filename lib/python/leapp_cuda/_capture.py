"""Asks an array's framework whether a CUDA graph is being captured.

The driver can only be asked about a stream whose handle is known, and each framework knows its own.
"""

from __future__ import annotations

import sys
from typing import Any

from ._driver import is_capturing


def is_being_captured(array: Any) -> bool:
    """Whether work on this PyTorch, Warp or CuPy array would now go into a graph, and not run."""
    torch, warp, cupy = (sys.modules.get(name) for name in ("torch", "warp", "cupy"))
    if torch is not None and isinstance(array, torch.Tensor):
        return bool(array.is_cuda and torch.cuda.is_current_stream_capturing())
    if warp is not None and isinstance(array, warp.array):
        return bool(array.device.is_cuda and is_capturing(array.device.stream.cuda_stream or 0))
    if cupy is not None and isinstance(array, cupy.ndarray):
        return is_capturing(cupy.cuda.get_current_stream().ptr)
    return False
