"""Compares a model of sampling.py with eager PyTorch, in each host: `sampling_hosts.py NAME MODEL`."""

import sys

import onnxruntime
import sampling
import torch

import leapp_cuda
import leapp_cuda.torch

CALLS, SEED = 5, 1234
#: A graph that has this many nodes is uploaded in parts while its first launch runs.
PADDING = 3000

name, path = sys.argv[1:]
function, make = sampling.build(name)
inputs = {
    key: torch.as_tensor(value, dtype=getattr(value, "dtype", torch.float64)).cuda()
    for key, value in make().items()
}
plain = {key: value if value.ndim else value.item() for key, value in inputs.items()}
torch.manual_seed(SEED)
expected = [function(**plain)[0].tolist() for _ in range(CALLS)]
assert expected[0] != expected[1]

with leapp_cuda.InferenceManager(path) as model:
    traced = model.run_policy(inputs)["y0"].tolist()
    model.seed(SEED)
    assert [model.run_policy(plain)["y0"].tolist() for _ in range(CALLS)] == expected, "seeded"
    model.reset()
    assert model.run_policy(inputs)["y0"].tolist() == traced, "reset"

    graph, padding = torch.cuda.CUDAGraph(), torch.zeros(1, device="cuda")
    with torch.cuda.graph(graph):
        for _ in range(PADDING):
            padding += 1
        result = model.run_policy(inputs)["y0"]
    model.seed(SEED)
    assert [(graph.replay(), result.tolist())[1] for _ in range(CALLS)] == expected, "captured manager"

module = leapp_cuda.torch.load(path, "cuda")
state, graph = torch.tensor([SEED, 0], device="cuda"), torch.cuda.CUDAGraph()
module(**inputs, rng_in=state)
with torch.cuda.graph(graph):
    results = dict(zip(module.output_names, module(**inputs, rng_in=state)))
    state.copy_(results["rng_out"])
assert [(graph.replay(), results["y0"].tolist())[1] for _ in range(CALLS)] == expected, "captured module"

options = onnxruntime.SessionOptions()
options.register_custom_ops_library(str(leapp_cuda.onnxruntime_library()))
for provider in {"CPUExecutionProvider", "CUDAExecutionProvider"} & set(
    onnxruntime.get_available_providers()
):
    session = onnxruntime.InferenceSession(path, options, providers=[provider])
    feeds = {key: value.cpu().numpy() for key, value in inputs.items()} | {
        "rng_in": torch.tensor([SEED, 0]).numpy()
    }
    for call in range(CALLS):
        y, feeds["rng_in"] = session.run(["y0", "rng_out"], feeds)
        assert y.tolist() == expected[call], provider
print("exact")
