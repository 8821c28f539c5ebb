"""Ends, refuses or restarts the script's process, and makes its runs repeat one another."""

from __future__ import annotations

import ctypes
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import NoReturn

from .._arrays import DTYPES, View
from .._recorder import Kind, flush_output, send

_RESTARTED = "LEAPP_NVIDIA_ON_GPU"
_REFUSED = 3  # leapp's exit code


def say(message: str) -> None:
    print(f"leapp: {message}", file=sys.stderr)


def send_text(kind: Kind, region: str | None, name: str | None, text: str, taken: bool = False) -> None:
    held = ctypes.create_string_buffer(text.encode())
    send(kind, region, name, View(ctypes.addressof(held), DTYPES["uint8"][0], (), ()), taken=taken)


def finish() -> NoReturn:
    """The recorder ends the process in the marker. Under `leapp validate` the marker returns."""
    flush_output()
    send(Kind.FINISH)
    os._exit(0)


def refuse(cause: str, remedy: str) -> NoReturn:
    """It raises no exception, because the script might catch that and go on."""
    flush_output()
    send_text(Kind.FINISH, None, cause, remedy)
    say(f"{cause}; {remedy}")
    flush_output()
    os._exit(_REFUSED)


def prepare_torch(torch: ModuleType) -> None:
    """A script that makes up its weights must make up the same ones when a model is validated against it."""
    torch.default_generator.manual_seed(0)
    torch.cuda.manual_seed_all(0)  # which waits until the script itself starts CUDA
    if has_restarted():
        torch.set_default_device("cuda")


def has_restarted() -> bool:
    return _RESTARTED in os.environ


def restart_on_gpu() -> NoReturn:
    """The script has made its weights by now, so only a new start can put them on the GPU."""
    say("the script uses PyTorch on the CPU, so it is started again with CUDA as PyTorch's default device")
    flush_output()
    os.chdir(_FIRST_FOLDER)
    words = Path("/proc/self/cmdline").read_bytes().split(b"\0")[:-1]
    os.execve(sys.executable, words, _FIRST_ENVIRONMENT | {_RESTARTED: "1"})


_FIRST_FOLDER = os.getcwd()
_FIRST_ENVIRONMENT = dict(os.environ)
