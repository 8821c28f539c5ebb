"""Checks that every exported model has to pass. Each takes the workspace that holds its m.onnx."""

import numpy as np

from tensors import assert_same_bits, load_tensors


def check_validates_and_profiles(leapp):
    validation = leapp.json("validate", "m.onnx", "--exact")
    assert [case["outcome"] for case in validation["cases"]] == ["exact"] * 6  # the first runs twice

    call = leapp.json("profile", "m.onnx", "--warmup", 2, "--iterations", 5)["call"]
    assert 0 < call["min_us"] <= call["median_us"] <= call["p99_us"]


def check_streamed(leapp, file="m.onnx"):
    """The model must give the same bits when its call is streamed, as a long one is."""
    leapp("validate", file, "--exact", env={"LEAPP_MOST_GRAPH_NODES": "0"})


def check_replay(leapp, arguments, expected, file="m.onnx"):
    """`leapp replay` must give each of the `expected` outputs, bit for bit."""
    folder = f"replayed-{file}"
    leapp("replay", file, *arguments, "-o", folder)
    replayed = load_tensors(leapp.folder / folder)
    assert expected and replayed.keys() >= expected.keys()
    for name, value in expected.items():
        assert_same_bits(replayed[name], value, name)


def check_unseen(leapp, inputs):
    """No case of the trace may hold any of these values, or matching eager on them would prove nothing."""
    cases = (leapp.folder / "m.cases.safetensors").read_bytes()
    for name, value in inputs.items():
        assert value.tobytes()[:256] not in cases, f"the trace saw this value of {name}"


def check_sample_follows_eager(leapp, program, input_name, kept, pruned=(), steps=30):
    """Compares the model, and the whole trace too if it was pruned, with an untraced run on other inputs."""
    leapp.run(*program, "--seed", 7, "--steps", steps, "--save", "eager", name="eager")
    last = {name: values[-1] for name, values in load_tensors(leapp.folder / "eager").items()}
    assert all(np.isfinite(value).all() and value.any() for value in last.values())
    check_unseen(leapp, {input_name: last[input_name]})

    arguments = ["-i", f"{input_name}=eager/{input_name}.npy", "--steps", steps]
    check_replay(leapp, arguments, {name: last[name] for name in kept})
    if pruned:
        assert not load_tensors(leapp.folder / "replayed-m.onnx").keys() & set(pruned)
        check_replay(leapp, arguments, {name: last[name] for name in [*kept, *pruned]}, file="t.leapp")
