"""A pipeline follows eager in each host. For NVIDIA's LEAPP, NVIDIA_LEAPP_PYTHON names a Python with it."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from support.controller import STEPS, controller_steps

FOLLOW = Path(__file__).parents[2] / "gpu" / "programs" / "follow_pipeline.py"


@pytest.fixture
def follow(leapp, recorded, adapter, build_dir):
    leapp("prune", recorded("controller") / "t.leapp", "--keep", "post/torque,policy/value", "-o", "p.leapp")
    leapp("export-onnx", "p.leapp", "-o", "m.onnx", "--yaml", "m.yaml")
    np.savez(leapp.folder / "steps.npz", **controller_steps())
    environment = leapp.environment | {
        "PYTHONPATH": str(build_dir / "lib" / "python"),
        "LEAPP_WARP_ONNX_CUSTOM_OP_LIBRARY": str(adapter),
    }

    def run(host, file, python=sys.executable):
        words = [python, "-B", FOLLOW, host, file, "steps.npz"]
        done = subprocess.run(words, cwd=leapp.folder, env=environment, capture_output=True, text=True)
        assert f"followed {STEPS} steps" in done.stdout, done.stderr

    return run


@pytest.mark.parametrize(
    ("host", "file"), [("onnxruntime-cpu", "m.onnx"), ("leapp", "m.onnx"), ("leapp", "m.yaml")]
)
def test_a_host_follows_eager(follow, host, file):
    follow(host, file)


def test_nvidia_leapp_runs_the_description(follow):
    python = os.environ.get("NVIDIA_LEAPP_PYTHON")
    if not python:
        pytest.skip("NVIDIA_LEAPP_PYTHON is not set")
    follow("nvidia-leapp", "m.yaml", python)


def test_validate_runs_the_whole_graph_in_the_host(follow, validate):
    report = validate("m.onnx", "--exact")
    assert report["outcome"] == "exact"
    assert {port["name"] for case in report["cases"] for port in case["ports"]} >= {
        "post/torque",
        "policy/action",
    }
