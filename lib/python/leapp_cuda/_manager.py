"""Runs an exported model from Python."""

from __future__ import annotations

import operator
import os
import re
import threading
import weakref
from collections.abc import Mapping, Sequence
from ctypes import c_void_p
from typing import Any

from . import _driver, _operands
from ._errors import BadInputError
from ._frameworks import Framework, numpy_dtype
from ._operands import Operand
from ._recognition import Frameworks
from ._runtime import CURRENT_DEVICE, SCHEDULES, Port, Session, check, pointers
from ._shortcut import Shortcut


class InferenceManager:
    """A model, or a pipeline's YAML description, loaded on one GPU with its state.

    `device` is a GPU's number, "cuda:1", or a framework's device. By default it is that of the thread's
    current CUDA context, or else the first. With `schedule="in_order"`, no launches overlap.

    Pass `capture_events=False` to capture calls in the body of a loop or a branch, as with
    `wp.capture_while`. The graph's launches are then not ordered with the manager's work on other streams.

    Any thread may use it, and their calls take turns. Failures raise a `leapp_cuda.Error`.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        device: object = None,
        schedule: str = "default",
        capture_events: bool = True,
    ) -> None:
        if schedule not in SCHEDULES:
            raise BadInputError(f"leapp: the schedule must be one of {list(SCHEDULES)}, but is {schedule!r}")
        self._session = Session(path, _device_number(device))
        if schedule != "default":
            self._session.set_schedule(schedule)
        self._session.set_capture_events(capture_events)
        self._frameworks = Frameworks(self._session.device)
        self._lock = threading.Lock()
        self._shortcut: Shortcut | None = None
        self._last_framework: Framework | None = None
        self._captured: list[Any] = []
        self._inherited = False
        _MANAGERS.add(self)

    @property
    def inputs(self) -> list[str]:
        """The names that `run_policy` needs. In a pipeline or a description, a name is "region/port"."""
        return _names(self._session.inputs)

    @property
    def outputs(self) -> list[str]:
        return _names(self._session.outputs)

    @property
    def states(self) -> list[str]:
        return _names(self._session.states)

    @property
    def ports(self) -> dict[str, Port]:
        """By name, each port's `dtype`, `shape` and `size_bytes`, and whether it was `pruned`."""
        session = self._session
        return {port.name: port for port in session.states + session.outputs + session.inputs}

    @property
    def device(self) -> int:
        return self._session.device

    @property
    def peak_memory_bytes(self) -> int:
        """The most GPU memory that the model has held for its buffers."""
        with self._lock:
            return self._open_session().peak_memory_bytes()

    def get_mock_input(self, framework: str = "numpy") -> dict[str, Any]:
        """Random floating-point inputs, and zeros for the rest, which may be indices.

        With "torch", "warp", "cupy" or "jax" they are that framework's arrays, on the GPU.
        """
        import numpy

        with self._lock:
            ports = _live(self._open_session().inputs)
            made = _allocate(self._frameworks.named(framework), ports)
            for port, (owner, _, address) in zip(ports, made.values()):
                values = numpy.zeros(port.shape, numpy_dtype(port.dtype))
                if "float" in port.dtype:
                    values[...] = numpy.random.default_rng().standard_normal(port.shape)
                _driver.copy(self.device, address, values.ctypes.data, port.size_bytes, owner.stream())
            return _arrays(made)

    def run_policy(
        self, inputs: Mapping[str, Any], *, out: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        """Runs one call, carries the state on, and gives the outputs by name.

        The outputs are new arrays of the inputs' framework, on the GPU if any input is, but for those that
        `out` supplies. With PyTorch, Warp or CuPy arrays on the GPU alone, the call joins their current
        stream and is not waited for. Otherwise it is complete on return. Pruned inputs are ignored. An input
        with one element may be given as a plain number.
        """
        with self._lock:
            shortcut = self._shortcut
            results = None if shortcut is None else shortcut.run(inputs, out)
            return self._run_checked(inputs, out) if results is None else results

    __call__ = run_policy

    def tune(self, inputs: Mapping[str, Any]) -> None:
        """Times several schedules on these inputs, keeps the fastest, and resets. Results stay the same."""
        with self._lock:
            self._run_checked(inputs, None, tune=True)

    def get_state(self, framework: str = "numpy") -> dict[str, Any]:
        """Copies of the values that the next call starts from. `framework` is as for `get_mock_input`."""
        with self._lock:
            session, owner = self._open_session(), self._frameworks.named(framework)
            ports = _live(session.states)
            copies = _allocate(owner, ports)
            with _operands.ordered(session, owner, ()) as stream:
                for port in ports:
                    session.get_state(port, copies[port.name].address, stream)
            return _arrays(copies)

    def set_state(self, values: Mapping[str, Any]) -> None:
        """Replaces some or all of the state. If any value is refused, none is set.

        The names are those of `states`, or those in the model's file of initial values.
        """
        with self._lock:
            session = self._open_session()
            values = _operands.by_state_name(session.states, values)
            _operands.check_names("state", session.states, values, complete=False)
            operands = _operands.take(self._frameworks, "state", session.states, values)
            with _operands.ordered(session, self._leader(operands), operands.values()) as stream:
                for port in (port for port in session.states if port.name in operands):
                    session.set_state(port, operands[port.name].address, stream)

    def seed(self, seed: int, generator: str | None = None) -> None:
        """Makes the model draw what the traced program would have drawn after `torch.manual_seed(seed)`.

        `generator` names the state port of another generator to seed. A model that does not use the default
        generator has its own seeded with `seed`, `seed + 1` and so on.
        """
        if not hasattr(seed, "__index__") or not -(2**63) <= operator.index(seed) < 2**64:
            raise BadInputError(f"leapp: the seed must be an integer of at most 64 bits, but is {seed!r}")
        with self._lock:
            self._open_session().seed(generator, operator.index(seed), self._latest_stream())

    def reset(self) -> None:
        """Restores the initial state, the traced random stream, and every other buffer that calls change."""
        with self._lock:
            self._open_session().reset(self._latest_stream())

    def close(self) -> None:
        """Waits for its work and frees the model. Results stay valid. Dropping the manager does the same."""
        with self._lock:
            self._shortcut = None
            self._session.close()
            if not self._inherited:
                self._captured.clear()

    def __enter__(self) -> InferenceManager:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _mark_inherited(self) -> None:
        """A forked child lacks the thread that may have held the lock, and cannot use the parent's GPU."""
        self._lock = threading.Lock()
        self._inherited = True
        self._captured.append(self._shortcut)  # which has arrays that must not be freed here
        self._shortcut = None

    def _latest_stream(self) -> int:
        return _driver.PER_THREAD_STREAM if self._last_framework is None else self._last_framework.stream()

    def _open_session(self) -> Session:
        if self._inherited:
            raise BadInputError(
                "leapp: this InferenceManager was opened before a fork, and CUDA does not survive a fork. "
                "Start the process with multiprocessing's 'spawn', and open the model there."
            )
        if not self._session.close.alive:
            raise BadInputError("leapp: this InferenceManager is closed. Open the model again.")
        return self._session

    def _leader(self, *groups: Mapping[str, Operand]) -> Framework:
        operands = (operand for group in groups for operand in group.values())
        return _operands.leader(operands) or self._frameworks.named("numpy")

    def _run_checked(
        self, inputs: Mapping[str, Any], out: Mapping[str, Any] | None, tune: bool = False
    ) -> dict[str, Any]:
        session, targets = self._open_session(), {} if out is None else out
        _operands.check_names("input", session.inputs, inputs, complete=True)
        _operands.check_names("output", _live(session.outputs), targets, complete=False)
        read = _operands.take(self._frameworks, "input", session.inputs, inputs)
        given = _operands.take(self._frameworks, "output", session.outputs, targets, written=True)
        lead = self._last_framework = self._leader(read, given)
        made = _allocate(lead, [port for port in _live(session.outputs) if port.name not in given])

        with _operands.ordered(session, lead, [*read.values(), *given.values()]) as stream:
            input_pointers = pointers(session.inputs, _addresses(read))
            output_pointers = pointers(session.outputs, _addresses(given | made))
            check(session.bind(input_pointers, output_pointers, c_void_p(stream), tune)())

        if _are_untouched(read, inputs, lead) and _are_untouched(given, targets, lead):
            self._shortcut = Shortcut(session, lead, inputs, out, self._captured)
        results = {**targets, **_arrays(made)}
        return {name: results[name] for name in self.outputs}


_MANAGERS: weakref.WeakSet[InferenceManager] = weakref.WeakSet()


def _after_fork() -> None:
    for manager in list(_MANAGERS):
        manager._mark_inherited()


os.register_at_fork(after_in_child=_after_fork)


def _device_number(device: Any) -> int:
    if device is None or str(device) == "cuda":
        return CURRENT_DEVICE
    # PyTorch's, Warp's and JAX's devices print as "cuda:N", and CuPy's has an `id`.
    named = re.fullmatch(r"cuda:([0-9]+)", str(device))
    number = int(named[1]) if named else device.id if type(device).__module__.startswith("cupy") else device
    if not hasattr(number, "__index__") or not 0 <= operator.index(number) < 2**31:
        raise BadInputError(f"leapp: the device must be a GPU's number or 'cuda:N', but is {device!r}")
    return operator.index(number)


def _live(ports: Sequence[Port]) -> list[Port]:
    return [port for port in ports if not port.pruned]


def _names(ports: Sequence[Port]) -> list[str]:
    return [port.name for port in _live(ports)]


def _allocate(framework: Framework, ports: Sequence[Port]) -> dict[str, Operand]:
    arrays = {port.name: framework.empty(port) for port in ports}
    return {name: Operand(framework, array, framework.address(array)) for name, array in arrays.items()}


def _arrays(operands: Mapping[str, Operand]) -> dict[str, Any]:
    return {name: operand.array for name, operand in operands.items()}


def _addresses(operands: Mapping[str, Operand]) -> dict[str, int]:
    return {name: operand.address for name, operand in operands.items()}


def _are_untouched(operands: Mapping[str, Operand], given: Mapping[str, Any], framework: Framework) -> bool:
    return all(one.framework is framework and one.array is given[name] for name, one in operands.items())
