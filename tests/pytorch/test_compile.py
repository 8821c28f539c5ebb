"""torch.compile, with no graph break."""

import pytest
import torch
from accumulator import Wrapped, assert_runs, eager_wrapped
from torch._dynamo.testing import CompileCounter
from torch._dynamo.utils import counters


@pytest.fixture(autouse=True)
def nothing_compiled():
    torch.compiler.reset()
    counters.clear()


def test_compile(load, device):
    # Inductor takes most of a minute to build its first C++ kernel, so on the CPU it is given none.
    assert_runs(torch.compile(load(device), fullgraph=True), device)
    backend = "aot_eager" if device == "cpu" else "inductor"
    compiled = torch.compile(Wrapped(load(device)), backend=backend, fullgraph=True)
    assert_runs(compiled, device, reference=eager_wrapped)
    assert_runs(lambda x, h: compiled(x.requires_grad_(), h), device, reference=eager_wrapped)


def test_code_is_shared_only_between_equal_models(load):
    """With reduce-overhead that code replays a CUDA graph, which holds the model."""
    counter = CompileCounter()
    for gain, compilations in [(2, 1), (2, 1), (-2, 2)]:
        assert_runs(torch.compile(load(gain=gain), backend=counter, fullgraph=True), gain=gain)
        assert counter.frame_count == compilations


@pytest.mark.gpu
def test_reduce_overhead(load):
    module = Wrapped(load("cuda"))
    compiled = torch.compile(module, mode="reduce-overhead", fullgraph=True)
    for gain in (2, -2):
        module.model.load_state_dict(load("cuda", gain).state_dict())
        assert_runs(compiled, "cuda", gain, eager_wrapped)  # warms up, records and replays
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
            assert_runs(compiled, "cuda", gain, eager_wrapped)
        assert "leapp::warp_runner" not in {event.name for event in profile.events()}
    assert not counters["inductor"]["cudagraph_skips"]


@pytest.mark.gpu
def test_reduce_overhead_with_the_module_on_the_cpu(load):
    compiled = torch.compile(Wrapped(load()), mode="reduce-overhead", fullgraph=True)
    for _ in range(2):
        assert_runs(compiled, "cuda", reference=eager_wrapped)
