"""Programs with behaviour that no traced call shows in its results.

`latent.py NAME` makes 40 marked calls. `latent.py NAME MODEL` runs the model beside eager on later inputs.
A builder returns a function of one tensor of shape [16, 32]. Traced values stay below 50, and later ones go
far beyond.
"""

import itertools
import math
import sys

import torch

from leapp_cuda import InferenceManager, annotate


def state_made_by_first_call():
    age = []

    def step(x):
        if not age:
            age.append(torch.arange(32.0, device="cuda"))
        return torch.where(x.abs() > 50, age[0].add_(1), x)

    return step


def generator_made_by_first_call():
    """cuRAND sets up its state on the GPU when the first call draws."""
    import cupy

    cupy.random.seed(1)

    def step(x):
        noise = cupy.random.standard_normal((16, 16, 32), dtype="float32")
        return x + torch.as_tensor(noise, device="cuda").sum(0)

    return step


def keeps_first_input():
    """The first input is all zeros, like the new memory that it is copied to."""
    first = []

    def step(x):
        if not first:
            first.append(x.clone())
        return x - first[0]

    return step


def output_edited_on_the_host():
    return lambda x: (x * 2).cpu().numpy().clip(-100, 100)


def host_branches_on_an_output():
    count = torch.zeros(1, device="cuda")

    def step(x):
        y = (x * 2).cpu().numpy()
        count.fill_(2 if abs(y).max() > 100 else 1)
        return y

    return step


def vendor_kernel_adds_zeros():
    memory = torch.randn(32, 32, device="cuda")

    def step(x):
        memory.addmm_((x.abs() - 50).relu().t(), x, alpha=1e-6)
        return x @ memory.tanh()

    return step


def gain_hidden_by_tolerance():
    rows = torch.arange(16, device="cuda") % 4
    push = torch.randn(32, device="cuda")
    calls = itertools.count()

    def step(x):
        total = torch.zeros(4, 32, device="cuda").index_add_(0, rows, x.clamp(-5, 5))
        return torch.add(total, push, alpha=math.cos(next(calls) / 1000))

    return step


def gain_of_a_vendors_kernel():
    weights, bias = torch.randn(32, 32, device="cuda"), torch.randn(16, 32, device="cuda")
    calls = itertools.count()
    return lambda x: torch.addmm(bias, (x.abs() - 50).relu(), weights, alpha=math.cos(next(calls) / 1000))


def schedule_behind_an_embedding():
    table = torch.nn.EmbeddingBag(8, 32, device="cuda")
    optimiser = torch.optim.SGD(table.parameters(), lr=1e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 10_000)
    rows = torch.arange(16, device="cuda") % 8

    def step(x):
        optimiser.zero_grad()
        loss = (table.weight.index_select(0, rows) - x).square().mean()
        loss.backward()
        optimiser.step()
        schedule.step()
        return loss.detach()

    return step


def argument_changes_at_call_20():
    calls = itertools.count()
    return lambda x: x * (2.0 if next(calls) >= 20 else 3.0)


def scaled_gradients():
    """GradScaler's kernels are given stale pointers to the heap, which change from call to call."""
    layer = torch.nn.Linear(32, 8, device="cuda")
    optimiser = torch.optim.SGD(layer.parameters(), lr=1e-3, fused=True)
    scaler = torch.amp.GradScaler(init_scale=4.0)

    def step(x):
        optimiser.zero_grad()
        with torch.autocast("cuda", torch.float16):
            loss = layer(x.tanh()).float().square().mean()
        scaler.scale(loss).backward()
        scaler.step(optimiser)
        scaler.update()
        return loss.detach()

    return step


def main(name, model=None):
    torch.manual_seed(0)
    function = globals()[name]()
    if model is None:
        for call in range(40):
            x = torch.randn(16, 32, device="cuda") * (0 if name == "keeps_first_input" and call == 0 else 1)
            x = annotate.input_tensors("step", {"x": x})
            annotate.output_tensors("step", {"y": function(x)})
        return
    manager = InferenceManager(model)
    for call in range(100):
        x = torch.randn(16, 32, device="cuda") * (1000 if call % 2 else 1)
        got, want = manager({"x": x})["y"].cpu(), torch.as_tensor(function(x)).cpu()
        if not torch.equal(got, want):
            sys.exit(f"wrong from call {call}")


if __name__ == "__main__":
    main(*sys.argv[1:])
