"""The three variables that choose an SDK behave alike, in the scripts and in CMake itself."""

import os

import pytest
from trees import run

ROOTS = ["CUDAToolkit_ROOT"]


@pytest.fixture
def environment(tmp_path):
    kept = {name: value for name, value in os.environ.items() if name not in ROOTS}
    return kept | {"LEAPP_BUILD_DIR": str(tmp_path / "build")}


@pytest.mark.parametrize("script", ["setup.sh", "demo.sh", "test.sh", "lint.sh"])
@pytest.mark.parametrize("name", ROOTS)
def test_a_script_stops_at_a_wrong_root_before_it_does_anything(build, environment, tmp_path, script, name):
    for words, extra in (
        ([f"-D{name}={tmp_path}"], {}),
        ([f"-D{name}:PATH=."], {}),
        (["-D", f"{name}={tmp_path}"], {}),
        ([], {name: str(tmp_path)}),
    ):
        output = run(build.source / "scripts" / script, *words, code=1, env=environment | extra, cwd=tmp_path)
        assert output.startswith(f"error: {name} is '{tmp_path}'")
        assert list(tmp_path.iterdir()) == []


def configure(build, folder, *words, **options):
    toolkit = build.cache["CUDAToolkit_BIN_DIR"].removesuffix("/bin")
    settings = [f"-DCUDAToolkit_ROOT={toolkit}", "-DLEAPP_BUILD_TESTS=OFF", "-DLEAPP_BUILD_SAMPLES=OFF"]
    generator = build.cache["CMAKE_GENERATOR"]
    output = run(build.cmake, "-S", build.source, "-B", folder, "-G", generator, *settings, *words, **options)
    return " ".join(output.split())


@pytest.mark.parametrize("name", ROOTS)
def test_cmake_stops_at_a_wrong_root(build, environment, tmp_path, name):
    output = configure(build, tmp_path / "build", f"-D{name}={tmp_path}", code=1, env=environment)
    assert f"{name} is '{tmp_path}'" in output
    assert not (tmp_path / "build/build.ninja").exists()
