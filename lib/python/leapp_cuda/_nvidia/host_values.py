"""Moves the values of PyTorch's and Warp's arrays to and from NumPy, in ways that no model will repeat."""

from __future__ import annotations

import contextlib
import sys
from typing import Any

from .._arrays import is_instance
from .._recorder import Kind, stretch


def host_place(array: Any) -> str | None:
    """Words for an array that is in the host's memory, and None for any other."""
    if is_instance(array, "numpy", "ndarray"):
        return "a NumPy array"
    if is_instance(array, "torch", "Tensor") and array.device.type == "cpu":
        return "a PyTorch tensor on the CPU"
    if is_instance(array, "warp", "array") and not array.device.is_cuda:
        return "a Warp array on the CPU"
    return None


def read(array: Any) -> Any:
    """A NumPy array, or None if the array is of another framework."""
    with stretch(Kind.LOGGING_BEGIN, Kind.LOGGING_END):
        if is_instance(array, "torch", "Tensor"):
            values = array.detach().cpu()
            return (
                (values.float() if values.dtype == sys.modules["torch"].bfloat16 else values).numpy().copy()
            )
        return array.numpy().copy() if is_instance(array, "warp", "array") else None


def write(array: Any, values: Any) -> None:
    """Overwrites an array that `read` took, and waits, since a node may use it on any stream."""
    if is_instance(array, "warp", "array"):
        array.assign(values)
        sys.modules["warp"].synchronize_device(array.device)
        return
    torch = sys.modules["torch"]
    # PyTorch refuses to write a view whose elements share memory. Such an input keeps its value.
    with torch.inference_mode(), contextlib.suppress(RuntimeError):
        array.copy_(torch.from_numpy(values).to(array.dtype))
    if array.is_cuda:
        torch.cuda.synchronize(array.device)


def on_gpu(array: Any) -> Any:
    """A static output may be on the CPU. Its upload then makes it a constant of the model."""
    return array.cuda() if is_instance(array, "torch", "Tensor") else array
