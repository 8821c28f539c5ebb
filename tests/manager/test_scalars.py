import numpy as np
import pytest

X = np.arange(1, 9, dtype=np.float32)


@pytest.mark.parametrize("dt", [0.25, np.float32(0.25), np.array(0.25), 1, True])
def test_a_scalar_input_takes_any_number(open_scenario, dt):
    with open_scenario("scalar_in_transfers") as model:
        assert model.run_policy({"x": X, "dt": dt})["y"].tolist() == (X + 2 * float(dt)).tolist()


@pytest.mark.parametrize(
    ("values", "complaint"),
    [({"seed": 0.5}, "cannot hold 0.5"), ({"seed": 2**63}, "cannot hold"), ({"x": 1.0}, "a single number")],
)
def test_a_number_that_does_not_fit_is_refused(leapp_cuda, open_scenario, values, complaint):
    with open_scenario("every_width") as model, pytest.raises(leapp_cuda.Error, match=complaint):
        model.run_policy({"x": X, "dt": 1.0, "seed": 1} | values)


def test_seeding_repeats_and_a_reset_restores_the_traced_stream(open_scenario):
    with open_scenario("draws") as model:

        def draw():
            return [model.run_policy({"x": X})["y"].tolist() for _ in range(2)]

        def draw_from(seed):
            model.seed(seed)
            model.seed(1, "rng_own")
            return draw()

        traced = draw()
        assert traced[0] != traced[1]
        assert traced != draw_from(7) == draw_from(7) != draw_from(-1)
        assert model.get_state()["rng"].tolist() == [-1, 24]
        model.reset()
        assert draw() == traced


@pytest.mark.parametrize(
    ("arguments", "complaint"), [((1, "other"), "choose from 'rng', 'rng_own'"), ((0.5,), "an integer")]
)
def test_a_bad_seed_is_refused(leapp_cuda, open_scenario, arguments, complaint):
    with open_scenario("draws") as model, pytest.raises(leapp_cuda.Error, match=complaint):
        model.seed(*arguments)
