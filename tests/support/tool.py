"""Runs the `leapp` executable as a user would, on the stand-in driver or with no driver."""

import json
import os
import shlex
import signal
import subprocess
from dataclasses import dataclass

from support.schemas import check_report

TIME_LIMIT_S = 120


@dataclass
class Outcome:
    code: int
    stdout: bytes
    stderr: str

    @property
    def text(self):
        return self.stdout.decode()


def _default_interrupts():
    # A shell starts background jobs with SIGINT ignored, and their children inherit that.
    signal.signal(signal.SIGINT, signal.SIG_DFL)


class Tool:
    """Callable as `leapp("inspect", path)`. Unless `code` is None, the exit code must equal it."""

    def __init__(self, executable, folder, environment):
        self.executable = executable
        self.folder = folder
        self.environment = environment

    def start(self, *words, env=None, **streams):
        """Starts it and does not wait. Standard input is empty and both outputs are pipes, unless given."""
        defaults = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [self.executable, *(word if isinstance(word, bytes) else str(word) for word in words)],
            cwd=self.folder,
            env=self.environment | (env or {}),
            preexec_fn=_default_interrupts,
            **defaults | streams,
        )

    def finish(self, process, code=0, input=None):
        with process:
            try:
                stdout, stderr = process.communicate(input, timeout=TIME_LIMIT_S)
            except subprocess.TimeoutExpired:
                process.kill()
                raise
        outcome = Outcome(process.returncode, stdout or b"", (stderr or b"").decode())
        assert code in (None, outcome.code), f"exit code {outcome.code}, not {code}:\n{outcome.stderr}"
        return outcome

    def __call__(self, *words, code=0, input=None, **options):
        if input is not None:
            options["stdin"] = subprocess.PIPE
        return self.finish(self.start(*words, **options), code, input)

    def json(self, command, *words, code=0, **options):
        """The command's `--json` report, checked against its schema."""
        outcome = self(command, "--json", *words, code=code, **options)
        report = json.loads(outcome.text, parse_constant=_refuse_constant)
        check_report(command, report)
        assert report["exit_code"] == outcome.code
        return report

    def pipeline(self, *stages):
        """Runs the stages joined by pipes. Gives their exit codes, and what they all logged."""
        line = " | ".join(shlex.join(map(os.fspath, [self.executable, *stage])) for stage in stages)
        shell = subprocess.run(
            ["bash", "-c", line + ' >/dev/null; echo "${PIPESTATUS[@]}"'],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=TIME_LIMIT_S,
            check=True,
        )
        return [int(code) for code in shell.stdout.split()], shell.stderr


def _refuse_constant(name):
    raise AssertionError(f"{name} is not JSON")
