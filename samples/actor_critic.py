"""A PyTorch actor-critic, marked for leapp:

    leapp trace -- python actor_critic.py | leapp prune --keep action | leapp export-onnx -o actor.onnx

Only training needs the critic. Pruning its output, `value`, removes its kernels and its weights.
"""

from __future__ import annotations

import torch
from history import History, parse_options
from torch import nn

from leapp_cuda import annotate

ROBOTS, OBSERVATIONS, ACTIONS = 4, 48, 12


def perceptron(*widths: int) -> nn.Sequential:
    layers = []
    for inputs, outputs in zip(widths, widths[1:]):
        layers += [nn.Linear(inputs, outputs), nn.ELU()]
    return nn.Sequential(*layers[:-1]).cuda()


def main() -> None:
    options = parse_options(__doc__)
    torch.set_grad_enabled(False)
    torch.manual_seed(0)  # a real program would load a checkpoint
    actor = perceptron(OBSERVATIONS, 256, 128, ACTIONS)
    critic = perceptron(OBSERVATIONS, 512, 256, 1)
    mean, deviation = torch.randn(OBSERVATIONS).cuda(), torch.rand(OBSERVATIONS).cuda() + 0.5

    sensors = torch.Generator().manual_seed(options.seed)
    history = History(options.save)
    for _ in range(options.steps):
        obs = torch.randn(ROBOTS, OBSERVATIONS, generator=sensors).cuda()

        obs = annotate.input_tensors("policy", {"obs": obs})
        normalised = ((obs - mean) / deviation).clamp(-5, 5)
        action = actor(normalised).tanh()
        value = critic(normalised)
        annotate.output_tensors("policy", {"action": action, "value": value})

        history.add(obs=obs, action=action, value=value)
    history.save()
    print(f"mean value after {options.steps} steps: {value.mean().item():g}")


if __name__ == "__main__":
    main()
