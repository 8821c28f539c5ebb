"""Workloads for the stand-in driver. Each is traced as a copy, which is not what all of them compute."""

import os
import runpy
import sys
from pathlib import Path

import numpy as np

WORKLOADS = {
    "policy": lambda x: [x.copy()],
    "resnet50_half": lambda x: [x.copy()],
    "untraceable": lambda x: [x.copy()],
    "unfaithful": lambda x: [np.nextafter(x, 9)],
    "crashing": lambda x: os._exit(9),
}
GROUPS = {"faithful": ["policy", "resnet50_half"]}
ORDER_DEPENDENT = SAMPLING = ()
to_numpy = np.asarray


def build(name, seed):
    random = np.random.default_rng(seed)
    return WORKLOADS[name], [lambda: random.random(8, np.float32)]


if __name__ == "__main__":
    if sys.argv.pop() == "untraceable":
        sys.exit("no <weights> | here")
    sys.argv.append("float32:8")
    runpy.run_path(Path(__file__).parents[1] / "manager" / "echo.py")
