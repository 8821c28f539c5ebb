"""A marked program for the stand-in that copies each input to an output: `echo.py float32:2,3 bool: ...`."""

import ctypes
import sys

import ml_dtypes  # noqa: F401 (it gives NumPy the name bfloat16)
import numpy as np

from leapp_cuda import annotate

driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
driver.cuInit(0)
driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
driver.cuCtxSetCurrent(context)

ports = []
for dtype, extents in (word.split(":") for word in sys.argv[1:]):
    shape = tuple(int(extent) for extent in extents.split(",") if extent)
    source, target, buffer = np.empty(shape, dtype), np.empty(shape, dtype), ctypes.c_void_p()
    driver.cuMemAlloc_v2(ctypes.byref(buffer), ctypes.c_size_t(source.nbytes))
    ports.append((source, target, buffer))

for call in range(6):
    for source, _, _ in ports:
        source[...] = (np.arange(source.size).reshape(source.shape) + call) % 3
    annotate.input_tensors("echo", {f"x{index}": port[0] for index, port in enumerate(ports)})
    for source, target, buffer in ports:
        driver.cuMemcpyHtoD_v2(buffer, source.ctypes, ctypes.c_size_t(source.nbytes))
        driver.cuMemcpyDtoH_v2(target.ctypes, buffer, ctypes.c_size_t(source.nbytes))
    annotate.output_tensors("echo", {f"y{index}": port[1] for index, port in enumerate(ports)})
