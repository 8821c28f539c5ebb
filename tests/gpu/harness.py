"""Runs an installed leapp, and the programs it traces, on a real GPU."""

import contextlib
import ctypes
import glob
import importlib.util
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

FOLDER = Path(__file__).resolve().parent
TIME_LIMIT_S = float(os.environ.get("LEAPP_GPU_TIMEOUT", "120"))
PYTHON = sys.executable


def has_gpu():
    """It does not start the driver, which is slow in many processes at once. A broken one fails the tests."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return not hidden and any(map(os.path.exists, ("/dev/nvidiactl", "/dev/dxg")))


def require_modules(*names):
    """Skips the test unless these are installed. It does not import them, which takes seconds."""
    for name in names:
        if importlib.util.find_spec(name) is None:
            pytest.skip(f"{name} is not installed")


def require_tool(name):
    """The path of a program of the CUDA Toolkit. Skips the test if there is none."""
    path = shutil.which(name) or shutil.which(name, path="/usr/local/cuda/bin")
    if path is None:
        pytest.skip(f"{name} is not installed")
    return path


@dataclass
class Outcome:
    code: int
    stdout: str
    stderr: str

    @property
    def output(self):
        return self.stdout + self.stderr


class Workspace:
    """A folder in which a test runs commands. Calling it runs leapp: `leapp("validate", "m.onnx")`.

    Each command leaves NN-NAME.out and NN-NAME.err there. It fails the test, showing its standard error, if
    it outlasts the time limit or its exit code is not `code`; `code=None` accepts any.
    """

    def __init__(self, prefix, folder, keep):
        self.prefix = prefix
        self.folder = folder
        self.executable = prefix / "bin" / "leapp"
        self.samples = prefix / "libexec" / "leapp" / "samples"
        self._keep = keep
        self._commands = 0
        self._journals = 0
        python_path = [str(prefix / "lib" / "python"), *filter(None, [os.environ.get("PYTHONPATH")])]
        self.environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(python_path),
            # Many tests share the machine, so none may take all of its cores or GPU memory.
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
            "TORCHINDUCTOR_COMPILE_THREADS": "1",
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        }

    def __call__(self, *words, **options):
        return self.run(self.executable, *words, name=words[0], **options)

    def json(self, command, *words, **options):
        """The `--json` report of a leapp command."""
        return json.loads(self(command, "--json", *words, **options).stdout)

    def trace_words(self, program, *options):
        """The arguments that make leapp trace `program`, and save its journal if the folder is to be kept."""
        self._journals += 1
        journal = ["--save-journal", f"{self._journals}.journal"] if self._keep else []
        return ["trace", *journal, *options, "--", *program]

    def trace(self, program, *options, output="t.leapp", **run_options):
        return self(*self.trace_words(program, "-o", output, *options), **run_options)

    def export(self, program, keep, **options):
        """Runs `trace | prune --keep | export-onnx`, which leaves m.onnx, and the whole trace in t.leapp."""
        stages = [
            [self.executable, *self.trace_words(program)],
            ["tee", "t.leapp"],
            [self.executable, "prune", "--keep", ",".join(keep)],
            [self.executable, "export-onnx", "-o", "m.onnx"],
        ]
        line = " | ".join(shlex.join(map(str, stage)) for stage in stages)
        return self.run("bash", "-o", "pipefail", "-c", line, name="pipeline", **options)

    def find_wheel_libraries(self):
        """A tree that was built elsewhere may find cuBLAS and NVRTC only among the frameworks' wheels."""
        wheels = glob.glob(f"{sysconfig.get_path('purelib')}/nvidia/cu13/lib")
        folders = [*filter(None, [self.environment.get("LD_LIBRARY_PATH")]), *wheels]
        self.environment["LD_LIBRARY_PATH"] = ":".join(folders)

    def compile(self, source, *flags):
        """Builds a C, C++ or CUDA program for this GPU against the installed headers, and gives its path."""
        program = self.folder / Path(source).stem
        include = f"-I{self.prefix / 'include'}"
        self.run(require_tool("nvcc"), "-arch=native", include, source, "-o", program, *flags)
        return program

    def run(self, *words, code=0, env=None, name=None):
        """Runs any command, with `env` added to its environment."""
        __tracebackhide__ = True
        words = list(map(str, words))
        self._commands += 1
        stem = f"{self._commands:02}-{name or Path(words[0]).name}"
        paths = self.folder / f"{stem}.out", self.folder / f"{stem}.err"
        start = time.monotonic()
        status = self._wait_for(words, self.environment | (env or {}), *paths)
        ending = f"no end within {TIME_LIMIT_S:g} s" if status is None else f"exit code {status}"
        with open(self.folder / "commands.log", "a") as log:
            log.write(f"{stem}: {ending}, {time.monotonic() - start:.1f} s: {shlex.join(words)}\n")

        outcome = Outcome(status, *(path.read_text(errors="replace") for path in paths))
        if status is None or code not in (None, status):
            pytest.fail(
                f"{ending}, where {code} was expected, from {shlex.join(words)}\n"
                f"--- standard output\n{_shortened(outcome.stdout, 1000)}\n"
                f"--- standard error\n{_shortened(outcome.stderr, 3000)}",
                pytrace=False,
            )
        return outcome

    def _wait_for(self, words, environment, stdout_path, stderr_path):
        # Files rather than pipes, which a child left behind could hold open for ever.
        with open(stdout_path, "wb") as stdout, open(stderr_path, "wb") as stderr:
            streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
            process = subprocess.Popen(
                words, cwd=self.folder, env=environment, start_new_session=True, **streams
            )
        try:
            return process.wait(TIME_LIMIT_S)
        except subprocess.TimeoutExpired:
            return None
        finally:
            if process.returncode is None:
                _end_group(process)


def _end_group(process):
    """Asks first, so that `leapp trace` can end the program that it started."""
    with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
        os.killpg(process.pid, signal.SIGTERM)
        process.wait(2)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _shortened(text, limit):
    return text if len(text) <= limit else f"{text[: limit // 4]}\n[...]\n{text[-limit * 3 // 4 :]}"
