"""Sends markers to the recorder. This mirrors <leapp/marker.h>."""

from __future__ import annotations

import contextlib
import ctypes
import enum
import functools
import os
import sys
from collections.abc import Iterator
from typing import Any

from ._arrays import View
from ._meaning import Meaning

_PATH = os.environ.get("LEAPP_RECORDER", "")

#: Whether this process runs under `leapp trace`, or beside a model under `leapp validate`.
TRACED = bool(_PATH)

#: Whether it runs under `leapp validate`. The markers must then change nothing that the program sees.
VALIDATED = TRACED and bool(os.environ.get("LEAPP_TAP_CHANNEL"))


class Kind(enum.IntEnum):
    BEGIN = 1
    END = 2
    DROP = 3
    INPUT = 4
    OUTPUT = 5
    STATE = 6
    UPDATE_STATE = 7
    BUFFER = 8
    LOGGING_BEGIN = 9
    LOGGING_END = 10
    LABEL_BEGIN = 11
    LABEL_END = 12
    WHILE = 13
    IF = 14
    END_IF = 15
    GENERATOR = 16
    ARGUMENT_NAMES = 17
    ATTRIBUTES = 18
    FINISH = 19


_Names = ctypes.POINTER(ctypes.c_char_p)


class _Meaning(ctypes.Structure):
    _fields_ = (("kind", ctypes.c_char_p), ("element_names", ctypes.POINTER(_Names)))


class _Marker(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_uint32),
        ("kind", ctypes.c_int32),
        ("region", ctypes.c_char_p),
        ("name", ctypes.c_char_p),
        ("data", ctypes.c_void_p),
        ("dtype", ctypes.c_int32),
        ("rank", ctypes.c_int32),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("meaning", ctypes.POINTER(_Meaning)),
        ("taken", ctypes.c_int32),
        ("other_side_is_empty", ctypes.c_int32),
    )


def send(
    kind: Kind,
    region: str | None = None,
    name: str | None = None,
    view: View | None = None,
    meaning: Meaning | None = None,
    taken: bool = False,
) -> None:
    marker = _Marker(
        size=ctypes.sizeof(_Marker), kind=kind, region=_encode(region), name=_encode(name), taken=taken
    )
    if view is not None:
        rank = len(view.shape)
        marker.data, marker.dtype, marker.rank = view.address, view.dtype, rank
        marker.shape = (ctypes.c_int64 * rank)(*view.shape)
        marker.strides = (ctypes.c_int64 * rank)(*view.strides)
    if meaning is not None:
        marker.meaning = ctypes.pointer(_encode_meaning(meaning))
    _entry()(ctypes.byref(marker))


def send_test(kind: Kind, name: str, taken: bool, other_side_is_empty: bool = False) -> None:
    """Says which way the host goes by the flag that it has just downloaded."""
    marker = _Marker(
        size=ctypes.sizeof(_Marker),
        kind=kind,
        name=_encode(name),
        taken=taken,
        other_side_is_empty=other_side_is_empty,
    )
    _entry()(ctypes.byref(marker))


@contextlib.contextmanager
def stretch(begin: Kind, end: Kind, region: str | None = None, label: str | None = None) -> Iterator[None]:
    send(begin, region, label)
    try:
        yield
    finally:
        send(end, region)


def flush_output() -> None:
    """Writes out what Python has buffered, ahead of a step that may end the process without notice."""
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError, OSError, ValueError):  # absent, broken or closed
            stream.flush()


def check_name(name: object) -> None:
    if not isinstance(name, str):
        raise TypeError(f"leapp: regions, ports and labels are named by strings, but got {name!r}")
    if "\0" in name:
        raise ValueError(f"leapp: the name {name!r} contains a null character")


def _encode(name: str | None) -> bytes | None:
    if name is None:
        return None
    check_name(name)
    return name.encode()


def _encode_meaning(meaning: Meaning) -> _Meaning:
    """ctypes keeps alive whatever is assigned to a structure or an array."""
    encoded = _Meaning(kind=meaning.kind.encode())
    if meaning.axes:
        axes = (_Names * len(meaning.axes))()
        for axis, names in enumerate(meaning.axes):
            if names is not None:
                ended = (ctypes.c_char_p * (len(names) + 1))(*(name.encode() for name in names))
                axes[axis] = ctypes.cast(ended, _Names)
        encoded.element_names = axes
    return encoded


@functools.cache
def _entry() -> Any:
    """Loaded at the first marker, so that a process which only imports the package is left alone."""
    try:
        entry = ctypes.CDLL(_PATH).leapp_record_marker
    except (OSError, AttributeError) as error:
        raise RuntimeError(
            f"leapp: cannot load the recorder that LEAPP_RECORDER names: {error}. "
            "Run `leapp doctor`, or unset the variable to run untraced."
        ) from error
    entry.argtypes = (ctypes.POINTER(_Marker),)
    entry.restype = None
    return entry
