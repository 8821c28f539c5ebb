"""Runs the benchmark, whose figures go into the summary. Only its outputs are judged, never its times."""

import pytest

from harness import FOLDER, PYTHON, require_modules


@pytest.mark.alone
def test_benchmark(leapp, work_folder, record_property):
    require_modules("torch")
    model = work_folder / "test_workload-policy" / "m.onnx"
    if not model.exists():
        leapp.export([PYTHON, FOLDER / "workloads" / "workloads.py", "policy"], keep=["y0"])
        model = leapp.folder / "m.onnx"

    outcome = leapp.run(PYTHON, FOLDER / "benchmark.py", leapp.prefix / "lib" / "libleapp_runtime.so", model)
    assert "x leapp" in outcome.stdout
    record_property("figures", outcome.stdout)
