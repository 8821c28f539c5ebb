"""`leapp validate MODEL -- PROGRAM`."""

import json
import os
import shlex
import signal
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from support.schemas import check_report

PYTHON_PROGRAM = [sys.executable, "-B", Path(__file__).with_name("live_program.py")]


@pytest.fixture
def live(leapp):
    """Runs a model beside a behaviour of live_program.py, and gives the report."""

    def run(behaviour, *options, calls=40, model="m.onnx", **keywords):
        return leapp.json("validate", model, *options, "--", *PYTHON_PROGRAM, behaviour, calls, **keywords)

    return run


@pytest.fixture
def native(leapp, stand_in_program):
    """Runs a model beside one of the stand-in's scenarios, and gives the report."""

    def run(scenario, *options, calls=20, model="m.onnx", **keywords):
        return leapp.json("validate", model, *options, "--", stand_in_program, scenario, calls, **keywords)

    return run


def ports_of(report):
    return {port["name"]: port for region in report["live"]["regions"] for port in region["ports"]}


def calls_of(report):
    return {region["name"]: region["calls"] for region in report["live"]["regions"]}


def failures_of(report):
    ports = report["cases"][0]["ports"]
    return {port["name"]: port["comparison"] for port in ports if port["outcome"] == "failed"}


def reproduce(leapp, report):
    """Runs the report's command, which must find the same difference."""
    _, command, *words = shlex.split(report["live"]["difference"]["reproduce"])
    again = leapp.json(command, *words, code=1)
    assert again["cases"][0]["call"] == report["live"]["difference"]["call"]
    assert failures_of(again) == failures_of(report)
    return again


def junit_tests(path):
    """The element within each test of the live program, or None for a test that has none."""
    suite = ElementTree.parse(path).getroot()[-1]
    return {test.get("name"): next((child.tag for child in test), None) for test in suite}


@pytest.mark.parametrize(
    "scenario",
    [
        *["actor_critic", "odd_names", "recurrent", "episode_reset", "declared_swap", "undeclared_swap"],
        *["variables", "host_ports", "views", "moving_slice", "one_off_cache", "streams_and_threads"],
        *["logging", "aliases", "every_type", "nested_regions", "steady_branch", "forks"],
        *["controller", "pipeline_views", "changed_in_place", "from_state", "feedback", "half_rate"],
    ],
)
def test_a_model_agrees_with_the_program_that_it_came_from(leapp, stand_in_program, native, scenario):
    leapp("trace", "-o", "t.leapp", "--", stand_in_program, scenario, 12)
    leapp("export-onnx", "t.leapp", "-o", "m.onnx")
    (leapp.folder / "m.cases.safetensors").unlink()
    report = native(scenario, "--exact", calls=12)
    assert report["outcome"] == "exact"
    assert max(calls_of(report).values()) >= 12
    assert not any(port["loaded_at_start"] for port in ports_of(report).values())


def test_ten_thousand_calls_with_resets_give_small_reports(use, live, tmp_path):
    use("recurrent")
    report = live("episodes", "--exact", "--junit", "r.xml", calls=10_000)
    assert calls_of(report) == {"step": 10_000}
    assert ports_of(report)["h"]["resets"] == 100
    assert junit_tests(tmp_path / "r.xml") == {"region step": "system-out"}
    assert len(json.dumps(report)) + (tmp_path / "r.xml").stat().st_size < 8000


def test_more_calls_than_the_channel_holds(use, native):
    use("plain")
    assert calls_of(native("plain", calls=40_000)) == {"step": 40_000}


def test_a_pruned_port_is_ignored_whatever_its_size(policy, leapp, live):
    leapp("prune", "t.leapp", "--keep", "action", "-o", "p.leapp")
    assert calls_of(live("large_value", "--exact", calls=3, model="p.leapp")) == {"policy": 3}


