"""A model with only PTX takes the path that another architecture would."""

import shlex

import pytest

from harness import FOLDER, PYTHON, require_modules, require_tool

SOURCE = FOLDER / "programs" / "portable.cu"
BUILDS = {
    "compiled_by_the_driver": ["-arch=compute_75"],
    "beside_machine_code": ["-arch=compute_75", "-code={gpu},compute_75"],
    "separately_compiled": ["-arch=compute_75", "-code={gpu},compute_75", "-rdc=true"],
}


def build(leapp, flags):
    gpu = leapp.json("doctor")["devices"][0]["architecture"]
    words = [flag.format(gpu=gpu) for flag in flags]
    include = f"-I{leapp.prefix / 'include'}"
    leapp.run(require_tool("nvcc"), *words, "-maxrregcount=64", include, SOURCE, "-o", "program")
    return leapp.folder / "program"


def export_ptx(leapp, program):
    leapp.environment["LEAPP_CACHE_DIR"] = str(leapp.folder / "cache")
    leapp.trace(program, "--portable")
    leapp("export-onnx", "t.leapp", "--ptx-only", "-o", "m.onnx")
    report = leapp.json("inspect", "m.onnx")
    assert (report["has_machine_code"], report["ptx"]["target"]) == (False, "sm_75")
    return len(report["modules"])


@pytest.mark.slow
@pytest.mark.parametrize("name", BUILDS)
def test_cuda_program_validates_from_ptx(leapp, name):
    modules = export_ptx(leapp, [build(leapp, BUILDS[name])])
    for _ in ("compiled", "cached"):
        leapp("validate", "m.onnx", "--exact")
        assert leapp.json("cache", "info")["entries"] == modules


@pytest.mark.slow
def test_kernels_without_ptx_are_listed(leapp):
    program = build(leapp, ["-gencode=arch=compute_75,code={gpu}"])
    refusal = leapp.trace([program], "--portable", code=3).stderr
    assert "mix, from 'program'" in refusal and "count_call, from 'program'" in refusal


@pytest.mark.slow
@pytest.mark.parametrize("name", ["warp_fabric", "warp_mesh"])
def test_warp_program_validates_from_ptx(leapp, name):
    require_modules("warp")
    export_ptx(leapp, [PYTHON, FOLDER / "workloads" / "workloads.py", name])
    leapp("validate", "m.onnx")


@pytest.mark.slow
def test_sixteen_processes_fill_one_cache(leapp):
    modules = export_ptx(leapp, [build(leapp, BUILDS["beside_machine_code"])])
    validate = shlex.join([str(leapp.executable), "validate", "m.onnx", "--exact"])
    leapp.run("bash", "-c", f"seq 16 | xargs -P 16 -I {{}} {validate}", env={"CUDA_CACHE_DISABLE": "1"})
    assert len(list((leapp.folder / "cache" / "compiled").iterdir())) == modules
    assert "compiling" not in leapp("validate", "m.onnx", "--exact").stderr
    assert leapp.json("cache", "clear")["entries"] == modules
    assert "compiling" in leapp("validate", "m.onnx", "--exact").stderr


@pytest.mark.slow
@pytest.mark.parametrize("name", ["warp_host", "warp_graph"])
def test_loops_and_branches_take_the_path_of_an_older_driver(leapp, name):
    """The runtime's kernels and the model's are compiled as PTX 8.4, and each side of a branch is a node."""
    require_modules("warp")
    export_ptx(leapp, [PYTHON, FOLDER / "programs" / "looping.py", name])
    leapp("validate", "m.onnx", "--exact", env={"LEAPP_DRIVER_LIMIT": "12.4"})
