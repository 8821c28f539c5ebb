"""The adapter in ONNX Runtime, on both providers. programs/in_onnxruntime.py has the checks themselves."""

import functools
import importlib.metadata
import os

import pytest

import onnx
from harness import FOLDER, PYTHON, require_modules
from support.onnx_graphs import surround

# The tests of one provider share a workspace, and so a process.
CPU, CUDA = (
    pytest.param(name, marks=[pytest.mark.slow, pytest.mark.xdist_group(f"onnxruntime-{name}")])
    for name in ("cpu", "cuda")
)

ORDINARY_MODEL = """<ir_version: 8, opset_import: ["": 17]>
ordinary (float[3] x) => (float[3] y) <float[3] offset = {1, 2, 3}> { y = Add(x, offset) }"""


def prepare(leapp, provider):
    require_modules("onnxruntime")
    if provider == "cuda" and not any(importlib.metadata.distributions(name="onnxruntime-gpu")):
        pytest.skip("onnxruntime-gpu is not installed")
    if not (leapp.prefix / "lib" / "libleapp_onnxruntime.so").exists():
        pytest.skip("the ONNX Runtime adapter was not built")
    leapp.find_wheel_libraries()
    leapp.environment["PATH"] = os.pathsep.join([os.path.dirname(PYTHON), leapp.environment["PATH"]])


@pytest.fixture(scope="module")
def workspace(new_workspace):
    """Gives a provider's workspace, which has the N-body model, its variants and an eager run."""

    @functools.cache
    def make(provider):
        leapp = new_workspace(f"onnxruntime-{provider}-{os.environ.get('LEAPP_GPU_PHASE', '')}")
        prepare(leapp, provider)
        leapp.export([leapp.samples / "nbody"], keep=["force"])
        leapp("export-onnx", "t.leapp", "--external-data", "-o", "external.onnx")
        model = onnx.load(leapp.folder / "m.onnx")
        onnx.save(surround(model, "attractor", "force"), leapp.folder / "surrounded.onnx")
        leapp.run(leapp.samples / "nbody", "--seed", 7, "--save", "eager")
        return leapp

    return make


def check(leapp, name, *arguments, **options):
    return leapp.run(
        PYTHON, FOLDER / "programs" / "in_onnxruntime.py", name, *arguments, name=name, **options
    )


@pytest.mark.parametrize("memory", ["pageable", "pinned", "device"])
@pytest.mark.parametrize("provider", [CPU, CUDA])
def test_placement(workspace, provider, memory):
    refused = (provider, memory) == ("cpu", "device")
    outcome = check(workspace(provider), "placement", provider, memory, code=int(refused))
    assert ("no data transfer registered" in outcome.stderr) == refused, outcome.stderr


@pytest.mark.parametrize("name", ["external_data", "between_nodes", "lifetimes", "threads"])
@pytest.mark.parametrize("provider", [CPU, CUDA])
def test_on_both_providers(workspace, provider, name):
    check(workspace(provider), name, provider)


@pytest.mark.parametrize("name", ["user_stream", "cuda_graph"])
@pytest.mark.parametrize("provider", [CUDA])
def test_on_the_stream(workspace, provider, name):
    check(workspace(provider), name, provider)


@pytest.mark.parametrize("provider", [CPU, CUDA])
def test_validate(workspace, provider):
    leapp = workspace(provider)
    report = leapp.json("validate", "m.onnx", "--exact", "--runtime", "onnxruntime", "--provider", provider)
    assert report["runtime"]["provider"] == provider
    assert [case["outcome"] for case in report["cases"]] == ["exact"] * 6


@pytest.mark.alone
def test_a_thousand_rounds_leave_device_memory_level(workspace, record_property):
    leapp = workspace("cuda")
    onnx.save(onnx.parser.parse_model(ORDINARY_MODEL), leapp.folder / "ordinary.onnx")
    record_property("figures", check(leapp, "rounds").stdout)


@pytest.mark.alone
def test_time_beside_the_c_api(leapp, work_folder, record_property):
    """Only the outputs are judged, never the times."""
    prepare(leapp, "cuda")
    model = work_folder / "test_workload-policy" / "m.onnx"
    if not model.exists():
        require_modules("torch")
        leapp.export([PYTHON, FOLDER / "workloads" / "workloads.py", "policy"], keep=["y0"])
        model = leapp.folder / "m.onnx"
    runtime = leapp.prefix / "lib" / "libleapp_runtime.so"
    outcome = leapp.run(PYTHON, FOLDER / "programs" / "time_onnxruntime.py", runtime, model)
    assert "IOBinding" in outcome.stdout
    record_property("figures", "policy in " + outcome.stdout)
