"""Traces a program from native/ or python/, and holds the result against an untraced run on other inputs."""

import fcntl
import functools
import json
import re
from pathlib import Path

from harness import PYTHON, require_modules
from stages import check_unseen
from tensors import assert_same_bits, load_tensors

FOLDER = Path(__file__).resolve().parent

#: The call of a reference in which `strays()` is true.
STRAYING_STEP = 5


def source_of(name):
    (source,) = FOLDER.glob(f"*/{name}.[cp][uy]")
    return source


def frameworks_of(name):
    return re.findall(r"^import (torch|warp|cupy|jax)\b", source_of(name).read_text(), re.MULTILINE)


def runner_of(name, prefix):
    if source_of(name).suffix == ".cu":
        return [prefix / "libexec" / "leapp" / "tests" / "leapp_hazards"]
    return [PYTHON, "-B", FOLDER / "hazard.py"]


class References:
    """The eager runs, in a folder that all of pytest's workers share.

    Starting CUDA takes longer than any program here, so the names in each of `batches` share one process.
    """

    def __init__(self, folder, batches):
        folder.mkdir(exist_ok=True)
        self._folder = folder
        self._batches = batches

    def run_batch(self, workspace, batch):
        with open(self._folder / f"{batch[0]}.lock", "a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            started = self._folder / f"{batch[0]}.started"
            if not started.exists():
                started.touch()
                self._run(workspace, batch, code=None)

    def of(self, workspace, name):
        for batch in self._batches:
            if name in batch:
                self.run_batch(workspace, batch)
        if not (self._folder / name).exists():  # it is in no batch, or another program ended its batch
            self._run(workspace, [name], code=0)
        return self._folder / name

    def _run(self, workspace, names, code):
        runner = runner_of(names[0], workspace.prefix)
        workspace.run(*runner, "--save", self._folder, *names, code=code, name="eager")


class Hazard:
    """One program in one test's workspace."""

    def __init__(self, leapp, references, name):
        require_modules(*frameworks_of(name))
        if source_of(name).suffix == ".cu":
            leapp.find_wheel_libraries()
        self.leapp = leapp
        self.name = name
        self.program = [*runner_of(name, leapp.prefix), name]
        self._references = references

    @functools.cached_property
    def reference(self):
        return self._references.of(self.leapp, self.name)

    def trace(self, *options, code=0):
        return self.leapp.trace(self.program, *options, code=code)

    def export(self):
        self.leapp("export-onnx", "t.leapp", "-o", "m.onnx")

    def region(self, file):
        return self.leapp.json("inspect", file)["regions"][0]

    def follow(self, *words):
        library = self.leapp.prefix / "lib" / "libleapp_runtime.so"
        self.leapp.run(PYTHON, FOLDER / "follow.py", library, self.reference, *words, name="follow")

    def check_followed(self, label, outputs=None, failing=()):
        """Every call but the `failing` ones gave eager's outputs. Gives the messages of those."""
        folder = self.leapp.folder / f"followed-{label}"
        failures = json.loads((folder / "failures.json").read_text())
        assert list(map(int, failures)) == list(failing), failures
        eager, followed = load_tensors(self.reference / "outputs"), load_tensors(folder)
        assert eager and followed.keys() == set(outputs or eager)
        assert any((values != values[0]).any() for values in eager.values()), "eager's outputs never change"
        for name, values in followed.items():
            assert len(values) == len(eager[name]) > STRAYING_STEP + 1
            for step in sorted(set(range(len(values))) - set(failing)):
                assert_same_bits(values[step], eager[name][step], f"{label}: {name} in call {step + 1}")
        return list(failures.values())

    def check_inputs_are_unseen(self):
        for name, values in load_tensors(self.reference / "inputs").items():
            check_unseen(
                self.leapp, {f"{name}[{i}]": value for i, value in enumerate(values[:20]) if value.size}
            )

    def check_follows_eager(self, keep=()):
        """The model of t.leapp must follow eager. So must one for each output in `keep`, pruned to that."""
        self.export()
        self.check_inputs_are_unseen()
        for name in keep:
            self.leapp("prune", "t.leapp", "--keep", name, "-o", f"{name}.leapp")
            self.leapp("export-onnx", f"{name}.leapp", "-o", f"{name}.onnx")
        self.follow("m.onnx", *(f"{name}.onnx" for name in keep))
        self.check_followed("m.onnx")
        for name in keep:
            self.check_followed(f"{name}.onnx", [name])

    def check_refusal(self, outcome, cause):
        """`cause` is a regular expression. A line of the program that says "refused here" must be named."""
        assert outcome.code == 3, outcome.stderr
        assert not list(self.leapp.folder.glob("*t.leapp*"))
        assert re.search(f"cause: .*({cause}).*remedy: ", " ".join(outcome.stderr.split())), outcome.stderr
        source = source_of(self.name)
        for number, line in enumerate(source.read_text().splitlines(), 1):
            if line.endswith("refused here"):
                assert re.search(rf"{source.name}:{number}\b", outcome.stderr), outcome.stderr
