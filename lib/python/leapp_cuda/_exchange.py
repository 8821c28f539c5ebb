"""DLPack and the CUDA array interface, for arrays of frameworks that are not known by name."""

from __future__ import annotations

import ctypes
import os
import weakref
from ctypes import c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p
from types import SimpleNamespace
from typing import Any, NamedTuple

from . import _driver
from ._arrays import DTYPES, UnsupportedError, View, dense_strides, dtype_named, in_elements
from ._runtime import Port

_HOST_DEVICES, _GPU_DEVICES = (1, 3), (2, 13)  # DLPack's CPU and pinned; CUDA and managed
_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}  # by DLPack's type code
_READ_ONLY, _COPIED = 1, 2
_NO_STREAM = -1  # asks a producer to order nothing


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_uint64),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("rank", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", ctypes.POINTER(c_int64)),
        ("strides", ctypes.POINTER(c_int64)),
        ("offset_bytes", c_uint64),
    )


class _VersionedTensor(ctypes.Structure):
    _fields_ = (
        ("version", c_uint32 * 2),
        ("manager", c_void_p * 2),
        ("flags", c_uint64),
        ("tensor", _Tensor),
    )


class Borrowed(NamedTuple):
    """Another framework's memory. What is on a GPU is ready for work on the legacy stream."""

    view: View
    device: int | None  #: None on the host
    writable: bool
    owner: object


def can_borrow(value: object) -> bool:
    return hasattr(value, "__dlpack__") or hasattr(value, "__cuda_array_interface__")


def borrow(value: Any, device: int) -> Borrowed:
    """Raises UnsupportedError. `device` is the model's."""
    if not hasattr(value, "__dlpack__"):
        return _borrow_by_interface(value, device)
    return _borrow_by_dlpack(value, _driver.LEGACY_STREAM)[0]


def view_without_waiting(value: Any) -> View:
    """Where the array is, for a marker, which must issue no CUDA work. Raises UnsupportedError."""
    if hasattr(value, "__cuda_array_interface__"):
        return _view_of_interface(value.__cuda_array_interface__)
    borrowed, flags = _borrow_by_dlpack(value, _NO_STREAM)
    if flags & _COPIED:
        raise UnsupportedError(
            "its framework exports only a copy of it; pass the array that holds its values"
        )
    return borrowed.view


def _export(value: Any, stream: int | None) -> object:
    try:
        try:
            return value.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:  # a producer from before DLPack 1.0
            return value.__dlpack__(stream=stream)
    except BufferError as error:
        raise UnsupportedError(f"its framework cannot export it: {error}") from error


def _borrow_by_dlpack(value: Any, gpu_stream: int) -> tuple[Borrowed, int]:
    """Also gives DLPack's flags."""
    device_type, device_id = value.__dlpack_device__()
    if device_type not in _HOST_DEVICES + _GPU_DEVICES:
        raise UnsupportedError(
            f"it is on a device of DLPack's type {int(device_type)}; pass a CUDA or CPU array"
        )
    on_gpu = device_type in _GPU_DEVICES
    capsule = _export(value, gpu_stream if on_gpu else None)
    tensor, flags = _open(capsule)
    kind = _KINDS.get(tensor.code, f"DLPack's type {tensor.code} of bits ")
    name = kind if kind == "bool" else f"{kind}{tensor.bits}"
    dtype, _ = dtype_named(name if tensor.lanes == 1 else f"vectors of {name}")
    shape = tuple(tensor.shape[: tensor.rank])
    strides = tuple(tensor.strides[: tensor.rank]) if tensor.strides else dense_strides(shape)
    view = View(tensor.data + tensor.offset_bytes, dtype, shape, strides)
    # The capsule is left unconsumed, so it releases the memory itself.
    return Borrowed(view, device_id if on_gpu else None, not flags & (_READ_ONLY | _COPIED), capsule), flags


def set_type_code(capsule: object, code: int) -> None:
    """Makes a DLPack capsule describe its elements as another type of the same size."""
    _open(capsule)[0].code = code


def _open(capsule: object) -> tuple[_Tensor, int]:
    get_name = ctypes.PYFUNCTYPE(c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
    get = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))
    name = get_name(capsule)
    if name == b"dltensor":
        return _Tensor.from_address(get(capsule, name)), 0
    versioned = _VersionedTensor.from_address(get(capsule, b"dltensor_versioned"))
    return versioned.tensor, versioned.flags


def _view_of_interface(interface: dict[str, Any]) -> View:
    import numpy

    element = numpy.dtype(interface["typestr"])
    if interface.get("mask") is not None or not element.isnative:
        raise UnsupportedError("it is masked, or its byte order is not this machine's; pass a plain array")
    dtype, size_bytes = dtype_named("bfloat16" if element.str == "|V2" else element.name)
    shape, strides_bytes = tuple(interface["shape"]), interface.get("strides")
    strides = dense_strides(shape) if strides_bytes is None else in_elements(shape, strides_bytes, size_bytes)
    return View(interface["data"][0], dtype, shape, strides)


def _borrow_by_interface(value: Any, device: int) -> Borrowed:
    interface = value.__cuda_array_interface__
    view, read_only = _view_of_interface(interface), interface["data"][1]
    holder = device if 0 in view.shape else _driver.device_holding(view.address)
    if holder is None:
        raise UnsupportedError("CUDA does not know its memory; pass an array that has not been freed")
    if interface.get("stream") is not None and holder == device:
        _driver.order(device, interface["stream"], _driver.LEGACY_STREAM)
    return Borrowed(view, holder, not read_only, value)


class DeviceArray:
    """A result in GPU memory of its own, for inputs of a framework that leapp does not know.

    It is complete when it is returned. Any framework takes it without a copy, through DLPack or the CUDA
    array interface.
    """

    def __init__(self, port: Port, device: int) -> None:
        self.shape, self.dtype, self.device = port.shape, port.dtype, device
        self.address = _driver.allocate(device, port.size_bytes)
        weakref.finalize(self, _free, os.getpid(), device, self.address).atexit = False

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        import numpy

        return self._interface("<V2" if self.dtype == "bfloat16" else numpy.dtype(self.dtype).str)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _GPU_DEVICES[0], self.device

    def __dlpack__(
        self, *, stream: Any = None, max_version: Any = None, dl_device: Any = None, copy: bool | None = None
    ) -> Any:
        """NumPy makes the capsule, since a deleter written in Python would outlive the interpreter."""
        import numpy

        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("leapp: a result can be shared on its GPU, but not copied")
        interface = self._interface(f"<u{DTYPES[self.dtype][1]}")
        capsule = numpy.asarray(SimpleNamespace(__array_interface__=interface, owner=self)).__dlpack__()
        tensor, _ = _open(capsule)
        tensor.device_type, tensor.device_id = self.__dlpack_device__()
        tensor.code = next(code for code, kind in _KINDS.items() if self.dtype.startswith(kind))
        return capsule

    def _interface(self, typestr: str) -> dict[str, Any]:
        return {"version": 3, "data": (self.address, False), "shape": self.shape, "typestr": typestr}

    def __repr__(self) -> str:
        return f"DeviceArray({self.dtype}{list(self.shape)} on GPU {self.device})"


def _free(owner: int, device: int, address: int) -> None:
    # A forked child must not call its parent's driver, which may wait for threads that the child lacks.
    if os.getpid() == owner:
        _driver.free(device, address)
