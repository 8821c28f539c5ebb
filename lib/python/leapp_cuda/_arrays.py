"""Finds the address, type and layout of a framework's array.

Nothing here imports a framework: one that the program has not imported cannot have made the value. Nothing
issues CUDA work either, since that would become part of the region. DLPack is therefore only the last resort:
its export may record events or copy, and it refuses tensors that require gradients.
"""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

# Each type's value in <leapp/dtype.h>, and its size in bytes.
DTYPES = {
    "float32": (1, 4),
    "uint8": (2, 1),
    "int8": (3, 1),
    "uint16": (4, 2),
    "int16": (5, 2),
    "int32": (6, 4),
    "int64": (7, 8),
    "bool": (9, 1),
    "float16": (10, 2),
    "float64": (11, 8),
    "uint32": (12, 4),
    "uint64": (13, 8),
    "bfloat16": (16, 2),
}


class View(NamedTuple):
    address: int  #: of the element at index zero
    dtype: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]  #: in elements


class UnsupportedError(Exception):
    """Says why a value cannot be a port, and what to pass instead."""


def is_array(value: object) -> bool:
    return _reader_of(value) is not None


def view_of(value: object) -> View:
    """Raises UnsupportedError. It waits for a JAX array, which has no address until it is computed."""
    read = _reader_of(value)
    if read is None:
        raise UnsupportedError(
            f"it is of type {type(value).__name__}; pass a PyTorch, Warp, CuPy, JAX or NumPy array, "
            "or one with the CUDA array interface or DLPack"
        )
    view = read(value)
    if view.address == 0 and 0 not in view.shape:
        raise UnsupportedError("it has no memory of its own; pass the array that holds its values")
    return view


def is_number(value: object) -> bool:
    return isinstance(value, (int, float)) or is_instance(value, "numpy", "generic")


def hold_number(value: Any) -> tuple[View, object]:
    """Puts a number in host memory. Returns its view, and the object that owns the memory."""
    if is_instance(value, "numpy", "generic"):
        array = value.__array__()
        return view_of(array), array
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise UnsupportedError("it does not fit in an int64; pass a numpy.uint64, or a smaller number")
    held: Any
    if isinstance(value, float):
        name, held = "float64", ctypes.c_double(value)
    elif isinstance(value, bool):
        name, held = "bool", ctypes.c_bool(value)
    else:
        name, held = "int64", ctypes.c_int64(value)
    return View(ctypes.addressof(held), DTYPES[name][0], (), ()), held


def is_instance(value: object, module_name: str, class_name: str) -> bool:
    """A framework that the program has not imported cannot have made the value."""
    array_class = getattr(sys.modules.get(module_name), class_name, None)
    return isinstance(array_class, type) and isinstance(value, array_class)


def _reader_of(value: object) -> Callable[[Any], View] | None:
    for module, class_name, read in _FRAMEWORKS:
        if is_instance(value, module, class_name):
            return read
    return None


def dtype_named(name: str) -> tuple[int, int]:
    if name not in DTYPES:
        raise UnsupportedError(f"its elements are {name}; convert or view it as one of {', '.join(DTYPES)}")
    return DTYPES[name]


def in_elements(shape: Sequence[int], strides_bytes: Sequence[int], size_bytes: int) -> tuple[int, ...]:
    if any(extent > 1 and stride % size_bytes for extent, stride in zip(shape, strides_bytes)):
        raise UnsupportedError(
            f"its strides {tuple(strides_bytes)} are not multiples of its {size_bytes}-byte elements; "
            "pass a contiguous copy"
        )
    return tuple(stride // size_bytes for stride in strides_bytes)


def dense_strides(shape: Sequence[int], major_to_minor: Sequence[int] = ()) -> tuple[int, ...]:
    """In elements. The order is row-major unless `major_to_minor` lists the axes."""
    strides, step = [0] * len(shape), 1
    for axis in reversed(major_to_minor or range(len(shape))):
        strides[axis] = step
        step *= shape[axis]
    return tuple(strides)


def _read_torch(tensor: Any) -> View:
    if str(tensor.layout) != "torch.strided" or tensor.is_nested:
        raise UnsupportedError("it is sparse or nested; pass its dense parts")
    if tensor.device.type not in ("cuda", "cpu"):
        raise UnsupportedError(f"it is on the device {tensor.device}; pass a CUDA or CPU tensor")
    if tensor.is_conj() or tensor.is_neg():
        raise UnsupportedError(
            "its memory lacks a pending conjugation or negation; pass tensor.resolve_conj().resolve_neg()"
        )
    dtype, _ = dtype_named(str(tensor.dtype).removeprefix("torch."))
    try:
        address = tensor.data_ptr()
    except RuntimeError as error:
        raise UnsupportedError(
            "it has no memory of its own; keep markers outside torch.compile, torch.export and torch.vmap"
        ) from error
    return View(address, dtype, tuple(tensor.shape), tuple(tensor.stride()))


def _read_warp(array: Any) -> View:
    scalar = getattr(array.dtype, "_wp_scalar_type_", array.dtype)
    dtype, size_bytes = dtype_named(scalar.__name__ if isinstance(scalar, type) else "structs")
    inner = tuple(getattr(array.dtype, "_shape_", ()))
    strides = in_elements(array.shape, array.strides, size_bytes) + dense_strides(inner)
    return View(array.ptr or 0, dtype, tuple(array.shape) + inner, strides)


def _read_like_numpy(array: Any, address: int) -> View:
    dtype, size_bytes = dtype_named(array.dtype.name)
    if not array.dtype.isnative:
        raise UnsupportedError("its byte order is not this machine's; convert it with astype")
    return View(address, dtype, tuple(array.shape), in_elements(array.shape, array.strides, size_bytes))


def _read_numpy(array: Any) -> View:
    return _read_like_numpy(array, array.ctypes.data)


def _read_cupy(array: Any) -> View:
    return _read_like_numpy(array, array.data.ptr)


def _read_jax(array: Any) -> View:
    if array.dtype.name.startswith("key<"):
        array = sys.modules["jax"].random.key_data(array)  # the key's own memory, and no copy
    dtype, _ = dtype_named(array.dtype.name)
    if not hasattr(array, "block_until_ready"):
        raise UnsupportedError("it is a JAX tracer; keep markers outside jax.jit and other transformations")
    if len(array.devices()) != 1:
        raise UnsupportedError("it is spread over several devices; pass an array on one")
    array.block_until_ready()
    shape = tuple(array.shape)
    layout = getattr(getattr(array, "format", None), "layout", None)  # earlier releases have only row-major
    order = getattr(layout, "major_to_minor", ())
    return View(array.unsafe_buffer_pointer(), dtype, shape, dense_strides(shape, order))


_FRAMEWORKS = (
    ("torch", "Tensor", _read_torch),
    ("warp", "array", _read_warp),
    ("cupy", "ndarray", _read_cupy),
    ("jax", "Array", _read_jax),
    ("numpy", "ndarray", _read_numpy),
)
