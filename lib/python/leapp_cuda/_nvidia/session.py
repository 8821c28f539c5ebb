"""The nodes of one script between `start` and `stop`, as calls of leapp's regions."""

from __future__ import annotations

import math
import sys
import traceback
from collections.abc import Collection, Mapping
from types import FrameType
from typing import Any

from .. import _calls
from .._arrays import is_instance
from .._ports import find_ports, with_meanings
from .._recorder import Kind
from . import host_values, process, repetition
from .semantics import TensorSemantics, as_json, split_keys
from .variation import Variation

Arrays = Mapping[str, Any]
Semantics = Mapping[str, TensorSemantics]

_ADDED_CALLS = 4


class Session:
    def __init__(self, folder: str, left_out: Collection[str]) -> None:
        self.folder = folder  #: where NVIDIA's LEAPP would write
        self.is_running = True
        self.has_marked = False
        self._left_out = left_out
        self._variation = Variation()
        self._open: dict[str, list[str]] = {}  #: by node, the inputs and state of its open call
        self._first_ports: dict[str, str] = {}  #: by node, the port that began its first whole call
        self._never_updated: dict[tuple[str, str], bool] = {}  #: by node and state
        self._described: set[tuple[str, str, bool]] = set()
        self._first_marker: repetition.Position = {}
        self._last_marker: repetition.Position = {}

    def traces(self, node: str) -> bool:
        return self.is_running and node not in self._left_out

    def is_open(self, node: str) -> bool:
        return node in self._open

    def mark_inputs(self, node: str, arrays: Arrays, semantics: Semantics) -> Arrays:
        """Gives the arrays that the node is to use."""
        if not self._enter(node, "input", arrays):
            return arrays
        arrays = self._variation.inputs_for(node, arrays)
        arrays = _calls.enter_inputs(node, arrays, *self._describe(node, arrays, semantics))
        self._variation.note_inputs(node, arrays)
        return arrays

    def mark_state(self, node: str, arrays: Arrays, semantics: Semantics) -> Arrays:
        if not self._enter(node, "state", arrays):
            return arrays
        arrays = self._variation.state_for(node, arrays)
        ports = with_meanings(find_ports(node, arrays), *self._describe(node, arrays, semantics))
        _calls.enter(Kind.STATE, node, ports)
        self._variation.note_state(node, arrays)
        for name in arrays:
            self._never_updated.setdefault((node, name), True)
        return arrays

    def mark_next_state(self, node: str, arrays: Arrays) -> None:
        if self.is_open(node):
            self._require_gpu(node, "state", arrays)
            _calls.mark(Kind.UPDATE_STATE, node, find_ports(node, arrays))
            self._variation.note_next_state(node, arrays)
            self._never_updated.update({(node, name): False for name in arrays})
        elif late := [name for name in arrays if self._never_updated.get((node, name))]:
            process.refuse(
                f"state {late[0]!r} of node {node!r} is updated after the node's outputs, which end its call",
                "call `annotate.update_state` before `annotate.output_tensors`",
            )

    def mark_outputs(self, node: str, arrays: Arrays, static: Arrays, semantics: Semantics) -> None:
        if not self.is_open(node):
            first = self._first_ports.get(node)
            process.refuse(
                f"node {node!r} is given outputs, but "
                + (f"its call did not begin with {first!r}, as its first did" if first else "no input"),
                "begin every call of the node with the same `annotate.input_tensors`, and give it a tensor",
            )
        self._require_gpu(node, "output", arrays)
        every = {**arrays, **{name: host_values.on_gpu(array) for name, array in static.items()}}
        ports = with_meanings(
            find_ports(node, every), *self._describe(node, every, semantics, is_output=True)
        )
        _calls.end(node, ports)
        self._first_ports.setdefault(node, self._open.pop(node)[0])
        self._variation.note_outputs(node, every)
        self._last_marker = repetition.current_position()

    def drop(self, node: str) -> None:
        self._open.pop(node, None)
        _calls.drop(node)

    def stop(self, caller: FrameType) -> None:
        shortcoming = self._variation.shortcoming()
        # A script may call `stop` while it cleans up after a failure.
        if shortcoming is not None and sys.exc_info()[1] is None:
            self._add_calls(shortcoming, caller)
        # A script may have observed once more than it has acted.
        for node in list(self._open):
            self.drop(node)
        self.is_running = False

    def _enter(self, node: str, role: str, arrays: Arrays) -> bool:
        """Whether the arrays are to be marked.

        Isaac Lab also marks what an action reads in the simulator's substeps, between two calls. So once
        a call has shown which port comes first, only that port begins another.
        """
        if not arrays:
            return False
        begins = node not in self._open or any(name in self._open[node] for name in arrays)
        if begins and node in self._first_ports and self._first_ports[node] not in arrays:
            return False
        self._require_gpu(node, role, arrays)
        if not self.has_marked:
            self.has_marked = True
            self._first_marker = repetition.current_position()
            process.send_text(Kind.ATTRIBUTES, None, None, "{}")
        if begins:
            self.drop(node)
            self._variation.before_call(node)
        self._open.setdefault(node, []).extend(arrays)
        return True

    def _require_gpu(self, node: str, role: str, arrays: Arrays) -> None:
        """Host code that changed no traced value, such as a clip, would otherwise be left out unnoticed."""
        for name, array in arrays.items():
            place = host_values.host_place(array)
            if place is None:
                continue
            if is_instance(array, "torch", "Tensor") and not self.has_marked and not process.has_restarted():
                process.restart_on_gpu()
            process.refuse(
                f"host dependence: {role} {name!r} of node {node!r} is {place}, "
                "and a model holds only GPU work",
                "do the node's work on the GPU with PyTorch or Warp, and mark the arrays there; or list the "
                "node in the `non_traced` of `leapp.start`",
            )

    def _describe(
        self, node: str, arrays: Arrays, semantics: Semantics, is_output: bool = False
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Gives the kinds and the element names by port, and sends each port's other keys once."""
        kinds, element_names = {}, {}
        for port in find_ports(node, {name: arrays[name] for name in semantics if name in arrays}):
            kinds[port.name], element_names[port.name], keys = split_keys(
                semantics[port.name], port.view.shape
            )
            if keys and (node, port.name, is_output) not in self._described:
                self._described.add((node, port.name, is_output))
                process.send_text(Kind.ATTRIBUTES, node, port.name, as_json(keys, repr(port.name)), is_output)
        return kinds, element_names

    def _add_calls(self, shortcoming: str, caller: FrameType) -> None:
        remedy = "call the nodes at least three times, with different inputs, before `leapp.stop()`"
        try:
            run, place = repetition.find_statements(self._first_marker, self._last_marker, caller)
        except repetition.NotRepeatableError as error:
            process.say(f"{shortcoming}, and leapp cannot add calls because {error}; {remedy}")
            return
        process.say(f"{shortcoming}, so leapp repeats {place} with made-up inputs")
        self._variation.begin_varying()
        try:
            for _ in range(math.ceil(_ADDED_CALLS / self._variation.fewest_calls())):
                run()
        except Exception:
            traceback.print_exc()
            process.say(f"that failed, so no more calls are added; {remedy}")
        for node in list(self._open):
            self.drop(node)
        self._variation.end_varying()


#: The latest session, from `start` on.
current: Session | None = None
