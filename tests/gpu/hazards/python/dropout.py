"""Dropout's random offset is a launch parameter that the host moves on with each call."""

import torch


def main(run):
    for _ in range(run.steps):
        x = run.inputs(x=run.tensor(64, 64))
        y = torch.nn.functional.dropout(x, 0.5)  # refused here
        run.outputs(y=y)
