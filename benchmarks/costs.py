"""What is paid once: the time from a process's start to its first result, and the time that tracing adds."""

from __future__ import annotations

import asyncio
import json
import statistics
import sys
import time
from collections.abc import Awaitable
from pathlib import Path
from typing import Any

from .processes import StepError
from .workload import Workload

_NATIVE_STARTS = 5


async def first_result(workload: Workload, native_program: Path) -> dict[str, Any]:
    """It needs the machine to itself. Files are in the page cache by now, for both sides."""
    python = [sys.executable, "-m", "benchmarks.first_result"]
    try:
        from_python = await _start(workload, *python, "m.onnx")
        framework = await _start(workload, *python, *workload.program[1:])
    except StepError as error:
        return {"reason": str(error)}
    times = {"python_ms": round(from_python["result"], 1), "framework_ms": round(framework["result"], 1)}
    return await native_start(workload, native_program) | times


async def native_start(workload: Workload, native_program: Path) -> dict[str, Any]:
    try:
        starts = [await _start(workload, native_program, "m.onnx") for _ in range(_NATIVE_STARTS)]
    except StepError as error:
        return {"reason": str(error)}

    def median_ms(end: str, begin: str = "start") -> float:
        return round(statistics.median(start[end] - start[begin] for start in starts), 1)

    return {
        "c_api_ms": median_ms("result"),
        "context_ms": median_ms("context"),
        "beyond_context_ms": median_ms("result", "context"),
        "model_ms": median_ms("model", "context"),
        "session_ms": median_ms("session", "model"),
        "call_ms": median_ms("result", "session"),
    }


async def _start(workload: Workload, *words: Any) -> dict[str, float]:
    """Each of the program's readings of the clock, in milliseconds since it was started."""
    start = time.monotonic_ns()
    readings = json.loads((await workload.run(*words, log="first_result.log")).splitlines()[-1])
    return {"start": 0.0} | {name: (reading - start) / 1e6 for name, reading in readings.items()}


async def tracing(workload: Workload) -> dict[str, Any]:
    """The program with and without `leapp trace` and its proof. They run at once, under the same load."""
    plain = _seconds(workload.run(*workload.program, log="untraced.log"))
    traced = _seconds(workload.leapp("trace", "-o", "timed.leapp", "--wait", "--", *workload.program))
    outcomes = await asyncio.gather(plain, traced, return_exceptions=True)
    (workload.folder / "timed.leapp").unlink(missing_ok=True)
    plain_s, traced_s = outcomes
    if isinstance(plain_s, BaseException) or isinstance(traced_s, BaseException):
        return {"reason": next(str(outcome) for outcome in outcomes if isinstance(outcome, BaseException))}
    return {"untraced_s": round(plain_s, 2), "traced_s": round(traced_s, 2)}


async def _seconds(step: Awaitable[object]) -> float:
    start = time.monotonic()
    await step
    return time.monotonic() - start
