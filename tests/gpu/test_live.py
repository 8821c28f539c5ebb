"""`leapp validate MODEL -- PROGRAM`, beside programs that keep their memory pools."""

import shlex
import time

import pytest

from harness import FOLDER, PYTHON, require_modules

PROGRAM = [PYTHON, FOLDER / "programs" / "live.py"]

pytestmark = pytest.mark.slow


def export(leapp, program, *options):
    leapp.trace(program, *options)
    leapp("export-onnx", "t.leapp", "-o", "m.onnx")


def test_a_host_flag_that_tracing_never_saw(leapp):
    require_modules("torch")
    program = [*PROGRAM, "host_flag_at_call_20", 40]
    export(leapp, program, "--watch", 0)
    difference = leapp.json("validate", "m.onnx", "--", *program, code=1)["live"]["difference"]
    assert (difference["call"], difference["port"]) == (21, "y")
    assert "'y'" in leapp(*shlex.split(difference["reproduce"])[1:], code=1).stderr

    (region,) = leapp.json("validate", "m.onnx", "--exact", "--", *PROGRAM, "captured", 3)["live"]["regions"]
    assert (region["calls"], region["dropped_calls"]) == (3, 1)


# Other tests' processes would take turns on the GPU with these two, thousands of times.
@pytest.mark.alone
def test_ten_thousand_steps_of_a_recurrent_policy(leapp):
    require_modules("torch")
    export(leapp, [*PROGRAM, "episodes", 10])
    start = time.monotonic()
    report = leapp.json("validate", "m.onnx", "--calls", 10_000, "--", *PROGRAM, "episodes", 10**9)
    print(f"checked 10,000 steps in {time.monotonic() - start:.1f} s: {report['outcome']}")
    (region,) = report["live"]["regions"]
    assert region["calls"] == 10_000
    assert {port["name"]: port["resets"] for port in region["ports"]} == {"h": 100, "action": 0}


def test_a_pipeline(leapp):
    require_modules("torch", "warp")
    program = [PYTHON, leapp.samples / "controller.py"]
    leapp.export(program, keep=["drive/torque"])
    report = leapp.json("validate", "m.onnx", "--", *program, "--seed", 7, "--steps", 100)
    calls = {region["name"]: region["calls"] for region in report["live"]["regions"]}
    assert calls == {"observe": 100, "policy": 100, "drive": 100}
    assert not any(port["resets"] for region in report["live"]["regions"] for port in region["ports"])
