"""What export-onnx writes, as ONNX's own tools and the schemas see it."""

import json
import shutil

import onnxruntime
import pytest

import onnx
from support.schemas import check_schema

SCENARIOS = ["actor_critic", "recurrent", "odd_names"]


def metadata_of(path):
    (node,) = onnx.load(path).graph.node
    assert (node.domain, node.op_type) == ("com.nvidia.warp", "WrpRunner")
    (attribute,) = node.attribute
    assert attribute.name == "runtime_metadata"
    return json.loads(attribute.s)


@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.parametrize("words", [[], ["--external-data"]])
def test_onnx_tools_accept_the_model(leapp, use, tmp_path, scenario, words):
    use(scenario)
    report = leapp.json("export-onnx", "t.leapp", "-o", "new.onnx", *words)
    assert (report["external_data"] is not None) == bool(words)
    assert (report["initial_values"] is not None) == any(
        port["role"] == "state" for port in report["regions"][0]["ports"]
    )
    for file in filter(None, map(report.get, ["model", "cases", "external_data", "initial_values"])):
        assert (tmp_path / file["path"]).stat().st_size == file["size_bytes"]
    onnx.checker.check_model(tmp_path / "new.onnx", full_check=True)
    with pytest.raises(Exception, match=r"com.nvidia.warp:WrpRunner\(-?1\) is not a registered function/op"):
        onnxruntime.InferenceSession(tmp_path / "new.onnx", providers=["CPUExecutionProvider"])
    assert leapp.json("validate", "new.onnx")["outcome"] == "exact"


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_files_follow_their_schemas(use, file_tool, tmp_path, scenario):
    use(scenario)
    check_schema("trace_index", json.loads(file_tool("index", "t.leapp")))
    check_schema("bundle_index", json.loads(file_tool("index", "m.onnx")))
    check_schema("runtime_metadata", metadata_of(tmp_path / "m.onnx"))


def test_a_pruned_output_is_masked_and_no_graph_output(leapp, policy, tmp_path):
    leapp.pipeline(["prune", "t.leapp", "--keep", "action"], ["export-onnx", "-o", "actor.onnx"])
    outputs = metadata_of(tmp_path / "actor.onnx")["outputs"]
    assert {output["name"]: output["mask"] for output in outputs} == {"action": True, "value": False}
    assert [output.name for output in onnx.load(tmp_path / "actor.onnx").graph.output] == ["action"]


def test_the_same_trace_gives_the_same_bytes(leapp, use, tmp_path):
    use("recurrent")
    leapp("export-onnx", "-o", "again.onnx", input=(tmp_path / "t.leapp").read_bytes())
    for ending in (".onnx", ".cases.safetensors", "_initial_values.safetensors"):
        assert (tmp_path / f"again{ending}").read_bytes() == (tmp_path / f"m{ending}").read_bytes()


def test_external_data_moves_with_its_model(leapp, policy, tmp_path):
    (tmp_path / "here").mkdir()
    leapp("export-onnx", "t.leapp", "--external-data", "-o", "here/m.onnx")
    shutil.move(tmp_path / "here", tmp_path / "there")
    assert leapp.json("validate", "there/m.onnx")["outcome"] == "exact"
    (tmp_path / "there/m.onnx.data").unlink()
    assert "m.onnx.data" in leapp("validate", "there/m.onnx", code=2).stderr
