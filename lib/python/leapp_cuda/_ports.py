"""Turns named values, which may be containers of arrays, into a flat list of ports."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ._arrays import UnsupportedError, View, is_array, view_of
from ._meaning import ElementNames, Kinds, Meaning, check_ports_exist, meaning_of
from ._recorder import check_name


class Port(NamedTuple):
    name: str
    view: View
    array: object  #: keeps the view's memory alive
    meaning: Meaning | None = None


def find_ports(region: str, values: Mapping[str, Any], *, skip_others: bool = False) -> list[Port]:
    """The arrays in `values`. One inside a container is named by its path, as in `obs_joints_0`.

    Any other value raises TypeError, unless `skip_others` is set.
    """
    check_name(region)
    if not isinstance(values, Mapping):
        raise TypeError(
            f"leapp: region {region!r} needs a dict of names and arrays, not {type(values).__name__}"
        )
    ports: dict[str, Port] = {}
    for key, value in values.items():
        for name, leaf in _leaves(key, value, ()):
            if skip_others and not is_array(leaf):
                continue
            check_name(name)
            if name in ports:
                raise ValueError(
                    f"leapp: two arrays of region {region!r} are both named {name!r}; rename one"
                )
            try:
                ports[name] = Port(name, view_of(leaf), leaf)
            except UnsupportedError as error:
                raise TypeError(f"leapp: cannot mark {name!r} of region {region!r}: {error}") from None
    return list(ports.values())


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


def _leaves(name: str, value: object, ancestors: tuple[int, ...]) -> Iterator[tuple[str, object]]:
    if id(value) in ancestors:
        return
    members = named_members(value)
    if members is None and isinstance(value, (tuple, list)):
        members = {str(index): member for index, member in enumerate(value)}
    if members is None:
        yield name, value
        return
    for key, member in members.items():
        yield from _leaves(f"{name}_{key}", member, (*ancestors, id(value)))
