"""A diffusion policy, which turns noise into a plan of actions in ten steps that each add fresh noise:

    leapp trace -- python diffusion_policy.py | leapp export-onnx -o policy.onnx

PyTorch's generator becomes the state port `rng`, and the Python number `temperature` becomes an input.
"""

from __future__ import annotations

import torch
from history import History, parse_options
from torch import nn

from leapp_cuda import annotate

ROBOTS, OBSERVATIONS, HORIZON, ACTIONS, LEVELS = 4, 48, 8, 12, 10


class DiffusionPolicy(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        plan = HORIZON * ACTIONS
        self.level = nn.Parameter(torch.randn(LEVELS, 256))
        self.encode = nn.Linear(OBSERVATIONS + plan, 256)
        self.predict = nn.Sequential(nn.Mish(), nn.Linear(256, 256), nn.Mish(), nn.Linear(256, plan))
        self.betas: list[float] = torch.linspace(0.01, 0.4, LEVELS).tolist()
        self.signals: list[float] = (1 - torch.tensor(self.betas)).cumprod(0).tolist()

    def forward(self, obs: torch.Tensor, temperature: float) -> torch.Tensor:
        plan = temperature * torch.randn(len(obs), HORIZON * ACTIONS, device=obs.device)
        for level in reversed(range(LEVELS)):
            beta = self.betas[level]
            noise = self.predict(self.encode(torch.cat([obs, plan], 1)) + self.level[level])
            plan = (plan - beta / (1 - self.signals[level]) ** 0.5 * noise) / (1 - beta) ** 0.5
            if level > 0:
                plan = plan + beta**0.5 * torch.randn_like(plan)
        return plan.view(-1, HORIZON, ACTIONS).clamp(-1, 1)


def main() -> None:
    options = parse_options(__doc__)
    torch.set_grad_enabled(False)
    torch.manual_seed(0)  # a real program would load a checkpoint
    policy = DiffusionPolicy().cuda()

    sensors = torch.Generator().manual_seed(options.seed)
    history = History(options.save)
    for _ in range(options.steps):
        obs = torch.randn(ROBOTS, OBSERVATIONS, generator=sensors).cuda()
        # leapp finds the arguments that carry a number by its values, so it must vary while it is traced.
        temperature = 0.5 + torch.rand((), generator=sensors).item()

        annotate.input_tensors("policy", {"obs": obs, "temperature": temperature})
        actions = policy(obs, temperature)
        annotate.output_tensors("policy", {"actions": actions})

        history.add(obs=obs, temperature=torch.tensor(temperature, dtype=torch.float64), actions=actions)
    history.save()
    print(f"mean action after {options.steps} steps: {actions.mean().item():g}")


if __name__ == "__main__":
    main()
