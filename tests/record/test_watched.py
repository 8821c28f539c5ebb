"""After its kept calls a program is watched, and a change that a model would not follow is refused."""

import contextlib
import os
import re
import select
import signal

import numpy as np
import pytest

FOR_EVER = 10**9
WITHOUT_ANALYSIS = {"LEAPP_NVDISASM": ""}

CAUSES = {
    "host_flag_at_call_20": r"call 20 has a launch of accumulate.* at .*\.cpp:\d+, where .*apply_gain",
    "other_grid": r"call 20 has a launch of accumulate.* grid 2",
    "other_order": r"call 20 does the work of call 5 in another order",
    "other_fill": r"operation 1 \(a fill.* 0 in the kept calls, and 1 in call 20",
    "other_upload": r"in call 20, operation 1 \(an upload.* sends other bytes",
    "sliding_cache": r"in call 20, .*accumulate.* at offset 32 rather than 0",
    "sliding_state": r"in call 20, operation 2 .* at offset 32 rather than 0",
    "other_weights": r"in call 20, operation 1 .* another of the program's buffers",
    "other_temporary": r"in call 20, operation 3 .* another of the program's buffers",
    "other_type": r"call 20 has the marker of output 'z', int32",
    "late_command": r"undeclared input: other code changed .* before call 20, with an upload",
    "changing_command": r"undeclared input: other code changed .* before call 20, with an upload",
    "new_upload_changes": r"undeclared input: other code changed .* before call 20, with an upload.*\.cpp:",
    "new_fill_changes": r"undeclared input: other code changed .* before call 20, with a fill",
    "new_copy_changes": r"undeclared input: other code changed .* before call 20, with a copy",
    "gain_by_copy_changes": r"undeclared input: other code changed .* before call 20, with a copy",
    "rebuilt_constant_changes": r"undeclared input: other code changed .* before call 153, with an upload",
    "rebound_freezes": r"undeclared state is not passed on: in call 20, .* that call 19 left",
    "rebound_resets": r"undeclared state is not passed on: in call 20,",
    "rebound_restarts": r"undeclared state is not passed on: in call 20,",
    "missed_swap": r"undeclared state is not passed on: in call 20,",
    "second_region_changes": r"call 20 has a launch of accumulate",
}


def seen(report):
    return [region["calls_seen"] for region in report["regions"]]


def warnings(report):
    return [note["text"] for region in report["regions"] for note in region["notes"] if note["warning"]]


@pytest.mark.parametrize("env", [{}, WITHOUT_ANALYSIS], ids=["analysed", "unanalysed"])
@pytest.mark.parametrize("scenario", CAUSES)
def test_a_late_change_is_refused_and_its_call_is_named(trace, scenario, env):
    cause = trace(scenario, calls=FOR_EVER, code=3, env=env)["error"]["cause"]
    assert re.search(CAUSES[scenario], cause), cause


def test_two_buffers_must_go_on_taking_turns(trace):
    assert "not passed on: in call 20," in trace("missed_turn", calls=FOR_EVER, code=3)["error"]["cause"]
    cause = trace("cleared_while_idle", "--strict", calls=FOR_EVER, code=3)["error"]["cause"]
    assert re.search("other code may write .* before call 20,", cause)


@pytest.mark.parametrize(
    ("options", "calls", "expected"),
    [
        ([], FOR_EVER, 205),
        (["--watch", 0], FOR_EVER, 5),
        (["--watch", 12_000], FOR_EVER, 12_005),
        ([], 30, 30),
        (["--wait"], 1000, 1000),
        (["--wait", "--watch", 7], 1000, 12),
        (["--skip", 3, "--watch", 7], FOR_EVER, 12),
        (["--every", 3, "--watch", 0], FOR_EVER, 14),
    ],
    ids=str,
)
def test_the_report_says_how_many_calls_were_seen(trace, options, calls, expected):
    report = trace("plain", *options, calls=calls)
    assert seen(report) == [expected]
    assert not warnings(report)


def test_the_text_says_so_too(leapp, stand_in_program):
    outcome = leapp("trace", "-o", "t.leapp", "--", stand_in_program, "plain", 30)
    assert "compared in 30 calls" in outcome.text + outcome.stderr


@pytest.mark.parametrize(("watch", "code"), [(0, 0), (14, 0), (15, 3)])
def test_exactly_the_calls_that_were_asked_for_are_watched(trace, watch, code):
    assert trace("host_flag_at_call_20", "--watch", watch, calls=40, code=code)["exit_code"] == code


def test_calls_between_the_kept_ones_are_compared_in_the_same_way(trace):
    error = trace("other_upload", "--every", 7, "--watch", 0, calls=40, code=3)["error"]
    assert "in call 20, operation 1 (an upload" in error["cause"]


@pytest.mark.parametrize("env", [{}, WITHOUT_ANALYSIS], ids=["analysed", "unanalysed"])
def test_logging_is_one_warning(trace, env):
    (warning,) = warnings(trace("logs_every_hundredth", calls=FOR_EVER, env=env))
    assert "call 100 has extra work" in warning
    assert ("changes nothing" in warning) == (not env)


