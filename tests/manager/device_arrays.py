"""Arrays in the stand-in driver's memory. Work runs only when it is waited for, so a missing order shows."""

import contextlib
import ctypes
from ctypes import byref, c_size_t, c_void_p
from types import SimpleNamespace

import numpy as np


class Array:
    """The members of a CuPy array that leapp reads."""

    device = contextlib.nullcontext()

    def __init__(self, values, stream, device_id=0):
        self.values = values  #: a view of the memory as it is now, with no wait
        self.allocated_on = stream
        self.dtype, self.shape, self.strides, self.flags = (
            values.dtype,
            values.shape,
            values.strides,
            values.flags,
        )
        self.data = SimpleNamespace(ptr=values.ctypes.data, device_id=device_id)


class Interface:
    """An array of no known framework, with the CUDA array interface."""

    def __init__(self, values, stream=None):
        self.__cuda_array_interface__ = values.__array_interface__ | {"stream": stream}


class Dlpack:
    """An array of no known framework, with DLPack as it is now."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class OldDlpack(Dlpack):
    def __init__(self, array):
        super().__init__(array)
        self.__dlpack__ = lambda stream=None: array.__dlpack__(stream=stream)


class Gpu:
    def __init__(self, driver):
        self._driver, self._clean_up = driver, contextlib.ExitStack()

    def __enter__(self):
        context = c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", byref(context), 0)
        self._clean_up.callback(self.call, "cuDevicePrimaryCtxRelease_v2", 0)
        self.call("cuCtxPushCurrent_v2", context)
        self._clean_up.callback(self.call, "cuCtxPopCurrent_v2", byref(context))
        self.stream = self.new_stream()
        return self

    def __exit__(self, *_):
        self._clean_up.close()

    def call(self, function, *arguments):
        assert getattr(self._driver, function)(*arguments) == 0, function

    def new_stream(self):
        stream = c_void_p()
        self.call("cuStreamCreate", byref(stream), 1)
        self._clean_up.callback(self.call, "cuStreamDestroy_v2", stream)
        return stream.value

    def memory(self, shape, dtype, pinned=False):
        address, size_bytes = c_void_p(), np.empty(shape, dtype).nbytes
        mode = ctypes.c_int(2)  # relaxed, which lets a framework allocate during a capture
        self.call("cuThreadExchangeStreamCaptureMode", byref(mode))
        self.call("cuMemHostAlloc" if pinned else "cuMemAlloc_v2", byref(address), c_size_t(size_bytes), 0)
        self.call("cuThreadExchangeStreamCaptureMode", byref(mode))
        self._clean_up.callback(self.call, "cuMemFreeHost" if pinned else "cuMemFree_v2", address)
        return np.ndarray(shape, dtype, (ctypes.c_byte * size_bytes).from_address(address.value))

    def empty(self, shape, dtype):
        return Array(self.memory(shape, dtype), self.stream)

    def upload(self, values, stream=None):
        """The array has these values only once the stream, by default the current one, gets that far."""
        array, staged = self.empty(values.shape, values.dtype), self.memory(values.shape, values.dtype, True)
        staged[...] = values
        on = c_void_p(stream or self.stream)
        self.call("cuMemcpyAsync", array.values.ctypes, staged.ctypes, c_size_t(values.nbytes), on)
        return array

    def download(self, array):
        self.call("cuStreamSynchronize", c_void_p(self.stream))
        return array.values.copy()

    def as_cupy(self):
        cuda = SimpleNamespace(
            get_current_stream=lambda _: SimpleNamespace(ptr=self.stream), Device=contextlib.nullcontext
        )
        return SimpleNamespace(ndarray=Array, empty=self.empty, cuda=cuda)
