"""`set_state` takes the contents of the file of initial values that export wrote."""

from pathlib import Path

import pytest
from numpy.testing import assert_array_equal
from safetensors.numpy import load_file

PIPELINE = Path(__file__).parents[1] / "cli" / "formats" / "2" / "pipeline"


def check_takes_its_file(leapp_cuda, folder, name="m.onnx"):
    with leapp_cuda.InferenceManager(folder / name) as manager:
        initial = manager.get_state()
        values = load_file(folder / "m_initial_values.safetensors")
        assert len(values) == len(initial) > 0
        manager.set_state({key: value + 1 for key, value in values.items()})
        for state, value in manager.get_state().items():
            assert_array_equal(value, initial[state] + 1)


@pytest.mark.parametrize("scenario", ["recurrent", "names_of_state_taken"])
def test_a_model_with_one_region(leapp_cuda, recorded, scenario):
    check_takes_its_file(leapp_cuda, recorded(scenario))


@pytest.mark.parametrize("name", ["m.onnx", "m.yaml"])
def test_a_pipeline_with_state_and_feedback(leapp_cuda, name):
    check_takes_its_file(leapp_cuda, PIPELINE, name)
