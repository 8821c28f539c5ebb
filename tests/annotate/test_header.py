import pytest

from annotate.fakes import Fakes, Marker


@pytest.fixture
def fakes(build_dir, tmp_path):
    return Fakes(build_dir, tmp_path)


def test_every_marker_reaches_the_recorder(fakes):
    base = int(fakes.run(fakes.programs / "marked", **fakes.traced).stdout.split()[0])
    assert fakes.markers() == [
        Marker("buffer", "step", "table", base, "uint8", (4,)),
        Marker("begin", "failed"),
        Marker("drop", "failed"),
        Marker("begin", "step"),
        Marker("input", "step", "x", base + 4, "float32", (4, 3), (6, 2)),
        Marker("state", "step", "h", base + 24, "bfloat16", (4, 3)),
        Marker("label_begin", name="physics"),
        Marker("logging_begin"),
        Marker("logging_end"),
        Marker("label_end"),
        Marker("while", name="solver", taken=True),
        Marker("if", name="reset", taken=False),
        Marker("end_if"),
        Marker("while", name="solver", taken=False),
        Marker("update_state", "step", "h", base + 48, "bfloat16", (4, 3)),
        Marker("output", "step", "y", base + 72, "int64"),
        Marker("end", "step"),
    ]


def test_untraced_markers_do_nothing(fakes):
    process = fakes.run(fakes.programs / "marked", **fakes.traced | {"LEAPP_RECORDER": ""})
    assert process.stdout.endswith("finished\n")
    assert (process.stderr, fakes.markers()) == ("", [])


def test_a_missing_recorder_is_named_once(fakes):
    process = fakes.run(fakes.programs / "marked", LEAPP_RECORDER="/nowhere/recorder.so")
    assert process.stderr.count("/nowhere/recorder.so") == 1
    assert process.stdout.endswith("finished\n")


def test_output_survives_the_end_of_the_process(fakes):
    process = fakes.run(fakes.programs / "marked", FAKE_RECORDER_EXIT="1", **fakes.traced)
    assert process.stdout.strip().isdigit()


def test_guards_close_in_reverse(fakes):
    fakes.run(fakes.programs / "guarded", "nested", **fakes.traced)
    opened = ["begin outer", "begin inner", "label_begin physics", "logging_begin"]
    assert fakes.story() == [*opened, "logging_end", "label_end", "end inner", "end outer"]


def test_an_exception_drops_only_the_call_it_cuts_short(fakes):
    fakes.run(fakes.programs / "guarded", "thrown", **fakes.traced)
    cut_short = ["begin step", "label_begin physics", "label_end", "drop step"]
    assert fakes.story() == [*cut_short, "begin clean-up", "end clean-up", "begin step", "end step"]


def test_threads_lose_no_marker(fakes):
    fakes.run(fakes.programs / "guarded", "threads", **fakes.traced)
    for region in "01234567":
        assert [marker.kind for marker in fakes.markers() if marker.region == region] == ["begin", "end"] * 20


def test_the_profiler_is_switched_after_a_wait_and_a_flush(fakes):
    process = fakes.run(fakes.programs / "guarded", "profiled", fakes.driver, **fakes.profiled)
    expected = ["synchronise", "start", "push work", "pop", "work", "synchronise", "stop"]
    assert process.stdout.splitlines() == expected


def test_the_profiler_never_loads_the_driver(fakes):
    process = fakes.run(fakes.programs / "guarded", "profiled", LD_LIBRARY_PATH=str(fakes.programs))
    assert process.stdout == "work\n"
