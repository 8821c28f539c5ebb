"""Names the outputs of a decorated function after the variables that it returns."""

from __future__ import annotations

import ast
import contextlib
import functools
import inspect
import textwrap
from collections.abc import Callable, Iterator
from typing import Any


@functools.cache
def result_names(function: Callable[..., Any], count: int) -> list[str]:
    """A result that no `return` gives as a plain variable is named by its position, as `output1` is."""
    returned: list[list[ast.expr]] = []
    with contextlib.suppress(OSError, TypeError, SyntaxError):  # it has no source to read
        definition = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
        returned = [values for values in _returned_values(definition) if len(values) == count]
    names: list[str] = []
    for position in range(count):
        variables = [
            each.id for each in (values[position] for values in returned) if isinstance(each, ast.Name)
        ]
        names.append(variables[0] if variables and variables[0] not in names else f"output{position + 1}")
    return names


def _returned_values(parent: ast.AST) -> Iterator[list[ast.expr]]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.Return) and node.value is not None:
            yield node.value.elts if isinstance(node.value, ast.Tuple) else [node.value]
        elif not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            yield from _returned_values(node)