def test_declared_logging_is_no_warning(trace):
    assert not warnings(trace("logs_in_scope", calls=FOR_EVER))


@pytest.mark.parametrize("scenario", ["new_kernel_changes", "gain_by_kernel_changes"])
def test_a_writer_with_another_argument_is_refused_if_it_surely_writes(trace, scenario):
    cause = trace(scenario, calls=40, code=3)["error"]["cause"]
    assert re.search(r"other code changed .* before call 20, with a launch of scale", cause), cause
    assert "before call 20" in warnings(trace(scenario, calls=40, env=WITHOUT_ANALYSIS))[-1]


@pytest.mark.parametrize(
    ("scenario", "words"),
    [
        ("trained_weights", r"other code may write buffer .* before call 20, with a launch"),
        ("new_upload_then_kernel", r"other code may write buffer .* before call 20, with a launch"),
        ("new_upload_then_nothing", r"before call 20, by putting a tensor with unknown bytes in its place"),
        ("rebuilt_by_kernel", r"other code may write buffer .* before call 20, with a launch"),
        ("host_halves_input", r"in call 20, .*an upload.*\.cpp:\d+.* the host memory of port 'x'"),
        ("host_halves_output", r"in call 20, .*a download.*\.cpp:\d+.* the host memory of port 'y'"),
        ("second_region_skips", r"call 21 came out of turn"),
    ],
)
def test_a_change_that_may_make_the_model_wrong_is_a_warning_that_strict_refuses(trace, scenario, words):
    assert re.search(words, warnings(trace(scenario, calls=40))[0])
    assert re.search(words, trace(scenario, "--strict", calls=40, code=3)["error"]["cause"])


@pytest.mark.parametrize(
    ("scenario", "words"),
    [
        ("repeated_command", r"before call 20, with an upload.* so far without changing it"),
        ("gain_by_kernel", r"between calls, so far without changing it"),
        ("gain_by_copy", r"between calls, so far without changing it"),
        ("logs_every_hundredth", r"changes nothing"),
    ],
)
def test_strict_accepts_work_that_changes_nothing(trace, scenario, words):
    (warning,) = warnings(trace(scenario, "--strict", calls=FOR_EVER))
    assert re.search(words, warning)


@pytest.mark.parametrize("env", [{}, WITHOUT_ANALYSIS], ids=["analysed", "unanalysed"])
@pytest.mark.parametrize(
    "scenario",
    [
        "new_upload",
        "new_kernel",
        "new_copy",
        "new_kernel_then_equal_upload",
        "rebuilt_constant",
        "declared_resets",
        "host_arrays",
    ],
)
def test_new_memory_with_the_same_meaning_is_no_change(trace, scenario, env):
    report = trace(scenario, "--strict", calls=FOR_EVER, env=env)
    assert seen(report) == [205]
    assert not warnings(report)


def test_undeclared_state_may_be_passed_on_as_a_copy(trace):
    (warning,) = warnings(trace("rebound_cloned", calls=40))
    assert "is exported as the state port" in warning


@pytest.mark.parametrize("scenario", ["other_type", "sliding_cache", "late_command", "rebound_resets"])
def test_a_refusal_says_how_to_stop_watching_before_the_call(trace, scenario):
    remedy = trace(scenario, "--skip", 2, calls=40, code=3)["error"]["remedy"]
    assert remedy.endswith("if call 20 begins a phase that the model need not follow, pass `--watch 12`")
    assert seen(trace(scenario, "--skip", 2, "--watch", 12, calls=40)) == [17]


@pytest.mark.parametrize(
    "scenario",
    [
        "declared_swap",
        "undeclared_swap",
        "rebinding",
        "zeroed_outside",
        "temporaries",
        "uploaded_table",
        "host_ports",
        "upload_before_marker",
        "moving_slice",
        "streams_and_threads",
        "logging",
        "cut_short",
        "nested_regions",
    ],
)
def test_watching_changes_nothing_for_a_steady_program(trace, tmp_path, scenario):
    trace(scenario, "--watch", 0, calls=60)
    unwatched = (tmp_path / "t.leapp").read_bytes()
    assert min(seen(trace(scenario, calls=60))) >= 40
    assert (tmp_path / "t.leapp").read_bytes() == unwatched


def test_the_journal_stays_bounded_among_garbage(trace, tmp_path):
    sizes = []
    for calls in (5000, 20_000):  # the values of the first 4,096 calls are all kept
        assert seen(trace("garbage", "--wait", "--save-journal", "j", calls=calls)) == [calls]
        sizes.append((tmp_path / "j").stat().st_size)
    assert sizes[1] - sizes[0] < 10_000


@pytest.mark.parametrize("scenario", ["new_kernel", "rebuilt_constant", "rebinding", "host_arrays"])
def test_the_journal_stays_bounded_among_new_tensors(trace, tmp_path, scenario):
    sizes = []
    for calls in (200, 5000):
        trace(scenario, "--wait", "--save-journal", "j", calls=calls)
        sizes.append((tmp_path / "j").stat().st_size)
    assert sizes[1] - sizes[0] < 10_000


