"""Figures from the results of a run. A ratio never compares two runs."""

from __future__ import annotations

import contextlib
import statistics
from collections.abc import Iterable
from typing import Any

Results = dict[str, Any]


def median_us(results: Results, workload: str, column: str) -> float:
    """Raises KeyError if it was not timed."""
    return float(results["workloads"][workload]["columns"][column]["median_us"])


def speed_up(results: Results, workload: str, column: str, peer: str = "graph") -> float:
    return median_us(results, workload, peer) / median_us(results, workload, column)


def mean_speed_up(
    results: Results, workloads: Iterable[str], column: str, peer: str
) -> tuple[float, int] | None:
    """The geometric mean over the workloads that have both times, and how many those are."""
    ratios = []
    for workload in workloads:
        with contextlib.suppress(KeyError):
            ratios.append(speed_up(results, workload, column, peer))
    return (statistics.geometric_mean(ratios), len(ratios)) if ratios else None


def size_text(size_bytes: float) -> str:
    return f"{size_bytes / 1e6:.2f} MB" if size_bytes >= 1e5 else f"{size_bytes / 1e3:.1f} kB"
