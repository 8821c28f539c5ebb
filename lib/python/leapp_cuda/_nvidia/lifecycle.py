"""The functions that begin and end a script's export."""

from __future__ import annotations

import dataclasses
import os
import shlex
import sys
from collections.abc import Collection
from typing import Any, NoReturn

from .._recorder import VALIDATED, Kind
from . import process, session
from .semantics import GraphConfigs, as_json


@dataclasses.dataclass
class FunctionPatch:
    """It is never applied, since leapp records the GPU work of the function itself."""

    module: Any
    function_name: str
    replacement: Any


class InferenceManager:
    def __init__(self, model_path: str) -> None:
        process.refuse(
            f"it runs the earlier export {os.fspath(model_path)!r} with NVIDIA's InferenceManager, which "
            "--nvidia-leapp replaces",
            "to convert that export, mark its calls with `leapp_cuda.annotate` and drop --nvidia-leapp",
        )


def start(
    name: str,
    save_path: str = ".",
    verbose: bool = False,
    dry_run: bool = False,
    non_traced: str | Collection[str] | None = None,
    max_cached_io: int = 5,
    global_patching: bool = True,
    patching: Any = None,
) -> None:
    """Only `non_traced` has an effect on the model: those nodes are left out."""
    if session.current is not None and session.current.has_marked:
        process.refuse(
            f"it starts a second graph, {name!r}, before it has compiled the first",
            "trace each graph in a run of its own",
        )
    folder = os.path.normpath(os.path.join(save_path, os.path.expanduser(name)))
    os.makedirs(folder, exist_ok=True)  # scripts put files of their own there
    session.current = session.Session(
        folder, [non_traced] if isinstance(non_traced, str) else non_traced or ()
    )


def stop() -> None:
    if session.current is None or not session.current.is_running:
        raise RuntimeError("leapp: `stop` needs a `start` before it")
    session.current.stop(sys._getframe(1))


def compile_graph(
    visualize: bool = True,
    verbose: bool | None = None,
    validate: bool = True,
    rtol: float = 1e-3,
    atol: float = 1e-5,
    strict: bool = True,
    graph_configs: GraphConfigs | None = None,
) -> NoReturn:
    """Ends the script. What follows would look for files that only `leapp export-onnx` writes."""
    if session.current is None or session.current.is_running:
        raise RuntimeError("leapp: `compile_graph` needs a `start` and then a `stop` before it")
    if not session.current.has_marked:
        process.refuse(
            "it ran no node between `start` and `stop`", "give a node its inputs and outputs there"
        )
    if graph_configs is not None:
        process.send_text(Kind.ATTRIBUTES, None, None, as_json(graph_configs.to_dict(), "the pipeline"))
    if not VALIDATED:
        folder = session.current.folder
        stem = os.path.join(folder, os.path.basename(folder))
        process.say(
            "the script is ended at `compile_graph`; to write its files, give the trace to "
            f"`leapp export-onnx -o {shlex.quote(stem + '.onnx')} --yaml {shlex.quote(stem + '.yaml')}`"
        )
    process.finish()
