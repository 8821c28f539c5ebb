"""An InferenceManager's ports, state and lifetime, with NumPy arrays."""

import gc
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

X = np.arange(1, 9, dtype=np.float32)


def test_results_outlive_later_calls_and_the_manager(open_scenario, full_checks):
    with open_scenario("actor_critic") as manager:
        assert (manager.inputs, manager.outputs, manager.states) == (["obs"], ["action", "value"], [])
        assert manager.ports["value"] == ("value", "float32", (8,), 32, False)
        results = [manager.run_policy({"obs": X * step}) for step in range(6)]
    for step, outputs in enumerate(results):
        assert list(outputs) == ["action", "value"]
        assert_array_equal(outputs["action"], X * step + 0.5, strict=True)
        assert_array_equal(outputs["value"], X * step - 3, strict=True)
    assert len(full_checks) == 1


def test_a_description_of_one_region_has_its_own_names_for_ports(leapp, leapp_cuda, recorded, tmp_path):
    leapp("export-onnx", recorded("recurrent") / "t.leapp", "-o", "m.onnx", "--yaml", "m.yaml")
    manager = leapp_cuda.InferenceManager(tmp_path / "m.yaml")
    assert (manager.inputs, manager.outputs, manager.states) == (["step/x"], ["step/y"], ["step/h"])
    assert_array_equal(manager.run_policy({"step/x": X})["step/y"], 2 * (1 + X))


def test_state_is_carried_copied_and_reset(open_scenario):
    manager = open_scenario("recurrent")
    initial = manager.get_state()["h"]
    for step in range(1, 4):
        assert_array_equal(manager({"x": X})["y"], 2 * (initial + step * X))
    assert_array_equal(manager.get_state()["h"], initial + 3 * X)
    manager.set_state({"h": X[::-1]})
    assert_array_equal(manager({"x": X})["y"], np.full(8, 18))
    manager.reset()
    assert_array_equal(manager({"x": X})["y"], 2 * (initial + X))


@pytest.mark.parametrize("schedule", ["default", "in_order"])
def test_tuning_resets_and_changes_no_result(open_scenario, schedule):
    manager = open_scenario("recurrent", schedule=schedule)
    first = open_scenario("recurrent")({"x": X})["y"]
    assert_array_equal(manager({"x": X})["y"], first)
    manager.tune(manager.get_mock_input())
    assert_array_equal(manager({"x": X})["y"], first)


def test_pruned_ports_are_not_listed_and_their_inputs_are_ignored(leapp_cuda, leapp, echo, tmp_path):
    leapp("prune", echo("float32:8", "int32:2") / "t.leapp", "--keep", "y1", "-o", "t.leapp")
    leapp("export-onnx", "t.leapp", "-o", "m.onnx")
    manager = leapp_cuda.InferenceManager(tmp_path / "m.onnx")
    assert (manager.inputs, manager.outputs, list(manager.get_mock_input())) == (["x1"], ["y1"], ["x1"])
    for step, pruned in enumerate([{}, {}, {"x0": X}, {"x0": "anything"}]):
        outputs = manager.run_policy({"x1": np.int32([step, 7])} | pruned)
        assert {name: value.tolist() for name, value in outputs.items()} == {"y1": [step, 7]}


def test_out_is_written_and_returned(open_scenario, full_checks):
    manager = open_scenario("actor_critic")
    for step in range(3):
        obs, value = X * step, np.empty_like(X)
        outputs = manager({"obs": obs}, out={"value": value, "action": obs})
        assert outputs["action"] is obs and outputs["value"] is value
        assert_array_equal([obs, value], [X * step + 0.5, X * step - 3])
    assert_array_equal(manager({"obs": X})["value"], X - 3)
    assert len(full_checks) == 1

    outputs = manager({"obs": X * 9}, out={"value": value})
    assert_array_equal([outputs["action"], value], [X * 9 + 0.5, X * 9 - 3])


def test_a_failed_guard_leaves_the_state(leapp_cuda, open_scenario):
    manager = open_scenario("steady_branch")
    before = manager({"x": X})["y"]
    with pytest.raises(leapp_cuda.CallFailedError, match="guard"):
        manager({"x": -X})
    assert_array_equal(manager({"x": X})["y"], before + 2 * X)


def test_threads_take_turns(open_scenario):
    manager, ones = open_scenario("recurrent"), np.ones(8, np.float32)
    manager.set_state({"h": 0 * ones})
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda _: manager({"x": ones})["y"], range(800)))
    assert sorted(result.tolist() for result in results) == [[2 * step] * 8 for step in range(1, 801)]


def test_closing_or_dropping_frees_everything(leapp_cuda, open_scenario, driver):
    gc.collect()
    before = driver.stand_in_live_objects()
    closed, dropped = open_scenario("recurrent"), open_scenario("recurrent")
    for manager in (closed, closed, dropped, dropped):
        manager({"x": X})
    closed.close()
    closed.close()
    del manager, dropped
    assert driver.stand_in_live_objects() == before
    for use in (lambda: closed({"x": X}), closed.reset, closed.get_state, closed.get_mock_input):
        with pytest.raises(leapp_cuda.BadInputError, match="is closed"):
            use()


@pytest.mark.parametrize("device", [None, 0, np.int64(0), "cuda", "cuda:0"])
def test_ways_to_name_a_device(open_scenario, device):
    assert open_scenario("recurrent", device=device).device == 0


def test_the_example_in_the_manual(leapp_cuda, recorded, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
    shutil.copy(recorded("actor_critic") / "m.onnx", tmp_path / "policy.onnx")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(manual.partition("```python")[2].partition("```")[0], names)
    assert_array_equal(names["action"], np.full(8, 1.5))
