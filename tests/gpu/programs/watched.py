"""PyTorch programs that differ only after their kept calls.

Run as `watched.py REGION`, or as `watched.py gained SETTER LATE`, where SETTER runs before each call and LATE
is the gain from call 20 on.
"""

import sys

import torch

from leapp_cuda import annotate

torch.manual_seed(0)
CACHE = torch.randn(400, 32, device="cuda")
WEIGHTS = [torch.randn(32, 32, device="cuda") for _ in range(2)]
# What the regions use without declaring it.
HELD = {"gain": torch.ones(16, 32, device="cuda"), "mean": torch.zeros(16, 32, device="cuda")}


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


def freezing_mean(call, x):
    new = 0.9 * HELD["mean"] + 0.1 * x
    if call < 20:
        HELD["mean"] = new
    return x - new


def gained(call, x):
    return x * HELD["gain"]


def new_upload(call, late):
    HELD["gain"] = torch.tensor([[1.0 if call < 20 else late] * 32] * 16, device="cuda")


def new_full(call, late):
    HELD["gain"] = torch.full((16, 32), 1.0 if call < 20 else late, device="cuda")


def rebuilt(call, late):
    if call == 20:
        new_upload(call, late)


def filled_always(call, late):
    HELD["gain"].fill_(1.0 if call < 20 else late)


def filled_once(call, late):
    if call == 20:
        HELD["gain"].fill_(late)


if __name__ == "__main__":
    for number in range(1, 301):
        if len(sys.argv) > 2:
            globals()[sys.argv[2]](number, float(sys.argv[3]))
        x = annotate.input_tensors("step", {"x": torch.randn(16, 32, device="cuda")})
        annotate.output_tensors("step", {"y": globals()[sys.argv[1]](number, x)})
