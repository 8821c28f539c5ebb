"""Times the `policy` workload from launch to synchronisation: eager, as PyTorch's CUDA graph, and in leapp.

    leapp trace -- python tests/gpu/workloads/workloads.py policy | leapp export-onnx -o policy.onnx
    python tests/gpu/benchmark.py build/lib/libleapp_runtime.so policy.onnx

All are called from Python on one stream, with another input on each call. They take turns, so that a drift in
the GPU's clock is shared. Nothing is timed unless they all give the same bits.
"""

import argparse
import ctypes
import os
import statistics
import time

import torch

from workloads.workloads import build

ROUNDS, CALLS_PER_ROUND = 10, 100


class Model:
    """A model with one output, run through <leapp/runtime.h>."""

    def __init__(self, library, path, input_count, output, stream):
        self._api = ctypes.CDLL(os.path.abspath(library))
        self._api.leapp_last_error.restype = ctypes.c_char_p
        pointer, count = ctypes.c_void_p, ctypes.c_size_t
        self._run = self._api.leapp_session_run
        self._run.argtypes = [pointer, pointer, count, pointer, count, pointer]
        model, self._session = pointer(), pointer()
        self._check(self._api.leapp_model_open(os.fsencode(path), 0, ctypes.byref(model)))
        self._check(self._api.leapp_session_create(model, ctypes.byref(self._session)))
        self._inputs = (pointer * input_count)()
        self._outputs = (pointer * 1)(output.data_ptr())
        self._output, self._stream = output, stream.cuda_stream

    def __call__(self, inputs):
        self._inputs[:] = [tensor.data_ptr() for tensor in inputs]
        self._check(self._run(self._session, self._inputs, len(inputs), self._outputs, 1, self._stream))
        return self._output

    def _check(self, status):
        if status != 0:
            raise SystemExit(self._api.leapp_last_error().decode())


def graph_runners(function, example, stream):
    """PyTorch's graph with its inputs copied in one batched call, and the same with no copies."""
    static = [tensor.clone() for tensor in example]
    for _ in range(3):
        function(*static)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        (output,) = function(*static)

    def with_copies(inputs):
        torch._foreach_copy_(static, inputs)
        graph.replay()
        return output

    return with_copies, lambda _: graph.replay()


def median_times_us(runners, inputs, stream):
    samples = {name: [] for name in runners}
    for _ in range(1 + ROUNDS):
        for name, run in runners.items():
            for values in inputs:
                start = time.perf_counter_ns()
                run(values)
                stream.synchronize()
                samples[name].append(time.perf_counter_ns() - start)
    return {name: statistics.median(times[len(inputs) :]) / 1000 for name, times in samples.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("library", help="libleapp_runtime.so")
    parser.add_argument("model", help="the model of `policy`")
    options = parser.parse_args()

    stream = torch.cuda.Stream()
    torch.cuda.set_stream(stream)
    function, makers = build("policy", seed=7)
    inputs = [[make() for make in makers] for _ in range(CALLS_PER_ROUND)]
    (example,) = function(*inputs[0])
    graph, bare_graph = graph_runners(function, inputs[0], stream)
    model = Model(options.library, options.model, len(makers), torch.empty_like(example), stream)
    for values in inputs:
        (expected,) = function(*values)
        for name, run in (("torch.cuda.CUDAGraph", graph), ("leapp", model)):
            if not torch.equal(run(values).view(torch.int32), expected.view(torch.int32)):
                raise SystemExit(f"{name} differs from eager")

    runners = {
        "eager": lambda values: function(*values),
        "torch.cuda.CUDAGraph": graph,
        "  without input copies": bare_graph,
        "leapp": model,
    }
    times = median_times_us(runners, inputs, stream)
    print(f"policy on {torch.cuda.get_device_name()}, launch to sync, median of {ROUNDS * CALLS_PER_ROUND}")
    for name, median in times.items():
        print(f"{name:<24}{median:>8.1f} us{median / times['leapp']:>7.2f} x leapp")


if __name__ == "__main__":
    main()
