"""A C program, built against the installed tree, follows eager at every step wherever its ports are."""

import itertools

import numpy as np

from harness import FOLDER
from tensors import assert_same_bits, load_tensors


def test_every_opening_and_memory(nbody):
    library = nbody.prefix / "lib"
    program = nbody.compile(
        FOLDER / "programs" / "c_api.c", f"-L{library}", "-lleapp_runtime", f"-Xlinker=-rpath={library}"
    )
    nbody.run(nbody.samples / "nbody", "--seed", 7, "--save", "eager")
    eager = load_tensors(nbody.folder / "eager")
    eager["attractor"].tofile(nbody.folder / "inputs.bin")

    nbody.run(program, "m.onnx", "inputs.bin")

    for opening, memory in itertools.product(["path", "memory"], ["device", "pinned", "pageable"]):
        name = f"{opening}-{memory}.bin"
        forces = np.fromfile(nbody.folder / name, np.float32).reshape(eager["force"].shape)
        assert_same_bits(forces, eager["force"], name)
