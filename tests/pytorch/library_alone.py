"""library_alone.py LIBRARY NODES: the adapter with nothing to tell it of freed bundles.

The operator is defined first, as importing NVIDIA's LEAPP does.
"""

import ctypes
import sys

import torch
from accumulator import assert_runs, gpu_usage

SCHEMA = "(Tensor[] inputs, str runtime_metadata, Tensor bundle) -> Tensor[]"

torch.library.define("leapp::warp_runner", SCHEMA)
torch.library.register_fake("leapp::warp_runner", lambda *arguments: [])
torch.ops.load_library(sys.argv[1])
release = ctypes.CDLL(sys.argv[1]).leapp_torch_release
nodes = torch.load(sys.argv[2])
device = nodes[2][1].device.type


def check(gain, bundle):
    assert_runs(lambda *inputs: torch.ops.leapp.warp_runner(inputs, nodes[gain][0], bundle), device, gain)


memory = torch.empty_like(nodes[2][1])
for gain in (2, -2, 2):
    check(gain, torch.from_dlpack(memory.copy_(nodes[gain][1])))
assert release() == 1

copies = [(gain, nodes[gain][1].clone()) for gain in [2, -2] * 12]
for copy in copies:
    check(*copy)
before = gpu_usage()
for copy in copies:
    check(*copy)
assert torch.cuda.is_available() or gpu_usage() == before  # other tests share a real GPU
assert release() == 16

import leapp_cuda.torch  # noqa: E402

check(2, nodes[2][1].clone())
assert leapp_cuda.torch.release() == 0
