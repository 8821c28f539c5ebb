"""How the traced program is started and ended, and what is left when something fails."""

import os
import signal

import pytest

FOR_EVER = 10**9


def test_a_program_that_never_exits_is_ended(trace):
    assert trace("plain", calls=FOR_EVER)["regions"][0]["cases"] == 5


def test_a_region_that_never_closes_does_not_run_for_ever(trace):
    assert "never closed" in trace("never_closes", calls=FOR_EVER, code=3)["error"]["cause"]


@pytest.mark.parametrize(("options", "finishes"), [([], False), (["--wait"], True)])
def test_the_program_finishes_only_if_asked(leapp, stand_in_program, options, finishes):
    outcome = leapp("trace", "-o", "t.leapp", *options, "--", stand_in_program, "plain", 1000)
    assert ("finished" in outcome.text) == finishes


def test_a_program_that_ends_early_gives_the_calls_it_made(trace):
    assert trace("plain", calls=3)["regions"][0]["cases"] == 3


def test_a_script_is_ended_with_the_program_that_it_runs(leapp, stand_in_program, tmp_path):
    script = '"$0" unmarked 1; while true; do "$0" plain; touch again; done'
    assert (
        leapp.json("trace", "-o", "t.leapp", "--", "sh", "-c", script, stand_in_program)["regions"][0][
            "cases"
        ]
        == 5
    )
    assert not (tmp_path / "again").exists()


def test_a_crash_leaves_an_older_trace_intact(trace, tmp_path):
    (tmp_path / "t.leapp").write_text("older")
    assert "signal 9" in trace("crash", code=5)["error"]["cause"]
    assert [path.read_text() for path in tmp_path.iterdir()] == ["older"]


def test_a_crash_after_the_last_kept_call_is_harmless(trace):
    assert trace("late_crash", "--wait")["regions"][0]["proof"] == "exact"


def test_a_faulting_kernel_is_the_programs_failure(trace):
    assert (
        "a launch of scale"
        in trace("plain", env={"LEAPP_STAND_IN_FAIL_LAUNCH": "2"}, code=5)["error"]["cause"]
    )


def test_a_missing_program_is_named(leapp):
    assert "no-such-program" in leapp("trace", "-o", "t.leapp", "--", "no-such-program", code=5).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_ends_the_program_and_leaves_nothing(leapp, stand_in_program, tmp_path, number):
    tracing = leapp.start(
        "trace", "-o", "t.leapp", "--", stand_in_program, "stalls", env={"TMPDIR": str(tmp_path)}
    )
    program = int(tracing.stdout.readline())
    tracing.send_signal(number)
    leapp.finish(tracing, code=130)
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(ProcessLookupError):
        os.kill(program, 0)


@pytest.mark.parametrize(
    ("env", "words"),
    [
        ({"LEAPP_STAND_IN_CUPTI_TAKEN": "1"}, "another profiler"),
        ({"CUDA_INJECTION64_PATH": "/nsys/libToolsInjection64.so"}, "libToolsInjection64.so"),
        ({"LEAPP_CUPTI": "/no/libcupti.so"}, "/no/libcupti.so"),
        ({"LEAPP_STAND_IN_NO_DEVICE": "1"}, "NO_DEVICE"),
    ],
)
def test_without_cupti_or_a_gpu_the_reason_is_named(trace, env, words):
    assert words in trace("plain", env=env, code=4)["error"]["cause"]


def test_a_tool_inside_the_command_that_takes_cupti_is_noticed(leapp, stand_in_program):
    command = ["env", "-u", "CUDA_INJECTION64_PATH", stand_in_program, "plain"]
    assert "holds CUPTI" in leapp("trace", "-o", "t.leapp", "--", *command, code=4).stderr


def test_a_full_temporary_folder_gives_the_systems_reason(leapp, stand_in_program):
    command = ["sh", "-c", 'trap "" XFSZ; ulimit -f 4; exec "$0" plain', stand_in_program]
    assert "File too large" in leapp("trace", "-o", "t.leapp", "--", *command, code=2).stderr


def test_a_saved_journal_gives_the_same_trace(leapp, trace, tmp_path):
    trace("recurrent", "--save-journal", "j")
    leapp("trace", "--from-journal", "j", "-o", "again.leapp")
    assert (tmp_path / "again.leapp").read_bytes() == (tmp_path / "t.leapp").read_bytes()
