"""`pip install` of the checkout. With the build's own settings, ccache has every object already."""

import importlib.metadata
import re
import shutil
import sys
import sysconfig

import pytest
from trees import SYSTEM_LIBRARIES, check_no_build_path, check_works, libraries_from_outside, run

SETTINGS = (
    "CMAKE_C_COMPILER",
    "CMAKE_CXX_COMPILER",
    "CMAKE_CXX_COMPILER_LAUNCHER",
    "CMAKE_CXX_FLAGS",
    "ONNXRUNTIME_ROOT",
    "TORCH_ROOT",
)


def make_wheel(build, folder, build_folder, code=0, **defines):
    defines = {name: build.cache[name] for name in SETTINGS if build.cache.get(name)} | defines
    defines["CUDAToolkit_ROOT"] = build.toolkit
    for name, fetched in (("ONNXRUNTIME_ROOT", "onnxruntime"), ("TORCH_ROOT", "torch/torch")):
        if (build.folder / fetched).is_dir():
            defines.setdefault(name, build.folder / fetched)
    settings = [f"build-dir={build_folder}", f"cmake.build-type={build.cache['CMAKE_BUILD_TYPE']}"]
    settings += [f"cmake.define.{name}={value}" for name, value in defines.items()]
    words = ["wheel", "--no-deps", "--no-build-isolation", "--no-index", "-w", folder, build.source]
    return run(sys.executable, "-m", "pip", *words, *(f"--config-settings={s}" for s in settings), code=code)


@pytest.fixture(scope="module")
def environment(build, tmp_path_factory):
    """A virtual environment that holds leapp and nothing else."""
    folder = tmp_path_factory.mktemp("pip")
    (build.folder / "pip/CMakeCache.txt").unlink(missing_ok=True)
    make_wheel(build, folder, build.folder / "pip")
    (wheel,) = folder.glob(f"leapp_cuda-{build.cache['CMAKE_PROJECT_VERSION']}-py3-none-linux_*.whl")
    run(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
    python = folder / "venv/bin/python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", wheel)
    return folder / "venv"


@pytest.fixture(scope="module")
def site(environment):
    (folder,) = environment.glob("lib/python*/site-packages")
    return folder


def test_it_gives_the_command(build, environment, site, tmp_path):
    prefix = site / "leapp_cuda/_native"
    check_works(build, prefix, tmp_path, environment / "bin/leapp")
    check_no_build_path(build, site)
    assert libraries_from_outside(prefix) <= SYSTEM_LIBRARIES
    assert "no command 'nothing'" in run(environment / "bin/leapp", "nothing", code=2)


def test_it_gives_the_package(build, environment, site, recorded):
    assert {path.name.split("-")[0] for path in site.iterdir()} == {"leapp_cuda"}
    script = f"""
import sys
sys.path.append({sysconfig.get_path("purelib")!r})  # for NumPy
import leapp_cuda
model = leapp_cuda.InferenceManager(sys.argv[1])
print(sorted(model.run_policy(model.get_mock_input())))
print(*{{line.split(None, 5)[5] for line in open("/proc/self/maps") if "libleapp" in line}}, end="")
"""
    model = recorded("actor_critic") / "m.onnx"
    lines = run(environment / "bin/python", "-I", "-c", script, model, env=build.environment).splitlines()
    assert lines == ["['action', 'value']", str(site / "leapp_cuda/_native/lib/libleapp_runtime.so")]


def test_the_command_finds_nvidias_wheels_beside_it(build, environment, site):
    cupti = site / "nvidia/cu13/lib/libcupti.so.13"
    cupti.parent.mkdir(parents=True)
    try:
        shutil.copy(build.environment["LEAPP_CUPTI"], cupti)
        report = run(environment / "bin/leapp", "doctor", env={})
    finally:
        shutil.rmtree(site / "nvidia")
    if "libcupti.so.13" not in run("/sbin/ldconfig", "--print-cache"):  # the loader is asked first
        assert str(cupti) in report


def test_it_asks_for_nvdisasm_and_keeps_the_extra(site):
    (distribution,) = importlib.metadata.distributions(path=[str(site)])
    conditions = {re.match(r"[\w-]+", line)[0]: line.partition(";")[2] for line in distribution.requires}
    assert conditions["nvidia-cuda-nvdisasm"] == ""
    for name in ("nvidia-cuda-cupti", "nvidia-cuda-nvrtc"):
        assert re.fullmatch(r" *extra == .cuda.", conditions[name])


def test_missing_system_packages_are_named(build, tmp_path):
    hidden = {f"CMAKE_DISABLE_FIND_PACKAGE_{name}": "ON" for name in ("CLI11", "ONNX")}
    output = make_wheel(build, tmp_path, tmp_path / "build", code=1, **hidden)
    assert "sudo apt-get install libcli11-dev libonnx-dev\n" in output
