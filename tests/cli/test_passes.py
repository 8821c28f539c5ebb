"""Export's passes, as the command line shows and switches them."""

import json

import numpy as np


def export(leapp, *words, **options):
    return leapp.json("export-onnx", "t.leapp", "-o", "m.onnx", *words, **options)


def test_passes_are_switched_off_by_name(leapp, policy):
    assert all(each["enabled"] for each in export(leapp)["passes"])
    passes = export(leapp, "--disable", "slim,guards")["passes"]
    assert {each["name"] for each in passes if not each["enabled"]} == {"slim", "guards"}
    assert "export pass 'slim': switched off" in leapp("inspect", "m.onnx").text
    passes = export(leapp, "--disable", "all")["passes"]
    assert [each for each in passes if each["enabled"] or each["changes"]] == []
    leapp("validate", "m.onnx", "--exact")


def test_an_unknown_pass_is_refused_with_the_known_ones(leapp, policy, listing):
    before = listing()
    error = export(leapp, "--disable", "slim,fast", code=2)["error"]
    assert error["summary"] == "cannot switch off 'fast'"
    assert "guards" in error["remedy"]
    assert listing() == before


def test_a_program_that_relies_on_new_memory_being_zero_shares_none(leapp, stand_in_program):
    trace = leapp("trace", "-o", "t.leapp", "--", stand_in_program, "left_as_zeros")
    assert "reads new memory before writing it" in trace.stderr + trace.text
    export(leapp)
    leapp("validate", "m.onnx", "--exact")
    assert leapp.json("inspect", "m.onnx")["regions"][0]["scratch_bytes"] == 0


def test_an_output_that_relies_on_being_zero_is_cleared_in_every_call(leapp, stand_in_program, tmp_path):
    trace = leapp("trace", "-o", "t.leapp", "--", stand_in_program, "output_left_as_zeros")
    assert "reads new memory before writing it" in trace.stderr + trace.text
    export(leapp)
    leapp("validate", "m.onnx", "--exact", "--against", "t.leapp")
    np.save(tmp_path / "x.npy", np.ones((3, 8), np.float32))
    leapp("replay", "m.onnx", "-i", "x=x.npy", "-o", "out")
    assert np.load(tmp_path / "out/y.npy").tolist() == [1] * 8


def test_a_launch_may_start_early_only_within_its_stream(use, file_tool):
    use("starts_early")
    (region,) = json.loads(file_tool("index", "t.leapp"))["regions"]
    launches = [each["launch"] for each in region["call"]["operations"] if "launch" in each]
    assert [each.get("programmatic", False) for each in launches] == [False, False, True]


def test_inspect_shows_what_runs_at_load_and_what_shares_memory(leapp, use):
    use("optimisable")
    changed = {each["name"] for each in export(leapp)["passes"] if each["changes"]}
    assert changed >= {"rename", "copies", "fold", "plan"}
    (region,) = leapp.json("inspect", "m.onnx")["regions"]
    assert [each["number"] for each in region["operations"] if each["at_load"]] == [1]
    places = [each["offset_bytes"] for each in region["buffers"] if each["kind"] == "scratch"]
    assert region["scratch_bytes"] == 512 * len(set(places)) < 512 * len(places)
    text = leapp("inspect", "m.onnx").text
    assert "1 at load" in text
    assert "as planned" in text
    leapp("validate", "m.onnx", "--exact", "--against", "t.leapp")


def test_a_changed_constant_is_located_though_its_reader_runs_at_load(leapp, use, file_tool):
    use("optimisable")
    file_tool("change-constant", "m.onnx", "changed.onnx")
    cases = leapp.json("validate", "changed.onnx", "--against", "t.leapp", code=1)["cases"]
    (found,) = (case["divergence"] for case in cases if case["divergence"])
    assert (found["operation"]["number"], found["likely_cause"]) == (1, "changed_constant")
    assert (found["confirmed"], found["unchecked"]) == (True, 0)
