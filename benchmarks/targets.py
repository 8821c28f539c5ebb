"""Judges the results against the project's targets, which are ratios within one run."""

from __future__ import annotations

import statistics
from collections.abc import Callable
from typing import Any, NamedTuple

Results = dict[str, Any]
Finding = tuple[str, bool]

TORCH_WORKLOADS = ("policy", "policy4096", "resnet18", "resnet50_half", "googlenet", "encoder", "llama")


class Verdict(NamedTuple):
    what: str
    target: str
    measured: str
    met: bool | None  #: None if this run lacks the figures


def median_us(results: Results, workload: str, column: str) -> float:
    """Raises KeyError if it was not timed."""
    return float(results["workloads"][workload]["columns"][column]["median_us"])


def speed_up(results: Results, workload: str, column: str, peer: str = "graph") -> float:
    return median_us(results, workload, peer) / median_us(results, workload, column)


def size_text(size_bytes: float) -> str:
    return f"{size_bytes / 1e6:.2f} MB" if size_bytes >= 1e5 else f"{size_bytes / 1e3:.1f} kB"


def _faster(workloads: tuple[str, ...], peer: str, factor: float) -> Callable[[Results], Finding]:
    def judge(results: Results) -> Finding:
        def mean(column: str) -> float:
            return statistics.geometric_mean(speed_up(results, name, column, peer) for name in workloads)

        return f"{mean('tuned'):.2f}x tuned, {mean('default'):.2f}x by default", mean("tuned") >= factor

    return judge


def _never_slower(results: Results) -> Finding:
    records = results["workloads"].items()
    names = [name for name, record in records if "median_us" in record["columns"].get("graph", {})]
    if not names:
        raise KeyError("graph")

    def losses(column: str) -> list[str]:
        times = {
            name: (median_us(results, name, column), median_us(results, name, "graph")) for name in names
        }
        return [
            f"{name} by {ours - theirs:.1f} µs ({ours / theirs - 1:.0%})"
            for name, (ours, theirs) in times.items()
            if ours - theirs > max(0.03 * theirs, 2)
        ]

    tuned, default = (", ".join(losses(column)) or "none" for column in ("tuned", "default"))
    return f"slower, of {len(names)}: tuned, {tuned}; by default, {default}", not losses("tuned")


def _sooner(results: Results) -> Finding:
    start = results["first_result"]
    ratio, python_ratio = (start["framework_ms"] / start[name] for name in ("c_api_ms", "python_ms"))
    return f"{ratio:.1f}x from C, {python_ratio:.1f}x from Python", ratio >= 10


def _beyond_context(results: Results) -> Finding:
    beyond = results["first_result"]["beyond_context_ms"]
    return f"{beyond:.1f} ms", beyond <= 25


def _code(results: Results) -> Finding:
    model = results["workloads"]["policy"]["model"]
    text = f"{size_text(model['code_bytes'])}, stored in {size_text(model['stored_code_bytes'])}"
    return text, model["code_bytes"] < 1e6


def _memory(results: Results) -> Finding:
    record = results["workloads"]["resnet50_half"]
    ours, theirs = record["model"]["device_bytes"], record["framework"]["peak_bytes"]
    return f"{size_text(ours)} against {size_text(theirs)}", ours <= theirs


def _tracing(results: Results) -> Finding:
    added = results["tracing"]["traced_s"] - results["tracing"]["untraced_s"]
    return f"{added:.1f} s", added < 10


def _scale(results: Results) -> Finding:
    return results["scale"]["measured"], results["scale"]["met"]


_TARGETS: list[tuple[str, str, Callable[[Results], Finding]]] = [
    (
        f"{', '.join(f'`{name}`' for name in TORCH_WORKLOADS)} against `torch.cuda.CUDAGraph`",
        "geometric mean 1.5x faster",
        _faster(TORCH_WORKLOADS, "graph", 1.5),
    ),
    ("`policy` against `torch.cuda.CUDAGraph`", "2x faster", _faster(("policy",), "graph", 2)),
    ("Any workload against its framework's graph", "never slower by more than 3% or 2 µs", _never_slower),
    ("`warp_fabric` against `capture_load`", "1.3x faster", _faster(("warp_fabric",), "capture_load", 1.3)),
    ("`warp_mesh` against `capture_load`", "1.1x faster", _faster(("warp_mesh",), "capture_load", 1.1)),
    ("Process start to first result for `policy`", "10x sooner than PyTorch", _sooner),
    ("The same, beyond creating the context", "at most 25 ms", _beyond_context),
    ("Code in the `policy` model", "under 1 MB", _code),
    ("Device memory for `resnet50_half`", "at most its weights plus PyTorch's peak", _memory),
    ("Time added by `trace` for `resnet50_half`, proof included", "under 10 s", _tracing),
    (
        "10,000 and 100,000 launches; 1 GB and 10 GB of constants",
        "time and memory grow linearly, with under 1 GB of anonymous host memory",
        _scale,
    ),
]


def verdicts(results: Results) -> list[Verdict]:
    found = []
    for what, target, judge in _TARGETS:
        try:
            found.append(Verdict(what, target, *judge(results)))
        except KeyError:
            found.append(Verdict(what, target, "", None))
    return found
