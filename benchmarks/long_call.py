"""What streaming costs a long call: `python -m benchmarks.long_call LEAPP`, with leapp_cuda importable.

The call is an unrolled rollout of very short kernels, in which the host's updates matter most. One model
of it is timed as a single graph and as a streamed call, beside PyTorch's own graph.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import torch

import leapp_cuda
from leapp_cuda import annotate

from .timing import python_timer, take_turns

STEPS = 1000
#: The value of LEAPP_MOST_GRAPH_NODES for each of leapp's columns.
COLUMNS = {"one graph": "1000000", "streamed": "0"}

Call = Callable[[torch.Tensor], torch.Tensor]


def roll_out(angle: torch.Tensor) -> torch.Tensor:
    speed = angle.cos()
    for _ in range(STEPS):
        speed = 0.99 * speed - 0.01 * angle.sin()
        angle = angle + 0.01 * speed
    return angle


def run_program() -> None:
    for _ in range(4):
        x = annotate.input_tensors("step", {"x": torch.randn(32).cuda()})
        annotate.output_tensors("step", {"y": roll_out(x)})


def own_graph(example: torch.Tensor) -> Call:
    graph, static = torch.cuda.CUDAGraph(), example.clone()
    roll_out(static)
    with torch.cuda.graph(graph):
        result = roll_out(static)

    def call(x: torch.Tensor) -> torch.Tensor:
        static.copy_(x)
        graph.replay()
        return result

    return call


def model_call(model: Path, most_nodes: str, example: torch.Tensor) -> Call:
    """The runtime reads the variable when it builds the graph, in the first call."""
    os.environ["LEAPP_MOST_GRAPH_NODES"] = most_nodes
    manager, out = leapp_cuda.InferenceManager(model), {"y": torch.empty_like(example)}

    def call(x: torch.Tensor) -> torch.Tensor:
        manager.run_policy({"x": x}, out=out)
        return out["y"]

    call(example)
    return call


def main(leapp: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "rollout.onnx")
        line = '"$0" -q trace --calls 2 -- "$1" -m benchmarks.long_call | "$0" -q export-onnx -o "$2"'
        subprocess.run(["bash", "-o", "pipefail", "-c", line, leapp, sys.executable, model], check=True)
        inputs = [torch.randn(32, device="cuda") for _ in range(32)]
        calls = {"PyTorch's graph": own_graph(inputs[0])}
        calls |= {column: model_call(model, most, inputs[0]) for column, most in COLUMNS.items()}
        for column, call in calls.items():
            if not all(torch.equal(call(x), roll_out(x)) for x in inputs[:3]):
                sys.exit(f"'{column}' does not give eager's bits")
        stream = torch.cuda.current_stream()
        timers = {
            name: python_timer(call, inputs, lambda _: stream.synchronize()) for name, call in calls.items()
        }
        print(f"Median microseconds from launch to synchronisation, on {torch.cuda.get_device_name()}")
        for column, times in take_turns(timers, seconds=1.5).items():
            print(f"{column}: {times['median_us']:.0f}; the call returned after {times['return_us']:.0f}")


if __name__ == "__main__":
    if len(sys.argv) == 1:
        run_program()
    else:
        main(*sys.argv[1:])
