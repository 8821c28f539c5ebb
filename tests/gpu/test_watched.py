"""Watching, with PyTorch's own kernels and the stack garbage in their parameters."""

import json
import re

import pytest

from harness import FOLDER, PYTHON, require_modules

pytestmark = pytest.mark.slow


def trace(leapp, name, *options, code):
    require_modules("torch")
    program = [PYTHON, FOLDER / "programs" / "watched.py", *name.split()]
    return json.loads(leapp.trace(program, "--json", *options, code=code).stdout)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("host_flag_at_call_20", r"call 20 has a launch of .* at .*watched\.py:\d+, where call 5 has"),
        ("sliding_cache", r"in call 20, .* at offset 128 rather than 0"),
        ("other_weights", r"in call 20, .* another of the program's buffers"),
        ("freezing_mean", r"not passed on: in call 21,"),
        ("gained new_upload 2", r"other code changed .* before call 20, with an upload"),
        ("gained new_full 2", r"other code changed .* before call 20, with a launch"),
        ("gained filled_always 2", r"other code changed .* before call 20, with a launch"),
    ],
)
def test_a_late_change_is_refused(leapp, name, cause):
    found = trace(leapp, name, "--watch", 30, code=3)["error"]["cause"]
    assert re.search(cause, found), found


@pytest.mark.parametrize("name", ["gained new_full 1", "gained rebuilt 1"])
def test_a_constant_that_is_made_again_is_no_change(leapp, name):
    (region,) = trace(leapp, name, "--watch", 200, "--strict", code=0)["regions"]
    assert region["calls_seen"] == 205
    assert not [note["text"] for note in region["notes"] if note["warning"]]


def test_strict_refuses_a_write_of_unknown_bytes(leapp):
    found = trace(leapp, "gained filled_once 2", "--watch", 30, "--strict", code=3)["error"]["cause"]
    assert re.search(r"other code may write .* before call 20", found), found


def test_logging_every_hundredth_step_is_a_warning(leapp):
    # A number of calls, because the default's time limit may come first on a busy machine.
    (region,) = trace(leapp, "logs_every_hundredth", "--watch", 200, code=0)["regions"]
    assert region["calls_seen"] == 205
    (warning,) = [note["text"] for note in region["notes"] if note["warning"]]
    assert "call 100 has extra work" in warning
