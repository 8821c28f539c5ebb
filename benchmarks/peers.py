"""How each framework runs a workload without leapp. A method named after a column gives its call."""

from __future__ import annotations

import ctypes
import functools
import importlib
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from .columns import BEHIND_COMPILE, LEAPP

Arrays = Sequence[Any]
Call = Callable[[Arrays], Arrays]

WARM_UP_CALLS = 3


class Framework:
    """Arrays on the host. Its subclasses make a stream current, and all columns run on that."""

    def __init__(self, name: str, function: Callable[..., Arrays]) -> None:
        self.module: Any = importlib.import_module(name)
        self.function = function
        self.stream = ctypes.c_void_p(self.use_stream())
        self.wait_for_stream = ctypes.CDLL("libcuda.so.1").cuStreamSynchronize

    def use_stream(self) -> int:
        return 0

    def has(self, column: str) -> bool:
        return column in LEAPP or hasattr(self, column)

    def wait(self, results: Any) -> None:
        """Takes what a call gave: a list of arrays, or leapp's dict."""

    def snapshot(self, arrays: Arrays) -> Arrays:
        """Arrays that show what native code has written into these."""
        return arrays

    def address(self, array: Any) -> int:
        return int(array.ctypes.data)

    def peak_bytes(self, example: Arrays) -> int | None:
        """Weights, and the most that a call adds to them, if the framework counts that."""
        return None

    def eager(self, example: Arrays) -> Call:
        function = self.function
        return lambda inputs: function(*inputs)


class Streamed(Framework):
    def wait(self, results: Any) -> None:
        if self.wait_for_stream(self.stream) != 0:
            raise RuntimeError("the GPU's work failed")


class Torch(Streamed):
    def use_stream(self) -> int:
        self.module.cuda.synchronize()
        self.module.cuda.set_stream(self.module.cuda.Stream())
        return int(self.module.cuda.current_stream().cuda_stream)

    def address(self, array: Any) -> int:
        return int(array.data_ptr())

    def peak_bytes(self, example: Arrays) -> int | None:
        self.wait(self.function(*example))  # the first call may try several algorithms
        self.module.cuda.reset_peak_memory_stats()
        self.wait(self.function(*example))
        return int(self.module.cuda.max_memory_allocated())

    def has(self, column: str) -> bool:
        return column == BEHIND_COMPILE or super().has(column)

    @functools.cached_property
    def compiled(self) -> Callable[..., Arrays]:
        """Inductor's kernels, with no graph."""
        compiled: Callable[..., Arrays] = self.module.compile(self.function)
        return compiled

    @functools.cached_property
    def _graphed(self) -> list[Callable[..., Arrays]]:
        """A graph does not keep its function alive, and AOTInductor's function owns the weights."""
        return []

    def graph(self, example: Arrays) -> Call:
        return self._captured(self.function, example)

    def compiled_graph(self, example: Arrays) -> Call:
        return self._captured(self.compiled, example)

    def aot_inductor(self, example: Arrays) -> Call:
        """Its runner can be captured only if it is told that it has one thread."""
        inductor = importlib.import_module("torch._inductor")
        exported = self.module.export.export(self._as_module(), tuple(example))
        package = inductor.aoti_compile_and_package(exported, package_path="aot.pt2")
        return self._captured(inductor.aoti_load_package(package, run_single_threaded=True), example)

    def onnxruntime(self, example: Arrays) -> Call:
        torch, runtime = self.module, importlib.import_module("onnxruntime")
        if "CUDAExecutionProvider" not in runtime.get_available_providers():
            raise RuntimeError("this ONNX Runtime has no CUDA provider")
        static = [tensor.clone() for tensor in example]
        results = [
            torch.empty_like(tensor, memory_format=torch.contiguous_format)
            for tensor in self.function(*static)
        ]
        exported = torch.onnx.export(self._as_module(), tuple(static), "peer.onnx", dynamo=True).model.graph
        settings = {"enable_cuda_graph": "1", "user_compute_stream": str(self.stream.value)}
        session = runtime.InferenceSession("peer.onnx", providers=[("CUDAExecutionProvider", settings)])
        binding, options = session.io_binding(), runtime.RunOptions()
        options.add_run_config_entry("disable_synchronize_execution_providers", "1")
        # Without this entry, run_with_iobinding (1.30 to 1.32) throws and catches a C++ exception per call.
        options.add_run_config_entry("gpu_graph_id", "1")
        for bind, ports, tensors in (
            (binding.bind_input, exported.inputs, static),
            (binding.bind_output, exported.outputs, results),
        ):
            for port, tensor in zip(ports, tensors):
                bind(port.name, "cuda", 0, int(port.dtype), tuple(tensor.shape), tensor.data_ptr())

        def call(values: Arrays) -> Arrays:
            torch._foreach_copy_(static, values)
            session.run_with_iobinding(binding, options)
            return results

        return call

    def _as_module(self) -> Any:
        """Exporters take a module, and look for weights among its children."""
        nn, function = self.module.nn, self.function
        module = type("Workload", (nn.Module,), {"forward": lambda _, *inputs: tuple(function(*inputs))})()
        for name, value in inspect.getclosurevars(function).nonlocals.items():
            if isinstance(value, nn.Module):
                module.add_module(name, value)
        return module.eval()

    def _captured(self, function: Callable[..., Arrays], example: Arrays) -> Call:
        torch = self.module
        static = [tensor.clone() for tensor in example]
        for _ in range(WARM_UP_CALLS):
            function(*static)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
            results = function(*static)
        self._graphed.append(function)
        copy, replay = torch._foreach_copy_, graph.replay

        def call(inputs: Arrays) -> Arrays:
            copy(static, inputs)
            replay()
            return results

        return call

    def compile(self, example: Arrays) -> Call:
        compiled = self.module.compile(self.function, mode="reduce-overhead")
        return lambda inputs: compiled(*inputs)


