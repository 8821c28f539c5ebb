"""Programs without markers: which ports are inferred, and that the model follows eager on other inputs."""

import re
import shutil
import signal
import sys

import numpy as np
import pytest

X = np.random.default_rng(0).integers(1, 2000, (3, 8)).astype(np.float32)
TOTAL = X.sum(axis=0)

# For each scenario: its first kernel, its ports, and the outputs after the three steps of X.
FAITHFUL = {
    "simulation": ("accumulate", "in0 state0 out0", {"out0": TOTAL + 4}),
    "framework": ("add", "in0 state0 out0", {"out0": 2 * (TOTAL + 1)}),
    "prepared": ("scale", "in0 out0 out1", {"out0": 2 * X[-1], "out1": 2 * X[-1]}),
    "copied_in": ("scale", "in0 out0", {"out0": 2 * X[-1]}),
    "delayed_unmarked": ("add", "in0 state0 out0", {"out0": X[-1] + X[-2]}),
    "swapped_unmarked": ("add", "in0 state0", {"state0": TOTAL + 1}),
    "watched_and_reset": ("accumulate", "in0 state0 out0", {"out0": TOTAL + 1}),
    "rows": ("scale", "in0 out0", {"out0": 2 * X[-1]}),
}


def ports_of(report):
    return {port["name"]: port for region in report["regions"] for port in region["ports"]}


def notes_of(report):
    return "\n".join(note["text"] for region in report["regions"] for note in region["notes"])


def replayed(leapp, name="in0", x=X):
    """Exports t.leapp and runs it on the bytes of `x`."""
    leapp("export-onnx", "t.leapp", "-o", "m.onnx")
    leapp("validate", "m.onnx", "--exact")
    np.save(leapp.folder / "x.npy", x.view(np.uint8))
    leapp("replay", "m.onnx", "-i", f"{name}=x.npy", "-o", "out")
    return {path.stem: np.load(path).view(np.float32) for path in leapp.folder.glob("out/*.npy")}


@pytest.mark.parametrize("kind", ["nvtx:step", "profiler", "kernel"])
@pytest.mark.parametrize("scenario", FAITHFUL)
def test_the_ports_are_inferred_and_the_model_follows_eager(leapp, trace, scenario, kind):
    kernel, names, expected = FAITHFUL[scenario]
    report = trace(scenario, "--region", f"kernel:{kernel}" if kind == "kernel" else kind, "--wait")
    assert report["regions"][0]["name"] == {"nvtx:step": "step", "kernel": kernel}.get(kind, kind)
    ports = ports_of(report)
    assert sorted(ports) == sorted(names.split())
    for name, port in ports.items():
        assert (port["dtype"], port["shape"]) == ("uint8", [32])
        assert port["role"].startswith(name[:-1])
        assert re.search(
            rf"^{name} is .*(launch|load) of .*, at (unmarked|scenario)\.cpp:\d+$", notes_of(report), re.M
        )
    outputs = replayed(leapp)
    for name, value in expected.items():
        np.testing.assert_array_equal(outputs.get(name, outputs.get(f"{name}_out")), value)


@pytest.mark.parametrize("kind", ["nvtx:step", "kernel:accumulate"])
@pytest.mark.parametrize("options", [["--calls", 2], ["--skip", 2], ["--every", 2], ["--dry-run"]])
def test_other_choices_of_calls_give_the_same_ports(leapp, stand_in_program, kind, options):
    output = [] if "--dry-run" in options else ["-o", "t.leapp"]
    report = leapp.json(
        "trace", *output, "--region", kind, *options, "--", stand_in_program, "simulation", 10**9
    )
    assert sorted(ports_of(report)) == ["in0", "out0", "state0"]


def test_state_that_only_a_trial_shows_is_no_surprise(leapp, trace):
    report = trace("half_kept", "--region", "nvtx:step", "--strict")
    assert ports_of(report)["state0"]["shape"] == [64]
    np.testing.assert_array_equal(replayed(leapp)["out0"], 2 * TOTAL)


def test_state_that_only_a_trial_shows_can_be_named(trace):
    report = trace("half_kept", "--region", "nvtx:step", "--port", "state0=h:float32[16]")
    assert ports_of(report)["h"]["shape"] == [16]


