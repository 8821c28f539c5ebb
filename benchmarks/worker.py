"""Holds one workload in a process of its own, and answers requests: `worker.py SOURCE NAME TIMER_LIBRARY`.

A request is a line of JSON on standard input: a method's name and its arguments. The answer is a line with
its `value`, or else an `error`. The models are m.onnx and compiled.onnx, in the current folder.
"""

from __future__ import annotations

import functools
import importlib
import json
import math
import os
import signal
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from leapp_cuda import InferenceManager

from . import timing
from .columns import BEHIND_COMPILE, LEAPP, UNTUNED
from .peers import WARM_UP_CALLS, Arrays, Torch, framework_of

SEED = 7  # not that of the traced run
INPUT_SETS, CHECKED_SETS = 32, 3
#: A peer may choose other kernels than eager, but one that is further off than this has not done the work.
PEER_RELATIVE_ERROR = 0.05
#: What leapp may differ by where two eager runs differ too.
ORDER_RELATIVE_ERROR = 1e-3


class OutOfTime(BaseException):
    """It is no Exception, which a compiler would catch and work around."""


class Worker:
    def __init__(self, source: Path, name: str, timer_library: str) -> None:
        sys.path.insert(0, str(source.parent))
        self._workloads = importlib.import_module(source.stem)
        self._timer_library = timer_library
        function, makers = self._workloads.build(name, SEED)
        example = [make() for make in makers]
        self._framework = framework_of(example[0], function)
        self._peak_bytes = self._framework.peak_bytes(example)
        self._inputs = [[make() for make in makers] for _ in range(INPUT_SETS)]
        self._named = [{f"x{i}": array for i, array in enumerate(arrays)} for arrays in self._inputs]
        self._timers: dict[str, timing.Timer] = {}
        self._managers: dict[str, InferenceManager] = {}
        self._samples = name in getattr(self._workloads, "SAMPLING", ())
        varies = name in getattr(self._workloads, "ORDER_DEPENDENT", ())
        self._own_error = ORDER_RELATIVE_ERROR if varies else 0.0
        self._expected = self._results(lambda index: function(*self._inputs[index]))
        if check := getattr(self._workloads, "check_follows_inputs", None):
            check(self._expected[0], self._expected[len(self._expected) // CHECKED_SETS])

    def describe(self) -> dict[str, Any]:
        module = self._framework.module
        memory = {} if self._peak_bytes is None else {"peak_bytes": self._peak_bytes}
        return {"name": module.__name__, "version": str(module.__version__), **memory}

    def load(self, column: str) -> int:
        """Gives the most device memory that the model has held."""
        if column not in self._managers:
            schedule = "in_order" if column == "in_order" else "default"
            model = "compiled.onnx" if column == BEHIND_COMPILE else "m.onnx"
            self._managers[column] = InferenceManager(model, schedule=schedule)
        self._managers[column].run_policy(self._named[0])
        return self._managers[column].peak_memory_bytes

    def prepare(self, column: str) -> dict[str, Any]:
        """Makes a column ready for timing, and checks its results against eager's."""
        if not self._framework.has(column):
            return {"reason": f"it does not apply to {self._framework.module.__name__}", "applies": False}
        is_leapp = column in (*LEAPP, BEHIND_COMPILE)
        timer, results_for = self._leapp(column) if is_leapp else self._peer(column)
        results = self._results(results_for)
        if column == BEHIND_COMPILE and isinstance(self._framework, Torch):
            compiled = self._framework.compiled
            _compare(results, self._results(lambda index: compiled(*self._inputs[index])), 0.0)
        # A compiler draws other random numbers than eager does.
        peer_error = math.inf if self._samples else PEER_RELATIVE_ERROR
        exact = _compare(results, self._expected, self._own_error if column in LEAPP else peer_error)
        self._timers[column] = timer
        return {"exact": exact}

    def time(self, columns: list[str], seconds: float) -> dict[str, dict[str, float]]:
        return timing.take_turns({name: self._timers[name] for name in columns}, seconds)

    def _peer(self, column: str) -> tuple[timing.Timer, Callable[[int], Arrays]]:
        call = getattr(self._framework, column)(self._inputs[0])
        timer = timing.python_timer(call, self._inputs, self._framework.wait)
        timer(WARM_UP_CALLS)
        return timer, lambda index: call(self._inputs[index])

    def _leapp(self, column: str) -> tuple[timing.Timer, Callable[[int], Arrays]]:
        manager = self._managers[column] if column in (*UNTUNED, BEHIND_COMPILE) else self._tuned
        run: Callable[..., dict[str, Any]] = manager.run_policy
        if column in ("tuned_out", "c_api"):
            out = run(self._named[-1])
            run = functools.partial(run, out=out)
        if column == "c_api":
            outputs = list(out.values())
            library, framework = self._timer_library, self._framework
            native = timing.native_timer(library, manager._session, framework, self._inputs, outputs)

            def next_results(_: int) -> Arrays:
                native(1)
                return self._framework.snapshot(outputs)

            return native, next_results
        timer = timing.python_timer(run, self._named, self._framework.wait)
        timer(WARM_UP_CALLS)
        return timer, lambda index: list(run(self._named[index]).values())

    @functools.cached_property
    def _tuned(self) -> InferenceManager:
        self._managers["tuned"].tune(self._named[0])
        return self._managers["tuned"]

    def _results(self, results_for: Callable[[int], Arrays]) -> list[Any]:
        """The outputs for the first sets of inputs, from the same seed if the workload draws."""
        if self._samples:
            self._framework.module.manual_seed(SEED)
            for manager in self._managers.values():
                manager.seed(SEED)
        return [array for index in range(CHECKED_SETS) for array in self._download(results_for(index))]

    def _download(self, arrays: Arrays) -> list[Any]:
        self._framework.wait(arrays)
        return [np.array(self._workloads.to_numpy(array)) for array in arrays]


def _compare(results: list[Any], expected: list[Any], allowed_error: float) -> bool:
    """Gives whether all bits are the same."""
    exact = True
    for actual, wanted in zip(results, expected):
        if actual.shape == wanted.shape and actual.tobytes() == wanted.tobytes():
            continue
        error = np.linalg.norm(actual.astype(float) - wanted.astype(float)) / np.linalg.norm(
            wanted.astype(float)
        )
        if not error < allowed_error:
            raise ValueError(f"its results differ from eager's, with a relative error of {error:.2g}")
        exact = False
    return exact


def _out_of_time(*_: object) -> None:
    raise OutOfTime


def _answer(method: Callable[..., Any], arguments: list[Any], limit_s: float) -> dict[str, Any]:
    try:
        signal.setitimer(signal.ITIMER_REAL, limit_s)
        try:
            return {"value": method(*arguments)}
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except OutOfTime:
        return {"error": f"it was not ready within {limit_s:.0f} s"}
    except Exception as error:
        traceback.print_exc()
        cause: BaseException = error
        while cause.__context__ is not None and not cause.__suppress_context__:
            cause = cause.__context__  # ending a capture fails too, and hides why
        return {"error": " ".join(f"{type(cause).__name__}: {cause}".split())[:300]}


def main(source: str, name: str, timer_library: str) -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # frameworks print
    signal.signal(signal.SIGALRM, _out_of_time)
    worker = functools.cache(lambda: Worker(Path(source), name, timer_library))
    for line in sys.stdin:
        method, arguments, limit_s = json.loads(line)
        answer = _answer(lambda name, *rest: getattr(worker(), name)(*rest), [method, *arguments], limit_s)
        print(json.dumps(answer), file=answers)


if __name__ == "__main__":
    main(*sys.argv[1:])
