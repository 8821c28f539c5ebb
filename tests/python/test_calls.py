"""Where calls begin and end, and what the markers hand back."""

import weakref

import numpy as np
import pytest

A, B, C = np.zeros(1), np.zeros(2), np.zeros(3)
MARKERS = ["input_tensors", "state_tensors", "update_state", "output_tensors", "register_buffer"]


def test_a_whole_call(annotate, fakes):
    annotate.register_buffer("r", {"table": C})
    annotate.input_tensors("r", {"a": A, "b": B})
    annotate.state_tensors("r", {"h": C})
    annotate.input_tensors("r", {"c": C})
    annotate.update_state("r", {"h": C})
    annotate.output_tensors("r", {"y": A, "z": B})
    inputs = ["input r a", "input r b", "state r h", "input r c"]
    outputs = ["update_state r h", "output r y", "output r z"]
    assert fakes.story() == ["buffer r table", "begin r", *inputs, *outputs, "end r"]


@pytest.mark.parametrize("traced", [True, False])
@pytest.mark.parametrize("name", MARKERS)
def test_markers_return_their_very_values(import_annotate, fakes, name, traced):
    marker = getattr(import_annotate(fakes.traced if traced else {"LEAPP_RECORDER": ""}), name)
    assert marker("r", {"a": A}) is A
    values = marker("r", {"b": B, "c": C})
    assert type(values) is tuple
    assert list(map(id, values)) == [id(B), id(C)]


def test_untraced_markers_take_anything_and_do_nothing(import_annotate, fakes):
    annotate = import_annotate(fakes.traced | {"LEAPP_RECORDER": ""})
    with annotate.logging(), annotate.warp_op("r"):
        assert annotate.input_tensors("r", {"x": "no array"}) == "no array"
    assert annotate.method()(len) is len
    assert fakes.markers() == []


def test_a_repeated_input_starts_the_call_anew(annotate, fakes):
    for _ in range(2):
        annotate.input_tensors("r", {"a": A})
        annotate.input_tensors("r", {"b": B})
    call = ["begin r", "input r a", "input r b"]
    assert fakes.story() == [*call, "drop r", *call]


def test_state_can_open_a_call_and_start_it_anew(annotate, fakes):
    for _ in range(2):
        annotate.state_tensors("r", {"h": A})
        annotate.input_tensors("r", {"x": B})
    call = ["begin r", "state r h", "input r x"]
    assert fakes.story() == [*call, "drop r", *call]


def test_misplaced_markers_are_left_for_the_recorder_to_report(annotate, fakes):
    annotate.output_tensors("r", {"y": A})
    annotate.input_tensors("r", {})
    annotate.state_tensors("r", {"h": A})
    annotate.state_tensors("r", {"h": A})
    assert fakes.story() == ["output r y", "end r", "begin r", "state r h", "state r h"]


def test_regions_overlap_and_repeat(annotate, fakes):
    for _ in range(2):
        annotate.input_tensors("p", {"x": A})
        annotate.input_tensors("q", {"x": A})
        annotate.output_tensors("p", {})
        annotate.output_tensors("q", {})
    assert fakes.story() == ["begin p", "input p x", "begin q", "input q x", "end p", "end q"] * 2


@pytest.mark.parametrize("closing", ["output_tensors", "input_tensors"])
def test_ports_live_exactly_as_long_as_their_call(annotate, closing):
    port = weakref.ref(annotate.input_tensors("r", {"x": np.zeros(4)}))
    assert port() is not None
    getattr(annotate, closing)("r", {"x": A})
    assert port() is None


def test_stretches_close_on_an_exception(annotate, fakes):
    with (
        pytest.raises(KeyError),
        annotate.warp_op("r"),
        annotate.warp_op("r", "contacts"),
        annotate.logging(),
    ):
        raise KeyError
    opened = ["label_begin r warp", "label_begin r contacts", "logging_begin"]
    assert fakes.story() == [*opened, "logging_end", "label_end r", "label_end r"]


def test_containers_become_one_port_for_each_array(annotate, fakes):
    observation = {"joints": [A, B], "base": C}
    assert annotate.input_tensors("r", {"obs": observation}) is observation
    assert [marker.name for marker in fakes.markers()[1:]] == ["obs_joints_0", "obs_joints_1", "obs_base"]


def test_names_stay_text(annotate, fakes):
    annotate.input_tensors('шаг "1"', {"../観測 <x>": A})
    assert fakes.markers()[1][:3] == ("input", 'шаг "1"', "../観測 <x>")


@pytest.mark.parametrize(
    ("region", "tensors", "error", "message"),
    [
        ("r", {"a": A, "x": "1.5"}, TypeError, "cannot mark 'x' of region 'r': it is of type str"),
        ("r", {"x": [A, None]}, TypeError, "'x_1'"),
        ("r", {"x": [A], "x_0": B}, ValueError, "both named 'x_0'"),
        ("r", A, TypeError, "needs a dict"),
        ("r", {0: A}, TypeError, "named by strings"),
        ("r", {"a\0b": A}, ValueError, "null character"),
        (None, {"x": A}, TypeError, "named by strings"),
        ("a\0b", {"x": A}, ValueError, "null character"),
    ],
)
def test_a_bad_marker_raises_before_it_sends_anything(annotate, fakes, region, tensors, error, message):
    with pytest.raises(error, match=message):
        annotate.input_tensors(region, tensors)
    assert fakes.markers() == []


def test_a_missing_recorder_is_named(import_annotate):
    annotate = import_annotate({"LEAPP_RECORDER": "/nowhere/recorder.so"})
    with pytest.raises(RuntimeError, match=r"/nowhere/recorder\.so"):
        annotate.input_tensors("r", {"x": A})
