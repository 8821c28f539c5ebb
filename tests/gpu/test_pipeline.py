"""The controller sample: three regions of PyTorch and Warp with feedback, against 100 unseen eager steps."""

import importlib.util

import numpy as np
import pytest

import onnx
from harness import FOLDER, PYTHON, require_modules
from stages import check_replay, check_unseen
from test_onnxruntime import prepare

STEPS = 100

# The tests share a workspace, and so a process.
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("pipeline")]


@pytest.fixture(scope="module")
def controller(new_workspace):
    """A workspace with the whole trace, the pruned model and its description, and an eager run."""
    require_modules("torch", "warp")
    leapp = new_workspace("pipeline")
    program = [PYTHON, leapp.samples / "controller.py"]
    print(leapp.trace(program).output)
    leapp("prune", "t.leapp", "--keep", "drive/torque", "-o", "p.leapp")
    leapp("export-onnx", "p.leapp", "-o", "m.onnx", "--yaml", "m.yaml")
    leapp.run(*program, "--seed", 7, "--steps", STEPS, "--save", "eager", name="eager")
    q, torque = (np.load(leapp.folder / "eager" / f"{name}.npy") for name in ("q", "torque"))
    assert np.isfinite(torque).all() and torque.any()
    check_unseen(leapp, {"q": q[-1]})
    np.savez(leapp.folder / "steps.npz", **{"observe/q": q, "drive/torque": torque})
    return leapp


def follow(leapp, host, file, **options):
    outcome = leapp.run(
        PYTHON, FOLDER / "programs" / "follow_pipeline.py", host, file, "steps.npz", name=host, **options
    )
    assert f"followed {STEPS} steps" in outcome.stdout


def test_the_edges_are_found(controller):
    report = controller.json("inspect", "t.leapp")
    warnings = [note["text"] for region in report["regions"] for note in region["notes"] if note["warning"]]
    assert {(edge["from"], edge["to"], edge["feedback"]) for edge in report["edges"]} == {
        ("observe/obs", "policy/obs", False),
        ("policy/action", "drive/action", False),
        ("observe/obs_as_q", "drive/q", False),
        ("drive/target", "observe/last_target", True),
    }, warnings
    assert not warnings
    onnx.checker.check_model(str(controller.folder / "m.onnx"))


@pytest.mark.parametrize("file", ["m.onnx", "m.yaml"])
def test_it_validates_and_replays(controller, file):
    cases = controller.json("validate", file, "--exact")["cases"]
    assert [case["outcome"] for case in cases if case["region"] == "pipeline"] == ["exact"] * 6
    last = np.load(controller.folder / "eager" / "torque.npy")[-1]
    check_replay(controller, ["-i", "observe/q=eager/q.npy"], {"drive%2Ftorque": last}, file)
    follow(controller, "leapp", file)


@pytest.mark.parametrize("provider", ["cpu", "cuda"])
def test_onnxruntime_follows_eager(controller, provider):
    prepare(controller, provider)
    follow(controller, f"onnxruntime-{provider}", "m.onnx")


def test_nvidia_leapp_follows_eager(controller):
    package = importlib.util.find_spec("leapp")
    if package is None or package.origin is None:
        pytest.skip("NVIDIA's leapp is not installed")
    prepare(controller, "cpu")
    adapter = controller.prefix / "lib" / "libleapp_onnxruntime.so"
    follow(controller, "nvidia-leapp", "m.yaml", env={"LEAPP_WARP_ONNX_CUSTOM_OP_LIBRARY": str(adapter)})
