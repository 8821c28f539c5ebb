"""The tables and the chart, from invented figures."""

import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

sys.path.insert(0, str(Path(__file__).parents[2]))

from benchmarks import chart, tables, targets


def results_of(**times):
    """Each workload has the time of its framework's graph, and leapp's."""
    columns = ["graph", "default", "tuned"]

    def record(graph, ours):
        cells = [{"median_us": time, "exact": True} for time in (graph, ours, ours)]
        return {"columns": dict(zip(columns, cells))}

    workloads = {name: record(*pair) for name, pair in times.items()}
    return {"columns": columns, "export_options": [], "workloads": workloads}


@pytest.mark.parametrize(
    ("graph", "ours", "met"), [(10, 12, True), (10, 12.1, False), (200, 205.9, True), (200, 206.1, False)]
)
def test_a_loss_counts_when_it_is_beyond_both_margins(graph, ours, met):
    assert targets.verdicts(results_of(gemm=(graph, ours), lstm=(50, 20)))[2].met is met


def test_the_mean_is_geometric_and_needs_every_workload():
    times = dict.fromkeys(targets.TORCH_WORKLOADS, (10, 10)) | {"policy": (160, 10)}
    mean, policy, *_ = targets.verdicts(results_of(**times))
    assert (mean.measured, mean.met, policy.met) == ("1.49x tuned, 1.49x by default", False, True)
    del times["llama"]
    assert targets.verdicts(results_of(**times))[0].met is None


def test_a_loss_and_a_reason_are_shown():
    results = results_of(gemm=(10, 20), policy=(80, 40), linalg=(1, 1))
    results["workloads"]["linalg"]["columns"]["graph"] = {"reason": "cannot <capture> | this"}
    text = tables.markdown(results)
    assert "| `gemm` | 10.0 | 20.0 | 20.0 | **0.50x** |" in text
    assert "| `linalg` | note 1 |" in text and r"1. cannot \<capture\> \| this" in text
    assert "gemm by 10.0 µs (100%) | **missed** |" in text

    bars = ElementTree.fromstring(chart.svg(results)).findall("{*}rect")[-2:]
    (lost, length), (won, same_length) = ((float(bar.get("x")), float(bar.get("width"))) for bar in bars)
    assert (lost + length, length) == (won, same_length)
