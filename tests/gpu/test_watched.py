"""Watching, with PyTorch's own kernels and the stack garbage in their parameters."""

import json
import re

import pytest

from harness import FOLDER, PYTHON, require_modules

pytestmark = pytest.mark.slow


def trace(leapp, name, *options, code):
    require_modules("torch")
    program = [PYTHON, FOLDER / "programs" / "watched.py", name]
    return json.loads(leapp.trace(program, "--json", *options, code=code).stdout)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("host_flag_at_call_20", r"call 20 has a launch of .* at .*watched\.py:\d+, where call 5 has"),
        ("sliding_cache", r"in call 20, .* at offset 128 rather than 0"),
        ("other_weights", r"in call 20, .* another of the program's buffers"),
    ],
)
def test_a_late_change_is_refused(leapp, name, cause):
    found = trace(leapp, name, code=3)["error"]["cause"]
    assert re.search(cause, found), found


def test_logging_every_hundredth_step_is_a_warning(leapp):
    # A number of calls, because the default's time limit may come first on a busy machine.
    (region,) = trace(leapp, "logs_every_hundredth", "--watch", 200, code=0)["regions"]
    assert region["calls_seen"] == 205
    (warning,) = [note["text"] for note in region["notes"] if note["warning"]]
    assert "call 100 has extra work" in warning
