"""Ports that are a slice, some columns, transposed, and channels-last."""

import torch


def main(run):
    for _ in range(run.steps):
        part, positions, transposed, image = run.inputs(
            part=run.tensor(16)[5:10],
            positions=run.tensor(4, 8, 7)[..., 0:3],
            transposed=run.tensor(3, 32).T,
            image=run.tensor(2, 3, 4, 5).to(memory_format=torch.channels_last),
        )
        moved = positions.reshape(32, 3) + transposed
        run.outputs(moved=moved.T, columns=moved[:, 1:], image_out=image * part)
