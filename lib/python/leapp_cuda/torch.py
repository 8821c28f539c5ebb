"""Runs a model as a `torch.nn.Module`. Import this before `torch.export.load` of a program that holds one."""

from __future__ import annotations

import os
from keyword import iskeyword
from pathlib import Path
from typing import Any

import torch

from ._initial_state import initial_state
from ._model_file import Node, read_model
from ._torch_operator import ports_of, release, type_of

__all__ = ["Model", "load", "release"]

_BUNDLE_HEADER_BYTES = 40  # with a checksum that covers all the rest


def load(path: str | os.PathLike[str], device: torch.device | str | int | None = None) -> Model:
    """Reads a model that `leapp export-onnx` wrote. The file is not needed afterwards."""
    # Inference tensors have no version, by which the operator sees that a bundle has changed.
    with torch.inference_mode(False):
        model = Model(Path(path))
        if device is not None:
            model.to(device)
    return model


class Model(torch.nn.Module):  # type: ignore[misc]
    """Takes the graph's inputs, in order or by name, and gives its output, or a tuple if there are several.

    It keeps no state. The caller starts from `initial_state()` and passes each output that `state_pairs`
    names back in.
    """

    def __init__(self, path: Path) -> None:
        super().__init__()
        file = read_model(path)
        self.input_names = tuple(file.inputs)
        self.output_names = tuple(file.outputs)
        self._no_keywords = tuple(name for name in file.inputs if iskeyword(name) or not name.isidentifier())
        self.state_pairs = file.state  #: from an input's name to that of the output with its next value
        self.regions = torch.nn.ModuleList(map(_Region, file.nodes))

        ports = {
            name: port
            for node in file.nodes
            for name, port in zip(node.inputs, ports_of(node.runtime_metadata)[0])
        }
        for index, (name, value) in enumerate(initial_state(path, file).items()):
            self.register_buffer(f"initial_{index}", _tensor_of(value, *type_of(ports[name])))

    def initial_state(self) -> dict[str, torch.Tensor]:
        """New tensors on the module's device, by the names of the inputs that take them."""
        return {
            name: getattr(self, f"initial_{index}").clone() for index, name in enumerate(self.state_pairs)
        }

    def forward(self, /, *inputs: torch.Tensor, **named_inputs: torch.Tensor) -> Any:
        values = dict(zip(self.input_names, inputs))
        values.update(named_inputs)
        given = len(inputs) + len(named_inputs)
        if given != len(self.input_names) or any(name not in values for name in self.input_names):
            raise TypeError(
                f"the model takes {list(self.input_names)}, "
                f"but was given {len(inputs)} by position and {list(named_inputs)} by name"
            )
        if torch.compiler.is_exporting() and any(name in self._no_keywords for name in named_inputs):
            raise TypeError(
                f"an exported program cannot take {list(self._no_keywords)} by name, "
                "as those are not Python identifiers: pass them by position"
            )
        for region in self.regions:
            values.update(zip(region.output_names, region([values[name] for name in region.input_names])))
        outputs = tuple(values[name] for name in self.output_names)
        return outputs[0] if len(outputs) == 1 else outputs

    def extra_repr(self) -> str:
        return f"inputs={list(self.input_names)}, outputs={list(self.output_names)}"


class _Region(torch.nn.Module):  # type: ignore[misc]
    """One node of the model."""

    def __init__(self, node: Node) -> None:
        super().__init__()
        self.input_names = tuple(node.inputs)
        self.output_names = tuple(node.outputs)
        self.runtime_metadata = node.runtime_metadata
        self.register_buffer("bundle", _tensor_of(node.bundle, torch.uint8, [len(node.bundle)]))
        self.identity = node.bundle[:_BUNDLE_HEADER_BYTES].hex()

    def forward(self, inputs: list[torch.Tensor]) -> Any:
        # The test makes torch.compile guard on the identity. It would otherwise replay one model's CUDA graph
        # for another with the same ports whose bundle came to have the same address.
        if self.identity == "":
            raise RuntimeError("the module has no bundle")
        return torch.ops.leapp.warp_runner.default(inputs, self.runtime_metadata, self.bundle)

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *rest: Any) -> None:
        new = state.get(f"{prefix}bundle")
        # Other weights compress to another size, and a write to an inference tensor would go unseen.
        if isinstance(new, torch.Tensor) and (new.shape != self.bundle.shape or self.bundle.is_inference()):
            self.bundle: torch.Tensor = self.bundle.new_empty(new.shape)
        super()._load_from_state_dict(state, prefix, *rest)
        if not self.bundle.is_meta:
            self.identity = bytes(self.bundle[:_BUNDLE_HEADER_BYTES].tolist()).hex()


def _tensor_of(data: memoryview | bytearray, dtype: torch.dtype, shape: list[int]) -> torch.Tensor:
    if not data:
        return torch.empty(shape, dtype=dtype, device="cpu")
    return torch.frombuffer(data, dtype=dtype).reshape(shape).clone()
