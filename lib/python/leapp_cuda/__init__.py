"""Marks regions of a CUDA program for `leapp trace`, and ranges for profilers."""

from . import _pools, annotate
from ._profiler import profiler_range, profiler_start, profiler_stop

__all__ = ["annotate", "profiler_range", "profiler_start", "profiler_stop"]

_pools.turn_off_if_asked()
