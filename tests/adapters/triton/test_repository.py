"""What `export-onnx --triton` writes, read with Triton's own protobuf."""

import os
import resource

import numpy as np
import pytest
from google.protobuf import text_format
from tritonclient.grpc import model_config_pb2

from support.controller import check_controller

ADAPTER = '/opt/a "b"\\c/é\n.so'
BACKENDS = {"onnxruntime": ["--triton-adapter", ADAPTER], "python": ["--triton-backend", "python"]}


@pytest.fixture
def export(leapp, recorded):
    def run(scenario, *words, model="m.onnx", **options):
        trace = recorded(scenario) / "t.leapp"
        return leapp.json("export-onnx", trace, "-o", model, "--triton", "a/models", *words, **options)

    return run


@pytest.fixture
def config(export, tmp_path):
    def read(scenario, backend="onnxruntime"):
        folder = tmp_path / export(scenario, *BACKENDS[backend])["triton_model"]
        return text_format.Parse((folder / "config.pbtxt").read_text(), model_config_pb2.ModelConfig())

    return read


def described(tensors):
    return {each.name: (model_config_pb2.DataType.Name(each.data_type), each.dims) for each in tensors}


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("backend", BACKENDS)
def test_names_stay_text(leapp, config, backend):
    read = config("odd_names", backend)
    assert (read.backend, read.max_batch_size) == (backend, 0)
    assert not read.HasField("sequence_batching")
    ports = leapp.json("inspect", "m.onnx")["regions"][0]["ports"]
    for role, tensors in (("input", read.input), ("output", read.output)):
        assert described(tensors) == {
            port["name"]: ("TYPE_FP32", [8]) for port in ports if port["role"] == role
        }
    assert read.model_operations.op_library_filename == ([ADAPTER] if backend == "onnxruntime" else [])


def test_every_type_and_a_scalar(config):
    names = {1: "FP32", 2: "UINT8", 3: "INT8", 4: "UINT16", 5: "INT16", 6: "INT32", 9: "BOOL", 10: "FP16"}
    names |= {11: "FP64", 12: "UINT32", 13: "UINT64", 16: "BF16"}
    expected = {f"x{code}": (f"TYPE_{name}", [2, 3]) for code, name in names.items()}
    assert described(config("every_type").input) == expected | {"x7": ("TYPE_INT64", [1])}


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("scenario", ["every_type", "recurrent"])
def test_export_warns_that_older_servers_lack_bfloat16(leapp, recorded, scenario, backend):
    words = ["-o", "m.onnx", "--triton", "models", *BACKENDS[backend]]
    outcome = leapp("export-onnx", recorded(scenario) / "t.leapp", *words)
    assert ("'x16' is bfloat16" in outcome.stderr) == ((scenario, backend) == ("every_type", "onnxruntime"))


def test_a_model_with_only_state_lists_an_optional_input(config):
    """With no input listed, the ONNX Runtime backend adds the states as inputs and refuses the model."""
    assert [(each.name, each.optional) for each in config("only_state").input] == [("h_in", True)]
    assert not config("only_state", "python").input
    assert [(each.name, each.optional) for each in config("recurrent").input] == [("x", False)]


def test_state_is_sequence_state_with_its_initial_value(config, tmp_path):
    read = config("recurrent")
    assert ([*described(read.input)], [*described(read.output)]) == (["x"], ["y"])
    (state,) = read.sequence_batching.state
    (initial,) = state.initial_state
    assert (state.input_name, state.output_name, state.dims, initial.dims) == ("h_in", "h_out", [8], [8])
    file = tmp_path / "a/models/m/initial_state" / initial.data_file
    assert file.read_bytes() == np.ones(8, np.float32).tobytes()


def test_feedback_is_state_and_still_a_result(config):
    read = config("feedback")
    (state,) = read.sequence_batching.state
    assert [*described(read.input)] == ["first/x"]
    assert state.input_name.startswith("first/")
    assert state.output_name == "second/y"
    assert "second/y" in described(read.output)


@pytest.mark.parametrize("words", [[], ["--external-data"]])
def test_states_pair_up_in_the_order_of_their_names(leapp, recorded, tmp_path, words):
    """Triton's core pairs them in that order. Here `policy/a_out` sorts first, but its input sorts last."""
    leapp("prune", recorded("controller") / "t.leapp", "--port", "policy/h=a", "-o", "t.leapp")
    leapp("export-onnx", "t.leapp", "-o", "m.onnx", "--triton", "models", *BACKENDS["onnxruntime"], *words)
    read = text_format.Parse((tmp_path / "models/m/config.pbtxt").read_text(), model_config_pb2.ModelConfig())
    pairs = {state.input_name: state.output_name for state in read.sequence_batching.state}
    assert pairs == dict(zip(sorted(pairs), sorted(pairs.values())))
    assert pairs == {"state0_policy/a_in": "policy/a_out", "state1_observe/last_action": "policy/action"}
    # Each new name is in Triton's copy twice: as an input of the graph, and as an input of a node.
    assert [(tmp_path / "models/m/1/model.onnx").read_bytes().count(name.encode()) for name in pairs] == [
        2,
        2,
    ]
    check_controller(leapp, "models/m/1/model.onnx")


