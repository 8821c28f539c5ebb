"""Edges are found from the buffers. Whatever else passes between regions is named, and stays an input."""

import numpy as np
import pytest

from support.controller import check_controller, replayed

X = np.random.default_rng(0).integers(-2000, 2000, (11, 8)).astype(np.float32)
LAST = X[-1]
WIDE = np.concatenate([LAST, 3 * LAST])

CONTROLLER = {
    ("observe/features", "policy/features", False),
    ("policy/action", "observe/last_action", True),
    ("policy/action", "post/action", False),
}


def edges(report):
    return {(edge["from"], edge["to"], edge["feedback"]) for edge in report["edges"]}


def warnings(report):
    return [note["text"] for region in report["regions"] for note in region["notes"] if note["warning"]]


def fed_back():
    last = np.float32(1)
    for x in X:
        last = (x + last) * np.float32(0.5)
    return last


def test_a_controller_with_feedback_follows_eager(leapp, trace):
    report = trace("controller")
    assert (edges(report), warnings(report)) == (CONTROLLER, [])
    leapp("export-onnx", "t.leapp", "-o", "m.onnx")
    for file in ("t.leapp", "m.onnx"):
        assert edges(leapp.json("inspect", file)) == CONTROLLER
        check_controller(leapp, file)
    assert "policy/action     ->  observe/last_action  feedback" in leapp("inspect", "m.onnx").text


@pytest.mark.parametrize(
    "options", [["--skip", 2], ["--calls", 2], ["--every", 3, "--calls", 3], ["--wait"]], ids=str
)
def test_edges_do_not_depend_on_which_calls_are_kept(leapp, trace, options):
    assert edges(trace("controller", *options, calls=12)) == CONTROLLER
    assert leapp.json("validate", "t.leapp")["outcome"] == "exact"


@pytest.mark.parametrize(
    ("scenario", "expected"),
    [
        (
            "pipeline_views",
            {
                "row/y": WIDE[4:12],
                "odd/y": WIDE[1::2],
                "backwards/y": WIDE[9:1:-1],
                "corner/y": np.concatenate([WIDE[:4], WIDE[8:12]]),
            },
        ),
        ("changed_in_place", {"first/y": 2 * LAST, "second/y": 10 * LAST, "third/y": 6 * LAST}),
        ("from_state", {"second/y": X.sum(axis=0) + X[:-1].sum(axis=0)}),
        ("only_read", {"second/y": 6 * LAST}),
        ("feedback", {"second/y": fed_back()}),
    ],
)
def test_only_the_first_input_is_left_to_give(leapp, trace, scenario, expected):
    report = trace(scenario)
    assert not warnings(report)
    leapp("export-onnx", "t.leapp", "-o", "m.onnx")
    ports = replayed(leapp, "m.onnx", {f"{report['regions'][0]['name']}/x": X})
    assert not [name for name in ports if "_as_" in name]
    for name, value in expected.items():
        np.testing.assert_array_equal(ports[name], value, name, strict=True)


@pytest.mark.parametrize(
    ("scenario", "options", "words"),
    [
        (
            "clamp_between",
            [],
            ["unmarked GPU work carries data from 'first/y' to input 'x'", "clamp_in_place", "scenario.cpp:"],
        ),
        ("kernel_between", [], ["unmarked GPU work carries data from 'first/y' to input 'x'", "scale"]),
        ("host_between", [], ["input 'x' had the values of 'first/y'", "through the host"]),
        ("delay_between", [], ["came from 'first/y'", "did not take the same part of its latest value"]),
        ("once_replaced", [], ["came from 'first/y'", "call 3 did not"]),
        ("clamp_in_faster_region", [], ["clamp_in_place", "not called once after each call of 'first'"]),
        ("half_rate", [], ["not called once after each call of 'first'"]),
        ("changing_order", ["--every", 3, "--calls", 2], ["not called once after each call of 'first'"]),
    ],
)
def test_anything_else_is_reported_and_stays_an_input(leapp, trace, scenario, options, words):
    report = trace(scenario, *options, calls=12)
    assert not edges(report)
    for phrase in words:
        assert phrase in "\n".join(warnings(report))
    leapp("prune", "t.leapp", "--keep", "first/y,second/y", "-o", "p.leapp")
    ports = replayed(leapp, "p.leapp", {"first/x": X, "second/x": X})
    np.testing.assert_array_equal(ports["second/y"], 3 * LAST, strict=True)


def test_without_analysis_any_kernel_on_the_way_may_have_written(trace):
    report = trace("only_read", env={"LEAPP_NVDISASM": ""})
    assert not edges(report)
    assert "unmarked GPU work" in warnings(report)[0]


@pytest.mark.parametrize(
    ("scenario", "why"), [("feedback_reset", "call 4 did not"), ("echoed_setting", "never changed")]
)
def test_feedback_that_does_not_always_hold_stays_an_input(trace, scenario, why):
    report = trace(scenario)
    assert edges(report) == {("first/y", "second/x", False)}
    assert why in "\n".join(warnings(report))


def test_a_guard_in_one_region_stops_the_whole_step(leapp, trace):
    trace("guarded_pipeline")
    report = leapp.json("prune", "t.leapp", "--keep", "second/y", "-o", "p.leapp")
    assert (report["kept_outputs"], report["removed_regions"]) == (["second/y", "watch/flag"], [])
    leapp("export-onnx", "p.leapp", "-o", "m.onnx")
    assert replayed(leapp, "m.onnx", {"first/x": np.full(8, 9, np.float32)})["second/y"].tolist() == [5] * 8
    np.save(leapp.folder / "low.npy", np.zeros(8, np.float32))
    error = leapp.json("replay", "m.onnx", "-i", "first/x=low.npy", "-o", "out", code=1)["error"]
    assert "in 'watch'" in error["cause"]


def test_a_port_keeps_its_kind_and_element_names(leapp, trace):
    trace("controller")
    leapp("export-onnx", "t.leapp", "-o", "m.onnx")
    q = leapp.json("inspect", "m.onnx")["regions"][0]["ports"][0]
    assert (q["kind"], q["element_names"]) == (
        "state/joint/position",
        [[], ["hip", "knee", "no", "größe: 1"]],
    )
    assert "axis 0 has 8 elements" in trace("miscounted_names", code=3)["error"]["cause"]
