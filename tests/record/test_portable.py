"""PTX is kept where the program had it, and compiled where the cubin will not do."""

import re

import pytest

SM_75 = {"target": "sm_75", "version": "9.0", "cuda_version": "13.0"}


def on(architecture):
    return {"LEAPP_STAND_IN_ARCHITECTURE": str(architecture)}


@pytest.fixture
def images(build_dir):
    return build_dir / "tests" / "record"


@pytest.fixture
def load(trace, images):
    """Traces a scenario that loads these files, which are the build's unless their paths are absolute."""

    def run(scenario, *names, options=(), environment=None, **keywords):
        listed = {"LEAPP_TEST_IMAGES": ",".join(str(images / name) for name in names)}
        return trace(scenario, *options, env=listed | (environment or {}), **keywords)

    return run


@pytest.mark.parametrize(
    ("scenario", "names"),
    [
        ("from_data", ["kernels.ptx"]),
        ("from_data", ["plain.fatbin"]),
        ("from_data", ["lz4.fatbin"]),
        ("from_file", ["zstd.fatbin"]),
        ("from_libraries", ["zstd.fatbin", "specific.fatbin"]),
        ("from_preserved_library", ["lz4.fatbin"]),
        ("from_linker", ["kernels.ptx"]),
    ],
)
def test_a_model_runs_on_another_architecture(leapp, load, images, scenario, names):
    load(scenario, *names, options=["--portable"])
    leapp("export-onnx", "t.leapp", "-o", "m.onnx")
    report = leapp.json("inspect", "m.onnx")
    assert (report["has_machine_code"], report["ptx"]) == (True, SM_75)
    assert 0 < report["modules"][0]["ptx_bytes"] < (images / "kernels.ptx").stat().st_size / 3
    leapp("validate", "m.onnx", "--exact", env=on(120))


def test_every_linked_unit_is_kept(leapp, load, images, tmp_path):
    text = (images / "kernels.ptx").read_text()
    head = text[: text.index(".address_size 64") + 16]
    caller = text.replace(head, head + "\n.extern .func helper();").replace("ret;", "call helper; ret;")
    (tmp_path / "a.ptx").write_text(caller)
    (tmp_path / "b.ptx").write_text(head + "\n.visible .func helper() { ret; }\n")
    load("from_linker", tmp_path / "a.ptx", tmp_path / "b.ptx")
    leapp("validate", "t.leapp", "--exact", env=on(80))


@pytest.mark.parametrize(
    ("scenario", "names"),
    [
        ("from_data", ["older_ptx.fatbin"]),
        ("from_data", ["general_ptx.fatbin"]),
        ("from_libraries", ["../stand_in/kernels.cubin", "zstd.fatbin"]),
    ],
)
def test_ptx_that_the_cubin_was_not_made_from_is_no_substitute(leapp, load, tmp_path, scenario, names):
    error = load(scenario, *names, options=["--portable"], code=3)["error"]
    assert "no portable PTX:\ncount_calls, from 'stand_in_program'" in error["cause"]
    assert not (tmp_path / "t.leapp").exists()

    load(scenario, *names)
    assert leapp.json("inspect", "t.leapp")["ptx"] is None
    assert "count_calls" in leapp("export-onnx", "t.leapp", "--ptx-only", "-o", "m.onnx", code=3).stderr
    log = tmp_path / "log"
    refusal = leapp("validate", "t.leapp", env=on(120) | {"LEAPP_STAND_IN_LOG": str(log)}, code=4).stderr
    assert all(part in refusal for part in ("sm_90", "sm_120", "has no PTX"))
    assert not log.exists()


def test_ptx_for_one_architecture_is_kept_but_is_not_portable(leapp, load):
    error = load("from_data", "specific.fatbin", options=["--portable"], code=3)["error"]
    assert "whose PTX is for sm_90 only" in error["cause"]
    load("from_data", "specific.fatbin")
    leapp("export-onnx", "t.leapp", "--ptx-only", "-o", "m.onnx")
    assert leapp.json("inspect", "m.onnx")["ptx"]["target"] == "sm_90a"
    leapp("validate", "m.onnx", "--static", "--arch", "sm_90")
    assert "sm_90 only" in leapp("validate", "m.onnx", "--static", "--arch", "sm_100", code=4).stderr


