"""Programs that loop or branch on the GPU's values: `python looping.py NAME [STEPS [SEED]]`.

A builder returns a function from one array to another, and a function that puts a NumPy array on the GPU.
"""

import sys

import numpy as np

from leapp_cuda import annotate

COUNT = 64


def warp_solver(captured):
    """Shrinks its input until every element is small, in larger steps while the first is large."""
    import warp as wp

    @wp.kernel
    def test(values: wp.array[float], limit: float, flag: wp.array[int]):
        if wp.abs(values[wp.tid()]) > limit:
            flag[0] = 1

    @wp.kernel
    def scale(values: wp.array[float], factor: float):
        values[wp.tid()] = values[wp.tid()] * factor

    values, unsolved, large = wp.zeros(COUNT), wp.zeros(1, dtype=int), wp.zeros(1, dtype=int)

    def update(flag, limit, count):
        flag.zero_()
        wp.launch(test, count, [values, limit, flag])

    def trip():
        update(large, 1.0, 1)
        wp.capture_if(
            large,
            lambda: wp.launch(scale, COUNT, [values, 0.3]),
            lambda: wp.launch(scale, COUNT, [values, 0.8]),
        )
        update(unsolved, 0.1, COUNT)

    def solve():
        update(unsolved, 0.1, COUNT)
        wp.capture_while(unsolved, trip)

    solve()
    if captured:
        with wp.ScopedCapture() as capture:
            solve()

    def call(x):
        wp.copy(values, x)
        wp.capture_launch(capture.graph) if captured else solve()
        return values

    return call, wp.array


def torch_marked():
    import torch

    def call(x):
        y = x.clone()
        while annotate.loop(y.abs().max() > 0.1):
            with annotate.branch(y[0].abs() > 1) as large:
                y.copy_(0.3 * y if large else 0.7 * y + 0.1 * y.sin())
        return y

    return call, lambda x: torch.from_numpy(x).cuda()


def torch_unrolled():
    """The host counts the trips, so the call repeats its kernels with other arguments."""
    import torch

    torch.manual_seed(0)
    weights = (torch.randn(COUNT, COUNT) / COUNT).cuda()

    def call(x):
        y = x
        for trip in range(300):
            y = (weights @ y).sin() + x * (1 + trip / 100) + 0.9 * y
        return y

    return call, lambda x: torch.from_numpy(x).cuda()


def jax_program(function):
    import jax

    return jax.jit(function), lambda x: jax.numpy.asarray(x).block_until_ready()


def jax_while():
    """XLA downloads the condition after each trip."""
    import jax
    import jax.numpy as jnp

    return jax_program(
        lambda x: jax.lax.while_loop(
            lambda v: jnp.abs(v).max() > 0.1, lambda v: 0.7 * v + 0.1 * jnp.sin(v), x
        )
    )


def jax_scan():
    """XLA launches one graph for each step of the scan, and updates the graph in between."""
    import equinox
    import jax

    cell = equinox.nn.GRUCell(8, 32, key=jax.random.key(0))
    return jax_program(
        lambda x: jax.lax.scan(lambda h, row: (cell(row, h), None), jax.numpy.zeros(32), x.reshape(-1, 8))[0]
    )


def warp_contacts():
    """Appends to a list with an integer atomic, and adds the list to undeclared state with float atomics."""
    import warp as wp

    @wp.kernel
    def collide(x: wp.array[float], length: wp.array[int], contacts: wp.array[float]):
        depth = wp.sin(x[wp.tid() % COUNT] + float(wp.tid()))
        if depth > 0.0:
            contacts[wp.atomic_add(length, 0, 1)] = 100.0 * (depth - 0.63)

    @wp.kernel
    def push(length: wp.array[int], contacts: wp.array[float], velocity: wp.array[float]):
        if wp.tid() < length[0]:
            for axis in range(3):
                wp.atomic_add(velocity, axis, contacts[wp.tid()] * float(axis + 1))

    pairs = 1 << 16
    length, contacts, velocity = wp.zeros(1, dtype=int), wp.zeros(pairs), wp.zeros(3)

    def call(x):
        length.zero_()
        wp.launch(collide, pairs, [x, length, contacts])
        wp.launch(push, pairs, [length, contacts, velocity])
        return velocity

    return call, wp.array


PROGRAMS = {
    "warp_host": lambda: warp_solver(captured=False),
    "warp_graph": lambda: warp_solver(captured=True),
    **{each.__name__: each for each in (torch_marked, torch_unrolled, jax_while, jax_scan, warp_contacts)},
}


def main(name, steps=40, seed=0):
    random = np.random.default_rng(int(seed))
    function, to_gpu = PROGRAMS[name]()
    for _ in range(int(steps)):
        x = to_gpu((random.normal(size=COUNT) * random.uniform(1, 50)).astype(np.float32))
        annotate.output_tensors("step", {"y": function(annotate.input_tensors("step", {"x": x}))})


if __name__ == "__main__":
    main(*sys.argv[1:])
