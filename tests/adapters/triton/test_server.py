"""The real server gives tritonclient what the traced programs would, on each backend."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from tritonclient.grpc import InferInput
from tritonclient.utils import InferenceServerException, np_to_triton_dtype, triton_to_np_dtype

from support.controller import controller_steps
from support.tool import Tool

X = np.random.default_rng(0).integers(1, 2000, (6, 8)).astype(np.float32)

# The packaged server has no ONNX Runtime backend. With this in that one's place, its core still checks the
# config, and supplies the initial state.
SHOW_STATE = """
import triton_python_backend_utils as triton

class TritonPythonModel:
    def execute(self, requests):
        states = (triton.get_input_tensor_by_name(request, "h_in").as_numpy() for request in requests)
        return [triton.InferenceResponse([triton.Tensor("y", state)]) for state in states]
"""


SCENARIOS = [
    "odd_names",
    "recurrent",
    "action_history",
    "only_state",
    "clock_as_state",
    "every_type",
    "steady_branch",
    "feedback",
    "controller",
    "guarded_pipeline",
]


@pytest.fixture(scope="module")
def new_tool(build_dir, stand_in_environment, tmp_path_factory):
    return lambda: Tool(build_dir / "bin" / "leapp", tmp_path_factory.mktemp("served"), stand_in_environment)


@pytest.fixture(scope="module", params=["python", "onnxruntime"])
def backend(request):
    return request.param


@pytest.fixture(scope="module")
def client(backend, new_tool, recorded, serve, request):
    folder, words = None, ["--triton", "models", "--triton-backend", backend]
    if backend == "onnxruntime":
        folder = request.getfixturevalue("onnxruntime_backend")
        words += ["--triton-adapter", request.getfixturevalue("adapter")]
    leapp = new_tool()
    for scenario in SCENARIOS:
        leapp("export-onnx", recorded(scenario) / "t.leapp", "-o", f"{scenario}.onnx", *words)
    leapp("export-onnx", recorded("actor_critic") / "t.leapp", "-o", "policy.onnx", "--external-data", *words)
    # The outputs of this pipeline's state and feedback sort in another order than their inputs.
    leapp("prune", recorded("controller") / "t.leapp", "--port", "policy/h=a", "-o", "crossed.leapp")
    leapp("export-onnx", "crossed.leapp", "-o", "crossed.onnx", "--external-data", *words)
    leapp(
        "prune",
        recorded("every_type") / "t.leapp",
        "--keep",
        ",".join(f"y{code}" for code in range(1, 14) if code != 8),
        "-o",
        "t.leapp",
    )
    leapp("export-onnx", "t.leapp", "-o", "without_bfloat16.onnx", *words)
    with serve(leapp.folder / "models", folder) as made:
        yield made


def infer(client, model, values, **options):
    if not client.is_model_ready(model):
        client.load_model(model)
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
    client.load_model("policy")
    names = {}
    exec(manual.partition("```python")[2].partition("```")[0], names)
    np.testing.assert_array_equal(names["action"], np.full(8, 0.5))


def test_awkward_names(client):
    outputs = infer(client, "odd_names", {"x y/é": X[0]})
    np.testing.assert_equal(outputs, {"../../'out', \"1\"": X[0] + 0.5, "<значение>\n%41": X[0] - 3})


@pytest.mark.parametrize(("model", "count"), [("without_bfloat16", 12), ("every_type", 13)])
def test_every_type(client, model, count):
    try:
        client.load_model(model)
    except InferenceServerException as error:
        if model != "every_type" or "unsupported datatype TYPE_BF16" not in str(error):
            raise
        pytest.skip("this ONNX Runtime backend is older than release 26.03, so it has no bfloat16")
    inputs = {}
    for port in client.get_model_metadata(model).inputs:
        dtype = ml_dtypes.bfloat16 if port.datatype == "BF16" else triton_to_np_dtype(port.datatype)
        inputs[port.name] = np.arange(5, 5 + np.prod(port.shape)).reshape(port.shape).astype(dtype)
    assert len(inputs) == count
    for _ in range(3):
        outputs = infer(client, model, inputs)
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


def test_states_whose_names_sort_differently_are_not_crossed(client):
    action, last = np.float32(1), np.float32(5)
    for step, x in enumerate(X):
        y = infer(client, "action_history", {"x": x}, sequence_id=1, sequence_start=step == 0)["y"]
        np.testing.assert_array_equal(y, 2 * last + action + x)
        action, last = action + x, -action


def test_a_model_whose_only_inputs_are_state(client, backend):
    for step in range(4):
        ignored = {"h_in": X[0]} if (backend, step) == ("onnxruntime", 2) else {}
        y = infer(client, "only_state", ignored, sequence_id=1, sequence_start=step == 0)["y"]
        np.testing.assert_array_equal(y, np.full(8, -2 * (-1) ** step))


def test_a_scalar_state(client, leapp, recorded):
    np.save(leapp.folder / "x.npy", X)
    leapp("replay", recorded("clock_as_state") / "m.onnx", "-i", "x=x.npy", "-o", "out")
    for step, x in enumerate(X):
        y = infer(client, "clock_as_state", {"x": x}, sequence_id=1, sequence_start=step == 0)["y"]
    np.testing.assert_array_equal(y, np.load(leapp.folder / "out" / "y.npy"))


@pytest.mark.parametrize("model", ["controller", "crossed"])
def test_sequences_of_a_pipeline_run_at_once(client, model):
    """The sequences differ in length and take turns on the threads, so they are at different steps."""
    steps = controller_steps()
    client.load_model(model)

    def run_sequence(key):
        count = 10 + 3 * key
        for step in range(count):
            inputs = {name: steps[name][step] for name in ("observe/q", "post/trim")}
            flags = {"sequence_start": step == 0, "sequence_end": step == count - 1}
            outputs = infer(client, model, inputs, sequence_id=key, **flags)
            for name in ("policy/value", "post/torque"):
                np.testing.assert_array_equal(outputs[name], steps[name][step], strict=True)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(run_sequence, range(1, 13)))


def test_a_guard_that_fails_in_the_last_region_leaves_the_feedback(client):
    def step(x, **flags):
        return infer(client, "guarded_pipeline", {"first/x": x}, sequence_id=1, **flags)["second/y"]

    with pytest.raises(InferenceServerException, match="guard"):
        step(np.full(8, -1, np.float32), sequence_start=True)
    first = step(X[0])
    np.testing.assert_array_equal(first, (X[0] + 1) / 2)
    with pytest.raises(InferenceServerException, match="guard"):
        step(-first)
    np.testing.assert_array_equal(step(X[1], sequence_end=True), (X[1] + first) / 2)


def test_the_server_takes_the_configs_of_the_onnxruntime_backend(new_tool, recorded, serve):
    leapp = new_tool()
    scenarios = ("recurrent", "only_state", "every_type", "odd_pipeline")
    for scenario in scenarios:
        words = ["-o", f"{scenario}.onnx", "--triton", "models", "--triton-adapter", "/unused.so"]
        leapp("export-onnx", recorded(scenario) / "t.leapp", *words)
        config = leapp.folder / "models" / scenario / "config.pbtxt"
        config.write_text(config.read_text().replace('backend: "onnxruntime"', 'backend: "python"'))
        (config.parent / "1" / "model.py").write_text(SHOW_STATE)
    flags = {"sequence_id": 1, "sequence_start": True, "sequence_end": True}
    with serve(leapp.folder / "models") as client:
        for scenario in scenarios:
            client.load_model(scenario)
            assert client.is_model_ready(scenario)
        for scenario, inputs in (("recurrent", {"x": X[0]}), ("only_state", {})):
            np.testing.assert_array_equal(infer(client, scenario, inputs, **flags)["y"], np.ones(8))
