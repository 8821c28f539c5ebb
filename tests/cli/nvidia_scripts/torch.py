"""The few members of PyTorch that decide where a script runs. Its GPU tensors are the stand-in Warp's."""

import random
from types import SimpleNamespace

import warp

_random = random.Random()
_default = SimpleNamespace(type="cpu")

default_generator = SimpleNamespace(manual_seed=_random.seed)
cuda = SimpleNamespace(manual_seed_all=lambda seed: None, is_initialized=lambda: False)


class Tensor:
    device = SimpleNamespace(type="cpu")


def set_default_device(device):
    _default.type = device


def rand(device=None):
    return Tensor() if (device or _default.type) == "cpu" else warp.array(_random.random())
