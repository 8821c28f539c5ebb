"""Opens and closes a capture range from Python. The driver alone starts far sooner than a framework."""

import ctypes

import leapp_cuda

driver = ctypes.CDLL("libcuda.so.1")
context = ctypes.c_void_p()
assert driver.cuInit(0) == 0
assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
assert driver.cuCtxSetCurrent(context) == 0

leapp_cuda.profiler_start()
with leapp_cuda.profiler_range("work"):
    print("printed before the stop")
leapp_cuda.profiler_stop()
