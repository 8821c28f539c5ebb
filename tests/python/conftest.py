import importlib
import os
import sys

import pytest

from annotate.fakes import Fakes


@pytest.fixture
def fakes(build_dir, tmp_path):
    return Fakes(build_dir, tmp_path)


@pytest.fixture
def import_annotate(build_dir, monkeypatch):
    """Imports the built package afresh, since it reads the environment when it is imported."""
    monkeypatch.syspath_prepend(build_dir / "lib" / "python")

    def load(environment):
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        for name in [name for name in sys.modules if name.partition(".")[0] == "leapp_cuda"]:
            del sys.modules[name]
        return importlib.import_module("leapp_cuda.annotate")

    return load


@pytest.fixture
def annotate(import_annotate, fakes):
    """The markers as they are under `leapp trace`."""
    return import_annotate(fakes.traced)


@pytest.fixture
def marked(annotate, fakes):
    """Marks one input, and gives what the recorder was told of it."""

    def mark(value):
        assert annotate.input_tensors("r", {"x": value}) is value
        return fakes.markers()[-1]

    return mark


@pytest.fixture
def run_python(build_dir, fakes):
    """Runs some code in a new process, with the package and any other folders on its path."""

    def run(code, *folders, **environment):
        path = os.pathsep.join(map(str, [build_dir / "lib" / "python", *folders]))
        return fakes.run(sys.executable, "-B", "-c", code, PYTHONPATH=path, **environment)

    return run
