"""Export relies on what a vendor's launches were seen to use, and on no more."""

import shutil

import pytest


@pytest.fixture
def operations(leapp, stand_in_program):
    """Gives the operations of the scenario's model. A module is a vendor's by the name of its program."""
    program = shutil.copy(stand_in_program, leapp.folder / "libcublas_user")

    def run(scenario, *options, export=()):
        leapp("trace", "-o", "t.leapp", *options, "--", program, scenario)
        leapp("export-onnx", "t.leapp", "-o", "m.onnx", *export)
        leapp("validate", "--exact", "m.onnx")
        leapp("validate", "m.onnx", "--against", "t.leapp")
        return leapp.json("inspect", "m.onnx")["regions"][0]["operations"]

    return run


def at_load(operations):
    return [operation["number"] for operation in operations if operation.get("at_load")]


def test_weights_that_are_prepared_in_a_workspace_are_folded(operations):
    assert at_load(operations("prepares_weights")) == [1]


def test_either_stage_can_do_without_the_assumption(operations):
    assert at_load(operations("prepares_weights", export=["--disable", "vendor"])) == []
    assert at_load(operations("prepares_weights", "--traced-inputs-only")) == []


def test_a_workspace_stays_whole_if_launches_reach_across_its_parts(operations):
    found = operations("reads_across_parts")
    assert at_load(found) == []
    assert found[0]["writes"] == found[1]["writes"]


def test_a_launch_that_was_never_seen_to_write_keeps_its_writes(operations):
    producer, clamp, reader = operations("rarely_writes_scratch")[:3]
    assert clamp["writes"] == producer["writes"]
    assert not set(reader["writes"]) & set(producer["writes"])


def test_a_fill_of_two_parts_joins_only_those(operations):
    assert at_load(operations("clears_two_parts")) == [0]


def test_products_that_share_a_lasting_workspace_overlap(operations):
    assert [each["after"] for each in operations("shares_a_workspace")[:6:2]] == [[], [], []]
    in_turn = operations("shares_a_workspace", export=["--disable", "vendor"])
    assert [each["after"] for each in in_turn[:6:2]] == [[], [1], [3]]


def test_a_workspace_stays_one_for_as_long_as_its_contents_are_used(operations):
    first, *readers = operations("reuses_its_workspace")[:3]
    assert all(set(first["writes"]) <= set(reader["reads"]) for reader in readers)
