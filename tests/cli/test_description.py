"""`export-onnx --yaml`, and opening the description that it writes."""

import hashlib
import json
import shutil

import numpy as np
import pytest
import yaml
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from support.controller import check_controller, replayed


@pytest.fixture
def described(leapp, use, tmp_path):
    """The controller's description, in a folder that has been moved, without the whole model."""
    use("controller")
    (tmp_path / "made").mkdir()
    leapp("prune", "t.leapp", "--keep", "post/torque", "-o", "p.leapp")
    leapp.json("export-onnx", "p.leapp", "-o", "m.onnx", "--yaml", "made/c.yaml")
    for path in tmp_path.glob("m[._]*"):
        path.unlink()
    return (tmp_path / "made").rename(tmp_path / "moved") / "c.yaml"


def test_it_describes_the_pipeline(described):
    description = yaml.safe_load(described.read_text())
    assert list(description["models"]) == ["observe", "policy", "post"]
    assert description["models"]["observe"]["inputs"][0] == {
        "name": "q",
        "dtype": "float32",
        "shape": [2, 4],
        "type": "tensor",
        "kind": "state/joint/position",
        "element_names": [["hip", "knee", "no", "größe: 1"]],
    }
    assert description["pipeline"] == {
        "data_flow": {"observe/features": ["policy/features"], "policy/action": ["post/action"]},
        "feedback_flow": {"policy/action": ["observe/last_action"], "policy/h_out": ["policy/h_in"]},
        "inputs": {"observe": ["q"], "post": ["trim"]},
        "outputs": {"post": ["torque"]},
        "initial_values": "c_initial_values.safetensors",
    }
    with safe_open(described.with_name("c_initial_values.safetensors"), "numpy") as values:
        assert description["system information"] == {
            "leapp config version": "1.4",
            "model hash": values.metadata()["model_hash"],
            "model order": ["observe", "policy", "post"],
        }
    for name, model in description["models"].items():
        content = (described.parent / f"c.{name}.onnx").read_bytes()
        assert model["parameters"] == {
            "backend": "onnx",
            "model_path": f"c.{name}.onnx",
            "md5sum": hashlib.md5(content).hexdigest(),
            "sha256sum": hashlib.sha256(content).hexdigest(),
        }


def test_commands_open_it(leapp, described):
    report = leapp.json("validate", described, "--exact", "--against", "t.leapp")
    assert (report["kind"], report["outcome"], report["cases"][-1]["region"]) == (
        "pipeline",
        "exact",
        "pipeline",
    )
    assert check_controller(leapp, described).keys() == {"post/torque", "observe/last_action", "policy/h"}
    assert len(leapp.json("inspect", described)["edges"]) == 3
    assert leapp.json("profile", described, "--iterations", 2)["inputs"] == "case"
    assert leapp.json("validate", described.with_name("c.policy.onnx"))["outcome"] == "exact"
    assert "by its path" in leapp("validate", input=described.read_bytes(), code=2).stderr
    assert "its own cases" in leapp("validate", described, "--cases", "x", code=2).stderr


def reordered(text):
    description = yaml.safe_load(text)
    description["models"] = dict(reversed(description["models"].items()))
    description["pipeline"]["configs"] = {"frequency": 50}
    for tensor in description["models"]["observe"]["inputs"]:
        tensor["shape"] = str(tensor["shape"])
    return yaml.safe_dump(description, sort_keys=False)


def with_anchors(text):
    text = text.replace("dtype: float32, shape: [8], type: tensor", "<<: *eight")
    return "eight: &eight {dtype: float32, shape: [8], type: tensor}\n" + text


RESAVED = {
    "sorted": lambda text: yaml.safe_dump(yaml.safe_load(text), allow_unicode=True).encode(),
    "reordered": lambda text: reordered(text).encode(),
    "anchors": lambda text: with_anchors(text).encode(),
    "json": lambda text: json.dumps(yaml.safe_load(text)).encode(),
    "notepad": lambda text: f"# ours\n---\n{text}...\n".replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda text: text.encode("utf-16"),
}


@pytest.mark.parametrize("how", RESAVED)
def test_it_may_be_saved_again(leapp, described, how):
    described.write_bytes(RESAVED[how](described.read_text()))
    check_controller(leapp, described)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("c.post.onnx", "gone.onnx", "gone.onnx' is missing"),
        ("c.post.onnx", "c.policy.onnx", "the sha256sum is not that of"),
        ("md5sum: ", "md5sum: 0 #", "the md5sum is not that of"),
        ("backend: onnx", "backend: jit", "only the backend 'onnx'"),
        ("shape: [2, 4]", "shape: [8]", "and the model's are ['q' float32[2,4]"),
        ("[post/action]", "[post/actoin]", "'post/actoin' is no model's input"),
        ("[post/action]", "[policy/features]", "something else does"),
        ("[post/action]", "[observe/q]", "their types or shapes differ"),
        ("[post/action]", "[post/action", "it is not YAML: near line"),
        ("policy/action: [observe/last_action]", "policy/action: [post/trim]", "which no feedback feeds"),
        (
            "policy/action: [observe/last_action]",
            "observe/features: [post/trim]\n    policy/action: [observe/last_action]",
            "no order of the models",
        ),
        ("    policy/h_out: [policy/h_in]\n", "", "does not feed the state 'policy/h_in'"),
        ("observe: [q]", "observe: [p]", "'observe/p' is no model's input"),
        ("observe: [q]", "observe: []", "the input 'observe/q' is neither listed nor in a flow"),
        ("post: [torque]", "post: []", "the output 'post/torque' is neither listed nor in a flow"),
        ("  post:\n", "  policy:\n", "comes a second time"),
        ("pipeline:", "deep: " + "[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:24],
)
def test_a_wrong_description_is_refused_with_its_cause(leapp, described, old, new, cause):
    text = described.read_text()
    assert old in text
    described.write_text(text.replace(old, new))
    assert cause in leapp.json("validate", described, code=2)["error"]["cause"]


