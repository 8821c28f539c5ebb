"""Takes programs of several sizes through every stage, and prints each one's time and peak anonymous memory.

Memory is that of the stage and all its children, the traced program included. It needs nvcc, and three times
the largest constants of free space in TMPDIR.
"""

import argparse
import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
SAMPLE_PERIOD_S = 0.05
MOST_BYTES = 500e6

#: Growth counts as linear up to this many times that of the program.
SLACK = 1.5

#: Seconds and peak bytes, by stage.
Costs = dict[str, tuple[float, int]]


def anonymous_bytes(process: int) -> int:
    """Pages that a forked child shares with its parent count once."""
    total = 0
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        found = re.search(
            r"^Pss_Anon: +(\d+) kB", Path(f"/proc/{process}/smaps_rollup").read_text(), re.MULTILINE
        )
        total += 1024 * int(found[1]) if found else 0
        for children in Path(f"/proc/{process}/task").glob("*/children"):
            total += sum(anonymous_bytes(int(child)) for child in children.read_text().split())
    return total


def measure(command: list[str], folder: Path) -> tuple[float, int]:
    """Its seconds, and its peak in bytes."""
    log = folder / "log"
    start, peak = time.monotonic(), 0
    with (
        log.open("wb") as errors,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=errors) as process,
    ):
        while process.poll() is None:
            peak = max(peak, anonymous_bytes(process.pid))
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(SAMPLE_PERIOD_S)
    if process.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{log.read_text(errors='replace')}")
    return time.monotonic() - start, peak


def build(leapp: Path, architecture: str, folder: Path) -> list[str]:
    """Gives the start of the program's command."""
    nvcc = shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"
    cubin, program = folder / "kernel.cubin", folder / "program"
    includes = [f"-I{leapp.parents[1] / 'include'}", f"-I{FOLDER.parents[1] / 'lib/annotate/include'}"]
    subprocess.run([nvcc, "-cubin", f"-arch={architecture}", FOLDER / "kernel.cu", "-o", cubin], check=True)
    subprocess.run(
        [nvcc, "-O2", "-cudart=none", *includes, FOLDER / "program.cpp", "-o", program, "-lcuda", "-ldl"],
        check=True,
    )
    return [str(program), str(cubin)]


def run_stages(leapp: Path, program: list[str], calls: int, label: str) -> Costs:
    stages = {
        "trace": ["trace", "--calls", str(calls), "-o", "t.leapp", "--", *program],
        "prune": ["prune", "t.leapp", "--keep", "y", "-o", "t.leapp"],
        "export-onnx": ["export-onnx", "t.leapp", "-o", "m.onnx"],
        "inspect": ["inspect", "m.onnx"],
        "validate": ["validate", "m.onnx", "--exact"],
        "load and run": ["replay", "m.onnx", "--case", "0", "-o", "out"],
    }
    costs = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, words in stages.items():
            seconds, peak = costs[name] = measure([str(leapp), *words], Path(folder))
            print(f"| {label} | {name} | {seconds:.2f} | {peak / 1e6:.0f} |", flush=True)
    return costs


def judge(what: str, by_size: dict[int, Costs]) -> tuple[str, bool]:
    """Compares the largest program with the smallest, stage by stage."""
    small, large = min(by_size), max(by_size)
    pairs = [(by_size[small][stage], cost) for stage, cost in by_size[large].items()]
    slower = max(after[0] / before[0] for before, after in pairs)
    peaks = [max(peak for _, peak in by_size[size].values()) for size in (small, large)]
    words = (
        f"{large / small:.3g} times the {what} take at most {slower:.1f} times as long in any stage, "
        f"and {peaks[1] / 1e6:.0f} MB against {peaks[0] / 1e6:.0f}"
    )
    return words, max(slower, peaks[1] / peaks[0]) <= SLACK * large / small and peaks[1] < MOST_BYTES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--leapp", default="leapp", help="the executable")
    parser.add_argument("--launches", type=int, nargs="*", default=[10_000, 100_000])
    parser.add_argument("--mebibytes", type=int, nargs="*", default=[1024, 10_240], help="of constants")
    parser.add_argument("--calls", type=int, default=2, help="that trace keeps (default: 2)")
    parser.add_argument("--arch", default="native", help="for nvcc")
    parser.add_argument("--together", action="store_true", help="run all the programs at once")
    parser.add_argument("--json", type=Path, metavar="FILE", help="for scale.json in the benchmark's folder")
    options = parser.parse_args()
    leapp = shutil.which(options.leapp)
    if leapp is None:
        parser.error(f"cannot find '{options.leapp}'; put leapp on PATH, or give --leapp")
    if anonymous_bytes(os.getpid()) == 0:
        parser.error("this system has no Pss_Anon in /proc/PID/smaps_rollup, so memory cannot be measured")

    executable = Path(leapp).resolve()
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(8 if options.together else 1) as pool:
        program = build(executable, options.arch, Path(folder))
        print("| Program | Stage | Seconds | Peak anonymous MB |\n|---|---|---|---|", flush=True)

        def start(launches: int, mebibytes: int, label: str) -> Future[Costs]:
            command = [*program, str(launches), str(mebibytes)]
            return pool.submit(run_stages, executable, command, options.calls, label)

        running = {
            "launches": {count: start(count, 0, f"{count:,} launches") for count in options.launches},
            "constants": {
                size: start(2 + size // 128, size, f"{size:,} MiB of constants") for size in options.mebibytes
            },
        }
        found = {what: {size: run.result() for size, run in runs.items()} for what, runs in running.items()}
    verdicts = [judge(what, by_size) for what, by_size in found.items() if len(by_size) > 1]
    measured = "; ".join([*(words for words, _ in verdicts), f"tracing {options.calls} calls"])
    print(f"\n{measured}")
    if options.json:
        met = len(verdicts) == len(found) and all(met for _, met in verdicts)
        options.json.write_text(json.dumps({"measured": measured, "met": met, **found}, indent=1) + "\n")


if __name__ == "__main__":
    main()
