"""Every type and layout of an array on the host. The tests of a framework that is absent are skipped."""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from manager.device_arrays import Dlpack, OldDlpack

DTYPES = ["bool", "float16", "bfloat16", "float32", "float64"]
DTYPES += [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
TYPES = ("float32:2,3", "bfloat16:2,3")
VALUES = np.arange(6, dtype=np.float32).reshape(2, 3)
HALVES = VALUES.astype(ml_dtypes.bfloat16)
LAYOUTS = {
    "dense": VALUES,
    "column-major": np.asfortranarray(VALUES),
    "reversed": VALUES[::-1, ::-1],
    "spaced": np.arange(24, dtype=np.float32).reshape(4, 6)[1::2, ::2],
    "broadcast": np.broadcast_to(VALUES[1], (2, 3)),
    "big-endian": VALUES.astype(">f4"),
    "unaligned": np.frombuffer(b"\0" + VALUES.tobytes(), np.float32, offset=1).reshape(2, 3),
    "field": np.rec.fromarrays([VALUES > 2, VALUES]).f1,
}


def test_every_type_and_its_mock(open_echo):
    manager = open_echo(*(f"{dtype}:64" for dtype in DTYPES), "int64:")
    mock = manager.get_mock_input()
    assert [value.dtype.name for value in mock.values()] == [*DTYPES, "int64"]
    assert all(value.any() == ("float" in value.dtype.name) for value in mock.values())
    counting = {name: np.arange(64).astype(value.dtype) for name, value in mock.items()} | {
        "x13": np.int64(7)
    }
    for inputs in (mock, mock, counting):
        for given, result in zip(inputs.values(), manager(inputs).values()):
            assert (result.dtype, result.shape, result.tobytes()) == (
                given.dtype,
                given.shape,
                given.tobytes(),
            )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout(open_echo, layout):
    manager = open_echo(*TYPES)
    for values in (VALUES + 1, LAYOUTS[layout], LAYOUTS[layout]):
        assert_array_equal(manager({"x0": values, "x1": HALVES})["y0"], values)


@pytest.mark.parametrize("layout", ["dense", "column-major", "reversed", "spaced"])
@pytest.mark.parametrize("producer", [Dlpack, OldDlpack])
def test_dlpack(open_echo, producer, layout):
    outputs = open_echo(*TYPES)({"x0": producer(LAYOUTS[layout]), "x1": HALVES})
    assert_array_equal(outputs["y0"], LAYOUTS[layout], strict=True)


def test_torch(leapp_cuda, open_echo, full_checks):
    torch = pytest.importorskip("torch")
    manager, values = open_echo(*TYPES), torch.from_numpy(VALUES)

    def check(x):
        outputs = manager({"x0": x, "x1": values.bfloat16()})
        assert torch.equal(outputs["y0"], x) and torch.equal(outputs["y1"], values.bfloat16())
        assert outputs["y0"].is_inference() == torch.is_inference_mode_enabled()

    for step in range(3):
        check(values + step)
    assert len(full_checks) == 1
    for x in (values.T.contiguous().T, torch._neg_view(values), values.clone().requires_grad_()):
        check(x)
    with torch.inference_mode():
        check(values)
        check(values)
    check(values)
    for x in (values.reshape(3, 2), values.int(), values.to("meta"), values.to_sparse()):
        with pytest.raises(leapp_cuda.BadInputError, match=r"'x0' must be float32\[2, 3\], but it is"):
            check(x)


def test_warp(open_echo, full_checks):
    warp = pytest.importorskip("warp")
    manager = open_echo("float32:2,3", "int32:")

    def run(step):
        x0 = warp.array(VALUES + step, dtype=warp.vec3, device="cpu")
        return manager({"x0": x0, "x1": warp.array([step], dtype=int, device="cpu")})["y0"]

    views = [run(step).view(warp.vec3) for step in range(8)]
    addresses = {run(step).ptr for step in range(20)}
    assert_array_equal([view.numpy() for view in views], [VALUES + step for step in range(8)])
    assert len(addresses) <= 3 and len(full_checks) == 1


def test_jax(leapp_cuda, open_echo, full_checks):
    jax = pytest.importorskip("jax")
    manager, cpu = open_echo(*TYPES), jax.devices("cpu")[0]
    results = [manager(jax.device_put({"x0": VALUES + step, "x1": HALVES}, cpu)) for step in range(40)]
    for step, outputs in enumerate(results):
        assert all(isinstance(output, jax.Array) for output in outputs.values())
        assert_array_equal(outputs["y0"] * 2, 2 * (VALUES + step))
    assert len(full_checks) == 1
    with pytest.raises(leapp_cuda.BadInputError, match="read-only"):
        manager({"x0": VALUES, "x1": HALVES}, out={"y0": results[0]["y0"]})
    with pytest.raises(leapp_cuda.BadInputError, match="jax_enable_x64"):
        open_echo("float32:2,3", "int64:")({"x0": results[0]["y0"], "x1": np.int64(1)})
