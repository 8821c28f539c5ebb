import collections
import dataclasses

import numpy as np
import pytest

A, B, C = np.zeros(1), np.zeros(2), np.zeros(3)
Pair = collections.namedtuple("Pair", ["action", "value"])


@dataclasses.dataclass
class Observation:
    joints: object
    step: int = 0


def ports(fakes, kind):
    return [(marker.name, marker.shape[0]) for marker in fakes.markers() if marker.kind == kind]


def test_arrays_are_ports_and_the_rest_passes_through(annotate, fakes):
    @annotate.method()
    def scale(x, factor, *, offset=B):
        """Scales."""
        assert fakes.story() == ["begin scale", "input scale x", "input scale offset"]
        return x * factor + offset

    assert scale(np.ones(2), factor=3).tolist() == [3, 3]
    assert fakes.story()[3:] == ["output scale output", "end scale"]
    assert (scale.__name__, scale.__doc__) == ("scale", "Scales.")


def test_ports_do_not_depend_on_how_arguments_are_passed(annotate, fakes):
    step = annotate.method("r")(lambda a, b, *rest, **named: None)
    step(A, B, y=C, x=A)
    step(x=A, y=C, b=B, a=A)
    step(A, B, C)
    expected = [("a", 1), ("b", 2), ("x", 1), ("y", 3)] * 2 + [("a", 1), ("b", 2), ("rest_0", 3)]
    assert ports(fakes, "input") == expected


def test_self_is_no_input_and_can_hold_state(annotate, fakes):
    @dataclasses.dataclass
    class Policy:
        h: object

        @annotate.method
        def act(self, obs):
            return annotate.state_tensors("act", {"h": self.h})

    assert Policy(C).act(A) is C
    assert fakes.story() == ["begin act", "input act obs", "state act h", "output act output", "end act"]


def test_containers_are_searched(annotate, fakes):
    loop = [C, "text"]
    loop.append(loop)
    annotate.method("r")(lambda obs, more: None)(Observation({"left": A, "right": (B,)}), loop)
    assert ports(fakes, "input") == [("obs_joints_left", 1), ("obs_joints_right_0", 2), ("more_0", 3)]


@pytest.mark.parametrize(
    ("result", "outputs", "expected"),
    [
        ((A, None, B), (), [("output_0", 1), ("output_2", 2)]),
        ({"action": A, "more": [B]}, (), [("action", 1), ("more_0", 2)]),
        (Pair(A, B), (), [("action", 1), ("value", 2)]),
        (Observation(C), (), [("joints", 3)]),
        ([A, B], ("u", "v"), [("u", 1), ("v", 2)]),
        (Pair(A, B), ("u", "v"), [("u", 1), ("v", 2)]),
        (C, "action", [("action", 3)]),
    ],
)
def test_outputs_are_named(annotate, fakes, result, outputs, expected):
    assert annotate.method("r", outputs=outputs)(lambda: result)() is result
    assert ports(fakes, "output") == expected


@pytest.mark.parametrize("outputs", [["u"], ["u", "u"]])
def test_names_that_do_not_fit_the_results_drop_the_call(annotate, fakes, outputs):
    with pytest.raises(ValueError, match="returned 2 values"):
        annotate.method("r", outputs=outputs)(lambda: (A, B))()
    assert fakes.story() == ["begin r", "drop r"]


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_an_exception_drops_the_call(annotate, fakes, error):
    @annotate.method("r")
    def fail(x):
        raise error

    with pytest.raises(error):
        fail(A)
    assert fakes.story() == ["begin r", "input r x", "drop r"]


def test_an_array_that_cannot_be_a_port_is_not_passed_over(annotate):
    with pytest.raises(TypeError, match="complex128"):
        annotate.method("r")(lambda x: None)(np.zeros(2, complex))
