"""Models run on drivers from CUDA 12.4 on, and what such a driver cannot load is refused by name."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def older(build_dir):
    """The environment of an Orin whose driver is for this CUDA version, and lacks later functions."""
    return lambda version, architecture=87: {
        "LD_LIBRARY_PATH": str(build_dir / "tests" / "stand_in" / "older"),
        "LEAPP_STAND_IN_DRIVER": str(version),
        "LEAPP_STAND_IN_ARCHITECTURE": str(architecture),
    }


@pytest.fixture
def export(leapp, trace, build_dir):
    def run(scenario, image="zstd.fatbin"):
        trace(scenario, env={"LEAPP_TEST_IMAGES": str(build_dir / "tests" / "record" / image)})
        leapp("export-onnx", "t.leapp", "-o", "m.onnx")

    return run


def test_the_runtime_asks_for_no_later_function(build_dir):
    """The toolkit's cudaTypedefs.h has the CUDA version of each version of each function."""
    cache = (build_dir / "CMakeCache.txt").read_text()
    include = Path(re.search(r"CUDAToolkit_BIN_DIR:\w+=(.*)", cache)[1]).parent / "include"
    header, types = (include / "cuda.h").read_text(), (include / "cudaTypedefs.h").read_text()
    names = re.findall(r"X\((cu\w+)\)", (ROOT / "lib" / "cuda" / "driver.h").read_text())
    later = []
    for name in set(names) - {"cuProfilerStart", "cuProfilerStop", "cuGraphInstantiate"}:
        versions = [int(number) for number in re.findall(rf"PFN_{name}_v(\d+)", types)]
        is_renamed = re.search(rf"#define {name} .*_v\d", header)
        if (max(versions) if is_renamed else min(versions)) > 12040:
            later.append(name)
    assert later == ["cuEventElapsedTime"], "only this one falls back to its first version"


@pytest.mark.parametrize(("version", "architecture"), [(12040, 90), (12060, 87), (12080, 87)])
@pytest.mark.parametrize("scenario", ["from_data", "guarded_from_data"])
def test_a_model_from_cuda_13_runs_from_its_ptx(leapp, export, older, scenario, version, architecture):
    export(scenario)
    report = leapp.json("validate", "m.onnx", "--exact", env=older(version, architecture))
    assert {case["outcome"] for case in report["cases"]} == {"exact"}


def test_profile_times_with_the_older_function(leapp, export, older):
    export("from_data")
    report = leapp.json("profile", "m.onnx", "--per-launch", "--iterations", 2, env=older(12040))
    assert report["call"]["min_us"] > 0


def test_a_guards_ptx_is_for_the_oldest_driver(leapp, export):
    export("guarded_from_data")
    (guard,) = (
        module for module in leapp.json("inspect", "m.onnx")["modules"] if module["origin"] == "leapp"
    )
    assert guard["ptx"]["cuda_version"] == "12.4"


def test_newer_machine_code_without_ptx_is_refused_by_name(leapp, export, older, tmp_path):
    export("from_data", "../stand_in/kernels.cubin")
    log = tmp_path / "log"
    environment = older(12060, 90) | {"LEAPP_STAND_IN_LOG": str(log)}
    error = leapp.json("validate", "m.onnx", env=environment, code=4)["error"]
    assert error["summary"] == "cannot load the kernel 'count_calls' from 'stand_in_program'"
    assert "needs a driver for CUDA 13.0, this one is for CUDA 12.6" in error["cause"]
    assert not log.exists()


def test_ptx_that_the_older_compiler_refuses_is_explained(leapp, export, older, build_dir, tmp_path):
    text = (
        (build_dir / "tests" / "record" / "kernels.ptx").read_text().replace(".target sm_75", ".target sm_90")
    )
    # PTX 8.6 added this instruction.
    newer = "fence.acquire.sync_restrict::shared::cluster.cluster; ret;"
    (tmp_path / "a.ptx").write_text(text.replace("ret;", newer))
    export("from_data", tmp_path / "a.ptx")
    cause = leapp.json("validate", "m.onnx", env=older(12060, 90), code=4)["error"]["cause"]
    assert [part for part in ("from CUDA 13.0", "driver is for CUDA 12.6", "8.6") if part not in cause] == []
    leapp("validate", "m.onnx", "--exact", env=older(12080, 90))


@pytest.mark.parametrize(
    ("version", "replays", "traces"),
    [(12020, False, False), (12040, True, False), (12090, True, False), (13000, True, True)],
)
def test_doctor_judges_the_driver(leapp, version, replays, traces):
    report = leapp.json("doctor", env={"LEAPP_STAND_IN_DRIVER": str(version)})
    assert (report["can_replay"], report["can_trace"]) == (replays, traces)


def test_commands_refuse_a_driver_that_is_too_old_for_them(leapp, recorded, tmp_path):
    model = recorded("recurrent") / "m.onnx"
    assert (
        "CUDA 12.4 or later"
        in leapp("validate", model, env={"LEAPP_STAND_IN_DRIVER": "12020"}, code=4).stderr
    )
    refusal = leapp(
        "trace", "-o", "t.leapp", "--", "touch", "ran", env={"LEAPP_STAND_IN_DRIVER": "12080"}, code=4
    )
    assert "it is for CUDA 12.8, and CUPTI needs one for CUDA 13.0" in refusal.stderr
    assert not (tmp_path / "ran").exists()


def test_a_limit_makes_a_new_driver_count_as_an_older_one(leapp, recorded):
    model = recorded("recurrent") / "m.onnx"
    assert (
        "this one is for CUDA 12.6"
        in leapp("validate", model, env={"LEAPP_DRIVER_LIMIT": "12.6"}, code=4).stderr
    )
    leapp("validate", model, env={"LEAPP_DRIVER_LIMIT": "14"})
    assert (
        "is not a CUDA version" in leapp("validate", model, env={"LEAPP_DRIVER_LIMIT": "12.x"}, code=2).stderr
    )
