"""Marks regions of a CUDA program for `leapp trace` and ranges for profilers, and runs exported models."""

import importlib
from types import ModuleType

from . import _trace_settings, annotate
from ._errors import BadInputError, CallFailedError, Error, NoGpuError
from ._exchange import DeviceArray
from ._libraries import onnxruntime_library
from ._manager import InferenceManager
from ._profiler import profiler_range, profiler_start, profiler_stop

__all__ = [
    "BadInputError",
    "CallFailedError",
    "DeviceArray",
    "Error",
    "InferenceManager",
    "NoGpuError",
    "annotate",
    "onnxruntime_library",
    "profiler_range",
    "profiler_start",
    "profiler_stop",
]


def __getattr__(name: str) -> ModuleType:
    """`leapp_cuda.torch` is imported on first use, since it imports PyTorch."""
    if name != "torch":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.torch")


_trace_settings.apply_if_asked()
