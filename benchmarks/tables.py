"""The results as Markdown."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

from .columns import BEHIND_COMPILE, COLUMNS, LEAPP
from .results import Results, mean_speed_up, size_text, speed_up


def markdown(results: Results) -> str:
    sections = {
        "Calls": _calls(results),
        "Means": _means(results),
        "Sizes": _sizes(results),
        "Paid once": _costs(results),
        "Scale": results["scale"]["measured"] + ".\n" if "scale" in results else "",
    }
    return "\n".join(
        [_setting(results), *(f"## {title}\n\n{text}" for title, text in sections.items() if text)]
    )


def _table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = ["---", *["---:"] * (len(titles) - 1)]
    return "".join(f"| {' | '.join(row)} |\n" for row in [titles, rule, *rows])


def _text(words: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&])", r"\\\1", words)


def _setting(results: Results) -> str:
    records = results["workloads"].values()
    gpus = sorted({record["model"]["gpu"] for record in records if "model" in record})
    frameworks = sorted({"{name} {version}".format_map(r["framework"]) for r in records if "framework" in r})
    options = " ".join(results["export_options"])
    exported = f" Models were exported with `{options}`." if options else ""
    return f"Measured in one run: {_text(', '.join([*gpus, *frameworks]))}.{exported}\n"


def _calls(results: Results) -> str:
    columns, notes, rows = results["columns"], list[str](), []
    for name, record in results["workloads"].items():
        cells = [_cell(record["columns"][column], notes) for column in columns]
        rows.append([f"`{name}`", *cells, _ratio(results, name)])
    table = _table(["Workload", *(COLUMNS[column] for column in columns), "leapp against the graph"], rows)
    listed = "".join(f"{number}. {_text(note)}\n" for number, note in enumerate(notes, 1))
    legend = (
        "Median µs from launch to synchronisation. A dash does not apply; ~ marks other bits than eager's."
    )
    return f"{legend}\n\n{table}" + (f"\n{listed}" if listed else "")


def _cell(cell: dict[str, Any], notes: list[str]) -> str:
    if "median_us" in cell:
        return f"{'' if cell['exact'] else '~'}{cell['median_us']:.1f}"
    if not cell.get("applies", True):
        return "-"
    reason = cell.get("reason", "the run ended first")
    if reason not in notes:
        notes.append(reason)
    return f"note {notes.index(reason) + 1}"


def _ratio(results: Results, name: str) -> str:
    try:
        ratio = speed_up(results, name, "default")
    except KeyError:
        return "-"
    return f"{ratio:.2f}x" if ratio >= 1 else f"**{ratio:.2f}x**"


def _means(results: Results) -> str:
    ours = [column for column in ("default", BEHIND_COMPILE) if column in results["columns"]]
    rows = []
    for group, workloads in results.get("groups", {}).items():
        for peer in (column for column in results["columns"] if column not in (*LEAPP, BEHIND_COMPILE)):
            means = [mean_speed_up(results, workloads, column, peer) for column in ours]
            texts = [
                "-" if mean is None else f"{mean[0]:.2f}x on {mean[1]} of {len(workloads)}" for mean in means
            ]
            if any(means):
                rows.append([f"`{group}` against: {COLUMNS[peer]}", *texts])
    legend = "How many times as fast as each peer, as a geometric mean over the workloads that both ran."
    return (
        f"{legend}\n\n" + _table(["Group and peer", *(COLUMNS[column] for column in ours)], rows)
        if rows
        else ""
    )


def _sizes(results: Results) -> str:
    rows = []
    for name, record in results["workloads"].items():
        if model := record.get("model"):
            sizes = [model["file_bytes"], model["code_bytes"], model.get("device_bytes")]
            sizes.append(record.get("framework", {}).get("peak_bytes"))
            texts = ["-" if size is None else size_text(size) for size in sizes]
            rows.append([f"`{name}`", str(model["launches"]), *texts])
    titles = ["Workload", "Launches", "Model file", "Code", "Device memory", "PyTorch's peak, with weights"]
    return _table(titles, rows) if rows else ""


def _costs(results: Results) -> str:
    figures = [
        ("first_result", "framework_ms", "`policy`, start to first result in PyTorch"),
        ("first_result", "python_ms", "The same in `InferenceManager`, with NumPy"),
        ("first_result", "c_api_ms", "The same in a C program"),
        ("first_result", "context_ms", "of which, until it has a context"),
        ("first_result", "model_ms", "opening the model"),
        ("first_result", "session_ms", "making a session"),
        ("first_result", "call_ms", "the first call"),
        (
            "simulator_start",
            "beyond_context_ms",
            "`humanoid64` in a C program, from its context to its first result",
        ),
        ("tracing", "untraced_s", "The `resnet50_half` program"),
        ("tracing", "traced_s", "The same under `leapp trace`, with the proof"),
    ]
    rows = [
        [title, f"{results[group][key]:.1f} {key.rpartition('_')[2]}"]
        for group, key, title in figures
        if key in results.get(group, {})
    ]
    for group, title in (("first_result", "Start to first result"), ("tracing", "Tracing")):
        if "reason" in results.get(group, {}):
            rows.append([title, _text(results[group]["reason"])])
    return _table(["What", "Time"], rows) if rows else ""
