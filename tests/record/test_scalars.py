"""Arguments that change between calls follow a generator, a marked scalar, a counter or an exposed input."""

import numpy as np
import pytest

from support.reports import ports_of, warnings_of

X = np.arange(1, 9, dtype=np.float32)


@pytest.fixture
def export(leapp, trace):
    def run(scenario, *options, passes=()):
        report = trace(scenario, *options, calls=120)
        leapp("export-onnx", "t.leapp", "-o", "m.onnx", *passes)
        leapp("validate", "--exact", "m.onnx")
        return report

    return run


@pytest.fixture
def follows(leapp, stand_in_program):
    """Checks m.onnx against the live program, bit for bit, and gives the report's regions."""

    def run(scenario, calls=300, variant=5):
        words = ["--exact", "m.onnx", "--", stand_in_program, scenario, calls]
        regions = leapp.json("validate", *words, env={"SCENARIO_VARIANT": str(variant)})["live"]["regions"]
        assert {region["exact_calls"] for region in regions} == {calls}
        return regions

    return run


@pytest.fixture
def replay(leapp, tmp_path):
    def run(*words, name="x"):
        np.save(tmp_path / "x.npy", X)
        leapp("replay", "m.onnx", "-i", f"{name}=x.npy", "-o", "out", *words)
        return {path.stem: np.load(path) for path in (tmp_path / "out").iterdir()}

    return run


@pytest.mark.parametrize(
    "scenario", ["every_width", "scalar_in_transfers", "scalar_in_a_loop", "scalar_behind_a_guard"]
)
def test_a_marked_scalar_reaches_its_arguments(export, follows, scenario):
    assert "scalar" not in warnings_of(export(scenario, "--strict")).replace("scalars.cpp", "")
    follows(scenario)


@pytest.mark.parametrize("scenario", ["every_width", "scalar_in_a_loop", "scalar_behind_a_guard"])
def test_a_streamed_call_keeps_its_bindings(leapp, export, scenario):
    export(scenario)
    leapp("validate", "--exact", "m.onnx", env={"LEAPP_MOST_GRAPH_NODES": "0"})


def test_inspect_shows_every_binding(leapp, export):
    export("every_width")
    bindings = leapp.json("inspect", "m.onnx")["regions"][0]["bindings"]
    assert [(each["operation"], each["argument"], each["dtype"], each["value"]) for each in bindings] == [
        (0, 3, "float32", "dt"),
        (1, 3, "float64", "dt"),
        (1, 4, "int64", "seed"),
        (2, 3, "int32", "seed"),
        (3, 3, "float32", "seed"),
    ]
    assert "argument 4, at byte 24" in leapp("inspect", "m.onnx").text


def test_replay_takes_plain_numbers(leapp, export, replay):
    export("scalar_in_transfers")
    assert replay("-i", "dt=0.25")["y"].tolist() == (X + 0.5).tolist()
    for word, complaint in [("x=1", "float32[8]"), ("dx=1", "no input")]:
        assert complaint in leapp("replay", "m.onnx", "-i", word, "-o", "out", code=2).stderr


@pytest.mark.parametrize("value", ["0.5", "1e30"])
def test_replay_refuses_a_number_that_an_integer_cannot_hold(leapp, recorded, value):
    words = ["replay", recorded("every_width") / "m.onnx", "-i", f"seed={value}", "-o", "out"]
    assert "whole number" in leapp(*words, code=2).stderr


def test_a_scalar_that_reaches_no_argument_is_a_warning(trace):
    warnings = warnings_of(trace("unused_scalars"))
    assert "the scalar 'steady' never varied" in warnings
    assert "the scalar 'ignored' reaches no kernel unchanged" in warnings


@pytest.mark.parametrize("scenario", ["clamped_once", "counter_that_stumbles"])
def test_a_rule_must_hold_in_every_watched_call(trace, scenario):
    trace(scenario, calls=90)
    error = trace(scenario, calls=120, code=3)["error"]
    assert "a parameter changes between calls" in error["cause"]
    assert "--expose-scalars" in error["remedy"]


@pytest.mark.parametrize("scenario", ["clock_as_state", "clock_with_marked_step"])
def test_scalar_state_advances_and_follows_resets(export, follows, scenario):
    assert ports_of(export(scenario, "--strict"))["time"]["role"] == "state"
    (region,) = follows(scenario)
    assert {port["name"]: port for port in region["ports"]}["time"]["resets"] == 9


