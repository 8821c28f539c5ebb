"""trace | prune | export-onnx, when it works and when a stage fails."""

import json

import pytest

EXPORT = ["export-onnx", "-o", "m.onnx"]


def test_the_main_job(leapp, stand_in_program, listing):
    trace = ["trace", "--", stand_in_program, "actor_critic"]
    codes, log = leapp.pipeline(trace, ["prune", "--keep", "action"], EXPORT)
    assert codes == [0, 0, 0], log
    assert set(listing()) == {"m.onnx", "m.cases.safetensors"}
    (region,) = leapp.json("inspect", "m.onnx")["regions"]
    assert {port["name"]: port["pruned"] for port in region["ports"]} == {
        "obs": False,
        "action": False,
        "value": True,
    }
    assert region["totals"]["launches"] == 1
    assert leapp.json("validate", "m.onnx")["outcome"] == "exact"


def test_trace_reports_its_regions_and_its_proof(leapp, stand_in_program, tmp_path):
    report = leapp.json("trace", "--calls", 3, "-o", "t.leapp", "--", stand_in_program, "recurrent")
    assert report["output"] == {"path": "t.leapp", "size_bytes": (tmp_path / "t.leapp").stat().st_size}
    (region,) = report["regions"]
    assert (region["name"], region["cases"], region["proof"]) == ("step", 3, "exact")
    assert {port["name"]: port["role"] for port in region["ports"]} == {
        "x": "input",
        "h": "state",
        "y": "output",
    }


def test_a_dry_run_lists_ports_and_writes_nothing(leapp, stand_in_program, listing):
    words = ["--dry-run", "--", stand_in_program, "actor_critic"]
    assert "output  action  float32[8]" in leapp("trace", *words).text
    report = leapp.json("trace", *words)
    assert (report["output"], report["regions"][0]["proof"]) == (None, "skipped")
    assert listing() == {}


def test_the_programs_output_stays_out_of_a_trace_or_json(leapp, stand_in_program):
    program = ["--", "sh", "-c", 'echo chatter; exec "$0" actor_critic', stand_in_program]
    piped = leapp("trace", *program)
    assert "chatter" in piped.stderr
    assert leapp.json("inspect", input=piped.stdout)["path"] is None
    assert leapp.json("trace", "-o", "t.leapp", *program)["exit_code"] == 0
    assert leapp("trace", "-o", "t.leapp", *program).text.startswith("chatter")


def test_prune_reports_what_it_removed(leapp, policy):
    report = leapp.json("prune", "t.leapp", "--drop", "value", "--explain", "-o", "p.leapp")
    assert (report["kept_outputs"], report["removed_outputs"]) == (["action"], ["value"])
    assert [report[when]["launches"] for when in ("before", "after")] == [2, 1]
    assert [report[when]["constants"] for when in ("before", "after")] == [2, 1]
    decisions = report["decisions"]
    assert sum(decision["kept"] for decision in decisions) == report["after"]["operations"]
    assert any("output 'action'" in decision["reason"] for decision in decisions if decision["kept"])
    text = leapp("prune", "t.leapp", "--drop", "value", "--explain", "-o", "p.leapp").text
    assert all(f"{decision['operation']}: {decision['reason']}" in text for decision in decisions)


@pytest.mark.parametrize("words", [["--keep", "action,value"], ["--keep", "action", "--keep=policy/value"]])
def test_keep_takes_lists(leapp, policy, words):
    assert leapp.json("prune", *words, "t.leapp", "-o", "p.leapp")["kept_outputs"] == ["action", "value"]


def test_prune_may_replace_its_input(leapp, policy):
    leapp("prune", "t.leapp", "--keep", "value", "-o", "t.leapp")
    assert [port["name"] for port in leapp.json("validate", "t.leapp")["cases"][0]["ports"]] == ["value"]


@pytest.mark.parametrize(("scenario", "code"), [("seeded", 3), ("crash", 5)])
def test_later_stages_pass_a_failure_on(leapp, stand_in_program, listing, scenario, code):
    trace = ["trace", "--", stand_in_program, scenario]
    codes, log = leapp.pipeline(trace, ["prune"], EXPORT)
    assert codes == [code] * 3
    assert log.count("remedy:") == 1
    assert "prune stopped, as an earlier stage failed" in log
    assert "export-onnx stopped, as an earlier stage failed" in log
    assert listing() == {}

    record = leapp(*trace, code=code).stdout
    report = leapp.json("validate", input=record, code=code)
    assert report["passed_on"]
    assert report["error"]["summary"] in log


@pytest.mark.parametrize(
    ("words", "summary"),
    [(["--kep", "action"], "bad usage of 'leapp prune'"), (["--keep", "actoin"], "actoin")],
)
def test_a_mistake_in_one_stage_reaches_the_last(leapp, policy, listing, words, summary):
    before = listing()
    record = leapp("prune", "t.leapp", *words, code=2).stdout
    report = json.loads(leapp(*EXPORT, "--json", input=record, code=2).text)
    assert report["passed_on"]
    assert summary in str(report["error"])
    assert listing() == before


def test_a_redirected_failure_leaves_an_empty_file(leapp, tmp_path):
    with (tmp_path / "p.leapp").open("wb") as output:
        leapp("prune", "missing.leapp", code=2, stdout=output)
    assert (tmp_path / "p.leapp").read_bytes() == b""


def test_all_but_running_needs_no_gpu(leapp, policy, no_gpu, stand_in_program):
    leapp("prune", "t.leapp", "--keep", "action", "-o", "p.leapp", env=no_gpu)
    leapp("export-onnx", "p.leapp", "-o", "p.onnx", env=no_gpu)
    leapp("inspect", "p.onnx", env=no_gpu)
    for words in (
        ["trace", "-o", "new.leapp", "--", stand_in_program, "actor_critic"],
        ["validate", "p.onnx"],
        ["replay", "p.onnx", "--case", 0, "-o", "out"],
        ["profile", "p.onnx"],
    ):
        assert leapp.json(*words, code=4, env=no_gpu)["error"]["remedy"]
    assert not (leapp.folder / "out").exists()
