"""Runs as `sitecustomize` in an unmarked program under `leapp trace`, which would never import leapp_cuda.

Importing the package turns CuPy's pool off. The installation's own `sitecustomize`, which this one hides,
then runs as it would have.
"""

import contextlib
import importlib
import os
import sys


def _start() -> None:
    importlib.import_module("leapp_cuda")
    folder = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    this = sys.modules.pop(__name__)
    try:
        with contextlib.suppress(ModuleNotFoundError):
            importlib.import_module(__name__)
    finally:
        sys.modules.setdefault(__name__, this)


if __name__ == "sitecustomize":
    _start()
