"""The open calls of a traced program.

Python has no marker that only begins a call, so this works out where one does. It also holds each port's
array until its call closes: a framework would otherwise free an input as soon as its name is rebound.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from . import _generators
from ._alignment import AlignedCopy, copies_for
from ._argument_names import send_argument_names
from ._capture import is_being_captured
from ._meaning import ElementNames, Kinds
from ._ports import Port, find_ports, with_meanings
from ._recorder import VALIDATED, Kind, flush_output, send, stretch


@dataclasses.dataclass
class _Call:
    #: Marking one of these again can only mean that the program has started over.
    openers: set[tuple[Kind, str]] = dataclasses.field(default_factory=set)
    ports: list[Port] = dataclasses.field(default_factory=list)
    entering: list[Port] = dataclasses.field(default_factory=list)  #: its inputs and state
    copies: list[AlignedCopy] = dataclasses.field(default_factory=list)
    generators: dict[str, _generators.Words] = dataclasses.field(
        default_factory=dict
    )  #: as the call found them
    #: Under `leapp validate`, reading a port would invalidate a graph's capture, so such a call is dropped.
    captured: bool = False


# Threads need no lock: each region has its own entry, and its calls cannot overlap.
_open: dict[str, _Call] = {}


def begin(region: str) -> None:
    """Opens a call, dropping one that was cut short."""
    drop(region)
    generators = _generators.read_at_start(region)
    send(Kind.BEGIN, region)
    _open[region] = _Call(generators=generators)


def enter(kind: Kind, region: str, ports: Sequence[Port]) -> None:
    """Marks inputs or state, and opens a call if these are its first ports."""
    opens = _opens(kind, region, ports)
    if opens:
        begin(region)
    if opens or kind is Kind.INPUT:
        _open[region].openers |= {(kind, port.name) for port in ports}
    _open[region].entering += ports
    mark(kind, region, ports)


def enter_inputs(
    region: str, values: Mapping[str, Any], kind: Kinds, element_names: ElementNames
) -> Mapping[str, Any]:
    """Marks inputs, and gives the values for the call to use."""
    ports = find_ports(region, values, numbers=True)
    if _opens(Kind.INPUT, region, ports):
        drop(region)
    # While any call is open, the work of copying would become part of it.
    copies = [] if _open or VALIDATED else copies_for(region, values, ports)
    if copies:
        values = {**values, **{copy.name: copy.tensor for copy in copies}}
        ports = find_ports(region, values, numbers=True)
    enter(Kind.INPUT, region, with_meanings(ports, kind, element_names))
    _open[region].copies += copies
    return values


def mark(kind: Kind, region: str, ports: Sequence[Port]) -> None:
    """Sends ports whether or not a call is open: `leapp trace` reports a misplaced marker."""
    if region in _open:
        call = _open[region]
        call.ports += ports
        call.captured |= VALIDATED and any(is_being_captured(port.array) for port in ports)
        if call.captured:
            return
    for port in ports:
        send(kind, region, port.name, port.view, port.meaning)


def end(region: str, outputs: Sequence[Port]) -> None:
    mark(Kind.OUTPUT, region, outputs)
    if region in _open and not _open[region].captured:
        _generators.mark_at_end(region, _open[region].generators)
    send_argument_names()
    flush_output()  # the recorder ends the process after the last call that it needs
    send(Kind.DROP if region in _open and _open[region].captured else Kind.END, region)
    _forget(region)


def drop(region: str) -> None:
    if region in _open:
        send(Kind.DROP, region)
        _forget(region)


def _opens(kind: Kind, region: str, ports: Sequence[Port]) -> bool:
    call = _open.get(region)
    return call is None or any((kind, port.name) in call.openers for port in ports)


def _forget(region: str) -> None:
    call = _open.pop(region, _Call())
    for copy in call.copies:
        with stretch(Kind.LOGGING_BEGIN, Kind.LOGGING_END):  # another region may have opened meanwhile
            copy.write_back(call.entering)
