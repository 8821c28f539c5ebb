"""Capture ranges and NVTX ranges for nsys and ncu. Without CUDA they do nothing."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import glob
import os
import sys
from collections.abc import Iterator

from ._recorder import flush_output

# CUDA 13's name for NVTX as a library, then the earlier one.
_NVTX_LIBRARIES = ("libnvtx3interop.so.1", "libnvToolsExt.so.1")


def profiler_start() -> None:
    """Waits for the current CUDA context, then starts the profiler's capture range."""
    _switch_profiler("cuProfilerStart")


def profiler_stop() -> None:
    """Waits for the current CUDA context, then ends the capture range. nsys may end the program here."""
    flush_output()
    _switch_profiler("cuProfilerStop")


@contextlib.contextmanager
def profiler_range(name: str = "leapp") -> Iterator[None]:
    """An NVTX range around a `with` block or, as a decorator, around each call of a function."""
    nvtx = _nvtx()
    if nvtx is None:
        yield
        return
    nvtx.nvtxRangePushA(name.encode(errors="replace"))
    try:
        yield
    finally:
        nvtx.nvtxRangePop()


def _switch_profiler(function: str) -> None:
    try:
        driver = ctypes.CDLL("libcuda.so.1", mode=os.RTLD_NOLOAD)
    except OSError:
        return  # the program has not used CUDA
    driver.cuCtxSynchronize()
    driver[function]()


@functools.cache
def _nvtx() -> ctypes.CDLL | None:
    for path in _nvtx_candidates():
        with contextlib.suppress(OSError):
            return ctypes.CDLL(path)
    return None


def _nvtx_candidates() -> Iterator[str]:
    """The loader's search path, then NVIDIA's wheels (PyTorch installs one), then the toolkit."""
    toolkit = os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH") or "/usr/local/cuda"
    for name in _NVTX_LIBRARIES:
        yield name
        for folder in filter(None, sys.path):
            yield from glob.glob(os.path.join(glob.escape(folder), "nvidia", "*", "lib", name))
        yield os.path.join(toolkit, "lib64", name)
