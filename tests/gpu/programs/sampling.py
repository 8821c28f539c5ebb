"""Programs that draw random numbers or pass changing scalars: `python sampling.py NAME [STEPS [SEED]]`.

A builder returns a function that gives a list of arrays, and a maker of that function's named inputs.
"""

import contextlib
import math
import random
import sys

import numpy as np

with contextlib.suppress(ImportError):  # the tests import this file for its names alone
    from leapp_cuda import annotate


def network(*sizes, between=None):
    import torch

    layers = [
        m for a, b in zip(sizes, sizes[1:]) for m in (torch.nn.Linear(a, b), (between or torch.nn.ELU)())
    ]
    return torch.nn.Sequential(*layers[:-1]).cuda()


def torch_inputs(*shape):
    """The inputs come from the model's own generator, between the calls."""
    import torch

    return lambda: {"x": torch.randn(*shape, device="cuda")}


def denoiser(torch):
    net = network(48 + 12, 256, 256, 12)

    def act(x):
        action = torch.randn(8, 12, device="cuda")
        for k in range(10):
            action = action - 0.1 * net(torch.cat([x, action], 1)) + 0.03 * (9 - k) * torch.randn_like(action)
        return [action]

    return act, torch_inputs(8, 48)


def gaussian_actor(torch):
    net = network(48, 256, 24)

    def act(x):
        mean, log_deviation = net(x).chunk(2, 1)
        return [torch.distributions.Normal(mean, log_deviation.exp(), validate_args=False).rsample()]

    return act, torch_inputs(8, 48)


def distributions(torch):
    own = torch.Generator("cuda").manual_seed(5)

    def draw(x):
        return [
            torch.rand_like(x),
            torch.normal(x, 2.0),
            torch.bernoulli(x.sigmoid()),
            torch.multinomial(x.softmax(1), 3),
            torch.multinomial(x.softmax(1), 3, replacement=True),
            torch.nn.functional.dropout(x, 0.3),
            torch.randint(100, (9,), device="cuda"),
            x + torch.randn(x.shape, device="cuda", generator=own),
        ]

    return draw, torch_inputs(64, 48)


def attention(torch):
    from torch.nn.attention import SDPBackend, sdpa_kernel

    def attend(x):
        results = []
        for backend in (
            SDPBackend.FLASH_ATTENTION,
            SDPBackend.EFFICIENT_ATTENTION,
            SDPBackend.CUDNN_ATTENTION,
        ):
            with torch.enable_grad(), sdpa_kernel(backend):
                q, v = x.half(), x.half().requires_grad_()
                y = torch.nn.functional.scaled_dot_product_attention(q, q, v, dropout_p=0.2)
                results += [y.detach(), *torch.autograd.grad(y, v, q)]
        return results

    return attend, torch_inputs(1, 2, 64, 64)


def compiled(torch):
    function = torch.compile(lambda x: [torch.nn.functional.dropout(x.sin(), 0.4) + torch.randn_like(x)])
    function(torch.ones(8, 48, device="cuda"))
    return function, torch_inputs(8, 48)


