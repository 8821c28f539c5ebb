"""The PyTorch adapter. Most checks are those of tests/pytorch, here with CPU and with CUDA tensors."""

import pytest

from harness import FOLDER, PYTHON, require_modules

SUITE = FOLDER.parent / "pytorch"
MODELS = [("recurrent", 2), ("recurrent_negated", -2)]
ROUNDS = "test_1000_rounds"


@pytest.fixture(autouse=True)
def adapter(leapp):
    require_modules("torch")
    if not (leapp.prefix / "lib" / "libleapp_torch.so").exists():
        pytest.skip("leapp was built without PyTorch")


def run_suite(leapp, files, selection, models=MODELS):
    program = leapp.compile(FOLDER / "programs" / "accumulator.cu")
    for name, gain in models:
        (leapp.folder / name).mkdir()
        leapp.trace([program, gain])
        leapp("export-onnx", "t.leapp", "-o", f"{name}/m.onnx")
    options = ["-q", "--tb=short", "--durations=5", "-p", "no:cacheprovider", "-k", selection]
    paths = [SUITE / f"test_{name}.py" for name in files.split()]
    variables = {"LEAPP_TEST_MODELS": str(leapp.folder), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    outcome = leapp.run(PYTHON, "-m", "pytest", *options, *paths, env=variables, code=None, name="pytest")
    if outcome.code != 0 or "skipped" in outcome.stdout.splitlines()[-1]:
        pytest.fail(outcome.output, pytrace=False)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "selection"),
    [
        ("cpp", "aotinductor"),
        ("cpp", "nativert"),
        ("compile", ""),
        ("export", "not onnx"),
        ("export", "onnx"),
        ("calls", ""),
        ("streams", ""),
        ("lifetimes", f"not {ROUNDS}"),
    ],
)
def test_pytorch(leapp, files, selection):
    if selection == "onnx":
        require_modules("onnxruntime", "onnxscript")
    run_suite(leapp, files, selection)


@pytest.mark.alone
def test_pytorch_rounds_leave_memory_level(leapp):
    run_suite(leapp, "lifetimes", f"{ROUNDS} and cuda", MODELS[:1])


@pytest.mark.slow
def test_pytorch_ports_of_every_type(leapp):
    program = [PYTHON, FOLDER / "programs" / "torch_ports.py"]
    leapp.trace(program)
    leapp("export-onnx", "t.leapp", "-o", "m.onnx")
    assert leapp.run(*program, "m.onnx").stdout == "exact\n"
