"""An in-place clamp that changes nothing while tracing. Pruning `extra` must keep it."""

import torch


def main(run):
    for _ in range(run.steps):
        x = run.inputs(x=run.tensor(256, high=3 if run.unseen else 1))
        doubled = x * 2
        torch.clamp_(doubled, -4, 4)
        run.outputs(y=doubled + x, extra=x * x)
