"""What a reader makes of an index that another release may have written."""

import copy
import json
from pathlib import Path

import pytest
from jsonschema import ValidationError

from support.schemas import check_schema

FORMATS = Path(__file__).parent / "formats"
FILES = ["t.leapp", "m.onnx", "pipeline/t.leapp", "optimised/m.onnx"]
NEWER = [{"feature": "teleport", "release": "0.10.0"}, {"feature": "warp-drive", "release": "0.9.0"}]


def objects_in(value, place=""):
    """Each object at any depth, with the keys that lead to it."""
    if isinstance(value, dict):
        yield place, value
        for key, member in value.items():
            yield from objects_in(member, f"{place}/{key}")
    elif isinstance(value, list):
        for item in value:
            yield from objects_in(item, place)


def schema_of(index):
    return "bundle_index" if "model" in index else "trace_index"


@pytest.fixture
def index_of(file_tool):
    return lambda path: json.loads(file_tool("index", path))


@pytest.fixture
def inspect_with(leapp, file_tool, tmp_path):
    """Gives the report on a trace, or on a model's bundle, that has been given another index."""

    def inspect(path, index, code=0):
        (tmp_path / "index.json").write_text(json.dumps(index))
        file_tool("set-index", path, "index.json", "changed")
        report = leapp.json("inspect", "changed", code=code)
        report.pop("sizes", None)
        return report

    return inspect


@pytest.mark.parametrize(
    ("scenario", "in_trace", "in_model"),
    [
        ("recurrent", [], []),
        ("temporaries", [], ["memory-plan"]),
        ("optimisable", [], ["load-block", "memory-plan"]),
        ("steady_branch", ["guards"], ["guards", "memory-plan"]),
    ],
)
def test_a_file_requires_the_features_that_it_uses(recorded, index_of, scenario, in_trace, in_model):
    for file, features in [("t.leapp", in_trace), ("m.onnx", in_model)]:
        index = index_of(recorded(scenario) / file)
        assert index["requires"] == [{"feature": feature, "release": "0.2.0"} for feature in features]
        check_schema(schema_of(index), index)


@pytest.mark.parametrize("file", ["t.leapp", "m.onnx"])
def test_an_unknown_feature_is_refused_with_the_release_that_has_it(index_of, inspect_with, file):
    index = index_of(FORMATS / "2" / file)
    index["requires"] += NEWER
    check_schema(schema_of(index), index)
    del index["kernels"]  # a feature may change any other part
    for _ in range(10):
        index["modules"] = [{"loop": {"body": {"operations": index["modules"]}}}]
    error = inspect_with(FORMATS / "2" / file, index, code=2)["error"]
    assert "requires 'teleport', 'warp-drive'," in error["cause"]
    assert error["remedy"] == "use leapp 0.10.0 or later"


@pytest.mark.parametrize("file", FILES)
def test_an_unknown_field_is_refused_in_any_object(index_of, inspect_with, file):
    index = index_of(FORMATS / "2" / file)
    for place, changed in dict(objects_in(index)).items():
        changed["remark"] = 1
        error = inspect_with(FORMATS / "2" / file, index, code=2)["error"]
        assert "the field 'remark'" in error["cause"], place
        with pytest.raises(ValidationError):
            check_schema(schema_of(index), index)
        del changed["remark"]


def test_an_operation_of_two_kinds_is_refused(index_of, inspect_with):
    index = index_of(FORMATS / "2/t.leapp")
    operations = index["regions"][0]["call"]["operations"]
    operations[0]["guard"] = next(each["guard"] for each in operations if "guard" in each)
    assert "several kinds" in inspect_with(FORMATS / "2/t.leapp", index, code=2)["error"]["cause"]


def test_a_field_of_version_1_is_unknown_in_version_2(index_of, inspect_with):
    index = index_of(FORMATS / "2/t.leapp")
    index["regions"][0]["call"]["operations"][0]["at_load"] = True
    assert "the field 'at_load'" in inspect_with(FORMATS / "2/t.leapp", index, code=2)["error"]["cause"]


@pytest.mark.parametrize(("version", "field"), [("1", "remark"), ("2", "annotations")])
@pytest.mark.parametrize("file", FILES)
def test_annotations_are_skipped_and_in_version_1_any_field(index_of, inspect_with, version, field, file):
    path = FORMATS / version / file
    index = index_of(path)
    annotated = copy.deepcopy(index)
    for _, each in list(objects_in(annotated)):
        each[field] = {"by": "a tool", "requires": NEWER, "number": None}
    assert inspect_with(path, annotated) == inspect_with(path, index)
    if version == "2":
        check_schema(schema_of(index), annotated)


def test_a_later_version_is_refused(leapp, tmp_path):
    trace = bytearray((FORMATS / "2/t.leapp").read_bytes())
    trace[8] = 3
    (tmp_path / "t.leapp").write_bytes(trace)
    error = leapp.json("inspect", "t.leapp", code=2)["error"]
    assert error["cause"] == "it has format version 3; this build reads versions 1 to 2"
