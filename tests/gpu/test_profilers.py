"""NVIDIA's profilers see the timed work, and nothing else."""

import collections
import csv
import re
import shutil
from pathlib import Path

import pytest

from harness import FOLDER, PYTHON, require_tool

pytestmark = pytest.mark.alone


def find_nsys():
    """Nsight Compute brings a copy, which can run a capture even where it cannot write a report."""
    if shutil.which("nsys"):
        return "nsys"
    homes = [Path(require_tool("ncu")).resolve().parent, *Path("/opt/nvidia/nsight-compute").glob("*")]
    for path in (path for home in homes for path in home.glob("host/target-linux-*/nsys")):
        return path
    pytest.skip("nsys is not installed")


def launches_under_ncu(workspace, *command):
    """How often ncu saw each kernel."""
    options = [
        "--profile-from-start",
        "off",
        "--clock-control",
        "none",
        "--metrics",
        "gpu__time_duration.sum",
    ]
    outcome = workspace.run(require_tool("ncu"), *options, "--csv", *command)
    rows = csv.DictReader(line for line in outcome.stdout.splitlines() if line.startswith('"'))
    return collections.Counter(row["Kernel Name"].partition("(")[0] for row in rows)


def output_under_nsys(workspace, *command):
    """Checks that the capture started and ended. nsys then kills the program, so any exit code will do."""
    options = ["--capture-range=cudaProfilerApi", "--trace=cuda,nvtx", "--sample=none", "--cpuctxsw=none"]
    output = workspace.run(find_nsys(), "profile", *options, *command, code=None).output
    assert re.search("Capture range started.*Capture range ended", output, re.DOTALL), output
    return output


def test_ncu_lists_the_timed_launches_and_no_warm_up(nbody):
    command = [nbody.executable, "profile", "m.onnx", "--warmup", 7, "--iterations", 3]
    assert launches_under_ncu(nbody, *command) == {
        "compute_forces": 3,
        "integrate": 3,
        "leapp_linear_copies": 3,
    }


def test_ncu_lists_the_samples_steps_after_its_warm_up(leapp):
    launches = launches_under_ncu(leapp, leapp.samples / "nbody", "--steps", 12)
    assert launches == {"compute_forces": 2, "integrate": 2, "compute_energies": 2, "sum_energies": 2}


def test_nsys_captures_profile_and_the_report_is_out_first(nbody):
    assert "median" in output_under_nsys(nbody, nbody.executable, "profile", "m.onnx").lower()


def test_nsys_captures_a_python_range(leapp):
    assert "printed before the stop" in output_under_nsys(leapp, PYTHON, FOLDER / "programs" / "profiled.py")
