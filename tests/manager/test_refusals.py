"""Bad arguments are named, with what was expected and what was given, and change nothing."""

import io
import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from manager.device_arrays import Array, Dlpack

X = np.arange(1, 9, dtype=np.float32)
READ_ONLY = np.frombuffer(bytes(32), np.float32)


@pytest.fixture
def refused(leapp_cuda, open_scenario):
    """Checks a use of a manager that has learnt its shortcuts."""

    def check(use, message):
        manager = open_scenario("recurrent")
        manager({"x": X}, out={"y": X.copy()})
        state = manager.get_state()["h"]
        with pytest.raises(leapp_cuda.BadInputError, match=re.escape(message)):
            use(manager)
        assert_array_equal(manager({"x": X})["y"], 2 * (state + X))

    return check


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({}, "the input 'x' is missing. Expected ['x'], but got []"),
        ({"X": X}, "'x' is missing, and there is no input 'X'. Expected ['x'], but got ['X']"),
        ({"x": X, "z": X}, "there is no input 'z'"),
        ([X], "as a dict by name, not as a list"),
        ({"x": X[:4]}, "the input 'x' must be float32[8], but it is float32[4]"),
        ({"x": X[None]}, "must be float32[8], but it is float32[1, 8]"),
        ({"x": X.view(np.int32)}, "must be float32[8], but it is int32[8]"),
        ({"x": Dlpack(X.astype(float))}, "must be float32[8], but it is float64[8]"),
        ({"x": X.astype(float)}, "but it is float64[8]; convert it with .astype('float32')"),
        ({"x": X.astype(np.complex64)}, "must be float32[8], but its elements are complex64"),
        ({"x": X.tolist()}, "must be float32[8], but it is of type list"),
        ({"x": None}, "it is of type NoneType"),
    ],
)
def test_bad_inputs(refused, inputs, message):
    refused(lambda manager: manager.run_policy(inputs), message)


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ({"z": X}, "there is no output 'z'. Expected ['y'], but got ['z']"),
        ({"y": X[:4]}, "the output 'y' must be float32[8], but it is float32[4]"),
        ({"y": np.empty(16, np.float32)[::2]}, "strided or read-only"),
        ({"y": READ_ONLY}, "strided or read-only"),
        ({"y": Dlpack(READ_ONLY)}, "strided or read-only"),
    ],
)
def test_bad_outputs(refused, out, message):
    refused(lambda manager: manager.run_policy({"x": X}, out=out), message)


def test_bad_state(refused):
    refused(lambda manager: manager.set_state({"h": X, "c": X}), "there is no state 'c'")
    refused(lambda manager: manager.set_state({"h": X[1:]}), "the state 'h' must be float32[8]")
    refused(lambda manager: manager.set_state({"h": X, "step/h_in": X}), "the state 'h' is given twice")
    refused(lambda manager: manager.set_state({"step/c_in": X}), "there is no state 'step/c_in'")
    refused(lambda manager: manager.get_state("mlx"), "one of numpy, torch, warp, cupy, jax, but is 'mlx'")


def test_an_array_on_another_gpu(refused, gpu):
    refused(lambda manager: manager({"x": Array(X, None, device_id=1)}), "it is on GPU 1; pass it on GPU 0")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"schedule": "fast"}, "BadInputError", "one of ['default', 'in_order'], but is 'fast'"),
        ({"device": "cpu"}, "BadInputError", "a GPU's number or 'cuda:N', but is 'cpu'"),
        ({"device": -1}, "BadInputError", "but is -1"),
        ({"device": 3}, "NoGpuError", "3"),
    ],
)
def test_bad_options(leapp_cuda, open_scenario, options, error, message):
    with pytest.raises(getattr(leapp_cuda, error), match=re.escape(message)):
        open_scenario("recurrent", **options)


@pytest.mark.parametrize("name", ["missing.onnx", "text.onnx", "text.onnx\0"])
def test_bad_files(leapp_cuda, tmp_path, name):
    (tmp_path / "text.onnx").write_text("no model")
    with pytest.raises(ValueError, match=name[:9]):
        leapp_cuda.InferenceManager(tmp_path / name)


@pytest.mark.parametrize("kind", [bytes, bytearray, io.BytesIO, lambda data: data.decode("latin-1")])
def test_a_models_contents_are_no_path_and_stay_out_of_the_message(leapp_cuda, recorded, kind):
    with pytest.raises(leapp_cuda.BadInputError, match="Write the model to a file") as refusal:
        leapp_cuda.InferenceManager(kind((recorded("recurrent") / "m.onnx").read_bytes()))
    assert len(str(refusal.value)) < 200
