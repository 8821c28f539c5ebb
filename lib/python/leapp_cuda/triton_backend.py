"""The model that `leapp export-onnx --triton DIR --triton-backend python` has Triton serve.

It can be imported only inside Triton's Python backend.
"""

from __future__ import annotations

import ctypes
import json
import os
import time
from typing import Any, NamedTuple

import numpy
import triton_python_backend_utils as triton

from . import _exchange
from ._errors import BadInputError, Error
from ._frameworks import numpy_dtype
from ._manager import InferenceManager

_DLPACK_UNSIGNED, _DLPACK_BFLOAT = 1, 4
_DLPACK_CONSUMED = b"used_dltensor"  # capsules keep its address


class _Sequence(NamedTuple):
    state: dict[str, Any]
    last_used_s: float


class TritonPythonModel:
    """One instance, which Triton never calls from two threads at once."""

    def initialize(self, args: dict[str, str]) -> None:
        config = json.loads(args["model_config"])
        folder = os.path.join(args["model_repository"], args["model_version"])
        device = int(args["model_instance_device_id"]) if args["model_instance_kind"] == "GPU" else None
        self._manager = InferenceManager(os.path.join(folder, "model.onnx"), device=device)
        self._ports = self._manager.ports
        self._outputs = [output["name"] for output in config["output"]]
        self._initial_state = self._manager.get_state()
        self._sequences: dict[int | str, _Sequence] = {}
        idle_us = int(config.get("sequence_batching", {}).get("max_sequence_idle_microseconds", 0))
        self._expiry_s = 2 * idle_us / 1e6 + 60  # well after Triton has dropped it, which it does not tell

    def execute(self, requests: list[Any]) -> list[Any]:
        return [self._respond(request) for request in requests]

    def finalize(self) -> None:
        self._manager.close()

    def _respond(self, request: Any) -> Any:
        try:
            results = self._run_in_sequence(request) if self._initial_state else self._run(request)
        except Error as error:
            return triton.InferenceResponse(error=triton.TritonError(str(error)))
        return triton.InferenceResponse([_to_triton(name, results[name]) for name in self._outputs])

    def _run(self, request: Any) -> dict[str, Any]:
        inputs = {}
        for name in self._manager.inputs:
            port = self._ports[name]
            tensor = triton.get_input_tensor_by_name(request, name)
            inputs[name] = _to_numpy(tensor, port.dtype).reshape(port.shape)
        return self._manager.run_policy(inputs)

    def _run_in_sequence(self, request: Any) -> dict[str, Any]:
        key, now_s = request.correlation_id(), time.monotonic()
        if request.flags() & triton.TRITONSERVER_REQUEST_FLAG_SEQUENCE_START:
            oldest_s = now_s - self._expiry_s
            self._sequences = {k: each for k, each in self._sequences.items() if each.last_used_s > oldest_s}
            self._sequences[key] = _Sequence(self._initial_state, now_s)
        if key not in self._sequences:
            raise BadInputError(f"leapp: the state of sequence {key!r} has expired. Start it again.")
        state = self._sequences.pop(key).state
        try:
            self._manager.set_state(state)
            results = self._run(request)
            state = self._manager.get_state()
        finally:
            if not request.flags() & triton.TRITONSERVER_REQUEST_FLAG_SEQUENCE_END:
                self._sequences[key] = _Sequence(state, now_s)
        return results


class _Retyped:
    """A DLPack capsule with another type. Triton passes bfloat16 only by DLPack, and NumPy never does."""

    def __init__(self, capsule: object, type_code: int) -> None:
        self._capsule = capsule
        _exchange.set_type_code(capsule, type_code)

    def __dlpack__(self, **_: object) -> object:
        return self._capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0  # the CPU


def _to_numpy(tensor: Any, dtype: str) -> Any:
    if dtype != "bfloat16":
        return tensor.as_numpy()
    bits: Any = _Retyped(tensor.to_dlpack(), _DLPACK_UNSIGNED)
    return numpy.from_dlpack(bits).view(numpy_dtype(dtype))


def _to_triton(name: str, array: Any) -> Any:
    array = numpy.atleast_1d(array)
    if array.dtype.name != "bfloat16":
        return triton.Tensor(name, array)
    capsule = array.view("uint16").__dlpack__()
    tensor = triton.Tensor.from_dlpack(name, _Retyped(capsule, _DLPACK_BFLOAT))
    # Triton 2.51 marks a capsule as consumed with a name of its own, on which NumPy's destructor crashes.
    ctypes.pythonapi.PyCapsule_SetName(ctypes.py_object(capsule), _DLPACK_CONSUMED)
    return tensor
