"""`validate --against` follows a model's difference to the first launch that has it."""

import json
import shutil
import subprocess
from xml.etree import ElementTree

import pytest


def divergence_in(report):
    (found,) = (case["divergence"] for case in report["cases"] if case["divergence"])
    return found


@pytest.fixture
def layers(use):
    use("layers")


@pytest.mark.parametrize("kept", ["y,extra", "y"])
def test_a_changed_constant_is_located_at_its_first_reader(leapp, layers, file_tool, kept):
    assert leapp.pipeline(["prune", "t.leapp", "--keep", kept], ["export-onnx", "-o", "p.onnx"])[0] == [0, 0]
    assert (
        leapp.json("validate", "p.onnx", "--against", "t.leapp", "--exact")["checks"][-1]["name"] == "trace"
    )
    file_tool("change-constant", "p.onnx", "changed.onnx")
    report = leapp.json("validate", "changed.onnx", "--against", "t.leapp", code=1)
    found = divergence_in(report)
    assert found["operation"] == {"number": 2, "description": "launch 2 (accumulate)"}
    assert (found["likely_cause"], found["confirmed"], found["unchecked"]) == ("changed_constant", True, 0)
    assert found["wrong_read"]["description"].endswith("(128 B)")
    assert found["source_line"].startswith("scenario.cpp:")
    assert found["description"] in report["error"]["cause"]


def test_it_is_located_in_buffers_that_export_split_merged_and_folded(leapp, use, file_tool):
    use("late_weights")
    passes = leapp.json("export-onnx", "t.leapp", "-o", "m.onnx")["passes"]
    assert {each["name"] for each in passes if each["changes"]} >= {"rename", "copies", "repeats", "fold"}
    region = json.loads(file_tool("index", "m.onnx"))["region"]
    assert [each["number"] for each in region["load"]["operations"]] == [0]
    operations = {each["number"]: each for each in region["call"]["operations"]}
    assert operations[1]["origin"]["eager"] == [1, 2]
    (written,) = operations[8]["writes"]
    assert [begin for _, begin, _ in region["buffers"][written]["origin"]["eager"]] == [0, 6]

    file_tool("change-constant", "m.onnx", "changed.onnx")
    found = divergence_in(leapp.json("validate", "changed.onnx", "--against", "t.leapp", code=1))
    assert found["operation"] == {"number": 8, "description": "launch 8 (accumulate)"}
    assert (found["likely_cause"], found["confirmed"], found["unchecked"]) == ("changed_constant", True, 0)


def test_a_changed_upload_is_not_taken_for_an_undeclared_input(leapp, use, file_tool):
    use("reused_stack_value")
    file_tool("change-constant", "m.onnx", "changed.onnx")
    found = divergence_in(leapp.json("validate", "changed.onnx", "--against", "t.leapp", code=1))
    assert (found["operation"]["number"], found["likely_cause"], found["confirmed"]) == (
        1,
        "changed_constant",
        True,
    )


def test_a_pruned_trace_keeps_what_applies(leapp, layers, file_tool):
    leapp("prune", "t.leapp", "--keep", "y", "-o", "p.leapp")
    leapp("export-onnx", "p.leapp", "-o", "p.onnx")
    file_tool("change-constant", "p.onnx", "changed.onnx")
    report = leapp.json("validate", "changed.onnx", "--against", "p.leapp", code=1)
    assert divergence_in(report)["operation"]["number"] == 2
    assert "lacks its launch 5" in leapp("validate", "m.onnx", "--against", "p.leapp", code=2).stderr


def test_the_report_ends_with_a_command_that_shows_the_launch(leapp, layers, file_tool, tmp_path):
    name = "it's changed.onnx"
    file_tool("change-constant", "m.onnx", name)
    assert leapp("validate", name, code=1).text.endswith("--against TRACE\n")
    text = leapp("validate", name, "--against", "t.leapp", "--junit", "report.xml", code=1).text
    assert "the first to differ is launch 2 (accumulate)" in text
    command = text.splitlines()[-1].removeprefix("to inspect it: ")
    environment = {"PATH": f"{leapp.executable.parent}:/usr/bin:/bin"}
    shown = subprocess.check_output(command, shell=True, cwd=tmp_path, env=environment, text=True)
    assert [line.split()[0].rstrip("*") for line in shown.splitlines()] == ["#", "2"]
    failure = ElementTree.parse(tmp_path / "report.xml").find(".//failure")
    assert "launch 2 (accumulate)" in failure.get("message")
    assert command in failure.text


def test_a_fault_names_its_launch_without_a_trace(leapp, policy):
    env = {"LEAPP_STAND_IN_FAIL_LAUNCH": "4"}  # each case has two launches
    found = divergence_in(leapp.json("validate", "m.onnx", code=1, env=env))
    assert (found["likely_cause"], found["operation"]["number"]) == ("fault", 1)


@pytest.mark.parametrize("mode", [[], ["--static"]])
def test_only_the_models_own_trace_will_do(leapp, layers, recorded, stand_in_program, tmp_path, mode):
    shutil.copy(recorded("recurrent") / "t.leapp", tmp_path / "other.leapp")
    leapp("trace", "--skip", 1, "-o", "later.leapp", "--", stand_in_program, "layers")
    for name, against, words in [
        ("m.onnx", "other.leapp", "did not come from that trace"),
        ("m.onnx", "later.leapp", "did not come from that trace"),
        ("m.onnx", "m.onnx", "not a trace"),
        ("m.onnx", "absent.leapp", "cannot read"),
        ("t.leapp", "t.leapp", "leave out --against"),
    ]:
        assert words in str(leapp.json("validate", name, "--against", against, *mode, code=2)["error"])
