"""The reference workloads: `python workloads.py NAME` runs one, marked for `leapp trace`.

A builder returns the function under test and one maker of random values per input.
"""

import argparse
import runpy
import sys
from pathlib import Path

import numpy as np


def _torch():
    import torch

    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    return torch


def _normal(*shape, dtype=None):
    torch = _torch()
    return lambda: torch.randn(*shape, device="cuda", dtype=dtype)


def policy(batch=1):
    """A legged robot's observation maths and actor: many tiny kernels."""
    torch = _torch()
    nn = torch.nn
    actor = nn.Sequential(
        nn.Linear(45, 512),
        nn.ELU(),
        nn.Linear(512, 256),
        nn.ELU(),
        nn.Linear(256, 128),
        nn.ELU(),
        nn.Linear(128, 12),
    ).cuda()
    gravity = torch.tensor([[0.0, 0.0, -1.0]]).cuda().repeat(batch, 1)
    rest_pose = torch.randn(1, 12).cuda()

    def rotate(q, v):
        w, u = q[:, :1], q[:, 1:]
        return v * (2 * w * w - 1) - torch.cross(u, v, dim=-1) * w * 2 + u * (u * v).sum(-1, keepdim=True) * 2

    def step(q, linear, angular, pose, speed, last_action):
        q = q / q.norm(dim=-1, keepdim=True)
        terms = [
            rotate(q, linear),
            rotate(q, angular),
            rotate(q, gravity),
            pose - rest_pose,
            speed * 0.05,
            last_action,
        ]
        return [actor(torch.cat(terms, -1).clamp(-5, 5)) * 0.25 + rest_pose]

    return step, [_normal(batch, width) for width in (4, 3, 3, 12, 12, 12)]


def compiled():
    step, makers = policy()
    return _torch().compile(step), makers


def vision(name, dtype="float32", **options):
    import torchvision

    dtype = getattr(_torch(), dtype)
    model = getattr(torchvision.models, name)(**options)
    if name == "googlenet":
        # Its own initial weights are so small that the image fades out, and only the last bias is left.
        nn = sys.modules["torch"].nn
        for convolution in (each for each in model.modules() if isinstance(each, nn.Conv2d)):
            nn.init.kaiming_normal_(convolution.weight)
    model = model.cuda().to(dtype).eval()
    return (lambda image: [model(image)]), [_normal(1, 3, 224, 224, dtype=dtype)]


def encoder():
    torch = _torch()
    layer = torch.nn.TransformerEncoderLayer(768, 12, 3072, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 6).cuda().bfloat16().eval()
    return (lambda tokens: [model(tokens)]), [_normal(1, 128, 768, dtype=torch.bfloat16)]


def llama():
    from transformers import LlamaConfig, LlamaModel

    torch = _torch()
    config = LlamaConfig(
        hidden_size=512, intermediate_size=1376, num_hidden_layers=4, num_attention_heads=8, vocab_size=1000
    )
    model = LlamaModel(config).cuda().bfloat16().eval()
    return (lambda ids: [model(ids, use_cache=False).last_hidden_state]), [
        lambda: torch.randint(0, 1000, (1, 64), device="cuda")
    ]


def lstm():
    model = _torch().nn.LSTM(48, 256, 2).cuda()
    return (lambda x, h, c: [model(x, (h, c))[0]]), [
        _normal(1, 8, 48),
        _normal(2, 8, 256),
        _normal(2, 8, 256),
    ]


def gemm():
    torch = _torch()
    weight = torch.randn(4096, 4096).cuda().bfloat16()
    return (lambda x: [x @ weight]), [_normal(4096, 4096, dtype=torch.bfloat16)]


def linalg():
    torch = _torch()

    def step(a):
        factor, _ = torch.linalg.cholesky_ex(a @ a.mT + torch.eye(12, device="cuda"))
        return [factor, torch.fft.rfft(a).abs(), a.flatten().sort()[0]]

    return step, [_normal(64, 12, 12)]


def cupy_fft():
    import cupy as cp

    return (lambda x: [cp.abs(cp.fft.fft2(x)).sum(0), cp.sort(x.ravel())]), [
        lambda: cp.random.rand(256, 256, dtype=cp.float32)
    ]


def jax_mlp():
    import jax
    import jax.numpy as jnp

    def normal(*shape):
        return jnp.asarray(np.random.randn(*shape).astype(np.float32))

    weight = normal(256, 256)
    return jax.jit(lambda x: [jax.nn.softmax(jnp.tanh(x @ weight) @ weight)]), [lambda: normal(64, 256)]


