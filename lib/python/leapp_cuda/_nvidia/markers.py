"""NVIDIA's `annotate`. Its markers only hand back their values, except between `start` and `stop`."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any, NoReturn

from .. import annotate
from .._arrays import is_array
from . import session
from .payload import Payload
from .result_names import result_names

Function = Callable[..., Any]


def _tracing(node: str) -> session.Session | None:
    return session.current if session.current is not None and session.current.traces(node) else None


class Annotate:
    """`backend_options` stands for `export_with`, `backend_params` and the like, which have no effect."""

    def input_tensors(self, node_name: str, tensors: Any) -> Any:
        given, tracing = Payload(tensors), _tracing(node_name)
        return given.result(
            tracing.mark_inputs(node_name, given.arrays, given.semantics) if tracing else None
        )

    def state_tensors(self, node_name: str, tensors: Any) -> Any:
        given, tracing = Payload(tensors), _tracing(node_name)
        return given.result(tracing.mark_state(node_name, given.arrays, given.semantics) if tracing else None)

    def update_state(self, node_name: str, tensors: Any) -> Any:
        given = Payload(tensors)
        if tracing := _tracing(node_name):
            tracing.mark_next_state(node_name, given.arrays)
        return given.result()

    def output_tensors(
        self, node_name: str, tensors: Any, static_outputs: Any = None, **backend_options: Any
    ) -> Any:
        given, static = Payload(tensors), Payload({} if static_outputs is None else static_outputs)
        if both := sorted(given.arrays.keys() & static.arrays.keys()):
            raise ValueError(
                f"leapp: {both[0]!r} of node {node_name!r} is both an output and a static output"
            )
        if tracing := _tracing(node_name):
            tracing.mark_outputs(node_name, given.arrays, static.arrays, given.semantics | static.semantics)
        return given.result()

    def register_buffer(self, node_name: str, tensors: Any) -> Any:
        """leapp sees every buffer by itself, so this only passes on the names that a dict gives."""
        if is_array(tensors):
            return tensors
        if not isinstance(tensors, Mapping):
            return tuple(tensors)
        given = Payload(tensors)
        self._name_buffers(node_name, given.arrays)
        return given.result()

    def module(self, node_name: str, model: Any, buffer_names: Collection[str] | None = None) -> None:
        """leapp finds the buffers that carry state, whether assigned or updated in place. This names them."""
        buffers = {
            name: each for name, each in model.named_buffers() if buffer_names is None or name in buffer_names
        }
        self._name_buffers(node_name, {name.replace(".", "_"): each for name, each in buffers.items()})

    def mirror_leapp_tags(self, source: Any, target: Any) -> Any:
        """leapp follows copies on the GPU by itself."""
        return target

    def warp_op(
        self, node_name: str, *ports: Any, **backend_options: Any
    ) -> contextlib.AbstractContextManager[None]:
        tracing = _tracing(node_name)
        return (
            annotate.warp_op(node_name)
            if tracing and tracing.is_open(node_name)
            else contextlib.nullcontext()
        )

    def method(
        self, *, node_name: str | None = None, **backend_options: Any
    ) -> Callable[[Function], Function]:
        def decorate(function: Function) -> Function:
            node = node_name or function.__name__

            @functools.wraps(function)
            def call(*args: Any, **kwargs: Any) -> Any:
                tracing = _tracing(node)
                if tracing is None:
                    return function(*args, **kwargs)
                try:
                    return self._call_as_node(node, function, args, kwargs)
                except BaseException:
                    tracing.drop(node)
                    raise

            return call

        return decorate

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(
            "leapp: --nvidia-leapp offers the public markers of NVIDIA's LEAPP 0.7.2, "
            f"and `annotate.{name}` is not one of them"
        )

    def _name_buffers(self, node: str, arrays: Mapping[str, Any]) -> None:
        tracing = _tracing(node)
        if tracing and tracing.is_open(node):
            for name, array in arrays.items():
                with contextlib.suppress(TypeError):  # it can be no port, so it needs no name
                    annotate.register_buffer(node, {name: array})

    def _call_as_node(
        self, node: str, function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        """The arguments that the caller passes are inputs. A default value is a constant."""
        kinds = inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD
        names = [name for name, each in inspect.signature(function).parameters.items() if each.kind in kinds]
        names = names[: len(args)] + [f"arg_{index}" for index in range(len(args) - len(names))]
        skipped = 1 if names and names[0] in ("self", "cls") else 0
        values = dict(zip(names[skipped:], args[skipped:])) | kwargs
        marked = self.input_tensors(node, values)
        values = dict(zip(values, [marked] if len(values) == 1 else marked))
        result = function(
            *args[:skipped],
            *(values[name] for name in names[skipped:]),
            **{name: values[name] for name in kwargs},
        )
        results = result if isinstance(result, tuple) else (result,)
        self.output_tensors(node, dict(zip(result_names(function, len(results)), results)))
        return result
