"""Arrays on the GPU are used where they are, in the order of the caller's stream."""

import ctypes
import gc
import weakref

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from manager.device_arrays import Array, Dlpack, Interface

X = np.arange(1, 9, dtype=np.float32)
VALUES = np.arange(6, dtype=np.float32).reshape(2, 3)


def contents(result):
    """Of a DeviceArray, with no wait."""
    interface = result.__cuda_array_interface__
    return np.array(type("Host", (), {"__array_interface__": interface})())


def test_calls_follow_the_current_stream_with_no_wait(open_scenario, gpu, driver, full_checks):
    manager, streams, results = open_scenario("recurrent"), [gpu.stream, gpu.new_stream()], []
    manager.set_state({"h": 0 * X})
    manager({"x": gpu.upload(0 * X)})
    waits = driver.stand_in_call_count(b"cuEventSynchronize")
    for step in range(9):
        gpu.stream = streams[step // 3 % 2]
        results.append(manager({"x": gpu.upload(X)})["y"])
        assert results[-1].allocated_on == gpu.stream
    assert driver.stand_in_call_count(b"cuEventSynchronize") == waits and len(full_checks) == 1
    assert_array_equal([gpu.download(y) for y in results], [2 * step * X for step in range(1, 10)])


def test_the_graph_is_updated_for_new_outputs_after_a_launch(open_scenario, gpu, driver, monkeypatch):
    manager, x, updates = open_scenario("actor_critic"), gpu.upload(X), []
    for _ in range(2):
        manager({"obs": x})

    def count_updates():
        updates.append(driver.stand_in_call_count(b"cuGraphExecKernelNodeSetParams_v2"))

    launch = manager._shortcut._launch
    monkeypatch.setattr(manager._shortcut, "_launch", lambda: launch() or count_updates() or 0)
    count_updates()
    action = manager({"obs": x})["action"]
    count_updates()
    assert updates[0] == updates[1] < updates[2]
    assert_array_equal(gpu.download(action), X + 0.5)


def test_state_and_mock_inputs_on_the_gpu(open_scenario, gpu):
    manager = open_scenario("recurrent")
    manager.set_state({"h": gpu.upload(X)})
    mock = manager.get_mock_input("cupy")
    manager(mock)
    state = manager.get_state("cupy")["h"]
    assert gpu.download(mock["x"]).all()
    assert_array_equal(gpu.download(state), X + mock["x"].values)


def test_a_pinned_input_may_be_overwritten_on_return(open_echo, gpu):
    manager, pinned = open_echo("float32:8", "float32:8"), gpu.memory(8, np.float32, pinned=True)
    results = []
    for step in range(3):
        pinned[...] = X + step
        results.append(manager({"x0": pinned, "x1": gpu.upload(X)})["y0"])
    pinned[...] = 0
    assert_array_equal([gpu.download(y) for y in results], [X, X + 1, X + 2])


def test_another_framework_on_another_stream_is_ordered(open_echo, gpu):
    other = gpu.new_stream()
    inputs = {"x0": Interface(gpu.upload(X, other).values, other), "x1": gpu.upload(-X)}
    outputs = open_echo("float32:8", "float32:8")(inputs)
    assert_array_equal([contents(y) for y in outputs.values()], [X, -X])


@pytest.mark.parametrize("layout", [np.s_[:2, :], np.s_[::2, :], np.s_[:1:-1, ::-1]])
def test_the_cuda_array_interface(open_echo, gpu, layout):
    whole = np.arange(12, dtype=np.float32).reshape(4, 3)
    halves = gpu.upload(VALUES.astype(ml_dtypes.bfloat16)).values
    inputs = {
        "x0": Interface(gpu.upload(whole).values[layout], gpu.stream),
        "x1": Interface(halves, gpu.stream),
    }
    outputs = open_echo("float32:2,3", "bfloat16:2,3")(inputs)
    assert_array_equal(contents(outputs["y0"]), whole[layout], strict=True)
    assert contents(outputs["y1"]).tobytes() == halves.tobytes()


def test_a_result_is_shared_through_dlpack_and_freed_with_its_last_user(open_echo, gpu, driver):
    gc.collect()
    values = [gpu.upload(VALUES.astype(dtype)).values for dtype in (np.float32, ml_dtypes.bfloat16)]
    before = driver.stand_in_live_objects()
    with open_echo("float32:2,3", "bfloat16:2,3") as manager:
        first = manager({f"x{i}": Interface(value, gpu.stream) for i, value in enumerate(values)})
        second = manager({"x0": Dlpack(first["y0"]), "x1": first["y1"]})
    assert [contents(y).tobytes() for y in second.values()] == [value.tobytes() for value in values]
    capsule = first["y0"].__dlpack__()
    del first, second
    assert driver.stand_in_live_objects() > before
    del capsule
    assert driver.stand_in_live_objects() == before


def test_an_output_from_before_a_capture_lasts_as_long_as_the_manager(open_scenario, gpu):
    manager, x, stream = open_scenario("actor_critic"), gpu.upload(X), ctypes.c_void_p(gpu.stream)
    for _ in range(2):
        manager({"obs": x})
    graph, executable = ctypes.c_void_p(), ctypes.c_void_p()
    gpu.call("cuStreamBeginCapture_v2", stream, 2)
    dropped = weakref.ref(manager({"obs": x})["action"])
    results = manager({"obs": manager({"obs": x})["value"]})
    with pytest.raises(ValueError, match="'value' is in pageable memory"):
        manager({"obs": x}, out={"value": X.copy()})
    gpu.call("cuStreamEndCapture", stream, ctypes.byref(graph))
    gpu.call("cuGraphInstantiateWithFlags", ctypes.byref(executable), graph, ctypes.c_uint64(0))
    gpu.download(x)
    x.values[...] = 10 * X
    gpu.call("cuGraphLaunch", executable, stream)
    assert_array_equal(gpu.download(results["value"]), 10 * X - 6)
    assert isinstance(dropped(), Array)
    gpu.call("cuGraphExecDestroy", executable)
    gpu.call("cuGraphDestroy", graph)
    manager.close()
    assert dropped() is None
