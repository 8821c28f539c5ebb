"""Two inputs overlap in one storage. The call writes through one, then reads through the other."""

import torch


def main(run):
    for _ in range(run.steps):
        storage = run.tensor(8, 12)
        left, right = run.inputs(left=storage[:, :8], right=storage[:, 4:])
        left.mul_(3)
        run.outputs(y=torch.add(left, right))
