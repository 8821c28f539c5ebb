"""Reads the tutorial and the troubleshooting page, so that tests run what those pages show."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TUTORIAL = ROOT / "docs" / "tutorial.md"
TROUBLESHOOTING = ROOT / "docs" / "troubleshooting.md"

#: A code block, or a file that the sentence before the block names.
BLOCK = re.compile(r"(?:as\s`(?P<file>[\w.]+)`:\n\n)?^```(?P<language>\w+)\n(?P<text>.*?)^```$", re.S | re.M)
#: A command in a `console` block, and the output that is shown for it.
COMMAND = re.compile(r"^\$ (?P<line>.*)\n(?P<output>(?:(?!\$ ).*\n)*)", re.M)

#: What the troubleshooting page's examples take for granted. The sums of the inputs alternate in sign.
COMMON_PROGRAM = """\
import math

import numpy as np

from leapp_cuda import annotate
{framework}

random = np.random.default_rng(0)
inputs = (upload((random.uniform(-1, 1, 64) + step % 2 - 0.5).astype(np.float32)) for step in range(30))

{example}"""

TORCH = """
import torch


def upload(values):
    return torch.from_numpy(values).to("cuda")
"""

CUPY = """
import cupy

upload = cupy.asarray
"""

WARP = """
import warp as wp


@wp.kernel
def scale(a: wp.array[float], factor: float, out: wp.array[float]):
    i = wp.tid()
    out[i] = a[i] * factor


@wp.kernel
def add(a: wp.array[float], b: wp.array[float], out: wp.array[float]):
    i = wp.tid()
    out[i] = a[i] + b[i]


wp.init()
upload = wp.array
"""

#: By the page's name for a framework, its module and its part of the common program.
FRAMEWORKS = {"PyTorch": ("torch", TORCH), "CuPy": ("cupy", CUPY), "Warp": ("warp", WARP)}


@dataclass
class Entry:
    """A section of the troubleshooting page."""

    title: str
    is_warning: bool
    messages: list[str]  #: The example gets the first.
    framework: str
    diff: str  #: Empty if the entry has no example.

    @property
    def name(self):
        return re.sub(r"\W+", "_", self.title.lower())

    @property
    def module(self):
        return FRAMEWORKS[self.framework][0]

    def program(self, sign):
        """The whole program before the change, for "-", or after it, for "+"."""
        example = "".join(line[1:] for line in self.diff.splitlines(True) if line[0] in (" ", sign))
        return COMMON_PROGRAM.format(framework=FRAMEWORKS[self.framework][1], example=example)


def troubleshooting_entries():
    entries = []
    for part in re.split(r"^## ", TROUBLESHOOTING.read_text(), flags=re.M)[1:]:
        for section in re.split(r"^### ", part, flags=re.M)[1:]:
            blocks = {block["language"]: block["text"] for block in BLOCK.finditer(section)}
            messages = blocks.get("text", "").splitlines()
            for cell in re.findall(r"^\| (`.*?`) \|", section, re.M):
                messages += re.findall("`(.*?)`", cell)
            diff = blocks.get("diff", "")
            framework = re.search(r"In\s(\w+):\n\n```diff", section)[1] if diff else ""
            title = section.partition("\n")[0]
            entries.append(Entry(title, part.startswith("Warnings\n"), messages, framework, diff))
    return entries


def fragments_of(message):
    """The words of a quoted message, which has `...` for whatever varies."""
    return [fragment.strip() for fragment in message.split("...")]


def says(output, message):
    """Whether the output has the quoted message. An error's summary, cause and remedy count as one line."""
    lines = re.sub(r"\n  (cause|remedy):", " ", output)
    return re.search(".*".join(map(re.escape, fragments_of(message))), lines) is not None
