"""Keeps a PyTorch input as aligned as it was in its region's first call.

PyTorch picks kernels by alignment, so the calls of `for obs in batch` would differ. An input whose alignment
has changed is replaced by a copy with the first call's. A view that does not move is never replaced.

A region that reads the original all the same uses a moving address that is no port, which is refused.
"""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ._ports import Port

_ALIGNMENT_BYTES = 16  # of the widest load

# Memory on the host is not read by kernels, so its alignment does not matter.
_DEVICE_TYPE = "cuda"

_first_remainders: dict[tuple[str, str], int] = {}


class AlignedCopy:
    """Stands in for `original` during one call, with the same shape and strides."""

    def __init__(self, name: str, original: Any, remainder: int) -> None:
        self.name = name
        self.original = original
        with _working_on(original):
            span = 1 + sum((extent - 1) * stride for extent, stride in zip(original.shape, original.stride()))
            offset = remainder // original.element_size()
            self.tensor = original.new_zeros(offset + span).as_strided(
                original.shape, original.stride(), offset
            )
            self._bytes = _bytes_of(self.tensor)
            self._before = _bytes_of(original).clone()
            self._bytes.copy_(self._before)

    def write_back(self, entering: Sequence[Port]) -> None:
        """Leaves things as if there had been no copy, or raises. `entering` are the inputs and state."""
        with _working_on(self.original):
            changed = not self._bytes.equal(self._before)
            aliased = changed and any(_shares_storage(self.original, port) for port in entering)
            if aliased or not _bytes_of(self.original).equal(self._before):
                raise RuntimeError(
                    f"leapp: input {self.name!r} is a moving slice, so the call got an aligned copy of it, "
                    "but it also used the slice through another tensor. Mark a clone of it, or its base."
                )
            if changed:
                _bytes_of(self.original).copy_(self._bytes)
            self.tensor.data = self.original  # for a program that keeps it


def copies_for(region: str, values: Mapping[str, Any], ports: Sequence[Port]) -> list[AlignedCopy]:
    """For those of `values`, whose ports are `ports`, that need a copy and can have one."""
    copies = []
    for port in ports:
        tensor = port.array
        if values.get(port.name) is not tensor or not _is_plain(tensor):
            continue
        remainder = port.view.address % _ALIGNMENT_BYTES
        first = _first_remainders.setdefault((region, port.name), remainder)
        if remainder != first and not any(
            _shares_storage(tensor, other) for other in ports if other is not port
        ):
            copies.append(AlignedCopy(port.name, tensor, first))
    return copies


def _is_plain(value: Any) -> bool:
    torch = sys.modules.get("torch")
    if torch is None or type(value) is not torch.Tensor or value.device.type != _DEVICE_TYPE:
        return False
    if value.requires_grad or value.numel() == 0:
        return False
    return not (value.is_cuda and torch.cuda.is_current_stream_capturing())


def _shares_storage(tensor: Any, port: Port) -> bool:
    """By address, since the port may be another framework's view."""
    storage = tensor.untyped_storage()
    return bool(0 <= port.view.address - storage.data_ptr() < storage.nbytes())


def _bytes_of(tensor: Any) -> Any:
    """A view of each element's bytes, once. Unlike values, bytes equal themselves even if they are NaN."""
    size = tensor.element_size()
    shape = [extent if stride else 1 for extent, stride in zip(tensor.shape, tensor.stride())]
    strides = [stride * size for stride in tensor.stride()]
    view = tensor.new_empty(0, dtype=sys.modules["torch"].uint8)
    return view.set_(tensor.untyped_storage(), tensor.storage_offset() * size, [*shape, size], [*strides, 1])


@contextlib.contextmanager
def _working_on(tensor: Any) -> Iterator[None]:
    """Orders the block with whichever streams the program uses."""
    torch = sys.modules["torch"]
    if tensor.is_cuda:
        torch.cuda.synchronize(tensor.device)
    with torch.inference_mode(tensor.is_inference()):
        yield
    if tensor.is_cuda:
        torch.cuda.synchronize(tensor.device)
