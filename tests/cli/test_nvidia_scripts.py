"""`trace --nvidia-leapp`, on scripts that use NVIDIA's interface over a stand-in for Warp."""

import random
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

SCRIPTS = Path(__file__).parent / "nvidia_scripts" / "scripts.py"
JOINTS = [f"joint{index}" for index in range(8)]
A = np.linspace(-3, 4, 8, dtype=np.float32)
STEPS = np.stack([A, 2 * A, A + 1])


def program(script):
    return "--", sys.executable, "-B", SCRIPTS, *script.split()


@pytest.fixture(autouse=True)
def cubin(leapp, build_dir):
    leapp.environment = leapp.environment | {
        "LEAPP_TEST_CUBIN": str(build_dir / "tests/stand_in/kernels.cubin")
    }


@pytest.fixture
def export(leapp, tmp_path):
    """Makes m.onnx, validates it beside the script, and gives the description and what `trace` printed."""

    def run(script, *options):
        traced = leapp("trace", "--nvidia-leapp", "-o", "t.leapp", *options, *program(script))
        leapp("export-onnx", "t.leapp", "-o", "m.onnx", "--yaml", "m.yaml")
        assert leapp.json("validate", "m.yaml", "--exact", *program(script))["outcome"] == "exact"
        return yaml.safe_load((tmp_path / "m.yaml").read_text()), traced.text + traced.stderr

    return run


@pytest.fixture
def replay(leapp, tmp_path):
    """Runs m.onnx on new inputs, and gives an output of the last step."""

    def run(output, inputs):
        options = []
        for number, (name, value) in enumerate(inputs.items()):
            np.save(tmp_path / f"{number}.npy", value)
            options += ["-i", f"{name}={number}.npy"]
        leapp("replay", "m.onnx", *options, "-o", "results")
        (path,) = (tmp_path / "results").rglob(f"*{output}.npy")
        return np.load(path)

    return run


def test_a_script_that_runs_once_gives_its_pipeline(export, replay, tmp_path):
    description, printed = export("once")
    assert "runs node 'first' only once, so leapp repeats lines" in printed
    assert "--yaml out/graph/graph.yaml" in printed and (tmp_path / "out" / "graph").is_dir()
    assert description["pipeline"] == {
        "data_flow": {"first/features": ["second/features"]},
        "feedback_flow": {},
        "inputs": {"first": ["x"]},
        "outputs": {"first": ["features"], "second": ["y"]},
    }
    np.testing.assert_array_equal(replay("y", {"first/x": A}), 2 * A + 0.5)


def test_validation_finds_a_script_that_has_changed(leapp, export):
    export("once")
    report = leapp.json("validate", "m.onnx", *program("once"), env={"BIAS": "0.75"}, code=1)
    assert report["outcome"] == "failed" and "second" in str(report["error"])


def test_an_installed_package_of_that_name_is_not_used(leapp, tmp_path):
    (tmp_path / "leapp.py").write_text("raise SystemExit('the other package')")
    leapp("trace", "--nvidia-leapp", "-o", "t.leapp", *program("once"), env={"PYTHONPATH": str(tmp_path)})
    plain = leapp("trace", "-o", "t.leapp", *program("once"), env={"PYTHONPATH": str(tmp_path)}, code=5)
    assert "the other package" in plain.stderr


@pytest.mark.parametrize("calls", [2, 5])
def test_inputs_that_never_change_are_varied(export, replay, calls):
    assert "with made-up inputs" in export(f"same_inputs {calls}")[1]
    np.testing.assert_array_equal(replay("y", {"x": A}), 3 * A)


def test_calls_are_added_in_a_finally_unless_the_script_has_failed(leapp, export):
    assert "leapp repeats" in export("stops_in_finally succeeds")[1]
    failed = leapp("trace", "--nvidia-leapp", "-o", "t.leapp", *program("stops_in_finally fails"), code=5)
    assert "leapp repeats" not in failed.stderr


def test_feedback_between_nodes_survives_the_added_calls(export, replay):
    pipeline = export("feedback")[0]["pipeline"]
    assert pipeline["feedback_flow"] == {"filter/memory": ["policy/last"]}
    assert pipeline["inputs"] == {"policy": ["x"]}


def test_feedback_to_the_same_node_is_reported(export):
    description, printed = export("own_feedback")
    assert description["pipeline"]["inputs"] == {"node": ["last"]}
    assert "'last' of node 'node' is the node's own earlier result" in printed


def test_state_is_carried_through_the_added_calls(export, replay):
    description, printed = export("state_once", "--strict")
    assert description["pipeline"]["feedback_flow"] == {"node/h_out": ["node/h_in"]}
    assert "other code changed" not in printed
    np.testing.assert_array_equal(replay("y", {"x": STEPS}), 2 * (1 + STEPS.sum(axis=0)))


def test_only_the_buffers_that_a_module_assigns_are_state(export, replay):
    inputs = export("module")[0]["models"]["node"]["inputs"]
    assert [(port["name"], port["dtype"], port["shape"]) for port in inputs] == [
        ("x", "float32", [8]),
        ("cell_h_in", "float32", [8]),
    ]
    np.testing.assert_allclose(replay("y", {"x": STEPS}), 2 * (1.75 + STEPS.sum(axis=0)), rtol=1e-6)


