"""Which model a bundle gets, and when that is loaded and freed."""

import copy
import gc
import pickle
import sys
import time
from pathlib import Path

import pytest
import torch
from accumulator import assert_exact, assert_runs, eager, gpu_usage, new_inputs

import leapp_cuda.torch


def as_function(model, bundle):
    metadata = model.regions[0].runtime_metadata
    return lambda *inputs: torch.ops.leapp.warp_runner(inputs, metadata, bundle)


def test_a_bundle_is_loaded_once_and_goes_with_its_module(load, device):
    model = load(device)
    assert_runs(model, device)
    assert leapp_cuda.torch.release() == 1
    assert_runs(model, device)
    del model
    assert leapp_cuda.torch.release() == 0


def test_results_outlive_their_module_and_a_module_its_siblings(load, device):
    first = load(device)
    siblings = [copy.deepcopy(first), copy.copy(first), pickle.loads(pickle.dumps(first)), load(device)]
    inputs = new_inputs(device)
    results = [model(*inputs) for model in [first, *siblings]]
    del first
    while siblings:
        assert_runs(siblings.pop(), device)
    assert leapp_cuda.torch.release() == 0
    for result in results:
        assert_exact(result, eager(*inputs))


@pytest.mark.parametrize("in_inference_mode", [False, True])
def test_a_state_dict_replaces_the_model(load, device, in_inference_mode):
    with torch.inference_mode(in_inference_mode):
        model = copy.deepcopy(load(device))
        assert_runs(model, device)
        model.load_state_dict(load(device, gain=-2).state_dict())
        assert_runs(model, device, gain=-2)


def test_a_bundle_that_is_damaged_in_place_is_refused(load, device):
    model = load(device)
    assert_runs(model, device)
    model.regions[0].bundle[100] ^= 1
    with pytest.raises(RuntimeError, match="damaged"):
        model(*new_inputs(device))


def test_a_change_on_the_host_that_pytorch_does_not_count(load):
    model = load()
    assert_runs(model)
    model.regions[0].bundle.numpy()[:] = load(gain=-2).regions[0].bundle.numpy()
    assert_runs(model, gain=-2)


def test_another_bundle_at_the_same_address(load, device):
    """Each storage is new, and of version 0, but all are over the same memory."""
    models = {gain: load(device, gain) for gain in (2, -2)}
    memory = torch.empty_like(models[2].regions[0].bundle)
    for gain in (2, -2, 2):
        memory.copy_(models[gain].regions[0].bundle)
        assert_runs(as_function(models[gain], torch.from_dlpack(memory)), device, gain)


def test_the_library_alone(load, device, run, tree, tmp_path):
    regions = {gain: load(device, gain).regions[0] for gain in (2, -2)}
    torch.save(
        {gain: (region.runtime_metadata, region.bundle) for gain, region in regions.items()},
        tmp_path / "nodes",
    )
    run(
        sys.executable,
        Path(__file__).with_name("library_alone.py"),
        tree / "lib" / "libleapp_torch.so",
        "nodes",
    )


def test_1000_rounds_leave_the_gpu_as_it_was(load, device):
    assert_runs(load(device), device)  # PyTorch and the driver keep some of what they first allocate
    before = gpu_usage()
    gc.disable()  # no reference cycle may delay it
    try:
        for _ in range(1000):
            inputs = new_inputs(device)
            assert_exact(load(device)(*inputs), eager(*inputs))
    finally:
        gc.enable()
    assert gpu_usage() == before
    assert leapp_cuda.torch.release() == 0


@pytest.mark.gpu
def test_rounds_with_captured_graphs_leave_the_gpu_as_it_was(load):
    inputs = new_inputs("cuda")

    def capture_and_drop():
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            results = load()(*inputs)
        graph.replay()
        assert_exact(results, eager(*inputs))

    def usage_after(rounds):
        for _ in range(rounds):
            capture_and_drop()
        time.sleep(0.2)  # the driver reports a graph's end from a thread of its own
        leapp_cuda.torch.release()
        torch.cuda.empty_cache()
        return gpu_usage()

    # Nothing is freed inside a capture, so a burst's models are all loaded at once, and the driver keeps its
    # own pools at that size.
    assert usage_after(100) == usage_after(100) == usage_after(100)
