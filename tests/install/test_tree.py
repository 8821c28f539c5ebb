"""`cmake --install`, and a C project that uses the result."""

import re

import numpy as np
import pytest
from trees import SYSTEM_LIBRARIES, check_no_build_path, check_works, libraries_from_outside, run

from support.tool import Tool


def test_a_moved_tree_works(build, moved, tmp_path):
    check_works(build, moved, tmp_path)
    assert {"libc", "libstdc++"} <= libraries_from_outside(moved) <= SYSTEM_LIBRARIES


def test_it_holds_no_build_path(build, moved):
    check_no_build_path(build, moved, moved.with_name("here"))


def test_no_library_is_looked_for_in_the_working_folder(build, moved):
    for tree in (build.folder, moved):
        for path in (tree / "bin/leapp", *tree.glob("lib/libleapp_*.so")):
            (folders,) = re.findall(r"RPATH.*\[(.*)\]", run("readelf", "--dynamic", path))
            assert all(folder.startswith("$ORIGIN") for folder in folders.split(":")), f"{path}: {folders}"


def test_it_shadows_no_library_of_the_system(moved):
    assert [path for path in (moved / "lib").glob("*.so*") if not path.name.startswith("libleapp_")] == []


def test_it_finds_the_parts_of_the_toolkit(build, moved, tmp_path):
    environment = {name: value for name, value in build.environment.items() if name != "LEAPP_CUPTI"}
    environment |= {"LD_LIBRARY_PATH": "", "CUDA_HOME": "", "CUDA_PATH": ""}
    for part in Tool(moved / "bin" / "leapp", tmp_path, environment).json("doctor")["parts"]:
        if part["part"] in ("cupti", "nvrtc", "nvdisasm"):
            assert part["found"], part
            assert not part["detail"].startswith(f"{build.folder}/")


@pytest.fixture(scope="module")
def run_model(build, moved, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run_model")
    source = moved / "share/leapp/samples/run_model"
    run(
        build.cmake, "-S", source, "-B", folder, "-G", build.cache["CMAKE_GENERATOR"], f"-Dleapp_ROOT={moved}"
    )
    run(build.cmake, "--build", folder)
    return folder / "run_model"


@pytest.mark.parametrize("scenario", ["actor_critic", "recurrent"])
def test_the_c_sample_gives_what_replay_gives(build, run_model, recorded, leapp, tmp_path, scenario):
    model = recorded(scenario) / "m.onnx"
    (region,) = leapp.json("inspect", model)["regions"]
    expected = []
    for session in range(2):
        words = []
        for port in (port for port in region["ports"] if port["role"] == "input"):
            ramp = session + np.arange(np.prod(port["shape"]), dtype=np.float32) / 8
            np.save(tmp_path / f"{port['name']}.npy", ramp.reshape(port["shape"]))
            words += ["-i", f"{port['name']}={port['name']}.npy"]
        leapp("replay", model, *words, "--steps", 3, "-o", "out")
        for name in (port["name"] for port in region["ports"] if port["role"] == "output"):
            expected.append(
                f"session {session}: {name}[0] = {np.load(tmp_path / f'out/{name}.npy').flat[0]:.9g}"
            )
    assert len({line.split(" = ")[1] for line in expected}) > 1
    assert run(run_model, model, env=build.environment).splitlines() == expected


def test_the_c_sample_reports_a_bad_file(build, run_model):
    assert "absent.onnx" in run(run_model, "absent.onnx", code=2, env=build.environment)


def configure_project(build, moved, folder, text, code=0):
    (folder / "CMakeLists.txt").write_text(f"cmake_minimum_required(VERSION 3.22)\nproject(user C)\n{text}")
    generator = build.cache["CMAKE_GENERATOR"]
    return run(
        build.cmake, "-S", folder, "-B", folder / "b", "-G", generator, f"-Dleapp_ROOT={moved}", code=code
    )


def test_the_markers_need_no_library(build, moved, tmp_path):
    source = '#include <leapp/annotate.h>\nint main(void) { leapp_begin("a"); leapp_end("a"); return 0; }\n'
    (tmp_path / "marked.c").write_text(source)
    text = "find_package(leapp REQUIRED)\nadd_executable(marked marked.c)\n"
    configure_project(build, moved, tmp_path, text + "target_link_libraries(marked leapp::annotate)")
    run(build.cmake, "--build", tmp_path / "b")
    assert run(tmp_path / "b/marked") == ""
    assert "libleapp" not in run("ldd", tmp_path / "b/marked")


def test_another_version_is_not_taken(build, moved, tmp_path):
    output = configure_project(build, moved, tmp_path, "find_package(leapp 99 REQUIRED)", code=1)
    assert f"version: {build.cache['CMAKE_PROJECT_VERSION']}" in output
