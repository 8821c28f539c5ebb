"""`h = f(h, x)`: undeclared state that is in a new tensor after each call."""

import torch


def main(run):
    h = run.weights(64)
    for _ in range(run.steps):
        x = run.inputs(x=run.tensor(64))
        h = torch.add(x, h, alpha=0.9)
        run.outputs(y=h * x)
