import shutil
from xml.etree import ElementTree

import pytest


def junit_counts(path):
    """What the report says of itself, after checking that against its elements."""
    root = ElementTree.parse(path).getroot()
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for suite in [root, *root]:
        assert all(int(suite.get(name)) == len(suite.findall(f".//{tag}")) for name, tag in tags.items())
    return {name: int(root.get(name)) for name in ("failures", "errors", "skipped")}


@pytest.mark.parametrize("scenario", ["actor_critic", "recurrent"])
@pytest.mark.parametrize("name", ["t.leapp", "m.onnx"])
def test_every_case_runs_and_then_the_first_again(leapp, use, tmp_path, scenario, name):
    use(scenario)
    report = leapp.json("validate", name, "--exact", "--junit", "report.xml")
    order = [(case["index"], case["after_reset"]) for case in report["cases"]]
    assert order == [*((index, False) for index in range(5)), (0, True)]
    assert {port["outcome"] for case in report["cases"] for port in case["ports"]} == {"exact"}
    assert junit_counts(tmp_path / "report.xml") == {"failures": 0, "errors": 0, "skipped": 0}


def test_static_marks_the_replays_skipped(leapp, policy, no_gpu, tmp_path):
    report = leapp.json("validate", "m.onnx", "--static", "--junit", "report.xml", env=no_gpu)
    assert (report["outcome"], report["device"]) == ("skipped", None)
    assert [case["outcome"] for case in report["cases"]] == ["skipped"] * 6
    assert {check["name"] for check in report["checks"] if check["passed"]} >= {"onnx", "checksums", "cases"}
    assert junit_counts(tmp_path / "report.xml") == {"failures": 0, "errors": 0, "skipped": 6}
    assert leapp("validate", "m.onnx", "--static", env=no_gpu).text.endswith("6 replays skipped\n")


def test_arch_checks_another_gpu(leapp, policy, tmp_path):
    leapp("validate", "m.onnx", "--static", "--arch", "sm_90")
    report = leapp.json("validate", "m.onnx", "--static", "--arch", "sm_87", "--junit", "report.xml", code=4)
    assert "sm_87" in str(report["error"])
    assert "sm_90" in str(report["error"])
    assert junit_counts(tmp_path / "report.xml")["failures"] == 1


def test_a_changed_constant_fails(leapp, policy, file_tool, tmp_path):
    file_tool("change-constant", "m.onnx", "changed.onnx")
    words = ["validate", "changed.onnx"]
    report = leapp.json(*words, "--junit", "report.xml", code=1)
    assert report["outcome"] == "failed"
    port = next(port for case in report["cases"] for port in case["ports"] if port["outcome"] == "failed")
    first = port["comparison"]["first"]
    assert float(first["expected"]) != float(first["actual"])
    assert junit_counts(tmp_path / "report.xml")["failures"] > 0

    outcome = leapp(*words, code=1)
    difference = f"'{port['name']}'{first['index']} is {first['actual']} where eager gave {first['expected']}"
    assert difference in outcome.text
    assert "absolute error: p50" in outcome.text
    assert "remedy:" in outcome.stderr
    assert leapp.json(*words, "--atol", "1e30")["outcome"] == "within_tolerance"


def test_a_fault_fails_its_case_and_skips_the_rest(leapp, policy, tmp_path):
    env = {"LEAPP_STAND_IN_FAIL_LAUNCH": "3"}  # each case has two launches
    report = leapp.json("validate", "m.onnx", "--junit", "report.xml", code=1, env=env)
    assert [case["outcome"] for case in report["cases"]] == ["exact", "failed", *["skipped"] * 4]
    assert junit_counts(tmp_path / "report.xml") == {"failures": 0, "errors": 1, "skipped": 4}


@pytest.mark.parametrize("fault", ["missing", "empty", "foreign"])
@pytest.mark.parametrize("mode", [[], ["--static"]])
def test_bad_cases_never_pass(leapp, policy, tmp_path, fault, mode):
    cases = tmp_path / "m.cases.safetensors"
    cases.unlink()
    if fault == "empty":
        cases.touch()
    if fault == "foreign":
        leapp.pipeline(["prune", "t.leapp", "--keep", "action"], ["export-onnx", "-o", "other.onnx"])
        shutil.copy(tmp_path / "other.cases.safetensors", cases)
    report = leapp.json("validate", "m.onnx", *mode, "--junit", "report.xml", code=2)
    assert "m.cases.safetensors" in str(report["error"])
    assert junit_counts(tmp_path / "report.xml")["errors"] == 1


def test_a_piped_model_needs_its_cases_named(leapp, policy, tmp_path):
    model = (tmp_path / "m.onnx").read_bytes()
    assert "--cases" in leapp("validate", "-", input=model, code=2).stderr
    assert leapp.json("validate", "--cases", "m.cases.safetensors", input=model)["outcome"] == "exact"


@pytest.mark.parametrize(("words", "code"), [(["--fast"], 2), (["--rtol", "x"], 2), ([], 4)])
def test_junit_replaces_an_older_pass_on_every_exit(leapp, policy, no_gpu, tmp_path, words, code):
    leapp("validate", "m.onnx", "--junit", "report.xml")
    leapp("validate", "m.onnx", *words, "--junit", "report.xml", code=code, env=no_gpu)
    assert junit_counts(tmp_path / "report.xml")["errors"] == 1
    assert "interrupted" not in (tmp_path / "report.xml").read_text()
