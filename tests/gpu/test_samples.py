"""The samples go through the whole pipeline, and pruning takes what it should out of their files."""

import pytest

import onnx
from harness import PYTHON, require_modules
from stages import check_sample_follows_eager, check_validates_and_profiles


def kernel_names(report):
    return {kernel["name"].partition("(")[0] for kernel in report["kernels"]}


def total(report, quantity):
    return report["regions"][0]["totals"][quantity]


def test_nbody(leapp):
    program = [leapp.samples / "nbody"]
    leapp.export(program, keep=["force"])
    onnx.checker.check_model(str(leapp.folder / "m.onnx"))
    check_validates_and_profiles(leapp)
    check_sample_follows_eager(leapp, program, "attractor", kept=["force"], pruned=["energy"], steps=1000)

    whole, pruned = leapp.json("inspect", "t.leapp"), leapp.json("inspect", "m.onnx")
    assert kernel_names(whole) == {"compute_forces", "integrate", "compute_energies", "sum_energies"}
    assert kernel_names(pruned) == {"compute_forces", "integrate"}
    assert (total(whole, "launches"), total(pruned, "launches")) == (4, 2)
    assert (leapp.folder / "t.leapp").stat().st_size < 300_000


def test_nvrtc_cublas(leapp):
    leapp.find_wheel_libraries()
    program = [leapp.samples / "nvrtc_cublas"]
    leapp.export(program, keep=["colours"])
    check_validates_and_profiles(leapp)
    check_sample_follows_eager(leapp, program, "points", kept=["colours"])


@pytest.mark.slow
def test_actor_critic(leapp):
    require_modules("torch")
    program = [PYTHON, leapp.samples / "actor_critic.py"]
    leapp.export(program, keep=["action"])
    check_validates_and_profiles(leapp)
    check_sample_follows_eager(leapp, program, "obs", kept=["action"], pruned=["value"])

    leapp("export-onnx", "t.leapp", "-o", "whole.onnx")
    whole, pruned = leapp.json("inspect", "whole.onnx"), leapp.json("inspect", "m.onnx")
    assert total(whole, "launches") - total(pruned, "launches") >= 5  # three layers and two activations
    critic_bytes = 4 * (49 * 512 + 513 * 256 + 257)
    assert total(whole, "constant_bytes") - total(pruned, "constant_bytes") >= critic_bytes
    # The weights are random, so three of each one's four bytes cannot be compressed.
    whole_bytes, pruned_bytes = ((leapp.folder / name).stat().st_size for name in ("whole.onnx", "m.onnx"))
    assert whole_bytes - pruned_bytes > critic_bytes * 0.7


@pytest.mark.slow
def test_fabric(leapp):
    require_modules("torch", "warp")
    program = [PYTHON, leapp.samples / "fabric.py"]
    leapp.export(program, keep=["command"])
    check_validates_and_profiles(leapp)
    check_sample_follows_eager(leapp, program, "goal", kept=["command"], pruned=["clearance"])
