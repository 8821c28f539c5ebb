"""Marks regions of a CUDA program for `leapp trace` and ranges for profilers, and runs exported models."""

from . import _pools, annotate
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

_pools.turn_off_if_asked()
