"""The few calls of the CUDA driver that handling arrays needs. The runtime has loaded and started it."""

from __future__ import annotations

import contextlib
import ctypes
import functools
from collections.abc import Iterator
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p

from ._errors import CallFailedError, NoGpuError

LEGACY_STREAM = 1
PER_THREAD_STREAM = 2  #: ordered with the legacy stream, but not with other threads' calls
_OUT_OF_MEMORY = 2
_EVENT_WITHOUT_TIMING = 2
_ATTRIBUTE_DEVICE = 9


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _call(function: str, *arguments: object) -> None:
    result = getattr(_driver(), function)(*arguments)
    if result != 0:
        name = c_char_p()
        _driver().cuGetErrorName(result, byref(name))
        error = NoGpuError if result == _OUT_OF_MEMORY else CallFailedError
        raise error(f"leapp: {function} failed with {name.value.decode() if name.value else result}")


@contextlib.contextmanager
def _current(device: int) -> Iterator[None]:
    context = c_void_p()
    with contextlib.ExitStack() as stack:
        _call("cuDevicePrimaryCtxRetain", byref(context), device)
        stack.callback(_driver().cuDevicePrimaryCtxRelease_v2, device)
        _call("cuCtxPushCurrent_v2", context)
        stack.callback(_driver().cuCtxPopCurrent_v2, byref(c_void_p()))
        yield


def is_capturing(stream: int) -> bool:
    """The driver's own streams cannot be asked about without a context, and are never captured here."""
    if stream <= PER_THREAD_STREAM:
        return False
    status = c_int()
    _driver().cuStreamIsCapturing(c_void_p(stream), byref(status))
    return status.value != 0


def device_holding(address: int) -> int | None:
    device = c_int()
    failed = _driver().cuPointerGetAttribute(byref(device), _ATTRIBUTE_DEVICE, c_void_p(address))
    return None if failed else device.value


def order(device: int, first: int, then: int) -> None:
    """Makes the stream `then` wait for all that is now on `first`. A capture has no order with other work."""
    if first == then or is_capturing(first) != is_capturing(then):
        return
    event = c_void_p()
    with _current(device):
        _call("cuEventCreate", byref(event), _EVENT_WITHOUT_TIMING)
        try:
            _call("cuEventRecord", event, c_void_p(first))
            _call("cuStreamWaitEvent", c_void_p(then), event, 0)
        finally:
            _driver().cuEventDestroy_v2(event)


def copy(device: int, target: int, source: int, size_bytes: int, stream: int) -> None:
    """Copies behind the stream's work, and waits."""
    if size_bytes == 0:
        return
    with _current(device):
        _call("cuMemcpyAsync", c_void_p(target), c_void_p(source), c_size_t(size_bytes), c_void_p(stream))
        _call("cuStreamSynchronize", c_void_p(stream))


def allocate(device: int, size_bytes: int) -> int:
    """The memory keeps its context alive until it is freed."""
    address = c_void_p()
    with _current(device):
        _call("cuMemAlloc_v2", byref(address), c_size_t(max(size_bytes, 1)))
        _call("cuDevicePrimaryCtxRetain", byref(c_void_p()), device)
    return address.value or 0


def free(device: int, address: int) -> None:
    with _current(device):
        _driver().cuMemFree_v2(c_void_p(address))
        _driver().cuDevicePrimaryCtxRelease_v2(device)
