"""A wrong model is caught."""


def test_changed_constant_fails_validation(nbody):
    tool = nbody.prefix / "libexec" / "leapp" / "tests" / "leapp_file_tool"
    nbody.run(tool, "change-constant", "m.onnx", "changed.onnx")
    nbody("validate", "changed.onnx", "--static")  # the file is sound, so only a replay can tell

    report = nbody.json("validate", "changed.onnx", code=1)
    assert "failed" in [case["outcome"] for case in report["cases"]]
