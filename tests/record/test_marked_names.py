"""The markers take every name that a file can hold."""

import numpy as np

import onnx

X = np.arange(8, dtype=np.float32)


def test_names_may_have_1024_bytes(leapp, trace, stand_in_program):
    trace("longest_names")
    leapp("export-onnx", "t.leapp", "--yaml", "m.yaml", "-o", "m.onnx")
    (region,) = leapp.json("inspect", "m.onnx")["regions"]
    assert [region["name"], *(port["name"] for port in region["ports"])] == [each * 1024 for each in "rxy"]
    leapp("validate", "--exact", "m.yaml")
    live = leapp.json("validate", "--exact", "m.onnx", "--", stand_in_program, "longest_names", 9)["live"]
    assert live["regions"][0]["exact_calls"] == 9


def test_a_longer_name_is_refused(leapp, stand_in_program):
    outcome = leapp("trace", "-o", "t.leapp", "--", stand_in_program, "too_long_names", code=3)
    assert "1 to 1024 bytes" in outcome.stderr


def test_a_state_gives_way_to_ports_with_its_tensors_names(leapp, trace, stand_in_program, tmp_path):
    trace("names_of_state_taken")
    leapp("export-onnx", "t.leapp", "-o", "m.onnx")
    graph = onnx.load(tmp_path / "m.onnx").graph
    assert {value.name for value in [*graph.input, *graph.output]} == {"h_in", "h_in_2", "h_out", "h_out_2"}
    np.save(tmp_path / "x.npy", X)
    leapp("replay", "m.onnx", "-i", "h_in=x.npy", "--steps", 3, "-o", "out")
    np.testing.assert_array_equal(np.load(tmp_path / "out" / "h_out.npy"), 2 * (1 + 3 * X))
    leapp("validate", "--exact", "m.onnx", "--", stand_in_program, "names_of_state_taken", 9)
