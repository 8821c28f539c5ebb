"""A Warp accumulator is zeroed and then added into, with PyTorch work between the launches."""

import torch
import warp as wp


@wp.kernel
def add_rows(x: wp.array2d(dtype=float), total: wp.array(dtype=int)):
    row, column = wp.tid()
    wp.atomic_add(total, column, int(1000.0 * x[row, column]))


def main(run):
    wp.init()
    # Warp's stream is a blocking one, so it is ordered with PyTorch's default stream.
    total = wp.zeros(32, dtype=int, device=run.device)
    for _ in range(run.steps):
        x = run.inputs(x=run.tensor(8, 32))
        total.zero_()
        wp.launch(add_rows, x.shape, [wp.from_torch(x), total], device=run.device)
        shifted = x + wp.to_torch(total) / 1000
        wp.launch(add_rows, x.shape, [wp.from_torch(shifted), total], device=run.device)
        run.outputs(y=wp.to_torch(total).to(torch.float32))
