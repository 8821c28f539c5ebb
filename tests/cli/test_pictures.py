"""`inspect --dot` and `--svg`, drawn by the real Graphviz, and `profile --timeline`."""

import itertools
import json
import subprocess
from xml.etree import ElementTree

import pytest

SVG = "{http://www.w3.org/2000/svg}"


def groups(svg, kind):
    """The lines of text in each node, edge or cluster, by its name in the picture's source."""
    return {
        group.find(f"{SVG}title").text: [(text.text or "").strip() for text in group.iter(f"{SVG}text")]
        for group in ElementTree.fromstring(svg).iter(f"{SVG}g")
        if group.get("class") == kind
    }


def test_a_picture_has_the_ports_and_every_operation(leapp, policy, tmp_path, no_gpu):
    assert leapp("inspect", "m.onnx", "--svg", "m.svg", env=no_gpu).stdout == b""
    svg = (tmp_path / "m.svg").read_bytes()
    shown = list(itertools.chain(*groups(svg, "node").values()))
    (region,) = leapp.json("inspect", "m.onnx", "--svg", "again.svg")["regions"]
    assert {"obs", "action", "value"} <= set(shown)
    for operation in region["operations"]:
        assert shown[shown.index(str(operation["number"])) + 1] == operation.get(
            "kernel_name", operation["kind"]
        )

    assert (tmp_path / "again.svg").read_bytes() == svg == leapp("inspect", "m.onnx", "--svg", "-").stdout
    drawn = subprocess.run(
        ["dot", "-Tsvg"], input=leapp("inspect", "--dot", "m.onnx").stdout, capture_output=True
    )
    assert (drawn.stdout, drawn.stderr) == (svg, b"")


def test_a_trace_shows_what_pruning_removed_and_a_model_does_not_hold_it(leapp, policy, file_tool):
    decisions = leapp.json("prune", "t.leapp", "--keep", "action", "--explain", "-o", "p.leapp")["decisions"]
    removed = {str(decision["number"]) for decision in decisions if not decision["kept"]}
    svg = leapp("inspect", "p.leapp", "--svg", "-").stdout
    assert groups(svg, "cluster")["cluster_r0_removed"] == ["removed by prune"]
    assert removed and removed <= set(itertools.chain(*groups(svg, "node").values()))

    leapp("export-onnx", "p.leapp", "-o", "p.onnx")
    assert b'"removed"' in file_tool("index", "p.leapp")
    assert b'"removed"' not in file_tool("index", "p.onnx")


def test_state_has_an_arrow_to_the_next_call(leapp, use):
    use("recurrent")
    assert ["next call"] in groups(leapp("inspect", "t.leapp", "--svg", "-").stdout, "edge").values()


def test_names_stay_text(leapp, use):
    use("odd_names")
    svg = leapp("inspect", "t.leapp", "--svg", "-").stdout
    assert groups(svg, "cluster")["cluster_r0"][0] == r'../a <b> & "c"\x09\x1B[0m'
    names = {lines[0] for lines in groups(svg, "node").values()}
    assert {"x y/é", "../../'out', \"1\"", r"<значение>\x0A%41"} <= names


def test_without_graphviz_only_svg_fails(leapp, policy, listing):
    before = listing()
    assert (
        "apt-get install graphviz"
        in leapp("inspect", "t.leapp", "--svg", "a.svg", code=2, env={"PATH": ""}).stderr
    )
    assert listing() == before
    assert leapp("inspect", "t.leapp", "--dot", env={"PATH": ""}).text.startswith("digraph")


def test_a_failing_graphviz_is_quoted_and_leaves_the_old_picture(leapp, policy, tmp_path):
    (tmp_path / "dot").write_text("#!/bin/sh\necho '<svg'; echo 'out of memory' >&2; exit 1\n")
    (tmp_path / "dot").chmod(0o755)
    (tmp_path / "a.svg").write_text("old")
    outcome = leapp("inspect", "t.leapp", "--svg", "a.svg", code=2, env={"PATH": str(tmp_path)})
    assert "out of memory" in outcome.stderr
    assert (tmp_path / "a.svg").read_text() == "old"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("inspect t.leapp --dot", "cannot both go to standard output"),
        ("inspect t.leapp --dot --svg a.svg", "cannot be used with --dot"),
        ("inspect t.leapp --svg m.onnx", "binary data"),
        ("profile m.onnx --timeline m.onnx", "binary data"),
        ("profile m.onnx --timeline absent/a.json", "No such file"),
    ],
)
def test_a_bad_destination_costs_nothing(leapp, policy, listing, line, cause):
    before = listing()
    assert cause in leapp.json(*line.split(), code=2)["error"]["cause"]
    assert listing() == before


def test_a_timeline_has_each_call_and_operation(leapp, use, tmp_path):
    use("odd_names")
    report = leapp.json("profile", "m.onnx", "--iterations", 7, "--timeline", "t.json")
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    host, gpu = (
        [event for event in events if event["ph"] == "X" and event["tid"] == track] for track in (1, 2)
    )
    passes = ["one operation at a time"] * 7
    assert [event["name"] for event in host] == ["context", "load", "warm-up", *["call"] * 7, *passes]
    assert [(event["args"]["region"], event["args"]["number"]) for event in gpu] == [
        (operation["region"], operation["number"]) for operation in report["per_launch"]
    ]
    for track in (host, gpu):
        assert all(a["ts"] <= a["ts"] + a["dur"] <= b["ts"] for a, b in itertools.pairwise(track))
