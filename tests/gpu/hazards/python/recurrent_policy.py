"""The action needs only the old state. Pruning to it must still keep the work that makes the next one."""

import torch

from hazard import REGION
from leapp_cuda import annotate


def main(run):
    h, actor, memory, critic = (
        run.weights(4, 32),
        run.weights(32, 32),
        run.weights(32, 32),
        run.weights(32, 8),
    )
    for _ in range(run.steps):
        obs = run.inputs(obs=run.tensor(4, 32))
        h = annotate.state_tensors(REGION, {"h": h})
        action, value = (obs + h) @ actor, h @ critic
        h = annotate.update_state(REGION, {"h": torch.tanh(obs + h @ memory)})
        run.outputs(action=action, value=value)
