"""A replay that differs is followed to its first launch, and tolerated only for a reason eager shares."""

import re

import pytest

SEED = r"its parameters changed between calls: bytes 16 to 19 are 0x11 where eager had 0x2"
CAUSES = {
    "perturbed": r"the first to differ is launch 2 \(perturb\) at scenario\.cpp:\d+, in buffer \d \(32 B\); "
    + SEED
    + "; the likely cause is a counter, a clock or a random seed",
    "slightly_perturbed": r"the same in every replay.* the first to differ is launch 2 \(perturb\)",
    "perturbed_by_download": r"launch 1 \(perturb\).* the likely cause is a value that the host downloaded",
    "perturbed_view": r"the first to differ is launch 3 \(perturb\) at [^;]*; " + SEED,
    "summed": r"the first to differ is launch 0 \(perturb\)",
    "never_cleared": r"launch 0 \(accumulate\).* memory that is read before the call has written it",
}


@pytest.mark.parametrize("scenario", CAUSES)
def test_the_refusal_names_the_first_launch_that_differs(trace, tmp_path, scenario):
    error = trace(scenario, code=3)["error"]
    assert error["cause"].startswith("replay differs from eager")
    assert re.search(CAUSES[scenario], error["cause"]), error["cause"]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("scenario", ["perturbed", "perturbed_view"])
def test_it_is_found_without_an_analysis_too(trace, scenario):
    error = trace(scenario, code=3, env={"LEAPP_NVDISASM": ""})["error"]
    assert re.search(CAUSES[scenario], error["cause"]), error["cause"]


@pytest.mark.parametrize(
    ("scenario", "reason"),
    [("jitter", "replay itself varies"), ("slightly_summed", "'sum_atomically' adds floats atomically")],
)
def test_a_small_error_is_tolerated_with_its_reason(trace, scenario, reason):
    (region,) = trace(scenario)["regions"]
    assert region["proof"] == "within_tolerance"
    assert reason in str(region["notes"])


def test_validate_locates_a_difference_in_a_trace(trace, leapp):
    trace("slightly_summed")
    report = leapp.json("validate", "t.leapp", "--exact", code=1)
    (case,) = (case for case in report["cases"] if case["divergence"])
    assert case["index"] == 1  # the first call's seed is the last one's, modulo 16
    found = case["divergence"]
    assert (found["kernel"], found["likely_cause"]) == ("perturb", "changed_parameter")
    assert found["parameter_words"] == [{"offset": 16, "eager": 2, "replayed": 17}]
