"""`time_onnxruntime.py RUNTIME_LIBRARY MODEL` times a float32 model without state, from launch to sync.

The C API and ONNX Runtime's CUDA provider take turns, both called from Python, with other inputs on each
call. Nothing is timed unless they give the same bits.
"""

import ctypes
import os
import statistics
import sys
import time

import driver_memory as driver
import numpy as np
from driver_memory import Array
from onnxruntime_host import bind, open_session, without_waiting

ROUNDS, CALLS_PER_ROUND = 20, 50


def random_arrays(values, random):
    return {each.name: Array(random.standard_normal(each.shape, np.float32), "device") for each in values}


def addresses(arrays):
    return (ctypes.c_void_p * len(arrays))(*(array.address for array in arrays.values()))


def c_api_runner(library, path, input_sets, outputs, stream):
    api = ctypes.CDLL(library)
    model, session = ctypes.c_void_p(), ctypes.c_void_p()
    assert api.leapp_model_open(os.fsencode(path), 0, ctypes.byref(model)) == 0
    assert api.leapp_session_create(model, ctypes.byref(session)) == 0
    results = addresses(outputs), ctypes.c_size_t(len(outputs)), ctypes.c_void_p(stream)
    calls = [(session, addresses(inputs), ctypes.c_size_t(len(inputs)), *results) for inputs in input_sets]
    run, wait = api.leapp_session_run, ctypes.CDLL("libcuda.so.1").cuStreamSynchronize
    return lambda index: run(*calls[index]) or wait(results[-1])


def host_runner(session, input_sets, outputs, stream=None):
    """Given the session's stream, it waits for that in place of ONNX Runtime."""
    bindings = [bind(session, inputs, outputs) for inputs in input_sets]
    if stream is None:
        return lambda index: session.run_with_iobinding(bindings[index])
    options, wait, handle = (
        without_waiting(),
        ctypes.CDLL("libcuda.so.1").cuStreamSynchronize,
        ctypes.c_void_p(stream),
    )
    return lambda index: session.run_with_iobinding(bindings[index], options) or wait(handle)


def check_same_results(runners, outputs):
    for index in range(3):
        results = set()
        for run in runners.values():
            for array in outputs.values():
                array.write(np.nan)
            assert not run(index)
            values = [array.read() for array in outputs.values()]
            assert all(np.isfinite(value).all() for value in values)
            results.add(b"".join(value.tobytes() for value in values))
        assert len(results) == 1, f"the results of call {index} differ"


def median_times_us(runners):
    samples = {name: [] for name in runners}
    for _ in range(1 + ROUNDS):
        for name, run in runners.items():
            for index in range(CALLS_PER_ROUND):
                start = time.perf_counter_ns()
                run(index)
                samples[name].append(time.perf_counter_ns() - start)
    return {name: statistics.median(times[CALLS_PER_ROUND:]) / 1000 for name, times in samples.items()}


def main(library, path):
    driver.start()
    stream, random = driver.new_stream(), np.random.default_rng(0)
    session, on_stream = open_session(path, "cuda"), open_session(path, "cuda", user_compute_stream=stream)
    input_sets = [random_arrays(session.get_inputs(), random) for _ in range(CALLS_PER_ROUND)]
    outputs = random_arrays(session.get_outputs(), random)
    runners = {
        "C API": c_api_runner(library, path, input_sets, outputs, stream),
        "ONNX Runtime, IOBinding": host_runner(session, input_sets, outputs),
        "  on the caller's stream": host_runner(on_stream, input_sets, outputs, stream),
    }
    check_same_results(runners, outputs)
    times = median_times_us(runners)
    print(f"ONNX Runtime's CUDA provider, launch to sync, median of {ROUNDS * CALLS_PER_ROUND}")
    for name, median in times.items():
        print(f"{name:<26}{median:>8.1f} us{median - times['C API']:>+8.1f} us")


if __name__ == "__main__":
    main(*sys.argv[1:])
