"""The kinds and element names that the markers take."""

import enum

import numpy as np
import pytest

Q = np.zeros((2, 3), np.float32)
JOINTS = ["hip", "knee", "größe"]


class Kinds(enum.Enum):
    POSITION = "state/joint/position"


def meanings(fakes):
    return {marker.name: marker.meaning for marker in fakes.markers() if marker.meaning}


def test_each_marker_passes_them_on(annotate, fakes):
    annotate.input_tensors("r", {"q": Q, "plain": Q}, kind={"q": Kinds.POSITION}, element_names={"q": JOINTS})
    annotate.state_tensors("r", {"h": Q}, element_names={"h": [("left", "right"), None]})
    annotate.output_tensors("r", {"y": [Q, Q]}, kind="target")
    assert meanings(fakes) == {
        "q": "state/joint/position[][hip knee größe ]",
        "h": "[left right ][]",
        "y_0": "target",
        "y_1": "target",
    }


def test_a_method_takes_them_for_arguments_and_results(annotate, fakes):
    annotate.method("r", kind={"q": "in", "output": "out"})(lambda q: q)(Q)
    assert meanings(fakes) == {"q": "in", "output": "out"}
    with pytest.raises(ValueError, match="'qq'"):
        annotate.method("r", kind={"qq": "in"})(lambda q: q)(Q)


@pytest.mark.parametrize(
    ("given", "error", "words"),
    [
        ({"kind": {"qq": "a"}}, ValueError, "given for 'qq'"),
        ({"kind": 3}, TypeError, "must be text"),
        ({"element_names": JOINTS}, TypeError, "a dict by port"),
        ({"element_names": {"q": JOINTS[:2]}}, ValueError, "axis 1 of 'q' has 3 elements, but 2 names"),
        ({"element_names": {"q": [None, None, JOINTS]}}, ValueError, "for 3 axes"),
        ({"element_names": {"q": [None, [1, 2, 3]]}}, TypeError, "a list of names"),
    ],
)
def test_what_does_not_fit_the_port_raises(annotate, given, error, words):
    with pytest.raises(error, match=words):
        annotate.input_tensors("r", {"q": Q}, **given)
