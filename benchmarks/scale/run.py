"""Takes programs of several sizes through every stage, and prints each one's time and peak anonymous memory.

Memory is that of the stage and all its children, the traced program included. It needs nvcc, and three times
the largest constants of free space in TMPDIR.
"""

import argparse
import contextlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
SAMPLE_PERIOD_S = 0.05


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


def run_stages(leapp: Path, program: list[str], calls: int, label: str) -> None:
    stages = {
        "trace": ["trace", "--calls", str(calls), "-o", "t.leapp", "--", *program],
        "prune": ["prune", "t.leapp", "--keep", "y", "-o", "t.leapp"],
        "export-onnx": ["export-onnx", "t.leapp", "-o", "m.onnx"],
        "inspect": ["inspect", "m.onnx"],
        "validate": ["validate", "m.onnx", "--exact"],
        "load and run": ["replay", "m.onnx", "--case", "0", "-o", "out"],
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, words in stages.items():
            seconds, peak = measure([str(leapp), *words], Path(folder))
            print(f"| {label} | {name} | {seconds:.2f} | {peak / 1e6:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--leapp", default="leapp", help="the executable")
    parser.add_argument("--launches", type=int, nargs="*", default=[10_000, 100_000])
    parser.add_argument("--mebibytes", type=int, nargs="*", default=[1024, 10_240], help="of constants")
    parser.add_argument("--calls", type=int, default=5, help="that trace keeps")
    parser.add_argument("--arch", default="native", help="for nvcc")
    options = parser.parse_args()
    leapp = shutil.which(options.leapp)
    if leapp is None:
        parser.error(f"cannot find '{options.leapp}'; put leapp on PATH, or give --leapp")
    if anonymous_bytes(os.getpid()) == 0:
        parser.error("this system has no Pss_Anon in /proc/PID/smaps_rollup, so memory cannot be measured")

    sizes = [(count, 0, f"{count:,} launches") for count in options.launches]
    sizes += [(2 + size // 64, size, f"{size:,} MiB of constants") for size in options.mebibytes]
    with tempfile.TemporaryDirectory() as folder:
        program = build(Path(leapp).resolve(), options.arch, Path(folder))
        print("| Program | Stage | Seconds | Peak anonymous MB |\n|---|---|---|---|", flush=True)
        for launches, mebibytes, label in sizes:
            run_stages(Path(leapp).resolve(), [*program, str(launches), str(mebibytes)], options.calls, label)


if __name__ == "__main__":
    main()
