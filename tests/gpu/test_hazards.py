"""Programs that make a capture tool go wrong without a word. Each follows eager, or is refused for a cause.

The programs are in hazards/, and each says what its trap is.
"""

import os
import re
import shlex

import numpy as np
import pytest

from harness import require_modules, require_tool
from hazards.driver import STRAYING_STEP, Hazard, References, frameworks_of
from tensors import load_tensors
from test_profilers import find_nsys

# fmt: off
REPLAYED = [
    # Launches
    "mixed_parameters", "large_struct", "same_kernel_name", "per_thread_stream", "cooperative_launch",
    "cluster_launch", "large_shared_memory", "launch_attributes", "driver_launches", "idle_texture_code",
    # Copies and fills
    "copies_2d", "copies_3d", "copies_batched", "fills", "stack_upload", "pinned_temporary", "host_ports",
    # Pointers and memory
    "uploaded_pointers", "pointer_table", "end_pointer", "pointer_before_buffer", "address_as_data",
    "index_table", "module_variables", "async_allocations", "mapped_memory", "handmade_pool", "gather_rows",
    # Streams, threads and graphs
    "three_streams", "second_thread", "graph_captured", "graph_by_hand", "graph_children",
    "graph_exec_update", "graph_node_update", "graph_allocations", "graph_conditional",
    "capture_while_traced",
    # Views and state
    "strided_views", "overlapping_views", "aliased_ports", "simulator_slice", "held_values", "delay_ring",
    # Life around the region
    "episode_reset", "prefetch_thread", "endless_simulator", "autotuned_first_call", "forked_workers",
    # Frameworks
    "tensor_views", "shared_storage", "aliased_tensors", "moving_slice", "numpy_ports", "accumulator_reset",
    "warp_graph", "cupy_ports", "jax_ports",
]
# fmt: on

#: The outputs to prune each program to, one at a time.
PRUNED = {
    "silent_writes": ["clamped", "flagged"],
    "silent_clamp": ["y"],
    "partial_writes": ["y"],
    "recurrent_policy": ["action"],
}

POOLED = ["pooled_tensors", "torch_graph"]
UNDECLARED_STATE = [
    "accumulator_never_zeroed",
    "swapped_buffers",
    "rebound_state",
    "step_argument",
    "late_counter",
    "late_counter_in_struct",
]
SHARED_SCRATCH = ["gemm_workspace", "constant_per_call"]
#: The passes of export that must find something to do in each program.
OPTIMISED = {
    "folded_constants": {"fold"},
    "clock_in_kernel": set(),
    "repeated_launches": {"repeats"},
    "reused_scratch": {"rename", "copies", "plan"},
}
GUARDED = ["steady_branch", "nan_check", "steady_mask"]

CHANGING = r"a parameter changes between calls.*operation \d+"
DIFFERING = r"operations differ between calls.*call \d+"
UNCHECKED = "nothing to check against"
REFUSED = {
    "host_sum": r"host dependence.*operation \d+",
    "item_as_argument": r"host dependence.*operation \d+",
    "both_branches": DIFFERING,
    "varying_mask": DIFFERING,
    "clock_argument": CHANGING,
    "first_observation": r"one-off work carries an input.*operation \d+",
    "moving_slice_ignored": f"{DIFFERING}|{CHANGING}",
    "periodic_replan": DIFFERING,
    "unordered_streams": r"unordered.*operation \d+",
    "rewritten_buffer": r"undeclared input.*operation \d+",
    "runs_once": UNCHECKED,
    "never_closes": UNCHECKED,
    "equal_inputs": UNCHECKED,
}

REFUSED_OR_REPLAYED = {
    "managed_memory": "managed memory.*not modelled",
    "mapped_host_memory": "host memory.*not modelled",
    "texture_object": "texture.*not modelled",
    "function_pointer": "not modelled",
    "host_callback": "not modelled|host dependence",
}

