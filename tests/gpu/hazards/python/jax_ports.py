"""JAX arrays as ports and as state."""

import jax

from hazard import REGION
from leapp_cuda import annotate


@jax.jit
def step(h, x):
    h = jax.numpy.tanh(h + x)
    return h, h * x


def main(run):
    h = jax.numpy.ones((8, 16), "float32")
    for _ in range(run.steps):
        x = run.inputs(x=jax.device_put(run.values(8, 16)))
        h, y = step(annotate.state_tensors(REGION, {"h": h}), x)
        annotate.update_state(REGION, {"h": h})
        run.outputs(y=y)
