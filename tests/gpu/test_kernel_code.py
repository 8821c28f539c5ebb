"""Programs whose hazard shows only in their kernels' code: a pointer never chosen, or a special register."""

import pytest

from harness import require_tool
from hazards.driver import Hazard, References
from tensors import load_tensors


@pytest.fixture
def hazard(leapp, tmp_path, name):
    return Hazard(leapp, References(tmp_path / "references", []), name)


def require_hopper(leapp):
    query = [require_tool("nvidia-smi"), "--query-gpu=compute_cap", "--format=csv,noheader"]
    if set(leapp.run(*query).stdout.split()) != {"9.0"}:
        pytest.skip("the program is compiled for sm_90a")


@pytest.mark.parametrize("name", ["stored_pointer_read", "stored_pointer_write", "stored_tensor_map"])
def test_stored_pointer_takes_the_rare_branch(hazard):
    if hazard.name == "stored_tensor_map":
        require_hopper(hazard.leapp)
    assert "warning" not in hazard.trace().output
    hazard.check_follows_eager(keep=["y"])
    rare = load_tensors(hazard.reference / "inputs")["x"][:, 0] > 50
    assert rare.any() and not rare.all()


@pytest.mark.parametrize("name", ["grid_id_tag"])
def test_grid_id_is_refused(hazard):
    hazard.check_refusal(hazard.trace(code=3), "special register %gridid")
