"""The GPU suite's fixtures. scripts/gpu-test.sh runs it, and sets these variables:

LEAPP_PREFIX      the installed tree under test, with its component `tests`
LEAPP_GPU_FOLDER  where each test gets a folder; pytest's temporary one by default
LEAPP_GPU_KEEP    set if those folders will be kept, so that journals are worth saving
LEAPP_GPU_PHASE   `alone` runs only the tests with that mark, and `together` only the others
"""

import os
import re
import shutil
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "hazards.driver", "stages", "tensors")

from harness import FOLDER, Workspace, has_gpu  # noqa: E402


def pytest_configure(config):
    config.addinivalue_line("markers", "alone: needs the GPU to itself")
    config.addinivalue_line("markers", "slow: imports a framework or waits, so it should start first")


def pytest_collection_modifyitems(items):
    phase = os.environ.get("LEAPP_GPU_PHASE")
    if phase:
        items[:] = [item for item in items if bool(item.get_closest_marker("alone")) == (phase == "alone")]
    items.sort(key=lambda item: item.get_closest_marker("slow") is None)
    if not has_gpu():
        for item in items:
            if FOLDER in item.path.parents:
                item.add_marker(pytest.mark.skip(reason="no GPU"))


@pytest.fixture(scope="session")
def work_folder(tmp_path_factory):
    """The folder that holds every workspace."""
    return Path(os.environ.get("LEAPP_GPU_FOLDER") or tmp_path_factory.mktemp("gpu")).resolve()


@pytest.fixture(scope="session")
def new_workspace(work_folder):
    """Makes an empty workspace with a given name, for a fixture that several tests share."""
    if not os.environ.get("LEAPP_PREFIX"):
        pytest.fail("set LEAPP_PREFIX to an installed leapp, or run scripts/gpu-test.sh")
    prefix = Path(os.environ["LEAPP_PREFIX"]).resolve()

    def make(name):
        folder = work_folder / re.sub(r"[^\w-]+", "-", name).strip("-")
        if (folder / "commands.log").exists():  # an earlier run's
            shutil.rmtree(folder)
        folder.mkdir(parents=True, exist_ok=True)
        return Workspace(prefix, folder, keep=bool(os.environ.get("LEAPP_GPU_KEEP")))

    return make


@pytest.fixture
def leapp(new_workspace, request):
    """This test's workspace."""
    return new_workspace(request.node.name)


@pytest.fixture(scope="module")
def nbody(new_workspace, request):
    """A workspace in which the N-body sample has been traced, pruned to `force` and exported."""
    workspace = new_workspace(f"{request.module.__name__}-nbody")
    workspace.export([workspace.samples / "nbody"], keep=["force"])
    return workspace
