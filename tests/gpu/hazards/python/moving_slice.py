"""`for obs in batch`: rows are 180 bytes, so only every fourth is aligned. The call also changes its row."""

import torch


def main(run):
    batch, gains = run.tensor(run.steps, 45), run.weights(45)
    expected = batch * 2
    for step, row in enumerate(batch):
        obs = run.inputs(obs=row)
        obs.mul_(2)
        run.outputs(y=obs * gains + obs)
        assert torch.equal(batch[: step + 1], expected[: step + 1])
