"""The recorder follows functions and launch attributes that are newer than the CUPTI it was built with."""

import numpy as np
import pytest

X = np.arange(8, dtype=np.float32) - 2.5


@pytest.mark.parametrize(
    "scenario",
    [
        "cluster_size_mode",
        "shared_memory_mode",
        "copy_with_attributes",
        "pitched_copy_with_attributes",
        "graph_with_id",
    ],
)
def test_the_model_doubles_its_input(leapp, trace, tmp_path, scenario):
    trace(scenario)
    np.save(tmp_path / "x.npy", X)
    leapp("replay", "t.leapp", "-i", "x=x.npy", "-o", "out")
    np.testing.assert_array_equal(np.load(tmp_path / "out" / "y.npy"), 2 * X)


def test_oversized_shared_memory_is_refused(trace):
    assert "launch attribute 18" in trace("oversized_shared_memory", code=3)["error"]["cause"]
