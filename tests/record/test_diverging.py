"""A replay that differs is followed to its first launch, and tolerated only for a reason eager shares."""

import re
from pathlib import Path

import pytest

FORMAT_1 = Path(__file__).parents[1] / "cli" / "formats" / "1"

FROM_THE_HOST = "a random seed, or computed from a counter or a clock"

#: The launch whose seed changes, and where the message says that the seed comes from.
CHANGING = {
    "perturbed": (0, FROM_THE_HOST),
    "slightly_perturbed": (0, FROM_THE_HOST),
    "perturbed_by_download": (1, FROM_THE_HOST),  # its download is the same in every call
    "perturbed_view": (3, FROM_THE_HOST),
    "summed": (0, FROM_THE_HOST),
    "slightly_summed": (0, FROM_THE_HOST),
}


def check_names_the_seed(error, scenario):
    operation, source = CHANGING[scenario]
    cause = rf"a parameter changes between calls: bytes 16 to 19 of operation {operation} \(.*perturb.*\) "
    assert re.fullmatch(
        cause + rf"at \S*scenario\.cpp:\d+, in the kernel's argument 3 of 4, were 1, 2, 5, .*likely {source}",
        error["cause"],
    )


@pytest.mark.parametrize("scenario", CHANGING)
def test_an_argument_that_changes_within_a_struct_is_refused(trace, tmp_path, scenario):
    check_names_the_seed(trace(scenario, code=3)["error"], scenario)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("scenario", ["perturbed", "perturbed_view"])
def test_it_is_found_without_an_analysis_too(trace, scenario):
    check_names_the_seed(trace(scenario, code=3, env={"LEAPP_NVDISASM": ""})["error"], scenario)


def test_the_refusal_names_the_first_launch_that_differs(trace):
    cause = trace("never_cleared", code=3)["error"]["cause"]
    assert cause.startswith("replay differs from eager")
    assert re.search(r"launch 0 \(accumulate\).* memory that is read before the call has written it", cause)


@pytest.mark.parametrize(
    ("scenario", "reason"),
    [("jitter", "replay itself varies"), ("summed_jitter", "'sum_atomically' adds floats atomically")],
)
def test_a_small_error_is_tolerated_with_its_reason(trace, scenario, reason):
    (region,) = trace(scenario)["regions"]
    assert region["proof"] == "within_tolerance"
    assert reason in str(region["notes"])


def test_validate_locates_a_changing_argument_that_an_earlier_release_tolerated(leapp):
    """Release 0.1.0 wrote this trace of `slightly_summed`."""
    report = leapp.json("validate", FORMAT_1 / "tolerated.leapp", "--exact", code=1)
    (case,) = (case for case in report["cases"] if case["divergence"])
    assert case["index"] == 1  # the first call's seed is the last one's, modulo 16
    found = case["divergence"]
    assert (found["kernel"], found["likely_cause"]) == ("perturb", "changed_parameter")
    assert found["parameter_words"] == [{"offset": 16, "eager": 2, "replayed": 17}]