def test_the_initial_values_are_those_of_the_file(leapp, described):
    path = described.with_name("c_initial_values.safetensors")
    values = load_file(path)
    save_file(values | {"observe/last_action": np.full(8, 7, np.float32)}, path)
    check_controller(leapp, described, last_action=7)
    assert "initial value" in leapp.json("validate", described, code=1)["error"]["cause"]
    save_file(values | {"policy/h_in": np.ones(9, np.float32)}, path)
    assert "float32[9]" in leapp.json("validate", described, code=2)["error"]["cause"]


def test_initial_values_that_a_later_export_replaced_are_refused(leapp, use):
    use("controller")
    leapp("export-onnx", "t.leapp", "-o", "m.onnx", "--yaml", "m.yaml")
    leapp("prune", "t.leapp", "--keep", "post/torque", "-o", "p.leapp")
    leapp("export-onnx", "p.leapp", "-o", "m.onnx")
    assert "of another export" in leapp.json("inspect", "m.yaml", code=2)["error"]["cause"]


def test_sorted_keys_keep_the_order_of_regions_that_no_edge_joins(leapp, use, tmp_path):
    use("controller")
    leapp("export-onnx", "t.leapp", "-o", "m.onnx", "--yaml", "m.yaml")
    description = yaml.safe_load((tmp_path / "m.yaml").read_text())
    description["models"] = dict(reversed(description["models"].items()))
    description["pipeline"] = {"feedback_flow": {"policy/h_out": ["policy/h_in"]}}
    (tmp_path / "m.yaml").write_text(yaml.safe_dump(description, sort_keys=False))
    regions = leapp.json("inspect", "m.yaml")["regions"]
    assert [region["name"] for region in regions] == ["observe", "policy", "post"]


def test_a_type_that_other_tools_lack_gets_a_warning(leapp, use):
    use("every_type")
    outcome = leapp("export-onnx", "t.leapp", "-o", "m.onnx", "--yaml", "m.yaml")
    assert "gives ONNX models no uint16" in outcome.stderr


def test_one_region_is_described_by_the_model_itself(leapp, use, tmp_path):
    use("recurrent")
    report = leapp.json("export-onnx", "t.leapp", "-o", "m.onnx", "--yaml", "m.yaml")
    assert [model["path"] for model in report["description"]["models"]] == ["m.onnx"]
    assert yaml.safe_load((tmp_path / "m.yaml").read_text())["pipeline"]["feedback_flow"] == {
        "step/h_out": ["step/h_in"]
    }
    assert leapp.json("validate", "m.yaml")["outcome"] == "exact"


def test_awkward_names_stay_text(leapp, use, tmp_path):
    use("odd_pipeline")
    (tmp_path / "d").mkdir()
    outcome = leapp("export-onnx", "t.leapp", "-o", "m.onnx", "--external-data", "--yaml", "d/odd: #1.yaml")
    assert "splits names at '/'" in outcome.stderr
    models = yaml.safe_load((tmp_path / "d" / "odd: #1.yaml").read_text())["models"]
    assert list(models) == ["no", '../a: [b] #"c"\n', "значение\t*", "1e3"]
    assert {model["parameters"]["model_path"] for model in models.values()} == {
        path.name for path in tmp_path.glob("d/*.onnx")
    }
    assert leapp.json("validate", "d/odd: #1.yaml")["outcome"] == "exact"
    assert (
        replayed(leapp, "d/odd: #1.yaml", {"no/x": np.ones((2, 8), np.float32)})["1e3/y"].tolist() == [1] * 8
    )


@pytest.mark.parametrize(
    ("trace", "model", "description"),
    [
        ("t.leapp", "m.onnx", "t.leapp"),
        ("t.leapp", "m.onnx", "m.onnx"),
        ("t.leapp", "m.onnx", "c.post.onnx"),
        ("t.leapp", "c.post.onnx", "c.yaml"),
        ("c.post.onnx", "m.onnx", "c.yaml"),
        ("t.leapp", "new.onnx", "missing/c.yaml"),
    ],
)
def test_nothing_is_written_if_a_file_cannot_be(leapp, use, listing, tmp_path, trace, model, description):
    use("controller")
    shutil.copy(tmp_path / "t.leapp", tmp_path / "c.post.onnx")
    before = listing()
    leapp("export-onnx", trace, "-o", model, "--yaml", description, code=2)
    assert listing() == before
