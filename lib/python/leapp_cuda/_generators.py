"""Tells the recorder how far a call has advanced the frameworks' random generators.

PyTorch and CuPy keep a seed and an offset on the host, and pass them to each kernel that draws. Reading them
at both ends of a call tells the call's own draws from those that the program makes between calls.
"""

from __future__ import annotations

import collections
import ctypes
import gc
import itertools
import sys
import traceback
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any, NamedTuple

from ._arrays import DTYPES, View
from ._recorder import Kind, send

Words = tuple[int, ...]

#: A search takes a fraction of a second, so only a region's first calls make one.
_SEARCHING_CALLS = 2


class _Generator(NamedTuple):
    name: str
    is_default: bool
    read: Callable[[], Words]


_calls: collections.Counter[str] = collections.Counter()

#: By identity, the generators that the program has made itself, with their names.
_found: dict[int, tuple[str, Any]] = {}


def read_at_start(region: str) -> dict[str, Words]:
    _calls[region] += 1
    if _calls[region] <= _SEARCHING_CALLS:
        _search()
    return {generator.name: words for generator, words in _read_all()}


def mark_at_end(region: str, start: dict[str, Words]) -> None:
    for generator, after in _read_all():
        before = start.get(generator.name, after)
        if before != after:
            words = (ctypes.c_uint64 * (2 * len(after)))(*before, *after)
            view = View(ctypes.addressof(words), DTYPES["uint64"][0], (2, len(after)), (len(after), 1))
            send(Kind.GENERATOR, region, generator.name, view, taken=generator.is_default)


def _read_all() -> Iterator[tuple[_Generator, Words]]:
    for generator in _generators():
        try:
            yield generator, generator.read()
        except RuntimeError:  # PyTorch does not tell while a graph is being captured
            continue


def _torch() -> ModuleType | None:
    torch = sys.modules.get("torch")
    return torch if torch is not None and hasattr(torch, "cuda") and torch.cuda.is_initialized() else None


def _defaults() -> dict[str, Any]:
    """CuPy's `get_random_state` would make a generator, so its table is read instead."""
    torch = _torch()
    cupy_states = getattr(sys.modules.get("cupy.random._generator"), "_random_states", {})
    defaults = {f"cupy_rng{device or ''}": state for device, state in cupy_states.items()}
    for device, generator in enumerate(torch.cuda.default_generators if torch else ()):
        defaults[f"rng{device or ''}"] = generator
    return defaults


def _reader(generator: Any) -> Callable[[], Words]:
    if hasattr(generator, "_rk_seed"):
        return lambda: (int(generator._rk_seed) % 2**64,)
    return lambda: (generator.initial_seed(), generator.get_offset())


def _generators() -> list[_Generator]:
    defaults = [_Generator(name, True, _reader(each)) for name, each in _defaults().items()]
    return defaults + [_Generator(name, False, _reader(each)) for name, each in _found.values()]


def _search() -> None:
    """Finds the generators that variables, attributes and containers hold. No framework lists them."""
    torch, cupy_random = _torch(), sys.modules.get("cupy.random")
    classes = getattr(torch, "Generator", None), getattr(cupy_random, "RandomState", None)
    kinds = {id(each) for each in classes if each is not None}  # a program's own class may have no hash
    if not kinds:
        return
    # The collector passes over the locals of running functions, and over containers that can form no cycle.
    hidden: list[Any] = [dict(frame.f_locals) for frame, _ in traceback.walk_stack(sys._getframe(1))]
    members = gc.get_referents(*gc.get_objects())
    hidden += [
        each for each in members if id(type(each)) in (id(dict), id(tuple)) and not gc.is_tracked(each)
    ]
    known = {*_found, *map(id, _defaults().values())}
    new = {id(each): each for each in members + gc.get_referents(*hidden) if id(type(each)) in kinds}
    new = {key: each for key, each in new.items() if key not in known and _is_on_gpu(each)}
    if not new:
        return
    # The choice among several names, and the order of generators without one, must be the same in every run.
    names = dict.fromkeys(new, "")
    for holder in gc.get_referrers(*new.values()) + hidden:
        for name, value in (holder if isinstance(holder, dict) else getattr(holder, "__dict__", {})).items():
            if id(value) in new and isinstance(name, str) and name.isidentifier():
                names[id(value)] = max(names[id(value)], name)
    for key in sorted(new, key=lambda key: (names[key], _reader(new[key])())):
        taken = {name for name, _ in _found.values()}
        stem = f"rng_{names[key].strip('_') or 'other'}"
        numbered = (stem if number == 1 else f"{stem}_{number}" for number in itertools.count(1))
        _found[key] = (next(name for name in numbered if name not in taken), new[key])


def _is_on_gpu(generator: Any) -> bool:
    try:
        _reader(generator)()
    except RuntimeError:  # a generator of the CPU has no offset
        return False
    return True
