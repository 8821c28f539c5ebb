"""A controller for planar arms in three regions, marked for leapp:

    leapp trace -- python controller.py | leapp prune --keep drive/torque |
        leapp export-onnx -o controller.onnx --yaml controller.yaml

`observe` uses Warp's kinematics, `policy` is a recurrent PyTorch network, and `drive` is a Warp kernel. No
edge is declared: leapp follows the tensors, through a slice and through the copy that feeds the targets back.
"""

import torch
import warp as wp
from history import History, parse_options
from torch import nn

from leapp_cuda import annotate

ARMS, HIDDEN = 16, 64
JOINTS = ["base", "shoulder", "elbow", "wrist"]
OBSERVATIONS = 2 * len(JOINTS) + 2


@wp.kernel
def reach(q: wp.array2d[float], tip: wp.array[wp.vec2]) -> None:
    arm = wp.tid()
    angle = float(0.0)  # a bare literal would be a constant in Warp
    position = wp.vec2()
    for joint in range(q.shape[1]):
        angle += q[arm, joint]
        position += 0.25 * wp.vec2(wp.cos(angle), wp.sin(angle))
    tip[arm] = position


@wp.kernel
def servo(
    action: wp.array2d[float], q: wp.array2d[float], target: wp.array2d[float], torque: wp.array2d[float]
) -> None:
    arm, joint = wp.tid()
    wanted = wp.clamp(2.0 * action[arm, joint], -1.5, 1.5)
    target[arm, joint] = wanted
    torque[arm, joint] = 20.0 * (wanted - q[arm, joint])


def observe(q: torch.Tensor, last_target: torch.Tensor) -> torch.Tensor:
    annotate.input_tensors("observe", {"q": q}, kind="state/joint/position", element_names={"q": JOINTS})
    annotate.input_tensors("observe", {"last_target": last_target})
    tip = q.new_empty(ARMS, 2)
    wp.launch(reach, ARMS, [wp.from_torch(q)], [wp.from_torch(tip, dtype=wp.vec2)])
    obs = torch.cat([q, last_target, tip], dim=1)
    annotate.output_tensors("observe", {"obs": obs})
    return obs


class Policy:
    def __init__(self) -> None:
        torch.manual_seed(0)  # a real program would load a checkpoint
        self.sense = nn.Linear(OBSERVATIONS, HIDDEN).cuda()
        self.recall = nn.Linear(HIDDEN, HIDDEN).cuda()
        self.act = nn.Linear(HIDDEN, len(JOINTS)).cuda()
        self.memory = torch.zeros(ARMS, HIDDEN).cuda()

    def step(self, obs: torch.Tensor) -> torch.Tensor:
        annotate.input_tensors("policy", {"obs": obs})
        annotate.state_tensors("policy", {"memory": self.memory})
        self.memory = (self.sense(obs) + self.recall(self.memory)).tanh()
        action: torch.Tensor = self.act(self.memory)
        annotate.update_state("policy", {"memory": self.memory})
        annotate.output_tensors("policy", {"action": action})
        return action


def drive(action: torch.Tensor, q: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    annotate.input_tensors("drive", {"action": action, "q": q})
    target, torque = torch.empty_like(action), torch.empty_like(action)
    wp.launch(servo, (ARMS, len(JOINTS)), [wp.from_torch(each) for each in (action, q, target, torque)])
    annotate.output_tensors(
        "drive",
        {"target": target, "torque": torque},
        kind={"torque": "target/joint/effort"},
        element_names={"torque": JOINTS},
    )
    return target, torque


def main() -> None:
    options = parse_options(__doc__)
    torch.set_grad_enabled(False)
    wp.init()
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream), wp.ScopedStream(wp.stream_from_torch(stream)):
        policy = Policy()
        last_target = torch.full((ARMS, len(JOINTS)), 0.25).cuda()
        encoders = torch.Generator().manual_seed(options.seed)
        history = History(options.save)
        for _ in range(options.steps):
            q = torch.randn(ARMS, len(JOINTS), generator=encoders).cuda()
            obs = observe(q, last_target)
            target, torque = drive(policy.step(obs), obs[:, : len(JOINTS)])
            last_target.copy_(target)
            history.add(q=q, torque=torque)
        history.save()
        print(f"largest torque after {options.steps} steps: {torque.abs().max().item():g}")


if __name__ == "__main__":
    main()