def test_each_chosen_kernel_ends_the_call_of_another(leapp, trace):
    report = trace("simulation", "--region", "kernel:accumulate", "--region", "kernel:add")
    assert "overlaps" not in notes_of(report)
    inspected = leapp.json("inspect", "t.leapp")
    launched = [
        [each["kernel_name"] for each in region["operations"] if "kernel_name" in each]
        for region in inspected["regions"]
    ]
    assert launched == [["accumulate"], ["add"]]
    assert len(inspected["edges"]) == 1


def test_regions_that_overlap_get_a_warning(trace):
    report = trace("rows", "--region", "nvtx:step", "--region", "profiler")
    assert "it overlaps the region 'step'" in notes_of(report)


def test_every_form_of_range_is_a_call(leapp, trace):
    report = trace("every_form", "--region", "nvtx:é 步😀", "--calls", 8, "--wait")
    assert (report["regions"][0]["name"], report["regions"][0]["cases"]) == ("é 步😀", 8)
    np.testing.assert_array_equal(replayed(leapp)["out0"], 3 * X[-1])


def test_a_range_that_opens_before_cuda_starts_is_the_first_call(leapp, trace):
    report = trace("early_range", "--region", "nvtx:step", calls=4, env={"LEAPP_TEST_EARLY_RANGE": "1"})
    assert (report["regions"][0]["cases"], list(ports_of(report))) == (4, ["in0", "out0"])
    np.testing.assert_array_equal(replayed(leapp)["out0"], 2 * X[-1])


@pytest.mark.parametrize(("scenario", "inputs"), [("shared_result", [32, 64]), ("reused_result", [32])])
def test_a_result_is_an_input_too_only_if_some_of_it_is_kept(trace, scenario, inputs):
    ports = ports_of(trace(scenario, "--region", "nvtx:step")).values()
    assert sorted(port["shape"][0] for port in ports if port["role"] == "input") == inputs


@pytest.mark.parametrize(("scenario", "result"), [("with_workspace", 6 * X[-1]), ("simulation", TOTAL + 4)])
def test_vendor_kernels_need_no_analysis_and_their_workspace_is_no_port(
    leapp, stand_in_program, scenario, result
):
    # A module is a vendor's by the name of the file that loads it.
    program = shutil.copy(stand_in_program, leapp.folder / "libcublas_user")
    report = leapp.json("trace", "--region", "nvtx:step", "-o", "t.leapp", "--", program, scenario)
    assert {port["shape"][0] for port in ports_of(report).values()} == {32}
    assert ("workspace" in notes_of(report)) == (scenario == "with_workspace")
    np.testing.assert_array_equal(replayed(leapp)["out0"], result)


def test_several_ranges_are_several_regions(trace):
    report = trace("two_ranges", "--region", "nvtx:first", "--region", "nvtx:second")
    assert [(region["name"], region["cases"]) for region in report["regions"]] == [
        ("first", 5),
        ("second", 5),
    ]
    assert report["edges"] == [{"from": "first/out0", "to": "second/in0", "feedback": False}]


@pytest.mark.parametrize(
    ("scenario", "cause"),
    [
        ("host_round_trip", r"host dependence: .*a download of 32 B.*may make of it .*an upload of 32 B"),
        ("scalar_branch", r"host dependence: .*a download of 4 B.*unmarked\.cpp:\d+, a number that changes"),
        ("host_argument", r"a parameter changes between calls: .*(download|host read)"),
        ("queued_unmarked", r"reads another of the program's buffers in each call"),
        ("first_result_kept", r"one-off work carries an input into later calls"),
        ("empty_range", r"its calls do no GPU work"),
    ],
)
def test_what_a_model_could_not_follow_is_refused(trace, tmp_path, scenario, cause):
    error = trace(scenario, "--region", "nvtx:step", code=3)["error"]
    assert re.search(cause, error["cause"]), error["cause"]
    assert list(tmp_path.iterdir()) == []


def test_a_result_that_is_downloaded_early_is_an_output_with_a_warning(leapp, trace):
    notes = trace("early_result", "--region", "nvtx:step")["regions"][0]["notes"]
    assert any(note["warning"] and "steers" in note["text"] for note in notes)
    outputs = replayed(leapp)
    np.testing.assert_array_equal([outputs["out0"], outputs["out1"]], [2 * X[-1], 4 * X[-1]])


