"""What no traced call shows in its results is replayed, refused or warned of, and never silently wrong."""

import re

import pytest

from harness import FOLDER, PYTHON, require_modules

pytestmark = pytest.mark.slow

CHANGING = r"a parameter changes between calls: bytes \d+ to \d+ of operation \d+.*latent\.py:\d+"
REFUSED = {
    "keeps_first_input": "one-off work carries an input",
    "gain_hidden_by_tolerance": CHANGING,
    "gain_of_a_vendors_kernel": CHANGING,
    "schedule_behind_an_embedding": r"a parameter changes between calls: bytes \d+ to \d+ of operation \d+",
    "argument_changes_at_call_20": CHANGING + ".* in call 21",
}


def program(name):
    require_modules("torch", *["cupy"] * name.startswith("generator"))
    return [PYTHON, FOLDER / "programs" / "latent.py", name]


def one_line(outcome):
    return " ".join(outcome.output.split())


@pytest.mark.parametrize(
    "name",
    [
        "state_made_by_first_call",
        "generator_made_by_first_call",
        "vendor_kernel_adds_zeros",
        "scaled_gradients",
    ],
)
def test_it_follows_eager_on_later_inputs(leapp, name):
    leapp.export(program(name), keep=["y"])
    leapp.run(*program(name), "m.onnx", name="follow")


@pytest.mark.parametrize("name", REFUSED)
def test_it_is_refused(leapp, name):
    assert re.search("cause: " + REFUSED[name], one_line(leapp.trace(program(name), code=3)))


@pytest.mark.parametrize("name", ["output_edited_on_the_host", "host_branches_on_an_output"])
def test_the_hosts_part_is_a_warning_and_strict_refuses(leapp, name):
    risk = r"the output 'y'.*latent\.py:\d+.*the model will not"
    assert re.search("warning: .*" + risk, one_line(leapp.trace(program(name))))
    assert re.search("cause: .*" + risk, one_line(leapp.trace(program(name), "--strict", code=3)))
