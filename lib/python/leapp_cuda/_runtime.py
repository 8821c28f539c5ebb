"""<leapp/runtime.h>, through ctypes."""

from __future__ import annotations

import ctypes
import functools
import os
import weakref
from collections.abc import Callable, Mapping, Sequence
from ctypes import c_char_p, c_int, c_int32, c_int64, c_size_t, c_uint64, c_void_p
from typing import Any, NamedTuple

from . import _libraries
from ._arrays import DTYPES
from ._errors import BadInputError, CallFailedError, Error, NoGpuError

_LONGEST_PATH_BYTES = 4096  # Linux's PATH_MAX
CURRENT_DEVICE = -1
SCHEDULES = {"default": 0, "in_order": 1}
DTYPE_NAMES = {value: name for name, (value, _) in DTYPES.items()}
_ERRORS = {1: CallFailedError, 2: BadInputError, 4: NoGpuError}


class Port(NamedTuple):
    name: str
    dtype: str  #: as NumPy names it
    shape: tuple[int, ...]
    size_bytes: int
    pruned: bool


class _Port(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("dtype", c_int32),
        ("rank", c_int32),
        ("shape", ctypes.POINTER(c_int64)),
        ("size_bytes", c_uint64),
        ("pruned", c_int32),
    )


@functools.cache
def api() -> ctypes.CDLL:
    """No function declares its parameters, which would double a call's cost: pass ctypes values."""
    library = _libraries.load(_libraries.RUNTIME)
    library.leapp_last_error.restype = library.leapp_model_file_graph.restype = c_char_p
    library.leapp_model_port.restype = ctypes.POINTER(_Port)
    library.leapp_model_port_count.restype = c_size_t
    library.leapp_model_file_bundle.restype = c_void_p
    library.leapp_model_close.restype = library.leapp_session_close.restype = None
    library.leapp_model_file_close.restype = None
    return library


def check(status: int) -> None:
    if status != 0:
        message = api().leapp_last_error().decode(errors="replace")
        raise _ERRORS.get(status, Error)(f"leapp: {message}")


def encoded_path(path: str | os.PathLike[str]) -> bytes:
    """Raises BadInputError for what is no path, and for a path that C would read only in part."""
    remedy = "Write the model to a file, and give that file's path."
    try:
        encoded = os.fsencode(path)
    except TypeError:
        raise BadInputError(f"leapp: expected a path, but got a {type(path).__name__}. {remedy}") from None
    if len(encoded) > _LONGEST_PATH_BYTES or (isinstance(path, bytes) and b"\0" in encoded):
        raise BadInputError(f"leapp: expected a path, but got {len(encoded):,} bytes of data. {remedy}")
    if b"\0" in encoded:
        raise BadInputError(f"leapp: the path {path!r} contains a null character")
    return encoded


def pointers(ports: Sequence[Port], addresses: Mapping[str, int]) -> ctypes.Array[c_void_p]:
    """The array that a run takes, with null for each port that has no address."""
    return (c_void_p * len(ports))(*(addresses.get(port.name) for port in ports))


class Session:
    """A model and one session of it. It serves one thread at a time. The ports include pruned ones."""

    def __init__(self, path: str | os.PathLike[str], device: int) -> None:
        self._api, self._model, self.handle = api(), c_void_p(), c_void_p()
        self.close = weakref.finalize(self, _close, self._model, self.handle)
        self.close.atexit = False  # a daemon thread may still be in a call
        try:
            check(self._api.leapp_model_open(encoded_path(path), c_int(device), ctypes.byref(self._model)))
            check(self._api.leapp_session_create(self._model, ctypes.byref(self.handle)))
        except BaseException:
            self.close()
            raise
        self.device: int = self._api.leapp_model_device(self._model)
        self.inputs, self.outputs, self.states = map(self._ports, range(3))

    def _ports(self, role: int) -> list[Port]:
        count = self._api.leapp_model_port_count(self._model, role)
        found = [self._api.leapp_model_port(self._model, role, c_size_t(i)).contents for i in range(count)]
        return [
            Port(
                p.name.decode(), DTYPE_NAMES[p.dtype], tuple(p.shape[: p.rank]), p.size_bytes, bool(p.pruned)
            )
            for p in found
        ]

    def bind(
        self, inputs: ctypes.Array[c_void_p], outputs: ctypes.Array[c_void_p], stream: c_void_p, tune: bool
    ) -> functools.partial[Any]:
        """A function that runs a call with what these then hold, and gives its status."""
        function = self._api.leapp_session_tune if tune else self._api.leapp_session_run
        counts = c_size_t(len(inputs)), c_size_t(len(outputs))
        return functools.partial(function, self.handle, inputs, counts[0], outputs, counts[1], stream)

    def preparer(self, inputs: ctypes.Array[c_void_p], outputs: ctypes.Array[c_void_p]) -> Callable[[], int]:
        """Like `bind`, for a function that only gets the call ready."""
        arguments = self.bind(inputs, outputs, c_void_p(), tune=False).args[:-1]
        return functools.partial(self._api.leapp_session_prepare, *arguments)

    def wait(self) -> None:
        check(self._api.leapp_session_wait(self.handle))

    def set_schedule(self, name: str) -> None:
        check(self._api.leapp_session_set_schedule(self.handle, SCHEDULES[name]))

    def set_capture_events(self, enabled: bool) -> None:
        check(self._api.leapp_session_set_capture_events(self.handle, c_int(enabled)))

    def reset(self, stream: int) -> None:
        check(self._api.leapp_session_reset(self.handle, c_void_p(stream)))

    def seed(self, generator: str | None, seed: int, stream: int) -> None:
        name = c_char_p(None if generator is None else generator.encode())
        check(self._api.leapp_session_seed(self.handle, name, c_uint64(seed), c_void_p(stream)))

    def get_state(self, port: Port, address: int, stream: int) -> None:
        self._copy_state(self._api.leapp_session_get_state, port, address, stream)

    def set_state(self, port: Port, address: int, stream: int) -> None:
        self._copy_state(self._api.leapp_session_set_state, port, address, stream)

    def _copy_state(self, copy: Any, port: Port, address: int, stream: int) -> None:
        index = c_size_t(self.states.index(port))
        check(copy(self.handle, index, c_void_p(address), c_size_t(port.size_bytes), c_void_p(stream)))

    def peak_memory_bytes(self) -> int:
        peak = c_uint64()
        check(self._api.leapp_model_memory(self._model, None, ctypes.byref(peak)))
        return peak.value


def _close(model: c_void_p, session: c_void_p) -> None:
    api().leapp_session_close(session)
    api().leapp_model_close(model)
    model.value = session.value = None
