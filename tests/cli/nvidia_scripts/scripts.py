"""Scripts in the style of NVIDIA's LEAPP, run as `scripts.py NAME [ARGUMENT...]`."""

import os
import sys

import leapp
import numpy as np
import warp as wp
from leapp import GraphConfigs, InputKindEnum, OutputKindEnum, TemporalAxis, annotate
from leapp.utils.tensor_description import TensorSemantics

X = np.arange(1, 9, dtype=np.float32)
JOINTS = [f"joint{index}" for index in range(8)]


def scale(x, factor):
    y = wp.array()
    wp.launch("scale", x, y, factor)
    return y


def add(a, b):
    y = wp.array()
    wp.launch("add", a, b, y)
    return y


def finish(**options):
    leapp.stop()
    leapp.compile_graph(visualize=False, **options)


def once():
    """It rebinds `x`, so a plain loop around the two nodes would look like feedback."""
    x, bias = wp.array(X), wp.array(float(os.environ.get("BIAS", "0.5")))
    leapp.start(name="graph", save_path="out", verbose=True, max_cached_io=2)
    x = annotate.input_tensors("first", {"x": x})
    with annotate.warp_op("first", device="cuda"):
        x = scale(x, 2.0)
    annotate.output_tensors("first", {"features": x}, export_with="jit")
    x = annotate.input_tensors("second", {"features": annotate.mirror_leapp_tags(x, wp.clone(x))})
    x = add(x, annotate.register_buffer("second", {"bias": bias}))
    annotate.output_tensors("second", {"y": x}, export_with="onnx", backend_params={"opset_version": 18})
    leapp.stop()
    leapp.compile_graph()
    leapp.InferenceManager("out/graph/graph.yaml")


def same_inputs(calls):
    x = wp.array(0.0)
    leapp.start("graph")
    for _ in range(int(calls)):
        given = annotate.input_tensors("node", {"": {"x": x, "label": "text"}})
        annotate.output_tensors("node", {"y": scale(given["x"], 3.0)})
    finish()


def feedback():
    leapp.start("graph")
    memory = wp.array(1.0)
    for step in range(2):
        x, last = annotate.input_tensors("policy", {"x": wp.array(X + step), "last": memory})
        action = annotate.output_tensors("policy", {"action": add(x, last)})
        action = annotate.input_tensors("filter", {"action": action})
        memory = annotate.output_tensors("filter", {"memory": scale(action, 0.5)})
    finish()


def own_feedback():
    leapp.start("graph")
    y = wp.array(X)
    for _ in range(3):
        y = annotate.output_tensors("node", {"y": scale(annotate.input_tensors("node", {"last": y}), 2.0)})
    finish()


def state_once():
    leapp.start("graph")
    x = annotate.input_tensors("node", {"x": wp.array(X)})
    h = annotate.state_tensors("node", {"h": wp.array(1.0)})
    h = annotate.update_state("node", {"h": add(h, x)})
    annotate.output_tensors("node", {"y": scale(h, 2.0)})
    finish()


class Recurrent:
    def __init__(self):
        self.mean, self.h = wp.array(0.25), wp.array(1.0)

    def named_buffers(self):
        return [("norm.mean", self.mean), ("cell.h", self.h)]

    def __call__(self, x):
        self.h = add(self.h, add(x, self.mean))
        return scale(self.h, 2.0)


def module():
    model, x = Recurrent(), wp.array(X)
    leapp.start("graph")
    given = annotate.input_tensors("node", {"x": x})
    annotate.module("node", model)
    annotate.output_tensors("node", {"y": model(given)})
    finish()


class Stages:
    @annotate.method(export_with="jit")
    def observe(self, position, *more, gain=2.0):
        scaled = scale(position, gain)
        return scaled, add(position, more[0])

    @annotate.method(node_name="act", export_with="onnx")
    def forward(self, features):
        return scale(features, -1.0)


def methods():
    stages, position, offset = Stages(), wp.array(X), wp.array(1.0)
    stages.forward(position)  # before `start`, so it is no call
    leapp.start("graph")
    scaled, _ = stages.observe(position, offset, gain=4.0)
    stages.forward(features=scaled)
    finish()


