"""Scripts written for NVIDIA's LEAPP, run as `nvidia_style.py NAME`. They know nothing of leapp_cuda."""

import sys

import leapp
import torch
from leapp import GraphConfigs, InputKindEnum, TensorSemantics, annotate

JOINTS = ["hip", "knee", "ankle", "toe"]


class Recurrent(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.cell, self.head = torch.nn.GRUCell(4, 8), torch.nn.Linear(8, 4)
        self.register_buffer("mean", torch.full((1, 4), 0.25))
        self.register_buffer("memory", torch.zeros(1, 8))

    def forward(self, obs):
        self.memory = self.cell(obs - self.mean, self.memory)
        return self.head(self.memory)


@annotate.method(export_with="jit")
def observe(q):
    obs = torch.sin(q) * 2
    return obs


def once_on_the_cpu():
    """Nothing names a device, nothing seeds the weights, and each node runs once."""
    policy = Recurrent().eval()
    leapp.start("graph")
    obs = annotate.input_tensors("policy", {"obs": observe(torch.randn(1, 4))})
    annotate.module("policy", policy)
    annotate.output_tensors("policy", {"action": policy(obs)}, export_with="onnx")
    leapp.stop()
    leapp.compile_graph()


class Robot:
    """As in Isaac Lab, each observation is computed from the simulator's buffers just before it is marked."""

    def __init__(self):
        self.raw, self.joints = torch.rand(1, 8, device="cuda"), torch.zeros(1, 8, device="cuda")
        self.action, self.gains = torch.zeros(1, 4, device="cuda"), torch.arange(8.0, device="cuda")[None]

    def observe(self):
        self.joints.copy_(self.raw * 2)
        q = TensorSemantics(
            "q", self.joints[:, :4], InputKindEnum.JOINT_POSITION, JOINTS, {"source": "robot"}
        )
        terms = [annotate.input_tensors("task", q) - 0.5]
        terms.append(annotate.input_tensors("task", {"gravity": self.raw[:, 4:].cos()}))
        terms.append(annotate.state_tensors("task", {"last_action": self.action}))
        self.done = (self.raw > 100).any(dim=1).long()
        return torch.cat(terms, dim=-1)

    def step(self, action):
        self.action = annotate.update_state("task", {"last_action": action.clone()})
        gains = TensorSemantics("kp", self.gains[:, [0, 2, 4, 6]], "kp", JOINTS)
        target = annotate.output_tensors("task", {"target": action * 0.5}, static_outputs=gains)
        self.raw += 0.1 * target.repeat(1, 2)
        return self.observe()


def in_a_simulator():
    robot, policy = Robot(), torch.nn.Linear(12, 4).cuda()
    leapp.start("graph", max_cached_io=5)
    obs = robot.observe()
    for _ in range(20):
        with torch.inference_mode():
            obs = robot.step(policy(obs))
    leapp.stop()
    leapp.compile_graph(graph_configs=GraphConfigs(frequency=50))


globals()[sys.argv[1]]()
