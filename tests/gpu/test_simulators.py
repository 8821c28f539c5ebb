"""MuJoCo Warp and Newton export with no flag, and follow the live program on unseen inputs."""

import pytest

from harness import FOLDER, PYTHON, require_modules

pytestmark = pytest.mark.slow

HUMANOIDS = ["humanoid", "humanoid_graph", "humanoid_unrolled", "humanoid_4096", "humanoid_in_the_air"]


def export(leapp, name, *options):
    program = [PYTHON, FOLDER / "programs" / "simulators.py", name]
    leapp.trace(program, *options)
    leapp("export-onnx", "t.leapp", "-o", "m.onnx")
    leapp("validate", "m.onnx")
    return program


def follow(leapp, program, calls, *options):
    (region,) = leapp.json("validate", *options, "m.onnx", "--", *program, calls, 7)["live"]["regions"]
    assert region["calls"] == calls


def port_names(leapp, role):
    ports = leapp.json("inspect", "m.onnx")["regions"][0]["ports"]
    return [port["name"] for port in ports if port["role"] == role]


@pytest.mark.parametrize("name", [*HUMANOIDS, "quadruped", "pendulums"])
def test_it_follows_the_live_program(leapp, name):
    require_modules("warp", "mujoco_warp" if name in HUMANOIDS else "newton")
    follow(leapp, export(leapp, name), 200)
    if name != "humanoid":
        return
    notes = [note["text"] for note in leapp.json("inspect", "m.onnx")["regions"][0]["notes"]]
    assert any(note.startswith("export pass 'specialise'") for note in notes)
    library = leapp.prefix / "lib"
    source = leapp.prefix / "share" / "leapp" / "samples" / "run_model" / "run_model.c"
    from_c = leapp.compile(source, f"-L{library}", "-lleapp_runtime", f"-Xlinker=-rpath={library}")
    lines = leapp.run(from_c, "m.onnx").stdout.splitlines()
    assert len(lines) == 4 and all(abs(float(line.rpartition("=")[2])) < 100 for line in lines)
    require_modules("onnxruntime")
    leapp.find_wheel_libraries()
    leapp("validate", "m.onnx", "--runtime", "onnxruntime")


def test_a_sampling_controller_follows_the_live_program(leapp):
    require_modules("torch", "warp", "mujoco_warp")
    follow(leapp, export(leapp, "mppi"), 1000)
    assert "rng" in port_names(leapp, "state")


def test_a_clock_becomes_state(leapp):
    require_modules("warp", "pxr")
    follow(leapp, export(leapp, "warp_clock"), 1000, "--exact")
    assert "deform_t" in port_names(leapp, "state")


def test_the_sine_of_a_clock_is_exposed(leapp):
    require_modules("warp", "matplotlib")
    export(leapp, "warp_derived_scalar", "--expose-scalars")
    assert port_names(leapp, "input")[:3] == ["x", "init_dir_0", "init_dir_1"]


def test_a_graph_that_allocates_follows_the_live_program(leapp):
    require_modules("warp")
    follow(leapp, export(leapp, "shallow_water"), 50)


def test_the_sample_has_state_with_the_simulators_names(leapp):
    require_modules("torch", "warp", "mujoco_warp")
    program = [PYTHON, leapp.samples / "humanoid.py"]
    leapp.export(program, keep=["position", "velocity"])
    ports = {port["name"]: port["dtype"] for port in leapp.json("inspect", "m.onnx")["regions"][0]["ports"]}
    assert ports["qpos"] == ports["qvel"] == "float32"
    leapp("validate", "m.onnx", "--", *program, "--seed", 7, "--steps", 200)
