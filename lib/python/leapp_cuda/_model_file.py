"""Finds the nodes of a model, and how they are joined, without the onnx package."""

from __future__ import annotations

import json
import mmap
import os
from collections import defaultdict
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from ._errors import BadInputError

NODE_DOMAIN = "com.nvidia.warp"
NODE_TYPE = "WrpRunner"

# Field numbers and values from onnx.proto.
_MODEL_GRAPH, _MODEL_PROPERTIES = 7, 14
_GRAPH_NODE, _GRAPH_INITIALIZER, _GRAPH_INPUT, _GRAPH_OUTPUT = 1, 5, 11, 12
_NODE_INPUT, _NODE_OUTPUT, _NODE_NAME, _NODE_TYPE, _NODE_ATTRIBUTE, _NODE_DOMAIN = 1, 2, 3, 4, 5, 7
_TENSOR_NAME, _TENSOR_RAW_DATA, _TENSOR_EXTERNAL_DATA = 8, 9, 13
_NAME, _ENTRY_VALUE, _ATTRIBUTE_STRING = 1, 2, 4
_VARINT, _SIZED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


class Node(NamedTuple):
    name: str
    inputs: list[str]  #: names of the graph's values, without the bundle
    outputs: list[str]
    runtime_metadata: str
    bundle: memoryview  #: of the mapped file


class ModelFile(NamedTuple):
    inputs: list[str]
    outputs: list[str]
    nodes: list[Node]  #: in the order in which they run
    state: dict[str, str]  #: for each input that the host carries, the output that gives its next value


def read_model(path: Path) -> ModelFile:
    """Raises BadInputError. The runtime checks the bundles themselves."""
    try:
        return _read(path)
    except OSError as error:
        cause = f"{os.fspath(error.filename or path)!r}: {error.strerror}"
    except (IndexError, KeyError, TypeError, UnicodeError, json.JSONDecodeError):
        cause = "it is cut short, or is not an ONNX model"
    except ValueError as error:
        cause = str(error)
    raise BadInputError(
        f"leapp: cannot read {os.fspath(path)!r}\n  cause: {cause}\n"
        "  remedy: give a model as `leapp export-onnx` wrote it, with its data file if it has one"
    )


def _read(path: Path) -> ModelFile:
    model = _Message(_mapped(path))
    graph = model.messages(_MODEL_GRAPH)[-1]
    tensors = {tensor.text(_TENSOR_NAME): tensor for tensor in graph.messages(_GRAPH_INITIALIZER)}
    nodes = [_node(message, tensors, path.parent) for message in graph.messages(_GRAPH_NODE)]
    if not nodes:
        raise ValueError(f"it has no {NODE_DOMAIN}::{NODE_TYPE} node")
    inputs, outputs = (
        [value.text(_NAME) for value in graph.messages(field)] for field in (_GRAPH_INPUT, _GRAPH_OUTPUT)
    )
    known = set(inputs)
    for node in nodes:
        _require_values(node.inputs, known)
        known.update(node.outputs)
    _require_values(outputs, known)

    listed = model.entries(_MODEL_PROPERTIES, _ENTRY_VALUE).get("leapp_state")
    if listed is None:
        state = {name: output for node in nodes for name, output in own_state(node).items()}
    else:
        state = {pair["input"]: pair["output"] for pair in json.loads(listed)}
    _require_values(list(state), set(inputs))
    _require_values(list(state.values()), set(outputs))
    return ModelFile(inputs, outputs, nodes, state)


def ports_of(runtime_metadata: str) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """The descriptions of a node's inputs and outputs."""
    metadata = json.loads(runtime_metadata)
    return metadata["inputs"], [port for port in metadata["outputs"] if port["mask"]]


