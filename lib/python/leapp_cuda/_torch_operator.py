"""Importing this registers `leapp::warp_runner`, and gives it the parts that the stable ABI cannot."""

from __future__ import annotations

import ctypes
import json
import weakref
from collections.abc import Sequence
from typing import Any

import torch
from torch._subclasses.functional_tensor import FunctionalTensorMode

from . import _libraries

_adapter = _libraries.load(_libraries.TORCH)
_adapter.leapp_torch_release.restype = ctypes.c_size_t
_adapter.leapp_torch_forget_bundle.argtypes = (ctypes.c_int64, ctypes.c_int)


def release() -> int:
    """Unloads every model now, rather than when its module is freed, and gives the number of bundles.

    One that is still used is loaded again by its next call. Do not call it during a capture.
    """
    return int(_adapter.leapp_torch_release())


def _watch_bundle(bundle: torch.Tensor, number: int) -> None:
    # A storage's Python object lives exactly as long as the storage, whoever holds that.
    weakref.finalize(bundle.untyped_storage(), _forget_bundle, number).atexit = False


def _forget_bundle(number: int) -> None:
    # The garbage collector may run during a capture, which freeing GPU memory would end.
    capturing = torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()
    _adapter.leapp_torch_forget_bundle(number, capturing)


def ports_of(runtime_metadata: str) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """The descriptions of a node's inputs and outputs."""
    metadata = json.loads(runtime_metadata)
    return metadata["inputs"], [port for port in metadata["outputs"] if port["mask"]]


def type_of(port: dict[str, Any]) -> tuple[torch.dtype, list[int]]:
    return getattr(torch, port["dtype"]), port["shape"]


def _fake(inputs: Sequence[torch.Tensor], runtime_metadata: str, bundle: torch.Tensor) -> list[torch.Tensor]:
    """A fake bundle has no bytes, so all that it knows comes from the metadata."""
    input_ports, output_ports = ports_of(runtime_metadata)
    if len(inputs) != len(input_ports):
        raise RuntimeError(
            f"the model takes {[port['name'] for port in input_ports]}, but was given {len(inputs)}"
        )
    for tensor, port in zip(inputs, input_ports):
        if (tensor.dtype, list(tensor.shape)) != type_of(port):
            raise RuntimeError(
                f"input {port['name']!r} is a {port['dtype']}{port['shape']}, "
                f"but was given a {str(tensor.dtype).removeprefix('torch.')}{list(tensor.shape)}"
            )
    device = next((tensor.device for tensor in [*inputs, bundle] if not tensor.is_cpu), bundle.device)
    return [torch.empty(shape, dtype=dtype, device=device) for dtype, shape in map(type_of, output_ports)]


def _functionalize(mode: Any, operator: Any, types: Any, arguments: Any, options: Any) -> Any:
    """The ONNX exporter functionalizes every program, whether it came as a module or was exported earlier."""
    if not torch.onnx.is_in_onnx_export():
        return mode.__torch_dispatch__(operator, types, arguments, options)
    inputs, runtime_metadata, bundle = arguments
    dtypes, shapes = zip(*map(type_of, ports_of(runtime_metadata)[1]))
    with mode:
        return torch.onnx.ops.symbolic_multi_out(
            "com.nvidia.warp::WrpRunner",
            [*inputs, bundle],
            {"runtime_metadata": runtime_metadata},
            dtypes=dtypes,
            shapes=shapes,
            version=1,
        )


_library = torch.library.Library("leapp", "FRAGMENT")
torch.library.register_fake("leapp::warp_runner", _fake, lib=_library, allow_override=True)
torch.library.register_torch_dispatch(
    "leapp::warp_runner", FunctionalTensorMode, _functionalize, lib=_library
)
# A model has no derivative, so its results never require a gradient.
_library.impl("warp_runner", torch.library.fallthrough_kernel, "Autograd")
_library.impl("_watch_bundle", _watch_bundle, "CompositeExplicitAutograd")
_adapter.leapp_torch_announce_bundles()
