"""`prune --port` gives the ports of an unmarked program their names and types."""

import numpy as np
import pytest

X = np.random.default_rng(0).integers(1, 2000, (3, 4, 2)).astype(np.float32)


@pytest.fixture
def prune(leapp, recorded):
    """Changes the ports of a trace that has in0, state0 and out0, each of 32 bytes."""
    trace = recorded("simulation", "--region", "nvtx:step") / "t.leapp"

    def run(*changes, keep=(), code=0):
        words = [f"--port={change}" for change in changes] + [f"--keep={name}" for name in keep]
        return leapp.json("prune", trace, *words, "-o", "p.leapp", code=code)

    return run


def ports_of(leapp, file):
    (region,) = leapp.json("inspect", file)["regions"]
    return {port["name"]: (port["role"], port["dtype"], port["shape"]) for port in region["ports"]}


def test_the_model_has_the_new_names_and_types(leapp, prune, tmp_path):
    report = prune("in0=x:float32[4,2]", "state0=total:float32[8]", "step/out0=y:float32[2, 4]", keep=["y"])
    assert (report["kept_outputs"], report["kept_state"]) == (["y"], ["total"])
    leapp("export-onnx", "p.leapp", "-o", "m.onnx")
    leapp("validate", "m.onnx", "--exact")
    np.save(tmp_path / "x.npy", X)
    leapp("replay", "m.onnx", "-i", "x=x.npy", "-o", "out")
    np.testing.assert_array_equal(
        np.load(tmp_path / "out/y.npy"), X.sum(axis=0).reshape(2, 4) + 4, strict=True
    )


def test_a_name_or_a_type_may_be_given_alone_and_names_may_swap(leapp, prune):
    prune("in0=out0", "out0=in0", "state0=:int64[4]")
    assert ports_of(leapp, "p.leapp") == {
        "out0": ("input", "uint8", [32]),
        "in0": ("output", "uint8", [32]),
        "state0": ("state", "int64", [4]),
    }


def test_a_name_may_hold_the_separators(leapp, prune):
    prune("in0=a=b:c/é:float32[8]")
    leapp("prune", "p.leapp", "--port", "a=b:c/é=x", "-o", "p.leapp")
    assert ports_of(leapp, "p.leapp")["x"] == ("input", "float32", [8])


@pytest.mark.parametrize(
    ("changes", "cause", "remedy"),
    [
        (["in0"], "no '='", "OLD=NAME"),
        (["in0="], "neither a name nor a type", "OLD=NAME"),
        (["in1=x"], "no port is called 'in1'", "'state0', 'in0', 'out0'"),
        (["in0=x:float32[4,3]"], "the port has 32 bytes, and float32[4,3] has 48", "8 elements"),
        (["in0=x:float32[]"], "float32[] has 4", "8 elements"),
        (["in0=x:float[8]"], "'float[8]' is not a type", "float32"),
        (["in0=x:float32[-2,-4]"], "is not a type", "float32"),
        (["in0=x:float32[8"], "is not a type", "float32"),
        (["in0=x:float32[2,,4]"], "is not a type", "float32"),
        (["in0=x:uint8[99999999999999999999]"], "is not a type", "float32"),
        (["in0=" + "x" * 1025], "too long", "1024"),
        (["in0=x", "in0=y"], "changes the same port", "in one"),
        (["in0=out0"], "would be called 'out0'", "its own"),
        (["in0=h_in", "state0=h"], "would be called 'h_in'", "NAME_in"),
    ],
)
def test_a_bad_change_is_explained_and_nothing_is_written(prune, listing, changes, cause, remedy):
    error = prune(*changes, code=2)["error"]
    assert cause in error["cause"]
    assert remedy in error["remedy"]
    assert listing() == {}