@pytest.mark.parametrize(
    ("image", "traced", "other", "runs"),
    [
        ("sm_80.fatbin", 80, 89, True),
        ("sm_80.fatbin", 80, 87, False),
        ("sm_80.fatbin", 86, 87, False),
        ("sm_100f.fatbin", 100, 103, True),
        ("sm_100a.fatbin", 100, 103, False),
        ("sm_120a.fatbin", 120, 121, False),
    ],
)
def test_machine_code_runs_only_where_cuda_promises(leapp, load, image, traced, other, runs):
    load("from_data", image, environment=on(traced))
    leapp("validate", "t.leapp", "--static", "--arch", f"sm_{traced}")
    code = 0 if runs else 4
    leapp("validate", "t.leapp", "--static", "--arch", f"sm_{other}", code=code)
    outcome = leapp("validate", "t.leapp", "--exact", env=on(other), code=code)
    assert (f"was compiled for sm_{traced}a" in outcome.stderr) == image.endswith("a.fatbin")


def test_a_tegra_gpu_compiles_the_ptx_of_its_family(leapp, load, tmp_path):
    load("from_data", "sm_80_with_ptx.fatbin", environment=on(80))
    log = tmp_path / "log"
    leapp(
        "validate", "t.leapp", "--exact", env=on(87) | {"LEAPP_STAND_IN_LOG": str(log), "LEAPP_CACHE_DIR": ""}
    )
    assert log.read_text().startswith("compile ")


def test_reports_say_where_a_model_runs(leapp, load):
    load("from_data", "zstd.fatbin")
    compiled = "sm_75 or later, and a driver for CUDA 13.0 to compile its PTX"
    assert f"needs an sm_90 GPU; or {compiled}" in leapp("inspect", "t.leapp").text
    assert "compiles its PTX" not in leapp("validate", "t.leapp", "--static", "--arch", "sm_90").text
    assert "compiles its PTX" in leapp("validate", "t.leapp", "--static", "--arch", "sm_87").text
    assert "sm_75 or later" in leapp("validate", "t.leapp", "--static", "--arch", "sm_70", code=4).stderr

    leapp("export-onnx", "t.leapp", "--ptx-only", "-o", "m.onnx")
    assert f"needs {compiled}" in leapp("inspect", "m.onnx").text
    report = leapp.json("inspect", "m.onnx")
    assert (report["has_machine_code"], report["modules"][0]["size_bytes"]) == (False, 0)
    leapp("validate", "m.onnx", "--exact")


def test_the_compiler_is_told_what_a_large_block_can_have(leapp, load, tmp_path):
    load("large_blocks", "zstd.fatbin")
    log = tmp_path / "log"
    leapp("validate", "t.leapp", env=on(86) | {"LEAPP_STAND_IN_LOG": str(log), "LEAPP_CACHE_DIR": ""})
    assert log.read_text().startswith("compile 64\n")


@pytest.mark.parametrize(
    ("old", "new", "parts"),
    [
        (rb"\.version 9\.0", b".version 9.3", ["version 9.3, from CUDA 13.3", "driver is for CUDA 13.0"]),
        (rb"ret;", b"rat;", ["CUDA_ERROR_INVALID_PTX", "rat"]),
    ],
)
def test_ptx_that_the_driver_cannot_compile_launches_nothing(leapp, load, images, tmp_path, old, new, parts):
    (tmp_path / "a.fatbin").write_bytes(re.sub(old, new, (images / "plain.fatbin").read_bytes()))
    load("from_data", tmp_path / "a.fatbin")
    log = tmp_path / "log"
    log.touch()
    refusal = leapp("validate", "t.leapp", env=on(120) | {"LEAPP_STAND_IN_LOG": str(log)}, code=4).stderr
    assert [part for part in parts if part not in refusal] == []
    assert "launch" not in log.read_text()


def test_ptx_with_other_parameters_is_dropped(leapp, load, images, tmp_path):
    image = (images / "plain.fatbin").read_bytes()
    (tmp_path / "a.fatbin").write_bytes(
        image.replace(b".u32 count_calls_param_2", b".u64 count_calls_param_2")
    )
    notes = load("from_data", tmp_path / "a.fatbin")["regions"][0]["notes"]
    assert any("'count_calls' has other parameters" in note["text"] for note in notes)
    assert leapp.json("inspect", "t.leapp")["ptx"] is None


def test_a_guards_kernel_has_ptx_too(leapp, load):
    load("guarded_from_data", "zstd.fatbin")
    leapp("export-onnx", "t.leapp", "--ptx-only", "-o", "m.onnx")
    assert "leapp" in [module["origin"] for module in leapp.json("inspect", "m.onnx")["modules"]]
    leapp("validate", "m.onnx", "--exact", env=on(75))
