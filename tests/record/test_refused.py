"""A program that no model could follow is refused, with its cause."""

import re

import pytest

CAUSES = {
    "seeded": r"a parameter changes between calls: bytes 16 to 19 of operation 1 .*add_noise",
    "idle_counter": r"a parameter changes between calls: .*clamp_in_place",
    "host_scale": r"host dependence: .*1 \(a download of 4 B\) at .*refused\.cpp:\d+.* call 1 than in call 5",
    "varying_upload": r"host dependence: operation 1 \(an upload of 32 B\).* other bytes",
    "replans_often": r"operations differ .* call 2 has .* call 3 has operation 1 .*accumulate",
    "first_input_kept": r"one-off work carries an input into later calls",
    "first_input_on_host": r"one-off work carries .*only in call 1, the host reads operation 1",
    "undeclared_input": r"undeclared input: other code changed buffer 2",
    "host_indexed_ring": r"a parameter changes between calls: .* offsets 0, 32, 64",
    "queue_of_buffers": r"a parameter changes between calls: .* another of the program's buffers",
    "update_forgotten": r"no call updates its state 'h', yet call 2 starts from another value",
    "state_of_two_regions": r"another region updates its state 'h' before call 2",
    "first_difference": r"one-off work carries an input .* of call 1",
    "first_difference_by_alias": r"one-off work carries an input .* of call 1",
    "sometimes_rebound": r"undeclared input",
    "rewritten_accumulator": r"undeclared input",
    "beside_the_port": r"undeclared input: .* at offset 32, beside its ports",
    "race": r"unordered conflict: operation 1 .* and operation 2",
    "mapped_host_memory": r"mapped host memory, which is not modelled",
    "early_texture": r"double_or_sample.* uses texture objects",
    "late_texture": r"double_or_sample.* uses texture objects",
    "unmodelled_call": r"cuStreamWriteValue32.* not modelled",
    "equal_inputs": r"nothing to check against: every call had the same inputs",
    "never_closes": r"nothing to check against: 0 calls were kept, and 8 calls never closed",
    "unmarked": r"nothing to check against: no call of any region",
    "not_open": r"port 'x' is marked while region 'step' is not open",
    "marked_twice": r"two of its ports would be called 'x'",
    "wild_pointer": r"0x40 is in neither host memory nor a live device allocation",
    "port_too_long": r"60 bytes that do not fit in their allocation of 32",
}


@pytest.mark.parametrize("scenario", CAUSES)
def test_the_cause_is_named_and_nothing_is_written(trace, tmp_path, scenario):
    error = trace(scenario, code=3)["error"]
    assert re.search(CAUSES[scenario], error["cause"]), error["cause"]
    assert error["remedy"]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "scenario", ["seeded", "idle_counter", "first_input_kept", "first_difference", "host_indexed_ring"]
)
def test_it_is_refused_without_an_analysis_too(trace, scenario):
    error = trace(scenario, code=3, env={"LEAPP_NVDISASM": ""})["error"]
    assert re.search(CAUSES[scenario], error["cause"]), error["cause"]


@pytest.mark.parametrize(
    ("scenario", "cause"),
    [("rewritten_accumulator", "undeclared input"), ("warms_up_and_alternates", "operations differ")],
)
def test_keeping_only_some_calls_hides_nothing(trace, scenario, cause):
    assert cause in trace(scenario, "--every", 2, calls=20, code=3)["error"]["cause"]


def test_one_call_is_not_enough(trace):
    assert "1 call was kept" in trace("plain", calls=1, code=3)["error"]["cause"]


@pytest.mark.parametrize("options", [["--wait"], ["--every", 4, "--calls", 3]])
def test_a_call_that_is_not_kept_must_repeat_too(trace, options):
    assert (
        "call 7 has a launch of accumulate"
        in trace("replans_late", *options, calls=10, code=3)["error"]["cause"]
    )


def test_a_kernel_that_waits_for_ever_does_not_hang_the_trace(trace):
    assert re.search(
        "wait_for.* had not finished after 1 s", trace("spins", "--gpu-timeout", 1, code=3)["error"]["cause"]
    )


def test_a_dry_run_lists_the_ports_of_a_refused_program(leapp, stand_in_program):
    (region,) = leapp.json("trace", "--dry-run", "--", stand_in_program, "seeded")["regions"]
    assert [port["name"] for port in region["ports"]] == ["x", "y"]
