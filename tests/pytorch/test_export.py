"""torch.export, .pt2 files and torch.onnx.export."""

import gc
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


@pytest.mark.parametrize("exported_first", [False, True])
def test_onnx_export_gives_the_node_among_ordinary_ones(load, device, tmp_path, exported_first):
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
    options.register_custom_ops_library(leapp_cuda.onnxruntime_library())
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    assert_runs(
        lambda x, h: list(map(torch.from_numpy, session.run(None, {"x": x.numpy(), "h": h.numpy()}))),
        reference=eager_wrapped,
    )
