"""What the markers for loops and branches, and the wrappers of Warp's, tell the recorder."""

import sys
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest


def decisions(fakes):
    return [(each.kind, each.taken) for each in fakes.markers()]


def count_down(annotate, start):
    flag = np.array([start], np.int32)
    while annotate.loop(flag):
        flag -= 1
    return flag[0]


def test_a_loop_marks_each_test_under_the_name_of_its_line(annotate, fakes):
    assert count_down(annotate, 2) == 0
    assert decisions(fakes) == [("while", True), ("while", True), ("while", False)]
    assert {each.name for each in fakes.markers()} == {
        f"test_control.py:{count_down.__code__.co_firstlineno + 2}"
    }


def test_a_loop_can_run_until_its_flag_is_set(annotate, fakes):
    assert annotate.loop(np.array(False), until=True, name="solver")
    assert not annotate.loop(np.array(True), until=True, name="solver")
    assert decisions(fakes) == [("while", True), ("while", False)]


@pytest.mark.parametrize("value", [True, False])
def test_a_branch_is_closed_after_its_block(annotate, fakes, value):
    with annotate.branch(np.array([value]), name="reset") as taken:
        assert taken is value
        assert decisions(fakes) == [("if", value)]
    assert fakes.story() == ["if reset", "end_if"]


@pytest.mark.parametrize("flag", [np.zeros(1, np.float32), np.zeros(2, np.int32), True])
def test_a_flag_that_a_model_cannot_test_is_refused(annotate, flag):
    with pytest.raises(TypeError, match="'solver'"):
        annotate.loop(flag, name="solver")


def test_untraced_they_only_read_the_flag(import_annotate, fakes):
    annotate = import_annotate({})
    assert count_down(annotate, 3) == 0
    with annotate.branch(np.array([1])) as taken:
        assert taken
    assert fakes.markers() == []


class Flag:
    def __init__(self, value, capturing=False):
        self.value = value
        self.device = SimpleNamespace(is_cuda=True, stream=SimpleNamespace(is_capturing=capturing))


class Graph(SimpleNamespace):
    pass


@pytest.fixture
def warp(import_annotate, fakes, monkeypatch):
    """Behaves as Warp does outside a capture."""
    module = ModuleType("warp")

    def capture_while(condition, while_body, stream=None, **kwargs):
        while condition.value:
            while_body(**kwargs)

    def capture_if(condition, on_true=None, on_false=None, stream=None, **kwargs):
        body = on_true if condition.value else on_false
        if body is not None:
            body(**kwargs)

    vars(module).update(array=Flag, Graph=Graph, capture_while=capture_while, capture_if=capture_if)
    module.capture_launch = lambda graph, stream: graph.run()
    monkeypatch.setitem(sys.modules, "warp", module)
    import_annotate(fakes.traced)
    return module


def lower(flag):
    flag.value -= 1


def test_warps_loop_is_marked_with_a_function_or_a_graph_as_its_body(warp, fakes):
    first, second = Flag(2), Flag(1)
    warp.capture_while(first, while_body=lower, flag=first)
    warp.capture_while(second, Graph(run=lambda: lower(second)))
    assert [taken for _, taken in decisions(fakes)] == [True, True, False, True, False]
    assert len({each.name for each in fakes.markers()}) == 2


def test_a_loop_inside_itself_has_another_name(warp, fakes):
    def solve(depth):
        flag = Flag(1)
        warp.capture_while(flag, lambda: (depth and solve(depth - 1), lower(flag)))

    solve(1)
    outer, inner, inner_end, outer_end = (each.name for each in fakes.markers())
    assert outer == outer_end != inner == inner_end


@pytest.mark.parametrize(("value", "runs", "other_is_empty"), [(1, 1, True), (0, 0, False)])
def test_warps_branch_says_that_a_missing_side_is_empty(warp, fakes, value, runs, other_is_empty):
    ran = []
    warp.capture_if(Flag(value), on_true=lambda: ran.append(1))
    test, end = fakes.markers()
    assert (test.kind, test.taken, test.other_side_is_empty, end.kind) == (
        "if",
        bool(value),
        other_is_empty,
        "end_if",
    )
    assert len(ran) == runs


def test_nothing_is_marked_during_a_capture(warp, fakes):
    flag = Flag(1, capturing=True)
    warp.capture_if(flag, lambda: None)
    warp.capture_while(flag, lower, flag=flag)
    assert (flag.value, fakes.markers()) == (0, [])


def test_every_setting_applies_when_warp_is_imported_later(run_python, fakes, tmp_path):
    (tmp_path / "warp.py").write_text("class config: pass\ndef capture_while(): pass\n")
    code = (
        "import leapp_cuda, warp; print(warp.config.cuda_output, hasattr(warp.capture_while, '__wrapped__'))"
    )
    assert run_python(code, tmp_path, LEAPP_PORTABLE="1", **fakes.traced).stdout == "ptx True\n"
