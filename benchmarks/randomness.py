"""What random numbers add to a call: `python -m benchmarks.randomness LEAPP`, with leapp_cuda importable.

Each policy is timed in three models that launch the same kernels. One is traced with a fixed seed in every
call, so its arguments are constants. One has PyTorch's generator as state. One has it too, but is exported
without the pass `generators`, so the runtime updates its launches as it does for any other scalar.
"""

from __future__ import annotations

import functools
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import torch

import leapp_cuda
from leapp_cuda import annotate

from .timing import python_timer, take_turns

#: How often each policy draws.
DRAWS = {"gaussian_actor": 1, "denoiser": 10}
#: Whether the program seeds in each call, and the passes to leave out. `fold` would remove constant draws.
COLUMNS = {"frozen": (True, "fold"), "generator": (False, "fold"), "updated": (False, "fold,generators")}


def run_program(policy: str, frozen: bool) -> None:
    torch.set_grad_enabled(False)
    net = torch.nn.Sequential(torch.nn.Linear(48, 256), torch.nn.ELU(), torch.nn.Linear(256, 48)).cuda()
    for _ in range(8):
        x = annotate.input_tensors("step", {"x": torch.randn(8, 48).cuda()})
        if frozen:
            torch.cuda.manual_seed(0)
        for _ in range(DRAWS[policy]):
            x = net(x)
            x = x + torch.randn_like(x)
        annotate.output_tensors("step", {"y": x})


def export(leapp: str, policy: str, column: str, folder: str) -> tuple[Path, subprocess.Popen[bytes]]:
    frozen, disabled = COLUMNS[column]
    model = Path(folder, f"{policy}-{column}.onnx")
    line = '"$0" -q trace -- "$1" -m benchmarks.randomness $2 $3 | "$0" -q export-onnx --disable $4 -o "$5"'
    words = [leapp, sys.executable, policy, str(frozen), disabled, str(model)]
    return model, subprocess.Popen(["bash", "-o", "pipefail", "-c", line, *words])


def time_models(models: dict[str, Path]) -> dict[str, dict[str, float]]:
    inputs = [{"x": torch.randn(8, 48, device="cuda")} for _ in range(32)]
    out = {"y": torch.empty(8, 48, device="cuda")}
    stream = torch.cuda.current_stream()
    calls: dict[str, Callable[..., object]] = {
        column: functools.partial(leapp_cuda.InferenceManager(path).run_policy, out=out)
        for column, path in models.items()
    }
    timers = {
        column: python_timer(call, inputs, lambda _: stream.synchronize()) for column, call in calls.items()
    }
    return take_turns(timers, seconds=1.5)


def main(leapp: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        exports = {
            policy: {column: export(leapp, policy, column, folder) for column in COLUMNS} for policy in DRAWS
        }
        codes = [process.wait() for each in exports.values() for _, process in each.values()]
        if any(codes):
            sys.exit("a model could not be exported")
        print(f"Median microseconds from launch to synchronisation, on {torch.cuda.get_device_name()}")
        for policy, each in exports.items():
            times = time_models({column: path for column, (path, _) in each.items()})
            print(policy, *(f"{column} {times[column]['median_us']:.1f}" for column in COLUMNS), sep=", ")


if __name__ == "__main__":
    if len(sys.argv) == 3:
        run_program(sys.argv[1], sys.argv[2] == "True")
    else:
        main(*sys.argv[1:])
