"""Marked programs for `leapp validate MODEL -- PROGRAM`, run as `live_program.py BEHAVIOUR [CALLS]`.

They compute in NumPy what the stand-in's scenarios `plain` and `recurrent` compute, with one change each.
"""

import ctypes
import functools
import os
import signal
import sys
import threading

import numpy as np

from leapp_cuda import _recorder, annotate
from leapp_cuda._arrays import View
from leapp_cuda._recorder import Kind


def values(call):
    return np.arange(1, 9, dtype=np.float32) * (call % 7 + 1)


def doubling(call, x_name="x", y_name="y", change=lambda y: y):
    x = annotate.input_tensors("step", {x_name: values(call)})
    annotate.output_tensors("step", {y_name: change(2 * x)})


def summing(call, h, error=1.0):
    """Adds the input to the state `h`, in place."""
    x = annotate.input_tensors("step", {"x": values(call)})
    annotate.state_tensors("step", {"h": h})
    h += x
    h *= np.float32(error)
    annotate.output_tensors("step", {"y": 2 * h})


STATE = np.ones(8, np.float32)


def episodes(call):
    if call % 100 == 50:
        STATE[:4] = 0
    summing(call, STATE)


def other_start(call):
    if call == 0:
        STATE[:] = 5
    summing(call, STATE)


def wrong_in_call_31(call):
    if call == 10:
        STATE[:] = -3
    summing(call, STATE, 2.0 if call == 30 else 1.0)


def drifting(call):
    summing(call, STATE, 1.0002)


def flag_at_call_21(call):
    doubling(call, change=lambda y: y + np.float32(call >= 20) * (np.arange(8) == 3))


def warm_up(call):
    doubling(call, change=lambda y: y if call >= 2 else y[:4])


def large_value(call):
    """The scenario `actor_critic`, with an output that is larger than the channel to leapp."""
    obs = annotate.input_tensors("policy", {"obs": values(call)})
    annotate.output_tensors(
        "policy", {"value": np.ones(5_000_001, np.float32), "action": obs + np.float32(0.5)}
    )


def wrong_role(call):
    annotate.input_tensors("step", {"x": values(call), "y": values(call)})
    annotate.output_tensors("step", {})


def missing_port(call):
    annotate.input_tensors("step", {"x": values(call)})
    annotate.output_tensors("step", {})


def closes_descriptors(call):
    os.closerange(3, 1024)
    with open("own.txt", "a") as own:
        doubling(call)
        own.write(".")


def forks_a_wrong_worker(call):
    doubling(call)
    if os.fork() == 0:
        doubling(call, change=np.negative)
        os._exit(0)
    os.wait()


def threads(call):
    worker = threading.Thread(target=doubling, args=[call])
    worker.start()
    worker.join()


def fails_late(call):
    doubling(call)
    if call == 4:
        sys.exit(3)


def waits(call):
    doubling(call)
    if call == 2:
        print(os.getpid(), file=sys.stderr, flush=True)
        signal.pause()


def bad_address(call):
    _recorder.send(Kind.BEGIN, "step")
    _recorder.send(Kind.INPUT, "step", "x", View(64, 1, (8,), (1,)))


@functools.cache
def device():
    """The driver, with a context current, and the address of 8 MiB of device memory."""
    driver, context, address = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_void_p()
    assert driver.cuInit(0) == driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert driver.cuCtxSetCurrent(context) == 0
    assert driver.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(8 << 20)) == 0
    return driver, address.value


def sparse_device_view(call):
    """The elements lie a megabyte apart, backwards, and the marking thread has no current context."""
    driver, address = device()
    x = values(call)
    for index in range(8):
        target, source = (
            ctypes.c_void_p(address + ((7 - index) << 20)),
            ctypes.c_void_p(x[index:].ctypes.data),
        )
        assert driver.cuMemcpyHtoD_v2(target, source, ctypes.c_size_t(4)) == 0

    def mark():
        _recorder.send(Kind.BEGIN, "step")
        _recorder.send(Kind.INPUT, "step", "x", View(address + (7 << 20), 1, (8,), (-(1 << 18),)))
        annotate.output_tensors("step", {"y": 2 * x})

    worker = threading.Thread(target=mark)
    worker.start()
    worker.join()


BEHAVIOURS = {
    "same_name": functools.partial(doubling, y_name="x"),
    "other_name": functools.partial(doubling, y_name="z"),
    "other_type": functools.partial(doubling, change=lambda y: y.astype(np.float64)),
    "other_shape": functools.partial(doubling, change=lambda y: y.reshape(2, 4)),
}

if __name__ == "__main__":
    behaviour = BEHAVIOURS.get(sys.argv[1]) or globals()[sys.argv[1]]
    for number in range(int(sys.argv[2]) if len(sys.argv) > 2 else 40):
        behaviour(number)
    print("finished")
