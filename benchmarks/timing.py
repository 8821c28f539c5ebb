"""Times calls from launch to synchronisation, with another input on each."""

from __future__ import annotations

import ctypes
import gc
import itertools
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from leapp_cuda import _runtime

from .peers import Arrays, Framework

#: Makes some calls. For each, it gives the nanoseconds until it returned and until its work was done.
Timer = Callable[[int], list[tuple[int, int]]]

_TURN_NS = 8_000_000
_MIN_CALLS_PER_TURN, _MAX_CALLS_PER_TURN = 4, 100
_MIN_ROUNDS = 3


def python_timer(call: Callable[[Any], Any], inputs: Sequence[Any], wait: Callable[[Any], None]) -> Timer:
    stream, clock = itertools.cycle(inputs), time.perf_counter_ns

    def time_calls(count: int) -> list[tuple[int, int]]:
        times = []
        for values in itertools.islice(stream, count):
            start = clock()
            results = call(values)
            returned = clock()
            wait(results)
            times.append((returned - start, clock() - start))
        return times

    return time_calls


class _Calls(ctypes.Structure):
    """As in call_timer.c."""

    _fields_ = (
        *((name, ctypes.c_void_p) for name in ("session", "stream", "wait", "inputs", "outputs")),
        *((name, ctypes.c_size_t) for name in ("input_count", "output_count", "set_count", "next_set")),
    )


def native_timer(
    library: str, session: _runtime.Session, framework: Framework, inputs: Sequence[Arrays], outputs: Arrays
) -> Timer:
    """The same loop in C. It starts with the first of the inputs, and writes into `outputs`."""
    time_natively = ctypes.CDLL(library).time_calls
    tables = [
        [framework.address(array) for array in arrays] for arrays in (itertools.chain(*inputs), outputs)
    ]
    pointers = [(ctypes.c_void_p * len(table))(*table) for table in tables]
    addresses = [ctypes.cast(item, ctypes.c_void_p) for item in (framework.wait_for_stream, *pointers)]
    calls = _Calls(session.handle, framework.stream, *addresses, len(inputs[0]), len(outputs), len(inputs), 0)
    calls.tables = pointers, outputs  # which it points into

    def time_calls(count: int) -> list[tuple[int, int]]:
        times = (ctypes.c_int64 * (2 * count))()
        _runtime.check(time_natively(ctypes.byref(calls), ctypes.c_size_t(count), times))
        return list(zip(times[::2], times[1::2]))

    return time_calls


def take_turns(timers: Mapping[str, Timer], seconds: float) -> dict[str, dict[str, float]]:
    """Short turns share out any drift in the clocks. A turn's first call, on cold caches, is dropped."""
    counts = {}
    for name, timer in timers.items():
        calls = _TURN_NS // timer(2)[1][1]
        counts[name] = max(_MIN_CALLS_PER_TURN, min(_MAX_CALLS_PER_TURN, calls))
    samples: dict[str, list[tuple[int, int]]] = {name: [] for name in timers}
    end = time.monotonic() + seconds
    gc.disable()
    try:
        for finished in itertools.count():
            if finished >= _MIN_ROUNDS and time.monotonic() > end:
                break
            for name, timer in timers.items():
                samples[name] += timer(1 + counts[name])[1:]
    finally:
        gc.enable()
    return {name: _summary(times) for name, times in samples.items()}


def _summary(times: Sequence[tuple[int, int]]) -> dict[str, float]:
    whole = [done / 1000 for _, done in times]
    deciles = statistics.quantiles(whole, n=10, method="inclusive")
    figures = {
        "median_us": statistics.median(whole),
        "mean_us": statistics.fmean(whole),
        "p10_us": deciles[0],
        "p90_us": deciles[-1],
        "return_us": statistics.median(returned for returned, _ in times) / 1000,
    }
    return {"calls": len(times)} | {name: round(value, 2) for name, value in figures.items()}
