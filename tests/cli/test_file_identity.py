"""A model runs with its own files and its own wiring, under whatever name it is reached."""

import json
import os
import shutil
import signal
import time
from pathlib import Path

import numpy as np
import pytest
import yaml
from safetensors.numpy import load_file, save_file

import onnx
from support.controller import check_controller, replayed
from support.schemas import check_schema

FORMAT_1 = Path(__file__).parent / "formats" / "1"


@pytest.fixture
def export(leapp, recorded):
    """Exports a model with `h += x; y = gain * h`, for a gain of 2 or -2."""

    def run(gain, model, *words):
        trace = recorded({2: "recurrent", -2: "recurrent_negated"}[gain]) / "t.leapp"
        leapp("export-onnx", trace, "-o", model, "--external-data", *words)

    return run


@pytest.fixture
def gain_of(leapp):
    def run(model):
        assert leapp.json("validate", model)["outcome"] == "exact"
        return replayed(leapp, model, {"x": np.zeros(8, np.float32)})["y"][0]

    return run


def test_a_copy_runs_its_own_weights_or_none(leapp, export, gain_of, tmp_path):
    export(2, "m.onnx")
    for ending in (".onnx", ".onnx.data", ".cases.safetensors"):
        shutil.copy(tmp_path / f"m{ending}", tmp_path / f"best{ending}")
    export(-2, "m.onnx")
    assert (gain_of("best.onnx"), gain_of("m.onnx")) == (2, -2)
    assert "will look only for 'm.onnx.data'" in leapp("inspect", "best.onnx").stderr
    (tmp_path / "best.onnx.data").unlink()
    assert "is another export's" in leapp.json("inspect", "best.onnx", code=2)["error"]["cause"]
    (attribute,) = onnx.load(tmp_path / "m.onnx").graph.node[0].attribute
    check_schema("runtime_metadata", json.loads(attribute.s))


def test_a_stale_description_is_refused(leapp, export):
    export(2, "m.onnx", "--yaml", "m.yaml")
    export(-2, "m.onnx")
    assert "sha256sum is not that of" in leapp.json("inspect", "m.yaml", code=2)["error"]["cause"]


@pytest.mark.parametrize("target_exists", [True, False])
def test_links_are_followed(leapp, export, gain_of, tmp_path, target_exists):
    (tmp_path / "run1").mkdir()
    if target_exists:
        export(2, "run1/m.onnx", "--yaml", "run1/m.yaml")
    for link, target in (
        ("newest", "run1/m.onnx"),
        ("latest.onnx", "newest"),
        ("latest.yaml", "run1/m.yaml"),
    ):
        (tmp_path / link).symlink_to(target)
    export(-2, "latest.onnx", "--yaml", "latest.yaml")
    assert sorted(os.listdir(tmp_path)) == ["latest.onnx", "latest.yaml", "newest", "run1"]
    assert (tmp_path / "latest.onnx").is_symlink()
    assert (gain_of("latest.onnx"), gain_of("run1/m.onnx")) == (-2, -2)
    assert leapp.json("validate", "latest.yaml")["outcome"] == "exact"


def test_each_file_may_be_a_link_into_a_store(leapp, export, gain_of, tmp_path):
    export(2, "m.onnx", "--yaml", "m.yaml")
    paths = list(tmp_path.iterdir())
    (tmp_path / "store").mkdir()
    for number, path in enumerate(paths):
        path.symlink_to(path.rename(tmp_path / "store" / str(number)))
    assert gain_of("m.onnx") == 2
    assert leapp.json("validate", "m.yaml")["outcome"] == "exact"


def test_a_trace_is_written_through_a_link_whose_target_is_missing(leapp, recorded, tmp_path):
    (tmp_path / "latest").symlink_to("first.leapp")
    leapp("prune", recorded("recurrent") / "t.leapp", "--keep", "y", "-o", "latest")
    assert (tmp_path / "latest").is_symlink() and (tmp_path / "first.leapp").is_file()


