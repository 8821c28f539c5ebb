"""Finds leapp's shared libraries.

A build or installed tree has this package at PREFIX/lib/python/leapp_cuda, and pip puts the tree inside the
package, at _native. A variable that names a library is final: if its value is bad, nothing else is tried.
"""

from __future__ import annotations

import ctypes
import os
import struct
from typing import NamedTuple

_ELF_64_LITTLE_ENDIAN = b"\x7fELF\x02\x01"
_ELF_HEADER = struct.Struct("<6s10xH22xQ10xHH2x")  # magic, type, and the section table's place and size
_SHARED_OBJECT = 3


class Library(NamedTuple):
    file_name: str
    remedy: str  #: for a tree that lacks it
    variable: str | None = None  #: overrides where it is looked for
    symbol: str | None = None  #: tells it from other libraries


RUNTIME = Library("libleapp_runtime.so", "Install leapp with pip or `cmake --install`", None, "leapp_version")
ONNXRUNTIME = Library(
    "libleapp_onnxruntime.so",
    "It is built only where ONNX Runtime's headers are found: `leapp doctor` says how to get them",
    "LEAPP_WARP_ONNX_CUSTOM_OP_LIBRARY",
    "RegisterCustomOps",
)
TORCH = Library(
    "libleapp_torch.so",
    "It is built only where PyTorch is found: `leapp doctor` says how to get it",
    "LEAPP_WARP_PT2_CUSTOM_OP_LIBRARY",
    "leapp_torch_release",
)


def onnxruntime_library() -> str:
    """The path to give to ONNX Runtime's `SessionOptions.register_custom_ops_library`.

    Raises OSError if the adapter is absent or does not load.
    """
    load(ONNXRUNTIME)
    return find(ONNXRUNTIME)


def find(library: Library) -> str:
    """The absolute path of a whole shared library, which it does not load. Raises OSError."""
    path = _chosen(library)
    if path is None:
        path = _installed(library)
    fault = _fault_of(path)
    if fault is not None:
        raise _unusable(library, path, fault)
    return os.path.abspath(path)


def load(library: Library) -> ctypes.CDLL:
    """Loads it for good. Raises OSError. The PyTorch adapter loads only once torch has been imported."""
    path = find(library)
    try:
        loaded = ctypes.CDLL(path)
    except OSError as error:
        raise _unusable(library, path, f"does not load ({error})") from error
    if library.symbol is not None and not hasattr(loaded, library.symbol):
        raise _unusable(library, path, f"is another library, without {library.symbol}")
    return loaded


def _chosen(library: Library) -> str | None:
    return None if library.variable is None else os.environ.get(library.variable)


def _installed(library: Library) -> str:
    package = os.path.dirname(os.path.realpath(__file__))
    folders = [os.path.join(package, "_native", "lib"), os.path.dirname(os.path.dirname(package))]
    for folder in folders:
        path = os.path.join(folder, library.file_name)
        if os.path.lexists(path):
            return path
    override = f", or set {library.variable} to its path" if library.variable else ""
    raise FileNotFoundError(
        f"leapp: cannot find {library.file_name} in {' or '.join(folders)}. {library.remedy}{override}."
    )


def _fault_of(path: str) -> str | None:
    """The loader would crash on a file that was cut short, rather than report it."""
    if not path:
        return "is empty"
    if not os.path.exists(path):
        return "is a link to nothing" if os.path.islink(path) else "does not exist"
    if not os.path.isfile(path):
        return "is not a file"
    try:
        with open(path, "rb") as file:
            header = file.read(_ELF_HEADER.size).ljust(_ELF_HEADER.size, b"\0")
    except OSError as error:
        return f"cannot be read ({error.strerror})"
    magic, kind, table_offset, entry_bytes, entry_count = _ELF_HEADER.unpack(header)
    if magic != _ELF_64_LITTLE_ENDIAN or kind != _SHARED_OBJECT:
        return "is not a shared library"
    if os.path.getsize(path) < max(_ELF_HEADER.size, table_offset + entry_bytes * entry_count):
        return "is cut short"
    return None


def _unusable(library: Library, path: str, fault: str) -> OSError:
    chosen = _chosen(library)
    if chosen is None:
        return OSError(f"leapp: {path!r} {fault}. Install leapp again.")
    return OSError(
        f"leapp: {library.variable} is {chosen!r}, which {fault}. "
        f"Set it to the path of {library.file_name}, or unset it."
    )
