"""A model follows a stored pointer wherever the code may make it lead, though no traced call did so."""

import numpy as np
import pytest

X = np.random.default_rng(0).integers(-40, 40, (4, 8)).astype(np.float32)
X[:, 0] = [1, 60, 70, 2]
RARE = X[:, :1] > 50
WITHOUT_ANALYSIS = {"LEAPP_NVDISASM": ""}

EXPECTED = {
    "read_chosen": np.where(RARE, 3 * X, 2 * X),
    "read_chosen_lasting": np.where(RARE, 3 * X, 2 * X),
    "read_chosen_or_null": np.where(RARE, 3 * X, 10 * X),
    "read_chosen_and_copied": np.where(RARE, 3 * X, 10 * X),
    "read_chosen_from_upload": np.where(RARE, 3 * X, 2 * X),
    "read_chosen_constant": np.where(RARE, 7, 2 * X),
    "write_chosen": np.where(RARE, 7 * X, X),
    "read_in_next_call": np.where(np.roll(RARE, 1), X, 2 * X),
}
# Without the code, nothing suggests that a struct which never held an address is read as one.
CASES = [(name, {}) for name in EXPECTED] + [
    (name, WITHOUT_ANALYSIS) for name in EXPECTED if name != "read_chosen_and_copied"
]


@pytest.mark.parametrize(
    ("scenario", "env"), CASES, ids=[name + ("-unanalysed" if env else "") for name, env in CASES]
)
def test_the_pruned_model_takes_the_rare_branch(leapp, trace, tmp_path, scenario, env):
    (region,) = trace(scenario, env=env)["regions"]
    assert region["proof"] == "exact"
    assert not [note for note in region["notes"] if note["warning"]]
    leapp("prune", "t.leapp", "--keep", "y", "-o", "p.leapp")
    leapp("export-onnx", "p.leapp", "-o", "m.onnx")
    for steps in (2, 3, 4):
        np.save(tmp_path / "x.npy", X[:steps])
        (port,) = leapp.json("replay", "m.onnx", "-i", "x=x.npy", "-o", f"out{steps}")["ports"]
        np.testing.assert_array_equal(np.load(tmp_path / port["path"]), EXPECTED[scenario][steps - 1])


def test_an_input_whose_address_outlasts_the_call_is_copied(leapp, trace):
    """Bound in place, the input would leave the address of the caller's last tensor in the model."""
    trace("read_in_next_call")
    leapp("export-onnx", "t.leapp", "-o", "m.onnx")
    (region,) = leapp.json("inspect", "m.onnx")["regions"]
    (port,) = [port for port in region["ports"] if port["name"] == "x"]
    users = [each["kind"] for each in region["operations"] if port["buffer"] in each["reads"]]
    assert users == ["copy"]


def test_an_address_that_nothing_follows_keeps_no_work(leapp, trace):
    trace("never_followed")
    leapp("prune", "t.leapp", "--keep", "y", "-o", "p.leapp")
    assert leapp.json("inspect", "p.leapp")["regions"][0]["totals"]["launches"] == 2


@pytest.mark.parametrize(
    ("scenario", "cause"),
    [("read_undeclared_input", "undeclared input"), ("grid_id", "special register %gridid")],
)
def test_is_refused(leapp, stand_in_program, scenario, cause):
    outcome = leapp("trace", "-o", "t.leapp", "--", stand_in_program, scenario, code=3)
    assert cause in " ".join(outcome.stderr.split())
