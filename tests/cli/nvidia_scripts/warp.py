"""The few members of Warp that the markers use, over the stand-in driver and its kernels."""

import ctypes
import os
from types import SimpleNamespace

import numpy as np

_driver = ctypes.CDLL("libcuda.so.1")
_context, _module = ctypes.c_void_p(), ctypes.c_void_p()


def _call(function, *arguments):
    assert getattr(_driver, function)(*arguments) == 0, function


_call("cuInit", 0)
_call("cuDevicePrimaryCtxRetain", ctypes.byref(_context), 0)
_call("cuCtxSetCurrent", _context)
with open(os.environ["LEAPP_TEST_CUBIN"], "rb") as _file:
    _call("cuModuleLoadData", ctypes.byref(_module), _file.read())


class float32:
    pass


class array:
    """Eight floats on the device, or the eight from `offset` on of a longer array."""

    dtype, shape, strides = float32, (8,), (4,)
    device = SimpleNamespace(is_cuda=True, stream=SimpleNamespace(cuda_stream=0))

    def __init__(self, values=None, *, floats=8, base=None, offset=0):
        self._base = base
        address = ctypes.c_void_p(base and base.ptr + 4 * offset)
        if base is None:
            _call("cuMemAlloc_v2", ctypes.byref(address), ctypes.c_size_t(4 * floats))
        self.ptr = address.value
        if values is not None:
            self.assign(values)

    def __del__(self):
        if self._base is None:
            _driver.cuMemFree_v2(ctypes.c_void_p(self.ptr))

    def assign(self, values):
        values = np.ascontiguousarray(np.broadcast_to(values, 8), np.float32)
        _call("cuMemcpyHtoD_v2", ctypes.c_void_p(self.ptr), values.ctypes, ctypes.c_size_t(32))

    def numpy(self):
        values = np.empty(8, np.float32)
        _call("cuMemcpyDtoH_v2", values.ctypes, ctypes.c_void_p(self.ptr), ctypes.c_size_t(32))
        return values


def launch(kernel, *values):
    function = ctypes.c_void_p()
    _call("cuModuleGetFunction", ctypes.byref(function), _module, kernel.encode())
    held = [ctypes.c_void_p(each.ptr) if isinstance(each, array) else ctypes.c_float(each) for each in values]
    held.append(ctypes.c_uint(8))
    arguments = (ctypes.c_void_p * len(held))(*map(ctypes.addressof, held))
    _call("cuLaunchKernel", function, 1, 1, 1, 8, 1, 1, 0, None, arguments, None)


def clone(source):
    result = array()
    _call("cuMemcpyDtoD_v2", ctypes.c_void_p(result.ptr), ctypes.c_void_p(source.ptr), ctypes.c_size_t(32))
    return result


def synchronize_device(device):
    _call("cuCtxSynchronize")
