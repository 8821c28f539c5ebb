"""Messages name the user's own line, and give values and remedies that fit what was found."""

import re
import sys

import pytest

FRAMEWORK = """
import ctypes

cuda = ctypes.CDLL("libcuda.so.1")
context, SIZE = ctypes.c_void_p(), ctypes.c_size_t(4)
cuda.cuInit(0)
cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
cuda.cuCtxSetCurrent(context)


class Scalar:
    def __init__(self, value):
        self.address = ctypes.c_uint64()
        cuda.cuMemAlloc_v2(ctypes.byref(self.address), SIZE)
        cuda.cuMemcpyHtoD_v2(self.address, ctypes.byref(ctypes.c_float(value)), SIZE)
        data = (self.address.value, False)
        self.__cuda_array_interface__ = {"shape": (), "typestr": "<f4", "data": data, "version": 3}

    def item(self):
        cuda.cuMemcpyDtoH_v2(ctypes.byref(ctypes.c_float()), self.address, SIZE)
"""

SIMULATOR = """
def step(mode):
    check_mode(mode)


def check_mode(mode):
    mode.item()
"""

SCRIPT = """
import framework, simulator
from leapp_cuda import annotate

for call in range(8):
    x, mode = annotate.input_tensors("step", {{"x": framework.Scalar(call), "mode": framework.Scalar(1)}})
    {}
    annotate.output_tensors("step", {{"y": x}})
"""


@pytest.mark.parametrize(
    ("statement", "place"),
    [
        ("mode.item()", "walk.py:7"),
        ("simulator.step(mode)", "walk.py:7 (through check_mode in __init__.py:7)"),
    ],
)
def test_a_guard_is_a_warning_at_the_users_line(leapp, statement, place):
    for name, text in (("framework", FRAMEWORK), ("simulator", SIMULATOR)):
        (leapp.folder / f"{name}-1.0.dist-info").mkdir()
        (leapp.folder / name).mkdir()
        (leapp.folder / name / "__init__.py").write_text(text)
    (leapp.folder / "walk.py").write_text(SCRIPT.format(statement))
    (region,) = leapp.json("trace", "-o", "t.leapp", "--", sys.executable, "walk.py")["regions"]
    (warning,) = (note["text"] for note in region["notes"] if note["warning"] and "guard" in note["text"])
    assert re.search(f"at {re.escape(place)}[^(]* makes the model fail any call", warning)


def test_a_changing_float_is_shown_as_one_with_a_remedy_that_fits(trace):
    error = trace("argument_changes_late", calls=12, code=3)["error"]
    assert "argument 3 of 4, were 0.5 in the kept calls, and 0.25 in call 7" in error["cause"]
    assert not re.search("eval mode|--skip", error["remedy"])
