"""The options of the Python samples, and the record of a run that `--save` asks for."""

from __future__ import annotations

import argparse
import collections
from pathlib import Path

import numpy as np
import torch


def parse_options(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--steps", type=int, default=20, metavar="N", help="steps to run")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="seed of the inputs")
    parser.add_argument("--save", type=Path, metavar="DIR", help="folder for each step's inputs and outputs")
    options = parser.parse_args()
    if options.steps < 1:
        parser.error("--steps must be at least 1")
    return options


class History:
    """Saves each tensor as NAME.npy with the steps along the first axis, as `leapp replay` takes inputs.

    With no folder, it does nothing.
    """

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._series: dict[str, list[torch.Tensor]] = collections.defaultdict(list)

    def add(self, **tensors: torch.Tensor) -> None:
        if self._folder is not None:
            for name, tensor in tensors.items():
                self._series[name].append(tensor.to("cpu", copy=True))

    def save(self) -> None:
        if self._folder is not None:
            self._folder.mkdir(parents=True, exist_ok=True)
            for name, steps in self._series.items():
                np.save(self._folder / f"{name}.npy", torch.stack(steps).numpy())
