"""`trace` compiles copies of kernels for their constants, and export uses those that passed the trial."""

import pytest


@pytest.fixture
def specialise(trace, leapp, build_dir):
    """Gives the note on the copies, and the number of modules in the model."""

    def run(copies, *options, scenario="scales", export=()):
        environment = {
            "LEAPP_TEST_IMAGES": str(build_dir / "tests" / "record" / "plain.fatbin"),
            "LEAPP_STAND_IN_COPIES": copies,
        }
        (region,) = trace(scenario, *options, env=environment)["regions"]
        leapp("export-onnx", "t.leapp", "-o", "m.onnx", *export)
        leapp("validate", "--exact", "m.onnx")
        notes = [note["text"] for note in region["notes"] if "specialised" in note["text"]]
        return "".join(notes), len(leapp.json("inspect", "m.onnx")["modules"])

    return run


def test_launches_with_the_same_integers_share_a_copy(specialise, leapp):
    note, modules = specialise("fast")
    assert "2 are kept" in note
    assert modules == 2
    leapp("validate", "--exact", "m.onnx", env={"LEAPP_STAND_IN_ARCHITECTURE": "80"})


@pytest.mark.parametrize(("copies", "words"), [("wrong", "2 gave other bits"), ("slow", "2 were slower")])
def test_a_copy_that_fails_its_trial_is_dropped(specialise, copies, words):
    note, modules = specialise(copies)
    assert "0 are kept" in note and words in note
    assert modules == 1


def test_either_stage_can_leave_the_copies_out(specialise):
    assert specialise("fast", "--no-specialise") == ("", 1)
    assert specialise("fast", export=["--disable", "specialise"])[1] == 1


def test_a_kernel_that_uses_a_variable_gets_no_copy(specialise):
    assert specialise("fast", scenario="from_data") == ("", 1)


def test_export_gives_the_same_model_again(specialise, leapp, tmp_path):
    specialise("fast")
    first = (tmp_path / "m.onnx").read_bytes()
    leapp("export-onnx", "t.leapp", "-o", "m.onnx")
    assert (tmp_path / "m.onnx").read_bytes() == first
