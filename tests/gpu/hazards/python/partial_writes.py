"""Two writes each fill a part of one tensor, so the later one does not make the earlier one dead."""

import torch


def main(run):
    obs = torch.zeros(8, 7, device=run.device)
    for _ in range(run.steps):
        a, b = run.inputs(a=run.tensor(8, 3), b=run.tensor(8, 4))
        obs[:, :3] = a
        obs[:, 3:] = b
        run.outputs(y=obs * 2, extra=b * b)
