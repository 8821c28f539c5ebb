"""Takes one workload from its source to its figures. What fails gets a reason, and the rest goes on."""

from __future__ import annotations

import argparse
import asyncio
import json
import os
import shutil
import sys
import time
from pathlib import Path
from typing import Any

from . import processes
from .columns import BEHIND_COMPILE, CAPTURED, LEAPP, TUNED, UNTUNED
from .processes import Process, StepError

ROOT = Path(__file__).resolve().parent.parent
#: Their compilers choose kernels by timing them. The traced run does so, and the worker follows its cache.
AUTOTUNED = ("compiled", "jax_mlp")
_COMMAND_LIMIT_S = 150
_TURN_LIMIT_S = 15
_MIN_LIMIT_S = 20
_FIRST_PASS_SHARE = 0.1


class Workload:
    def __init__(self, name: str, options: argparse.Namespace) -> None:
        self.name, self._options = name, options
        self.folder: Path = options.work / name
        self.folder.mkdir(parents=True, exist_ok=True)
        self._cells: dict[str, dict[str, Any]] = {column: {} for column in options.columns}
        self.record: dict[str, Any] = {"columns": self._cells}
        self._worker: Process | None = None
        self._deadline = time.monotonic() + options.compile_limit
        self.program = [sys.executable, options.source, name]
        paths = [options.prefix / "lib" / "python", ROOT, *filter(None, [os.environ.get("PYTHONPATH")])]
        self._environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(map(str, paths)),
            # Many processes share the machine, so none may take all of its cores or GPU memory.
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
            "TORCHINDUCTOR_COMPILE_THREADS": "1",
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
            "TORCHINDUCTOR_CACHE_DIR": str(self.folder / "inductor"),
            "JAX_COMPILATION_CACHE_DIR": str(self.folder / "jax"),
            "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        }
        self.exported = asyncio.ensure_future(self._export())

    async def run(self, *words: Any, log: str) -> str:
        return await processes.run(list(words), self.folder / log, self._environment, _COMMAND_LIMIT_S)

    async def leapp(self, command: str, *words: Any) -> str:
        return await self.run(self._options.prefix / "bin" / "leapp", command, *words, log=f"{command}.log")

    def _time_left(self) -> float:
        return max(_MIN_LIMIT_S, self._deadline - time.monotonic())

    async def _export(self) -> None:
        reuse = self._options.reuse
        if self._options.no_costs and not self._wanted(*LEAPP):
            return
        try:
            if reuse is None:
                for cache in ("inductor", "jax"):
                    shutil.rmtree(self.folder / cache, ignore_errors=True)
            if reuse != "models" or not (self.folder / "m.onnx").exists():
                (self.folder / "m.onnx").unlink(missing_ok=True)
                if reuse is None or not (self.folder / "t.leapp").exists():
                    await self.leapp("trace", "-o", "t.leapp", "--", *self.program)
                await self.leapp("export-onnx", "t.leapp", "-o", "m.onnx", *self._options.export_options)
            report = json.loads(await self.leapp("inspect", "--json", "m.onnx"))
        except StepError as error:
            for column in LEAPP:
                self._fail(column, f"there is no model: {error}")
            return
        self.record["model"] = {
            "gpu": report["target"]["name"],
            "launches": sum(region["totals"]["launches"] for region in report["regions"]),
            "file_bytes": report["sizes"]["total_bytes"],
            "stored_code_bytes": report["sizes"]["code_bytes"],
            "code_bytes": sum(module["size_bytes"] for module in report["modules"]),
        }

    async def _export_compiled(self) -> None:
        """Inductor chooses kernels by timing them, and the worker follows the cache of the traced run."""
        if not self._wanted(BEHIND_COMPILE):
            return
        if self.record["framework"]["name"] != "torch":
            self._cells[BEHIND_COMPILE] = {"reason": "it applies only to PyTorch", "applies": False}
            return
        if self._options.reuse == "models" and (self.folder / "compiled.onnx").exists():
            return
        try:
            await self.leapp("trace", "-o", "compiled.leapp", "--", *self.program, "--compile")
            await self.leapp(
                "export-onnx", "compiled.leapp", "-o", "compiled.onnx", *self._options.export_options
            )
        except StepError as error:
            self._fail(BEHIND_COMPILE, f"there is no model: {error}")

    def _wanted(self, *columns: str) -> list[str]:
        return [column for column in columns if column in self._cells and "reason" not in self._cells[column]]

    def _fail(self, column: str, reason: str) -> None:
        if self._wanted(column) and "median_us" not in self._cells[column]:
            self._cells[column] = {"reason": reason}

    def give_up(self, reason: str) -> None:
        """On the columns that have neither a time nor a reason."""
        for column in self._cells:
            self._fail(column, reason)

    async def prepare(self) -> None:
        """All that can share the GPU. A column that ends the worker is left out of the next one."""
        if self.name in AUTOTUNED:
            await self.exported
        try:
            while self._wanted(*self._cells) and not await self._start_worker():
                pass
        except StepError as error:
            await self.close()
            self.give_up(f"the workload does not run: {error}")
        await self.exported

    async def _start_worker(self) -> bool:
        words = [
            sys.executable,
            "-m",
            "benchmarks.worker",
            *self.program[1:],
            self._options.work / "timer.so",
        ]
        worker = self._worker = await Process.start(words, self.folder / "worker.log", self._environment)
        self.record["framework"] = await worker.ask("describe", limit_s=self._time_left())
        await self._export_compiled()
        for column in self._wanted("eager", *CAPTURED, "compile"):
            if not await self._prepare(worker, column, self._time_left()) and column in CAPTURED:
                await worker.end()
            if not worker.is_running:
                return False
        await self.exported
        for column in (BEHIND_COMPILE, *UNTUNED, "tuned"):
            users = self._wanted(*(TUNED if column == "tuned" else [column]))
            try:
                if users:
                    peak = await worker.ask("load", column, limit_s=_MIN_LIMIT_S)
                    if column != BEHIND_COMPILE:
                        self.record["model"]["device_bytes"] = peak
            except StepError as error:
                for user in users:
                    self._fail(user, str(error))
            if column != "tuned" and self._wanted(column):
                await self._prepare(worker, column, self._time_left())
            if not worker.is_running:
                return False
        return True

    async def _prepare(self, worker: Process, column: str, limit_s: float) -> bool:
        start = time.monotonic()
        try:
            self._cells[column] = await worker.ask("prepare", column, limit_s=limit_s)
        except StepError as error:
            self._fail(column, str(error))
            return False
        self._cells[column]["prepare_s"] = round(time.monotonic() - start, 2)
        return True

    async def measure(self) -> None:
        """It needs the GPU to itself. A short first pass keeps some figures if tuning ends the worker."""
        worker, seconds = self._worker, self._options.seconds
        if worker is None or not worker.is_running:
            return
        try:
            if self._wanted(*TUNED):
                await self._time(worker, seconds * _FIRST_PASS_SHARE)
            for column in self._wanted(*TUNED):
                if worker.is_running:
                    await self._prepare(worker, column, _TURN_LIMIT_S)
            await self._time(worker, seconds)
        except StepError as error:
            self.give_up(f"timing failed: {error}")

    async def _time(self, worker: Process, seconds: float) -> None:
        ready = [column for column, cell in self._cells.items() if "exact" in cell]
        if ready:
            times = await worker.ask("time", ready, seconds, limit_s=seconds + _TURN_LIMIT_S)
            for column in ready:
                self._cells[column] |= times[column]

    async def close(self) -> None:
        if self._worker is not None:
            await self._worker.end()
