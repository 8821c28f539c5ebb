"""The first call keeps a copy of its input, which all later calls read."""

import torch


def main(run):
    reference = None
    for _ in range(run.steps):
        obs = run.inputs(obs=run.tensor(64))
        if reference is None:
            reference = obs.clone()
        y = torch.sub(obs, reference)  # refused here
        run.outputs(y=y)
