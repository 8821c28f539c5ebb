"""`managed.py MODEL FRAMEWORK` runs each check named after that framework, with the model of mixer.cu."""

import contextlib
import importlib
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
from mixer import SHAPE, Mixer

from leapp_cuda import DeviceArray, InferenceManager

STEPS = 6


class Trial:
    def __init__(self):
        self.manager, self.mixer = InferenceManager(sys.argv[1]), Mixer()

    def follow(self, upload, download, kind, call=None):
        """Queues several calls, and only then looks at their results."""
        pending = []
        for _ in range(STEPS):
            values = self.mixer.draw()
            outputs = (call or self.manager)({name: upload(value) for name, value in values.items()})
            assert all(isinstance(output, kind) for output in outputs.values()), outputs
            pending.append((outputs, self.mixer.step(values)))
        for step, (outputs, expected) in enumerate(pending):
            compare(outputs, download, expected, f"step {step}")

    def replay(self, fill, launch, outputs, download):
        """Of a graph that holds one call."""
        for step in range(STEPS):
            values = self.mixer.draw()
            fill(values)
            launch()
            compare(outputs, download, self.mixer.step(values), f"replay {step}")


def compare(outputs, download, expected, when):
    for name, value in expected.items():
        np.testing.assert_array_equal(download(outputs[name]), value, f"{name} in {when}", strict=True)


def check_numpy_layouts_state_and_tuning(np, trial):
    for upload in (np.copy, np.asfortranarray, lambda value: value.astype(">i4")):
        trial.follow(upload, np.asarray, np.ndarray)
    ordered = InferenceManager(sys.argv[1], schedule="in_order", device="cuda:0")
    ordered.set_state(trial.manager.get_state())
    trial.follow(np.copy, np.asarray, np.ndarray, ordered)
    trial.manager.tune(trial.manager.get_mock_input())
    trial.mixer = Mixer()
    trial.follow(np.copy, np.asarray, np.ndarray)


def from_torch(tensor):
    return tensor.cpu().numpy()


def late_in_torch(torch, value, device="cuda"):
    """A tensor that gets its values only after the current stream has idled for a while."""
    source = torch.from_numpy(value).cuda()
    target = torch.zeros(SHAPE, dtype=torch.int32, device=device, pin_memory=device == "cpu")
    torch.cuda._sleep(2_000_000)
    return target.copy_(source, non_blocking=True)


def check_torch_streams_and_layouts(torch, trial):
    for stream in (torch.cuda.default_stream(), torch.cuda.Stream(), torch.cuda.Stream()):
        with torch.cuda.stream(stream):
            trial.follow(lambda value: late_in_torch(torch, value), from_torch, torch.Tensor)
            trial.follow(lambda value: late_in_torch(torch, value).T.contiguous().T, from_torch, torch.Tensor)
    state = trial.manager.get_state("torch")["h"]
    assert state.is_cuda and (from_torch(state) == trial.mixer.h.view(np.int32)).all()


def check_torch_on_the_host(torch, trial):
    with torch.cuda.stream(torch.cuda.Stream()):
        trial.follow(lambda value: late_in_torch(torch, value, "cpu"), torch.Tensor.numpy, torch.Tensor)
    trial.follow(torch.from_numpy, torch.Tensor.numpy, torch.Tensor)


def check_torch_results_outlive_the_manager(torch, trial):
    inputs, y = trial.manager.get_mock_input("torch"), torch.empty(SHAPE, dtype=torch.int32, device="cuda")
    outputs = trial.manager(inputs, out={"y": y})
    trial.manager.close()
    assert outputs["y"] is y and outputs["z"].is_cuda
    compare(outputs, from_torch, trial.mixer.step({n: from_torch(x) for n, x in inputs.items()}), "the call")


def check_torch_capture(torch, trial):
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    with torch.cuda.stream(stream):
        trial.follow(lambda value: torch.from_numpy(value).cuda(), from_torch, torch.Tensor)
        static = trial.manager.get_mock_input("torch")
    with torch.cuda.graph(graph, stream=stream):
        outputs = trial.manager(static)

    def fill(values):
        for name, value in values.items():
            static[name].copy_(torch.from_numpy(value))

    trial.replay(fill, graph.replay, outputs, from_torch)
    trial.follow(lambda value: torch.from_numpy(value).cuda(), from_torch, torch.Tensor)


def check_torch_threads_share_a_manager(torch, trial):
    same = trial.mixer.draw()

    def work(_):
        with torch.cuda.stream(torch.cuda.Stream()):
            inputs = {name: torch.from_numpy(value).cuda() for name, value in same.items()}
            return from_torch(torch.stack([trial.manager(inputs)["z"] for _ in range(25)]))

    with ThreadPoolExecutor(8) as pool:
        found = [z.tobytes() for results in pool.map(work, range(8)) for z in results]
    assert sorted(found) == sorted(trial.mixer.step(same)["z"].tobytes() for _ in range(200))


