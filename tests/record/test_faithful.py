"""Each program's model gives, on inputs that the trace never saw, what NumPy says the program would."""

import numpy as np
import pytest

STEPS = 11
X = np.random.default_rng(0).integers(-2000, 2000, (STEPS, 8)).astype(np.float32)
LAST, TOTAL = X[-1], X.sum(axis=0)
WITHOUT_ANALYSIS = {"LEAPP_NVDISASM": ""}

EXPECTED = {
    "recurrent": 2 * (1 + TOTAL),
    "episode_reset": TOTAL,
    "declared_swap": TOTAL,
    "undeclared_swap": TOTAL,
    "rebinding": TOTAL,
    "zeroed_inside": LAST,
    "zeroed_outside": LAST,
    "never_zeroed": TOTAL,
    "delay_ring": X[-9],
    "temporaries": 8 * LAST,
    "lasting_table": 2 * LAST[::-1],
    "uploaded_table": 2 * LAST[::-1],
    "variables": 3 * LAST + STEPS,
    "reused_stack_value": LAST + 11,
    "host_ports": 2 * LAST,
    "upload_before_marker": 2 * LAST,
    "views": 2 * LAST[::-1],
    "moving_slice": 2 * LAST,
    "unfired_clamp": np.minimum(2 * LAST, 1000),
    "unseen_reset": np.minimum(LAST, 0),
    "one_off_cache": LAST + 7,
    "checked_first_call": 2 * LAST,
    "streams_and_threads": 5 * LAST,
    "logging": 2 * LAST,
    "steady_sizes": 6 * LAST,
    "cut_short": 2 * LAST,
    "forks": 2 * LAST,
    "idle_texture_code": 2 * LAST,
}


@pytest.fixture
def replay(leapp, tmp_path):
    def run(file, *inputs):
        np.save(tmp_path / "x.npy", X)
        words = [word for name in inputs or ["x"] for word in ("-i", f"{name}=x.npy")]
        ports = leapp.json("replay", file, *words, "-o", "out")["ports"]
        return {port["name"]: np.load(tmp_path / port["path"]) for port in ports}

    return run


@pytest.mark.parametrize("env", [{}, WITHOUT_ANALYSIS], ids=["analysed", "unanalysed"])
@pytest.mark.parametrize("scenario", EXPECTED)
def test_the_pruned_model_follows_the_program(leapp, trace, replay, scenario, env):
    assert trace(scenario, env=env)["regions"][0]["proof"] == "exact"
    leapp("prune", "t.leapp", "--keep", "y", "-o", "p.leapp")
    leapp("export-onnx", "p.leapp", "-o", "m.onnx")
    np.testing.assert_array_equal(replay("m.onnx")["y"], EXPECTED[scenario], strict=True)


@pytest.mark.parametrize("calls", [4, 5])
def test_two_buffers_that_take_turns_are_both_carried(leapp, trace, replay, calls):
    assert trace("alternating", "--calls", calls)["regions"][0]["proof"] == "exact"
    leapp("export-onnx", "t.leapp", "-o", "m.onnx")
    np.testing.assert_array_equal(replay("m.onnx")["y"], 1 + X[::2].sum(axis=0))


def test_logged_work_stays_if_it_can_write_what_the_region_uses(trace, replay):
    trace("logged_solver")
    np.testing.assert_array_equal(replay("t.leapp")["y"], np.minimum(2 * LAST, 1000))


def test_the_unseen_inputs_fire_the_clamp():
    assert (2 * LAST > 1000).any()


def test_ports_that_share_a_buffer_keep_their_own_values(trace, replay):
    trace("aliases")
    values = replay("t.leapp", "x_in")
    expected = {"unchanged": LAST, "x_out": LAST + 1, "y": LAST + 1, "ones": np.ones(8), "empty": np.ones(0)}
    assert values.keys() == expected.keys()
    for name, value in expected.items():
        np.testing.assert_array_equal(values[name], value, err_msg=name)


def test_regions_may_be_open_at_once(trace, replay):
    trace("nested_regions")
    values = replay("t.leapp", "step/x", "inner/x")
    np.testing.assert_array_equal(values["inner/y"], 2 * LAST)
    np.testing.assert_array_equal(values["step/y"], 6 * LAST)


def states(report):
    return [port["name"] for port in report["regions"][0]["ports"] if port["role"] == "state"]


@pytest.mark.parametrize(
    ("scenario", "names"),
    [
        ("never_zeroed", ["y_state"]),
        ("rebinding", ["y_state"]),
        ("undeclared_swap", ["y_state"]),
        ("alternating", ["state0", "y_state"]),
        ("variables", ["counter"]),
        ("declared_swap", ["h"]),
        ("zeroed_inside", []),
        ("lasting_table", []),
    ],
)
def test_state_becomes_a_port_and_scratch_does_not(trace, scenario, names):
    assert states(trace(scenario)) == names


def test_strict_refuses_only_undeclared_state(trace):
    assert "undeclared state" in trace("never_zeroed", "--strict", code=3)["error"]["cause"]
    assert states(trace("recurrent", "--strict")) == ["h"]


@pytest.mark.parametrize("scenario", ["recurrent", "never_zeroed", "rebinding", "zeroed_outside"])
def test_state_is_followed_across_calls_that_are_not_kept(trace, replay, scenario):
    assert trace(scenario, "--every", 3, calls=20)["regions"][0]["cases"] == 5
    np.testing.assert_array_equal(replay("t.leapp")["y"], EXPECTED[scenario])


def test_skipped_calls_give_the_initial_state(trace, replay):
    trace("never_zeroed", "--skip", 2)
    np.testing.assert_array_equal(replay("t.leapp")["y"], TOTAL + 3 * np.arange(1, 9))


def test_the_summary_says_what_was_frozen_or_left_out(leapp, stand_in_program):
    def summary(scenario):
        outcome = leapp("trace", "-o", "t.leapp", "--", stand_in_program, scenario)
        return outcome.text + outcome.stderr

    assert "frozen: buffer 2 (32 B)" in summary("one_off_cache")
    assert "other code writes buffer 1 (32 B) between calls" in summary("steady_command")
    assert "other code changed state 'h' before call 3" in summary("episode_reset")
    assert "frozen" not in summary("rebinding")
    assert "warning: only in call 1, the host reads" in summary("checked_first_call")
    assert "calls before call 2 did one-off work" in summary("one_off_cache")
    assert "left out 4 operations from other threads" in summary("streams_and_threads")
