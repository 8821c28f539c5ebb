"""PyTorch's current stream, host memory among CUDA tensors, and torch.cuda.graph."""

import gc
import itertools

import pytest
import torch
from accumulator import COUNT, Wrapped, assert_exact, assert_runs, eager, eager_wrapped, new_inputs

import leapp_cuda.torch

pytestmark = pytest.mark.gpu


def delay():
    """Keeps the current stream busy for some tens of milliseconds."""
    torch.cuda._sleep(100_000_000)


def assert_replays(graph, inputs, results, reference):
    for _ in range(3):
        for tensor in inputs:
            tensor.normal_()
        graph.replay()
        assert_exact(results, reference(*inputs))


def test_work_is_ordered_on_the_current_stream(load):
    model = load("cuda")
    for stream in (torch.cuda.Stream(), torch.cuda.default_stream(), torch.cuda.Stream()):
        with torch.cuda.stream(stream):
            table, late = torch.zeros(2, 2 * COUNT, device="cuda"), torch.randn(2, 2 * COUNT, device="cuda")
            inputs = table[0, ::2], table[1, :COUNT]
            model(*inputs)
            expected = eager(late[0, ::2], late[1, :COUNT])
            delay()
            table.copy_(late)
            results = [result.clone() for result in model(*inputs)]
            table.zero_()
            assert_exact(results, expected)


def test_a_bundle_that_is_still_being_copied(load):
    model, other = load("cuda"), load("cuda", gain=-2).regions[0].bundle
    assert_runs(model, "cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        inputs = new_inputs("cuda")
        delay()
        model.regions[0].bundle.copy_(other)
        assert_exact(model(*inputs), eager(*inputs, gain=-2))


def test_each_input_may_be_in_any_memory(load, device):
    model = load(device)
    places = [torch.Tensor.clone, torch.Tensor.pin_memory, torch.Tensor.cuda]
    for chosen in itertools.product(places, places):
        values = new_inputs()
        inputs = [place(value) for place, value in zip(chosen, values)]
        delay()
        results = model(*inputs)
        for tensor in inputs:
            tensor.zero_()  # a CPU tensor is the caller's again
        assert_exact(results, eager(*values))
        assert results[0].is_cuda == (device == "cuda" or torch.Tensor.cuda in chosen)


@pytest.mark.parametrize("warmed_up", [True, False])
def test_capture(load, device, warmed_up):
    module, graph = Wrapped(load(device)), torch.cuda.CUDAGraph()
    inputs = torch.zeros(COUNT, device="cuda"), torch.zeros(2 * COUNT, device="cuda")[::2]
    if warmed_up:
        module(*inputs)
    with torch.cuda.graph(graph):
        results = module(*inputs)
    assert_replays(graph, inputs, results, eager_wrapped)
    assert_runs(module, "cuda", reference=eager_wrapped)
    assert_replays(graph, inputs, results, eager_wrapped)


def test_calls_on_two_branches_of_one_capture(load):
    model, graph, branch = load("cuda"), torch.cuda.CUDAGraph(), torch.cuda.Stream()
    inputs = *new_inputs("cuda"), *new_inputs("cuda")
    with torch.cuda.graph(graph):
        branch.wait_stream(torch.cuda.current_stream())
        first = model(*inputs[:2])
        with torch.cuda.stream(branch):
            second = model(*inputs[2:])
        torch.cuda.current_stream().wait_stream(branch)
    assert_replays(graph, inputs, [*first, *second], lambda a, b, c, d: [*eager(a, b), *eager(c, d)])


def test_a_graph_outlives_its_module(load):
    model, unused = load("cuda"), load("cuda")
    graph, inputs = torch.cuda.CUDAGraph(), new_inputs("cuda")
    unused(*inputs)
    with torch.cuda.graph(graph):
        results = model(*inputs)
        del unused  # as the garbage collector might
    del model
    gc.collect()
    assert leapp_cuda.torch.release() == 0
    assert_runs(load("cuda", gain=-2), "cuda", gain=-2)  # takes whatever was freed
    assert_replays(graph, inputs, results, eager)


def test_pageable_memory_is_refused_in_a_capture(load):
    model = load("cuda")
    with pytest.raises(RuntimeError, match="pageable"), torch.cuda.graph(torch.cuda.CUDAGraph()):
        model(*new_inputs())
    assert_runs(model, "cuda")
