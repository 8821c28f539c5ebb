"""Repeats a call whose arrays are like the last call's, in a few microseconds.

Checking each array in full takes longer than a small model runs. So the arrays of a checked call serve as
examples, and all that can wait is done after the launch, while the GPU works: that includes allocating the
next call's outputs, which a stream-ordered allocator allows for as long as the stream stays the same.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Mapping, Sequence
from ctypes import c_void_p
from operator import itemgetter
from typing import Any

from . import _driver
from ._frameworks import Framework, Matcher
from ._operands import must_wait
from ._runtime import Port, Session, check, pointers

_MAX_SPARE_BYTES = 64 << 20


class _Slots:
    """The pointers of the ports of one role."""

    def __init__(self, ports: Sequence[Port]) -> None:
        self.ports = [port for port in ports if not port.pruned]
        self.names = [port.name for port in self.ports]
        self.pointers = pointers(ports, {})
        self.pack = struct.Struct("".join("P" if port in self.ports else "8x" for port in ports)).pack_into
        self.pick = _picker(self.names)


def _picker(names: Sequence[str]) -> Callable[[Mapping[str, Any]], Sequence[Any]]:
    if len(names) == 1:
        (name,) = names
        return lambda given: (given[name],)
    return itemgetter(*names) if names else lambda _: ()


class Shortcut:
    """Make one with `learn`."""

    def __init__(self, session: Session, framework: Framework, captured: list[Any]) -> None:
        self._session, self._framework, self._captured = session, framework, captured
        self._inputs, self._outputs = _Slots(session.inputs), _Slots(session.outputs)
        self._stream = c_void_p()
        self._launch = session.prepare(
            self._inputs.pointers, self._outputs.pointers, self._stream, tune=False
        )
        self._waits = must_wait(framework)
        self._keeps_spares = sum(port.size_bytes for port in self._outputs.ports) <= _MAX_SPARE_BYTES
        self._spare: Sequence[Any] | None = None  #: the next call's outputs, whose pointers are in place
        self._allocators: list[Callable[[], Any]] = []
        self._last_stream = -1
        self._input_count = 0
        self._inputs_match: Matcher = bool
        self._outputs_match: Matcher | None = None

    @classmethod
    def learn(
        cls,
        session: Session,
        framework: Framework,
        inputs: Mapping[str, Any],
        out: Mapping[str, Any] | None,
        captured: list[Any],
    ) -> Shortcut | None:
        """Takes a call that succeeded with all its arrays used as they were, and all of one framework.

        `captured` keeps the outputs that were allocated before a capture and then used in it.
        """
        made = cls(session, framework, captured)
        has_empty_port = any(not (p.pruned or p.size_bytes) for p in session.inputs + session.outputs)
        if has_empty_port or (out is not None and len(out) != len(made._outputs.names)):
            return None
        matcher = framework.matcher(made._inputs.pick(inputs))
        if matcher is None:
            return None
        made._input_count, made._inputs_match = len(inputs), matcher
        if out is not None and out.keys() == set(made._outputs.names):
            made._outputs_match = framework.matcher(made._outputs.pick(out))
        return made

    def run(self, inputs: Mapping[str, Any], out: Mapping[str, Any] | None) -> dict[str, Any] | None:
        """None, with nothing done, if the arguments need the full checks."""
        framework, slots = self._framework, self._inputs
        try:
            arrays = slots.pick(inputs)
            if len(inputs) != self._input_count or not self._inputs_match(*arrays):
                return None
            slots.pack(slots.pointers, 0, *map(framework.address, arrays))
            results = self._spare if out is None else self._take(out)
        except Exception:  # whatever is amiss, the full checks name it
            return None
        stream = framework.stream()
        if stream != self._last_stream:
            self._move_to(stream)
            results = results if out is not None else None
        if results is None:
            results = self._place([framework.empty(port) for port in self._outputs.ports])

        status = self._launch()
        if status != 0:
            check(status)
        self._finish(stream, allocate=out is None)
        return dict(zip(self._outputs.names, results))

    def _take(self, out: Mapping[str, Any]) -> Sequence[Any]:
        arrays = self._outputs.pick(out)
        if len(out) != len(arrays) or self._outputs_match is None or not self._outputs_match(*arrays):
            raise LookupError
        self._spare = None
        return self._place(arrays)

    def _place(self, arrays: Sequence[Any]) -> Sequence[Any]:
        slots = self._outputs
        slots.pack(slots.pointers, 0, *map(self._framework.address, arrays))
        return arrays

    def _move_to(self, stream: int) -> None:
        self._stream.value = self._last_stream = stream
        self._spare = None
        self._allocators = [self._framework.allocator(port) for port in self._outputs.ports]

    def _finish(self, stream: int, allocate: bool) -> None:
        used, self._spare = self._spare, None
        if (allocate or self._waits) and _driver.is_capturing(stream):
            if used is not None:
                self._captured.append(used)  # the graph writes them, and its own pool does not hold them
            return
        try:
            if allocate and self._keeps_spares:
                self._spare = self._place([make() for make in self._allocators])
        except (MemoryError, RuntimeError):
            pass  # this call has run, and the next one reports the lack of memory
        finally:
            if self._waits:
                self._session.wait()
