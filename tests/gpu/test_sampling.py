"""Programs that draw random numbers or pass scalars export with no flag, and follow the live program."""

import numpy as np
import pytest

from harness import FOLDER, PYTHON, require_modules
from programs.sampling import FRAMEWORKS
from stages import check_streamed

pytestmark = pytest.mark.slow

CALLS = 1000
#: The programs that also run in each host, with and without the pass `generators`.
HOSTED = {"denoiser": ["", "generators"], "rejection": [""], "attention": [""]}


def export(leapp, name, *options):
    require_modules(FRAMEWORKS[name], *["transformers"] * (name == "language_model"))
    program = [PYTHON, FOLDER / "programs" / "sampling.py", name]
    leapp.environment["TORCHINDUCTOR_CACHE_DIR"] = str(leapp.folder / "inductor")
    leapp.trace(program, *options)
    leapp("export-onnx", "t.leapp", "-o", "m.onnx")
    leapp("validate", "--exact", "m.onnx")
    return program, leapp.json("inspect", "m.onnx")["regions"][0]


@pytest.mark.parametrize("name", [name for name in FRAMEWORKS if name not in ("adam", "cupy_between_calls")])
def test_it_follows_the_live_program_bit_for_bit(leapp, name):
    program, _ = export(leapp, name, *["--keep-allocator"] * (name == "captured"))
    (live,) = leapp.json("validate", "--exact", "m.onnx", "--", *program, CALLS, 7)["live"]["regions"]
    assert live["exact_calls"] == CALLS
    for disabled in HOSTED.get(name, []):
        require_modules("onnxruntime")
        leapp.find_wheel_libraries()
        leapp("export-onnx", "t.leapp", "-o", "hosted.onnx", *["--disable", disabled] * bool(disabled))
        assert (
            leapp.run(PYTHON, FOLDER / "programs" / "sampling_hosts.py", name, "hosted.onnx").stdout
            == "exact\n"
        )
        check_streamed(leapp, "hosted.onnx")


def test_draws_between_calls_are_left_out_of_a_state_on_the_gpu(leapp):
    _, region = export(leapp, "cupy_between_calls")
    assert not [note["text"] for note in region["notes"] if note["warning"]]
    positions = []
    for steps in (1, 3):
        leapp("replay", "m.onnx", "--case", 0, "--steps", steps, "-o", "out")
        positions.append(np.load(leapp.folder / "out" / "curand_position.npy").item())
    assert positions[1] - positions[0] == 2 * 50  # a thread makes two normal numbers at a time


def test_adams_corrections_are_exposed(leapp):
    _, region = export(leapp, "adam", "--expose-scalars")
    assert [port["dtype"] for port in region["ports"] if port["role"] == "input"] == ["float32"] * 3


def test_the_sample_follows_the_live_program(leapp):
    require_modules("torch")
    program = [PYTHON, leapp.samples / "diffusion_policy.py"]
    leapp.export(program, keep=["actions"])
    leapp("validate", "--exact", "m.onnx", "--", *program, "--seed", 7, "--steps", 200)
