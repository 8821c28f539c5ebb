"""Each example in docs/troubleshooting.md gets its message before the change, and exports after it.

tests/cli/test_troubleshooting.py checks the entries that need no GPU.
"""

import pytest

from harness import PYTHON, require_modules
from manual import says, troubleshooting_entries

pytestmark = pytest.mark.slow

each_example = pytest.mark.parametrize(
    "entry", [entry for entry in troubleshooting_entries() if entry.diff], ids=lambda entry: entry.name
)


def trace(leapp, entry, sign, code):
    require_modules(entry.module)
    (leapp.folder / "example.py").write_text(entry.program(sign))
    # A number of calls, because the default's time limit may come first on a busy machine.
    return leapp.trace([PYTHON, "example.py"], "--watch", 25, "--no-specialise", code=code).output


@each_example
def test_before(leapp, entry):
    output = trace(leapp, entry, "-", code=0 if entry.is_warning else 3)
    assert says(output, entry.messages[0]), output
    assert (leapp.folder / "t.leapp").exists() == entry.is_warning


@each_example
def test_after(leapp, entry):
    output = trace(leapp, entry, "+", code=0)
    assert not [message for message in entry.messages if says(output, message)], output
    leapp("export-onnx", "t.leapp", "-o", "m.onnx")
    leapp("validate", "--exact", "m.onnx")
