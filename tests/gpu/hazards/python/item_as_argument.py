"""A downloaded value becomes a kernel's argument."""

import torch


def main(run):
    for _ in range(run.steps):
        x = run.inputs(x=run.tensor(64))
        y = x / torch.max(x).item()  # refused here
        run.outputs(y=y)
