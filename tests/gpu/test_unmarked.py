"""Programs with no markers export by their own ranges, and follow eager on inputs that no trace saw."""

import os

import numpy as np
import pytest

from harness import FOLDER, PYTHON, require_modules
from stages import check_replay, check_unseen

STEPS = 12
SCRIPT = [PYTHON, FOLDER / "programs" / "unmarked.py"]


@pytest.fixture(scope="module")
def particles(new_workspace):
    return new_workspace(f"unmarked-build-{os.getpid()}").compile(FOLDER / "programs" / "unmarked.cu")


def trace_and_export(leapp, program, region, ports):
    """`ports` has every port that must be inferred, with its new name and type."""
    leapp.trace([*program, 0, STEPS], "--region", region)
    (found,) = leapp.json("inspect", "t.leapp")["regions"]
    assert {port["name"]: port["dtype"] for port in found["ports"]} == dict.fromkeys(ports, "uint8"), found[
        "notes"
    ]
    leapp("prune", "t.leapp", "-o", "p.leapp", *(f"--port={old}={new}" for old, new in ports.items()))
    leapp("export-onnx", "p.leapp", "-o", "m.onnx")
    leapp("validate", "m.onnx", "--exact")
    leapp.run(*program, 7, STEPS, name="eager")


@pytest.mark.parametrize("region", ["nvtx:step", "profiler", "kernel:push"])
def test_a_cuda_program(leapp, particles, region):
    ports = {
        "in0": "force:float32[300,3]",
        "state0": "velocity:float32[300,3]",
        "out0": "energy:float32[300]",
    }
    trace_and_export(leapp, [particles], region, ports)
    forces = np.fromfile(leapp.folder / "forces.bin", np.float32).reshape(STEPS, 300, 3)
    energies = np.fromfile(leapp.folder / "energies.bin", np.float32).reshape(STEPS, 300)
    np.save(leapp.folder / "force.npy", forces)
    check_unseen(leapp, {"force": forces[-1]})
    check_replay(leapp, ["-i", "force=force.npy"], {"energy": energies[-1]})


def test_the_choices_are_listed(leapp, particles):
    listing = leapp.trace([particles, 0, STEPS], code=3).stderr
    for line in [
        "nvtx:step  (12 ranges)",
        "nvtx:main  (1 range)",
        "profiler  (12 starts)",
        "kernel:push  (12 launches)",
    ]:
        assert f"--region {line}" in listing


def test_a_range_that_opens_before_cuda_starts_is_seen(leapp, particles):
    assert "1 call was kept" in leapp.trace([particles, 0, STEPS], "--region", "nvtx:main", code=3).stderr


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["plain", "recurrent", "transfers", "cupy"])
def test_a_script(leapp, kind):
    require_modules("cupy" if kind == "cupy" else "torch")
    ports = {"in0": "obs:float32[4,45]", "out0": "action:float32[4,12]"}
    if kind in ("recurrent", "transfers"):
        ports["state0"] = "hidden:float32[4,64]"
    trace_and_export(leapp, [*SCRIPT, kind], "nvtx:policy", ports)
    check_unseen(leapp, {"obs": np.load(leapp.folder / "obs.npy")[-1]})
    check_replay(leapp, ["-i", "obs=obs.npy"], {"action": np.load(leapp.folder / "action.npy")[-1]})


@pytest.mark.slow
def test_a_value_that_passes_through_the_host_is_refused(leapp):
    require_modules("torch")
    message = leapp.trace([*SCRIPT, "normalised", 0, STEPS], "--region", "nvtx:policy", code=3).stderr
    assert "host dependence" in message
    assert "unmarked.py:" in message
