"""The program profiles itself, through CUPTI."""

import torch


def main(run):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]):
        for _ in range(run.steps):
            run.outputs(y=run.inputs(x=run.tensor(64)) * 2)
