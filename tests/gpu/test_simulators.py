"""MuJoCo Warp and Newton export with no flag, and follow the live program on unseen inputs."""

import pytest

from harness import FOLDER, PYTHON, require_modules

pytestmark = pytest.mark.slow

HUMANOIDS = ["humanoid", "humanoid_graph", "humanoid_unrolled", "humanoid_4096", "humanoid_in_the_air"]


@pytest.mark.parametrize("name", [*HUMANOIDS, "quadruped", "pendulums"])
def test_it_follows_the_live_program(leapp, name):
    require_modules("warp", "mujoco_warp" if name in HUMANOIDS else "newton")
    program = [PYTHON, FOLDER / "programs" / "simulators.py", name]
    leapp.trace(program)
    leapp("export-onnx", "t.leapp", "-o", "m.onnx")
    leapp("validate", "m.onnx")
    (region,) = leapp.json("validate", "m.onnx", "--", *program, 200, 7)["live"]["regions"]
    assert region["calls"] == 200


def test_the_sample_has_state_with_the_simulators_names(leapp):
    require_modules("torch", "warp", "mujoco_warp")
    program = [PYTHON, leapp.samples / "humanoid.py"]
    leapp.export(program, keep=["position", "velocity"])
    ports = {port["name"]: port["dtype"] for port in leapp.json("inspect", "m.onnx")["regions"][0]["ports"]}
    assert ports["qpos"] == ports["qvel"] == "float32"
    leapp("validate", "m.onnx", "--", *program, "--seed", 7, "--steps", 200)
