"""A network, and a port of every type and of several ranks.

Given its model and a pruned one, it compares the first with eager, and the second through a .pt2 file.
"""

import sys

import torch

import leapp_cuda
from leapp_cuda import annotate

DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64"

torch.set_grad_enabled(False)
torch.manual_seed(0)
network = torch.nn.Sequential(torch.nn.Linear(48, 256), torch.nn.ELU(), torch.nn.Linear(256, 12)).cuda()


def new_inputs():
    typed = {name: torch.randint(2 if name == "bool" else 100, (2, 3, 5)) for name in DTYPES.split()}
    inputs = {name: values.to(getattr(torch, name)) for name, values in typed.items()}
    return inputs | {"obs": torch.randn(4, 48), "gain": torch.randn(())}


def step(inputs):
    on_gpu = {name: value.cuda() for name, value in inputs.items()}
    *typed, obs, gain = annotate.input_tensors("ports", on_gpu)
    outputs = {f"{name}_turned": value.mT.contiguous() for name, value in zip(inputs, typed)}
    outputs |= {"action": network(obs) * gain, "square": gain * gain}
    annotate.output_tensors("ports", outputs)
    return outputs


def compare(module, model, device):
    for _ in range(2):
        inputs = new_inputs()
        results, expected = module(*(inputs[name].to(device) for name in model.input_names)), step(inputs)
        for name, actual in zip(model.output_names, results, strict=True):
            assert (actual.device.type, actual.dtype) == (device, expected[name].dtype), name
            assert actual.tolist() == expected[name].tolist(), name


if len(sys.argv) == 1:
    for _ in range(6):
        step(new_inputs())
else:
    torch.manual_seed(1)
    for device in ("cpu", "cuda"):
        whole, pruned = (leapp_cuda.torch.load(path, device) for path in sys.argv[1:])
        assert (len(whole.output_names), len(pruned.output_names)) == (15, 13)
        compare(whole, whole, device)
        example = tuple(new_inputs()[name].to(device) for name in pruned.input_names)
        torch.export.save(torch.export.export(pruned, example), "m.pt2")
        compare(torch.export.load("m.pt2").module(), pruned, device)
    print("exact")
