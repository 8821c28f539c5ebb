"""The region replays a graph that Warp captured, with an array that is made and freed inside it."""

import warp as wp


@wp.kernel
def add_sine(x: wp.array(dtype=float), total: wp.array(dtype=float)):
    i = wp.tid()
    total[i] = total[i] + wp.sin(x[i])


def main(run):
    wp.init()
    with wp.ScopedDevice(run.device):
        x, y = wp.zeros(64, dtype=float), wp.zeros(64, dtype=float)
        wp.launch(add_sine, 64, [x, y])
        with wp.ScopedCapture() as capture:
            temporary = wp.zeros(64, dtype=float)
            wp.launch(add_sine, 64, [x, temporary])
            wp.copy(y, x)
            wp.launch(add_sine, 64, [temporary, y])
            del temporary
        for _ in range(run.steps):
            x.assign(run.values(64))
            run.inputs(x=x)
            wp.capture_launch(capture.graph)
            run.outputs(y=y)
