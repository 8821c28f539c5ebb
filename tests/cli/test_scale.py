"""The benchmark of scale, at small sizes on the stand-in driver."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "scale" / "run.py"


@pytest.mark.skipif(shutil.which("nvcc") is None, reason="nvcc is not on PATH")
def test_no_stage_after_the_trace_holds_the_constants(leapp, build_dir, tmp_path):
    sizes = ["--launches", "--mebibytes", "96", "--calls", "2"]
    subprocess.run(
        [
            sys.executable,
            SCRIPT,
            "--leapp",
            leapp.executable,
            "--arch",
            "sm_90",
            "--json",
            "scale.json",
            *sizes,
        ],
        cwd=tmp_path,
        env=leapp.environment | {"LIBRARY_PATH": str(build_dir / "tests" / "stand_in")},
        check=True,
    )
    costs = json.loads((tmp_path / "scale.json").read_text())["constants"]["96"]
    # The stand-in's device memory is host memory, so a stage that loads the model holds them once.
    copies = {stage: peak // (96 << 20) for stage, (_, peak) in costs.items()}
    assert [copies[stage] for stage in ("prune", "export-onnx", "inspect")] == [0, 0, 0]
    assert max(copies.values()) == 1, costs
