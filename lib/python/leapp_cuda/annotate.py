"""Markers that tell `leapp trace` where a region's calls begin and end, and what their ports are.

Outside `leapp trace` and `leapp validate MODEL -- PROGRAM` they only hand back their values, so they can stay
in production code. Under those commands they take PyTorch, Warp, CuPy, JAX and NumPy arrays, and any
array with the CUDA array interface or DLPack, alone or in tuples, lists, dicts and dataclasses. Inputs and
state may also be Python's or NumPy's numbers. The markers raise TypeError for anything else.

A marker that takes a dict returns the objects in it: the value if there is one, else a tuple in order.

`kind` and `element_names` say what a port's values stand for, and are carried through to a pipeline's
description. `kind` is text for every port of the marker, or a dict by port. `element_names` is a dict by port
of the names along the last axis, or of a list with each axis's names or None.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar, cast, overload

from . import _calls, _control
from ._meaning import ElementNames, Kinds, check_ports_exist
from ._ports import find_buffers, find_ports, named_members, with_meanings
from ._recorder import TRACED, Kind, send, send_test, stretch

__all__ = [
    "branch",
    "input_tensors",
    "logging",
    "loop",
    "method",
    "output_tensors",
    "register_buffer",
    "state_tensors",
    "update_state",
    "warp_op",
]

_Function = TypeVar("_Function", bound=Callable[..., Any])


def input_tensors(
    region: str, tensors: Mapping[str, Any], *, kind: Kinds = None, element_names: ElementNames = None
) -> Any:
    """Marks inputs, and opens a call of `region` unless one is open.

    It may be repeated within a call, with other names. A name that comes again means that the open call was
    cut short: that call is dropped, and a new one begins.

    Use what it returns. While traced, a PyTorch slice that moves from call to call may come back as an
    aligned copy, which is written back when the call closes.
    """
    return _values(_calls.enter_inputs(region, tensors, kind, element_names) if TRACED else tensors)


def state_tensors(
    region: str, tensors: Mapping[str, Any], *, kind: Kinds = None, element_names: ElementNames = None
) -> Any:
    """Marks values that each call leaves for the next, before their first use. It too can open the call."""
    if TRACED:
        _calls.enter(
            Kind.STATE, region, with_meanings(find_ports(region, tensors, numbers=True), kind, element_names)
        )
    return _values(tensors)


def update_state(region: str, tensors: Mapping[str, Any]) -> Any:
    """Names the state's next values. A number needs that, but an array that is updated in place does not."""
    if TRACED:
        _calls.mark(Kind.UPDATE_STATE, region, find_ports(region, tensors, numbers=True))
    return _values(tensors)


def output_tensors(
    region: str, tensors: Mapping[str, Any], *, kind: Kinds = None, element_names: ElementNames = None
) -> Any:
    """Marks the outputs and closes the call. `leapp trace` ends the process here after its last call."""
    if TRACED:
        _calls.end(region, with_meanings(find_ports(region, tensors), kind, element_names))
    return _values(tensors)


def register_buffer(region: str, tensors: Any) -> Any:
    """Names arrays that outlive the calls. They are not ports, and no call needs to be open.

    Reports use the names, and state that leapp finds in one of the arrays takes its name and type. `tensors`
    is a dict, or an object whose attributes hold arrays, such as a simulator's state or an `nn.Module`. The
    dict's values may be such objects too.
    """
    if TRACED:
        _calls.mark(Kind.BUFFER, region, find_buffers(region, tensors))
    return _values(tensors) if isinstance(tensors, Mapping) else tensors


def loop(flag: Any, *, until: bool = False, name: str | None = None) -> bool:
    """Downloads a flag as the condition of a loop that a model runs on the GPU: `while annotate.loop(flag):`.

    The flag is an array of one integer or bool. The loop goes on while it is set, or with `until` while it is
    zero. Every trip must do the same GPU work, and update its tensors in place. `name` tells this loop from
    others, and is the calling line by default.
    """
    name = name or (_control.caller() if _control.RECORDED else "")
    taken = _control.download(flag, name) != until
    if _control.RECORDED:
        send_test(Kind.WHILE, name, taken)
    return taken


