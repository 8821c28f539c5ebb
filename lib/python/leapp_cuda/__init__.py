"""Marks regions of a CUDA program for `leapp trace` and ranges for profilers, and runs exported models."""

from . import _pools, annotate
from ._libraries import onnxruntime_library
from ._profiler import profiler_range, profiler_start, profiler_stop

__all__ = ["annotate", "onnxruntime_library", "profiler_range", "profiler_start", "profiler_stop"]

_pools.turn_off_if_asked()
