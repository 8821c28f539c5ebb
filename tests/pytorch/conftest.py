"""The adapter in a real PyTorch. ctest runs these with CPU tensors on the stand-in driver, and
tests/gpu/test_torch.py runs them on a GPU. They set:

LEAPP_BUILD_DIR      the build tree, whose stand-in driver is on LD_LIBRARY_PATH
LEAPP_TEST_PACKAGES  the folder that holds the package torch, if this Python has none
LEAPP_TEST_MODELS    on a GPU: a folder with the models of accumulator.cu; the tree is then LEAPP_PREFIX
"""

import gc
import os
import subprocess
import sys
from pathlib import Path

import pytest

MODELS = os.environ.get("LEAPP_TEST_MODELS")
TREE = Path(os.environ["LEAPP_PREFIX" if MODELS else "LEAPP_BUILD_DIR"]).resolve()
sys.path.insert(0, str(TREE / "lib" / "python"))
sys.path.extend(filter(None, [os.environ.get("LEAPP_TEST_PACKAGES")]))
pytest.register_assert_rewrite("accumulator")


def pytest_generate_tests(metafunc):
    if "device" in metafunc.fixturenames:
        metafunc.parametrize("device", ["cpu", "cuda"] if MODELS else ["cpu"])


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs CUDA tensors")
    config.addinivalue_line("filterwarnings", "ignore:CUDA initialization")  # it cannot use the stand-in


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not MODELS:
        pytest.skip("needs a GPU")


@pytest.fixture(autouse=True)
def nothing_loaded():
    import leapp_cuda.torch

    gc.collect()
    leapp_cuda.torch.release()


@pytest.fixture(scope="session")
def tree():
    return TREE


@pytest.fixture(scope="session")
def model_path(request):
    """Gives the path of a model with `h += x; y = gain * h`, for a gain of 2 or -2."""

    def path_for(gain=2):
        name = {2: "recurrent", -2: "recurrent_negated"}[gain]
        return (Path(MODELS, name) if MODELS else request.getfixturevalue("recorded")(name)) / "m.onnx"

    return path_for


@pytest.fixture
def load(model_path):
    import leapp_cuda.torch

    return lambda device="cpu", gain=2: leapp_cuda.torch.load(model_path(gain), device)


@pytest.fixture
def run(tmp_path):
    """Runs a command in this test's folder, and gives what it printed. A Python finds what this one does."""

    def run_command(*words, env=None, code=0):
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | (env or {})
        result = subprocess.run(
            list(map(str, words)), cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600
        )
        assert result.returncode == code, result.stdout + result.stderr
        return result.stdout if code == 0 else result.stderr

    return run_command
