"""A PyTorch policy that drives MuJoCo Warp's humanoid, with the simulator's step in the same region:

    leapp trace -- python humanoid.py | leapp export-onnx -o humanoid.onnx

The constraint solver loops until it converges, and the model runs that loop on the GPU. Registering the
simulator's data gives the state that leapp finds in it the simulator's own names and types.
"""

from pathlib import Path

import mujoco
import mujoco_warp as mjw
import torch
import warp as wp
from history import History, parse_options
from torch import nn

from leapp_cuda import annotate

WORLDS, COMMANDS = 64, 3


def main() -> None:
    options = parse_options(__doc__)
    torch.set_grad_enabled(False)
    wp.init()
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream), wp.ScopedStream(wp.stream_from_torch(stream)):
        body = mujoco.MjModel.from_xml_path(
            str(Path(mjw.__file__).parent / "test_data/humanoid/humanoid.xml")
        )
        pose = mujoco.MjData(body)
        mujoco.mj_resetDataKeyframe(body, pose, body.key("squat").id)
        mujoco.mj_forward(body, pose)
        model, data = mjw.put_model(body), mjw.put_data(body, pose, nworld=WORLDS, nconmax=24, njmax=64)
        mjw.step(model, data)  # compiles the kernels
        annotate.register_buffer("walk", data)
        qpos, qvel, ctrl = (wp.to_torch(each) for each in (data.qpos, data.qvel, data.ctrl))

        torch.manual_seed(0)  # a real program would load a checkpoint
        policy = nn.Sequential(
            nn.Linear(body.nq + body.nv + COMMANDS, 128), nn.ELU(), nn.Linear(128, body.nu), nn.Tanh()
        ).cuda()
        joystick = torch.Generator().manual_seed(options.seed)
        history = History(options.save)
        for _ in range(options.steps):
            command = torch.randn(WORLDS, COMMANDS, generator=joystick).cuda()
            annotate.input_tensors("walk", {"command": command})
            ctrl.copy_(policy(torch.cat([qpos, qvel, command], dim=1)))
            mjw.step(model, data)
            annotate.output_tensors("walk", {"position": qpos, "velocity": qvel})
            history.add(command=command, position=qpos)
        history.save()
        print(f"mean height after {options.steps} steps: {qpos[:, 2].mean().item():g}")


if __name__ == "__main__":
    main()