def branch(flag: Any, *, name: str | None = None) -> contextlib.AbstractContextManager[bool]:
    """Downloads a flag for a branch that a model runs on the GPU, and gives whether the flag is set.

    Use it as `with annotate.branch(flag) as taken:`, around the `if` statement that tests `taken`. The flag
    and `name` are as for `loop`. Each side must write its results into tensors that exist before the branch.
    """
    return _branch(flag, name or (_control.caller() if _control.RECORDED else ""))


@contextlib.contextmanager
def _branch(flag: Any, name: str) -> Iterator[bool]:
    taken = _control.download(flag, name)
    if _control.RECORDED:
        send_test(Kind.IF, name, taken)
    yield taken
    if _control.RECORDED:
        send(Kind.END_IF)


def logging() -> contextlib.AbstractContextManager[None]:
    """Promises that this thread's downloads in the block do not steer the program, so a model omits them."""
    return stretch(Kind.LOGGING_BEGIN, Kind.LOGGING_END) if TRACED else contextlib.nullcontext()


def warp_op(region: str, label: str = "warp") -> contextlib.AbstractContextManager[None]:
    """Labels this thread's operations in the block, for `leapp inspect` and `leapp profile`."""
    return stretch(Kind.LABEL_BEGIN, Kind.LABEL_END, region, label) if TRACED else contextlib.nullcontext()


@overload
def method(region: _Function, /) -> _Function: ...


@overload
def method(
    region: str | None = None,
    *,
    outputs: Sequence[str] = (),
    kind: Kinds = None,
    element_names: ElementNames = None,
) -> Callable[[_Function], _Function]: ...


def method(
    region: Any = None, *, outputs: Sequence[str] = (), kind: Kinds = None, element_names: ElementNames = None
) -> Any:
    """Makes each call of a function a call of `region`, which is the function's name by default.

    The arrays among its arguments are inputs, named after the parameters; `self` and other values pass
    through. The arrays among its results are outputs. They take their names from `outputs`, or from the
    result's keys or fields, or else are `output`, or `output_0`, `output_1` and so on. A call that raises is
    dropped.
    """
    if callable(region):
        return method()(region)

    def decorate(function: _Function) -> _Function:
        return (
            _marked(function, region or function.__name__, outputs, kind, element_names)
            if TRACED
            else function
        )

    return decorate


def _marked(
    function: _Function, region: str, outputs: Sequence[str], kind: Kinds, element_names: ElementNames
) -> _Function:
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        inputs = find_ports(region, _name_arguments(signature, args, kwargs), skip_others=True)
        _calls.begin(region)
        try:
            _calls.enter(Kind.INPUT, region, with_meanings(inputs, kind, element_names, partly=True))
            result = function(*args, **kwargs)
            results = find_ports(region, _name_results(region, result, outputs), skip_others=True)
            check_ports_exist([port.name for port in inputs + results], kind, element_names)
            _calls.end(region, with_meanings(results, kind, element_names, partly=True))
        except BaseException:
            _calls.drop(region)
            raise
        return result

    return cast(_Function, call)


def _name_arguments(
    signature: inspect.Signature, args: Sequence[Any], kwargs: dict[str, Any]
) -> dict[str, Any]:
    bound = signature.bind(*args, **kwargs)
    bound.apply_defaults()
    named: dict[str, Any] = {}
    for position, (name, value) in enumerate(bound.arguments.items()):
        if signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD:
            named.update(sorted(value.items()))  # the caller's order may vary, but the ports' may not
        elif position > 0 or name not in ("self", "cls"):
            named[name] = value
    return named


def _name_results(region: str, result: Any, names: Sequence[str]) -> dict[str, Any]:
    members = named_members(result)
    if not names:
        return {"output": result} if members is None else members
    names = [names] if isinstance(names, str) else names
    if members is not None:
        results = list(members.values())
    else:
        results = list(result) if isinstance(result, (tuple, list)) else [result]
    if len(results) != len(names) or len(set(names)) != len(names):
        raise ValueError(
            f"leapp: region {region!r} returned {len(results)} values, so it needs as many different names "
            f"in `outputs`, not {list(names)}"
        )
    return dict(zip(names, results))


def _values(tensors: Mapping[str, Any]) -> Any:
    values = tuple(tensors.values())
    return values[0] if len(values) == 1 else values
