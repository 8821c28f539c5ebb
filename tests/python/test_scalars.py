"""Numbers as ports, and the markers that the package sends by itself for generators and Warp's kernels."""

import sys
import types

import numpy as np
import pytest


@pytest.mark.parametrize(
    ("value", "dtype"),
    [(0.5, "float64"), (3, "int64"), (True, "bool"), (np.float32(2), "float32"), (np.uint8(2), "uint8")],
)
def test_a_number_is_a_port_of_rank_zero(marked, value, dtype):
    marker = marked(value)
    assert (marker.dtype, marker.shape) == (dtype, ())


def test_a_number_is_no_output_and_must_fit(annotate):
    with pytest.raises(TypeError, match="does not fit in an int64"):
        annotate.input_tensors("r", {"x": 2**63})
    with pytest.raises(TypeError, match="of type float"):
        annotate.output_tensors("r", {"y": 0.5})


class Generator:
    __slots__ = ("offset",)

    def __init__(self, offset=0):
        self.offset = offset

    def initial_seed(self):
        return 7

    def get_offset(self):
        if self.offset is None:
            raise RuntimeError("CPU Generator does not use offset")
        return self.offset


def test_each_generator_that_a_call_advances_is_marked_under_its_name(annotate, fakes, monkeypatch):
    default, local, _unused, _on_cpu = Generator(), Generator(), Generator(), Generator(None)
    holder = types.SimpleNamespace(noise=Generator(), more=[Generator()])
    cuda = types.SimpleNamespace(is_initialized=lambda: True, default_generators=(default,))
    monkeypatch.setitem(
        sys.modules, "torch", types.SimpleNamespace(cuda=cuda, Generator=Generator, Tensor=Generator)
    )
    annotate.input_tensors("r", {})
    for generator in (default, local, holder.noise, holder.more[0]):
        generator.offset += 4
    annotate.output_tensors("r", {})
    marks = {each.name: (each.shape, each.taken) for each in fakes.markers() if each.kind == "generator"}
    assert marks == {name: ((2, 2), name == "rng") for name in ("rng", "rng_local", "rng_noise", "rng_other")}


def test_the_names_of_warps_arguments_are_sent_once_with_the_next_call(import_annotate, fakes, monkeypatch):
    class Kernel:
        adj = types.SimpleNamespace(args=[types.SimpleNamespace(label="dt")])

        def get_mangled_name(self):
            return "step_01234567"

    monkeypatch.setitem(sys.modules, "warp", types.SimpleNamespace(Kernel=Kernel))
    annotate = import_annotate(fakes.traced)
    assert Kernel().get_mangled_name() == "step_01234567"
    for _ in range(2):
        annotate.input_tensors("r", {})
        annotate.output_tensors("r", {})
    names = [each.name for each in fakes.markers() if each.kind == "argument_names"]
    assert names == ["step_01234567_cuda_kernel_forward"]
