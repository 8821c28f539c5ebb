"""Checks the caller's arrays against ports, and orders the runtime's work with their frameworks'."""

from __future__ import annotations

import contextlib
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from . import _driver
from ._arrays import DTYPES, UnsupportedError, View, dense_strides, is_number
from ._errors import BadInputError
from ._frameworks import Framework, Warp, numpy_dtype
from ._recognition import Frameworks
from ._runtime import DTYPE_NAMES, Port, Session


class Operand(NamedTuple):
    framework: Framework
    array: Any  #: the caller's or a dense copy, which keeps `address` valid
    address: int


def check_names(noun: str, ports: Sequence[Port], given: object, complete: bool) -> None:
    """Pruned ports may be named or not."""
    if not isinstance(given, Mapping):
        raise BadInputError(f"leapp: {noun}s are given as a dict by name, not as a {type(given).__name__}")
    expected = [port.name for port in ports if not port.pruned]
    known = {port.name for port in ports}
    faults = [f"the {noun} {name!r} is missing" for name in expected if complete and name not in given]
    faults += [f"there is no {noun} {name!r}" for name in given if name not in known]
    if faults:
        raise BadInputError(f"leapp: {', and '.join(faults)}. Expected {expected}, but got {list(given)}.")


def by_state_name(states: Sequence[Port], given: Mapping[str, Any]) -> Mapping[str, Any]:
    """Renames the keys that follow a model's file of initial values, where the state `h` is "region/h_in"."""
    if not isinstance(given, Mapping):
        return given
    known = {port.name for port in states}
    renamed: dict[str, Any] = {}
    for key, value in given.items():
        name = key
        if isinstance(key, str) and key not in known and (tensor := re.fullmatch(r"(?s)(.+)_in(_\d+)?", key)):
            # A model with one region leaves that region's name, which may have slashes, out of its ports'.
            parts = tensor[1].split("/")
            endings = ("/".join(parts[start:]) for start in range(len(parts)))
            name = next((ending for ending in endings if ending in known), key)
        if name in renamed:
            raise BadInputError(f"leapp: the state {name!r} is given twice, in {list(given)}. Give it once.")
        renamed[name] = value
    return renamed


def take(
    frameworks: Frameworks, noun: str, ports: Iterable[Port], given: Mapping[str, Any], written: bool = False
) -> dict[str, Operand]:
    """An operand for each port that is given and was not pruned."""
    operands = {}
    for port in (port for port in ports if port.name in given and not port.pruned):
        try:
            operands[port.name] = _operand(frameworks, port, given[port.name], written)
        except UnsupportedError as error:
            expected = f"{port.dtype}{list(port.shape)}"
            raise BadInputError(f"leapp: the {noun} {port.name!r} must be {expected}, but {error}") from None
    return operands


def _operand(frameworks: Frameworks, port: Port, value: Any, written: bool) -> Operand:
    if is_number(value) and not written:
        value = _array_of_number(port, value)
    framework, array = frameworks.of(value)
    dense = framework.dense(array)
    view = framework.view(dense)
    is_warp_scalar = isinstance(framework, Warp) and (port.shape, view.shape) == ((), (1,))
    if DTYPE_NAMES[view.dtype] != port.dtype or (view.shape != port.shape and not is_warp_scalar):
        converts = DTYPE_NAMES[view.dtype] != port.dtype and not written
        remedy = f"; {_conversion(array, port.dtype)}" if converts else ""
        raise UnsupportedError(f"it is {DTYPE_NAMES[view.dtype]}{list(view.shape)}{remedy}")
    if written and (dense is not array or not _is_dense(view) or not framework.is_writable(array)):
        raise UnsupportedError("it is strided or read-only; pass a dense array that can be written")
    if _is_dense(view):
        return Operand(framework, dense, view.address)
    gathered = _gathered(framework, view)
    return Operand(framework, gathered, gathered.ctypes.data)


def _conversion(array: Any, dtype: str) -> str:
    if hasattr(array, "astype"):
        return f"convert it with .astype({dtype!r})"
    if type(array).__module__.partition(".")[0] == "torch":
        return f"convert it with .to(torch.{dtype})"
    return f"convert it to {dtype}"


def _array_of_number(port: Port, value: Any) -> Any:
    import numpy

    if math.prod(port.shape) != 1:
        raise UnsupportedError("it is a single number")
    dtype = numpy_dtype(port.dtype)
    if "float" not in port.dtype:
        least, most = (0, 1) if port.dtype == "bool" else (numpy.iinfo(dtype).min, numpy.iinfo(dtype).max)
        if not (least <= value <= most and value == int(value)):
            raise UnsupportedError(f"that type cannot hold {value!r}")
    return numpy.full(port.shape, value, dtype)


def _is_dense(view: View) -> bool:
    expected = dense_strides(view.shape)
    return 0 in view.shape or all(n == 1 or a == b for n, a, b in zip(view.shape, view.strides, expected))


def _gathered(framework: Framework, view: View) -> Any:
    """A dense copy on the host, for a framework that cannot be asked for one."""
    import numpy

    size_bytes = DTYPES[DTYPE_NAMES[view.dtype]][1]
    strides = [stride * size_bytes for stride in view.strides]
    reaches = [(extent - 1) * stride for extent, stride in zip(view.shape, strides)]
    below = sum(-reach for reach in reaches if reach < 0)
    span = numpy.empty(sum(map(abs, reaches)) + size_bytes, numpy.uint8)
    _driver.copy(framework.device, span.ctypes.data, view.address - below, span.size, framework.stream())
    strided = numpy.ndarray(view.shape, f"u{size_bytes}", span, below, strides)
    return strided.reshape(math.prod(view.shape)).copy()


def leader(operands: Iterable[Operand]) -> Framework | None:
    """The framework whose stream a call runs on, and whose arrays it gives: the first on the GPU, if any."""
    return max((operand.framework for operand in operands), key=lambda one: one.on_gpu, default=None)


def must_wait(framework: Framework) -> bool:
    """Nothing would order the caller's next use of such an array, even if it is pinned."""
    return not (framework.on_gpu and framework.has_streams)


@contextlib.contextmanager
def ordered(session: Session, lead: Framework, operands: Iterable[Operand]) -> Iterator[int]:
    """Gives the stream for work that follows all that was done to the operands, and precedes all to come."""
    stream = lead.stream()
    frameworks = {lead, *(operand.framework for operand in operands)}
    others = {framework.stream() for framework in frameworks} - {stream}
    for other in others:
        _driver.order(session.device, other, stream)
    yield stream
    for other in others:
        _driver.order(session.device, stream, other)
    if any(map(must_wait, frameworks)) and not _driver.is_capturing(stream):
        session.wait()