class Simulator:
    """As in Isaac Lab, a property is computed when it is read, and marked right after that."""

    def __init__(self):
        self.raw, self.pose = wp.array(X), wp.array(floats=16)
        self.velocity, self.action, self.gains = wp.array(), wp.array(0.0), wp.array(40.0)

    def position(self):
        view = wp.array(base=self.pose, offset=8)
        wp.launch("scale", self.raw, view, 0.5)
        link = {"link": {"entity": "robot", "ids": (1, 2)}, "tiny": 1e-7, "on": True, "word": "no"}
        return annotate.input_tensors(
            "task", TensorSemantics("q", view, InputKindEnum.JOINT_POSITION, JOINTS, link)
        )

    def observe(self, leak):
        command = annotate.input_tensors("task", {"command": wp.array(2.0)})
        position = self.position()
        wp.launch("scale", self.raw, self.velocity, 0.25)
        velocity = annotate.input_tensors(
            "task", [TensorSemantics("v", self.velocity, "custom", [TemporalAxis(20)])]
        )
        last = annotate.state_tensors("task", {"last_action": self.action})
        self.done = scale(self.raw, 9.0)
        return add(add(add(position, velocity), last), self.raw if leak == "leak" else command)

    def step(self, action, leak):
        self.action = annotate.update_state("task", {"last_action": wp.clone(action)})
        target = TensorSemantics("target", scale(action, 2.0), OutputKindEnum.JOINT_POSITION, [JOINTS[:3]])
        gains = TensorSemantics(name="kp", ref=self.gains, kind="kp", element_names=JOINTS)
        annotate.output_tensors("task", [target], static_outputs=[gains], export_with="onnx-dynamo")
        for _ in range(2):
            wp.launch("accumulate", scale(self.position(), 0.01), self.raw)
        return self.observe(leak)


def simulator(steps="5", leak=""):
    env = Simulator()
    leapp.start("graph", max_cached_io=5)
    obs = env.observe(leak)
    for _ in range(int(steps)):
        obs = env.step(scale(obs, 0.5), leak)
    finish(validate=True, graph_configs=GraphConfigs(frequency=50, extra={"runtime": "lab"}))


def unmarked_counter():
    """The work that advances the count reads no port, and no output of the same call depends on it."""
    count, one = wp.array(0.0), wp.array(1.0)
    leapp.start("graph")
    for step in range(5):
        y = add(annotate.input_tensors("node", {"x": wp.array(X * step)}), count)
        count = add(count, one)
        annotate.output_tensors("node", {"y": y})
    finish()


def interleaved():
    a, b = wp.array(X), wp.array(-X)
    leapp.start("graph")
    one, two = annotate.input_tensors("one", {"a": a}), annotate.input_tensors("two", {"b": b})
    one, two = scale(one, 2.0), scale(two, 3.0)
    annotate.output_tensors("one", {"a": one})
    annotate.output_tensors("two", {"b": two})
    finish()


def on_host(where, *left_out):
    leapp.start("graph", non_traced=list(left_out))
    x = annotate.input_tensors("host", {"x": X if where == "input" else wp.array(X)})
    y = wp.array(np.clip(x, -100, 100)) if where == "input" else wp.array(np.sin(x.numpy()))
    annotate.output_tensors("host", {"y": y.numpy() if where == "output" else y})
    annotate.output_tensors("gpu", {"z": scale(annotate.input_tensors("gpu", {"y": y}), 2.0)})
    finish()


def with_pytorch(device=None):
    import torch

    weights = torch.rand()
    leapp.start("graph")
    x = annotate.input_tensors("node", {"x": torch.rand(device)})
    annotate.output_tensors("node", {"y": add(x, weights)})
    finish()


def asserts_its_result():
    leapp.start("graph")
    y = scale(annotate.input_tensors("node", {"x": wp.array(X)}), 2.0)
    assert y.numpy()[0] == 2
    annotate.output_tensors("node", {"y": y})
    finish()


def stops_in_finally(outcome):
    x = wp.array(X)
    leapp.start("graph")
    try:
        annotate.output_tensors("node", {"y": scale(annotate.input_tensors("node", {"x": x}), 2.0)})
        assert outcome == "succeeds"
    finally:
        leapp.stop()
    leapp.compile_graph()


def two_graphs():
    for name in "ab":
        leapp.start(name)
        annotate.output_tensors(name, {"y": scale(annotate.input_tensors(name, {"x": wp.array(X)}), 2.0)})
        leapp.stop()


def no_node():
    leapp.start("graph")
    finish()


def no_input():
    leapp.start("graph")
    annotate.output_tensors("node", {"y": wp.array(X)})


def late_update():
    leapp.start("graph")
    x = annotate.input_tensors("node", {"x": wp.array(X)})
    h = add(annotate.state_tensors("node", {"h": wp.array(1.0)}), x)
    annotate.output_tensors("node", {"y": scale(h, 2.0)})
    annotate.update_state("node", {"h": h})
    finish()


def earlier_export():
    leapp.InferenceManager("old.yaml")


def private_module():
    import leapp.backends  # noqa: F401


def private_marker():
    annotate.get_nodes()


def bad_extra(key):
    leapp.start("graph")
    annotate.input_tensors("node", TensorSemantics("x", wp.array(X), extra={key: object()}))


globals()[sys.argv[1]](*sys.argv[2:])
