"""The tables and the chart, from invented figures."""

import sys
from pathlib import Path
from xml.etree import ElementTree

sys.path.insert(0, str(Path(__file__).parents[2]))

from benchmarks import chart, tables


def results_of(**times):
    """Each workload has the time of its framework's graph, and leapp's."""
    columns = ["graph", "default", "tuned"]

    def record(graph, ours):
        cells = [{"median_us": time, "exact": True} for time in (graph, ours, ours)]
        return {"columns": dict(zip(columns, cells))}

    workloads = {name: record(*pair) for name, pair in times.items()}
    return {"columns": columns, "export_options": [], "workloads": workloads}


def test_a_mean_is_geometric_and_says_how_many_workloads_it_covers():
    results = results_of(small=(160, 10), large=(10, 10), apart=(1, 100))
    results["groups"] = {"some": ["small", "large", "absent"], "none": ["absent"]}
    text = tables.markdown(results)
    assert "| `some` against: Framework's graph | 4.00x on 2 of 3 |" in text
    assert "`none`" not in text


def test_a_loss_and_a_reason_are_shown():
    results = results_of(gemm=(10, 20), policy=(80, 40), linalg=(1, 1))
    results["workloads"]["linalg"]["columns"]["graph"] = {"reason": "cannot <capture> | this"}
    text = tables.markdown(results)
    assert "| `gemm` | 10.0 | 20.0 | 20.0 | **0.50x** |" in text
    assert "| `linalg` | note 1 |" in text and r"1. cannot \<capture\> \| this" in text

    bars = ElementTree.fromstring(chart.svg(results)).findall("{*}rect")[-2:]
    (lost, length), (won, same_length) = ((float(bar.get("x")), float(bar.get("width"))) for bar in bars)
    assert (lost + length, length) == (won, same_length)
