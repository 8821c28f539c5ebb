"""Runs again the statements of a script that called its nodes.

A script for NVIDIA's LEAPP may run each node once, but leapp needs several calls to tell what changes from
what does not. Running the whole script again would make new weights. So leapp takes the statements from the
first marker to the last, in the function that goes on to call `stop`, and runs them as a loop would.
"""

from __future__ import annotations

import ast
import linecache
import sys
import traceback
from collections.abc import Callable, Iterator
from types import CodeType, FrameType

#: The line at which each running function is. It holds no frame, which would keep that frame's arrays alive.
Position = dict[tuple[int, CodeType], int]


class NotRepeatableError(Exception):
    """Says why the statements cannot be run again."""


def current_position() -> Position:
    return {(id(frame), frame.f_code): line for frame, line in traceback.walk_stack(sys._getframe())}


def find_statements(first: Position, last: Position, stopping: FrameType) -> tuple[Callable[[], None], str]:
    """Gives a function that runs the statements, and words for where they are. `stopping` calls `stop`."""
    for frame, stop_line in traceback.walk_stack(stopping):
        key = id(frame), frame.f_code
        if key in first and key in last:
            return _statements_in(frame, first[key], last[key], stop_line)
    raise NotRepeatableError("the nodes and `leapp.stop()` are called from different threads")


def _statements_in(
    frame: FrameType, first_line: int, last_line: int, stop_line: int
) -> tuple[Callable[[], None], str]:
    path = frame.f_code.co_filename
    lines = first_line, last_line, stop_line
    try:
        tree = ast.parse("".join(linecache.getlines(path, frame.f_globals)), path)
        statements = _between(tree, *lines)
        code = compile(ast.Module(statements, []), path, "exec", dont_inherit=True)
    except SyntaxError as error:
        raise NotRepeatableError(f"its statements cannot run by themselves ({error.msg})") from None
    # A function's variables cannot be written from outside, so the statements get a copy of them.
    names = frame.f_globals if frame.f_locals is frame.f_globals else {**frame.f_globals, **frame.f_locals}
    return lambda: exec(code, names), f"lines {statements[0].lineno} to {statements[-1].end_lineno} of {path}"


def _between(tree: ast.AST, first_line: int, last_line: int, stop_line: int) -> list[ast.stmt]:
    """Whole statements, of the one block in which the call of `stop` comes after both markers."""
    for block in _blocks(tree):
        first, last, stop = (_index_at(block, line) for line in (first_line, last_line, stop_line))
        if 0 <= first <= last < stop:
            return block[first : last + 1]
    raise NotRepeatableError("no source file shows statements that call the nodes before `leapp.stop()`")


def _blocks(tree: ast.AST) -> Iterator[list[ast.stmt]]:
    for node in ast.walk(tree):
        blocks = [getattr(node, field, None) for field in ("body", "orelse", "finalbody")]
        yield from (block for block in blocks if isinstance(block, list))
        if isinstance(node, ast.Try):  # `stop` may be in its `finally`
            yield node.body + node.orelse + node.finalbody


def _index_at(block: list[ast.stmt], line: int) -> int:
    holding = (index for index, each in enumerate(block) if each.lineno <= line <= (each.end_lineno or 0))
    return next(holding, -1)
