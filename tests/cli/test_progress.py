"""Long steps show on a terminal, and leave nothing behind."""

import re

import pytest

ERASE = "\r\x1b[K"
XTERM = {"TERM": "xterm"}
STEPS = [
    ("prune t.leapp --keep action -o p.leapp", "pruning"),
    ("export-onnx t.leapp -o p.onnx", "writing the model"),
    ("validate m.onnx", "replaying cases, 0 of 6"),
    ("replay m.onnx --case 0 --steps 9 -o out", "running steps, 0 of 9"),
    ("profile m.onnx --iterations 3", "timing calls, 0 of 3"),
    ("inspect m.onnx --svg m.svg", "drawing"),
]


def left_on_screen(shown):
    return re.sub(rf"[^\n]*{re.escape(ERASE)}", "", shown).replace("\r\n", "\n")


@pytest.mark.parametrize(("line", "step"), STEPS)
def test_only_a_terminal_shows_a_step(leapp, policy, terminal, line, step):
    leapp(*line.split(), stderr=terminal.device, env=XTERM)
    shown = terminal.shown().decode()
    assert f"{ERASE}leapp: {step}" in shown
    assert left_on_screen(shown) == leapp(*line.split(), env=XTERM).stderr == ""

    leapp("-q", *line.split(), stderr=terminal.device, env=XTERM)
    leapp(*line.split(), stderr=terminal.device, env={"TERM": "dumb"})
    assert terminal.shown() == b""


@pytest.mark.parametrize(("scenario", "code"), [("undeclared_swap", 0), ("undeclared_swap --strict", 3)])
def test_logs_and_errors_get_lines_of_their_own(leapp, stand_in_program, terminal, scenario, code):
    name, *options = scenario.split()
    words = ["trace", "-o", "t.leapp", *options, "--", stand_in_program, name]
    leapp(*words, stderr=terminal.device, env=XTERM | {"NO_COLOR": "1"}, code=code)
    shown = terminal.shown().decode()
    assert f"{ERASE}leapp: looking for undeclared state" in shown
    assert left_on_screen(shown) == leapp(*words, code=code).stderr
