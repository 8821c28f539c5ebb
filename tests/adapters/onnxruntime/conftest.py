"""These tests load the adapter into the real ONNX Runtime, in this process, over the stand-in driver."""

import ctypes
import os
import sys
from pathlib import Path

import onnxruntime
import pytest


@pytest.fixture(scope="session")
def adapter(build_dir):
    path = build_dir / "lib" / "libleapp_onnxruntime.so"
    if not path.exists():
        report = pytest.fail if os.environ.get("LEAPP_REQUIRE_ADAPTERS") else pytest.skip
        report("the adapter was not built, as ONNX Runtime's headers were not found")
    return path


@pytest.fixture(scope="session")
def driver(build_dir):
    """Once it is loaded, the runtime gets it in place of NVIDIA's."""
    library = ctypes.CDLL(build_dir / "tests" / "stand_in" / "libcuda.so.1")
    library.stand_in_live_objects.restype = ctypes.c_uint64
    return library


@pytest.fixture
def open_session(adapter, driver):
    """Takes a model's path, or a ModelProto."""

    def make(model):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.register_custom_ops_library(str(adapter))
        source = model if isinstance(model, Path) else model.SerializeToString()
        return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])

    return make


@pytest.fixture
def validate(leapp, adapter):
    """The report of `validate --runtime onnxruntime`, which finds this Python's ONNX Runtime."""
    path = {"PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])}

    def run(*words, env=None, **options):
        return leapp.json("validate", "--runtime", "onnxruntime", *words, env=path | (env or {}), **options)

    return run
