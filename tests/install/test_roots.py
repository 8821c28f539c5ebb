"""The three variables that choose an SDK behave alike, in the scripts and in CMake itself."""

import os
import platform

import pytest
from trees import run

ROOTS = ["CUDAToolkit_ROOT", "ONNXRUNTIME_ROOT", "TORCH_ROOT"]
PRODUCT_ONLY = ["-DLEAPP_BUILD_TESTS=OFF", "-DLEAPP_BUILD_SAMPLES=OFF"]


@pytest.fixture
def environment(tmp_path):
    kept = {name: value for name, value in os.environ.items() if name not in ROOTS}
    return kept | {"LEAPP_BUILD_DIR": str(tmp_path / "build")}


@pytest.mark.parametrize("script", ["setup.sh", "demo.sh", "test.sh", "lint.sh", "aarch64.sh build"])
@pytest.mark.parametrize("name", ROOTS)
def test_a_script_stops_at_a_wrong_root_before_it_does_anything(build, environment, tmp_path, script, name):
    if script.startswith(platform.machine()):
        pytest.skip("that script is for other processors")
    script, *action = script.split()
    for words, extra in (
        ([f"-D{name}={tmp_path}"], {}),
        ([f"-D{name}:PATH=."], {}),
        (["-D", f"{name}={tmp_path}"], {}),
        ([], {name: str(tmp_path)}),
    ):
        command = [build.source / "scripts" / script, *action, *words]
        output = run(*command, code=1, env=environment | extra, cwd=tmp_path)
        assert output.startswith(f"error: {name} is '{tmp_path}'")
        assert list(tmp_path.iterdir()) == []


def configure(build, folder, *words, **options):
    settings = [f"-DCUDAToolkit_ROOT={build.toolkit}", *PRODUCT_ONLY]
    generator = build.cache["CMAKE_GENERATOR"]
    output = run(build.cmake, "-S", build.source, "-B", folder, "-G", generator, *settings, *words, **options)
    return " ".join(output.split())


def test_cmake_stops_at_a_wrong_root_and_skips_an_absent_sdk(build, environment, tmp_path):
    folder = tmp_path / "build"
    for name in ROOTS:
        output = configure(build, folder, f"-D{name}=.", code=1, env=environment, cwd=tmp_path)
        assert f"{name} is '{tmp_path}'" in output
    for name in ROOTS[1:]:
        assert f"{name} is '{tmp_path}'" in configure(
            build, folder, code=1, env=environment | {name: str(tmp_path)}
        )
    assert not (folder / "build.ninja").exists()

    (tmp_path / "python3").symlink_to("/bin/false")
    hidden = "-DCMAKE_IGNORE_PATH=/usr/include/onnxruntime;/usr/local/include/onnxruntime"
    output = configure(build, folder, hidden, env=environment | {"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert "Skipping the ONNX Runtime adapter" in output
    assert "Skipping libleapp_torch.so" in output


def test_the_scripts_pass_on_relative_roots_and_other_arguments(build, environment, tmp_path):
    parts = ["include/onnxruntime_c_api.h", "include/torch/csrc/stable/c/shim.h", "lib/libtorch_cpu.so"]
    for path in (tmp_path / "an sdk" / part for part in parts):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("#define ORT_API_VERSION 17\n")
    environment["PATH"] += f":{build.folder}/libexec/leapp/cuda/bin"  # so that nvdisasm is not fetched
    environment |= {"CUDAToolkit_ROOT": build.toolkit, "TORCH_ROOT": "an sdk"}
    script = 'source "$1"; install_packages() { :; }; configure "${@:2}"'
    words = [*PRODUCT_ONLY, "-DONNXRUNTIME_ROOT=an sdk", "-DCMAKE_INSTALL_PREFIX=/opt/a b"]
    run(
        "bash", "-c", script, "bash", build.source / "scripts/setup.sh", *words, env=environment, cwd=tmp_path
    )
    cache = (tmp_path / "build/CMakeCache.txt").read_text().splitlines()
    assert "CMAKE_INSTALL_PREFIX:PATH=/opt/a b" in cache
    assert {f"{name}:PATH={tmp_path}/an sdk" for name in ROOTS[1:]} <= set(cache)
