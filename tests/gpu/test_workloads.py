"""Each framework's kernels go through the whole pipeline, and then give what eager gives."""

import pytest
import safetensors.numpy

from harness import FOLDER, PYTHON, require_modules
from stages import check_replay, check_streamed, check_unseen, check_validates_and_profiles
from workloads.workloads import REFERENCE, check_follows_inputs

MODULES = {
    "compiled": ["torch", "triton"],
    "resnet18": ["torchvision"],
    "resnet50_half": ["torchvision"],
    "googlenet": ["torchvision"],
    "llama": ["torch", "transformers"],
    "cupy_fft": ["cupy"],
    "jax_mlp": ["jax"],
    "warp_fabric": ["warp"],
    "warp_mesh": ["warp"],
    "warp_grid": ["warp"],
}
OUTPUT_COUNTS = {"linalg": 3, "cupy_fft": 2}


@pytest.mark.slow
@pytest.mark.parametrize("name", REFERENCE)
def test_workload(leapp, name, tmp_path):
    require_modules(*MODULES.get(name, ["torch"]))
    # These compilers choose kernels by timing them. The traced run does so, and the eager one follows it.
    leapp.environment |= {
        "TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "inductor"),
        "JAX_COMPILATION_CACHE_DIR": str(tmp_path / "jax"),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }
    program = [PYTHON, FOLDER / "workloads" / "workloads.py", name]

    exported = leapp.export(program, keep=[f"y{i}" for i in range(OUTPUT_COUNTS.get(name, 1))])
    assert [line for line in exported.stderr.splitlines() if "blanked, not removed" in line] == []
    warnings = [line for line in exported.stderr.splitlines() if line.lstrip().startswith("warning:")]
    # Inductor's autotuner reads results back in the first call.
    assert [line for line in warnings if name != "compiled" or "only in call 1, the host" not in line] == []
    check_validates_and_profiles(leapp)
    if name in ("policy", "resnet18", "llama", "warp_grid"):
        check_streamed(leapp)
    if name == "resnet18":
        (region,) = leapp.json("inspect", "m.onnx")["regions"]
        assert any(operation["at_load"] for operation in region["operations"]), "the weights' transposes fold"

    leapp.run(*program, "--seed", 7, "--steps", 3, "--save", "eager", name="eager")
    inputs, outputs = (
        safetensors.numpy.load_file(leapp.folder / "eager" / f"{ports}.safetensors")
        for ports in ("inputs", "outputs")
    )
    check_unseen(leapp, inputs)
    cases = safetensors.numpy.load_file(leapp.folder / "m.cases.safetensors")
    for port, value in outputs.items():
        check_follows_inputs(value, cases[f"0/{name}/{port}"])
    check_replay(leapp, ["-i", "eager/inputs.safetensors"], outputs)
