"""The module and the operator, called eagerly."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest
import torch
from accumulator import COUNT, assert_exact, assert_runs, eager, new_inputs

import leapp_cuda.torch

warp_runner = torch.ops.leapp.warp_runner


def test_the_schema():
    assert str(warp_runner.default._schema) == (
        "leapp::warp_runner(Tensor[] inputs, str runtime_metadata, Tensor bundle) -> Tensor[]"
    )


def test_the_caller_carries_the_state(load, device):
    model = load(device)
    assert (model.input_names, model.output_names) == (("x", "h_in"), ("h_out", "y"))
    assert model.state_pairs == {"h_in": "h_out"}
    state, expected = model.initial_state(), torch.ones(COUNT)
    for _ in range(10):
        x = torch.randn(COUNT, device=device)
        state["h_in"], y = model(x, **state)
        expected, expected_y = eager(x, expected)
        assert_exact([state["h_in"], y], [expected, expected_y])
    assert_exact(model.initial_state().values(), [torch.ones(COUNT)])


def test_a_module_on_the_cpu_follows_its_inputs(load, device):
    assert_runs(load(), device)


def test_inputs_that_are_not_contiguous(load, device):
    model = load(device)
    table = torch.randn(COUNT, COUNT + 1, device=device)
    views = [table[:, 1], table.diagonal(), table[0, 0].expand(COUNT), table[1, 1:], table[2, 1:]._neg_view()]
    before = table.clone()
    for x, h in zip(views, reversed(views)):
        assert_exact(model(x, h), eager(x, h))
    assert_exact([table], [before])


def test_results_need_no_gradient(load, device):
    x, h = new_inputs(device)
    results = load(device)(x.requires_grad_(), h)
    assert not any(result.requires_grad for result in results)
    assert_exact(results, eager(x, h))


def test_inference_mode(load, device):
    with torch.inference_mode():
        assert_runs(load().to(device), device)


def test_pytorch_finds_the_operator_well_formed(load, device):
    (region,) = load(device).regions
    torch.library.opcheck(
        warp_runner.default, (list(new_inputs(device)), region.runtime_metadata, region.bundle)
    )


@pytest.mark.parametrize("mode", [nullcontext, torch._subclasses.FakeTensorMode], ids=["real", "fake"])
@pytest.mark.parametrize(
    ("shapes", "dtype", "message"),
    [
        ([8, 7], torch.float32, r"input 'h_in' is a float32\[8\], but was given a float32\[7\]"),
        ([(1, 8), 8], torch.float32, r"input 'x' is a float32\[8\], but was given a float32\[1, ?8\]"),
        ([8, 8], torch.int32, r"input 'x' is a float32\[8\], but was given a int32\[8\]"),
        ([8, 8], torch.complex64, r"(?i)but was given a complex"),
        ([8], torch.float32, r"but was given 1"),
    ],
)
def test_wrong_inputs_are_named(load, mode, shapes, dtype, message):
    (region,) = load().regions
    with mode() as fake, pytest.raises(RuntimeError, match=message):
        bundle = fake.from_tensor(region.bundle) if fake else region.bundle
        warp_runner([torch.zeros(shape, dtype=dtype) for shape in shapes], region.runtime_metadata, bundle)


def test_wrong_arguments_of_the_module(load):
    model, (x, h) = load(), new_inputs()
    for inputs, named in [([x], {}), ([x, h, h], {}), ([x], {"h": h}), ([x, h], {"x": x}), ([x], {"x": x})]:
        with pytest.raises(TypeError, match=r"takes \['x', 'h_in'\]"):
            model(*inputs, **named)


def test_bad_bundles_and_metadata_are_refused(load, device):
    model = load(device)
    assert_runs(model, device)
    bundle, metadata = model.regions[0].bundle, model.regions[0].runtime_metadata
    damaged = bundle.clone()
    damaged[100] ^= 1
    for bad_metadata, bad_bundle, message in [
        (metadata, damaged, "damaged"),
        (metadata, bundle[:-8], "cannot read"),
        (metadata, bundle[:0], "cannot read"),
        (metadata, bundle.float(), "contiguous uint8"),
        (metadata, bundle[::2], "strided"),
        (metadata.replace("[8]", "[9]"), bundle, "runtime_metadata"),
    ]:
        with pytest.raises(RuntimeError, match=message):
            warp_runner(new_inputs(device), bad_metadata, bad_bundle)
    assert_runs(model, device)


def test_eight_threads_make_10000_calls(load, device):
    model = load(device)

    def count_wrong(_):
        with torch.cuda.stream(torch.cuda.Stream()) if device == "cuda" else nullcontext():
            xs, hs = torch.randn(2, 1250, COUNT, device=device)
            results = [torch.stack(column).cpu() for column in zip(*map(model, xs, hs))]
            return sum(int((actual != expected).sum()) for actual, expected in zip(results, eager(xs, hs)))

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(count_wrong, range(8))) == [0] * 8
    assert leapp_cuda.torch.release() == 1
