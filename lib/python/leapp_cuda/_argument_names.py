"""Tells the recorder what Python calls the arguments of Warp's kernels, for messages and for ports' names."""

from __future__ import annotations

import ctypes
import functools
from types import ModuleType
from typing import Any

from ._arrays import DTYPES, View
from ._recorder import Kind, send

#: By symbol, the names that are still to be sent. A marker before the first call would start the recording.
_pending: dict[str, str] = {}


def follow_warp_kernels(warp: ModuleType) -> None:
    """Warp asks for a kernel's mangled name before it first launches that kernel."""
    original = getattr(getattr(warp, "Kernel", None), "get_mangled_name", None)
    if original is None:
        return

    @functools.wraps(original)
    def get_mangled_name(kernel: Any) -> Any:
        name = original(kernel)
        labels = [argument.label for argument in kernel.adj.args]
        _pending[f"{name}_cuda_kernel_forward"] = ",".join(["dim", *labels])
        return name

    warp.Kernel.get_mangled_name = get_mangled_name


def send_argument_names() -> None:
    while _pending:
        symbol, names = _pending.popitem()
        text = ctypes.create_string_buffer(names.encode())
        send(Kind.ARGUMENT_NAMES, None, symbol, View(ctypes.addressof(text), DTYPES["uint8"][0], (), ()))
