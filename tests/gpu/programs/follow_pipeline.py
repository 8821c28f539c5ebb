"""follow_pipeline.py HOST FILE STEPS.npz: runs a pipeline in a host, and compares every step bit for bit.

STEPS.npz has the pipeline's inputs and expected outputs under their names, with the steps along the first
axis. It needs no more of a GPU than the stand-in driver gives.
"""

import json
import sys
from pathlib import Path

import numpy as np


def in_leapp(path):
    from leapp_cuda import InferenceManager

    manager = InferenceManager(path)
    return list(manager.inputs), manager.run_policy


def in_onnxruntime(path, provider):
    """The host carries state and feedback."""
    from onnxruntime_host import open_session
    from safetensors.numpy import load_file

    session = open_session(path, provider)
    pairs = json.loads(session.get_modelmeta().custom_metadata_map["leapp_state"])
    carried = load_file(f"{Path(path).with_suffix('')}_initial_values.safetensors")
    names = [output.name for output in session.get_outputs()]

    def step(inputs):
        outputs = dict(zip(names, session.run(names, inputs | carried), strict=True))
        carried.update({pair["input"]: outputs[pair["output"]] for pair in pairs})
        return outputs

    return [each.name for each in session.get_inputs() if each.name not in carried], step


def in_nvidia_leapp(path):
    import leapp
    import torch

    manager = leapp.InferenceManager(path)
    device = next(iter(manager.nodes.values())).device
    print(f"NVIDIA's leapp {leapp.__version__}, with tensors on {device}")

    def step(inputs):
        outputs = manager.run_policy(
            {name: torch.from_numpy(value).to(device) for name, value in inputs.items()}
        )
        return {name: value.cpu().numpy() for name, value in outputs.items()}

    return manager.inputs, step


HOSTS = {
    "leapp": in_leapp,
    "onnxruntime-cpu": lambda path: in_onnxruntime(path, "cpu"),
    "onnxruntime-cuda": lambda path: in_onnxruntime(path, "cuda"),
    "nvidia-leapp": in_nvidia_leapp,
}


def main(host, path, steps_path):
    series = dict(np.load(steps_path))
    inputs, step = HOSTS[host](path)
    expected = series.keys() - set(inputs)
    assert inputs and expected
    count = len(series[inputs[0]])
    for index in range(count):
        outputs = step({name: series[name][index] for name in inputs})
        for name in expected:
            actual, wanted = np.asarray(outputs[name]), series[name][index]
            np.testing.assert_array_equal(actual, wanted, f"{name} in step {index}", strict=True)
            assert actual.tobytes() == wanted.tobytes()
    print(f"followed {count} steps")


if __name__ == "__main__":
    main(*sys.argv[1:])
