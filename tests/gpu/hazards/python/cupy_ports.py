"""CuPy arrays as ports, with negative strides among them."""

import cupy


def main(run):
    for _ in range(run.steps):
        a, b = cupy.asarray(run.values(8, 16)), cupy.asarray(run.values(16, 8))
        backwards, transposed = run.inputs(backwards=a[::-1, ::-1], transposed=b.T)
        run.outputs(y=(backwards * transposed)[:, ::-2])