def test_a_number_that_never_changed_is_a_guard(leapp, trace):
    trace("steady_flag", "--region", "nvtx:step")
    np.testing.assert_array_equal(replayed(leapp)["out0"], np.minimum(2 * X[-1], 4))
    np.save(leapp.folder / "x.npy", (-X).view(np.uint8))
    assert "guard" in leapp("replay", "m.onnx", "-i", "in0=x.npy", "-o", "out", code=1).stderr


def test_rounding_is_allowed_for_once_a_port_has_a_type(trace):
    assert "--port" in trace("jitter_unmarked", "--region", "nvtx:step", code=3)["error"]["remedy"]
    report = trace("jitter_unmarked", "--region", "nvtx:step", "--port", "out0=y:float32[8]")
    assert report["regions"][0]["proof"] == "within_tolerance"


def test_a_range_that_runs_once_is_explained(trace):
    assert (
        "around one step" in trace("simulation", "--region", "profiler", calls=1, code=3)["error"]["remedy"]
    )


@pytest.mark.parametrize(
    "options", [[], ["--region", "nvtx:setp"], ["--region", "nvtx:step", "--region", "other"]]
)
def test_with_no_region_found_the_choices_are_listed(trace, options):
    remedy = trace("simulation", *options, code=3)["error"]["remedy"]
    assert [line.strip() for line in remedy.splitlines()[1:]] == [
        "--region nvtx:step  (8 ranges)",
        "--region profiler  (8 starts)",
        "--region kernel:accumulate  (8 launches)",
        "--region kernel:add  (8 launches)",
    ]


def test_a_listed_choice_is_quoted_for_the_shell(trace):
    assert "--region 'nvtx:é 步😀'  (16 ranges)" in trace("every_form", code=3)["error"]["remedy"]


def test_an_interrupted_program_lists_them_too(leapp, stand_in_program):
    script = '"$0" simulation; exec sleep 100'
    tracing = leapp.start("trace", "-o", "t.leapp", "--", "sh", "-c", script, stand_in_program)
    assert tracing.stdout.readline() == b"finished\n"
    tracing.send_signal(signal.SIGINT)
    assert "--region nvtx:step" in leapp.finish(tracing, code=130).stderr


def test_a_marked_region_can_be_chosen(trace):
    remedy = trace("state_of_two_regions", "--region", "absent", code=3)["error"]["remedy"]
    names = re.findall(r"--region (\w+)  \(8 marked calls\)", remedy)
    assert len(names) == 2
    assert [
        region["name"] for region in trace("state_of_two_regions", "--region", names[0])["regions"]
    ] == names[:1]


def test_markers_are_ignored_when_a_kernel_is_chosen(trace):
    assert sorted(ports_of(trace("plain", "--region", "kernel:scale"))) == ["in0", "out0"]


@pytest.mark.parametrize("regions", [["nvtx:"], [""], ["nvtx:add", "kernel:add"]])
def test_a_bad_choice_is_bad_usage(trace, regions):
    options = [word for region in regions for word in ("--region", region)]
    assert "cannot use --region" in trace("simulation", *options, code=2)["error"]["summary"]


def test_a_saved_journal_gives_the_same_trace(leapp, trace, tmp_path):
    trace("framework", "--region", "kernel:add", "--save-journal", "j")
    leapp("trace", "--from-journal", "j", "-o", "again.leapp")
    assert (tmp_path / "again.leapp").read_bytes() == (tmp_path / "t.leapp").read_bytes()


def test_python_starts_with_its_pools_off_and_its_own_sitecustomize(leapp, tmp_path):
    (tmp_path / "cupy.py").write_text(
        "class cuda:\n    set_allocator = lambda pool: print('allocator', pool)\n"
    )
    (tmp_path / "sitecustomize.py").write_text("own = True\n")
    code = "import cupy, os, sitecustomize as s; print(s.own, os.getenv('PYTORCH_NO_CUDA_MEMORY_CACHING'))"
    words = ["--region", "profiler", "-o", "t.leapp", "--", sys.executable, "-c", code]
    options = {"env": {"PYTHONPATH": str(tmp_path)}, "code": 3}
    assert leapp("trace", *words, **options).text == "allocator None\nTrue 1\n"
    assert leapp("trace", "--keep-allocator", *words, **options).text == "True None\n"
