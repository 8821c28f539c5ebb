"""Loops and branches run in the model as they did in the program, on inputs that tracing never saw."""

import re

import numpy as np
import pytest

FILES = ["t.leapp", "m.onnx"]
FIRST_ELEMENTS = [0.5, 1, 2, 3, 3.5, 4, 5, 6, 7, 19, 90]


def repeat(step, goes_on):
    def run(x):
        while goes_on(x):
            x = step(x)
        return x

    return run


halve = repeat(lambda x: x / 2, lambda x: x[0] > 1)
shrink = repeat(lambda x: x / (4 if x[0] > 3 else 2), lambda x: x[0] > 1)


def double_or_negate(x):
    return x * (2 if x[0] > 3 else -1)


EXPECTED = {
    "graph_while": halve,
    "graph_do_while": lambda x: halve(halve(x / 2) / 2),
    "graph_if": lambda x: x + (7 if x[0] > 100 else 0),
    "graph_if_else": double_or_negate,
    "graph_switch": lambda x: x * [10, 100, 1000, 1][int(x[0]) % 4 if x[0] > 1 else 2],
    "graph_nested": shrink,
    "marked_while": halve,
    "until_with_temporaries": repeat(lambda x: x + 1, lambda x: x[0] <= 3.5),
    "marked_if_else": double_or_negate,
    "marked_nested": shrink,
    "unmarked_while": halve,
    "unmarked_until": halve,
    "unmarked_varies_late": repeat(lambda x: x / 8, lambda x: x[0] > 0.875),
}


def input_of(first):
    return (first + np.arange(8)).astype(np.float32)


def replay(leapp, file, x, code=0):
    np.save(leapp.folder / "x.npy", x)
    report = leapp.json("replay", file, "-i", "x=x.npy", "-o", "out", code=code)
    return report["error"] if code else np.load(leapp.folder / "out" / "y.npy")


def region_of(leapp, file):
    (region,) = leapp.json("inspect", file)["regions"]
    return region


def warnings_of(region):
    return [note["text"] for note in region["notes"] if note["warning"]]


@pytest.mark.parametrize("file", FILES)
@pytest.mark.parametrize("scenario", EXPECTED)
def test_every_way_through_gives_what_the_program_would(leapp, recorded, scenario, file):
    path = recorded(scenario) / file
    leapp("validate", "--exact", path)
    for first in [*FIRST_ELEMENTS, 150]:
        x = input_of(first)
        np.testing.assert_array_equal(replay(leapp, path, x), EXPECTED[scenario](x), f"from {first}")


@pytest.mark.parametrize("scenario", EXPECTED)
def test_a_streamed_call_keeps_its_loops_and_branches(leapp, recorded, scenario):
    path = recorded(scenario) / "m.onnx"
    leapp.environment = leapp.environment | {"LEAPP_MOST_GRAPH_NODES": "0"}
    for first in (0.5, 4, 150):
        np.testing.assert_array_equal(
            replay(leapp, path, input_of(first)), EXPECTED[scenario](input_of(first))
        )


@pytest.mark.parametrize("scenario", EXPECTED)
def test_only_an_inferred_loop_has_a_warning_and_a_guard(leapp, recorded, scenario):
    region = region_of(leapp, recorded(scenario) / "m.onnx")
    inferred = scenario.startswith("unmarked")
    assert (len(warnings_of(region)), region["totals"]["guards"]) == (inferred, inferred)


@pytest.mark.parametrize("scenario", ["graph_nested", "marked_nested", "unmarked_while", "state_in_a_branch"])
def test_the_model_follows_the_live_program(leapp, recorded, stand_in_program, scenario):
    report = leapp.json(
        "validate", "--exact", recorded(scenario) / "m.onnx", "--", stand_in_program, scenario, 40
    )
    assert report["live"]["regions"][0]["exact_calls"] == 40


@pytest.mark.parametrize("file", FILES)
def test_state_that_only_a_branch_updates_is_carried(leapp, recorded, file):
    steps = np.stack([input_of(first) for first in (1, 50, 2)])
    np.testing.assert_array_equal(
        replay(leapp, recorded("state_in_a_branch") / file, steps), steps[0] + steps[2]
    )


@pytest.mark.parametrize("file", FILES)
@pytest.mark.parametrize(
    ("scenario", "expected"),
    [
        ("one_side_unseen", lambda x: 2 * x),
        ("loop_never_entered", lambda x: x),
        ("unseen_side_in_a_loop", halve),
    ],
)
def test_a_side_that_was_never_recorded_is_a_guard(leapp, recorded, scenario, expected, file):
    path = recorded(scenario) / file
    (warning,) = warnings_of(region_of(leapp, path))
    assert re.search(r"found the flag set at the test of the \w+ 'huge'.* host_control\.cpp:\d+", warning)
    np.testing.assert_array_equal(replay(leapp, path, input_of(90)), expected(input_of(90)))
    assert re.search(r"'huge'.*never set", replay(leapp, path, input_of(150), code=1)["cause"])


