"""Loops, branches and atomic operations of real frameworks, on inputs that tracing never saw."""

import pytest

from harness import FOLDER, PYTHON, require_modules
from stages import check_streamed

pytestmark = pytest.mark.slow


def export(leapp, name, *options):
    require_modules(name.partition("_")[0], *["equinox"] * (name == "jax_scan"))
    program = [PYTHON, FOLDER / "programs" / "looping.py", name]
    leapp.trace(program, *options)
    leapp("export-onnx", "t.leapp", "-o", "m.onnx")
    return program, leapp.json("inspect", "m.onnx")["regions"][0]


@pytest.mark.parametrize(
    ("name", "loops", "branches"),
    [
        ("warp_host", 1, 1),
        ("warp_graph", 1, 2),  # Warp makes a node for each side
        ("torch_marked", 1, 1),
        ("jax_while", 1, 1),  # the branch checks the limit on the trips
        ("jax_scan", 0, 0),
    ],
)
def test_it_follows_the_live_program_exactly(leapp, name, loops, branches):
    program, region = export(leapp, name)
    assert (region["totals"]["loops"], region["totals"]["branches"]) == (loops, branches)
    leapp("validate", "--exact", "m.onnx")
    (live,) = leapp.json("validate", "--exact", "m.onnx", "--", *program, 200, 7)["live"]["regions"]
    assert live["exact_calls"] == 200
    leapp("profile", "m.onnx", "--per-launch", "--iterations", 2)
    check_streamed(leapp)


def test_an_unrolled_loop_gives_the_same_bits_when_it_is_streamed(leapp):
    export(leapp, "torch_unrolled", "--calls", 2)
    check_streamed(leapp)


def test_an_order_dependent_program_stays_within_its_spread(leapp):
    program, region = export(leapp, "warp_contacts")
    ports = {port["name"]: port for port in region["ports"]}
    assert list(ports) == ["x", "y", "y_state"]
    assert ports["y"]["spread"]["size"] > 0
    leapp("validate", "m.onnx")
    assert leapp.json("validate", "m.onnx", "--", *program, 200, 7)["live"]["regions"][0]["calls"] == 200
