"""For --keep-allocator: ports, weights, temporaries and state all share one block of PyTorch's pool."""

import torch


def main(run):
    h, gains = run.weights(64), run.weights(64)
    for _ in range(run.steps):
        x = run.inputs(x=run.tensor(64))
        h.mul_(0.5).add_(x * gains)
        run.outputs(y=torch.add(h, x) * gains)
