"""The cache of code compiled from PTX, and `leapp cache`."""

import os
import shutil

import pytest

from support.tool import Tool


@pytest.fixture(scope="module")
def exported(build_dir, stand_in_environment, stand_in_program, tmp_path_factory):
    tool = Tool(build_dir / "bin" / "leapp", tmp_path_factory.mktemp("ptx"), stand_in_environment)
    image = {"LEAPP_TEST_IMAGES": str(build_dir / "tests" / "record" / "zstd.fatbin")}
    tool("trace", "-o", "t.leapp", "--", stand_in_program, "from_data", env=image)
    tool("export-onnx", "t.leapp", "--ptx-only", "-o", "m.onnx")
    return tool.folder


@pytest.fixture
def entries(leapp, exported, tmp_path):
    """The folder in which this test's leapp keeps its entries."""
    shutil.copytree(exported, tmp_path, dirs_exist_ok=True)
    leapp.environment = leapp.environment | {"LEAPP_CACHE_DIR": str(tmp_path / "my cache")}
    return tmp_path / "my cache" / "compiled"


def compiles(leapp, **env):
    """Validates the model, and tells whether that took the compiler."""
    log = leapp.folder / "log"
    log.write_text("")
    leapp("validate", "m.onnx", "--exact", env=env | {"LEAPP_STAND_IN_LOG": str(log)})
    return "compile" in log.read_text()


def test_code_is_compiled_once_for_each_architecture(leapp, entries):
    assert leapp.json("cache", "info")["entries"] == 0
    assert not entries.parent.exists()
    assert [compiles(leapp), compiles(leapp)] == [True, False]
    assert [compiles(leapp, LEAPP_STAND_IN_ARCHITECTURE="80") for _ in range(2)] == [True, False]
    report = leapp.json("cache", "info")
    assert (report["folder"], report["entries"]) == (str(entries.parent), 2)
    assert report["size_bytes"] == sum(path.stat().st_size for path in entries.iterdir())
    assert "holds 2 compiled modules" in leapp("cache", "info").text


def test_another_driver_compiles_again(leapp, entries, build_dir, tmp_path):
    newer = tmp_path / "driver"
    newer.mkdir()
    shutil.copy(build_dir / "tests" / "stand_in" / "libcuda.so.1", newer / "libcuda.so.999.1")
    (newer / "libcuda.so.1").symlink_to("libcuda.so.999.1")
    assert [compiles(leapp), compiles(leapp, LD_LIBRARY_PATH=str(newer))] == [True, True]


@pytest.mark.parametrize("damage", ["empty", "cut", "flipped", "foreign", "pipe"])
def test_a_damaged_entry_is_rebuilt(leapp, entries, damage):
    compiles(leapp)
    (entry,) = entries.iterdir()
    good = entry.read_bytes()
    entry.unlink()
    if damage == "pipe":
        os.mkfifo(entry)
    elif damage == "foreign":
        compiles(leapp, LEAPP_STAND_IN_ARCHITECTURE="80")
        next(entries.iterdir()).rename(entry)
    else:
        flipped = good[:999] + bytes([good[999] ^ 1]) + good[1000:]
        entry.write_bytes({"empty": b"", "cut": good[:-40], "flipped": flipped}[damage])
    assert [compiles(leapp), compiles(leapp)] == [True, False]


def test_sixteen_processes_fill_one_cache(leapp, entries):
    for process in [leapp.start("validate", "m.onnx", "--exact") for _ in range(16)]:
        leapp.finish(process)
    assert len(list(entries.iterdir())) == 1
    assert not compiles(leapp)


@pytest.mark.parametrize("folder", ["", "m.onnx/cache", "/proc/leapp"])
def test_a_model_runs_without_a_usable_cache(leapp, entries, folder):
    assert [compiles(leapp, LEAPP_CACHE_DIR=folder) for _ in range(2)] == [True, True]


def test_clear_removes_entries_and_what_a_kill_left_and_nothing_else(leapp, entries):
    compiles(leapp)
    for path in (entries / ".leapp-0123456789abcdef", entries / "notes.code", entries.parent / "mine"):
        path.write_text("half")
    assert not compiles(leapp)
    report = leapp.json("cache", "clear")
    assert (report["action"], report["entries"]) == ("clear", 1)
    assert sorted(path.name for path in entries.parent.rglob("*")) == ["compiled", "mine", "notes.code"]


@pytest.mark.parametrize(
    ("variables", "folder"),
    [
        ({"XDG_CACHE_HOME": "/x", "HOME": "/h"}, "/x/leapp"),
        ({"XDG_CACHE_HOME": "relative", "HOME": "/h"}, "/h/.cache/leapp"),
        ({"LEAPP_CACHE_DIR": "", "HOME": "/h"}, None),
        ({}, None),
    ],
)
def test_where_the_cache_is(leapp, variables, folder):
    leapp.environment = variables
    assert leapp.json("cache", "info")["folder"] == folder


@pytest.mark.parametrize(("words", "cause"), [([], "ACTION is required"), (["empty"], "info or clear")])
def test_cache_needs_an_action(leapp, words, cause):
    assert cause in leapp.json("cache", *words, code=2)["error"]["cause"]
