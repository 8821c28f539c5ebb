"""An export's files replace an older set whole or not at all."""

import itertools
import resource
import shutil
import signal

import pytest

from support.controller import check_controller

WORDS = ["-o", "set/m.onnx", "--external-data", "--yaml", "set/m.yaml"]
TRITON = ["--triton", "set/models", "--triton-backend", "python"]


def files_in(folder):
    """Hidden files and empty folders are listed too."""
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


class Exports:
    """Two different exports to the same paths, and what each leaves there."""

    def __init__(self, leapp, library, traces, words):
        self.leapp, self.library, self.traces, self.words = leapp, library, traces, words
        self.folder = leapp.folder / "set"
        self.files = {}
        for name in ("new", "old"):
            shutil.rmtree(self.folder, ignore_errors=True)
            self.folder.mkdir()
            self.run(name)
            self.files[name] = files_in(self.folder)
        shutil.copytree(self.folder, leapp.folder / "old")

    def restore_old(self):
        shutil.rmtree(self.folder)
        shutil.copytree(self.leapp.folder / "old", self.folder)

    def start(self, name, **options):
        return self.leapp.start("export-onnx", self.traces[name], *self.words, **options)

    def run(self, name):
        self.leapp.finish(self.start(name))

    def run_with_fault(self, name, step, number):
        fault = {"LD_PRELOAD": str(self.library), "LEAPP_TEST_FAULT": f"{step} {int(number)}"}
        return self.leapp.finish(self.start(name, env=fault), code=None).code

    def whole_set(self):
        found = files_in(self.folder)
        names = [name for name, files in self.files.items() if files == found]
        assert names, f"a mixture, or litter: {sorted(found)}"
        return names[0]


@pytest.fixture
def library(build_dir):
    return build_dir / "tests" / "libinterrupt_renames.so"


@pytest.fixture
def one_region(leapp, library, recorded):
    traces = {"old": recorded("recurrent") / "t.leapp", "new": recorded("recurrent_negated") / "t.leapp"}
    return Exports(leapp, library, traces, WORDS + TRITON)


@pytest.fixture
def pipeline(leapp, library, recorded):
    trace = recorded("controller") / "t.leapp"
    leapp("prune", trace, "--keep", "post/torque", "-o", "p.leapp")
    return Exports(leapp, library, {"old": trace, "new": "p.leapp"}, WORDS)


def test_sigterm_at_any_step_leaves_one_whole_set(one_region):
    seen = set()
    for step in itertools.count(1):
        one_region.restore_old()
        code = one_region.run_with_fault("new", step, signal.SIGTERM)
        if code == 0:
            break
        assert code == 130
        seen.add(one_region.whole_set())
    assert seen == {"old", "new"}


def test_a_full_disk_at_any_step_leaves_the_old_set(one_region):
    codes = []
    for step in range(1, 28):
        one_region.restore_old()
        codes.append(one_region.run_with_fault("new", step, 0))
        assert (codes[-1], one_region.whole_set()) in [(2, "old"), (0, "new")]
    assert codes.count(2) > 10 and codes[-4:] == [0] * 4


def test_a_limit_on_any_files_size_leaves_the_old_set(pipeline):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    for size_bytes in sorted({len(content) for content in pipeline.files["new"].values()}):
        resource.setrlimit(resource.RLIMIT_FSIZE, (size_bytes - 1, limits[1]))
        try:
            export = pipeline.start("new")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert "File too large" in pipeline.leapp.finish(export, code=2).stderr
        assert pipeline.whole_set() == "old"


def test_after_sigkill_the_model_and_the_description_validate(leapp, pipeline):
    opened = set()
    for step in itertools.count(1, 3):
        pipeline.restore_old()
        if pipeline.run_with_fault("new", step, signal.SIGKILL) == 0:
            break
        for file in ("set/m.onnx", "set/m.yaml"):
            leapp("validate", file, "--exact")
        opened.add((pipeline.folder / "m.onnx").read_bytes())
    assert len(opened) == 2
    check_controller(leapp, "set/m.yaml")


def test_a_second_sigkill_loses_nothing_and_the_next_export_tidies_up(leapp, one_region):
    for step in range(1, 28, 3):
        one_region.restore_old()
        for _ in range(2):
            one_region.run_with_fault("new", step, signal.SIGKILL)
        leapp("validate", "set/m.yaml", "--exact")
        one_region.run("new")
        assert one_region.whole_set() == "new"


def test_racing_exports_leave_one_whole_set(leapp, one_region):
    for _ in range(12):
        for export in [one_region.start(name) for name in ("old", "new", "old", "new")]:
            leapp.finish(export)
        one_region.whole_set()
