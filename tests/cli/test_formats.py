"""Files that each format version wrote still open, whole. They are never written again.

Each version is the stand-in program's `steady_branch`, which has state, a guard and observations:
    leapp trace -o t.leapp -- stand_in_program steady_branch && leapp export-onnx t.leapp -o m.onnx
Its `pipeline` is the `controller`, which has feedback, without its last region:
    leapp trace -- stand_in_program controller | leapp prune --keep policy/value -o t.leapp
    leapp export-onnx t.leapp -o m.onnx --yaml m.yaml
Its `optimised` is `optimisable`, whose model has a load block, a memory plan, and split and merged buffers:
    leapp trace -o t.leapp -- stand_in_program optimisable && leapp export-onnx t.leapp -o m.onnx
In version 1, the first `m.onnx` is older than most of export's passes. `released.onnx` is what release 0.1.0
exports from the same trace.
"""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from support.controller import check_controller

FORMATS = Path(__file__).parent / "formats"
VERSIONS = sorted(FORMATS.iterdir())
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


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
def test_its_files_are_of_that_version(folder):
    for path in [*folder.rglob("*.leapp"), *folder.rglob("*.onnx")]:
        after_magic = path.read_bytes().split(b"LEAPPTRC" if path.suffix == ".leapp" else b"LEAPPBND")[1]
        assert int.from_bytes(after_magic[:8], "little") == int(folder.name)


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
@pytest.mark.parametrize("part", [".", "pipeline", "optimised"])
def test_its_model_validates_against_its_trace(leapp, folder, part):
    report = leapp.json(
        "validate", folder / part / "m.onnx", "--against", folder / part / "t.leapp", "--exact"
    )
    assert (report["outcome"], report["checks"][-1]["name"]) == ("exact", "trace")


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
def test_a_changed_constant_is_located_in_its_load_block(leapp, file_tool, folder):
    file_tool("change-constant", folder / "optimised/m.onnx", "changed.onnx")
    (region,) = leapp.json("inspect", folder / "optimised/m.onnx")["regions"]
    assert [each["number"] for each in region["operations"] if each["at_load"]] == [1]
    cases = leapp.json("validate", "changed.onnx", "--against", folder / "optimised/t.leapp", code=1)["cases"]
    (found,) = (case["divergence"] for case in cases if case["divergence"])
    assert (found["operation"]["number"], found["likely_cause"]) == (1, "changed_constant")
    # Version 1 does not say which eager buffers a merged one stands for, so launch 0 cannot be checked.
    assert (found["confirmed"], found["unchecked"]) == (True, 1 if folder.name == "1" else 0)


@pytest.mark.parametrize(
    ("kept", "exported"),
    [
        ("released.onnx", "m.onnx"),
        ("optimised/m.onnx", "m.onnx"),
        ("pipeline/m.onnx", "m.onnx"),
        ("pipeline/m.observe.onnx", "m.observe.onnx"),
        ("pipeline/m.policy.onnx", "m.policy.onnx"),
    ],
)
def test_a_trace_of_version_1_gives_the_model_that_it_gave_then(leapp, file_tool, kept, exported):
    """Only the code differs. Kernels now wait later, and a guard's PTX has the oldest driver's version."""

    def contents(model):
        report = leapp.json("inspect", model)
        shown = {key: report[key] for key in report.keys() - {"path", "model_hash", "sizes"}}
        for module in shown["modules"]:
            del module["size_bytes"]
        for note in (note for region in shown["regions"] for note in region["notes"]):
            note["text"] = re.sub(r"^(export pass 'early-start'.*), code from .*", r"\1", note["text"])
        index = json.loads(file_tool("index", model))
        cubins = {module.get("cubin") for module in index["modules"]}
        return shown, [blob for number, blob in enumerate(index["blobs"]) if number not in cubins]

    model = FORMATS / "1" / kept
    leapp("export-onnx", model.with_name("t.leapp"), "-o", "m.onnx", "--yaml", "m.yaml")
    leapp("validate", exported, "--exact", "--against", model.with_name("t.leapp"))
    (shown, blobs), (expected, old_blobs) = contents(exported), contents(model)
    guards = [module for module in expected["modules"] if module["origin"] == "leapp"]
    for module in guards:
        module["ptx"] |= {"version": "8.4", "cuda_version": "12.4"}
    assert shown == expected
    assert len(blobs) == len(old_blobs)
    assert sum(blob != old for blob, old in zip(blobs, old_blobs)) == len(guards)