def test_a_side_that_only_a_watched_call_takes_is_named(leapp, trace):
    trace("side_seen_late")
    assert any(
        "call 7 goes a way that no kept call went" in each
        for each in warnings_of(region_of(leapp, "t.leapp"))
    )
    trace("side_seen_late", "--calls", 8)
    assert warnings_of(region_of(leapp, "t.leapp")) == []
    np.testing.assert_array_equal(replay(leapp, "t.leapp", input_of(7)), 3 * input_of(7))


@pytest.mark.parametrize("scenario", ["unmarked_while", "unmarked_until"])
def test_an_inferred_loop_fails_beyond_its_limit(leapp, trace, scenario):
    trace(scenario, "--max-trips", 4)
    assert "fails after 4 trips" in warnings_of(region_of(leapp, "t.leapp"))[0]
    np.testing.assert_array_equal(replay(leapp, "t.leapp", input_of(16)), input_of(16) / 16)
    assert "the limit of 4 trips" in replay(leapp, "t.leapp", input_of(17), code=1)["cause"]


def test_a_side_that_one_call_ran_reads_each_calls_own_slice(leapp, trace):
    trace("slices_of_a_batch", "--strict", calls=12)
    np.testing.assert_array_equal(replay(leapp, "t.leapp", input_of(150)), 2 * input_of(150))


@pytest.mark.parametrize(
    ("scenario", "doubt"), [("never_two_trips", "twice in a row,"), ("slices_of_a_batch", "twice,")]
)
def test_a_body_that_never_repeated_is_a_risk(trace, scenario, doubt):
    assert f"never ran {doubt}" in trace(scenario, "--strict", code=3)["error"]["cause"]


def test_state_that_only_early_calls_update_is_found(trace):
    assert (
        "undeclared state"
        in trace("state_in_a_branch", "--strict", "--calls", 12, calls=12, code=3)["error"]["cause"]
    )


def test_strict_refuses_an_inferred_loop(trace):
    assert "seems to repeat its work" in trace("unmarked_while", "--strict", code=3)["error"]["cause"]


REFUSALS = {
    "graph_unknown_handle": "sets a conditional handle that steers no node",
    "unmarked_with_a_cap": "in call 9, the host reaches .* without leaving",
    "marked_with_a_cap": "in call 5, .* does not go the way that its flag says",
    "counter_in_a_loop": "trips after the test of the loop 'divide'.* scale.* is given other values",
    "argument_changes_late": "a parameter changes between calls.* in call 7",
    "argument_in_a_rare_side": "a parameter changes between calls.*perturb",
    "counter_in_late_trips": "a parameter changes between calls.*perturb",
    "input_of_a_rare_side": "undeclared input: other code writes .* in only some calls",
    "left_by_break": "without leaving what follows the test of the loop 'halve'",
    "result_made_in_the_body": "allocated in the body after the test of the branch 'large'",
    "rebound_in_a_loop": "uses another of the program's buffers in each",
    "download_in_the_body": "the host reads a download of 4 B.* in the body",
    "flag_on_the_host": "the test of 'odd' does not follow a download",
}


@pytest.mark.parametrize("scenario", REFUSALS)
def test_what_a_model_cannot_repeat_is_refused(trace, scenario):
    assert re.search(REFUSALS[scenario], trace(scenario, calls=12, code=3)["error"]["cause"])


def test_a_conditional_node_needs_its_kernels_analysed(trace):
    error = trace("graph_while", env={"LEAPP_NVDISASM": ""}, code=3)["error"]
    assert "may set a conditional handle" in error["cause"]


@pytest.mark.parametrize("scenario", ["graph_nested", "marked_nested"])
def test_reports_show_the_operations_in_a_body(leapp, recorded, scenario):
    path = recorded(scenario) / "m.onnx"
    region = region_of(leapp, path)
    assert (region["totals"]["loops"], region["totals"]["branches"]) == (1, 1)
    (loop,) = (each for each in region["operations"] if each["kind"] == "while")
    (branch,) = (each for each in loop["blocks"][0]["operations"] if each["kind"] == "branch")
    assert [side["when"] for side in branch["blocks"]] == ["if set", "if zero"]
    assert re.search(r"while set:\n(.*\n)*.* if zero:\n +\d+ +k\d+ scale", leapp("inspect", path).text)
    timed = leapp.json("profile", path, "--per-launch", "--iterations", 2)["per_launch"]
    assert branch["blocks"][1]["operations"][0]["number"] in [each["number"] for each in timed]