def own_state(node: Node) -> dict[str, str]:
    """A node's state pairs, by the names of the graph's values."""
    inputs, outputs = (
        {port["name"]: value for port, value in zip(ports, values)}
        for ports, values in zip(ports_of(node.runtime_metadata), (node.inputs, node.outputs))
    )
    return {
        inputs[pair["input"]]: outputs[pair["output"]] for pair in json.loads(node.runtime_metadata)["state"]
    }


def _require_values(names: list[str], known: set[str]) -> None:
    for name in names:
        if name not in known:
            raise ValueError(f"it uses the value {name!r}, which nothing gives")


def _node(message: _Message, tensors: dict[str, _Message], folder: Path) -> Node:
    if (message.text(_NODE_DOMAIN), message.text(_NODE_TYPE)) != (NODE_DOMAIN, NODE_TYPE):
        raise ValueError(f"it has a node of type {message.text(_NODE_TYPE)!r}, and leapp runs only its own")
    *inputs, bundle_name = message.texts(_NODE_INPUT) or [""]
    if bundle_name not in tensors:
        raise ValueError("a node's last input is not an initializer")
    outputs = message.texts(_NODE_OUTPUT)
    metadata = message.entries(_NODE_ATTRIBUTE, _ATTRIBUTE_STRING)["runtime_metadata"]
    if list(map(len, ports_of(metadata))) != [len(inputs), len(outputs)]:
        raise ValueError("a node's runtime_metadata does not describe its inputs and outputs")
    return Node(message.text(_NODE_NAME), inputs, outputs, metadata, _data(tensors[bundle_name], folder))


def _data(tensor: _Message, folder: Path) -> memoryview:
    external = tensor.entries(_TENSOR_EXTERNAL_DATA, _ENTRY_VALUE)
    if not external:
        data = tensor.fields[_TENSOR_RAW_DATA][-1]
    else:
        location = PurePosixPath(external["location"])
        if location.is_absolute() or ".." in location.parts:
            raise ValueError(f"its external data, {external['location']!r}, is not within its folder")
        file = _mapped(folder / location)
        offset = int(external.get("offset", 0))
        end = offset + int(external.get("length", len(file) - offset))
        if not 0 <= offset <= end <= len(file):
            raise ValueError(
                f"its external data, {external['location']!r}, is cut short or is another model's"
            )
        data = file[offset:end]
    if not data:
        raise ValueError("a node's bundle is empty")
    return data


def _mapped(path: Path) -> memoryview:
    with open(path, "rb") as file:
        if os.fstat(file.fileno()).st_size == 0:
            return memoryview(b"")
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))


class _Message:
    """The length-delimited fields of a protobuf message, by number. Damage raises IndexError or KeyError."""

    def __init__(self, data: memoryview) -> None:
        self.fields: dict[int, list[memoryview]] = defaultdict(list)
        end = 0
        while end < len(data):
            key, start = _varint(data, end)
            number, kind = divmod(key, 8)
            if kind == _VARINT:
                _, end = _varint(data, start)
            elif kind == _SIZED:
                size, start = _varint(data, start)
                end = start + size
                self.fields[number].append(data[start:end])
            else:
                end = start + _FIXED_SIZES[kind]
        if end > len(data):
            raise IndexError(end)

    def messages(self, number: int) -> list[_Message]:
        return [_Message(field) for field in self.fields[number]]

    def texts(self, number: int) -> list[str]:
        return [str(field, "utf-8") for field in self.fields[number]]

    def text(self, number: int) -> str:
        return ["", *self.texts(number)][-1]

    def entries(self, number: int, value_number: int) -> dict[str, str]:
        return {entry.text(_NAME): entry.text(value_number) for entry in self.messages(number)}


def _varint(data: memoryview, start: int) -> tuple[int, int]:
    """Its value, and where it ends."""
    value = 0
    for length, byte in enumerate(data[start : start + 10]):
        value |= (byte & 0x7F) << (7 * length)
        if byte < 0x80:
            return value, start + length + 1
    raise IndexError(start)
