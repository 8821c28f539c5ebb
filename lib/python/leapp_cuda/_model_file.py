"""The nodes of a model, and how they are joined. The runtime reads the file, and needs no GPU for that."""

from __future__ import annotations

import ctypes
import json
import weakref
from pathlib import Path
from typing import Any, NamedTuple

from ._runtime import api, check, encoded_path


class Node(NamedTuple):
    name: str
    inputs: list[str]  #: names of the graph's values, without the bundle
    outputs: list[str]
    state: list[dict[str, str]]  #: the node's own pairs of "input" and "output", without feedback
    runtime_metadata: str
    bundle: memoryview  #: of the runtime's copy, which lasts as long as the view does. Never write to it.


class ModelFile(NamedTuple):
    inputs: list[str]
    outputs: list[str]
    nodes: list[Node]  #: in the order in which they run
    state: dict[str, str]  #: for each input that the host carries, the output that gives its next value


def read_model(path: Path) -> ModelFile:
    """Raises BadInputError. A bundle is checked only when the runtime loads it."""
    file = ctypes.c_void_p()
    check(api().leapp_model_file_open(encoded_path(path), ctypes.byref(file)))
    weakref.finalize(file, api().leapp_model_file_close, ctypes.c_void_p(file.value)).atexit = False
    graph = json.loads(api().leapp_model_file_graph(file))
    nodes = [Node(**node, bundle=_bundle(file, index)) for index, node in enumerate(graph["nodes"])]
    state = {pair["input"]: pair["output"] for pair in graph["state"]}
    return ModelFile(graph["inputs"], graph["outputs"], nodes, state)


def _bundle(file: ctypes.c_void_p, index: int) -> memoryview:
    size_bytes = ctypes.c_size_t()
    address = api().leapp_model_file_bundle(file, ctypes.c_size_t(index), ctypes.byref(size_bytes))
    array: Any = (ctypes.c_ubyte * size_bytes.value).from_address(address)
    array.file = file  # The view holds the array, and the array keeps the file open.
    return memoryview(array).cast("B")
