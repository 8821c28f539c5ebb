"""Simulators as functions of their state, so that every column of the benchmark does the same work.

The one input packs the state and the controls. Its values come from a rollout in contact.
"""

import itertools
from pathlib import Path

import numpy as np
import warp as wp

ROLLOUT_STEPS = 32


@wp.kernel
def unpack(
    packed: wp.array(dtype=float),
    a: wp.array(dtype=float),
    b: wp.array(dtype=float),
    c: wp.array(dtype=float),
    d: wp.array(dtype=float),
):
    i = wp.tid()
    j = i - a.shape[0]
    k = j - b.shape[0]
    if j < 0:
        a[i] = packed[i]
    elif k < 0:
        b[j] = packed[i]
    elif k < c.shape[0]:
        c[k] = packed[i]
    else:
        d[k - c.shape[0]] = packed[i]


def _of_its_state(step, arrays, noise):
    """`arrays` are the positions, the velocities, the controls, and one more that the step may read."""
    flat = [
        wp.array(ptr=array.ptr, dtype=float, shape=array.numpy().size, device=array.device)
        for array in arrays
    ]
    centre, states = flat[2].numpy(), []
    for _ in range(ROLLOUT_STEPS):
        flat[2].assign((centre + noise * np.random.randn(*centre.shape)).astype(np.float32))
        states.append(np.concatenate([array.numpy() for array in flat]))
        step()
    rollout = itertools.cycle(states)

    def call(packed):
        wp.launch(unpack, len(packed), [packed, *flat])
        step()
        return arrays[:2]

    return call, [lambda: wp.array(next(rollout))]


def humanoid(worlds):
    import mujoco
    import mujoco_warp as mjw

    model = mujoco.MjModel.from_xml_path(str(Path(mjw.__file__).parent / "test_data/humanoid/humanoid.xml"))
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, model.key("squat").id)
    mujoco.mj_step(model, data, 10)
    m, d = mjw.put_model(model), mjw.put_data(model, data, nworld=worlds, nconmax=24, njmax=64)
    m.opt.warn_overflow = 0  # a kernel that prints is slow
    return _of_its_state(lambda: mjw.step(m, d), [d.qpos, d.qvel, d.ctrl, d.qacc_warmstart], 0.2)


def quadruped():
    import newton.examples
    import newton.viewer
    from newton.examples.basic.example_basic_urdf import Example

    options = newton.examples.default_args(Example.create_parser())
    options.world_count = 16
    e = Example(newton.viewer.ViewerNull(), options)
    for _ in range(40):  # until it has landed
        e.step()
    arrays = [e.state_0.body_q, e.state_0.body_qd, e.control.joint_target_q, e.control.joint_f]
    return _of_its_state(e.simulate, arrays, 0.02)
