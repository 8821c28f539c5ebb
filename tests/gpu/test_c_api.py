"""Programs that use the installed C API get exact results, wherever their ports are."""

import itertools
import os

import numpy as np
import pytest

from harness import FOLDER
from tensors import assert_same_bits, load_tensors


def test_every_opening_and_memory(nbody):
    library = nbody.prefix / "lib"
    program = nbody.compile(
        FOLDER / "programs" / "c_api.c", f"-L{library}", "-lleapp_runtime", f"-Xlinker=-rpath={library}"
    )
    nbody.run(nbody.samples / "nbody", "--seed", 7, "--save", "eager")
    eager = load_tensors(nbody.folder / "eager")
    eager["attractor"].tofile(nbody.folder / "inputs.bin")

    nbody.run(program, "m.onnx", "inputs.bin")

    for opening, memory in itertools.product(["path", "memory"], ["device", "pinned", "pageable"]):
        name = f"{opening}-{memory}.bin"
        forces = np.fromfile(nbody.folder / name, np.float32).reshape(eager["force"].shape)
        assert_same_bits(forces, eager["force"], name)


@pytest.fixture(scope="module")
def scenario(new_workspace):
    """Runs one of those in programs/sessions.cpp."""
    leapp = new_workspace(f"test_c_api-{os.environ.get('LEAPP_GPU_PHASE', 'all')}")
    leapp.export([leapp.compile(FOLDER / "programs" / "mixer.cu")], keep=["y", "z"])
    program = leapp.prefix / "libexec" / "leapp" / "tests" / "leapp_sessions"
    return lambda name: leapp.run(program, "m.onnx", name, name=name)


@pytest.mark.slow
@pytest.mark.xdist_group("sessions")
@pytest.mark.parametrize(
    "name",
    [
        "placements",
        "misaligned",
        "overlapping",
        "stream_order",
        "capture",
        "graph_memory",
        "schedules",
        "lifetimes",
    ],
)
def test_sessions(scenario, name):
    scenario(name)


@pytest.mark.alone
def test_eight_threads_make_10000_calls(scenario):
    scenario("threads")


@pytest.mark.alone
def test_1000_rounds_leave_device_memory_level(scenario):
    scenario("rounds")
