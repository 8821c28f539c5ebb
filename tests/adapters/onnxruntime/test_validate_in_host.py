"""`leapp validate --runtime onnxruntime` gives the reports and exit codes of leapp's own runtime."""

import shutil
import subprocess
from pathlib import Path

import onnxruntime
import pytest

LIBRARY = max(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so*"))
ADAPTER_VARIABLE = "LEAPP_WARP_ONNX_CUSTOM_OP_LIBRARY"


@pytest.fixture
def policy(recorded):
    return recorded("actor_critic") / "m.onnx"


@pytest.mark.parametrize(
    "scenario",
    ["odd_names", "recurrent", "episode_reset", "variables", "aliases", "every_type", "steady_branch"],
)
def test_the_cases_are_those_of_leapp(leapp, recorded, validate, scenario):
    path = recorded(scenario) / "m.onnx"
    report = validate(path, "--exact")
    assert report["runtime"] == {
        "name": "onnxruntime",
        "version": onnxruntime.__version__,
        "provider": "cpu",
        "library": str(LIBRARY),
    }
    assert report == leapp.json("validate", path, "--exact") | {"runtime": report["runtime"]}
    assert report["outcome"] == "exact"


def test_several_nodes(recorded, validate):
    cases = validate(recorded("nested_regions") / "m.onnx")["cases"]
    assert {(case["region"], case["outcome"]) for case in cases} == {("step", "exact"), ("inner", "exact")}


def test_external_data_and_standard_input(leapp, policy, validate):
    leapp("export-onnx", policy.with_name("t.leapp"), "--external-data", "-o", "m.onnx")
    assert validate("m.onnx")["outcome"] == "exact"
    cases = policy.with_name("m.cases.safetensors")
    assert validate("-", "--cases", cases, input=policy.read_bytes())["outcome"] == "exact"


def test_a_changed_constant_fails_and_is_located(build_dir, policy, validate, tmp_path):
    subprocess.check_call(
        [build_dir / "tests/leapp_file_tool", "change-constant", policy, tmp_path / "c.onnx"]
    )
    report = validate("c.onnx", "--against", policy.with_name("t.leapp"), "--junit", "report.xml", code=1)
    assert report["cases"][0]["divergence"]["likely_cause"] == "changed_constant"
    assert "<failure" in (tmp_path / "report.xml").read_text()


def test_a_fault_ends_the_replays(policy, validate):
    cases = validate(policy, env={"LEAPP_STAND_IN_FAIL_LAUNCH": "3"}, code=1)["cases"]
    assert [case["outcome"] for case in cases] == ["exact", "failed"] + ["skipped"] * 4


def test_without_a_gpu(policy, validate):
    no_gpu = {"LEAPP_STAND_IN_NO_DEVICE": "1"}
    assert validate(policy, "--static", env=no_gpu)["outcome"] == "skipped"
    assert "GPU" in str(validate(policy, env=no_gpu, code=4)["error"])


def test_a_missing_provider(policy, validate):
    assert "onnxruntime-gpu" in validate(policy, "--provider", "cuda", code=4)["error"]["remedy"]


def test_bad_usage(leapp, policy, validate):
    assert "not an ONNX model" in validate(policy.with_name("t.leapp"), code=2)["error"]["cause"]
    assert "cpu or cuda" in validate(policy, "--provider", "tpu", code=2)["error"]["cause"]
    assert "needs --runtime" in leapp("validate", policy, "--provider", "cpu", code=2).stderr


def test_where_the_library_is_found(leapp, policy, validate, tmp_path):
    no_python = {"PATH": str(tmp_path)}
    assert "pip install onnxruntime" in validate(policy, env=no_python, code=2)["error"]["remedy"]

    link = tmp_path / "libonnxruntime.so.1"
    link.symlink_to(LIBRARY)
    loader = {"LD_LIBRARY_PATH": f"{leapp.environment['LD_LIBRARY_PATH']}:{tmp_path}"}
    for env in (loader, {"LEAPP_ONNXRUNTIME": link.name}):
        assert validate(policy, env=no_python | env)["runtime"]["library"] == str(link)


BAD_LIBRARIES = {
    "missing": lambda path, real: None,
    "dangling": lambda path, real: path.symlink_to("nothing"),
    "text": lambda path, real: path.write_text("version https://git-lfs\n" * 9),
    "cut_short": lambda path, real: path.write_bytes(real.read_bytes()[:20000]),
}


@pytest.mark.parametrize("name", BAD_LIBRARIES)
@pytest.mark.parametrize("variable", [ADAPTER_VARIABLE, "LEAPP_ONNXRUNTIME"])
def test_a_bad_library_has_no_fallback(policy, validate, adapter, tmp_path, variable, name):
    BAD_LIBRARIES[name](tmp_path / "bad.so", adapter if variable == ADAPTER_VARIABLE else LIBRARY)
    error = validate(policy, env={variable: "bad.so"}, code=2)["error"]
    assert "bad.so" in error["summary"] + error["cause"]


def test_a_moved_adapter_uses_the_runtime_beside_it(policy, validate, adapter, tmp_path):
    moved = shutil.copy(adapter, tmp_path)
    for runtime in adapter.parent.glob("libleapp_runtime.so*"):
        shutil.copy(runtime, tmp_path)
    assert f"=> {tmp_path}/libleapp_runtime.so" in subprocess.check_output(["ldd", moved], text=True)
    assert validate(policy, env={ADAPTER_VARIABLE: moved})["outcome"] == "exact"
