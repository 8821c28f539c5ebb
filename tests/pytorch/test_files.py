"""Loading the models that leapp writes, and finding the adapter. These need the stand-in's programs."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from accumulator import COUNT, assert_exact, assert_runs

import leapp_cuda.torch
import onnx
from leapp_cuda._model_file import read_model


def test_a_pruned_output_is_left_out(leapp, recorded, tmp_path):
    x = torch.randn(COUNT)
    model = leapp_cuda.torch.load(recorded("actor_critic") / "m.onnx")
    assert_exact(model(obs=x), [x + 0.5, x - 3])
    assert model.initial_state() == {}

    leapp.pipeline(
        ["prune", recorded("actor_critic") / "t.leapp", "--keep", "value"], ["export-onnx", "-o", "m.onnx"]
    )
    model = leapp_cuda.torch.load(tmp_path / "m.onnx")
    assert model.output_names == ("value",)
    assert_exact([model(x), torch.export.export(model, (x,)).module()(x)], [x - 3] * 2)


def test_names_stay_as_they_are(recorded, tmp_path):
    model, x = leapp_cuda.torch.load(recorded("odd_names") / "m.onnx"), torch.randn(COUNT)
    assert model.output_names == ("../../'out', \"1\"", "<значение>\n%41")
    assert_exact(model(**{"x y/é": x}), [x + 0.5, x - 3])
    torch.export.save(torch.export.export(model, (x,)), tmp_path / "m.pt2")
    assert_exact(torch.export.load(tmp_path / "m.pt2").module()(x), [x + 0.5, x - 3])
    assert_exact(torch.compile(model, fullgraph=True)(x), [x + 0.5, x - 3])


def test_a_state_dict_with_a_bundle_of_another_size(recorded):
    model, other = (
        leapp_cuda.torch.load(recorded(name) / "m.onnx") for name in ("last_line_branch", "constant_branch")
    )
    assert model.regions[0].bundle.shape != other.regions[0].bundle.shape
    model.load_state_dict(other.state_dict())
    x = -torch.rand(COUNT)  # which the first model's guard refuses
    assert_exact([model(x)], [x * 2])


def test_external_data(leapp, recorded, tmp_path):
    leapp("export-onnx", recorded("recurrent") / "t.leapp", "--external-data", "-o", "m.onnx")
    model, data = leapp_cuda.torch.load(str(tmp_path / "m.onnx")), tmp_path / "m.onnx.data"
    data.write_bytes(data.read_bytes()[:-1])
    with pytest.raises(leapp_cuda.BadInputError, match=r"m\.onnx\.data', is cut short"):
        leapp_cuda.torch.load(tmp_path / "m.onnx")
    data.unlink()
    with pytest.raises(leapp_cuda.BadInputError, match=r"m\.onnx\.data': No such file"):
        leapp_cuda.torch.load(tmp_path / "m.onnx")
    assert_runs(model)


def test_a_bundle_outlasts_its_file(recorded, tmp_path):
    path = tmp_path / "m.onnx"
    shutil.copy(recorded("recurrent") / "m.onnx", path)
    model, bundle = leapp_cuda.torch.load(path), read_model(path).nodes[0].bundle
    assert str(path) not in Path("/proc/self/maps").read_text()
    path.write_bytes(b"")
    assert bytes(bundle) == bytes(model.regions[0].bundle.tolist())


def test_a_copy_runs_its_own_external_data_or_none(leapp, recorded, tmp_path):
    leapp("export-onnx", recorded("recurrent") / "t.leapp", "--external-data", "-o", "m.onnx")
    for ending in (".onnx", ".onnx.data"):
        shutil.copy(tmp_path / f"m{ending}", tmp_path / f"best{ending}")
    leapp("export-onnx", recorded("recurrent_negated") / "t.leapp", "--external-data", "-o", "m.onnx")
    model = leapp_cuda.torch.load(tmp_path / "best.onnx")
    assert_runs(model)
    other = leapp_cuda.torch.load(tmp_path / "m.onnx")
    other.load_state_dict(model.state_dict())
    assert_runs(other)
    (tmp_path / "best.onnx.data").unlink()
    with pytest.raises(leapp_cuda.BadInputError, match="another export's"):
        leapp_cuda.torch.load(tmp_path / "best.onnx")


@pytest.mark.parametrize("side_file", ["absent", "foreign", "damaged"])
def test_the_model_holds_its_own_initial_state(recorded, tmp_path, side_file):
    shutil.copy(recorded("recurrent") / "m.onnx", tmp_path)
    name = "m_initial_values.safetensors"
    if side_file == "foreign":
        shutil.copy(recorded("episode_reset") / name, tmp_path)
    elif side_file == "damaged":
        (tmp_path / name).write_bytes((recorded("recurrent") / name).read_bytes()[:-1])
    assert_exact(leapp_cuda.torch.load(tmp_path / "m.onnx").initial_state().values(), [torch.ones(COUNT)])


def test_state_that_is_no_port_passes_through_every_call_of_one_module(recorded):
    path = recorded("never_zeroed", "--keep-allocator") / "m.onnx"
    first, second = (leapp_cuda.torch.load(path) for _ in range(2))
    assert first.input_names == ("x",)
    with ThreadPoolExecutor(8) as pool:
        totals = list(pool.map(lambda _: first(torch.ones(COUNT))[0].item(), range(2000)))
    in_turn = [second(torch.ones(COUNT))[0].item() for _ in range(2000)]
    assert sorted(totals) == in_turn and len(set(in_turn)) == 2000


@pytest.mark.parametrize("keep", [[], ["--keep", "post/torque"]])
def test_a_pipeline_with_feedback_follows_the_runtime(leapp, recorded, tmp_path, keep):
    trace = recorded("controller") / "t.leapp"
    if keep:
        leapp("prune", trace, *keep, "-o", trace := "pruned.leapp")
    leapp("export-onnx", trace, "-o", "m.onnx")
    model, manager = (
        leapp_cuda.torch.load(tmp_path / "m.onnx"),
        leapp_cuda.InferenceManager(tmp_path / "m.onnx"),
    )
    state = model.initial_state()
    (feedback,) = [name for name, source in model.state_pairs.items() if source == "policy/action"]
    assert len(model.regions) == 3 and state[feedback].tolist() == [3] * COUNT
    (tmp_path / "m_initial_values.safetensors").unlink()
    assert_exact(leapp_cuda.torch.load(tmp_path / "m.onnx").initial_state().values(), state.values())

    shapes = {name: (2, 4) if name == "observe/q" else (COUNT,) for name in model.input_names}
    exported = torch.export.export(model, tuple(map(torch.zeros, shapes.values()))).module()
    with pytest.raises(TypeError, match="pass them by position"):
        torch.export.export(model, (), {name: torch.zeros(shape) for name, shape in shapes.items()})
    for _ in range(5):
        inputs = {name: torch.randn(shape) for name, shape in shapes.items() if name not in state}
        results = model(**inputs, **state)
        assert_exact(exported(*((inputs | state)[name] for name in model.input_names)), results)
        outputs = dict(zip(model.output_names, results))
        expected = manager.run_policy({name: value.numpy() for name, value in inputs.items()})
        assert "post/torque" in expected
        assert_exact([outputs[name] for name in expected], map(torch.from_numpy, expected.values()))
        state = {name: outputs[source] for name, source in model.state_pairs.items()}


def test_a_failed_guard_is_an_error_and_the_next_call_works(recorded):
    model, x = leapp_cuda.torch.load(recorded("last_line_branch") / "m.onnx"), torch.rand(COUNT) + 1
    with pytest.raises(RuntimeError, match=r"guarded\.cpp"):
        model(-x)
    assert_exact([model(x)], [x * 2])


def test_other_files_are_refused(recorded, tmp_path):
    good, path = (recorded("recurrent") / "m.onnx").read_bytes(), tmp_path / "bad.onnx"
    mixed = onnx.load_from_string(good)
    mixed.graph.node.append(onnx.helper.make_node("Relu", ["y"], ["z"]))
    for contents, message in [
        (b"", "not an ONNX model"),
        (good[: len(good) // 2], "cut short"),
        ((recorded("recurrent") / "t.leapp").read_bytes(), "not an ONNX model"),
        (mixed.SerializeToString(), "node of type 'Relu'"),
    ]:
        path.write_bytes(contents)
        with pytest.raises(leapp_cuda.BadInputError, match=message):
            leapp_cuda.torch.load(path)
    with pytest.raises(leapp_cuda.BadInputError, match="No such file"):
        leapp_cuda.torch.load(tmp_path / "absent.onnx")


def test_the_variable_is_final_and_loading_needs_no_gpu_or_onnx(run, tree, model_path):
    script = f"""
