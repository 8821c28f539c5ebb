"""What the package does to the process around it."""

import pytest

CUPY = """
class cuda:
    allocator = "pool"

    def set_allocator(allocator):
        cuda.allocator = allocator
"""

PROFILED = """
import leapp_cuda
leapp_cuda.profiler_start()
with leapp_cuda.profiler_range("work"):
    print("work")
leapp_cuda.profiler_stop()
"""


def test_it_imports_no_framework(run_python, fakes):
    code = "import sys, leapp_cuda; leapp_cuda.annotate.input_tensors('r', {}); print(*sys.modules)"
    modules = run_python(code, LEAPP_POOLS="off", **fakes.traced).stdout.split()
    assert fakes.story() == ["begin r"]
    assert not {"numpy", "torch", "warp", "cupy", "jax"} & set(modules)


@pytest.mark.parametrize(("pools", "allocator"), [("off", "None"), ("", "pool")])
@pytest.mark.parametrize(
    "imports",
    [
        "import cupy, leapp_cuda",
        "import leapp_cuda, cupy",
        "import leapp_cuda, importlib.util; importlib.util.find_spec('cupy'); import cupy",
    ],
)
def test_cupys_pool_is_off_only_when_asked(run_python, tmp_path, imports, pools, allocator):
    (tmp_path / "cupy").mkdir()
    (tmp_path / "cupy" / "__init__.py").write_text(CUPY)
    code = f"{imports}; print(cupy.cuda.allocator, type(cupy.__spec__.loader).__name__)"
    assert run_python(code, tmp_path, LEAPP_POOLS=pools).stdout.split() == [allocator, "SourceFileLoader"]


@pytest.mark.parametrize(("portable", "config"), [("1", ["ptx", "75"]), ("", ["None", "None"])])
@pytest.mark.parametrize("imports", ["import warp, leapp_cuda", "import leapp_cuda, warp"])
def test_warp_compiles_to_ptx_only_when_asked(run_python, tmp_path, imports, portable, config):
    (tmp_path / "warp.py").write_text("class config:\n    cuda_output = ptx_target_arch = None\n")
    code = f"{imports}; print(warp.config.cuda_output, warp.config.ptx_target_arch)"
    assert run_python(code, tmp_path, LEAPP_PORTABLE=portable).stdout.split() == config


def test_a_missing_cupy_is_still_missing(run_python):
    code = "import leapp_cuda, sys, importlib.util; sys.path.clear(); print(importlib.util.find_spec('cupy'))"
    assert run_python(code, LEAPP_POOLS="off").stdout == "None\n"


def test_output_survives_the_end_of_the_process(run_python, fakes):
    code = """
import sys
from leapp_cuda import annotate
annotate.input_tensors("r", {})
print("out", end=""), print("err", end="", file=sys.stderr)
annotate.output_tensors("r", {})
print("too late")
"""
    process = run_python(code, FAKE_RECORDER_EXIT="1", **fakes.traced)
    assert (process.stdout, process.stderr) == ("out", "err")


def test_the_profiler_is_switched_after_a_wait_and_a_flush(run_python, fakes):
    process = run_python(f"import ctypes; ctypes.CDLL({str(fakes.driver)!r})\n{PROFILED}", **fakes.profiled)
    expected = ["synchronise", "start", "push work", "pop", "work", "synchronise", "stop"]
    assert process.stdout.splitlines() == expected


def test_the_profiler_needs_no_cuda_and_never_loads_the_driver(run_python, fakes, tmp_path):
    process = run_python(PROFILED, LD_LIBRARY_PATH=str(fakes.programs), CUDA_HOME=str(tmp_path))
    assert process.stdout == "work\n"
