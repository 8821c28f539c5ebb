"""The results as an SVG chart: bars from the time of the framework's own graph, on a logarithmic scale."""

from __future__ import annotations

import contextlib
import math
from html import escape

from .columns import COLUMNS
from .results import Results, speed_up

_COLOURS = {
    "compile": "#e69f00",
    "capture_load": "#cc79a7",
    "compiled_graph": "#d55e00",
    "default": "#56a0d3",
    "behind_compile": "#08519c",
}
_WIDTH, _LEFT, _RIGHT, _TOP = 760, 170, 50, 84
_BAR, _GAP = 11, 9


def _label(x: float, y: float, words: str, anchor: str = "start", size: int = 12) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" font-size="{size}">{escape(words)}</text>'


def _box(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{_BAR - 1}" fill="{colour}"/>'


def _ratios(results: Results) -> dict[str, dict[str, float]]:
    ratios: dict[str, dict[str, float]] = {}
    for name in results["workloads"]:
        for column in _COLOURS:
            with contextlib.suppress(KeyError):
                ratio = speed_up(results, name, column)
                ratios.setdefault(name, {})[column] = ratio
    return ratios


def svg(results: Results) -> str:
    ratios = _ratios(results)
    powers = [math.log2(ratio) for row in ratios.values() for ratio in row.values()]
    low, high = math.floor(min([-1, *powers])), math.ceil(max([1, *powers]))

    def place(power: float) -> float:
        return _LEFT + (power - low) / (high - low) * (_WIDTH - _LEFT - _RIGHT)

    bars, y = [], _TOP + _GAP
    for name, row in ratios.items():
        bars.append(_label(10, y + len(row) * _BAR / 2 + 4, name))
        for column, ratio in row.items():
            left, right = sorted([place(0), place(math.log2(ratio))])
            bars.append(_box(left, y, right - left, _COLOURS[column]))
            x, anchor = (right + 4, "start") if ratio >= 1 else (left - 4, "end")
            bars.append(_label(x, y + _BAR - 2, f"{ratio:.2f}", anchor, size=10))
            y += _BAR
        y += _GAP

    title = "Speed against the framework's own CUDA graph: to the right is faster"
    parts = [f"<title>{escape(title)}</title>", f'<rect width="{_WIDTH}" height="{y + 8}" fill="white"/>']
    parts.append(_label(10, 24, title, size=15))
    shown = [column for column in _COLOURS if any(column in row for row in ratios.values())]
    for index, column in enumerate(shown):
        x = 10 + sum(30 + 6 * len(COLUMNS[earlier]) for earlier in shown[:index])
        parts += [_box(x, 41, 12, _COLOURS[column]), _label(x + 16, 50, COLUMNS[column])]
    for power in range(low, high + 1):
        parts.append(f'<path d="M{place(power):.1f} {_TOP}V{y}" stroke="{"#ddd" if power else "#333"}"/>')
        parts.append(_label(place(power), _TOP - 6, f"{2.0**power:g}x", "middle"))
    frame = f'viewBox="0 0 {_WIDTH} {y + 8}" width="{_WIDTH}" font-family="sans-serif" fill="#222"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', *parts, *bars, "</svg>\n"])
