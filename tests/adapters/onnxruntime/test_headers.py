"""How CMake and the scripts come by ONNX Runtime's headers."""

import os
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[3]
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "ONNXRUNTIME_ROOT"}


def run(*words, **variables):
    return subprocess.run(words, env=ENVIRONMENT | variables, capture_output=True, text=True)


def make_sdk(root, folder, version):
    (root / folder).mkdir(parents=True)
    (root / folder / "onnxruntime_c_api.h").write_text(f"#define ORT_API_VERSION {version}\n")


@pytest.fixture
def configure(tmp_path):
    """Configures a project that only looks for them, with no system folder to search."""
    lines = ["cmake_minimum_required(VERSION 3.22)", "project(p NONE)"]
    lines += [f'include("{SOURCE}/cmake/{name}.cmake")' for name in ("Roots", "OnnxRuntime")]
    (tmp_path / "CMakeLists.txt").write_text("\n".join(lines))
    command = [os.environ.get("CMAKE", "cmake"), "-GNinja", "-S", tmp_path, "-B", tmp_path / "build"]
    return lambda *words, **variables: run(
        *command, "-DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF", *words, **variables
    )


def shell(line, tmp_path, **variables):
    script = f'source "$0/scripts/setup.sh"; {line}'
    return run("bash", "-c", script, SOURCE, LEAPP_BUILD_DIR=str(tmp_path / "build"), **variables)


@pytest.mark.parametrize("folder", ["include", "include/onnxruntime", "include/onnxruntime/core/session"])
def test_each_layout_is_found(configure, tmp_path, folder):
    root = tmp_path / "the sdk"
    make_sdk(root, folder, 17)
    assert str(root / folder) in configure(ONNXRUNTIME_ROOT=str(root)).stdout
    assert str(root / folder) in configure(f"-DONNXRUNTIME_ROOT={root}", ONNXRUNTIME_ROOT="absent").stdout
    assert shell('require_onnxruntime "$ROOT"', tmp_path, ROOT=str(root)).returncode == 0


@pytest.mark.parametrize("version", [None, 16])
def test_a_wrong_root_is_an_error(configure, tmp_path, version):
    root = tmp_path / "sdk"
    if version:
        make_sdk(root, "include", version)
    for outcome in (
        shell("configure", tmp_path, ONNXRUNTIME_ROOT=str(root)),
        configure(ONNXRUNTIME_ROOT=str(root)),
    ):
        assert outcome.returncode == 1
        assert "ONNXRUNTIME_ROOT is" in outcome.stderr


def test_an_absent_sdk_is_skipped(configure):
    outcome = configure()
    assert outcome.returncode == 0
    assert "Skipping the ONNX Runtime adapter" in outcome.stdout


@pytest.mark.parametrize("contents", [None, "another package"])
def test_a_failed_download_is_no_error_and_leaves_nothing(tmp_path, contents):
    (tmp_path / "linux-64").mkdir()
    serve = 'echo "$CONTENTS" >"$build_dir/../linux-64/$onnxruntime_package.conda"; ' if contents else ""
    (tmp_path / "build").mkdir()
    outcome = shell(
        serve + "fetch_onnxruntime", tmp_path, LEAPP_CONDA_CHANNEL=tmp_path.as_uri(), CONTENTS=contents or ""
    )
    assert outcome.returncode == 0
    assert "could not be fetched" in outcome.stderr
    assert ("did NOT match" in outcome.stderr) == bool(contents)
    assert not list((tmp_path / "build").iterdir())
