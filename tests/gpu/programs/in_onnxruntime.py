"""`in_onnxruntime.py CHECK PROVIDER [ARGUMENT]` runs the N-body model of this folder in ONNX Runtime.

Each check compares every step with the eager run in `eager`, whose inputs the trace never saw.
"""

import sys
from concurrent.futures import ThreadPoolExecutor

import driver_memory as driver
import numpy as np
from driver_memory import Array
from onnxruntime_host import bind, open_session, without_waiting
from safetensors.numpy import load_file

INPUT, OUTPUT = "attractor", "force"
INPUTS, EXPECTED = np.load(f"eager/{INPUT}.npy"), np.load(f"eager/{OUTPUT}.npy")
INITIAL = {name.partition("/")[2]: value for name, value in load_file("m_initial_values.safetensors").items()}
NEXT = {name: name.removesuffix("_in") + "_out" for name in INITIAL}


def check(actual, expected, step):
    assert actual.tobytes() == expected.tobytes(), f"step {step} gave\n{actual}\nwhere eager gave\n{expected}"


def follow(session, steps=None, names=(INPUT, OUTPUT), inputs=INPUTS, expected=EXPECTED):
    """Runs on NumPy arrays, which ONNX Runtime copies as its provider needs. Gives the last output."""
    state = INITIAL
    for step, value in enumerate(inputs[:steps]):
        output, *after = session.run([names[1], *NEXT.values()], {names[0]: value, **state})
        check(output, expected[step], step)
        state = dict(zip(NEXT, after))
    return output


def make_arrays(memory):
    inputs = {name: Array(value, memory) for name, value in {INPUT: INPUTS[0], **INITIAL}.items()}
    outputs = {NEXT[name]: Array(0 * value, memory) for name, value in INITIAL.items()}
    return inputs, outputs | {OUTPUT: Array(0 * EXPECTED[0], memory)}


def placement(provider, memory):
    session = open_session("m.onnx", provider)
    inputs, outputs = make_arrays(memory)
    for step, value in enumerate(INPUTS):
        inputs[INPUT].write(value)
        session.run_with_iobinding(bind(session, inputs, outputs))
        check(outputs[OUTPUT].read(), EXPECTED[step], step)
        for before, after in NEXT.items():
            inputs[before], outputs[after] = outputs[after], inputs[before]


def external_data(provider):
    follow(open_session("external.onnx", provider))


def between_nodes(provider):
    follow(open_session("surrounded.onnx", provider), None, ("negated", "doubled"), -INPUTS, 2 * EXPECTED)


def user_stream(provider):
    """Each input arrives behind slow work, and nothing waits until the end."""
    stream = driver.new_stream()
    session = open_session("m.onnx", provider, user_compute_stream=stream)
    inputs, outputs = make_arrays("device")
    binding, options = bind(session, inputs, outputs), without_waiting()
    ballast_bytes = 1 << 30
    ballast = driver.make("cuMemAlloc_v2", ballast_bytes)
    steps = [(Array(value, "pinned"), Array(0 * EXPECTED[0], "pinned")) for value in INPUTS]

    def copy(to, source):
        driver.call("cuMemcpyAsync", to.address, source.address, to.size_bytes, stream)

    for given, got in steps:
        driver.call("cuMemsetD8Async", ballast, 0, ballast_bytes, stream)
        copy(inputs[INPUT], given)
        session.run_with_iobinding(binding, options)
        copy(got, outputs[OUTPUT])
        for before, after in NEXT.items():
            copy(inputs[before], outputs[after])
    driver.call("cuStreamSynchronize", stream)
    for step, (_, got) in enumerate(steps):
        check(got.read(), EXPECTED[step], step)


def cuda_graph(provider):
    session = open_session("surrounded.onnx", provider, enable_cuda_graph=1)
    inputs, outputs = make_arrays("device")
    inputs["negated"], outputs["doubled"] = inputs.pop(INPUT), outputs.pop(OUTPUT)
    binding = bind(session, inputs, outputs)
    for step, value in enumerate(INPUTS):
        inputs["negated"].write(-value)
        session.run_with_iobinding(binding)
        check(outputs["doubled"].read(), 2 * EXPECTED[step], step)
        for before, after in NEXT.items():
            inputs[before].write(outputs[after].read())


def lifetimes(provider):
    first, second = open_session("m.onnx", provider), open_session("m.onnx", provider)
    on_host = follow(first)
    binding = first.io_binding()
    for name, value in {INPUT: INPUTS[0], **INITIAL}.items():
        binding.bind_cpu_input(name, value)
    binding.bind_output(OUTPUT, provider)
    first.run_with_iobinding(binding)
    (bound,) = binding.get_outputs()
    assert bound.device_name() == provider
    del binding, first
    follow(second)
    del second
    check(on_host, EXPECTED[-1], len(INPUTS) - 1)
    check(bound.numpy(), EXPECTED[0], 0)


def threads(provider):
    session = open_session("m.onnx", provider)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: follow(session), range(10_000 // len(INPUTS))))


def bytes_lost(title, one_round):
    """Over 500 rounds. Ten come first, as the driver and the provider's libraries keep what they need."""
    free = []
    for count in (10, 100, 100, 100, 100, 100):
        for _ in range(count):
            one_round()
        free.append(driver.free_bytes())
    print(f"{title}: KiB lost after each 100 rounds: {[(free[0] - each) // 1024 for each in free[1:]]}")
    return free[0] - free[-1]


def rounds():
    """The CUDA provider makes its own handles for each session, so a model without leapp is the control."""
    on_cpu = bytes_lost("CPU provider", lambda: follow(open_session("m.onnx", "cpu"), steps=2))
    control = bytes_lost(
        "CUDA provider without leapp",
        lambda: open_session("ordinary.onnx", "cuda").run(None, {"x": INPUTS[0]}),
    )
    on_cuda = bytes_lost("CUDA provider", lambda: follow(open_session("m.onnx", "cuda"), steps=2))
    assert on_cpu <= 0 and on_cuda <= max(control, 0), "device memory was lost"


if __name__ == "__main__":
    assert len(INPUTS) == 20 and EXPECTED.any()
    driver.start()
    globals()[sys.argv[1]](*sys.argv[2:])
