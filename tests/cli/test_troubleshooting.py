"""docs/troubleshooting.md quotes real messages, and its entries without an example happen as it says.

tests/gpu/test_troubleshooting.py runs the examples.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from gpu.manual import ROOT, fragments_of, says, troubleshooting_entries

ENTRIES = troubleshooting_entries()
MESSAGES = [message for entry in ENTRIES for message in entry.messages]

TRACE = "leapp trace -o new.leapp"
PLAIN = f"{TRACE} -- $PROGRAM plain"
ZEROS = "python -c \"import numpy; numpy.save('x.npy', numpy.zeros(8, '{}'))\""

#: By a quoted message, the exit code and the commands that get it, beside an export of `actor_critic`.
PROVOKED = {
    "replay differs from eager": (3, f"{TRACE} -- $PROGRAM never_cleared"),
    "cannot make the trace portable": (3, f"{TRACE} --portable -- $PROGRAM plain"),
    "cannot export only PTX": (3, "leapp export-onnx t.leapp --ptx-only -o new.onnx"),
    "replay is within tolerance, not exact": (0, f"{TRACE} -- $PROGRAM summed_jitter"),
    "did not change while tracing, and ... frozen": (0, f"{TRACE} -- $PROGRAM actor_critic"),
    "memory pools were left on": (0, f"{TRACE} --keep-allocator -- $PROGRAM plain"),
    "the traced program failed": (5, f"{TRACE} -- false"),
    "there is no executable file of that name": (5, f"{TRACE} -- policy.py"),
    "differs from the program": (
        1,
        f"{PLAIN} && leapp export-onnx new.leapp -o new.onnx && "
        "leapp validate new.onnx -- python $LIVE flag_at_call_21 30",
    ),
    "the program does not match the model": (2, "leapp validate m.onnx -- $PROGRAM plain"),
    "a guard of ... failed, so the call changed no output and no state": (
        1,
        f"{TRACE} -- $PROGRAM steady_branch && {ZEROS.format('float32')} && "
        "leapp replay new.leapp -i x=x.npy -o out",
    ),
    "a kernel faulted": (1, "LEAPP_STAND_IN_FAIL_LAUNCH=1 leapp replay m.onnx --case 0 -o out"),
    "it is a Git LFS pointer": (
        2,
        "echo version https://git-lfs.github.com/spec/v1 >m.onnx; leapp inspect m.onnx",
    ),
    "it is cut short": (2, "truncate -s 100 t.leapp; leapp inspect t.leapp"),
    "it is not a trace, a bundle or an ONNX model": (2, "echo some words >notes; leapp inspect notes"),
    "whose format is not this project's": (2, "echo WRP1 and a graph >graph.wrp; leapp inspect graph.wrp"),
    "cannot use the cases in ... the file does not exist": (2, "rm m.cases.*; leapp validate m.onnx"),
    "cannot use the cases in ... they are another model's": (
        2,
        "leapp prune t.leapp --keep action | leapp export-onnx -o new.onnx; "
        "leapp validate m.onnx --cases new.cases.safetensors",
    ),
    "its external data, ... is missing or is not a file": (
        2,
        "leapp export-onnx t.leapp --external-data -o new.onnx; rm *.data; leapp inspect new.onnx",
    ),
    "no output has that name": (2, "leapp prune t.leapp --keep torque -o new.leapp"),
    "the input ... is missing": (2, "leapp replay m.onnx -o out"),
    "cannot use the value given for": (
        2,
        f"{ZEROS.format('float64')}; leapp replay m.onnx -i obs=x.npy -o out",
    ),
    "cannot write": (2, "leapp export-onnx t.leapp -o missing/m.onnx"),
    "will not write ... it is the same file as": (2, "leapp export-onnx t.leapp -o t.leapp"),
    "set TMPDIR to a folder": (2, f"TMPDIR=missing {PLAIN}"),
    "cannot find a usable GPU": (4, "LEAPP_STAND_IN_NO_DEVICE=1 leapp validate m.onnx"),
    "cannot use GPU": (4, "leapp validate m.onnx --device 7"),
    "cannot trace with this driver": (4, f"LEAPP_STAND_IN_DRIVER=12060 {PLAIN}"),
    "cannot use the NVIDIA driver": (4, "LEAPP_STAND_IN_DRIVER=12020 leapp validate m.onnx"),
    "its machine code was traced on sm_... and does not run on sm_": (
        4,
        "LEAPP_STAND_IN_ARCHITECTURE=87 leapp validate m.onnx",
    ),
    "cannot record through CUPTI ... already holds it": (4, f"LEAPP_STAND_IN_CUPTI_TAKEN=1 {PLAIN}"),
    "nvdisasm is missing": (0, f"LEAPP_NVDISASM= {PLAIN}"),
    "which is not a file": (4, f"LEAPP_CUPTI=missing {PLAIN}"),
    "cannot find NVRTC": (
        4,
        f"{TRACE} -- $PROGRAM steady_branch && LEAPP_NVRTC=missing leapp export-onnx new.leapp -o new.onnx",
    ),
}


@pytest.mark.parametrize("message", PROVOKED)
def test_the_message_is_given(leapp, policy, stand_in_program, message):
    assert message in MESSAGES
    code, commands = PROVOKED[message]
    folders = [leapp.executable.parent, Path(sys.executable).parent, os.environ["PATH"]]
    environment = leapp.environment | {
        "PATH": ":".join(map(str, folders)),
        "PROGRAM": str(stand_in_program),
        "LIVE": str(Path(__file__).with_name("live_program.py")),
    }
    shell = subprocess.run(
        ["bash", "-c", f"exec 2>&1 </dev/null; {commands}"],
        cwd=leapp.folder,
        env=environment,
        stdout=subprocess.PIPE,
        text=True,
        timeout=120,
    )
    assert shell.returncode == code and says(shell.stdout, message), shell.stdout


def test_every_entry_is_run_by_some_test():
    assert [entry.title for entry in ENTRIES if not entry.diff and not PROVOKED.keys() & entry.messages] == []


def test_every_quoted_message_is_in_the_sources():
    paths = [path for path in (ROOT / "lib").rglob("*") if path.suffix in (".cpp", ".h", ".py")]
    # A long message is written as several adjacent string literals.
    sources = "".join(re.sub(r'"\s*\n\s*f?"', "", path.read_text()) for path in paths)
    assert [part for message in MESSAGES for part in fragments_of(message) if part not in sources] == []


@pytest.mark.parametrize("entry", [entry for entry in ENTRIES if entry.diff], ids=lambda entry: entry.name)
def test_an_example_is_two_different_programs(entry):
    before, after = (compile(entry.program(sign), entry.name, "exec") for sign in "-+")
    assert before != after
