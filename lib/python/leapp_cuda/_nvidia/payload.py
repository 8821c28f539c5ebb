"""The arrays that a script passes to a marker, which may be nested or wrapped in TensorSemantics."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from typing import Any

from .._arrays import is_array
from .semantics import TensorSemantics


class Payload:
    def __init__(self, given: Any) -> None:
        given = [given] if isinstance(given, TensorSemantics) else given
        self.semantics: dict[str, TensorSemantics] = {}
        if isinstance(given, (list, tuple)) and all(isinstance(each, TensorSemantics) for each in given):
            self.semantics = {each.name: each for each in given}
            if len(self.semantics) != len(given):
                raise ValueError(f"leapp: the names {[each.name for each in given]} are not all different")
            given = {each.name: each.ref for each in given}
        if not isinstance(given, Mapping):
            raise TypeError(
                "leapp: a marker takes a dict of named tensors, a TensorSemantics or a list of those, "
                f"not this {type(given).__name__}"
            )
        self._values = given

        #: Each is named by its path, as in `obs_joints_0`. Other values are no ports.
        self.arrays: dict[str, Any] = {}
        for name, value in given.items():
            _map_arrays(name, value, self._add)

    def result(self, arrays: Mapping[str, Any] | None = None) -> Any:
        """What the marker returns: the one value or a tuple of them, with `arrays` in place of its own."""
        chosen = arrays or self.arrays
        values = [
            _map_arrays(name, value, lambda path, _: chosen[path]) for name, value in self._values.items()
        ]
        return values[0] if len(values) == 1 else tuple(values)

    def _add(self, name: str, array: Any) -> Any:
        if name in self.arrays:
            raise ValueError(f"leapp: two arrays of one marker are both named {name!r}; rename one")
        self.arrays[name] = array
        return array


def _map_arrays(name: str, value: Any, function: Callable[[str, Any], Any]) -> Any:
    """A container is copied only if one of its members changes."""
    if is_array(value):
        return function(name, value)
    if not isinstance(value, (Mapping, list, tuple)):
        return value
    members = dict(value.items() if isinstance(value, Mapping) else enumerate(value))
    prefix = f"{name}_" if name else ""
    mapped = {key: _map_arrays(f"{prefix}{key}", member, function) for key, member in members.items()}
    if all(mapped[key] is member for key, member in members.items()):
        return value
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(mapped.values())
    changed: Any = copy.copy(value)
    for key, member in mapped.items():
        changed[key] = member
    return changed
