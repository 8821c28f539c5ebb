"""Runs the programs in python/, each of which has a `main(run)`.

`hazard.py NAME` runs one for `leapp trace`. `hazard.py --save FOLDER NAME...` runs each as the eager
reference, and saves its ports under FOLDER/NAME.
"""

import argparse
import collections
import importlib
from pathlib import Path

import numpy as np

from leapp_cuda import annotate

REGION = "hazard"


class Run:
    """Traced, it only passes the markers on. As the reference it draws other inputs, and keeps the ports."""

    steps = 12

    def __init__(self, is_reference, device):
        self.unseen = is_reference
        self.device = device
        self._inputs = np.random.default_rng(2 if is_reference else 1)
        self._weights = np.random.default_rng(0)
        self._kept = collections.defaultdict(list)

    def strays(self, step):
        """True in the one call of the reference that is to fail a guard."""
        return self.unseen and step == 5

    def values(self, *shape, low=-1, high=1):
        return self._inputs.uniform(low, high, shape).astype(np.float32)

    def tensor(self, *shape, **limits):
        return self._to_torch(self.values(*shape, **limits))

    def weights(self, *shape):
        """A tensor that is the same in every run."""
        return self._to_torch(self._weights.uniform(-0.3, 0.3, shape).astype(np.float32))

    def inputs(self, **arrays):
        self._keep("inputs", arrays)
        return annotate.input_tensors(REGION, arrays)

    def outputs(self, **arrays):
        annotate.output_tensors(REGION, arrays)
        self._keep("outputs", arrays)

    def save(self, folder):
        for (role, name), values in self._kept.items():
            (folder / role).mkdir(parents=True, exist_ok=True)
            np.save(folder / role / f"{name}.npy", np.ascontiguousarray(np.stack(values)))

    def _to_torch(self, values):
        return importlib.import_module("torch").from_numpy(values).to(self.device)

    def _keep(self, role, arrays):
        for name, array in arrays.items() if self.unseen else ():
            for download in ("cpu", "numpy", "get"):  # between them, PyTorch, Warp and CuPy
                array = getattr(array, download)() if hasattr(array, download) else array
            self._kept[role, name].append(np.array(array))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--save", type=Path, metavar="FOLDER")
    parser.add_argument("--device", default="cuda", help="`cpu` checks most programs without a GPU")
    parser.add_argument("names", nargs="+")
    options = parser.parse_args()
    for name in options.names:
        run = Run(options.save is not None, options.device)
        importlib.import_module(f"python.{name}").main(run)
        if options.save:
            run.save(options.save / name)


if __name__ == "__main__":
    main()