import os, sys, pytest, leapp_cuda
with pytest.raises(OSError, match="LEAPP_WARP_PT2_CUSTOM_OP_LIBRARY is .*another library"):
    leapp_cuda.torch
os.environ["LEAPP_WARP_PT2_CUSTOM_OP_LIBRARY"] = "{tree}/lib/libleapp_torch.so"
model = leapp_cuda.torch.load("{model_path()}")
(h,) = model.initial_state().values()
with pytest.raises(RuntimeError, match="GPU"):
    model(h, h)
print(h.sum().item(), "onnx" in sys.modules)
"""
    variables = {"LEAPP_WARP_PT2_CUSTOM_OP_LIBRARY": f"{tree}/lib/libleapp_runtime.so"}
    assert (
        run(sys.executable, "-c", script, env=variables | {"LEAPP_STAND_IN_NO_DEVICE": "1"}) == "8.0 False\n"
    )


def test_the_adapter_uses_only_the_stable_abi_and_no_build_path(tree):
    library = tree / "lib" / "libleapp_torch.so"
    symbols = subprocess.check_output(["nm", "--dynamic", "--demangle", library], text=True).splitlines()
    assert not [
        line for line in symbols if any(name in line for name in ("c10::", " at::", "torch::", "cuda_s"))
    ]
    assert all(" leapp_torch_" in line for line in symbols if not line.startswith(" "))
    dynamic = subprocess.check_output(["readelf", "--dynamic", library], text=True)
    assert "[$ORIGIN]" in dynamic and "cuda" not in dynamic
