"""The region's last line branches on a download, and never takes the branch while tracing."""

import torch


def main(run):
    for step in range(run.steps):
        x = run.inputs(x=run.tensor(64, low=-1 if run.strays(step) else 0))
        y = torch.sqrt(x)
        if y.isnan().any():
            y.zero_()
        run.outputs(y=y)
