"""Policies with nothing of leapp's in them. Usage: unmarked.py KIND SEED STEPS

Each takes float32[4,45] and gives float32[4,12]. The values of every step go to obs.npy and action.npy.
"""

import sys

import numpy as np


def torch_steps(kind):
    import torch

    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    encode = torch.nn.Sequential(torch.nn.Linear(45, 64), torch.nn.ELU()).cuda()
    memory = torch.nn.GRUCell(64, 64).cuda()
    head = torch.nn.Linear(64, 12).cuda()
    hidden = torch.full((4, 64), 0.5, device="cuda")

    def plain(obs):
        obs = torch.from_numpy(obs).cuda()
        with torch.cuda.nvtx.range("policy"):
            action = head(encode(obs)).tanh()
        return action.cpu().numpy()

    def recurrent(obs):
        nonlocal hidden
        obs = torch.from_numpy(obs).cuda()
        with torch.cuda.nvtx.range("policy"):
            hidden = memory(encode(obs), hidden)
            action = head(hidden)
        return action.cpu().numpy()

    def transfers(obs):
        nonlocal hidden
        with torch.cuda.nvtx.range("policy"):
            hidden = 0.5 * hidden + encode(torch.from_numpy(obs).cuda())
            return head(hidden).cpu().numpy()

    def normalised(obs):
        with torch.cuda.nvtx.range("policy"):
            features = encode(torch.from_numpy(obs).cuda())
            return head(features / features.max().item()).cpu().numpy()

    return {step.__name__: step for step in (plain, recurrent, transfers, normalised)}[kind]


def cupy_step():
    import cupy

    def step(obs):
        obs = cupy.asarray(obs)
        cupy.cuda.nvtx.RangePush("policy")
        action = cupy.tanh(obs[:, :12] * 2 + obs[:, 12:24])
        cupy.cuda.nvtx.RangePop()
        return action.get()

    return step


kind, seed, steps = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
step = cupy_step() if kind == "cupy" else torch_steps(kind)
observations = np.random.default_rng(seed).standard_normal((steps, 4, 45), np.float32)
np.save("action.npy", [step(obs) for obs in observations])
np.save("obs.npy", observations)