def test_a_method_names_its_ports_after_its_variables(export, replay):
    pipeline = export("methods")[0]["pipeline"]
    assert pipeline["inputs"] == {"observe": ["position", "arg_0"]}
    assert pipeline["data_flow"] == {"observe/scaled": ["act/features"]}
    assert pipeline["outputs"] == {"observe": ["scaled", "output2"], "act": ["output1"]}
    np.testing.assert_array_equal(replay("output1", {"observe/position": A, "observe/arg_0": A}), -4 * A)


def test_semantics_and_settings_reach_the_description(export):
    description, _ = export("simulator")
    model = description["models"]["task"]
    fixed = {"name", "dtype", "shape", "type"}
    keys = {
        port["name"]: {key: port[key] for key in port.keys() - fixed}
        for port in model["inputs"] + model["outputs"]
    }
    link = {"link": {"entity": "robot", "ids": [1, 2]}, "tiny": 1e-7, "on": True, "word": "no"}
    assert keys == {
        "command": {},
        "q": {"kind": "state/joint/position", "element_names": [JOINTS], **link},
        "v": {"kind": "custom", "element_names": ["__temporal_axis__"], "temporal_period_ms": 20},
        "last_action_in": {},
        "last_action_out": {},
        "target": {"kind": "target/joint/position", "element_names": [JOINTS[:3]]},
        "kp": {"kind": "kp", "element_names": [JOINTS]},
    }
    assert description["pipeline"]["configs"] == {"frequency": 50, "runtime": "lab"}


@pytest.mark.parametrize("steps", [5, 300])
def test_the_simulators_work_in_an_open_call_is_left_out(export, replay, steps):
    description, printed = export(f"simulator {steps}", "--strict")
    assert "made-up inputs" not in printed and "extra work" not in printed
    assert description["pipeline"]["configs"]["frequency"] == 50
    inputs = {"command": A, "q": 2 * A, "v": 4 * A}
    np.testing.assert_array_equal(replay("target", inputs), 7 * A)
    np.testing.assert_array_equal(replay("kp", inputs), np.full(8, 40))


def test_the_settings_outlast_pruning_and_a_saved_journal(leapp, tmp_path):
    leapp("trace", "--nvidia-leapp", "--save-journal", "j", "-o", "t.leapp", *program("simulator"))
    stages = ["trace", "--from-journal", "j"], ["prune", "--keep", "target"]
    assert leapp.pipeline(*stages, ["export-onnx", "-o", "m.onnx", "--yaml", "m.yaml"])[0] == [0, 0, 0]
    description = yaml.safe_load((tmp_path / "m.yaml").read_text())
    assert description["pipeline"]["configs"]["frequency"] == 50
    assert description["models"]["task"]["inputs"][1]["word"] == "no"


def test_work_for_the_next_call_is_kept(export, replay):
    export("unmarked_counter")
    np.testing.assert_array_equal(replay("y", {"x": STEPS}), STEPS[2] + 2)


def test_nodes_that_are_open_together_do_not_share_work(leapp, export, replay):
    assert "overlaps" not in export("interleaved")[1]
    assert [len(region["operations"]) for region in leapp.json("inspect", "t.leapp")["regions"]] == [1, 1]
    np.testing.assert_array_equal(replay("b_out", {"one/a_in": A, "two/b_in": A}), 3 * A)


def test_a_script_on_the_cpu_is_started_again_and_makes_up_the_same_weights(export, replay):
    assert "started again with CUDA as PyTorch's default device" in export("with_pytorch")[1]
    np.testing.assert_array_equal(replay("y", {"x": A}), A + np.float32(random.Random(0).random()))


def test_a_node_that_is_not_traced_may_run_on_the_host(export, replay):
    assert list(export("on_host input host")[0]["models"]) == ["gpu"]
    np.testing.assert_array_equal(replay("z", {"y": A}), 2 * A)


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("on_host input", "input 'x' of node 'host' is a NumPy array"),
        ("on_host output", "output 'y' of node 'host' is a NumPy array"),
        ("with_pytorch cpu", "input 'x' of node 'node' is a PyTorch tensor on the CPU"),
        ("on_host middle", "host dependence"),
        ("simulator 5 leak", "undeclared input"),
        ("asserts_its_result", "nothing to check against"),
        ("two_graphs", "a second graph"),
        ("no_node", "it ran no node"),
        ("no_input", "node 'node' is given outputs, but no input"),
        ("late_update", "state 'h' of node 'node' is updated after the node's outputs"),
        ("earlier_export", "NVIDIA's InferenceManager"),
    ],
)
def test_it_is_refused(leapp, script, cause):
    report = leapp.json("trace", "--nvidia-leapp", "-o", "t.leapp", *program(script), code=3)
    assert cause in report["error"]["cause"]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("private_module", "leapp.backends is not part of that"),
        ("private_marker", "`annotate.get_nodes` is not one of them"),
        ("bad_extra shape", "cannot replace 'shape'"),
        ("bad_extra other", "it holds a value of type object"),
    ],
)
def test_a_misuse_raises_in_the_script(leapp, script, message):
    assert message in leapp("trace", "--nvidia-leapp", "-o", "t.leapp", *program(script), code=5).stderr


@pytest.mark.parametrize(("magic", "loader"), [(b"WRP1", "warp.capture_load"), (b"WRPB", "NVIDIA's runtime")])
def test_a_file_of_nvidias_is_refused_with_the_way_to_convert_it(leapp, tmp_path, magic, loader):
    (tmp_path / "old").write_bytes(magic + bytes(100))
    remedy = leapp.json("inspect", "old", code=2)["error"]["remedy"]
    assert loader in remedy and "`leapp trace`" in remedy
