"""A wrong model, and a program that no model could follow, are both caught."""

import re

import pytest

from harness import FOLDER, PYTHON, require_modules


def test_changed_constant_fails_validation(nbody):
    tool = nbody.prefix / "libexec" / "leapp" / "tests" / "leapp_file_tool"
    nbody.run(tool, "change-constant", "m.onnx", "changed.onnx")
    nbody("validate", "changed.onnx", "--static")  # the file is sound, so only a replay can tell

    report = nbody.json("validate", "changed.onnx", code=1)
    assert "failed" in [case["outcome"] for case in report["cases"]]


@pytest.mark.slow
def test_dropout_is_refused(leapp):
    require_modules("torch")
    outcome = leapp.trace([PYTHON, FOLDER / "programs" / "dropout.py"], code=3)
    assert re.search("differ|change", outcome.stderr), outcome.stderr
    assert not (leapp.folder / "t.leapp").exists()
