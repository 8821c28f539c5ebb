"""The open calls of a traced program.

Python has no marker that only begins a call, so this works out where one does. It also holds each port's
array until its call closes: a framework would otherwise free an input as soon as its name is rebound.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from ._ports import Port
from ._recorder import Kind, flush_output, send


@dataclasses.dataclass
class _Call:
    #: Marking one of these again can only mean that the program has started over.
    openers: set[tuple[Kind, str]] = dataclasses.field(default_factory=set)
    ports: list[Port] = dataclasses.field(default_factory=list)


# Threads need no lock: each region has its own entry, and its calls cannot overlap.
_open: dict[str, _Call] = {}


def begin(region: str) -> None:
    """Opens a call, dropping one that was cut short."""
    drop(region)
    send(Kind.BEGIN, region)
    _open[region] = _Call()


def enter(kind: Kind, region: str, ports: Sequence[Port]) -> None:
    """Marks inputs or state, and opens a call if these are its first ports."""
    names = {(kind, port.name) for port in ports}
    call = _open.get(region)
    opens = call is None or not call.openers.isdisjoint(names)
    if opens:
        begin(region)
    if opens or kind is Kind.INPUT:
        _open[region].openers |= names
    mark(kind, region, ports)


def mark(kind: Kind, region: str, ports: Sequence[Port]) -> None:
    """Sends ports whether or not a call is open: `leapp trace` reports a misplaced marker."""
    if region in _open:
        _open[region].ports += ports
    for port in ports:
        send(kind, region, port.name, port.view)


def end(region: str, outputs: Sequence[Port]) -> None:
    mark(Kind.OUTPUT, region, outputs)
    flush_output()  # the recorder ends the process after the last call that it needs
    send(Kind.END, region)
    _open.pop(region, None)


def drop(region: str) -> None:
    if region in _open:
        send(Kind.DROP, region)
        del _open[region]
