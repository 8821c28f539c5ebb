"""The recorder gets an address and a layout from which it can read each framework's values."""

import ctypes
import sys

import ml_dtypes
import numpy as np
import pytest

from annotate.fakes import DTYPES
from stand_ins import MODULES

GRID = np.arange(72, dtype=np.float32).reshape(4, 2, 3, 3)


def read(marker):
    """The values at a marker's address, element by element."""
    dtype = np.dtype(ml_dtypes.bfloat16 if marker.dtype == "bfloat16" else marker.dtype)
    offsets = (int(np.dot(index, marker.strides)) * dtype.itemsize for index in np.ndindex(marker.shape))
    raw = b"".join(ctypes.string_at(marker.address + offset, dtype.itemsize) for offset in offsets)
    return np.frombuffer(raw, dtype).reshape(marker.shape)


def assert_holds(marker, expected):
    np.testing.assert_array_equal(read(marker), expected, strict=True)


@pytest.fixture
def stand_ins(monkeypatch):
    for name, module in MODULES.items():
        monkeypatch.setitem(sys.modules, name, module)


@pytest.mark.parametrize("dtype", DTYPES.values())
def test_every_type(marked, dtype):
    values = GRID[0, 0].astype(dtype).T
    assert_holds(marked(values), values)


@pytest.mark.parametrize(
    "view",
    [GRID[1:3, :, ::2], GRID[::-1, 1], np.broadcast_to(GRID[0, 0, 1], (2, 3)), GRID[:0], np.array(2.5)],
    ids=["slice", "reversed", "broadcast", "empty", "scalar"],
)
def test_numpy_views(marked, view):
    assert_holds(marked(view), view)


@pytest.mark.usefixtures("stand_ins")
@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (MODULES["torch"].Tensor(GRID[1:, :, 1]), GRID[1:, :, 1]),
        (MODULES["torch"].Tensor(GRID.view(np.int16), "bfloat16"), GRID.view(ml_dtypes.bfloat16)),
        (MODULES["warp"].array(GRID[::2, 1]), GRID[::2, 1]),
        (MODULES["warp"].array(GRID[1::2], inner=1), GRID[1::2]),
        (MODULES["warp"].array(GRID[1::2], inner=2), GRID[1::2]),
        (MODULES["warp"].array(GRID[:0], inner=2), GRID[:0]),
        (MODULES["cupy"].ndarray(GRID[::-1, :, 2]), GRID[::-1, :, 2]),
        (MODULES["jax"].Array(GRID), GRID),
        (MODULES["jax"].Array(GRID.transpose(2, 0, 3, 1)), GRID.transpose(2, 0, 3, 1)),
    ],
)
def test_framework_stand_ins(marked, array, expected):
    assert_holds(marked(array), expected)


@pytest.mark.usefixtures("stand_ins")
@pytest.mark.parametrize(
    ("value", "message"),
    [
        (np.zeros(2, np.complex64), "elements are complex64"),
        (np.zeros(2, ">f4"), "byte order"),
        (np.zeros(2, [("a", "f4"), ("b", "u1")])["a"], "not multiples"),
        ("1.5", "of type str"),
        (MODULES["torch"].Tensor(GRID, negated=True), "resolve_neg"),
        (MODULES["torch"].Tensor(GRID, device="meta"), "CUDA or CPU"),
        (MODULES["jax"].Array(GRID, devices=2), "several devices"),
    ],
)
def test_refusals(marked, value, message):
    with pytest.raises(TypeError, match=message):
        marked(value)


def test_real_torch(marked):
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(GRID, requires_grad=True)
    assert_holds(marked(tensor.permute(3, 0, 1, 2)[1:]), GRID.transpose(3, 0, 1, 2)[1:])
    assert_holds(marked(torch.nn.Parameter(tensor.bfloat16())), GRID.astype(ml_dtypes.bfloat16))
    assert_holds(marked(tensor.sum() > 0), np.array(True))
    negated = torch.zeros(2, dtype=torch.complex64).conj().imag
    for value, message in [
        (negated, "resolve_neg"),
        (tensor.to_sparse(), "sparse"),
        (tensor.to("meta"), "meta"),
    ]:
        with pytest.raises(TypeError, match=message):
            marked(value)
    with pytest.raises(TypeError, match="no memory"):
        torch.vmap(marked)(tensor)


def test_real_warp(marked):
    wp = pytest.importorskip("warp")
    assert_holds(marked(wp.array(GRID, dtype=wp.mat33, device="cpu")[1::2]), GRID[1::2])
    assert_holds(marked(wp.array(GRID, dtype=wp.vec3, device="cpu")[:, 1:]), GRID[:, 1:])
    assert_holds(marked(wp.ones(2, dtype=wp.quatd, device="cpu")), np.ones((2, 4)))
    assert_holds(marked(wp.ones(2, dtype=bool, device="cpu")), np.ones(2, bool))

    @wp.struct
    class Body:
        mass: float

    with pytest.raises(TypeError, match="structs"):
        marked(wp.zeros(2, dtype=Body, device="cpu"))


def test_real_jax(marked):
    jax = pytest.importorskip("jax")
    with jax.default_device(jax.devices("cpu")[0]):
        array = jax.numpy.asarray(GRID).T.astype("bfloat16")
        assert_holds(marked(array), GRID.T.astype(ml_dtypes.bfloat16))
        with pytest.raises(TypeError, match="tracer"):
            jax.jit(marked)(array)