def test_a_link_to_the_models_folder_is_followed(export, tmp_path):
    export("recurrent", *BACKENDS["python"])
    link = tmp_path / "a/models/m"
    link.symlink_to(link.rename(tmp_path / "elsewhere"))
    export("actor_critic", *BACKENDS["python"])
    assert link.is_symlink()
    assert (tmp_path / "elsewhere/1/model.onnx").read_bytes() == (tmp_path / "m.onnx").read_bytes()


def test_the_adapter_is_found_as_elsewhere(export, tmp_path):
    variable = "LEAPP_WARP_ONNX_CUSTOM_OP_LIBRARY"
    assert variable in export("recurrent", env={variable: "mine.so"}, code=2)["error"]["cause"]
    assert not list(tmp_path.iterdir())
    for content, fault in ((b"notes", "not a library"), (b"\x7fELF", "another library")):
        (tmp_path / "mine.so").write_bytes(content)
        assert fault in export("recurrent", env={variable: "mine.so"}, code=2)["error"]["cause"]
    (tmp_path / "mine.so").write_bytes(b"\x7fELF RegisterCustomOps\0")
    export("recurrent", env={variable: "mine.so"})
    assert f'"{tmp_path}/mine.so"' in (tmp_path / "a/models/m/config.pbtxt").read_text()


def test_an_export_replaces_its_own_folder_and_no_other(export, tmp_path):
    repository = tmp_path / "a/models"
    export("recurrent", *BACKENDS["python"], model=".hidden.onnx")
    export("recurrent", *BACKENDS["onnxruntime"], "--external-data")
    assert files_in(repository / "m")["1/m.onnx.data"] == (tmp_path / "m.onnx.data").read_bytes()
    export("actor_critic", *BACKENDS["python"])
    assert sorted(os.listdir(repository)) == ["%2Ehidden", "m"]
    files = files_in(repository / "m")
    assert sorted(files) == ["1/model.onnx", "1/model.py", "config.pbtxt"]
    assert files["1/model.onnx"] == (tmp_path / "m.onnx").read_bytes()


@pytest.mark.parametrize(
    "name",
    [
        "config.pbtxt",
        "1/model.py",
        "1/model.onnx",
        "1/own.data",
        "initial_state/0.bin",
        "labels.txt",
        "2/model.onnx",
    ],
)
def test_what_a_user_changed_is_never_lost(export, tmp_path, name):
    export("recurrent", *BACKENDS["python"])
    path = tmp_path / "a/models/m" / name
    path.parent.mkdir(exist_ok=True)
    with path.open("a") as file:
        file.write("# mine\n")
    before = files_in(tmp_path)
    assert name.split("/")[0] in export("actor_critic", *BACKENDS["python"], code=2)["error"]["cause"]
    assert files_in(tmp_path) == before


def test_a_failed_export_leaves_the_repository_as_it_was(export, tmp_path):
    export("recurrent", *BACKENDS["python"])
    before = files_in(tmp_path / "a")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    too_long = ["--triton-adapter", "/x" * 50_000]  # only the config passes the limit, and it is written last
    resource.setrlimit(resource.RLIMIT_FSIZE, (99_000, limits[1]))
    try:
        assert "config.pbtxt" in export("recurrent", *too_long, code=2)["error"]["summary"]
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert files_in(tmp_path / "a") == before
    assert os.listdir(tmp_path / "a/models") == ["m"]


def test_bad_usage(leapp, export, tmp_path):
    assert "onnxruntime or python" in export("recurrent", "--triton-backend", "c", code=2)["error"]["cause"]
    assert "needs --triton" in leapp("export-onnx", "-o", "m.onnx", *BACKENDS["python"], code=2).stderr
    (tmp_path / "a/models/m").mkdir(parents=True)
    inside = export("recurrent", *BACKENDS["python"], model="a/models/m/m.onnx", code=2)
    assert "would be lost" in inside["error"]["cause"]
    inside = export("recurrent", *BACKENDS["python"], "--yaml", "a/models/m/m.yaml", code=2)
    assert "would be lost" in inside["error"]["cause"]
    assert "not absolute" in export("recurrent", "--triton-adapter", "lib/a.so", code=2)["error"]["cause"]
    assert not files_in(tmp_path)
