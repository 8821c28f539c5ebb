"""Where there is no PyTorch, its headers alone give an adapter that works with one installed later."""

import os
import shutil
import sys

import pytest
from trees import run

SCRIPT = """
import sys, torch, leapp_cuda.torch
model = leapp_cuda.torch.load(sys.argv[1])
print([output.tolist() for output in model(torch.arange(8.0))])
print(*{line.split(None, 5)[5] for line in open("/proc/self/maps") if "libleapp_torch" in line}, end="")
"""


def test_an_adapter_built_without_libtorch_gives_what_the_usual_one_gives(build, recorded, tmp_path):
    packages = build.folder / "torch"
    if not packages.is_dir():
        pytest.skip("scripts/test.sh fetched no PyTorch")
    # Here and with the build's own settings, ccache has every object but the adapter's already.
    folder = build.folder / "without-torch"
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "torch-headers/torch").mkdir(parents=True)
    (folder / "torch-headers/torch/include").symlink_to(packages / "torch/include")
    (tmp_path / "python3").symlink_to("/bin/false")
    hidden = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "TORCH_ROOT": ""}
    options = [f"-DCUDAToolkit_ROOT={build.toolkit}", "-DLEAPP_BUILD_TESTS=OFF", "-DLEAPP_BUILD_SAMPLES=OFF"]
    settings = ("CMAKE_BUILD_TYPE", "CMAKE_CXX_COMPILER", "CMAKE_CXX_FLAGS")
    options += [f"-D{name}={build.cache[name]}" for name in settings]
    run(
        build.cmake,
        "-S",
        build.source,
        "-B",
        folder,
        "-G",
        build.cache["CMAKE_GENERATOR"],
        *options,
        env=hidden,
    )
    run(build.cmake, "--build", folder, "--target", "leapp_torch", "leapp_python", env=hidden)
    assert "[libtorch_cpu.so]" in run("readelf", "--dynamic", folder / "lib/libleapp_torch.so")

    def outputs_with(tree):
        environment = build.environment | {"PYTHONPATH": f"{tree}/lib/python:{packages}"}
        model = recorded("actor_critic") / "m.onnx"
        *_, outputs, adapter = run(sys.executable, "-B", "-c", SCRIPT, model, env=environment).splitlines()
        assert adapter == str(tree / "lib/libleapp_torch.so")
        return outputs

    assert outputs_with(folder) == outputs_with(build.folder)