def diffusion_policy():
    """Ten steps of denoising, each of which adds fresh noise."""
    torch = _torch()
    nn = torch.nn
    predict = nn.Sequential(
        nn.Linear(144, 256), nn.Mish(), nn.Linear(256, 256), nn.Mish(), nn.Linear(256, 96)
    ).cuda()

    def step(obs):
        plan = torch.randn(len(obs), 96, device="cuda")
        for level in range(10, 0, -1):
            beta = 0.04 * level
            plan = (plan - beta * predict(torch.cat([obs, plan], 1))) / (1 - beta) ** 0.5
            plan = plan + beta**0.5 * torch.randn_like(plan)
        return [plan.clamp(-1, 1)]

    return step, [_normal(4, 48)]


def simulator(name, *arguments):
    import simulator_workloads

    return getattr(simulator_workloads, name)(*arguments)


def warp(name):
    import warp_workloads

    return getattr(warp_workloads, name)()


#: The GPU tests run these too.
REFERENCE = {
    "policy": policy,
    "policy4096": lambda: policy(4096),
    "compiled": compiled,
    "resnet18": lambda: vision("resnet18"),
    "resnet50_half": lambda: vision("resnet50", "float16"),
    "googlenet": lambda: vision("googlenet", init_weights=True, aux_logits=False),
    "encoder": encoder,
    "llama": llama,
    "lstm": lstm,
    "gemm": gemm,
    "linalg": linalg,
    "cupy_fft": cupy_fft,
    "jax_mlp": jax_mlp,
    "warp_fabric": lambda: warp("fabric"),
    "warp_mesh": lambda: warp("mesh"),
    "warp_grid": lambda: warp("grid"),
}
ORDINARY = {
    name: lambda builder=builder: builder(_torch())
    for name, builder in runpy.run_path(Path(__file__).with_name("ordinary_workloads.py"))["BUILDERS"].items()
}
SIMULATORS = {
    "humanoid64": lambda: simulator("humanoid", 64),
    "humanoid4096": lambda: simulator("humanoid", 4096),
    "quadruped": lambda: simulator("quadruped"),
}
WORKLOADS = REFERENCE | {"diffusion_policy": diffusion_policy} | ORDINARY | SIMULATORS
GROUPS = {"reference": REFERENCE, "ordinary": ORDINARY, "simulators": SIMULATORS}

#: Two eager runs of these differ, because they add floats atomically.
ORDER_DEPENDENT = set(SIMULATORS)
#: These draw random numbers.
SAMPLING = {"diffusion_policy"}


def build(name, seed):
    """A workload's function and makers. Its weights are always the same, and its inputs follow `seed`."""
    np.random.seed(0)
    function, makers = WORKLOADS[name]()
    np.random.seed(seed + 1)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed + 1)
    if "cupy" in sys.modules:
        sys.modules["cupy"].random.seed(seed + 1)
    return function, makers


def to_numpy(array):
    framework = type(array).__module__.partition(".")[0]
    if framework == "torch":
        import ml_dtypes

        torch = sys.modules["torch"]
        if array.dtype == torch.bfloat16:
            return array.cpu().view(torch.int16).numpy().view(ml_dtypes.bfloat16)
        return array.cpu().numpy()
    if framework == "warp":
        return array.numpy()
    return array.get() if framework == "cupy" else np.asarray(array)


def check_follows_inputs(first, second):
    """Takes one output for two sets of inputs. Comparing bits proves little if most of them never change."""
    changed = np.mean(first.astype(np.float64) != second.astype(np.float64))
    if changed < 0.5 or not np.isfinite(first.astype(np.float64)).all():
        raise ValueError(
            f"an output is not finite, or ignores the inputs: {changed:.1%} of it changed with them"
        )


def save(arrays, path):
    import safetensors.numpy

    path.parent.mkdir(parents=True, exist_ok=True)
    safetensors.numpy.save_file({name: to_numpy(array).copy("C") for name, array in arrays.items()}, path)


def main():
    from leapp_cuda import annotate

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=WORKLOADS)
    parser.add_argument("--steps", type=int, default=8)
    parser.add_argument("--seed", type=int, default=0, help="of the inputs")
    parser.add_argument("--save", type=Path, metavar="DIR", help="for the last step's inputs and outputs")
    parser.add_argument("--compile", action="store_true", help="run it behind torch.compile")
    options = parser.parse_args()

    function, makers = build(options.name, options.seed)
    if options.compile:
        function = sys.modules["torch"].compile(function)
    for _ in range(options.steps):
        inputs = {f"x{i}": make() for i, make in enumerate(makers)}
        annotate.input_tensors(options.name, inputs)
        outputs = {f"y{i}": value for i, value in enumerate(function(*inputs.values()))}
        annotate.output_tensors(options.name, outputs)
    if options.save:
        save(inputs, options.save / "inputs.safetensors")
        save(outputs, options.save / "outputs.safetensors")


if __name__ == "__main__":
    main()
