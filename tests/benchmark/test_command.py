"""The benchmark's whole course, on the stand-in driver. No time is judged."""

import json
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.tool import Tool

ROOT = Path(__file__).parents[2]
LEAPP = ["in_order", "default", "tuned", "tuned_out", "c_api"]


@pytest.fixture
def benchmark(build_dir, stand_in_environment, tmp_path):
    prefix = tmp_path / "a, prefix"
    (prefix / "include" / "leapp").mkdir(parents=True)
    for header in ROOT.glob("lib/*/include/leapp/*.h"):
        (prefix / "include" / "leapp" / header.name).symlink_to(header)
    for folder in ("bin", "lib"):
        (prefix / folder).symlink_to(build_dir / folder)
    variables = {
        "LEAPP_PREFIX": str(prefix),
        "LEAPP_GPU_PYTHON": sys.executable,
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    script = Tool(ROOT / "scripts" / "benchmark.sh", tmp_path, stand_in_environment | variables)
    source = Path(__file__).with_name("host_workloads.py")
    return lambda *words, code: script("--source", source, "--seconds", 0.01, "-o", "out", *words, code=code)


def results_in(folder):
    return json.loads((folder / "out" / "results.json").read_text())


def test_each_failure_has_its_reason_and_loses_nothing_else(benchmark, tmp_path):
    shown = benchmark(code=1).text
    results = results_in(tmp_path)
    cells = {name: record["columns"] for name, record in results["workloads"].items()}
    for column in LEAPP:
        assert cells["policy"][column]["exact"] and cells["policy"][column]["calls"] >= 12
        assert "differ from eager's" in cells["unfaithful"][column]["reason"]
        assert "there is no model: it ended with exit code 5" in cells["untraceable"][column]["reason"]
    assert all("median_us" in cells[name]["eager"] for name in ("policy", "unfaithful", "untraceable"))
    assert "exit code 9" in cells["crashing"]["eager"]["reason"]
    assert not cells["policy"]["compile"]["applies"]
    assert "beyond_context_ms" in results["first_result"] and "traced_s" in results["tracing"]
    assert shown.strip() == (tmp_path / "out" / "results.md").read_text().strip()
    ElementTree.parse(tmp_path / "out" / "chart.svg")


def test_traces_and_models_are_reused(benchmark, tmp_path):
    words = ["--workloads", "policy", "--columns", "default", "--work", "work", "--no-costs"]
    trace, model = (tmp_path / "work" / "policy" / name for name in ("t.leapp", "m.onnx"))
    benchmark(*words, "--columns", "eager", code=0)
    assert not trace.exists()
    benchmark(*words, code=0)
    times = trace.stat().st_mtime_ns, model.stat().st_mtime_ns
    benchmark(*words, "--reuse", "models", code=0)
    assert (trace.stat().st_mtime_ns, model.stat().st_mtime_ns) == times
    benchmark(*words, "--reuse", "traces", "--export-options=--external-data", code=0)
    assert trace.stat().st_mtime_ns == times[0] and model.with_suffix(".onnx.data").exists()
    assert list(results_in(tmp_path)["workloads"]["policy"]["columns"]) == ["default"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--workloads", "polcy"], "no workload 'polcy'; choose among policy,"),
        (["--columns", "fast"], "no column 'fast'"),
        (["--reuse", "models"], "--reuse needs --work"),
        (["--prefix", "nowhere"], "has no bin/leapp"),
        (["--report-only"], "no results.json"),
    ],
)
def test_bad_options(benchmark, words, message):
    assert message in benchmark(*words, code=2).stderr
