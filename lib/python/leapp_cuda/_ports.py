"""Turns named values, which may be containers of arrays, into a flat list of ports."""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ._arrays import UnsupportedError, View, hold_number, is_array, is_instance, is_number, view_of
from ._exchange import can_borrow, view_without_waiting
from ._meaning import ElementNames, Kinds, Meaning, check_ports_exist, meaning_of
from ._recorder import check_name

#: How many levels of attributes and containers `find_buffers` looks through.
_DEEPEST_BUFFER = 6


class Port(NamedTuple):
    name: str
    view: View
    array: object  #: keeps the view's memory alive
    meaning: Meaning | None = None


def find_ports(
    region: str, values: Mapping[str, Any], *, skip_others: bool = False, numbers: bool = False
) -> list[Port]:
    """The arrays in `values`. One inside a container is named by its path, as in `obs_joints_0`.

    With `numbers`, Python's and NumPy's numbers are ports too. Any other value raises TypeError, unless
    `skip_others` is set.
    """
    check_name(region)
    if not isinstance(values, Mapping):
        raise TypeError(
            f"leapp: region {region!r} needs a dict of names and arrays, not {type(values).__name__}"
        )
    ports: dict[str, Port] = {}
    for key, value in values.items():
        for name, leaf in _leaves(key, value, ()):
            if skip_others and not _is_any_array(leaf):
                continue
            check_name(name)
            if name in ports:
                raise ValueError(
                    f"leapp: two arrays of region {region!r} are both named {name!r}; rename one"
                )
            try:
                is_scalar = numbers and is_number(leaf)
                ports[name] = (
                    Port(name, *hold_number(leaf)) if is_scalar else Port(name, _view_of_any(leaf), leaf)
                )
            except UnsupportedError as error:
                raise TypeError(f"leapp: cannot mark {name!r} of region {region!r}: {error}") from None
    return list(ports.values())


def find_buffers(region: str, values: object) -> list[Port]:
    """The arrays in `values`, which may also be attributes of objects, each named by its path.

    An object holds more than arrays, so what cannot be marked is passed over. A value with no array at all
    raises TypeError.
    """
    check_name(region)
    buffers = []
    for key, value in values.items() if isinstance(values, Mapping) else [("", values)]:
        check_name(key)
        arrays = list(_arrays_in(key, value, set(), 0))
        if not arrays or _is_any_array(value):
            buffers += find_ports(region, {key or "buffer": value})
            continue
        for name, array in arrays:
            with contextlib.suppress(UnsupportedError):
                buffers.append(Port(name, _view_of_any(array), array))
    return buffers


def with_meanings(
    ports: list[Port], kind: Kinds, element_names: ElementNames, *, partly: bool = False
) -> list[Port]:
    """Unless `partly` is set, every name in the two must be a port's."""
    if not partly:
        check_ports_exist([port.name for port in ports], kind, element_names)
    return [
        port._replace(meaning=meaning_of(port.name, port.view.shape, kind, element_names)) for port in ports
    ]


def named_members(value: object) -> dict[str, Any] | None:
    """The members of a mapping, named tuple or dataclass."""
    if isinstance(value, Mapping):
        return {str(key): member for key, member in value.items()}
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    return None


def _is_any_array(value: object) -> bool:
    return is_array(value) or (not isinstance(value, type) and can_borrow(value))


def _view_of_any(value: object) -> View:
    return view_without_waiting(value) if _is_any_array(value) and not is_array(value) else view_of(value)


def _members(value: object) -> dict[str, Any] | None:
    if _is_any_array(value):
        return None
    members = named_members(value)
    if members is None and isinstance(value, (tuple, list)):
        return {str(index): member for index, member in enumerate(value)}
    return members


def _attributes(value: Any) -> dict[str, Any]:
    if is_instance(value, "torch.nn", "Module"):
        tensors = (*value.named_parameters(), *value.named_buffers(), *vars(value).items())
        return {name.replace(".", "_"): tensor for name, tensor in tensors if _is_any_array(tensor)}
    if inspect.ismodule(value) or inspect.isroutine(value) or isinstance(value, type):
        return {}
    slots = (name for kind in type(value).__mro__ for name in vars(kind).get("__slots__", ()))
    return {name: getattr(value, name, None) for name in slots} | dict(getattr(value, "__dict__", {}))


def _arrays_in(name: str, value: object, seen: set[int], depth: int) -> Iterator[tuple[str, object]]:
    if id(value) in seen or depth > _DEEPEST_BUFFER:
        return
    seen.add(id(value))
    if _is_any_array(value):
        yield name, value
        return
    for key, member in (_members(value) or _attributes(value)).items():
        yield from _arrays_in(f"{name}_{key}" if name else key, member, seen, depth + 1)


def _leaves(name: str, value: object, ancestors: tuple[int, ...]) -> Iterator[tuple[str, object]]:
    if id(value) in ancestors:
        return
    members = _members(value)
    if members is None:
        yield name, value
        return
    for key, member in members.items():
        yield from _leaves(f"{name}_{key}", member, (*ancestors, id(value)))
