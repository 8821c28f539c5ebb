"""Arrays that only a protocol describes, and whole objects as buffers."""

import dataclasses
from types import SimpleNamespace

import numpy as np
import pytest

VALUES = np.arange(24, dtype=np.float32).reshape(4, 6)[1:, ::2]


class ByInterface:
    def __init__(self, values):
        self.__cuda_array_interface__ = {**values.__array_interface__, "stream": 7}


class ByDlpack:
    """It claims to be on a GPU, and notes the streams that it is asked to order."""

    def __init__(self, values):
        self.values, self.streams = values, []

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, stream=None):
        self.streams.append(stream)
        return self.values.__dlpack__()


@pytest.mark.parametrize("kind", [ByInterface, ByDlpack])
def test_an_array_of_an_unknown_framework_is_marked_where_it_is(marked, kind):
    marker = marked(kind(VALUES))
    assert (marker.address, marker.dtype, marker.shape, marker.strides) == (
        VALUES.ctypes.data,
        "float32",
        (3, 3),
        (6, 2),
    )


def test_dlpack_is_asked_to_issue_no_work(marked):
    marked(array := ByDlpack(VALUES))
    assert array.streams == [-1]


def test_an_unsupported_element_is_named(marked):
    with pytest.raises(TypeError, match=r"'x'.*complex64"):
        marked(ByInterface(np.zeros(2, np.complex64)))


@dataclasses.dataclass
class Contacts:
    count: np.ndarray
    capacity: int = 8


class Slotted:
    __slots__ = ("force", "unset")


def simulator():
    slotted = Slotted()
    slotted.force = np.zeros(3)
    data = SimpleNamespace(
        qpos=VALUES, contacts=Contacts(np.zeros(1, np.int32)), bodies=[slotted], library=np, name="robot"
    )
    data.odd, data.itself = np.zeros(2, np.complex64), data
    return data


def test_an_object_registers_its_arrays_by_their_paths(annotate, fakes):
    data = simulator()
    assert annotate.register_buffer("r", data) is data
    assert fakes.story() == ["buffer r qpos", "buffer r contacts_count", "buffer r bodies_0_force"]
    assert fakes.markers()[0].address == VALUES.ctypes.data


def test_a_key_is_put_before_the_paths(annotate, fakes):
    annotate.register_buffer("r", {"d": simulator(), "gain": VALUES})
    assert [each.name for each in fakes.markers()] == [
        "d_qpos",
        "d_contacts_count",
        "d_bodies_0_force",
        "gain",
    ]


def test_a_value_without_arrays_is_refused(annotate):
    with pytest.raises(TypeError, match=r"'steps'.*int"):
        annotate.register_buffer("r", {"steps": 3})
