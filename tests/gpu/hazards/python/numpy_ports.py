"""The ports are NumPy arrays, and the region uploads and downloads them. It also logs a value."""

import torch

from leapp_cuda import annotate


def main(run):
    gains = run.weights(64)
    for _ in range(run.steps):
        x = run.inputs(x=run.values(64))
        y = torch.from_numpy(x).to(run.device) * gains
        with annotate.logging():
            print(y[3].item())
        run.outputs(y=y.cpu().numpy())
