"""`torch.rand` in the region."""

import torch


def main(run):
    for _ in range(run.steps):
        x = run.inputs(x=run.tensor(64))
        noise = torch.rand(64, device=run.device)  # refused here
        run.outputs(y=x + noise)
