"""A model with several regions: its graph, and what `prune`, `validate` and `profile` make of it."""

import json

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import onnx
from support.controller import check_controller, controller_steps, replayed


@pytest.fixture(autouse=True)
def controller(use):
    use("controller")


def names(values):
    return [value.name for value in values]


def export_keeping(leapp, *words):
    report = leapp.json("prune", "t.leapp", *words, "-o", "p.leapp")
    leapp("export-onnx", "p.leapp", "-o", "p.onnx")
    assert leapp.json("validate", "p.onnx", "--against", "t.leapp")["outcome"] == "exact"
    onnx.checker.check_model(leapp.folder / "p.onnx", full_check=True)
    return report, onnx.load(leapp.folder / "p.onnx").graph


def test_nodes_share_values_and_feedback_is_a_pair(tmp_path):
    model = onnx.load(tmp_path / "m.onnx")
    observe, policy, post = model.graph.node
    assert (policy.input[0], post.input[0]) == (observe.output[0], "policy/action")
    assert names(model.graph.input) == ["observe/q", "observe/last_action", "policy/h_in", "post/trim"]
    assert {entry.key: json.loads(entry.value) for entry in model.metadata_props} == {
        "leapp_state": [
            {"input": "observe/last_action", "output": "policy/action"},
            {"input": "policy/h_in", "output": "policy/h_out"},
        ]
    }
    initial = {
        name: value.tolist() for name, value in load_file(tmp_path / "m_initial_values.safetensors").items()
    }
    assert initial == {"observe/last_action": [3] * 8, "policy/h_in": [1] * 8}


@pytest.mark.parametrize(
    "words", [["--keep", "post/torque"], ["--drop", "observe/features,policy/action,policy/value"]]
)
def test_outputs_that_only_feed_other_regions_become_internal(leapp, words):
    report, graph = export_keeping(leapp, *words)
    assert report["kept_outputs"] == ["post/torque"]
    assert report["removed_outputs"] == ["observe/features", "policy/action", "policy/value"]
    assert names(graph.output) == ["policy/h_out", "policy/action", "post/torque"]
    assert names(graph.value_info) == ["observe/features"]
    assert check_controller(leapp, "p.onnx").keys() == {"post/torque", "observe/last_action", "policy/h"}

    assert leapp.json("prune", "p.leapp", "-o", "again.leapp")["kept_outputs"] == ["post/torque"]
    leapp("prune", "p.leapp", "--keep", "observe/features", "-o", "again.leapp")
    assert "observe/features" in replayed(
        leapp, "again.leapp", {"observe/q": controller_steps()["observe/q"]}
    )


def test_pruning_removes_a_whole_node_and_its_inputs_are_still_accepted(leapp):
    report, graph = export_keeping(leapp, "--keep", "policy/value")
    assert (report["removed_regions"], names(graph.node)) == (["post"], ["observe", "policy"])
    assert "post/trim" in report["removed_inputs"]
    check_controller(leapp, "p.onnx", "policy/value")


def test_a_region_that_went_whole_is_in_the_traces_picture_alone(leapp, file_tool):
    export_keeping(leapp, "--keep", "policy/value")
    leapp("prune", "p.leapp", "-o", "again.leapp")
    picture = leapp("inspect", "again.leapp", "--dot").stdout.decode()
    frame = picture[picture.index("subgraph cluster_r2 ") :]
    post = leapp.json("inspect", "t.leapp")["regions"][2]
    operations = [each.get("kernel_name", each["kind"]) for each in post["operations"]]
    for name in ["post", "trim", "torque", *operations]:
        assert f">{name} <" in frame
    assert "post/trim" not in picture
    assert b"removed_regions" not in file_tool("index", "p.onnx")


def test_one_region_that_is_left_is_an_ordinary_model(leapp, use):
    use("only_read")
    report, graph = export_keeping(leapp, "--keep", "first/y")
    assert (report["removed_regions"], names(graph.input), names(graph.output)) == (["second"], ["x"], ["y"])
    assert replayed(leapp, "p.onnx", {"first/x": np.ones(8, np.float32)})["y"].tolist() == [2] * 8


def test_replay_takes_a_case_or_a_first_value_for_feedback_but_none_for_a_fed_input(leapp, tmp_path):
    leapp("replay", "m.onnx", "--case", 3, "-o", "case")
    expected = load_file(tmp_path / "m.cases.safetensors")["3/post/torque"]
    np.testing.assert_array_equal(np.load(tmp_path / "case" / "post%2Ftorque.npy"), expected, strict=True)

    steps = {name: values[0] for name, values in controller_steps(last_action=7).items()}
    inputs = {
        "observe/q": steps["observe/q"],
        "post/trim": steps["post/trim"],
        "observe/last_action": np.full(8, 7, np.float32),
    }
    np.testing.assert_array_equal(replayed(leapp, "m.onnx", inputs)["post/torque"], steps["post/torque"])
    error = leapp.json("replay", "m.onnx", "-i", "post/action=1.npy", "-o", "out", code=2)["error"]
    assert error["summary"] == "'post/action' is no input or state"


def test_validate_replays_each_region_and_then_the_whole(leapp):
    report = leapp.json("validate", "m.onnx", "--exact")
    assert [case["region"] for case in report["cases"]] == [
        name for name in ("observe", "policy", "post", "pipeline") for _ in range(6)
    ]
    assert report["outcome"] == "exact"


@pytest.mark.parametrize("key", ["2/post/action", "2/observe/last_action", "0/observe/last_action"])
def test_validate_checks_edges_without_a_gpu(leapp, tmp_path, no_gpu, key):
    path = tmp_path / "m.cases.safetensors"
    with safe_open(path, "numpy") as file:
        metadata = file.metadata()
    cases = load_file(path)
    save_file(cases | {key: cases[key] + 1}, tmp_path / "other.safetensors", metadata)
    error = leapp.json("validate", "m.onnx", "--static", "--cases", "other.safetensors", env=no_gpu, code=1)[
        "error"
    ]
    assert error["summary"] == f"the edge from 'policy/action' to '{key[2:]}' differs from eager"


def test_validate_notices_a_graph_that_was_rewired(leapp, tmp_path):
    model = onnx.load(tmp_path / "m.onnx")
    model.graph.node[2].input[0] = "policy/value"
    onnx.save(model, tmp_path / "m.onnx")
    assert "node 'post' is not connected" in leapp.json("validate", "m.onnx", code=2)["error"]["cause"]


def test_profile_names_operations_as_inspect_does(leapp):
    timed = leapp.json("profile", "m.onnx", "--per-launch", "--iterations", 2)["per_launch"]
    regions = leapp.json("inspect", "m.onnx")["regions"]
    listed = [(region["name"], each["number"]) for region in regions for each in region["operations"]]
    assert [(each["region"], each["number"]) for each in timed] == listed