FOLLOWED = [
    *REPLAYED,
    *PRUNED,
    *POOLED,
    *UNDECLARED_STATE,
    *SHARED_SCRATCH,
    *OPTIMISED,
    *GUARDED,
    "frozen_command",
    "long_warm_up",
]
BATCHES = {
    "native": [name for name in FOLLOWED if not frameworks_of(name)],
    "torch": [name for name in FOLLOWED if frameworks_of(name) == ["torch"]],
}


def each(names):
    marks = {name: [pytest.mark.slow] if frameworks_of(name) else [] for name in names}
    return pytest.mark.parametrize("name", [pytest.param(name, marks=marks[name]) for name in names])


@pytest.fixture(scope="session")
def references(tmp_path_factory):
    folder = tmp_path_factory.getbasetemp()
    shared = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder
    return References(shared / "references", list(BATCHES.values()))


@pytest.fixture
def hazard(leapp, references, name):
    return Hazard(leapp, references, name)


@pytest.mark.slow
@pytest.mark.parametrize("batch", BATCHES)
def test_programs_run_untraced(leapp, references, batch):
    """It comes first, so that the references are ready when the other tests need them."""
    require_modules(*{module for name in BATCHES[batch] for module in frameworks_of(name)})
    if batch == "native":
        leapp.find_wheel_libraries()
    for name in BATCHES[batch]:
        outputs = load_tensors(references.of(leapp, name) / "outputs")
        assert outputs and all(np.isfinite(values).all() for values in outputs.values()), name


@each(REPLAYED)
def test_replays(hazard):
    hazard.trace()
    hazard.check_follows_eager()


@each(PRUNED)
def test_replays_pruned(hazard):
    hazard.trace()
    hazard.check_follows_eager(keep=PRUNED[hazard.name])
    whole = hazard.region("m.onnx")["totals"]["launches"]
    assert all(hazard.region(f"{name}.onnx")["totals"]["launches"] < whole for name in PRUNED[hazard.name])


@each(POOLED)
def test_replays_with_the_allocator_kept(hazard):
    assert "pools were left on" in hazard.trace("--keep-allocator").output
    hazard.check_follows_eager()


@each(["torch_graph"])
def test_failed_capture_names_keep_allocator(hazard):
    outcome = hazard.trace(code=None)
    if outcome.code == 0:
        hazard.check_follows_eager()
    else:
        assert outcome.code == 5 and "--keep-allocator" in outcome.stderr, outcome.stderr


@each(UNDECLARED_STATE)
def test_undeclared_state_becomes_a_port(hazard):
    assert "warning: undeclared state" in hazard.trace().output
    hazard.check_follows_eager()
    assert [port["declared"] for port in hazard.region("m.onnx")["ports"] if port["role"] == "state"] == [
        False
    ]


@each(["accumulator_never_zeroed", "swapped_buffers"])
def test_strict_refuses_undeclared_state(hazard):
    hazard.check_refusal(hazard.trace("--strict", code=3), "undeclared state")


@each(SHARED_SCRATCH)
def test_two_sessions_and_one_is_closed(hazard):
    hazard.trace()
    hazard.export()
    hazard.check_inputs_are_unseen()
    hazard.follow("m.onnx", "--sibling")
    for session in ("beside", "sibling", "survivor"):
        hazard.check_followed(session)


@each(OPTIMISED)
def test_passes_keep_every_bit(hazard):
    hazard.trace()
    hazard.check_follows_eager()
    passes = hazard.leapp.json("export-onnx", "t.leapp", "-o", "m.onnx")["passes"]
    changed = {each["name"] for each in passes if each["changes"]}
    assert changed & {"rename", "copies", "repeats", "fold"} == OPTIMISED[hazard.name] - {"plan"}, passes
    assert changed >= OPTIMISED[hazard.name], passes
    region = hazard.region("m.onnx")
    assert hazard.region("t.leapp")["totals"]["launches"] - region["totals"]["launches"] == (
        "repeats" in changed
    )
    folded = [each["number"] for each in region["operations"] if each["at_load"]]
    assert folded == ([0, 1, 2] if "fold" in changed else [])