def test_names_that_differ_in_their_extension_share_no_file(leapp, export, gain_of, tmp_path):
    export(2, "policy.v1", "--yaml", "c.v1")
    first = set(os.listdir(tmp_path))
    export(-2, "policy.v2", "--yaml", "c.v2")
    assert set(os.listdir(tmp_path)) == first | {name.replace("v1", "v2") for name in first}
    assert all("v1" in name for name in first)
    assert (gain_of("policy.v1"), gain_of("policy.v2")) == (2, -2)
    assert leapp.json("validate", "c.v1")["outcome"] == "exact"


def test_the_cases_that_format_1_named_by_any_stem_are_found(leapp, export, tmp_path):
    shutil.copy(FORMAT_1 / "m.onnx", tmp_path / "policy.v1")
    shutil.copy(FORMAT_1 / "m.cases.safetensors", tmp_path / "policy.cases.safetensors")
    export(2, "policy.v2")
    assert leapp.json("validate", "policy.v1")["outcome"] == "exact"


@pytest.fixture
def described(leapp, recorded, tmp_path):
    leapp("export-onnx", recorded("controller") / "t.leapp", "-o", "m.onnx", "--yaml", "m.yaml")
    return tmp_path / "m.yaml"


@pytest.mark.parametrize("key", ["  initial_value:", "initial_values:"])
def test_a_misspelt_or_misplaced_key_for_the_initial_values_is_refused(leapp, described, key):
    described.write_text(described.read_text().replace("  initial_values:", key))
    assert "only 'initial_values' under" in leapp.json("inspect", described, code=2)["error"]["cause"]


@pytest.mark.parametrize("kept", [None, [], ["policy/h_in"], ["observe/last_action"]])
def test_state_that_a_description_leaves_out_starts_as_it_was_traced(leapp, described, kept):
    if kept is None:
        description = yaml.safe_load(described.read_text())
        del description["pipeline"]["initial_values"]
        described.write_text(yaml.safe_dump(description))
    else:
        path = described.with_name("m_initial_values.safetensors")
        save_file({key: value.copy() for key, value in load_file(path).items() if key in kept}, path)
    check_controller(leapp, described)
    assert "gives no initial value for" in leapp("validate", described, "--exact").stderr


def swap(names):
    names[0], names[1] = names[1], names[0]


def rename_values(graph):
    for value in [*graph.input, *graph.output, *graph.initializer]:
        value.name = f"my_{value.name}"
    for names in (graph.node[0].input, graph.node[0].output):
        names[:] = [f"my_{name}" for name in names]


@pytest.mark.parametrize("renamed", [False, True])
@pytest.mark.parametrize("side", ["input", "output"])
def test_a_rewired_node_is_refused(leapp, recorded, tmp_path, side, renamed):
    model = onnx.load(recorded("recurrent") / "m.onnx")
    if renamed:
        rename_values(model.graph)
    onnx.save(model, tmp_path / "m.onnx")
    assert replayed(leapp, "m.onnx", {"x": np.ones(8, np.float32)})["y"][0] == 4
    swap(getattr(model.graph.node[0], side))
    onnx.save(model, tmp_path / "m.onnx")
    assert "in their order" in leapp("replay", "m.onnx", "-i", "x=0.npy", "-o", "out", code=2).stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("stage", ["analysis", "recording"])
def test_a_signal_leaves_no_temporary_file(leapp, stand_in_program, tmp_path, stage, number):
    temporary, waiting, started = tmp_path / "tmp", tmp_path / "waiting", tmp_path / "started"
    temporary.mkdir()
    waiting.write_text(f'#!/bin/sh\n: > "{started}"\nexec sleep 60\n')
    waiting.chmod(0o755)
    command = [stand_in_program, "recurrent"] if stage == "analysis" else [waiting]
    variables = {"TMPDIR": str(temporary), "LEAPP_NVDISASM": str(waiting)}
    tracing = leapp.start("trace", "-o", "t.leapp", "--", *command, env=variables)
    while not started.exists() and tracing.poll() is None:
        time.sleep(0.01)
    tracing.send_signal(number)
    leapp.finish(tracing, code=130 if number == signal.SIGTERM else -number)
    assert list(temporary.iterdir()) == []
