"""The adapter, as a Python program that uses ONNX Runtime meets it."""

import ctypes
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument
from safetensors.numpy import load_file

import onnx
from support.onnx_graphs import surround

X = np.random.default_rng(0).integers(1, 2000, (6, 8)).astype(np.float32)


@pytest.fixture
def model(recorded):
    """Gives a scenario's model, to be edited."""
    return lambda scenario="actor_critic": onnx.load(recorded(scenario) / "m.onnx")


def check_policy(session, obs):
    action, value = session.run(["action", "value"], {"obs": obs})
    np.testing.assert_array_equal(action, obs + 0.5, strict=True)
    np.testing.assert_array_equal(value, obs - 3, strict=True)


@pytest.mark.parametrize("words", [[], ["--external-data"]])
def test_it_follows_changing_inputs(leapp, recorded, open_session, tmp_path, words):
    leapp("export-onnx", recorded("actor_critic") / "t.leapp", "-o", "m.onnx", *words)
    session = open_session(tmp_path / "m.onnx")
    for obs in X:
        check_policy(session, obs)


def test_the_host_carries_state(recorded, open_session):
    session = open_session(recorded("recurrent") / "m.onnx")
    h = load_file(recorded("recurrent") / "m_initial_values.safetensors")["step/h_in"]
    for x, total in zip(X, X.cumsum(axis=0)):
        before = h.copy()
        y, next_h = session.run(["y", "h_out"], {"x": x, "h_in": h})
        np.testing.assert_array_equal(h, before)
        np.testing.assert_array_equal(y, 2 * (1 + total))
        h = next_h


def test_lasting_buffers_belong_to_their_session(model, open_session):
    first, second = open_session(model("delay_ring")), open_session(model("delay_ring"))
    for step in range(9):
        (delayed,) = first.run(None, {"x": X[step % len(X)]})
    np.testing.assert_array_equal(delayed, X[0])
    np.testing.assert_array_equal(second.run(None, {"x": X[0]})[0], 0)


def test_every_type(model, open_session):
    every_type = model("every_type")
    session = open_session(every_type)
    binding = session.io_binding()
    pairs = []
    for value in every_type.graph.input:
        code, shape = (
            value.type.tensor_type.elem_type,
            [d.dim_value for d in value.type.tensor_type.shape.dim],
        )
        given = np.arange(5, 5 + np.prod(shape)).astype(onnx.helper.tensor_dtype_to_np_dtype(code))
        pairs.append((given, np.zeros_like(given)))
        binding.bind_input(f"x{code}", "cpu", 0, code, shape, given.ctypes.data)
        binding.bind_output(f"y{code}", "cpu", 0, code, shape, pairs[-1][1].ctypes.data)
    session.run_with_iobinding(binding)
    assert len({given.dtype for given, _ in pairs}) == 13
    assert [got.tobytes() for _, got in pairs] == [given.tobytes() for given, _ in pairs]


def test_outputs_may_be_empty_constant_or_the_input_itself(model, open_session):
    x = X[0].copy()
    session = open_session(model("aliases"))
    outputs = dict(zip((output.name for output in session.get_outputs()), session.run(None, {"x_in": x})))
    np.testing.assert_array_equal(x, X[0])
    np.testing.assert_array_equal(outputs["y"], x + 1)
    np.testing.assert_array_equal(outputs["ones"], 1)
    assert outputs["empty"].shape == (0,)


def test_pruned_ports_are_absent(leapp, recorded, open_session, tmp_path):
    leapp("prune", recorded("every_type") / "t.leapp", "--keep", "y6", "-o", "p.leapp")
    leapp("export-onnx", "p.leapp", "-o", "m.onnx")
    given = np.arange(6, dtype=np.int32).reshape(2, 3)
    (got,) = open_session(tmp_path / "m.onnx").run(None, {"x6": given})
    np.testing.assert_array_equal(got, given, strict=True)


def test_pinned_outputs_are_ready_when_run_returns(model, open_session, driver):
    session = open_session(model())
    context, memory = ctypes.c_void_p(), ctypes.POINTER(ctypes.c_float)()
    assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert driver.cuCtxPushCurrent_v2(context) == 0
    assert driver.cuMemHostAlloc(ctypes.byref(memory), ctypes.c_size_t(64), 0) == 0
    obs, action = np.ctypeslib.as_array(memory, (2, 8))
    binding = session.io_binding()
    binding.bind_input("obs", "cpu", 0, np.float32, [8], obs.ctypes.data)
    binding.bind_output("action", "cpu", 0, np.float32, [8], action.ctypes.data)
    for obs[:] in X:
        session.run_with_iobinding(binding)
        np.testing.assert_array_equal(action, obs + 0.5)
    assert driver.cuMemFreeHost(memory) == 0
    assert driver.cuCtxPopCurrent_v2(ctypes.byref(context)) == 0
    assert driver.cuDevicePrimaryCtxRelease_v2(0) == 0


