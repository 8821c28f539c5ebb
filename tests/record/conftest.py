import pytest


@pytest.fixture
def trace(leapp, stand_in_program):
    """Traces a scenario to `t.leapp`, and gives the report."""

    def run(scenario, *options, calls=8, **keywords):
        return leapp.json(
            "trace", "-o", "t.leapp", *options, "--", stand_in_program, scenario, calls, **keywords
        )

    return run