def test_garbage_does_not_hide_a_change_in_one_late_call(trace):
    assert "in call 4321," in trace("garbage_and_late_change", "--wait", calls=5000, code=3)["error"]["cause"]


def test_the_bytes_between_two_launches_are_saved(leapp, stand_in_program, tmp_path):
    leapp("trace", "--dry-run", "--save-journal", "j", "--", stand_in_program, "made_by_first_call")
    journal = (tmp_path / "j").read_bytes()

    def is_saved(start, inputs):
        return (start + inputs * np.arange(1, 9)).astype(np.float32).tobytes() in journal

    assert is_saved(7, 0)
    assert is_saved(7, 1)
    assert is_saved(7, 4)
    assert is_saved(7, 9), "the launch might have been order-dependent"


def test_a_saved_journal_is_judged_alike(leapp, trace):
    cause = trace("sliding_cache", "--save-journal", "j", calls=40, code=3)["error"]["cause"]
    assert leapp.json("trace", "--from-journal", "j", "-o", "t.leapp", code=3)["error"]["cause"] == cause


@pytest.mark.parametrize(
    ("scenario", "calls", "words"),
    [
        ("late_crash", 6, "signal 9"),
        ("exits_at_call_20", 19, "exited with code 7"),
        ("misuses_marker", 19, "a marker is misused"),
    ],
)
def test_a_program_that_fails_while_watched_gives_its_trace(leapp, stand_in_program, scenario, calls, words):
    outcome = leapp("trace", "-o", "t.leapp", "--", stand_in_program, scenario, FOR_EVER)
    assert words in outcome.stderr
    assert f"compared in {calls} calls" in outcome.text + outcome.stderr


def test_a_program_that_exits_while_watched_completes_its_files(trace, tmp_path):
    assert seen(trace("leaves_files_open", calls=30)) == [30]
    for name in ("stream.txt", "file.txt"):
        assert (tmp_path / name).read_text().split() == [str(call) for call in range(30)]


@pytest.mark.parametrize(
    ("scenario", "words"), [("crashes_in_exit", "signal 9"), ("hangs_in_exit", "stopped watching")]
)
def test_a_program_whose_exit_fails_gives_its_trace(leapp, stand_in_program, scenario, words):
    outcome = leapp("trace", "-o", "t.leapp", "--", stand_in_program, scenario, 30)
    assert words in outcome.stderr
    assert "compared in 30 calls" in outcome.text + outcome.stderr


def test_an_idle_program_is_ended_by_the_default_limit(trace):
    assert seen(trace("idles", calls=FOR_EVER)) == [19]


def test_a_program_that_hangs_is_ended_though_a_number_of_calls_was_asked_for(trace):
    assert seen(trace("hangs_in_call", "--watch", 100, "--gpu-timeout", 1, calls=FOR_EVER)) == [19]


def test_a_slow_program_is_watched_for_fewer_calls(trace):
    assert 5 < seen(trace("slow", calls=FOR_EVER))[0] <= 30


@pytest.mark.parametrize("scenario", ["breaks_out", "later_phase"])
def test_what_follows_the_loop_does_not_matter(trace, scenario):
    report = trace(scenario, calls=100)
    assert [region["name"] for region in report["regions"]] == ["step"]
    assert not warnings(report)


def test_each_region_is_watched(trace):
    report = trace("two_steady_regions", calls=FOR_EVER)
    assert seen(report) == [205, 205]
    assert not warnings(report)


def test_a_region_that_misses_its_turn_is_a_warning_and_keeps_its_edge(trace):
    report = trace("second_region_skips", calls=40)
    assert len(report["edges"]) == 1
    assert "call 21 came out of turn with the region 'second'" in warnings(report)[0]


@pytest.mark.parametrize("region", ["nvtx:step", "kernel:scale"])
def test_an_unmarked_program_is_watched(trace, region):
    report = trace("steady_unmarked", "--region", region, calls=FOR_EVER)
    assert seen(report) == [205]
    assert not warnings(report)
    error = trace("changing_unmarked", "--region", region, calls=FOR_EVER, code=3)["error"]
    assert "call 20 has a launch of accumulate" in error["cause"]


def test_killing_leapp_ends_a_program_that_a_shell_runs(leapp, stand_in_program, tmp_path):
    command = ["sh", "-c", '(setsid "$0" stalls &); sleep 100', stand_in_program]
    with leapp.start("trace", "-o", "t.leapp", "--", *command, env={"TMPDIR": str(tmp_path)}) as tracing:
        program = os.pidfd_open(int(tracing.stdout.readline()))
        try:
            tracing.kill()
            assert select.select([program], [], [], 30)[0], "the program is still running"
            # The pipe ends only once the shell and its `sleep` are gone too.
            assert select.select([tracing.stdout], [], [], 30)[0]
            assert tracing.stdout.read() == b""
        finally:
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(program, signal.SIGKILL)
            os.close(program)
