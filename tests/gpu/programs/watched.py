"""PyTorch programs that differ only after their kept calls. Run as `watched.py NAME`."""

import sys

import torch

from leapp_cuda import annotate

torch.manual_seed(0)
CACHE = torch.randn(400, 32, device="cuda")
WEIGHTS = [torch.randn(32, 32, device="cuda") for _ in range(2)]


def host_flag_at_call_20(call, x):
    return x.tanh() if call >= 20 else x.sin()


def sliding_cache(call, x):
    start = max(call - 19, 0)
    return x + CACHE[start : start + 16]


def other_weights(call, x):
    return x @ WEIGHTS[call >= 20]


def logs_every_hundredth(call, x):
    y = (x @ WEIGHTS[0]).relu()
    if call % 100 == 0:
        print(y.mean().item())
    return y - y.mean()


if __name__ == "__main__":
    for number in range(1, 301):
        x = annotate.input_tensors("step", {"x": torch.randn(16, 32, device="cuda")})
        annotate.output_tensors("step", {"y": globals()[sys.argv[1]](number, x)})
