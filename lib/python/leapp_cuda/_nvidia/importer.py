"""Answers the imports of NVIDIA's package `leapp`, whether or not that package is installed."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from .._imports import when_imported
from . import lifecycle, process, semantics
from .markers import Annotate

_VERSION = "0.7.2"


def install() -> None:
    sys.meta_path.insert(0, _Importer())
    when_imported("torch", process.prepare_torch)


def _members_by_module() -> dict[str, dict[str, Any]]:
    def named(*members: Any) -> dict[str, Any]:
        return {member.__name__: member for member in members}

    annotate = Annotate()
    steps = named(lifecycle.start, lifecycle.stop, lifecycle.compile_graph) | {"annotate": annotate}
    kinds = named(semantics.InputKindEnum, semantics.OutputKindEnum)
    descriptions = named(semantics.GraphConfigs, semantics.TemporalAxis, semantics.TensorSemantics)
    manager = named(lifecycle.InferenceManager)
    others = named(lifecycle.FunctionPatch) | {"__version__": _VERSION}
    return {
        "leapp": steps | kinds | descriptions | manager | others,
        "leapp.inference_manager": manager,
        "leapp.leapp": steps | {"_MANAGER": annotate},
        "leapp.utils": {},
        "leapp.utils.enums": kinds,
        "leapp.utils.tensor_description": descriptions,
    }


class _Importer:
    def __init__(self) -> None:
        self._members = _members_by_module()

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in self._members:
            loader: Any = self
            return ModuleSpec(name, loader, origin="--nvidia-leapp", is_package=True)
        if name.startswith("leapp."):
            raise ModuleNotFoundError(
                f"leapp: --nvidia-leapp offers the public interface of NVIDIA's LEAPP {_VERSION}, "
                f"and {name} is not part of that",
                name=name,
            )
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        """Asks for an ordinary, empty module."""

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(self._members[module.__name__])
