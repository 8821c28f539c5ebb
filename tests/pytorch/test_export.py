"""torch.export, .pt2 files and torch.onnx.export."""

import gc
import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from accumulator import Wrapped, assert_exact, assert_runs, eager, eager_wrapped, new_inputs

import leapp_cuda.torch
import onnx


@pytest.mark.parametrize("strict", [False, True])
def test_export(load, device, strict):
    model = load(device)
    assert_runs(torch.export.export(model, new_inputs(device), strict=strict).module(), device)
    program = torch.export.export(Wrapped(model), new_inputs(device), strict=strict).run_decompositions()
    assert [node.target for node in program.graph.nodes].count(torch.ops.leapp.warp_runner.default) == 1
    assert_runs(program.module(), device, reference=eager_wrapped)


def test_a_pt2_file_in_a_new_process_with_each_kind_of_memory(load, device, run, tmp_path):
    torch.export.save(torch.export.export(Wrapped(load(device)), new_inputs(device)), tmp_path / "m.pt2")
    places = ["pageable", "pinned", "device"] if torch.cuda.is_available() else ["pageable"]
    printed = run(sys.executable, Path(__file__).with_name("run_pt2.py"), "m.pt2", *places)
    assert printed.splitlines() == [
        f"{place}: exact, on {'cuda' if place == 'device' else device}" for place in places
    ]


def test_the_model_of_a_pt2_file_goes_with_its_program(load, device, tmp_path):
    torch.export.save(torch.export.export(load(device), new_inputs(device)), tmp_path / "m.pt2")
    inputs = new_inputs(device)
    results = torch.export.load(tmp_path / "m.pt2").module()(*inputs)
    gc.collect()
    assert leapp_cuda.torch.release() == 0
    assert_exact(results, eager(*inputs))


@pytest.fixture
def onnx_adapter(tree):
    if not (tree / "lib" / "libleapp_onnxruntime.so").exists():
        report = pytest.fail if os.environ.get("LEAPP_REQUIRE_ADAPTERS") else pytest.skip
        report("leapp was built without ONNX Runtime")
    return leapp_cuda.onnxruntime_library()


@pytest.mark.parametrize("exported_first", [False, True])
def test_onnx_export_gives_the_node_among_ordinary_ones(load, device, tmp_path, onnx_adapter, exported_first):
    module, inputs, path = Wrapped(load(device)).eval(), new_inputs(device), tmp_path / "wrapped.onnx"
    torch.onnx.export(torch.export.export(module, inputs) if exported_first else module, inputs, path)

    onnx.checker.check_model(path, full_check=True)
    model = onnx.load(path)
    assert [node.op_type for node in model.graph.node] == ["Neg", "WrpRunner", "Relu"]
    assert {opset.domain: opset.version for opset in model.opset_import}["com.nvidia.warp"] == 1
    assert [value.name for value in model.graph.input] == ["x", "h"]
    node, (region,), (bundle,) = model.graph.node[1], module.model.regions, model.graph.initializer
    assert [(item.name, item.s.decode()) for item in node.attribute] == [
        ("runtime_metadata", region.runtime_metadata)
    ]
    assert node.input[-1] == bundle.name
    assert np.array_equal(onnx.numpy_helper.to_array(bundle), region.bundle.cpu().numpy())

    options = onnxruntime.SessionOptions()
    options.register_custom_ops_library(onnx_adapter)
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    assert_runs(
        lambda x, h: list(map(torch.from_numpy, session.run(None, {"x": x.numpy(), "h": h.numpy()}))),
        reference=eager_wrapped,
    )


def test_the_manual_from_loading_to_onnx(model_path, device, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "pytorch.md").read_text()
    shutil.copy(model_path(), tmp_path / "policy.onnx")
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(code.replace('"cuda"', repr(device)), names)

    assert_exact([names["outputs"]["y"]], [names["state"]["h_in"] * 2])
    assert_runs(names["compiled"], device)
    program = torch.export.load("policy.pt2")
    assert_runs(program.module(), device)
    assert_exact([program.state_dict["initial_0"]], [torch.ones(8)])
    assert [node.op_type for node in onnx.load("again.onnx").graph.node] == ["WrpRunner"]
