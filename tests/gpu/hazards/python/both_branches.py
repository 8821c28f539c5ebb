"""The host branches on a download, and takes both branches while tracing."""

import torch


def main(run):
    for step in range(run.steps):
        x = run.inputs(x=run.tensor(64) + (1 if step % 2 else -1))
        positive = bool(x.sum() > 0)  # refused here
        run.outputs(y=x * x if positive else torch.add(x, x))