def test_calls_ends_the_program(use, leapp, stand_in_program):
    use("plain")
    text = leapp("validate", "m.onnx", "--calls", 5, "--", stand_in_program, "plain", 6).text
    assert "passed: 5 calls agreed" in text
    assert "finished" not in text
    early = leapp("validate", "m.onnx", "--calls", 9, "--", stand_in_program, "plain", 6)
    assert "finished" in early.text
    assert "fewer than --calls" in early.stderr


def test_the_first_difference_is_named_and_saved(use, leapp, live, tmp_path):
    use("plain")
    report = live("flag_at_call_21", "--junit", "r.xml", calls=10**9, code=1)
    difference = report["live"]["difference"]
    assert (difference["call"], difference["port"], difference["drift"]) == (21, "y", False)
    assert failures_of(report)["y"]["first"] == {"index": [3], "expected": "57", "actual": "56"}
    assert junit_tests(tmp_path / "r.xml") == {"region step": "failure"}
    reproduce(leapp, report)
    text = leapp("validate", "m.onnx", "--exact", "--", *PYTHON_PROGRAM, "flag_at_call_21", code=1).text
    assert text.endswith("to reproduce it: leapp validate m.onnx --cases m.failed.safetensors --exact\n")


@pytest.mark.parametrize("model", ["m.onnx", "t.leapp"])
def test_the_saved_case_brings_its_state(use, leapp, live, tmp_path, model):
    use("recurrent")
    report = live("wrong_in_call_31", "--save-case", "my case", model=model, code=1)
    assert report["live"]["difference"]["call"] == 31
    reproduce(leapp, report)
    leapp("replay", model, "--cases", "my case", "--case", 0, "-o", "out")
    total = -3 + np.arange(1, 9) * sum(call % 7 + 1 for call in range(10, 31))
    np.testing.assert_array_equal(np.load(tmp_path / "out" / "h.npy"), total)


def test_a_saved_case_is_only_for_its_model(use, leapp, live, recorded):
    use("plain")
    live("flag_at_call_21", code=1)
    words = ["--cases", "m.failed.safetensors"]
    assert "another model's" in leapp("validate", recorded("recurrent") / "m.onnx", *words, code=2).stderr
    assert "leave out --against" in leapp("validate", "m.onnx", *words, "--against", "t.leapp", code=2).stderr


@pytest.mark.parametrize("path", ["m.cases.safetensors", "m.onnx", "t.leapp", "absent/case"])
def test_a_case_replaces_no_other_file(use, live, listing, path):
    use("plain")
    before = listing()
    assert "live" not in live("flag_at_call_21", "--save-case", path, code=2)
    assert listing() == before


def test_other_first_state_is_loaded_and_told(use, leapp):
    use("recurrent")
    outcome = leapp("validate", "m.onnx", "--exact", "--", *PYTHON_PROGRAM, "other_start")
    assert "first value loaded from the program" in outcome.text
    assert "did not start 'h' from the model's initial value" in outcome.stderr


def test_undeclared_state_follows_the_skip_of_its_trace(leapp, stand_in_program, native):
    leapp("trace", "--skip", 2, "-o", "t.leapp", "--", stand_in_program, "undeclared_swap", 12)
    report = native("undeclared_swap", model="t.leapp", code=1)
    assert "--skip" in report["error"]["remedy"]
    reproduce(leapp, report)
    report = native("undeclared_swap", "--skip", 2, "--exact", model="t.leapp")
    assert calls_of(report) == {"step": 18}


def test_errors_within_the_tolerance_add_up_unless_resynchronised(use, leapp, live):
    use("recurrent")
    report = live("drifting", code=1)
    assert report["live"]["difference"]["drift"]
    assert report["live"]["difference"]["call"] > 5
    reproduce(leapp, report)
    assert live("drifting", "--resync")["outcome"] == "within_tolerance"
    assert live("drifting", "--exact", code=1)["live"]["difference"]["call"] == 1


def test_a_fault_is_a_difference_that_does_not_reach_the_program(use, leapp, live):
    use("plain")
    report = live("doubling", env={"LEAPP_STAND_IN_FAIL_LAUNCH": "40"}, calls=100, code=1)
    assert "faulted" in report["error"]["cause"]
    assert report["live"]["difference"]["port"] is None
    leapp("validate", "m.onnx", "--cases", report["live"]["difference"]["saved_case"])


