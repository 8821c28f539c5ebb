"""What no traced call shows in its results is replayed, refused or warned of, and never silently wrong."""

import re
import shutil

import numpy as np
import pytest

LARGE = np.full((3, 8), 2000, np.float32)


def warnings_of(report):
    return [note["text"] for note in report["regions"][0]["notes"] if note["warning"]]


@pytest.fixture
def trace_as_vendor(leapp, stand_in_program):
    """A module is a vendor's by the name of the file that loads it."""
    program = shutil.copy(stand_in_program, leapp.folder / "libcublas_user")
    return lambda scenario, *options, **how: leapp.json(
        "trace", "-o", "t.leapp", *options, "--", program, scenario, **how
    )


@pytest.fixture
def replay(leapp, tmp_path):
    """Exports t.leapp, and gives `y` after a call for each row of `x`."""

    def run(x):
        np.save(tmp_path / "x.npy", x)
        leapp("prune", "t.leapp", "--keep", "y", "-o", "p.leapp")
        leapp("export-onnx", "p.leapp", "-o", "m.onnx")
        leapp("replay", "m.onnx", "-i", "x=x.npy", "-o", "out")
        return np.load(tmp_path / "out" / "y.npy")

    return run


@pytest.mark.parametrize("scenario", ["state_made_by_first_call", "state_set_by_first_call"])
def test_state_starts_from_the_value_that_the_first_call_gave_it(trace, replay, scenario):
    trace(scenario)
    np.testing.assert_array_equal(replay(LARGE), np.full(8, 7 + 3))


@pytest.mark.parametrize(
    "scenario", ["keeps_copy_of_zeros", "keeps_product_of_zeros", "starts_state_from_zeros"]
)
def test_a_first_input_of_zeros_is_not_frozen(trace, scenario):
    assert "one-off work carries an input" in trace(scenario, code=3)["error"]["cause"]


def test_a_first_input_that_is_partly_cleared_is_not_frozen(trace):
    assert "one-off work carries an input" in trace("keeps_most_of_the_input", code=3)["error"]["cause"]


def test_a_first_input_of_zeros_that_only_vendors_use_is_not_frozen(trace_as_vendor):
    cause = trace_as_vendor("keeps_product_of_zeros", code=3)["error"]["cause"]
    assert "one-off work carries an input" in cause


def test_a_first_call_that_the_later_work_cannot_stand_for_is_refused(trace, replay):
    assert "raise --skip" in trace("first_call_only_sets", code=3)["error"]["remedy"]
    trace("first_call_only_sets", "--skip", 1)
    np.testing.assert_array_equal(replay(LARGE), np.full(8, 7 + 3))


def test_state_that_one_off_work_restores_holds_no_input(trace, replay):
    trace("warms_up_then_restores")
    np.testing.assert_array_equal(replay(LARGE), np.full(8, 5 + 4 * 2000))


def test_state_that_one_off_work_clears_again_holds_no_input(trace, replay):
    trace("tunes_then_clears")
    np.testing.assert_array_equal(replay(LARGE), np.full(8, 4 * 2000))


def test_state_that_a_vendors_kernel_sets_up_starts_from_that_value(trace_as_vendor, replay):
    trace_as_vendor("state_made_by_first_call")
    np.testing.assert_array_equal(replay(LARGE), np.full(8, 7 + 3))


def test_a_vendors_write_of_zeros_is_found_on_far_inputs(trace_as_vendor, replay):
    (warning,) = warnings_of(trace_as_vendor("vendor_adds_zeros"))
    assert re.match(r"undeclared state: no traced call changed buffer \d.*launch 1 \(accumulate\)", warning)
    np.testing.assert_array_equal(replay(LARGE), np.full(8, 2 * (5 + 3 * 1000) + 2000))
    assert "undeclared state" in trace_as_vendor("vendor_adds_zeros", "--strict", code=3)["error"]["cause"]


def test_a_counter_that_has_moved_no_result_yet_becomes_state(trace, replay):
    (warning,) = warnings_of(trace("counter_with_large_steps"))
    assert "moves by 1000 in every call" in warning
    assert (replay(np.ones((900, 8), np.float32)) == 1).all()
    assert (replay(np.ones((1100, 8), np.float32)) == -1).all()


def test_an_argument_that_has_moved_no_result_yet_is_refused(trace):
    cause = trace("argument_for_large_inputs", code=3)["error"]["cause"]
    assert re.match(
        r"a parameter changes between calls: bytes \d+ to \d+ of operation 0 \(.*replace_outliers", cause
    )


def test_a_small_struct_beside_an_indexed_one_is_refused_if_its_change_matters(trace):
    assert trace("changing_member", code=3)["error"]["cause"].startswith("a parameter changes between calls")


def test_no_input_is_made_up_if_the_user_says_so(trace):
    assert warnings_of(trace("argument_for_large_inputs", "--traced-inputs-only")) == []


@pytest.mark.parametrize(
    "scenario", ["stale_bytes", "stale_counter", "stale_member", "output_downloaded_last"]
)
def test_what_is_harmless_gets_no_warning(trace, scenario):
    assert warnings_of(trace(scenario, "--strict")) == []


@pytest.mark.parametrize(
    ("scenario", "words"),
    [
        ("output_edited_on_the_host", "is in other memory"),
        ("host_branches_on_output", "and then issues operation 2"),
    ],
)
def test_what_the_host_may_do_to_an_output_is_a_warning(trace, scenario, words):
    (warning,) = warnings_of(trace(scenario))
    assert "the output 'y'" in warning and words in warning and re.search(r"latent\.cpp:\d+", warning)
    assert words in trace(scenario, "--strict", code=3)["error"]["cause"]
