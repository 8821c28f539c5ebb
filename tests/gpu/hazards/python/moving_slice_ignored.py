"""The region reads the moving slice itself, not what its marker hands back."""

import torch


def main(run):
    for obs in run.tensor(run.steps, 45):
        run.inputs(obs=obs)
        run.outputs(y=torch.mul(obs, 3))
