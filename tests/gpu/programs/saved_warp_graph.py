"""`saved_warp_graph.py save` writes step.wrp with Warp alone, and `load` runs that file between markers."""

import sys

import numpy as np
import warp as wp

from leapp_cuda import annotate

COUNT = 64


def save():
    @wp.kernel
    def weigh(x: wp.array(dtype=float), weights: wp.array(dtype=float), y: wp.array(dtype=float)):
        i = wp.tid()
        y[i] = wp.max(x[i], 0.0) * weights[i]

    x, hidden, y = (wp.zeros(COUNT, dtype=float) for _ in range(3))
    weights = wp.array(np.arange(COUNT), dtype=float)
    with wp.ScopedCapture(apic=True) as capture:
        wp.launch(weigh, COUNT, [x, weights, hidden])
        wp.launch(weigh, COUNT, [hidden, weights, y])
    wp.capture_save(capture.graph, "step", inputs={"x": x}, outputs={"y": y})


def load():
    wp.init()
    graph = wp.capture_load("step.wrp")
    y = wp.zeros(COUNT, dtype=float)
    for values in np.random.default_rng(0).normal(size=(10, COUNT)):
        x = annotate.input_tensors("step", {"x": wp.array(values, dtype=float)})
        graph.set_param("x", x)
        wp.capture_launch(graph)
        graph.get_param("y", y)
        annotate.output_tensors("step", {"y": y})


{"save": save, "load": load}[sys.argv[1]]()
