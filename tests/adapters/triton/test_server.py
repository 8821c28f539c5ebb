"""The real server gives tritonclient what the traced programs would."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from tritonclient.grpc import InferInput
from tritonclient.utils import InferenceServerException, np_to_triton_dtype, triton_to_np_dtype

from support.tool import Tool

X = np.random.default_rng(0).integers(1, 2000, (6, 8)).astype(np.float32)

# This server has no ONNX Runtime backend. With this in that one's place, its core still checks the config,
# and supplies the initial state.
SHOW_STATE = """
import triton_python_backend_utils as triton

class TritonPythonModel:
    def execute(self, requests):
        states = (triton.get_input_tensor_by_name(request, "h_in").as_numpy() for request in requests)
        return [triton.InferenceResponse([triton.Tensor("y", state)]) for state in states]
"""


@pytest.fixture(scope="module")
def client(build_dir, stand_in_environment, recorded, serve, tmp_path_factory):
    leapp = Tool(build_dir / "bin" / "leapp", tmp_path_factory.mktemp("served"), stand_in_environment)

    def export(scenario, name, *words):
        leapp(
            "export-onnx", recorded(scenario) / "t.leapp", "-o", f"{name}.onnx", "--triton", "models", *words
        )

    for scenario in ("odd_names", "recurrent", "every_type", "steady_branch", "feedback"):
        export(scenario, scenario, "--triton-backend", "python")
    export("actor_critic", "policy", "--triton-backend", "python", "--external-data")
    for scenario in ("recurrent", "every_type", "odd_pipeline"):
        export(scenario, f"core_{scenario}", "--triton-adapter", "/unused.so")
        config = leapp.folder / "models" / f"core_{scenario}" / "config.pbtxt"
        config.write_text(config.read_text().replace('backend: "onnxruntime"', 'backend: "python"'))
        (config.parent / "1" / "model.py").write_text(SHOW_STATE)
    with serve(leapp.folder / "models") as made:
        yield made


def infer(client, model, values, **options):
    inputs = []
    for name, value in values.items():
        dtype = "BF16" if value.dtype == ml_dtypes.bfloat16 else np_to_triton_dtype(value.dtype)
        inputs.append(InferInput(name, value.shape, dtype).set_data_from_numpy(value))
    result = client.infer(model, inputs, client_timeout=60, **options)
    return {output.name: result.as_numpy(output.name) for output in result.get_response().outputs}


def test_it_follows_changing_inputs(client):
    for obs in X:
        np.testing.assert_equal(
            infer(client, "policy", {"obs": obs}), {"action": obs + 0.5, "value": obs - 3}
        )


def test_the_example_in_the_manual(client, monkeypatch):
    manual = (Path(__file__).parents[3] / "docs" / "triton.md").read_text()
    monkeypatch.setattr("tritonclient.grpc.InferenceServerClient", lambda address: client)
    names = {}
    exec(manual.partition("```python")[2].partition("```")[0], names)
    np.testing.assert_array_equal(names["action"], np.full(8, 0.5))


def test_awkward_names(client):
    outputs = infer(client, "odd_names", {"x y/é": X[0]})
    np.testing.assert_equal(outputs, {"../../'out', \"1\"": X[0] + 0.5, "<значение>\n%41": X[0] - 3})


def test_every_type(client):
    inputs = {}
    for port in client.get_model_metadata("every_type").inputs:
        dtype = ml_dtypes.bfloat16 if port.datatype == "BF16" else triton_to_np_dtype(port.datatype)
        inputs[port.name] = np.arange(5, 5 + np.prod(port.shape)).reshape(port.shape).astype(dtype)
    assert len(inputs) == 13
    for _ in range(3):
        outputs = infer(client, "every_type", inputs)
        for name, value in inputs.items():
            np.testing.assert_array_equal(outputs["y" + name[1:]], value, strict=True)


def test_each_sequence_has_its_own_state(client):
    for _ in range(2):
        for step, total in enumerate(X.cumsum(axis=0)):
            flags = {"sequence_start": step == 0, "sequence_end": step == len(X) - 1}
            for key, factor in ((1, 1), (2, -2), (3, 4)):
                y = infer(client, "recurrent", {"x": factor * X[step]}, sequence_id=key, **flags)["y"]
                np.testing.assert_array_equal(y, 2 * (1 + factor * total))


def test_each_sequence_has_its_own_feedback(client):
    last = {1: np.float32(1), 2: np.float32(1)}
    for step, x in enumerate(X):
        for key in last:
            last[key] = (key * x + last[key]) * np.float32(0.5)
            outputs = infer(
                client, "feedback", {"first/x": key * x}, sequence_id=key, sequence_start=step == 0
            )
            np.testing.assert_array_equal(outputs["second/y"], last[key])


def test_a_failed_guard_fails_only_its_request(client):
    infer(client, "steady_branch", {"x": X[0]}, sequence_id=1, sequence_start=True)
    with pytest.raises(InferenceServerException, match=r"guard \d+ \(a download of 4 B"):
        infer(client, "steady_branch", {"x": -X[1]}, sequence_id=1)
    y = infer(client, "steady_branch", {"x": X[2]}, sequence_id=1, sequence_end=True)["y"]
    np.testing.assert_array_equal(y, 2 * (X[0] + X[2]))


def test_the_server_takes_the_configs_of_the_onnxruntime_backend(client):
    assert client.is_model_ready("core_every_type") and client.is_model_ready("core_odd_pipeline")
    flags = {"sequence_id": 1, "sequence_start": True, "sequence_end": True}
    np.testing.assert_array_equal(infer(client, "core_recurrent", {"x": X[0]}, **flags)["y"], np.ones(8))
