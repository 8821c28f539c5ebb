"""The files and commands of docs/tutorial.md work as they are written, and print what the page shows.

To refresh the page's output, name a file in LEAPP_TUTORIAL_OUTPUT:

    LEAPP_TUTORIAL_OUTPUT=$PWD/docs/tutorial.md scripts/gpu-test.sh tests/gpu/test_tutorial.py

The test then writes the page there with the output of this run, and checks only the exit codes and the
essential lines.
"""

import os
import re
import shlex
from pathlib import Path

import pytest

from harness import PYTHON, require_modules
from manual import BLOCK, COMMAND, TUTORIAL

#: By the start of a command, the lines that the tutorial's text relies on.
ESSENTIAL = {
    "leapp trace": [r"state +target +float32\[16,4\]", "are frozen", "matches 5 recorded calls bit for bit"],
    "leapp prune": ["kept state: 'target'", "removed outputs: 'value'"],
    "leapp export-onnx": [r"value .* pruned", "wrote the model to 'arm.onnx'"],
    "leapp validate": ["passed: 6 replays exact"],
    "bash check.sh ||": ["call 1 of 'arm' differs from the program", "arm.failed.safetensors", "exit code 1"],
    "bash check.sh": ["passed: 100 calls agreed"],
}

#: Lines that come and go with the timing, or with the kernels that a library picks for a GPU.
INCIDENTAL = re.compile(r"leapp: info: |step \d+: |  note: |  [a-z-]+ +(nothing to gain|.* from \d.* to \d)")


def without_figures(line):
    """The line without its numbers, their units and plurals, the counts of operations, and the GPU's name."""
    line = re.sub(
        r"(?<=GPU 0 )\(.*\)|(?<=run on ).*(?= beside)|(?<=': )\d+ launch.*(?= of constants)", "", line
    )
    line = re.sub(r"-?\b\d[\d.]*(e[-+]\d+)?( ([KMG]i)?B\b)?", "#", line)
    return " ".join(re.sub(r"s\b", "", line).split())


def lines_missing_from(output, shown):
    """The lines that the page shows and the command did not print."""
    printed = set(map(without_figures, output.splitlines()))
    lines = [line for line in shown.splitlines() if not INCIDENTAL.match(line)]
    return [line for line in lines if without_figures(line) not in printed]


def positions_in(output):
    return [float(number) for number in re.findall(r"the first joint is at (\S+)", output)]


def follow(leapp, page):
    """Saves the page's files and runs its commands. Gives each command, its shown output and its outcome."""
    tools = leapp.folder / "tools"
    tools.mkdir(exist_ok=True)
    (tools / "python").write_text(f'#!/bin/sh\nexec {shlex.quote(PYTHON)} "$@"\n')
    (tools / "python").chmod(0o755)
    environment = {
        "PREFIX": str(leapp.prefix),
        "PATH": f"{tools}:{leapp.prefix / 'bin'}:{os.environ['PATH']}",
    }
    steps = []
    for block in BLOCK.finditer(page):
        if block["language"] != "console":
            (leapp.folder / block["file"]).write_text(block["text"])
            continue
        for line, shown in COMMAND.findall(block["text"]):
            outcome = leapp.run("bash", "-c", f"exec 2>&1; {line}", env=environment)
            steps.append((line, shown, outcome.stdout.replace(f"{leapp.folder}/", "")))
    return steps


def with_outputs(page, outputs):
    """The page with each command followed by the next of `outputs`."""
    outputs = iter(outputs)

    def refresh(block):
        if block["language"] != "console":
            return block[0]
        commands = "".join(f"$ {line}\n{next(outputs)}" for line, _ in COMMAND.findall(block["text"]))
        return f"```console\n{commands}```"

    return BLOCK.sub(refresh, page)


@pytest.mark.slow
def test_tutorial(leapp):
    require_modules("torch", "warp")
    page = TUTORIAL.read_text()
    steps = follow(leapp, page)
    refreshed = os.environ.get("LEAPP_TUTORIAL_OUTPUT")
    if refreshed:
        Path(refreshed).write_text(with_outputs(page, [output for _, _, output in steps]))

    essential = dict(ESSENTIAL)
    for line, _, output in steps:
        start = next((start for start in essential if line.startswith(start)), None)
        for pattern in essential.pop(start, []):
            assert re.search(pattern, output), f"{line}\n{output}"
    assert not essential, "the page no longer has these commands"

    outputs = {line: output for line, _, output in steps}
    eager = positions_in(outputs["python arm.py"])
    assert len(eager) == 4 and positions_in(outputs["./robot"]) == eager
    assert "<failure" in (leapp.folder / "live.xml").read_text()
    if refreshed:
        return

    for line, shown, output in steps:
        assert lines_missing_from(output, shown) == [], f"{line}\n{output}"
        if line in ("python arm.py", "./robot"):
            assert positions_in(shown) == pytest.approx(eager, abs=1e-3)