def test_a_failed_guard_is_a_difference(use, leapp):
    use("last_line_branch")
    code = "from live_program import *\nfor x in values(0), -values(0):\n"
    code += " annotate.input_tensors('step', {'x': x}); annotate.output_tensors('step', {'y': 2 * x})"
    program = [sys.executable, "-B", "-c", code]
    report = leapp.json(
        "validate", "m.onnx", "--", *program, env={"PYTHONPATH": str(Path(__file__).parent)}, code=1
    )
    assert report["live"]["difference"]["call"] == 2
    assert reproduce(leapp, report)["cases"][0]["error"] == report["cases"][0]["error"]


@pytest.mark.parametrize(
    ("behaviour", "cause"),
    [
        ("other_name", "no port is called 'z'"),
        ("other_type", "'y' as float64[8], not as float32[8]"),
        ("other_shape", "'y' as float32[2,4], not as float32[8]"),
        ("wrong_role", "'y' as an input, not as an output"),
        ("missing_port", "does not mark 'y'"),
        ("bad_address", "neither host memory"),
        ("values", "without completing a call of 'step'"),
    ],
)
def test_a_program_that_does_not_match(use, live, tmp_path, behaviour, cause):
    use("plain")
    assert cause in live(behaviour, "--junit", "r.xml", code=2)["error"]["cause"]
    assert junit_tests(tmp_path / "r.xml") == {"region step": "skipped", "program": "error"}


def test_a_program_of_another_region(use, native):
    use("plain")
    assert "it called 'policy'" in native("actor_critic", code=2)["error"]["cause"]


def test_renamed_ports(use, leapp, live):
    use("plain")
    leapp("prune", "t.leapp", "--port", "x=x_in", "--port", "y=x_out", "-o", "both.leapp")
    assert live("same_name", model="both.leapp")["outcome"] == "exact"
    change = ["--port", "y=out:float32[2,4]"]
    leapp("prune", "t.leapp", *change, "-o", "p.leapp")
    assert "--port" in live("doubling", model="p.leapp", code=2)["error"]["remedy"]
    assert ports_of(live("doubling", *change, model="p.leapp"))["out"]["outcome"] == "exact"


@pytest.mark.parametrize(
    "behaviour", ["closes_descriptors", "forks_a_wrong_worker", "threads", "sparse_device_view"]
)
def test_unusual_programs(use, live, tmp_path, behaviour):
    use("plain")
    assert calls_of(live(behaviour, "--exact")) == {"step": 40}
    if behaviour == "closes_descriptors":
        assert (tmp_path / "own.txt").read_text() == "." * 40


def test_a_script_whose_first_process_is_checked(use, leapp, stand_in_program):
    use("plain")
    script = '"$0" actor_critic 2; "$0" plain 3; "$0" recurrent 4'
    outcome = leapp("validate", "m.onnx", "--", "sh", "-c", script, stand_in_program)
    assert "passed: 3 calls agreed" in outcome.text
    assert "only the first" in outcome.stderr


def test_dropped_and_skipped_calls(use, live, native):
    use("plain")
    (region,) = native("cut_short", calls=9)["live"]["regions"]
    assert (region["calls"], region["dropped_calls"]) == (6, 3)
    assert calls_of(live("warm_up", "--skip", 2, "--calls", 10)) == {"step": 10}


def test_a_program_that_fails(use, leapp, live, native):
    use("plain")
    assert calls_of(live("fails_late", code=5)) == {"step": 5}
    assert "signal 9" in native("crash", code=5)["error"]["cause"]
    assert "no executable" in leapp.json("validate", "m.onnx", "--", "./absent", code=5)["error"]["cause"]


