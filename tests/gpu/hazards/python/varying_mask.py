"""`x[x > 0]` has another size in each call."""

import torch


def main(run):
    for step in range(run.steps):
        x = run.inputs(x=run.tensor(1 << 16, high=1 + step))
        run.outputs(y=torch.sum(x[x > 0]))
