"""Awkward names of regions, ports and files stay text in all that leapp writes."""

import os
import re
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pytest

CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


@pytest.fixture
def region(leapp, use):
    use("odd_names")
    return leapp.json("inspect", "m.onnx")["regions"][0]


def names(region, *roles):
    return [port["name"] for port in region["ports"] if port["role"] in roles]


def test_replay_writes_each_port_inside_its_folder(leapp, region, tmp_path):
    before = set(tmp_path.rglob("*"))
    report = leapp.json("replay", "m.onnx", "--case", 0, "-o", "a/b/out")
    written = {path for path in set(tmp_path.rglob("*")) - before if path.is_file()}
    assert written == {tmp_path / port["path"] for port in report["ports"]}
    assert {path.parent for path in written} == {tmp_path / "a/b/out"}
    assert sorted(unquote(path.stem) for path in written) == sorted(names(region, "output", "state"))


def test_options_take_the_names_as_they_are(leapp, region, tmp_path):
    for name in names(region, "output"):
        assert leapp.json("prune", "t.leapp", f"--keep={name}", "-o", "p.leapp")["kept_outputs"] == [name]
    words = []
    for index, port in enumerate(port for port in region["ports"] if port["role"] == "input"):
        np.save(tmp_path / f"{index}.npy", np.ones(port["shape"], port["dtype"]))
        words += ["-i", f"{port['name']}={index}.npy"]
    assert leapp.json("replay", "m.onnx", *words, "-o", "out")["steps"] == 1


def test_reports_hold_the_names_as_text(leapp, region, tmp_path):
    report = leapp.json("validate", "m.onnx", "--junit", "report.xml")
    assert report["cases"][0]["region"] == region["name"]
    shown = CONTROL.sub(lambda match: f"\\x{ord(match[0]):02X}", region["name"])
    assert ElementTree.parse(tmp_path / "report.xml").getroot()[1].get("name") == f"m.onnx: region {shown}"
    for line in (
        "inspect m.onnx",
        "validate m.onnx",
        "prune t.leapp --explain -o p.leapp",
        "export-onnx t.leapp -o p.onnx",
        "replay m.onnx --case 0 -o out",
        "profile m.onnx --per-launch",
    ):
        assert not CONTROL.search(leapp(*line.split()).text)


def test_a_path_may_hold_any_bytes(leapp, policy, tmp_path):
    name = b'caf\xe9 <\x1b[2J"&.onnx'
    assert "caf\\xE9 <\\x1B[2J" in leapp("export-onnx", "t.leapp", "-o", name).text
    assert (tmp_path / os.fsdecode(name)).is_file()
    for path, code in ((name, 0), (name + b".missing", 2)):
        report = leapp.json("validate", path, "--junit", "report.xml", code=code)
        assert "caf\ufffd <\x1b[2J" in (report["error"]["summary"] if code else report["path"])
        assert (
            "caf\\xE9" in ElementTree.tostring(ElementTree.parse(tmp_path / "report.xml").getroot()).decode()
        )
        assert not CONTROL.search(leapp("validate", path, code=code).stderr)
