"""What the stand-in's `controller` computes, on inputs that its trace never saw."""

import numpy as np

STEPS = 100


def controller_steps(last_action=3):
    """Inputs and outputs by name, with the steps along the first axis."""
    q, trim = np.random.default_rng(0).normal(size=(2, STEPS, 8)).astype(np.float32)
    memory, action = np.ones(8, np.float32), np.full(8, last_action, np.float32)
    values, torques = [], []
    for step in range(STEPS):
        features = q[step] + action
        memory = memory + features
        action = memory * np.float32(-0.5)
        values.append(2 * features)
        torques.append(2 * action + trim[step])
    return {
        "observe/q": q.reshape(STEPS, 2, 4),
        "post/trim": trim,
        "policy/value": np.array(values),
        "post/torque": np.array(torques),
    }


def replayed(leapp, file, inputs):
    """The ports that `leapp replay` writes, by name."""
    words = []
    for index, (name, value) in enumerate(inputs.items()):
        np.save(leapp.folder / f"{index}.npy", value)
        words += ["-i", f"{name}={index}.npy"]
    ports = leapp.json("replay", file, *words, "-o", "out")["ports"]
    return {port["name"]: np.load(leapp.folder / port["path"]) for port in ports}


def check_controller(leapp, file, output="post/torque", **start):
    """Replays it, and gives all that it wrote."""
    steps = controller_steps(**start)
    ports = replayed(leapp, file, {name: steps[name] for name in ("observe/q", "post/trim")})
    np.testing.assert_array_equal(ports[output], steps[output][-1], strict=True)
    return ports
