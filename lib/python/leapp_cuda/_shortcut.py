"""Repeats a call whose arrays are like the last call's, in a few microseconds.

Checking each array in full takes longer than a small model runs. So the arrays of a checked call serve as
examples, and all that can wait is done after the launch, while the GPU works: that includes allocating the
next call's outputs and updating the graph for them. They serve for as long as the stream stays the same.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping, Sequence
from ctypes import c_void_p
from typing import Any

from . import _driver
from ._frameworks import Framework
from ._operands import must_wait
from ._runtime import Port, Session, check, pointers

_MAX_SPARE_BYTES = 64 << 20


def _slots(ports: Sequence[Port]) -> dict[str, int]:
    return {port.name: slot for slot, port in enumerate(ports) if not port.pruned}


class Shortcut:
    def __init__(
        self,
        session: Session,
        framework: Framework,
        inputs: Mapping[str, Any],
        out: Mapping[str, Any] | None,
        captured: list[Any],
    ) -> None:
        """Takes a call that succeeded with all its arrays used as they were, and all of one framework.

        `captured` keeps the outputs that were allocated before a capture and then used in it.
        """
        self._session, self._framework, self._captured = session, framework, captured
        self._ports, self._slots = (
            [port for port in session.outputs if not port.pruned],
            _slots(session.outputs),
        )
        input_pointers, self._pointers = pointers(session.inputs, {}), pointers(session.outputs, {})
        self._bind_inputs = framework.binder(inputs, _slots(session.inputs), input_pointers)
        self._bind_outputs = None
        if out is not None and out.keys() == self._slots.keys():
            self._bind_outputs = framework.binder(out, self._slots, self._pointers)

        self._current_stream, self._stream, self._stream_argument = framework.stream, -1, c_void_p()
        self._launch = session.bind(input_pointers, self._pointers, self._stream_argument, tune=False)
        self._prepare = session.preparer(input_pointers, self._pointers)
        self._waits = must_wait(framework)
        self._keeps_spares = sum(port.size_bytes for port in self._ports) <= _MAX_SPARE_BYTES
        self._spare: dict[str, Any] | None = None  #: the next call's outputs, whose pointers are in place
        self._allocators: list[Callable[[], Any]] = []

    def run(self, inputs: Mapping[str, Any], out: Mapping[str, Any] | None) -> dict[str, Any] | None:
        """None, with nothing done, if the arguments need the full checks."""
        try:
            if self._bind_inputs is None or not self._bind_inputs(inputs):
                return None
            if out is not None:
                self._spare = None
                if self._bind_outputs is None or not self._bind_outputs(out):
                    return None
        except Exception:  # whatever is amiss, the full checks name it
            return None
        if self._current_stream() != self._stream:
            self._change_stream()
        results = self._spare
        if results is None and out is None:
            results = self._place([self._framework.empty(port) for port in self._ports])

        status = self._launch()
        if status != 0:
            check(status)
        self._finish(allocate=out is None)
        return results if out is None else {name: out[name] for name in self._slots}

    def _place(self, arrays: Sequence[Any]) -> dict[str, Any]:
        address = self._framework.address
        for slot, array in zip(self._slots.values(), arrays):
            self._pointers[slot] = address(array)
        return dict(zip(self._slots, arrays))

    def _change_stream(self) -> None:
        self._stream_argument.value = self._stream = self._current_stream()
        self._spare = None
        self._allocators = [self._framework.allocator(port) for port in self._ports]

    def _finish(self, allocate: bool) -> None:
        used, self._spare = self._spare, None
        if (allocate or self._waits) and _driver.is_capturing(self._stream):
            if used is not None:  # the graph writes them, and its own pool does not hold them
                self._captured.extend(used.values())
            return
        if allocate and self._keeps_spares:
            # This call has run, so it is for the next one to report a failure.
            with contextlib.suppress(MemoryError, RuntimeError):
                self._spare = self._place([make() for make in self._allocators])
                if not self._waits:
                    self._prepare()
        if self._waits:
            self._session.wait()
