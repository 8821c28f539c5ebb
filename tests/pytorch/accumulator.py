"""What the tests know about their model, which takes `x` and `h_in` and gives `h_out` and `y`."""

import ctypes

import torch

COUNT = 8


def new_inputs(device="cpu"):
    return torch.randn(COUNT, device=device), torch.randn(COUNT, device=device)


def eager(x, h, gain=2):
    h = h.cpu() + x.cpu()
    return h, h * gain


def assert_exact(actual, expected):
    assert [(value.dtype, value.tolist()) for value in actual] == [
        (value.dtype, value.tolist()) for value in expected
    ]


def assert_runs(function, device="cpu", gain=2, reference=eager):
    """On three new inputs, its results are the reference's, and are on the device."""
    for _ in range(3):
        inputs = new_inputs(device)
        results = function(*inputs)
        assert_exact(results, reference(*inputs, gain))
        assert {result.device.type for result in results} == {device}


def gpu_usage():
    """The bytes in use on the whole GPU, or the number of objects that the stand-in driver holds."""
    if not torch.cuda.is_available():
        return ctypes.CDLL("libcuda.so.1").stand_in_live_objects()
    torch.cuda.synchronize()
    free, total = torch.cuda.mem_get_info()
    return total - free


class Wrapped(torch.nn.Module):
    """The model between ordinary operators."""

    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, x, h):
        h, y = self.model(-x, h_in=h)
        return h, y.relu()


def eager_wrapped(x, h, gain=2):
    h, y = eager(-x, h, gain)
    return h, y.relu()
