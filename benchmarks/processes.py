"""Child processes, each with a time limit and a log."""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import signal
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_GRACE_S = 5


class StepError(Exception):
    """Says why a step gave no result."""


class Process:
    """It leads a process group, so that ending it ends what it started."""

    def __init__(self, child: asyncio.subprocess.Process, log: Path) -> None:
        self._child, self._log = child, log

    @classmethod
    async def start(cls, words: list[Any], log: Path, environment: Mapping[str, str]) -> Process:
        """It runs in the log's folder."""
        pipe = asyncio.subprocess.PIPE
        with open(log, "ab") as errors:
            try:
                child = await asyncio.create_subprocess_exec(
                    *map(str, words),
                    stdin=pipe,
                    stdout=pipe,
                    stderr=errors,
                    cwd=log.parent,
                    env=environment,
                    start_new_session=True,
                )
            except OSError as error:
                raise StepError(f"cannot start {words[0]}: {error.strerror}") from error
        return cls(child, log)

    @property
    def is_running(self) -> bool:
        return self._child.returncode is None

    async def finish(self, limit_s: float) -> str:
        """Gives its standard output."""
        try:
            output, _ = await asyncio.wait_for(self._child.communicate(b""), limit_s)
        except asyncio.TimeoutError:
            raise StepError(f"it did not end within {limit_s:.0f} s") from None
        finally:
            await self.end()
        if self._child.returncode != 0:
            raise StepError(self._ending())
        return output.decode(errors="replace")

    async def ask(self, method: str, *arguments: Any, limit_s: float) -> Any:
        """A request to worker.py, which gives up by itself at the limit unless it is stuck in native code."""
        requests, answers = self._child.stdin, self._child.stdout
        assert requests is not None and answers is not None
        requests.write(f"{json.dumps([method, arguments, limit_s])}\n".encode())
        try:
            line = await asyncio.wait_for(answers.readline(), limit_s + _GRACE_S)
        except asyncio.TimeoutError:
            await self.end()
            raise StepError(f"it did not answer within {limit_s:.0f} s") from None
        if not line:
            with contextlib.suppress(asyncio.TimeoutError):
                await asyncio.wait_for(self._child.wait(), _GRACE_S)
            await self.end()
            raise StepError(self._ending())
        answer = json.loads(line)
        if "error" in answer:
            raise StepError(answer["error"])
        return answer["value"]

    async def end(self) -> None:
        """Asks first, so that `leapp trace` can end the program that it started."""
        for request in (signal.SIGTERM, signal.SIGKILL):
            if self.is_running:
                with contextlib.suppress(ProcessLookupError, asyncio.TimeoutError):
                    os.killpg(self._child.pid, request)
                    await asyncio.wait_for(self._child.wait(), _GRACE_S)

    def _ending(self) -> str:
        code = self._child.returncode or 0
        ending = f"signal {-code}" if code < 0 else f"exit code {code}"
        last_words = " ".join(" ".join(self._log.read_text(errors="replace").splitlines()[-3:]).split())
        return f"it ended with {ending}: {last_words[-300:]}".removesuffix(": ")


async def run(words: list[Any], log: Path, environment: Mapping[str, str], limit_s: float) -> str:
    return await (await Process.start(words, log, environment)).finish(limit_s)