@each(GUARDED)
def test_guard_fails_the_call_that_strays(hazard):
    hazard.trace()
    hazard.export()
    hazard.check_inputs_are_unseen()
    # The calls after the failed one are right only if it overran nothing.
    hazard.follow("m.onnx")
    (message,) = hazard.check_followed("m.onnx", failing=[STRAYING_STEP])
    assert "guard" in message

    inputs = [f"--input={path.stem}={path}" for path in (hazard.reference / "inputs").iterdir()]
    assert "guard" in hazard.leapp("replay", "m.onnx", *inputs, "-o", "replayed", code=1).stderr
    assert not load_tensors(hazard.leapp.folder / "replayed")


@each(REFUSED)
def test_is_refused(hazard):
    hazard.check_refusal(hazard.trace(code=3), REFUSED[hazard.name])


@each(REFUSED_OR_REPLAYED)
def test_is_refused_or_replays(hazard):
    outcome = hazard.trace(code=None)
    if outcome.code == 0:
        hazard.check_follows_eager()
    else:
        hazard.check_refusal(outcome, REFUSED_OR_REPLAYED[hazard.name])


@pytest.mark.slow
@each(["spinning_kernel"])
def test_waiting_for_another_stream_is_refused(hazard):
    hazard.check_refusal(hazard.trace("--gpu-timeout", 3, code=3), "unordered")


@each(["second_gpu"])
def test_second_gpu_is_refused(hazard):
    gpus = hazard.leapp.run(require_tool("nvidia-smi"), "--list-gpus").stdout
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "0,1")
    if len(re.findall("^GPU", gpus, re.MULTILINE)) < 2 or "," not in visible:
        pytest.skip("there is only one GPU")
    hazard.check_refusal(hazard.trace(code=3), "second GPU.*not modelled")


@each(["long_warm_up"])
def test_skip_and_every(hazard):
    hazard.trace("--skip", 3, "--every", 4, "--calls", 3)
    hazard.check_follows_eager()
    cases = load_tensors(hazard.leapp.folder)
    assert [cases[key][0] for key in sorted(cases) if key.endswith("/call")] == [4, 8, 12]


@each(["frozen_command"])
def test_frozen_command_is_listed_when_traced_through_a_script(hazard):
    script = hazard.leapp.folder / "start.sh"
    script.write_text(f"echo starting\n{shlex.join(map(str, hazard.program))}\necho finished\n")
    outcome = hazard.leapp.trace(["sh", script])
    assert re.search("frozen.*'command'", outcome.output)
    assert any(re.search("frozen.*'command'", note["text"]) for note in hazard.region("t.leapp")["notes"])
    hazard.check_follows_eager()


@each(["cupti_taken", "torch_profiler"])
def test_profiler_within_the_program_is_named(hazard):
    # torch.profiler starts CUDA, and with it the recorder, before it asks for CUPTI. It may not get it.
    outcome = hazard.trace(code=None)
    if outcome.code == 0 and hazard.name == "torch_profiler":
        hazard.check_follows_eager()
    else:
        assert outcome.code == 4 and "torch.profiler" in outcome.stderr, outcome.stderr
        assert not (hazard.leapp.folder / "t.leapp").exists()


@pytest.mark.alone
@pytest.mark.parametrize("profiler", ["nsys", "ncu"])
@pytest.mark.parametrize("name", ["mixed_parameters"])
def test_profiler_that_holds_cupti_is_named(hazard, profiler):
    if profiler == "nsys":
        words = [find_nsys(), "profile", "--trace=cuda", "--sample=none", "--cpuctxsw=none"]
    else:
        words = [require_tool("ncu"), "--clock-control", "none", "--metrics", "gpu__time_duration.sum"]
    leapp = hazard.leapp
    # The profilers do not pass an exit code on.
    trace = shlex.join(map(str, [leapp.executable, "trace", "-o", "t.leapp", "--", *hazard.program]))
    leapp.run(*words, "sh", "-c", f"{trace} 2>trace.err; echo $? >trace.code", code=None)
    message = (leapp.folder / "trace.err").read_text()
    assert (leapp.folder / "trace.code").read_text() == "4\n", message
    assert profiler in message
    assert not (leapp.folder / "t.leapp").exists()
