"""Arrays in each kind of memory, made through the driver so that no framework has to be imported."""

import ctypes

import numpy as np

_driver = ctypes.CDLL("libcuda.so.1")


def call(name, *arguments):
    """Integers are passed as 64 bits, which suits addresses and sizes as well as flags."""
    wide = (ctypes.c_uint64(each) if isinstance(each, int) else each for each in arguments)
    status = getattr(_driver, name)(*wide)
    assert status == 0, f"{name} gave {status}"


def make(name, *arguments):
    """Calls a function that writes a handle or an address through its first argument."""
    made = ctypes.c_uint64()
    call(name, ctypes.byref(made), *arguments)
    return made.value


def start():
    call("cuInit", 0)
    call("cuCtxSetCurrent", make("cuDevicePrimaryCtxRetain", 0))


def new_stream():
    return make("cuStreamCreate", 1)  # one that the default stream does not wait for


def free_bytes():
    call("cuCtxSynchronize")
    return make("cuMemGetInfo_v2", ctypes.byref(ctypes.c_size_t()))


class Array:
    """A copy of `value` in "pageable", "pinned" or "device" memory. It is never freed."""

    def __init__(self, value, memory):
        self.memory, self.dtype, self.shape, self.size_bytes = memory, value.dtype, value.shape, value.nbytes
        self._host = np.empty_like(value)
        if memory == "pinned":
            pinned = (ctypes.c_byte * value.nbytes).from_address(make("cuMemHostAlloc", value.nbytes, 0))
            self._host = np.frombuffer(pinned, value.dtype).reshape(value.shape)
        self.address = make("cuMemAlloc_v2", value.nbytes) if memory == "device" else self._host.ctypes.data
        self.write(value)

    def write(self, value):
        self._host[...] = value
        if self.memory == "device":
            call("cuMemcpyHtoD_v2", self.address, self._host.ctypes.data, self.size_bytes)
            call("cuStreamSynchronize", None)

    def read(self):
        """It does not wait for work on other streams."""
        if self.memory == "device":
            call("cuMemcpyDtoH_v2", self._host.ctypes.data, self.address, self.size_bytes)
        return self._host.copy()
