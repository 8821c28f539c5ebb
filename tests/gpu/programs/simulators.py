"""Public simulators, used as their packages ship them: `python simulators.py NAME [STEPS [SEED]]`.

A builder returns a function that steps and gives a list of arrays, and a maker of that function's one input.
"""

import sys
from pathlib import Path

import numpy as np

from leapp_cuda import annotate


def _driven(step, target, outputs, noise):
    """Each call copies its input into `target()` and steps. Both are functions, as steps rebind arrays."""
    import warp as wp

    step()
    step()
    centre, dtype = target().numpy().copy(), target().dtype

    def call(x):
        wp.copy(target(), x)
        step()
        return outputs()

    return call, lambda: wp.array(centre + noise * np.random.randn(*centre.shape), dtype=dtype)


def _squatting_humanoid(worlds, lift=0.0):
    import mujoco
    import mujoco_warp as mjw

    model = mujoco.MjModel.from_xml_path(str(Path(mjw.__file__).parent / "test_data/humanoid/humanoid.xml"))
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, model.key("squat").id)
    data.qpos[2] += lift
    mujoco.mj_step(model, data, 10)
    return mjw.put_model(model), mjw.put_data(model, data, nworld=worlds, nconmax=24, njmax=64)


def humanoid(worlds=64, conditional=True, graph=False, lift=0.0):
    """MuJoCo Warp in contact. Its solver loops on the host, or in a conditional node once it is captured."""
    import mujoco_warp as mjw
    import warp as wp

    m, d = _squatting_humanoid(worlds, lift)
    m.opt.graph_conditional = conditional
    mjw.step(m, d)
    if graph:
        with wp.ScopedCapture() as capture:
            mjw.step(m, d)

    def step():  # it also keeps the arrays of `m` alive for the graph
        wp.capture_launch(capture.graph) if graph else mjw.step(m, d)

    return _driven(step, lambda: d.ctrl, lambda: [d.qpos, d.qvel], 0.2)


def quadruped(worlds=16):
    """Newton's own example: a graph of 322 nodes, whose contacts come in the order of the threads."""
    import newton.examples
    import newton.viewer
    from newton.examples.basic.example_basic_urdf import Example

    options = newton.examples.default_args(Example.create_parser())
    options.world_count = worlds
    e = Example(newton.viewer.ViewerNull(), options)
    for _ in range(40):  # until it has landed
        e.step()
    return _driven(
        e.step, lambda: e.control.joint_target_q, lambda: [e.state_0.body_q, e.state_0.body_qd], 0.02
    )


def pendulums():
    """Newton's usual swap of two states, once in each call."""
    import newton
    import warp as wp

    arm, scene, parent, joints = newton.ModelBuilder(), newton.ModelBuilder(), -1, []
    for _ in range(3):
        link = arm.add_link()
        arm.add_shape_box(link, hx=0.2, hy=0.04, hz=0.04)
        at = wp.transform(wp.vec3(0.5, 0, 0) if joints else wp.vec3(0, 0, 4), wp.quat_identity())
        joints.append(
            arm.add_joint_revolute(parent, link, axis=wp.vec3(0, 1, 0), parent_xform=at, armature=0.1)
        )
        parent = link
    arm.add_articulation(joints)
    scene.replicate(arm, 64)
    model = scene.finalize()
    solver, states, control = (
        newton.solvers.SolverFeatherstone(model),
        [model.state(), model.state()],
        model.control(),
    )
    newton.eval_fk(model, model.joint_q, model.joint_qd, states[0])

    def step():
        states[0].clear_forces()
        solver.step(*states, control, None, 1e-3)
        states.reverse()

    return _driven(step, lambda: control.joint_f, lambda: [states[0].body_q, states[0].body_qd], 2.0)


def mppi(rollouts=64, horizon=2):
    """Rolls the humanoid out from a given velocity with noisy controls, and weights those by the height."""
    import mujoco_warp as mjw
    import torch
    import warp as wp

    torch.cuda.set_stream(torch.cuda.Stream())
    wp.init()
    wp.set_stream(wp.stream_from_torch(torch.cuda.current_stream()))
    torch.manual_seed(np.random.randint(100))
    m, d = _squatting_humanoid(rollouts)
    mjw.step(m, d)
    qpos, qvel, ctrl, warm_start = map(wp.to_torch, (d.qpos, d.qvel, d.ctrl, d.qacc_warmstart))
    pose, plan = qpos[0].clone(), torch.zeros(horizon, ctrl.shape[1], device="cuda")

    def improve(velocity):
        qpos.copy_(pose)
        qvel.copy_(velocity)
        warm_start.zero_()
        controls = plan + 0.3 * torch.randn(rollouts, *plan.shape, device="cuda")
        for step in range(horizon):
            ctrl.copy_(controls[:, step])
            mjw.step(m, d)
        plan.copy_((qvel[:, 2].mul(10).softmax(0)[:, None, None] * controls).sum(0).clamp(-1, 1))
        return [plan]

    return improve, lambda: 0.1 * torch.randn(qvel.shape[1], device="cuda")


def warp_clock():
    """Warp's mesh example adds its time step to a Python float, and passes the sum to a kernel."""
    from warp.examples.core.example_mesh import Example

    e = Example(stage_path=None)
    return _driven(e.step, lambda: e.velocities, lambda: [e.positions], 30.0)


def warp_derived_scalar():
    """Warp's fluid example passes a vector that the host computes from the sine of its clock."""
    from warp.examples.core.example_fluid import Example

    e = Example()
    return _driven(e.step, lambda: e.rho0, lambda: [e.rho0], 0.01)


def shallow_water():
    """Warp's finite-element example. Its graph allocates, and reuses freed memory for a smaller array."""
    from warp.examples.fem.example_shallow_water import Example

    e = Example(quiet=True)
    return _driven(e.step, lambda: e.state_field.dof_values, lambda: [e.height_field.dof_values], 0.001)


PROGRAMS = {
    "humanoid": humanoid,
    "humanoid_graph": lambda: humanoid(graph=True),
    "humanoid_unrolled": lambda: humanoid(conditional=False),
    "humanoid_4096": lambda: humanoid(worlds=4096),
    "humanoid_in_the_air": lambda: humanoid(lift=0.5),
    **{
        each.__name__: each
        for each in (quadruped, pendulums, mppi, warp_clock, warp_derived_scalar, shallow_water)
    },
}


def main(name, steps=40, seed=0):
    np.random.seed(int(seed))
    function, make = PROGRAMS[name]()
    for _ in range(int(steps)):
        x = annotate.input_tensors("step", {"x": make()})
        annotate.output_tensors("step", {f"y{i}": y for i, y in enumerate(function(x))})


if __name__ == "__main__":
    main(*sys.argv[1:])
