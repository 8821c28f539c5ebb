"""Tells which framework an array belongs to, and where it is."""

from __future__ import annotations

from typing import Any

from . import _exchange
from ._arrays import UnsupportedError, is_instance
from ._errors import BadInputError
from ._frameworks import Cupy, Framework, Jax, Numpy, Other, Torch, Warp

KNOWN: dict[str, type[Framework]] = {kind.module_name: kind for kind in (Numpy, Torch, Warp, Cupy, Jax)}


class Frameworks:
    """Those that one model has met."""

    def __init__(self, device: int) -> None:
        self.device = device
        self._met: dict[tuple[type[Framework], bool], Framework] = {}

    def named(self, name: str) -> Framework:
        """Its arrays are on the GPU, but for NumPy's."""
        if name not in KNOWN:
            raise BadInputError(f"leapp: the framework must be one of {', '.join(KNOWN)}, but is {name!r}")
        return self._get(KNOWN[name], name != "numpy")

    def of(self, value: Any) -> tuple[Framework, Any]:
        """The value's framework, and the value as that takes it. Raises UnsupportedError."""
        if is_instance(value, "numpy", "generic"):
            value = value[...]
        kind = next((k for k in KNOWN.values() if is_instance(value, k.module_name, k.class_name)), Other)
        if kind is not Other:
            device = kind.device_of(value)
        elif _exchange.can_borrow(value):
            value = _exchange.borrow(value, self.device)
            device = value.device
        else:
            raise UnsupportedError(
                f"it is of type {type(value).__name__}; "
                "pass a NumPy array, or one with DLPack or the CUDA array interface"
            )
        if device not in (None, self.device):
            raise UnsupportedError(f"it is on GPU {device}; pass it on GPU {self.device} or on the host")
        return self._get(kind, device is not None), value

    def _get(self, kind: type[Framework], on_gpu: bool) -> Framework:
        if (kind, on_gpu) not in self._met:
            self._met[kind, on_gpu] = kind(self.device, on_gpu)
        return self._met[kind, on_gpu]