def test_scalar_state_that_follows_no_rule_is_refused(trace):
    assert "next value of the state 'gain'" in trace("state_by_another_rule", code=3)["error"]["cause"]


@pytest.mark.parametrize(
    ("scenario", "states"),
    [
        ("counters", {"add_noise_arg3": "int64", "add_numbers_arg4": "int64", "fill_value": "float64"}),
        ("double_clock", {"scale_arg3": "float64"}),
        ("float_clock", {"scale_arg3": "float32"}),
        ("substeps", {"scale_arg3": "float64"}),
        ("counter_in_a_struct", {"look_up_arg3_1": "int64"}),
    ],
)
def test_a_steady_argument_becomes_state(trace, export, follows, scenario, states):
    report = export(scenario)
    assert {
        name: port["dtype"] for name, port in ports_of(report).items() if port["role"] == "state"
    } == states
    assert all(f"exported as the state port '{name}'" in warnings_of(report) for name in states)
    follows(scenario, calls=3000)
    assert "undeclared state" in trace(scenario, "--strict", code=3)["error"]["cause"]


def test_a_counter_starts_at_the_first_case_whichever_calls_are_kept(export):
    assert "scale_arg3" in ports_of(export("double_clock", "--skip", 7, "--every", 5))


def test_other_arguments_are_exposed_on_request(trace, export, replay):
    assert "--expose-scalars" in trace("sine_of_a_clock", code=3)["error"]["remedy"]
    ports = ports_of(export("sine_of_a_clock", "--expose-scalars"))
    assert {name: port["dtype"] for name, port in ports.items() if not port["shape"]} == {
        "scale_arg3": "float32",
        "add_numbers_arg3": "float64",
    }
    assert replay("-i", "scale_arg3=3", "-i", "add_numbers_arg3=-0.5")["y"].tolist() == (9 * X - 0.5).tolist()


@pytest.mark.parametrize("passes", [(), ("--disable", "generators")])
@pytest.mark.parametrize("scenario", ["draws", "draws_in_a_loop", "draws_in_step", "regions_that_draw"])
def test_a_model_draws_what_the_program_draws(leapp, export, follows, scenario, passes):
    assert warnings_of(export(scenario, "--strict", passes=passes)) == ""
    follows(scenario, variant=0)
    follows(scenario, variant=5)
    values = [each["value"] for each in leapp.json("inspect", "m.onnx")["regions"][0]["bindings"]]
    assert ("a pointer to rng[0]" in values) == (not passes)


def test_seeding_between_calls_gets_a_warning(export, follows):
    assert "seeds the generator 'rng' between calls" in warnings_of(export("seeded_before_each_call"))
    follows("seeded_before_each_call", variant=5)


def test_generators_are_told_apart_by_their_seeds(export, replay):
    export("draws_in_step")
    state = replay("--steps", 3)
    assert (state["rng"].tolist(), state["rng_own"].tolist()) == ([0, 12], [5, 12])
    assert "'rng' and 'rng_own' had the same seed" in warnings_of(export("twin_generators"))


def test_draws_between_calls_are_not_the_models(export, replay):
    export("draws")
    state = replay("--steps", 10)
    assert (state["rng"].tolist(), state["rng_own"].tolist()) == ([0, 120], [99, 40])


def test_seeding_starts_the_default_generator_anew(export, replay):
    export("draws")
    traced, seeded = replay(), replay("--seed", 2**63)
    assert (seeded["rng"].tolist(), seeded["rng_own"].tolist()) == ([-(2**63), 12], [99, 4])
    assert (traced["y"] != seeded["y"]).any()


def test_regions_that_share_a_generator_skip_each_others_draws(export, replay):
    export("regions_that_draw")
    state = replay("--seed", 3, "--steps", 2, name="first/x")
    assert sorted(value.tolist() for name, value in state.items() if name.endswith("rng")) == [
        [3, 24],
        [3, 28],
    ]


def test_a_model_without_a_generator_cannot_be_seeded(leapp, recorded):
    words = ["replay", recorded("plain") / "m.onnx", "--case", 0, "--seed", 1, "-o", "out"]
    assert "no generator" in leapp(*words, code=2).stderr
