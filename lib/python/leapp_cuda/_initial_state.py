"""The values with which a host that carries a model's state starts."""

from __future__ import annotations

import contextlib
import ctypes
import json
import re
import struct
from pathlib import Path

from . import _runtime
from ._errors import BadInputError
from ._model_file import ModelFile, read_model

_BUNDLE_HEADER = struct.Struct("<16xQ16x")  # the size of the index, which follows


def initial_state(path: Path, model: ModelFile) -> dict[str, bytearray]:
    """The bytes of each input in `model.state`. Needs a GPU unless the model's own side file is there."""
    if not model.state:
        return {}
    for side_file in _side_files(path):
        with contextlib.suppress(OSError, LookupError, TypeError, ValueError, struct.error):
            return _from_side_file(side_file, model)
    values = _from_runtime(path, model)
    # The runtime opened the path again, and an export may have replaced the model by then.
    if _headers(read_model(path)) != _headers(model):
        raise BadInputError(f"leapp: '{path}' was replaced while it was being loaded. Load it again.")
    return values


def _side_files(path: Path) -> list[Path]:
    """Where the values may be. Release 0.1.0 dropped any extension, and later ones drop only `.onnx`."""
    names = path.resolve(), path
    return [
        name.with_name(f"{stem}_initial_values.safetensors")
        for name in names
        for stem in (name.stem, name.name)
    ]


def _headers(model: ModelFile) -> list[bytes]:
    """Each has a checksum that covers all of its bundle."""
    return [bytes(node.bundle[: _BUNDLE_HEADER.size]) for node in model.nodes]


def _from_side_file(path: Path, model: ModelFile) -> dict[str, bytearray]:
    file = path.read_bytes()
    start = 8 + int.from_bytes(file[:8], "little")
    header = json.loads(file[8:start])
    bundle = model.nodes[0].bundle
    (index_bytes,) = _BUNDLE_HEADER.unpack_from(bundle)
    index = json.loads(bytes(bundle[_BUNDLE_HEADER.size :][:index_bytes]))
    if header["__metadata__"]["model_hash"] != index["model"]["hash"]:
        raise ValueError("it is another model's")

    prefix = f"{model.nodes[0].name}/" if len(model.nodes) == 1 else ""
    values = {}
    for name in model.state:
        begin, end = header[prefix + name]["data_offsets"]
        if start + end > len(file):
            raise ValueError("it is cut short")
        values[name] = bytearray(file[start + begin : start + end])
    return values


def _from_runtime(path: Path, model: ModelFile) -> dict[str, bytearray]:
    """The runtime calls the state `h` of a node that, and feedback by the input that it feeds."""
    of_nodes = {pair["input"] for node in model.nodes for pair in node.state}
    session = _runtime.Session(path, _runtime.CURRENT_DEVICE)
    try:
        ports = {port.name: port for port in session.states}
        values = {}
        for name in model.state:
            port = ports[re.sub(r"_in(_\d+)*\Z", "", name) if name in of_nodes else name]
            value = ctypes.create_string_buffer(port.size_bytes)
            session.get_state(port, ctypes.addressof(value), stream=0)
            values[name] = bytearray(value)
        return values
    finally:
        session.close()