def test_an_interruption_ends_the_program_and_writes_the_reports(use, leapp, tmp_path):
    use("plain")
    process = leapp.start(
        "validate", "m.onnx", "-q", "--json", "--junit", "r.xml", "--", *PYTHON_PROGRAM, "waits"
    )
    program = int(process.stderr.readline())
    process.send_signal(signal.SIGINT)
    report = json.loads(leapp.finish(process, code=130).text)
    check_report("validate", report)
    assert report["error"]["summary"] == "interrupted"
    assert junit_tests(tmp_path / "r.xml")["program"] == "error"
    with pytest.raises(ProcessLookupError):
        os.kill(program, 0)


def test_killing_leapp_leaves_no_channel_behind(use, leapp, tmp_path):
    use("plain")
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    arguments = ["validate", "m.onnx", "-q", "--", *PYTHON_PROGRAM, "waits"]
    with leapp.start(*arguments, env={"TMPDIR": str(temporary)}) as process:
        process.stderr.readline()
        had_channel = any(temporary.iterdir())
        process.kill()
    assert had_channel
    deadline = time.monotonic() + 30
    while any(temporary.iterdir()):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_pruned_pipelines_and_their_descriptions(use, leapp, native):
    use("controller")
    leapp("prune", "t.leapp", "--keep", "policy/value", "-o", "p.leapp")
    leapp("export-onnx", "p.leapp", "-o", "p.onnx", "--yaml", "p.yaml")
    for model in ("p.leapp", "p.onnx", "p.yaml"):
        report = native("controller", "--exact", "--calls", 10, model=model)
        assert calls_of(report) == {"observe": 10, "policy": 10}
    assert calls_of(native("controller", "--exact", model="p.policy.onnx")) == {"policy": 20}


def test_regions_that_fall_out_of_step_are_a_warning(use, leapp, stand_in_program):
    use("only_read")
    outcome = leapp("validate", "m.onnx", "--", stand_in_program, "half_rate", 8)
    assert "made 8 calls of 'first' and 4 of 'second'" in outcome.stderr


def test_feedback_follows_a_reset(use, native):
    use("feedback")
    assert ports_of(native("feedback_reset", "--exact"))["first/last"]["resets"] == 1


@pytest.mark.parametrize("model", ["m.onnx", "m.yaml"])
def test_a_value_that_the_program_changes_between_regions(use, leapp, native, model):
    use("only_read")
    leapp("export-onnx", "t.leapp", "-o", "m.onnx", "--yaml", "m.yaml")
    report = native("clamp_between", calls=100, model=model, code=1)
    # The clamp at 1000 first acts on 2 * 8 * 63.
    assert (report["live"]["difference"]["call"], report["live"]["difference"]["port"]) == (63, "first/y")
    assert "the edge from 'first/y' to 'second/x'" in report["error"]["summary"]
    reproduce(leapp, report)
    ports = leapp.json("replay", model, "--cases", "m.failed.safetensors", "--case", 0, "-o", "out")["ports"]
    assert [port["name"] for port in ports] == ["first/y"]


def test_the_model_may_come_from_standard_input(use, leapp, stand_in_program, tmp_path):
    use("plain")
    trace = (tmp_path / "t.leapp").read_bytes()
    assert "passed: 8 calls" in leapp("validate", "--", stand_in_program, "plain", input=trace).text
    assert "6 replays exact" in leapp("validate", "--", "m.onnx").text


def test_no_program_starts_without_a_gpu(use, leapp, no_gpu, tmp_path):
    use("plain")
    leapp("validate", "m.onnx", "--", "touch", "started", env=no_gpu, code=4)
    assert not (tmp_path / "started").exists()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--static -- true", "--static cannot be used with a program"),
        ("--runtime leapp -- true", "--runtime cannot be used with a program"),
        ("--against t.leapp -- true", "--against cannot be used with a program"),
        ("--cases c -- true", "--cases cannot be used with a program"),
        ("--calls 0 -- true", "--calls takes a whole number from 1"),
        ("--calls 5", "--calls needs a program"),
        ("--save-case c", "--save-case needs a program"),
        ("--", "no program after --"),
        ("python policy.py", "put -- before the program"),
    ],
)
def test_bad_usage(leapp, line, cause):
    assert cause in leapp.json("validate", "m.onnx", *line.split(), code=2)["error"]["cause"]