def check_warp_streams_and_layouts(warp, trial):
    def spaced(value):
        return warp.array(np.repeat(value, 2, axis=0))[::2]

    for stream in (warp.get_stream(), warp.Stream()):
        with warp.ScopedStream(stream):
            trial.follow(lambda value: warp.array(value, dtype=warp.vec4i), warp.array.numpy, warp.array)
            trial.follow(spaced, warp.array.numpy, warp.array)
    trial.follow(lambda value: warp.array(value, device="cpu", pinned=True), warp.array.numpy, warp.array)


def check_warp_reuses_only_dropped_results(warp, trial):
    values = trial.mixer.draw()
    inputs = {name: warp.array(value) for name, value in values.items()}
    steps = [(trial.manager(inputs), trial.mixer.step(values))[: 2 * (step % 3 == 0)] for step in range(20)]
    for outputs, expected in filter(None, steps):
        compare(outputs, warp.array.numpy, expected, "a step that was kept")


def check_warp_capture(warp, trial):
    static = trial.manager.get_mock_input("warp")
    for out in ({name: warp.empty(SHAPE, dtype=int) for name in "yz"}, None):
        with warp.ScopedCapture() as capture:
            outputs = trial.manager(static, out=out)
        trial.replay(
            lambda values: [static[name].assign(value) for name, value in values.items()],
            lambda capture=capture: warp.capture_launch(capture.graph),
            outputs,
            warp.array.numpy,
        )


def check_warp_capture_in_a_branch(warp, trial):
    trial.manager = InferenceManager(sys.argv[1], capture_events=False)
    static, taken = trial.manager.get_mock_input("warp"), warp.ones(1, dtype=int)
    out = {name: warp.empty(SHAPE, dtype=int) for name in "yz"}
    with warp.ScopedCapture() as capture:
        warp.capture_if(taken, lambda: trial.manager(static, out=out))
    trial.replay(
        lambda values: [static[name].assign(value) for name, value in values.items()],
        lambda: warp.capture_launch(capture.graph),
        out,
        warp.array.numpy,
    )


def check_cupy_streams_and_layouts(cupy, trial):
    for stream in (contextlib.nullcontext(), cupy.cuda.Stream(non_blocking=True)):
        with stream:
            trial.follow(cupy.asarray, cupy.asnumpy, cupy.ndarray)
            trial.follow(lambda value: cupy.asarray(np.asfortranarray(value)), cupy.asnumpy, cupy.ndarray)


def check_cupy_as_an_unknown_framework(cupy, trial):
    def by_interface(value):
        array = cupy.asarray(value)
        return SimpleNamespace(__cuda_array_interface__=array.__cuda_array_interface__, array=array)

    def by_dlpack(value):
        array = cupy.asarray(value)
        return SimpleNamespace(__dlpack__=array.__dlpack__, __dlpack_device__=array.__dlpack_device__)

    with cupy.cuda.Stream(non_blocking=True):
        for wrap, take in ((by_interface, cupy.asarray), (by_dlpack, cupy.from_dlpack)):
            for order in "CF":
                trial.follow(
                    lambda value, wrap=wrap, order=order: wrap(value.copy(order)),
                    lambda result, take=take: take(result).get(),
                    DeviceArray,
                )


def check_cupy_mixed_with_torch_and_numpy(cupy, trial):
    torch = importlib.import_module("torch")
    for first in (cupy.asarray, np.copy):

        def call(values, first=first):
            return trial.manager({"a": first(values["a"]), "b": late_in_torch(torch, values["b"])})

        kind, download = (torch.Tensor, from_torch) if first is np.copy else (cupy.ndarray, cupy.asnumpy)
        with cupy.cuda.Stream(non_blocking=True), torch.cuda.stream(torch.cuda.Stream()):
            trial.follow(np.copy, download, kind, call)


def check_jax_arrays(jax, trial):
    def on_gpu(result):
        assert result.device.platform == "gpu"
        return np.asarray(result + 0)

    for _ in range(4):
        trial.follow(lambda value: jax.numpy.asarray(value - 1) + 1, on_gpu, jax.Array)
    assert not on_gpu(trial.manager.get_mock_input("jax")["a"]).any()


def main(framework):
    module, failures = importlib.import_module(framework), 0
    checks = [check for name, check in globals().items() if name.startswith(f"check_{framework}_")]
    for check in checks:
        try:
            check(module, Trial())
        except Exception:
            failures += 1
            traceback.print_exc(limit=-4)
            print(f"{check.__name__} failed", file=sys.stderr)
    return 1 if failures or not checks else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[2]))
