"""Runs programs against the fake recorder and the fake profiler, and reads what the recorder was told."""

import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

HEADERS = Path(__file__).resolve().parents[2] / "lib" / "annotate" / "include" / "leapp"


def _enumeration(header, prefix):
    """The headers are the authority, so that a binding which strays from them fails its tests."""
    pairs = re.findall(rf"{prefix}(\w+) = (\d+)", (HEADERS / header).read_text())
    return {int(value): name.lower() for name, value in pairs}


KINDS = _enumeration("marker.h", "LEAPP_MARKER_")
DTYPES = _enumeration("dtype.h", "LEAPP_")


class Marker(NamedTuple):
    kind: str
    region: str = ""
    name: str = ""
    address: int = 0
    dtype: str = None
    shape: tuple = None
    strides: tuple = None
    meaning: str = ""
    taken: bool = False
    other_side_is_empty: bool = False


def _parse(line):
    kind, region, name, address, dtype, *lists, meaning, taken, empty = line.split("\t")
    lists = (None if text == "-" else tuple(map(int, text.split())) for text in lists)
    return Marker(
        KINDS[int(kind)],
        region,
        name,
        int(address),
        DTYPES.get(int(dtype)),
        *lists,
        meaning,
        taken == "1",
        empty == "1",
    )


class Fakes:
    def __init__(self, build_dir, folder):
        self.programs = build_dir / "tests" / "annotate"
        self.driver = self.programs / "libcuda.so.1"
        self._log = folder / "markers"
        self._log.touch()
        self.traced = {
            "LEAPP_RECORDER": str(self.programs / "libfake_recorder.so"),
            "FAKE_RECORDER_LOG": str(self._log),
        }
        self.profiled = {"NVTX_INJECTION64_PATH": str(self.driver)}

    def run(self, *command, **environment):
        inherited = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
        process = subprocess.run(
            command, env=inherited | environment, capture_output=True, text=True, timeout=120, check=False
        )
        assert process.returncode == 0, process.stderr
        return process

    def markers(self):
        return [_parse(line) for line in self._log.read_text().splitlines()]

    def story(self):
        """The markers in short, as in "input step x"."""
        return [" ".join(filter(None, marker[:3])) for marker in self.markers()]
