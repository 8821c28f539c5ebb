"""A profiler within the program has subscribed to CUPTI before CUDA starts."""

import ctypes
import os

ignore = ctypes.CFUNCTYPE(None)(lambda: None)


def main(run):
    cupti = ctypes.CDLL(os.environ.get("LEAPP_CUPTI", "libcupti.so.13"))
    assert cupti.cuptiSubscribe(ctypes.byref(ctypes.c_void_p()), ignore, None) == 0
    assert ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    for _ in range(run.steps):
        run.outputs(y=run.inputs(x=run.values(64)))
