"""Files that other tools wrote or changed are read, or else named for what they are."""

import json

import numpy as np
import pytest

import onnx

X = np.arange(8, dtype=np.float32)
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12345\n"


@pytest.fixture(autouse=True)
def recurrent(use, tmp_path):
    """The model of `h += x; y = 2 * h`, where h starts at 1."""
    use("recurrent")
    np.save(tmp_path / "x.npy", X)


def write_safetensors(path, tensors, **more):
    header, data = dict(more), b""
    for name, (dtype, shape, values) in tensors.items():
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [len(data), len(data + values)]}
        data += values
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)


@pytest.mark.parametrize("word", ["a.safetensors", "x=a.safetensors"])
def test_null_metadata_and_unrelated_types_are_passed_over(leapp, tmp_path, word):
    tensors = {"w": ("F8_E4M3", [3], b"abc"), "x": ("F32", [8], X.tobytes()), "z": ("F4", [4], b"de")}
    write_safetensors(tmp_path / "a.safetensors", tensors, __metadata__=None)
    leapp("replay", "m.onnx", "-i", word, "-o", "out")
    np.testing.assert_array_equal(np.load(tmp_path / "out" / "y.npy"), 2 * (1 + X))


@pytest.mark.parametrize(
    ("name", "word"), [("x", "a.safetensors"), ("x", "x=a.safetensors"), ("w", "x=a.safetensors")]
)
def test_a_wanted_tensor_of_another_type_is_refused(leapp, tmp_path, name, word):
    write_safetensors(tmp_path / "a.safetensors", {name: ("F8_E4M3", [8], bytes(8))})
    assert "has type F8_E4M3" in leapp("replay", "m.onnx", "-i", word, "-o", "out", code=2).stderr


def test_numpys_default_type_has_its_remedy(leapp, tmp_path):
    np.save(tmp_path / "x.npy", np.zeros(8))
    error = leapp.json("replay", "m.onnx", "-i", "x=x.npy", "-o", "out", code=2)["error"]
    assert ".astype('float32')" in error["remedy"]


def test_a_model_with_the_newest_ir_version_validates(leapp, tmp_path):
    model = onnx.load(tmp_path / "m.onnx")
    model.ir_version = onnx.IR_VERSION
    onnx.save(model, tmp_path / "m.onnx")
    assert {case["outcome"] for case in leapp.json("validate", "m.onnx")["cases"]} == {"exact"}


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("t.leapp", "inspect t.leapp"),
        ("m.onnx", "validate m.onnx"),
        ("m.onnx.data", "inspect m.onnx"),
        ("m.cases.safetensors", "validate m.onnx"),
        ("x.npy", "replay m.onnx -i x=x.npy -o out"),
        ("x.safetensors", "replay m.onnx -i x.safetensors -o out"),
        ("m.onnx", "inspect m.yaml"),
        ("m_initial_values.safetensors", "inspect m.yaml"),
    ],
)
def test_a_git_lfs_pointer_is_named(leapp, tmp_path, name, line):
    export = ["export-onnx", "t.leapp", "--external-data", "--yaml", "m.yaml", "-o", "m.onnx"]
    leapp(*export)
    (tmp_path / name).write_text(POINTER)
    message = leapp(*line.split(), code=2).stderr
    assert [part for part in (name, "Git LFS pointer", "git lfs pull") if part not in message] == []


def test_an_export_replaces_git_lfs_pointers(leapp, tmp_path):
    for name in ("m.onnx", "m.onnx.data", "m.cases.safetensors", "m_initial_values.safetensors"):
        (tmp_path / name).write_text(POINTER)
    leapp("export-onnx", "t.leapp", "--external-data", "-o", "m.onnx")
    leapp("validate", "m.onnx", "--exact")


def test_a_bad_triton_folder_is_blamed_on_its_own_option(leapp):
    words = [
        "export-onnx",
        "t.leapp",
        "-o",
        "m.onnx",
        "--triton",
        "t.leapp/models",
        "--triton-backend",
        "python",
    ]
    assert leapp.json(*words, code=2)["error"]["remedy"] == "give --triton a folder that can be written"
