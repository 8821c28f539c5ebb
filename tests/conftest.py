"""Fixtures for the tests that drive a build tree, which LEAPP_BUILD_DIR names, on the stand-in driver."""

import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or ONNX Runtime reports each session to its makers

from support.tool import Tool  # noqa: E402


@pytest.fixture(scope="session")
def build_dir():
    folder = os.environ.get("LEAPP_BUILD_DIR")
    if not folder:
        pytest.fail("set LEAPP_BUILD_DIR to the build folder, or run the tests through ctest")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def stand_in_environment(build_dir, tmp_path_factory):
    """The environment in which leapp, and what it traces, find the stand-in driver and CUPTI."""
    folder = build_dir / "tests" / "stand_in"
    return {
        **os.environ,
        "LD_LIBRARY_PATH": str(folder),
        "LEAPP_CUPTI": str(folder / "libcupti.so.13"),
        "LEAPP_CACHE_DIR": str(tmp_path_factory.mktemp("cache")),
    }


@pytest.fixture(scope="session")
def stand_in_program(build_dir):
    """A marked program, run as `stand_in_program SCENARIO [CALLS]`."""
    return build_dir / "tests" / "stand_in_program"


@pytest.fixture
def leapp(build_dir, stand_in_environment, tmp_path):
    """The executable, run in this test's `tmp_path`."""
    return Tool(build_dir / "bin" / "leapp", tmp_path, stand_in_environment)


@pytest.fixture(scope="session")
def recorded(build_dir, stand_in_environment, stand_in_program, tmp_path_factory):
    """Gives a folder with a scenario's `t.leapp`, and `m.onnx` with its side files. Tests only read it."""
    folders = {}

    def folder_of(scenario, *options):
        key = scenario, *options
        if key not in folders:
            tool = Tool(build_dir / "bin" / "leapp", tmp_path_factory.mktemp(scenario), stand_in_environment)
            tool("trace", "-o", "t.leapp", *options, "--", stand_in_program, scenario)
            tool("export-onnx", "t.leapp", "-o", "m.onnx")
            folders[key] = tool.folder
        return folders[key]

    return folder_of
