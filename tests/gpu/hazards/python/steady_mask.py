"""`x[mask]` selects four elements in every traced call. Later it selects 65,536, which do not fit."""

import torch


def main(run):
    for step in range(run.steps):
        values = run.values(1 << 16, low=0)
        if not run.strays(step):
            values *= -1
            values[step + 7 :: 1 << 14] *= -1
        x = run.inputs(x=torch.from_numpy(values).to(run.device))
        run.outputs(y=x[x > 0][:4] * 2)
