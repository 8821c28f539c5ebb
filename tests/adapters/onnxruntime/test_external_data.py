"""ONNX Runtime finds a model's external data itself, so the adapter must check what it is given."""

import shutil

import pytest


def test_another_exports_data_is_refused(leapp, recorded, open_session, tmp_path):
    leapp("export-onnx", recorded("recurrent") / "t.leapp", "-o", "m.onnx", "--external-data")
    shutil.copy(tmp_path / "m.onnx", tmp_path / "best.onnx")
    open_session(tmp_path / "best.onnx")
    leapp("export-onnx", recorded("recurrent_negated") / "t.leapp", "-o", "m.onnx", "--external-data")
    # With room to spare, ONNX Runtime's own check of the length passes whatever the two sizes are.
    with (tmp_path / "m.onnx.data").open("ab") as data:
        data.write(bytes(4096))
    with pytest.raises(Exception, match="another export's"):
        open_session(tmp_path / "best.onnx")


def test_validate_follows_a_link(leapp, recorded, validate, tmp_path):
    (tmp_path / "run1").mkdir()
    leapp("export-onnx", recorded("recurrent") / "t.leapp", "-o", "run1/m.onnx", "--external-data")
    (tmp_path / "latest.onnx").symlink_to("run1/m.onnx")
    assert validate("latest.onnx")["outcome"] == "exact"
