"""These tests load the stand-in driver into their own process, so they run apart from the others."""

import ctypes
import functools
import importlib
import sys
from pathlib import Path

import pytest

from manager.device_arrays import Gpu
from support.tool import Tool


@pytest.fixture(scope="session")
def driver(build_dir):
    loaded = ctypes.CDLL(str(build_dir / "tests" / "stand_in" / "libcuda.so.1"))
    loaded.stand_in_live_objects.restype = loaded.stand_in_call_count.restype = ctypes.c_uint64
    return loaded


@pytest.fixture(scope="session")
def leapp_cuda(build_dir, driver):
    sys.path.insert(0, str(build_dir / "lib" / "python"))
    return importlib.import_module("leapp_cuda")


@pytest.fixture
def open_scenario(leapp_cuda, recorded):
    return lambda scenario, **options: leapp_cuda.InferenceManager(recorded(scenario) / "m.onnx", **options)


@pytest.fixture(scope="session")
def echo(build_dir, stand_in_environment, tmp_path_factory):
    """Like `recorded`, for a program that copies x0, x1 and so on, of types like "float32:2,3", to y0, y1."""

    @functools.cache
    def folder_of(*types):
        tool = Tool(build_dir / "bin" / "leapp", tmp_path_factory.mktemp("echo"), stand_in_environment)
        tool(
            "trace", "-o", "t.leapp", "--", sys.executable, "-B", Path(__file__).with_name("echo.py"), *types
        )
        tool("export-onnx", "t.leapp", "-o", "m.onnx")
        return tool.folder

    return folder_of


@pytest.fixture
def open_echo(leapp_cuda, echo):
    return lambda *types: leapp_cuda.InferenceManager(echo(*types) / "m.onnx")


@pytest.fixture
def gpu(driver, monkeypatch):
    """Arrays in the stand-in's device memory, which leapp takes for CuPy's."""
    with Gpu(driver) as made:
        monkeypatch.setitem(sys.modules, "cupy", made.as_cupy())
        yield made


@pytest.fixture
def full_checks(leapp_cuda, monkeypatch):
    """A list that grows with each call that does not take the shortcut."""
    calls, checked = [], leapp_cuda.InferenceManager._run_checked

    def counted(*arguments, **options):
        calls.append(None)
        return checked(*arguments, **options)

    monkeypatch.setattr(leapp_cuda.InferenceManager, "_run_checked", counted)
    return calls
