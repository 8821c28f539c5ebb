"""The PyTorch adapter. Most checks are those of tests/pytorch, here with CPU and with CUDA tensors."""

import fcntl
import tempfile

import pytest

from harness import FOLDER, PYTHON, require_modules

SUITE = FOLDER.parent / "pytorch"


@pytest.fixture(autouse=True)
def adapter(leapp):
    require_modules("torch")
    if not (leapp.prefix / "lib" / "libleapp_torch.so").exists():
        pytest.skip("leapp was built without PyTorch")


@pytest.fixture
def models(leapp, work_folder):
    """A folder with the suite's two models, which the first test to need them makes for all."""
    folder = work_folder / "accumulators"
    last, source = folder / "recurrent_negated" / "m.onnx", FOLDER / "programs" / "accumulator.cu"
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        # A folder that is kept may hold those of an earlier build.
        if not last.exists() or any(
            path.stat().st_ctime > last.stat().st_mtime for path in (leapp.executable, source)
        ):
            program = leapp.compile(source)
            for name, gain in [("recurrent", 2), ("recurrent_negated", -2)]:
                (folder / name).mkdir(exist_ok=True)
                leapp.trace([program, gain])
                leapp("export-onnx", "t.leapp", "-o", folder / name / "m.onnx")
    return folder


def run_suite(leapp, models, files, selection):
    options = ["-q", "--tb=short", "--durations=5", "-p", "no:cacheprovider", "-k", selection]
    options += ["-o", "faulthandler_timeout=60"]
    paths = [SUITE / f"test_{name}.py" for name in files.split()]
    variables = {"LEAPP_TEST_MODELS": str(models), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    with tempfile.TemporaryDirectory() as scratch:
        command = [PYTHON, "-m", "pytest", *options, f"--basetemp={scratch}", *paths]
        outcome = leapp.run(*command, env=variables, code=None, name="pytest")
    if outcome.code != 0 or "skipped" in outcome.stdout.splitlines()[-1]:
        pytest.fail(outcome.output, pytrace=False)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "selection"),
    [
        ("cpp", "aotinductor"),
        ("cpp", "nativert"),
        ("compile", ""),
        ("export", "new_process"),
        ("export", "not new_process and not onnx"),
        ("export", "onnx"),
        ("calls", ""),
        ("streams", ""),
        ("lifetimes", "not rounds"),
    ],
)
def test_pytorch(leapp, models, files, selection):
    if selection == "onnx":
        require_modules("onnxruntime", "onnxscript")
    run_suite(leapp, models, files, selection)


@pytest.mark.alone
@pytest.mark.slow
def test_pytorch_rounds_leave_memory_level(leapp, models):
    run_suite(leapp, models, "lifetimes", "rounds and not cpu")


@pytest.mark.slow
def test_pytorch_ports_of_every_type(leapp):
    program = [PYTHON, FOLDER / "programs" / "torch_ports.py"]
    leapp.trace(program)
    leapp("export-onnx", "t.leapp", "-o", "m.onnx")
    # PyTorch cannot write these types to a .pt2 file.
    leapp("prune", "t.leapp", "--drop", "uint32_turned,uint64_turned", "-o", "pruned.leapp")
    leapp("export-onnx", "pruned.leapp", "-o", "pruned.onnx")
    assert leapp.run(*program, "m.onnx", "pruned.onnx").stdout == "exact\n"
