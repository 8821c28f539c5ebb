"""Reads the tensors that programs and `leapp replay` write, and compares them bit for bit."""

import ml_dtypes  # noqa: F401 (it gives NumPy the bfloat16 that safetensors asks for)
import numpy as np
import safetensors.numpy


def load_tensors(folder):
    """By name, all that the folder's .npy and .safetensors files hold."""
    tensors = {path.stem: np.load(path) for path in folder.glob("*.npy")}
    for path in folder.glob("*.safetensors"):
        tensors |= safetensors.numpy.load_file(path)
    return tensors


def assert_same_bits(actual, expected, name):
    __tracebackhide__ = True
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), name
    bits = f"u{expected.dtype.itemsize}"
    actual, expected = actual.reshape(-1), expected.reshape(-1)
    wrong = np.flatnonzero(actual.view(bits) != expected.view(bits))
    if wrong.size:
        first = wrong[0]
        raise AssertionError(
            f"{name}: {wrong.size} of {expected.size} elements differ; "
            f"element {first} is {actual[first]!r} where eager gave {expected[first]!r}"
        )
