"""A wrong model is caught."""


def test_changed_constant_fails_validation_and_is_located(nbody):
    tool = nbody.prefix / "libexec" / "leapp" / "tests" / "leapp_file_tool"
    nbody.run(tool, "change-constant", "m.onnx", "changed.onnx")
    nbody("validate", "changed.onnx", "--static")  # the file is sound, so only a replay can tell

    report = nbody.json("validate", "changed.onnx", code=1)
    assert "failed" in [case["outcome"] for case in report["cases"]]

    report = nbody.json("validate", "changed.onnx", "--against", "t.leapp", code=1)
    (found,) = (case["divergence"] for case in report["cases"] if case["divergence"])
    assert "compute_forces" in found["operation"]["description"]
    assert found["likely_cause"] == "changed_constant"
    assert "'mass'" in found["wrong_read"]["description"]
