"""Files that each format version wrote still open, whole. They are never written again.

Version 1 is the stand-in program's `steady_branch`, which has state, a guard and observations:
    leapp trace -o t.leapp -- stand_in_program steady_branch && leapp export-onnx t.leapp -o m.onnx
Its `pipeline` is the `controller`, which has feedback, without its last region:
    leapp trace -- stand_in_program controller | leapp prune --keep policy/value -o t.leapp
    leapp export-onnx t.leapp -o m.onnx --yaml m.yaml
"""

from pathlib import Path

import numpy as np
import pytest

from support.controller import check_controller

VERSIONS = sorted((Path(__file__).parent / "formats").iterdir())
X = np.arange(1, 25, dtype=np.float32).reshape(3, 8)


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
@pytest.mark.parametrize("file", ["t.leapp", "m.onnx"])
def test_it_validates_and_replays(leapp, tmp_path, folder, file):
    report = leapp.json("validate", folder / file, "--exact")
    assert [case["outcome"] for case in report["cases"]] == ["exact"] * 6
    np.save(tmp_path / "x.npy", X)
    leapp("replay", folder / file, "-i", "x=x.npy", "-o", "out")
    np.testing.assert_array_equal(np.load(tmp_path / "out" / "y.npy"), 2 * X.sum(axis=0))
    np.save(tmp_path / "x.npy", 0 * X)
    assert "guard" in leapp("replay", folder / file, "-i", "x=x.npy", "-o", "out", code=1).stderr


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
def test_its_trace_still_prunes_and_exports(leapp, folder):
    stages = ["prune", folder / "t.leapp", "--keep", "y"], ["export-onnx", "-o", "m.onnx"]
    assert leapp.pipeline(*stages)[0] == [0, 0]
    assert leapp.json("validate", "m.onnx", "--against", folder / "t.leapp")["outcome"] == "exact"


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
@pytest.mark.parametrize("file", ["t.leapp", "m.onnx", "m.yaml"])
def test_its_pipeline_validates_and_replays(leapp, folder, file):
    assert leapp.json("validate", folder / "pipeline" / file, "--exact")["outcome"] == "exact"
    check_controller(leapp, folder / "pipeline" / file, "policy/value")
