"""Runs the reference workloads side by side on one GPU, and writes results.json, results.md and chart.svg.

All workloads are traced, exported and compiled at once, in processes that then stay. Each is then timed with
the GPU to itself. It exits with 1 if leapp failed to run a workload or gave other bits than eager.
"""

from __future__ import annotations

import argparse
import asyncio
import itertools
import json
import os
import runpy
import shlex
import signal
import sys
import tempfile
import time
from pathlib import Path

from . import chart, costs, processes, tables
from .columns import BEHIND_COMPILE, COLUMNS, LEAPP
from .processes import StepError
from .results import Results
from .workload import ROOT, Workload

_STARTED = time.monotonic()


def _parser() -> argparse.ArgumentParser:
    def names(text: str) -> list[str]:
        return list(dict.fromkeys(text.split(",")))

    def path(text: str) -> Path:
        return Path(text).resolve()

    parser = argparse.ArgumentParser("scripts/benchmark.sh", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("--prefix", type=path, metavar="DIR", help="an installed leapp; by default it is built and installed")
    add(
        "-o",
        "--output",
        type=path,
        default=ROOT / "build/benchmark",
        metavar="DIR",
        help="(default: build/benchmark)",
    )
    add(
        "--workloads",
        type=names,
        metavar="A,B",
        help="also groups, as reference, ordinary or simulators (default: all)",
    )
    add("--columns", type=names, default=list(COLUMNS), metavar="A,B", help=f"of {', '.join(COLUMNS)}")
    add("--no-costs", action="store_true", help="leave out start to first result, and the time of tracing")
    add("--work", type=path, metavar="DIR", help="keep traces, models, compilers' caches and logs here")
    add("--reuse", choices=["traces", "models"], help="use those that --work holds")
    add("--export-options", type=shlex.split, default=[], metavar="WORDS", help="as --export-options='...'")
    add("--seconds", type=float, default=1, metavar="S", help="to time each workload for (default: 1)")
    add("--compile-limit", type=float, default=90, metavar="S", help="for torch.compile (default: 90)")
    add("--source", type=path, default=ROOT / "tests/gpu/workloads/workloads.py", help="other workloads")
    add("--report-only", action="store_true", help="write the tables and the chart again from results.json")
    return parser


def _parse() -> argparse.Namespace:
    parser = _parser()
    options = parser.parse_args()
    if options.report_only:
        if not (options.output / "results.json").is_file():
            parser.error(f"there is no results.json in {options.output}")
        return options
    if options.prefix is None or not (options.prefix / "bin" / "leapp").is_file():
        parser.error(f"--prefix must name an installed leapp, but {options.prefix} has no bin/leapp")
    if options.reuse and not options.work:
        parser.error("--reuse needs --work")
    if options.reuse == "models" and options.export_options:
        parser.error("--export-options needs new models: use --reuse traces")
    if not options.source.is_file():
        parser.error(f"there is no file {options.source}")
    source = runpy.run_path(str(options.source))
    workloads = list(source["WORKLOADS"])
    members = (source.get("GROUPS", {}).get(word, [word]) for word in options.workloads or workloads)
    options.groups = {name: list(group) for name, group in source.get("GROUPS", {}).items()}
    options.workloads = list(dict.fromkeys(itertools.chain(*members)))
    for noun, chosen, known in (
        ("workload", options.workloads, workloads),
        ("column", options.columns, COLUMNS),
    ):
        if unknown := [name for name in chosen if name not in known]:
            parser.error(f"there is no {noun} {unknown[0]!r}; choose among {', '.join(known)}")
    options.columns = [column for column in COLUMNS if column in options.columns]
    return options


def _say(words: str) -> None:
    print(f"[{time.monotonic() - _STARTED:5.1f} s] {words}", file=sys.stderr, flush=True)


def _save(results: Results, folder: Path) -> None:
    (folder / "results.json").write_text(json.dumps(results, indent=1) + "\n")


def _report(results: Results, folder: Path) -> None:
    """Another benchmark measures how leapp scales, and leaves its figures in the same folder."""
    if (folder / "scale.json").exists():
        results["scale"] = json.loads((folder / "scale.json").read_text())
    _save(results, folder)
    (folder / "results.md").write_text(tables.markdown(results), encoding="utf-8")
    (folder / "chart.svg").write_text(chart.svg(results), encoding="utf-8")


async def _build_native(options: argparse.Namespace) -> None:
    library = options.prefix / "lib"
    flags = ["-O2", f"-I{options.prefix / 'include'}", f"-L{library}", "-lleapp_runtime", "-ldl"]
    flags += ["-Xlinker", f"-rpath={library}"]
    for source, *rest in (["call_timer.c", "-shared", "-fPIC", "-otimer.so"], ["first_result.c", "-ofirst"]):
        words = [os.environ.get("CC", "cc"), ROOT / "benchmarks" / source, *rest, *flags]
        try:
            await processes.run(words, options.work / "cc.log", os.environ, limit_s=60)
        except StepError as error:
            _say(f"cannot build {source}: {error}")


async def _prepare(workloads: dict[str, Workload], options: argparse.Namespace, results: Results) -> None:
    async def prepare(workload: Workload) -> None:
        await workload.prepare()
        _say(f"{workload.name} is prepared")

    async def time_tracing() -> None:
        """When the other traces are over, and the compilers that are left hardly use the GPU."""
        await asyncio.gather(*(workload.exported for workload in workloads.values()))
        _say("the models are exported")
        if "resnet50_half" in workloads and not options.no_costs:
            results["tracing"] = await costs.tracing(workloads["resnet50_half"])
            _say("tracing is timed")

    await asyncio.gather(_build_native(options), time_tracing(), *map(prepare, workloads.values()))


async def _measure(options: argparse.Namespace, results: Results) -> None:
    task = asyncio.current_task()
    assert task is not None
    for interruption in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(interruption, task.cancel)
    workloads = {name: Workload(name, options) for name in options.workloads}
    results["workloads"] = {name: workload.record for name, workload in workloads.items()}
    try:
        await _prepare(workloads, options, results)
        for workload in workloads.values():
            await workload.measure()
            _save(results, options.output)
            _say(f"{workload.name} is timed")
        if "policy" in workloads and not options.no_costs:
            results["first_result"] = await costs.first_result(workloads["policy"], options.work / "first")
        if "humanoid64" in workloads and not options.no_costs:
            results["simulator_start"] = await costs.native_start(
                workloads["humanoid64"], options.work / "first"
            )
    finally:
        await asyncio.gather(*(workload.close() for workload in workloads.values()))
        _report(results, options.output)


def _leapp_failed(results: Results) -> bool:
    cells = [
        record["columns"].get(column)
        for record in results["workloads"].values()
        for column in (*LEAPP, BEHIND_COMPILE)
    ]
    return any(cell is not None and cell.get("applies", True) and "median_us" not in cell for cell in cells)


def main() -> int:
    options = _parse()
    if options.report_only:
        results = json.loads((options.output / "results.json").read_text())
        _report(results, options.output)
    else:
        results = {
            "columns": options.columns,
            "groups": options.groups,
            "export_options": options.export_options,
        }
        with tempfile.TemporaryDirectory(prefix="leapp-benchmark-") as scratch:
            options.work = options.work or Path(scratch)
            options.output.mkdir(parents=True, exist_ok=True)
            try:
                asyncio.run(_measure(options, results))
            except asyncio.CancelledError:
                _say(f"interrupted; the figures so far are in {options.output}")
                return 130
    print(tables.markdown(results))
    return 1 if _leapp_failed(results) else 0


if __name__ == "__main__":
    sys.exit(main())
