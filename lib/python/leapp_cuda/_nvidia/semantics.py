"""The classes in which a script describes its ports and its pipeline, and their keys in a description."""

from __future__ import annotations

import contextlib
import dataclasses
import enum
import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

from .._meaning import meaning_of

#: What stands for a TemporalAxis among a description's element names.
_TEMPORAL_AXIS = "__temporal_axis__"

#: The keys of a port that its tensor decides.
_FIXED_KEYS = ("name", "dtype", "shape", "type")


class InputKindEnum(enum.Enum):
    BODY_ACC = "state/body/acceleration"
    BODY_ANGULAR_ACCELERATION = "state/body/angular_acceleration"
    BODY_ANGULAR_VELOCITY = "state/body/angular_velocity"
    BODY_LINEAR_ACCELERATION = "state/body/linear_acceleration"
    BODY_LINEAR_VELOCITY = "state/body/linear_velocity"
    BODY_POSE = "state/body/pose"
    BODY_POSITION = "state/body/position"
    BODY_ROTATION = "state/body/rotation"
    BODY_VEL = "state/body/velocity"
    COMMAND_BODY_ROTATION = "command/body/rotation"
    COMMAND_BODY_VELOCITY = "command/body/velocity"
    COMMAND_JOINT_POSITION = "command/joint/position"
    COMMAND_JOINT_TORQUES = "command/joint/torques"
    COMMAND_JOINT_VELOCITY = "command/joint/velocity"
    COMMAND_POSE = "command/body/pose"
    JOINT_EFFORT = "state/joint/effort"
    JOINT_POSITION = "state/joint/position"
    JOINT_VELOCITY = "state/joint/velocity"
    VECTOR3D = "state/vector3d"
    WRENCH = "state/wrench"


class OutputKindEnum(enum.Enum):
    BODY_ANGULAR_ACCELERATION = "target/body/angular_acceleration"
    BODY_LINEAR_ACCELERATION = "target/body/linear_acceleration"
    BODY_LINEAR_VELOCITY = "target/body/linear_velocity"
    BODY_ORIENTATION = "target/body/orientation"
    BODY_POSITION = "target/body/position"
    JOINT_EFFORT = "target/joint/effort"
    JOINT_POSITION = "target/joint/position"
    JOINT_TORQUES = "target/joint/torques"
    JOINT_VELOCITY = "target/joint/velocity"
    KD = "kd"
    KP = "kp"


@dataclasses.dataclass(frozen=True)
class TemporalAxis:
    period_ms: float

    def __post_init__(self) -> None:
        if not self.period_ms > 0:
            raise ValueError(f"leapp: the period of a TemporalAxis must be positive, not {self.period_ms}")


@dataclasses.dataclass
class GraphConfigs:
    frequency: float | None = None
    extra: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        if self.frequency is not None and not self.frequency > 0:
            raise ValueError(f"leapp: the frequency must be positive, not {self.frequency}")

    def to_dict(self) -> dict[str, Any]:
        return {**({} if self.frequency is None else {"frequency": self.frequency}), **(self.extra or {})}


@dataclasses.dataclass
class TensorSemantics:
    name: str
    ref: Any
    kind: enum.Enum | str | None = None
    element_names: Any = None
    extra: Mapping[str, Any] | None = None

    def to_dict(self) -> dict[str, Any]:
        axes = self._axes()
        periods = [axis.period_ms for axis in axes if isinstance(axis, TemporalAxis)]
        keys = {
            "kind": self.kind,
            "element_names": [_TEMPORAL_AXIS if isinstance(axis, TemporalAxis) else axis for axis in axes]
            or None,
            "temporal_period_ms": periods[0] if periods else None,
        }
        return {**{key: value for key, value in keys.items() if value is not None}, **(self.extra or {})}

    def _axes(self) -> list[Any]:
        if self.element_names is None:
            return []
        names = [self.element_names] if isinstance(self.element_names, str) else list(self.element_names)
        return [names] if names and all(isinstance(name, str) for name in names) else names


def split_keys(given: TensorSemantics, shape: Sequence[int]) -> tuple[Any, Any, dict[str, Any]]:
    """The kind and the element names for leapp's marker, and the keys that the marker has no place for.

    Element names that do not fit the shape are among those keys, so they reach the description as they are.
    """
    keys = given.to_dict()
    fixed = [key for key in _FIXED_KEYS if key in keys]
    if fixed:
        raise ValueError(
            f"leapp: the `extra` of {given.name!r} cannot replace {fixed[0]!r}; choose another key"
        )
    names = None
    if "element_names" in keys:
        with contextlib.suppress(TypeError, ValueError):
            meaning_of(given.name, shape, None, {given.name: keys["element_names"]})
            names = keys.pop("element_names")
    return keys.pop("kind", None), names, keys


def as_json(keys: Mapping[str, Any], owner: str) -> str:
    try:
        return json.dumps(keys, default=_plain, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise TypeError(
            f"leapp: cannot describe {owner}: {error}; `extra` takes text, finite numbers, lists and dicts"
        ) from None


def _plain(value: Any) -> Any:
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"it holds a value of type {type(value).__name__}")