class Warp(Streamed):
    def use_stream(self) -> int:
        return int(self.module.get_stream().cuda_stream)

    def address(self, array: Any) -> int:
        return int(array.ptr)

    def _capture(self, example: Arrays, **options: bool) -> tuple[Any, Arrays, Arrays]:
        static = [self.module.clone(array) for array in example]
        with self.module.ScopedCapture(**options) as capture:
            results = self.function(*static)
        return capture.graph, static, results

    def graph(self, example: Arrays) -> Call:
        graph, static, results = self._capture(example)
        copy, launch = self.module.copy, self.module.capture_launch

        def call(inputs: Arrays) -> Arrays:
            for target, source in zip(static, inputs):
                copy(target, source)
            launch(graph)
            return results

        return call

    def capture_load(self, example: Arrays) -> Call:
        warp = self.module
        captured, static, made = self._capture(example, apic=True)
        named = {f"x{index}": array for index, array in enumerate(static)}
        warp.capture_save(captured, "captured", named, {f"y{i}": array for i, array in enumerate(made)})
        graph, results = warp.capture_load("captured"), [warp.empty_like(array) for array in made]
        outputs = [(f"y{index}", array) for index, array in enumerate(results)]

        def call(inputs: Arrays) -> Arrays:
            for name, array in zip(named, inputs):
                graph.set_param(name, array)
            warp.capture_launch(graph)
            for name, array in outputs:
                graph.get_param(name, array)
            return results

        return call


class Cupy(Streamed):
    def use_stream(self) -> int:
        self.module.cuda.Device().synchronize()
        self._stream = self.module.cuda.Stream(non_blocking=True)
        self._stream.use()
        return int(self._stream.ptr)

    def address(self, array: Any) -> int:
        return int(array.data.ptr)

    def graph(self, example: Arrays) -> Call:
        cuda, stream = self.module.cuda, self._stream
        static = [array.copy() for array in example]
        self._graph_pool = cuda.MemoryPool()  # so that no other array gets the memory of its temporaries
        with cuda.using_allocator(self._graph_pool.malloc):
            self.wait(self.function(*static))
            stream.begin_capture()
            results: Arrays = self.function(*static)
            graph = stream.end_capture()

        def call(inputs: Arrays) -> Arrays:
            for target, source in zip(static, inputs):
                target.data.copy_from_device_async(source.data, source.nbytes, stream)
            graph.launch(stream)
            return results

        return call


class Jax(Framework):
    def use_stream(self) -> int:
        return 2  # JAX shows none, so the C API runs on this thread's default stream

    def wait(self, results: Any) -> None:
        for array in results.values() if isinstance(results, dict) else results:
            array.block_until_ready()

    def has(self, column: str) -> bool:
        return column != "tuned_out" and super().has(column)  # its arrays cannot be written

    def snapshot(self, arrays: Arrays) -> Arrays:
        return [array.copy() for array in arrays]  # JAX remembers what it has downloaded

    def address(self, array: Any) -> int:
        return int(array.block_until_ready().unsafe_buffer_pointer())

    def graph(self, example: Arrays) -> Call:
        """XLA makes a command buffer, which is a CUDA graph, only of longer programs unless it is told to."""
        jit = functools.partial(self.module.jit, compiler_options={"xla_gpu_graph_min_graph_size": 1})
        compiled = jit(self.function)
        return lambda inputs: compiled(*inputs)


def framework_of(array: Any, function: Callable[..., Arrays]) -> Framework:
    name = type(array).__module__.partition(".")[0].removesuffix("lib")  # JAX's arrays come from jaxlib
    kinds = {"torch": Torch, "warp": Warp, "cupy": Cupy, "jax": Jax}
    return kinds.get(name, Framework)(name, function)
