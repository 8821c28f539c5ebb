"""Scripts for NVIDIA's LEAPP trace unchanged, and the files that NVIDIA's tools wrote can be converted."""

import os

import numpy as np
import pytest

from harness import FOLDER, PYTHON, require_modules

pytestmark = pytest.mark.slow


def export(leapp, name):
    """Gives the description of a model that has been validated beside its script."""
    require_modules("torch")
    yaml = pytest.importorskip("yaml")
    script = [PYTHON, FOLDER / "programs" / "nvidia_style.py", name]
    leapp.trace(script, "--nvidia-leapp")
    leapp("export-onnx", "t.leapp", "-o", "m.onnx", "--yaml", "m.yaml")
    leapp("validate", "m.yaml", "--", *script)
    return yaml.safe_load((leapp.folder / "m.yaml").read_text())


def test_a_script_that_runs_once_on_the_cpu(leapp):
    assert export(leapp, "once_on_the_cpu")["pipeline"] == {
        "data_flow": {"observe/obs": ["policy/obs"]},
        "feedback_flow": {"policy/memory_out": ["policy/memory_in"]},
        "inputs": {"observe": ["q"]},
        "outputs": {"observe": ["obs"], "policy": ["action"]},
        "initial_values": "m_initial_values.safetensors",
    }


def test_a_script_that_marks_a_simulators_observations(leapp):
    description = export(leapp, "in_a_simulator")
    q = description["models"]["task"]["inputs"][0]
    assert (q["kind"], q["source"]) == ("state/joint/position", "robot")
    assert q["element_names"] == [["hip", "knee", "ankle", "toe"]]
    assert description["pipeline"]["inputs"] == {"task": ["q", "gravity"]}
    assert description["pipeline"]["outputs"] == {"task": ["target", "kp"]}
    assert description["pipeline"]["configs"] == {"frequency": 50}


def test_a_graph_that_warp_saved_is_converted(leapp):
    require_modules("warp")
    program = [PYTHON, FOLDER / "programs" / "saved_warp_graph.py"]
    leapp.run(*program, "save")
    assert "warp.capture_load" in leapp("inspect", "step.wrp", code=2).stderr
    leapp.export([*program, "load"], keep=["y"])
    leapp("validate", "m.onnx", "--exact", "--", *program, "load")

    (leapp.folder / "step.wrp").unlink()
    x, weights = np.arange(-20, 44, dtype=np.float32), np.arange(64, dtype=np.float32)
    np.save(leapp.folder / "x.npy", x)
    leapp("replay", "m.onnx", "-i", "x=x.npy", "-o", "out")
    np.testing.assert_array_equal(np.load(leapp.folder / "out" / "y.npy"), np.maximum(x, 0) * weights**2)


def test_a_model_that_nvidias_leapp_exported_is_converted(leapp):
    """The variables name an ONNX model of Warp work with float inputs, and NVIDIA's operator library."""
    require_modules("onnxruntime")
    model, operator = (os.environ.get(f"NVIDIA_LEAPP_{name}") for name in ("MODEL", "OPERATOR"))
    if not model or not operator:
        pytest.skip("NVIDIA_LEAPP_MODEL and NVIDIA_LEAPP_OPERATOR are not set")
    assert "NVIDIA's runtime" in leapp("inspect", model, code=2).stderr
    program = [PYTHON, FOLDER / "programs" / "nvidia_model.py", model, operator]
    leapp.trace(program)
    leapp("export-onnx", "t.leapp", "-o", "m.onnx")
    assert leapp.json("inspect", "m.onnx")["kernels"]
    leapp("validate", "m.onnx", "--exact", "--", *program)
