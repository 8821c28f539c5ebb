"""Notes what a script's own calls were given, and makes up other inputs for the calls that leapp adds.

New values are written into the arrays that the script itself marked. Copies would lose their strides, their
alignment and whatever memory they share.
"""

from __future__ import annotations

import dataclasses
import importlib
from collections.abc import Mapping
from typing import Any

from .._arrays import DTYPES, view_of
from .._recorder import VALIDATED
from . import host_values, process

#: As many calls as `leapp trace` keeps. A node's values are not read after that.
_NOTED_CALLS = 10

#: The first call may do one-off work, and two more must then agree with each other.
_FEWEST_CALLS = 3

_NOISE = 0.2


@dataclasses.dataclass
class _Value:
    array: Any
    values: Any  #: as the marker found them

    def has_bytes_in(self, other: _Value) -> bool:
        return bool(self.values.tobytes() in other.values.tobytes())

    def starts_in(self, other: _Value) -> bool:
        view = view_of(other.array)
        element_bytes = dict(DTYPES.values())[view.dtype]
        last = sum((extent - 1) * stride for extent, stride in zip(view.shape, view.strides))
        return 0 <= view_of(self.array).address - view.address <= last * element_bytes


@dataclasses.dataclass
class _Node:
    calls: int = 0
    has_varied: bool = False
    entering: dict[str, bytes] = dataclasses.field(default_factory=dict)  #: in the open call
    first_entering: dict[str, bytes] | None = None
    free_inputs: dict[str, _Value] = dataclasses.field(default_factory=dict)  #: those that no node feeds
    outputs: list[_Value] = dataclasses.field(default_factory=list)
    state: dict[str, Any] = dataclasses.field(default_factory=dict)  #: the arrays with its latest values


class Variation:
    def __init__(self) -> None:
        self._nodes: dict[str, _Node] = {}
        self._random: Any = None  #: set while leapp's own calls run

    def fewest_calls(self) -> int:
        return min((node.calls for node in self._nodes.values() if node.calls), default=0)

    def shortcoming(self) -> str | None:
        """Why the script's own calls are not enough to prove a model, if they are not."""
        for name, node in self._nodes.items():
            if 0 < node.calls < _FEWEST_CALLS:
                return f"the script runs node {name!r} only {'once' if node.calls == 1 else 'twice'}"
            if 0 < node.calls < _NOTED_CALLS and not node.has_varied:
                return f"the script always gives node {name!r} the same inputs"
        return None

    def begin_varying(self) -> None:
        # Validation gets other values than the trace had.
        self._random = importlib.import_module("numpy.random").default_rng(int(VALIDATED))

    def end_varying(self) -> None:
        self._random = None
        for node in self._nodes.values():
            for given in node.free_inputs.values():
                host_values.write(given.array, given.values)

    def before_call(self, name: str) -> None:
        node = self._nodes.setdefault(name, _Node())
        node.entering = {}
        if self._random is None:
            return
        floats = [given for given in node.free_inputs.values() if given.values.dtype.kind == "f"]
        for given in node.free_inputs.values():
            host_values.write(given.array, self._near(given.values, reorder=not floats))

    def inputs_for(self, name: str, arrays: Mapping[str, Any]) -> dict[str, Any]:
        """The script's variables may have been rebound to results, which would look like feedback."""
        kept = self._nodes[name].free_inputs if self._random is not None else {}
        return {port: kept[port].array if port in kept else array for port, array in arrays.items()}

    def state_for(self, name: str, arrays: Mapping[str, Any]) -> dict[str, Any]:
        """Carries the state on, where a script that runs once would start it afresh."""
        kept = self._nodes[name].state if self._random is not None else {}
        return {port: kept.get(port, array) for port, array in arrays.items()}

    def note_inputs(self, name: str, arrays: Mapping[str, Any]) -> None:
        node = self._nodes[name]
        for port, given in self._note_entering(node, arrays).items():
            if node.calls == 1 and any(given.starts_in(result) for result in node.outputs):
                process.say(
                    f"input {port!r} of node {name!r} is the node's own earlier result, and stays an input "
                    "of the model; for the model to carry it, mark it with `state_tensors` and `update_state`"
                )
            if self._is_fed(node, given):
                node.free_inputs.pop(port, None)
            else:
                node.free_inputs[port] = given

    def note_state(self, name: str, arrays: Mapping[str, Any]) -> None:
        self._note_entering(self._nodes[name], arrays)
        self.note_next_state(name, arrays)

    def note_next_state(self, name: str, arrays: Mapping[str, Any]) -> None:
        self._nodes[name].state.update(arrays)

    def note_outputs(self, name: str, arrays: Mapping[str, Any]) -> None:
        node = self._nodes[name]
        node.outputs = list(self._read(node, {**node.state, **arrays}).values())
        if node.first_entering is None:
            node.first_entering = node.entering
        node.has_varied |= node.entering != node.first_entering
        node.calls += 1

    def _read(self, node: _Node, arrays: Mapping[str, Any]) -> dict[str, _Value]:
        if self._random is not None or node.calls >= _NOTED_CALLS:
            return {}
        found = {port: _Value(array, host_values.read(array)) for port, array in arrays.items()}
        return {port: each for port, each in found.items() if each.values is not None and each.values.size}

    def _note_entering(self, node: _Node, arrays: Mapping[str, Any]) -> dict[str, _Value]:
        found = self._read(node, arrays)
        node.entering.update({port: each.values.tobytes() for port, each in found.items()})
        return found

    def _is_fed(self, node: _Node, given: _Value) -> bool:
        """Whether the input may be a view or a copy of a result. Writing it would then cut an edge."""
        return any(
            given.starts_in(result) or (source is not node and given.has_bytes_in(result))
            for source in self._nodes.values()
            for result in source.outputs
        )

    def _near(self, values: Any, reorder: bool) -> Any:
        """Floats keep their signs. Integers may be indices, so they are at most reordered."""
        if values.dtype.kind != "f":
            return self._random.permutation(values.ravel()).reshape(values.shape) if reorder else values
        varied = values.copy()
        varied[values == 0] = _NOISE
        varied *= self._random.lognormal(sigma=_NOISE, size=values.shape).astype(values.dtype)
        return varied
