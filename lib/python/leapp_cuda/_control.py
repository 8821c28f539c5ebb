"""Tells the recorder where the host steers a loop or a branch by a flag on the GPU."""

from __future__ import annotations

import collections
import functools
import math
import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from ._arrays import DTYPES, is_instance
from ._ports import find_ports
from ._recorder import TRACED, VALIDATED, Kind, send, send_test

#: Only `leapp trace` needs to know. Under `leapp validate` the program's calls are compared as wholes.
RECORDED = TRACED and not VALIDATED

_FLOATS = {code for name, (code, _) in DTYPES.items() if "float" in name}


def caller() -> str:
    """The line that called the function which calls this one, as in "policy.py:12"."""
    frame = sys._getframe(2)
    return f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}".encode(errors="replace").decode()


def download(flag: Any, name: str) -> bool:
    """Whether the flag is set. While traced, it raises TypeError for what a model could not test."""
    if RECORDED:
        views = [port.view for port in find_ports(name, {"flag": flag})]
        if len(views) != 1 or math.prod(views[0].shape) != 1 or views[0].dtype in _FLOATS:
            raise TypeError(
                f"leapp: the flag of {name!r} must be an array of one integer or bool; "
                "compare on the GPU, and pass the result"
            )
    return bool(flag.numpy().item() if is_instance(flag, "warp", "array") else flag)


def follow_warp(warp: ModuleType) -> None:
    """Wraps `capture_while` and `capture_if`, which branch in Python outside a capture."""
    for name, wrap in (("capture_while", _marked_while), ("capture_if", _marked_if)):
        original = getattr(warp, name, None)
        if original is not None:
            setattr(warp, name, functools.wraps(original)(wrap(warp, original)))


def _host_steers(warp: Any, condition: Any, stream: Any, *bodies: Any) -> bool:
    """False too for arguments that Warp will refuse in its own words."""
    return (
        isinstance(condition, warp.array)
        and condition.device.is_cuda
        and not (stream or condition.device.stream).is_capturing
        and all(callable(body) or isinstance(body, warp.Graph) for body in bodies)
    )


def _marked_body(warp: Any, body: Any, stream: Any, mark: Callable[[], None]) -> Callable[..., None]:
    """Warp calls a body directly after the download that chose it, which is where the marker belongs."""

    def run(**kwargs: Any) -> None:
        mark()
        if callable(body):
            body(**kwargs)
        elif body is not None:
            warp.capture_launch(body, stream=stream)

    return run


def _marked_while(warp: Any, original: Callable[..., None]) -> Callable[..., None]:
    running: collections.Counter[str] = collections.Counter()

    def capture_while(condition: Any, while_body: Any, stream: Any = None, **kwargs: Any) -> None:
        if not _host_steers(warp, condition, stream, while_body):
            return original(condition, while_body, stream, **kwargs)
        line = caller()
        # A solver may run inside its own loop, as its preconditioner.
        name = f"{line}, inside itself {running[line]} deep" if running[line] else line
        trip = _marked_body(warp, while_body, stream, lambda: send_test(Kind.WHILE, name, True))
        running[line] += 1
        try:
            original(condition, trip, stream, **kwargs)
        finally:
            running[line] -= 1
        return send_test(Kind.WHILE, name, False)

    return capture_while


def _marked_if(warp: Any, original: Callable[..., None]) -> Callable[..., None]:
    def capture_if(
        condition: Any, on_true: Any = None, on_false: Any = None, stream: Any = None, **kwargs: Any
    ) -> None:
        bodies = [body for body in (on_true, on_false) if body is not None]
        if not bodies or not _host_steers(warp, condition, stream, *bodies):
            return original(condition, on_true, on_false, stream, **kwargs)
        name = caller()
        first = _marked_body(warp, on_true, stream, lambda: send_test(Kind.IF, name, True, on_false is None))
        second = _marked_body(
            warp, on_false, stream, lambda: send_test(Kind.IF, name, False, on_true is None)
        )
        original(condition, first, second, stream, **kwargs)
        return send(Kind.END_IF)

    return capture_if