def test_between_ordinary_nodes(model, open_session):
    session = open_session(surround(model(), "obs", "action"))
    for x in X:
        np.testing.assert_array_equal(session.run(["doubled"], {"negated": x})[0], 2 * (0.5 - x))


def test_concurrent_runs(model, open_session):
    session = open_session(model())
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda call: check_policy(session, X[0] + call), range(400)))


def test_sessions_leave_nothing_behind_and_results_outlive_them(model, open_session, driver):
    before = driver.stand_in_live_objects()
    first, second = open_session(model()), open_session(model())
    (action,) = first.run(["action"], {"obs": X[0]})
    assert driver.stand_in_live_objects() > before
    del first
    check_policy(second, X[1])
    del second
    assert driver.stand_in_live_objects() == before
    np.testing.assert_array_equal(action, X[0] + 0.5)


def test_a_failed_guard_fails_only_its_call(model, open_session):
    session = open_session(model("last_line_branch"))
    with pytest.raises(InvalidArgument, match=r"guard \d+ \(a download of 4 B at guarded\.cpp"):
        session.run(None, {"x": 0 * X[0]})
    np.testing.assert_array_equal(session.run(None, {"x": X[0]})[0], 2 * X[0])


def test_a_fault_is_an_error(model, open_session, monkeypatch):
    session = open_session(model())
    monkeypatch.setenv("LEAPP_STAND_IN_FAIL_LAUNCH", "1")
    with pytest.raises(Fail, match="CUDA_ERROR"):
        session.run(None, {"obs": X[0]})
    del session


def test_an_open_dimension_must_have_the_traced_extent(model, open_session):
    opened = model()
    opened.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    session = open_session(opened)
    with pytest.raises(InvalidArgument, match=r"'obs' has .* \[4\], but was traced with .* \[8\]"):
        session.run(None, {"obs": X[0, :4]})
    check_policy(session, X[0])


def change_bundle(change):
    def edit(graph):
        bundle = graph.initializer[0]
        bundle.raw_data = change(bundle.raw_data)
        bundle.dims[0] = len(bundle.raw_data)

    return edit


def change_metadata(graph):
    graph.node[0].attribute[0].s = graph.node[0].attribute[0].s.replace(b"[8]", b"[9]")


def expose_bundle(graph):
    graph.input.append(onnx.helper.make_tensor_value_info("bundle", onnx.TensorProto.UINT8, [None]))


def change_output_type(graph):
    graph.output[0].type.tensor_type.elem_type = onnx.TensorProto.FLOAT16


def change_input_shape(graph):
    graph.input[0].type.tensor_type.shape.dim[0].dim_value = 4


def drop_output(graph):
    graph.output.pop()
    graph.node[0].output.pop()


BAD_NODES = {
    "cut_short": (change_bundle(lambda data: data[: len(data) // 2]), "bundle"),
    "flipped_bit": (change_bundle(lambda data: data[:99] + bytes([data[99] ^ 1]) + data[100:]), "damaged"),
    "empty": (change_bundle(lambda data: b""), "bundle"),
    "foreign": (change_bundle(lambda data: b"WRPB" + data[4:]), "NVIDIA"),
    "other_metadata": (change_metadata, "runtime_metadata"),
    "no_metadata": (lambda graph: graph.node[0].attribute.pop(), "no string attribute 'runtime_metadata'"),
    "overridable": (expose_bundle, "is not a constant"),
    "extra_input": (
        lambda graph: graph.node[0].input.insert(0, "obs"),
        "inputs number 2, and its bundle's 1",
    ),
    "missing_output": (drop_output, "outputs number 1, and its bundle's 2"),
    "output_type": (change_output_type, "'action' has ONNX type 10"),
    "input_shape": (change_input_shape, r"'obs' has ONNX type 1 and shape \[4\]"),
}


@pytest.mark.parametrize("name", BAD_NODES)
def test_a_bad_node_fails_at_session_creation(model, open_session, driver, name):
    edit, message = BAD_NODES[name]
    bad = model()
    edit(bad.graph)
    before = driver.stand_in_live_objects()
    with pytest.raises(Exception, match=f"(?s)initialization.*{message}"):
        open_session(bad)
    assert driver.stand_in_live_objects() == before


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_the_example_in_the_manual(build_dir, recorded, adapter, driver, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[3] / "docs" / "onnxruntime.md").read_text()
    shutil.copy(recorded("actor_critic") / "m.onnx", tmp_path / "policy.onnx")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(build_dir / "lib" / "python")
    names = {}
    exec(manual.partition("```python")[2].partition("```")[0], names)
    np.testing.assert_array_equal(names["outputs"], [[0.5] * 8, [-3] * 8])


def test_the_library_exports_one_function_and_needs_only_the_runtime(adapter):
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", "-j", adapter], text=True)
    assert symbols.split() == ["RegisterCustomOps"]
    dynamic = subprocess.check_output(["readelf", "-d", adapter], text=True)
    assert "[$ORIGIN]" in dynamic
    assert "[libleapp_runtime.so" in dynamic
    assert "libonnxruntime" not in dynamic
