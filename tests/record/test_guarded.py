"""A download that never varied becomes a guard, which fails a later call that would have gone another way."""

import re

import numpy as np
import pytest

X = np.random.default_rng(0).integers(1, 2000, (3, 8)).astype(np.float32)
EXPECTED = {"steady_branch": 2 * X.sum(axis=0), "last_line_branch": 2 * X[-1]}
FILES = ["t.leapp", "m.onnx"]
NO_NVRTC = {"LEAPP_NVRTC": "absent"}


def replay(leapp, file, x, code=0):
    np.save(leapp.folder / "x.npy", x)
    return leapp.json("replay", file, "-i", "x=x.npy", "-o", "out", code=code)


def region_of(leapp, file):
    (region,) = leapp.json("inspect", file)["regions"]
    return region


@pytest.mark.parametrize("file", FILES)
@pytest.mark.parametrize("scenario", EXPECTED)
def test_the_traced_side_replays_and_the_other_fails(leapp, recorded, tmp_path, scenario, file):
    path = recorded(scenario) / file
    strays = X.copy()
    strays[1, 0] = 0
    error = replay(leapp, path, strays, code=1)["error"]
    guard = r"guard \d+ \(a download of 4 B at guarded\.cpp:\d+\)"
    assert re.fullmatch(guard + " found the bytes 00 00 00 00 at offset 0, .* 00 00 80 3f", error["cause"])
    assert error["remedy"]
    assert not list(tmp_path.glob("out/*"))

    replay(leapp, path, X)
    np.testing.assert_array_equal(np.load(tmp_path / "out" / "y.npy"), EXPECTED[scenario])


@pytest.mark.parametrize("file", FILES)
def test_it_validates_profiles_and_is_listed(leapp, recorded, file):
    path = recorded("steady_branch") / file
    leapp("validate", "--exact", path)
    assert "guard" in leapp("profile", path, "--per-launch", "--serial", "--iterations", 3).text
    region = region_of(leapp, path)
    (guard,) = (each for each in region["operations"] if each["kind"] == "guard")
    assert guard["lowered"] == (file == "m.onnx")
    assert region["totals"]["guards"] == 1
    assert guard["description"] in leapp("inspect", path).text


def test_pruning_keeps_a_guard_that_no_output_reads(leapp, recorded):
    trace = recorded("last_line_branch") / "t.leapp"
    assert "may have steered" in leapp("prune", trace, "--keep", "y", "--explain", "-o", "p.leapp").text
    replay(leapp, "p.leapp", -X, code=1)


def test_export_is_repeatable_and_needs_nvrtc(leapp, recorded, tmp_path):
    folder = recorded("steady_branch")
    error = leapp.json("export-onnx", folder / "t.leapp", "-o", "m.onnx", env=NO_NVRTC, code=4)["error"]
    assert "NVRTC" in error["summary"]
    assert list(tmp_path.iterdir()) == []
    leapp("export-onnx", folder / "t.leapp", "-o", "m.onnx")
    assert (tmp_path / "m.onnx").read_bytes() == (folder / "m.onnx").read_bytes()


def test_a_guard_on_constants_folds_away(leapp, recorded, tmp_path):
    trace = recorded("constant_branch") / "t.leapp"
    leapp("export-onnx", trace, "-o", "m.onnx", env=NO_NVRTC)
    before, after = (region_of(leapp, file)["totals"] for file in (trace, "m.onnx"))
    assert (before["guards"], before["launches"]) == (1, 3)
    assert (after["guards"], after["launches"], after["constant_bytes"]) == (0, 1, 0)
    replay(leapp, "m.onnx", -X)
    np.testing.assert_array_equal(np.load(tmp_path / "out" / "y.npy"), -2 * X[-1])
