"""inspect, profile and doctor."""

import re
import shutil

import pytest

from support.tool import Tool


@pytest.mark.parametrize(("name", "kind"), [("t.leapp", "trace"), ("m.onnx", "model")])
def test_inspect_shows_what_each_launch_reads_and_writes(leapp, policy, tmp_path, name, kind):
    report = leapp.json("inspect", name)
    assert (report["kind"], report["target"]["architecture"]) == (kind, "sm_90")
    assert report["sizes"]["total_bytes"] == (tmp_path / name).stat().st_size
    (region,) = report["regions"]
    buffers = {port["name"]: port["buffer"] for port in region["ports"]}
    constants = {buffer["number"] for buffer in region["buffers"] if buffer["kind"] == "constant"}
    launches = [operation for operation in region["operations"] if operation["kind"] == "launch"]
    assert len(constants) == 2
    copies = [operation for operation in region["operations"] if operation["kind"] == "copy"]
    for launch, copy, output in zip(launches, copies, ["action", "value"], strict=True):
        assert buffers["obs"] in launch["reads"]
        assert len(constants & set(launch["reads"])) == 1
        assert (copy["reads"], copy["writes"]) == (launch["writes"], [buffers[output]])
        assert (launch["after"], copy["after"]) == ([], [launch["number"]])
    assert region["critical_path"] == [launches[0]["number"], copies[0]["number"]]

    text = leapp("inspect", name).text
    expected = ["needs an sm_90 GPU", "input   obs     float32[8]", launches[0]["kernel_name"], "2 buffers"]
    expected += [module["origin"] for module in report["modules"]]
    assert [part for part in expected if part not in text] == []


def test_profile_reports_times_and_memory(leapp, policy):
    report = leapp.json("profile", "m.onnx", "--warmup", 0, "--iterations", 7, "--per-launch", "--serial")
    assert [report[key] for key in ("warmup", "iterations", "serial", "inputs")] == [0, 7, True, "case"]
    assert 0 < report["call"]["min_us"] <= report["call"]["median_us"] <= report["call"]["p99_us"]
    assert 0 < report["current_memory_bytes"] <= report["peak_memory_bytes"]
    operations = leapp.json("inspect", "m.onnx")["regions"][0]["operations"]
    assert [each["number"] for each in report["per_launch"]] == [each["number"] for each in operations]
    text = leapp("profile", "m.onnx", "--per-launch").text
    assert all(
        part in text for part in ("median", "p99", "at the peak", report["per_launch"][0]["operation"])
    )


def test_profile_is_done_printing_before_the_profiler_stops(leapp, policy, tmp_path):
    log = tmp_path / "log"
    with log.open("ab") as output:  # the stand-in appends to it too
        words = ["m.onnx", "--warmup", 3, "--iterations", 4]
        leapp("profile", *words, stdout=output, env={"LEAPP_STAND_IN_LOG": str(log)})
    warm_up, timed, after = re.split("cuProfiler(?:Start|Stop)\n", log.read_text())
    assert (warm_up.count("launch "), timed.count("launch "), after) == (2 * 3, 2 * 4, "")
    assert timed.endswith("at the peak\n")


def test_profile_without_cases_says_that_it_used_zeros(leapp, policy, tmp_path):
    (tmp_path / "m.cases.safetensors").unlink()
    assert leapp.json("profile", "m.onnx")["inputs"] == "zeros"
    assert "warning: the inputs will be zeros" in leapp("profile", "m.onnx").stderr


def parts_of(report):
    return {part["part"]: part for part in report["parts"]}


def test_doctor_finds_the_installation(leapp):
    report = leapp.json("doctor")
    assert report["can_trace"]
    assert report["devices"][0]["architecture"] == "sm_90"
    assert all(parts_of(report)[name]["found"] for name in ("recorder", "tap", "python-package", "runtime"))


def test_doctor_gives_a_remedy_for_all_that_is_missing(leapp, no_gpu, tmp_path):
    (tmp_path / "bin").mkdir()
    environment = leapp.environment | no_gpu | {"LEAPP_CUPTI": "absent.so", "LEAPP_NVDISASM": "", "PATH": ""}
    alone = Tool(shutil.copy(leapp.executable, tmp_path / "bin"), tmp_path, environment)
    report, text = alone.json("doctor"), alone("doctor").text
    assert (report["can_trace"], report["can_replay"], report["devices"]) == (False, False, [])
    for name in ("gpu", "cupti", "recorder", "nvdisasm", "python-package", "runtime", "torch", "graphviz"):
        assert f"remedy: {parts_of(report)[name]['remedy']}" in text
    assert "ONNXRUNTIME_ROOT" in parts_of(report)["onnxruntime-adapter"]["remedy"]
    assert "TORCH_ROOT" in parts_of(report)["torch-adapter"]["remedy"]


@pytest.mark.parametrize(
    ("part", "variable"),
    [
        ("onnxruntime-adapter", "LEAPP_WARP_ONNX_CUSTOM_OP_LIBRARY"),
        ("torch-adapter", "LEAPP_WARP_PT2_CUSTOM_OP_LIBRARY"),
    ],
)
def test_doctor_takes_an_adapters_variable_as_final(leapp, build_dir, tmp_path, part, variable):
    library = tmp_path / "mine.so"
    library.write_bytes(b"\x7fELF RegisterCustomOps\0 leapp_torch_release\0")
    assert parts_of(leapp.json("doctor", env={variable: "mine.so"}))[part]["detail"] == str(library)
    (tmp_path / "text.so").write_text("text")
    for value in ("", "absent.so", "text.so", str(build_dir / "lib" / "libleapp_runtime.so")):
        finding = parts_of(leapp.json("doctor", env={variable: value}))[part]
        assert not finding["found"]
        assert f"{value}'" in finding["detail"]


@pytest.mark.parametrize(("release", "found"), [("2.11.0+cu130", True), ("2.9.1", False)])
def test_doctor_reads_pytorchs_release(leapp, tmp_path, release, found):
    (tmp_path / "torch.dist-info").mkdir()
    (tmp_path / "torch.dist-info/METADATA").write_text(f"Name: torch\nVersion: {release}\n")
    finding = parts_of(leapp.json("doctor", env={"PYTHONPATH": str(tmp_path)}))["torch"]
    assert (finding["found"], finding["detail"].split()[0]) == (found, release)


def test_profile_tunes_on_request(leapp, policy):
    assert leapp.json("profile", "m.onnx", "--iterations", 1, "--tune")["tuned"]
    assert "each choose the schedule" in leapp("profile", "m.onnx", "--tune", "--serial", code=2).stderr