def captured(torch):
    """Before each replay, PyTorch stores the seed and the offset with a launch each."""
    static, graph = torch.zeros(8, 48, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = static + torch.randn_like(static)

    def replay(x):
        static.copy_(x)
        graph.replay()
        return [y]

    return replay, torch_inputs(8, 48)


def trainer(torch, net, optimiser):
    def train(x):
        with torch.enable_grad():
            optimiser.zero_grad()
            (net(x) - x[:, :1]).square().mean().backward()
        optimiser.step()
        return [net(x)]

    train(torch.ones(16, 8, device="cuda"))
    return train, torch_inputs(16, 8)


def training(torch):
    net = network(8, 32, 32, 1, between=lambda: torch.nn.Dropout(0.2))
    return trainer(torch, net, torch.optim.SGD(net.parameters(), 0.01, momentum=0.9))


def adam(torch):
    """Adam counts its steps on the host, and passes two corrections that it computes from the count."""
    net = network(8, 16, 1)
    return trainer(torch, net, torch.optim.Adam(net.parameters(), 0.01))


def language_model(torch):
    """Samples a token from the likeliest ones, and appends it to a window that no marker declares."""
    import transformers

    config = transformers.GPT2Config(vocab_size=512, n_positions=16, n_embd=64, n_layer=2, n_head=2)
    model = transformers.GPT2LMHeadModel(config).cuda().eval()
    window = torch.randint(512, (2, 16), device="cuda")

    def sample(temperature):
        logits, tokens = (model(window, use_cache=False).logits[:, -1] / temperature).topk(20)
        token = tokens.gather(1, torch.multinomial(logits.softmax(1), 1))
        window.copy_(torch.cat([window[:, 1:], token], 1))
        return [token]

    return sample, lambda: {"temperature": 0.1 + torch.rand(1, device="cuda")}


def rejection(torch):
    """It draws, and passes a marked number, in the body of a loop."""

    def sample(x, width):
        y = x + torch.randn_like(x)
        while annotate.loop((y.abs() > 1).any()):
            y.copy_(torch.where(y.abs() > 1, width * torch.randn_like(y), y))
        return [y + torch.rand_like(y)]

    return sample, lambda: {"x": torch.randn(8, 48, device="cuda"), "width": random.uniform(0.5, 1)}


def numbers(torch):
    def step(x, dt, count, gain):
        whole = torch.arange(48, device="cuda")
        return [
            x * dt,
            x.double() + dt,
            torch.full_like(x, dt, dtype=torch.half),
            whole + count,
            x * count,
            x * gain,
        ]

    def make():
        scalars = {
            "dt": random.random(),
            "count": random.randint(-99, 99),
            "gain": np.float32(random.random()),
        }
        return {"x": torch.randn(8, 48, device="cuda"), **scalars}

    return step, make


def cupy_inputs(cupy):
    return lambda: {"x": cupy.asarray(np.random.randn(100))}


def curand(cupy):
    """Three of cuRAND's generators, each of which wraps its position within 1,000 calls."""
    from cupy.cuda import curand

    methods = curand.CURAND_RNG_PSEUDO_MRG32K3A, curand.CURAND_RNG_PSEUDO_PHILOX4_32_10
    sources = [cupy.random, *(cupy.random.RandomState(1, method) for method in methods)]
    return lambda x: [x + each.rand(100) + each.standard_normal(100) for each in sources], cupy_inputs(cupy)


def cupy_seed(cupy):
    """These pass a seed that grows on the host, as the inputs do between calls."""
    return lambda x: [x + cupy.random.gamma(2.0, size=100)], lambda: {"x": cupy.random.laplace(size=100)}


def cupy_generator(cupy):
    generator = cupy.random.default_rng(5)
    return lambda x: [x + generator.standard_normal(100)], cupy_inputs(cupy)


def cupy_between_calls(cupy):
    """The inputs come from the generators whose state is on the GPU."""
    generator = cupy.random.default_rng(5)
    return (
        lambda x: [x + cupy.random.standard_normal(100), x + generator.random(100)],
        lambda: {"x": cupy.random.rand(100) + generator.random(100)},
    )


def jax_keys(jax):
    @jax.jit
    def sample(x, key, scale):
        key, part = jax.random.split(key)
        return key, x + scale * jax.random.normal(part, x.shape)

    keys = [jax.random.key(random.randrange(100))]

    def step(x, scale):
        key, y = sample(x, annotate.state_tensors("step", {"key": keys.pop()}), scale)
        keys.append(annotate.update_state("step", {"key": key}))
        return [y]

    return step, lambda: {
        "x": jax.numpy.asarray(np.random.randn(64), "float32"),
        "scale": 1 + math.sin(random.random()),
    }


BUILDERS = {
    "torch": [
        denoiser,
        gaussian_actor,
        distributions,
        attention,
        compiled,
        captured,
        training,
        adam,
        language_model,
        rejection,
        numbers,
    ],
    "cupy": [curand, cupy_seed, cupy_generator, cupy_between_calls],
    "jax": [jax_keys],
}
FRAMEWORKS = {each.__name__: name for name, builders in BUILDERS.items() for each in builders}


def build(name, seed=0):
    """The weights are always the same. The seed decides the inputs and the draws."""
    framework = __import__(FRAMEWORKS[name])
    random.seed(seed)
    np.random.seed(seed)
    if FRAMEWORKS[name] == "torch":
        framework.set_grad_enabled(False)
        framework.manual_seed(0)
    if FRAMEWORKS[name] == "cupy":
        framework.random.seed(seed if name == "cupy_seed" else 0)  # nothing marks cuRAND's state
    built = globals()[name](framework)
    if FRAMEWORKS[name] == "torch":
        framework.manual_seed(seed)
    return built


def main(name, steps=250, seed=0):
    function, make = build(name, int(seed))
    for _ in range(int(steps)):
        inputs = make()
        annotate.input_tensors("step", inputs)
        annotate.output_tensors("step", {f"y{i}": y for i, y in enumerate(function(**inputs))})


if __name__ == "__main__":
    main(*sys.argv[1:])
