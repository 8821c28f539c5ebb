"""What a port's values stand for: the `kind` and `element_names` that the markers take."""

from __future__ import annotations

import enum
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Union

#: One kind for every port of the marker, or kinds by port.
Kinds = Union[str, enum.Enum, Mapping[str, Union[str, enum.Enum]], None]

#: By port: the names along the last axis, or for each axis its names or None.
ElementNames = Union[Mapping[str, Sequence[Any]], None]


class Meaning(NamedTuple):
    kind: str
    axes: list[list[str] | None]  #: one for each axis, or none


def meaning_of(name: str, shape: Sequence[int], kind: Kinds, element_names: ElementNames) -> Meaning | None:
    """Raises TypeError or ValueError for what does not fit the port."""
    text = kind.get(name) if isinstance(kind, Mapping) else kind
    text = text.value if isinstance(text, enum.Enum) else text
    if text is not None and not _is_text(text):
        raise TypeError(f"leapp: the kind of {name!r} must be text, not {text!r}")
    if element_names is not None and not isinstance(element_names, Mapping):
        raise TypeError("leapp: element_names must be a dict by port, such as {'q': ['hip', 'knee']}")
    names = (element_names or {}).get(name)
    if text is None and names is None:
        return None
    return Meaning(text or "", [] if names is None else _axes(name, shape, names))


def check_ports_exist(ports: Sequence[str], kind: Kinds, element_names: ElementNames) -> None:
    for name in [name for given in (kind, element_names) if isinstance(given, Mapping) for name in given]:
        if name not in ports:
            raise ValueError(
                f"leapp: a kind or element names are given for {name!r}, but the ports are {ports}"
            )


def _axes(name: str, shape: Sequence[int], names: Sequence[Any]) -> list[list[str] | None]:
    given = [names] if isinstance(names, str) else list(names)
    if all(isinstance(each, str) for each in given):
        given = [given]
    if len(given) > len(shape):
        raise ValueError(f"leapp: {name!r} has shape {list(shape)}, but element names for {len(given)} axes")
    axes: list[list[str] | None] = [None] * (len(shape) - len(given))
    for axis, extent in zip(given, shape[len(axes) :]):
        if axis is not None and (isinstance(axis, str) or not all(map(_is_text, axis))):
            raise TypeError(f"leapp: each axis of {name!r} takes a list of names or None, not {axis!r}")
        if axis is not None and len(axis) != extent:
            raise ValueError(
                f"leapp: axis {len(axes)} of {name!r} has {extent} elements, but {len(axis)} names"
            )
        axes.append(None if axis is None else list(axis))
    return axes


def _is_text(value: object) -> bool:
    return isinstance(value, str) and "\0" not in value
