"""A program whose atomic operations run in no fixed order is proved against its own spread."""

import re

import pytest

from support.reports import ports_of, warnings_of


def test_the_report_names_the_first_order_dependent_kernel(trace):
    report = trace("contacts")
    assert report["regions"][0]["proof"] == "within_tolerance"
    assert "order-dependent, first because the kernel 'append' uses atomic" in warnings_of(report)
    assert 1e-3 < ports_of(report)["y"]["spread"]["size"] < 1


def test_every_launch_is_checked_bit_for_bit_or_by_its_inputs(trace):
    notes = " ".join(note["text"] for note in trace("hidden_velocity")["regions"][0]["notes"])
    exact, by_inputs = map(int, re.search(r"(\d+) launches gave eager's bits, and (\d+) ", notes).groups())
    assert (exact + by_inputs, "only the spread" in notes) == (6, False)
    assert exact >= 4


def test_an_error_below_the_spread_is_refused_unless_a_tolerance_is_given(trace):
    cause = trace("error_below_the_spread", code=3)["error"]["cause"]
    assert "launch 0 (add_residue) has no atomic operation" in cause
    assert "launch 0 (add_residue)" in warnings_of(trace("error_below_the_spread", "--atol", 1))


@pytest.mark.parametrize(
    ("scenario", "name", "dtype", "shape"),
    [
        ("contacts", "y_state", "float32", [8]),
        ("registered_velocity", "velocity", "float32", [8]),
        ("hidden_velocity", "state0", "uint8", [32]),
    ],
)
def test_the_state_is_found_and_the_list_is_not(trace, scenario, name, dtype, shape):
    ports = ports_of(trace(scenario))
    assert list(ports) == ["x", "y", name]
    assert (ports[name]["dtype"], ports[name]["shape"], ports[name]["spread"]["dtype"]) == (
        dtype,
        shape,
        "float32",
    )


@pytest.mark.parametrize("scenario", ["contacts", "registered_velocity"])
def test_named_state_still_answers_to_its_number(trace, scenario):
    assert "v" in ports_of(trace(scenario, "--port", "state0=v"))


@pytest.mark.parametrize("file", ["t.leapp", "m.onnx"])
@pytest.mark.parametrize("scenario", ["contacts", "hidden_velocity"])
def test_validate_needs_no_flag(leapp, recorded, scenario, file):
    path = recorded(scenario) / file
    assert leapp.json("validate", path)["outcome"] == "within_tolerance"
    leapp("validate", "--exact", path, code=1)


def test_an_absolute_tolerance_takes_the_place_of_the_spread(leapp, recorded):
    leapp("validate", recorded("contacts") / "m.onnx", "--atol", 1e-5, code=1)


@pytest.mark.parametrize("scenario", ["contacts", "lands_late"])
def test_the_model_follows_the_live_program_and_notices_a_change(leapp, recorded, stand_in_program, scenario):
    words = ["validate", recorded(scenario) / "m.onnx", "--", stand_in_program, scenario, 200]
    assert leapp.json(*words)["live"]["regions"][0]["calls"] == 200
    assert "differs from the program" in leapp(*words, env={"SCENARIO_GAIN": "0.6"}, code=1).stderr


def test_a_port_that_nothing_can_check_is_a_warning(trace):
    assert "'y' varies from run to run about as widely" in warnings_of(trace("list_as_output"))
    assert "no comparison checks it" in trace("list_as_output", "--strict", code=3)["error"]["cause"]


@pytest.mark.parametrize("option", ["1e-2", "y=1e-2"])
def test_a_port_keeps_the_tolerance_that_trace_was_given(leapp, trace, option):
    assert "differs from eager" in trace("jitter", "--rtol", 1e-9, "--atol", 0, code=3)["error"]["cause"]
    report = trace("jitter", "--rtol", 1e-9, "--atol", 0, "--rtol", option)
    assert ports_of(report)["y"]["rtol"] == 1e-2
    assert "the tolerance was given" in warnings_of(report)
    leapp("export-onnx", "t.leapp", "-o", "m.onnx")
    assert ports_of(leapp.json("inspect", "m.onnx"))["y"]["atol"] == 0
    leapp("validate", "m.onnx")
    leapp("validate", "m.onnx", "--rtol", 1e-9, code=1)


@pytest.mark.parametrize(("option", "complaint"), [("x=1", "no output or state"), ("y=-1", "not negative")])
def test_a_bad_tolerance_is_an_error(trace, option, complaint):
    assert complaint in trace("contacts", "--atol", option, code=2)["error"]["cause"]
