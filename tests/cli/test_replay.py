import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

X = np.arange(8, dtype=np.float32) - 2.5
STEPS = np.stack([X, 2 * X, X + 1])


@pytest.fixture
def recurrent(use, tmp_path):
    """Gives the initial state of `h += x; y = 2 * h`, with X in x.npy."""
    use("recurrent")
    np.save(tmp_path / "x.npy", X)
    return load_file(tmp_path / "m_initial_values.safetensors")["step/h_in"]


@pytest.fixture
def replay(leapp, tmp_path):
    def run(*words, file="m.onnx", **options):
        report = leapp.json("replay", file, *words, "-o", "new/out", **options)
        return {port["name"]: np.load(tmp_path / port["path"]) for port in report["ports"]}

    return run


@pytest.mark.parametrize("file", ["t.leapp", "m.onnx"])
def test_steps_carry_state(recurrent, replay, tmp_path, file):
    values = replay("-i", "x=x.npy", "--steps", 3, file=file)
    assert sorted(path.name for path in (tmp_path / "new/out").iterdir()) == ["h.npy", "y.npy"]
    np.testing.assert_array_equal(values["h"], recurrent + X + X + X, strict=True)
    np.testing.assert_array_equal(values["y"], 2 * values["h"], strict=True)


@pytest.mark.parametrize("name", ["h", "h_in", "step/h", "step/h_in"])
def test_state_can_be_given(recurrent, replay, tmp_path, name):
    np.save(tmp_path / "h=1.npy", np.full(8, 100, np.float32))
    np.testing.assert_array_equal(replay("-i", "x=x.npy", "-i", f"{name}=h=1.npy")["h"], 100 + X)


def test_a_run_can_go_on_from_the_last(recurrent, replay):
    replay("-i", "x=x.npy")
    np.testing.assert_array_equal(replay("-i", "x=x.npy", "-i", "h=new/out/h.npy")["h"], recurrent + X + X)


def test_safetensors_name_their_inputs(recurrent, replay, tmp_path):
    save_file({"x": X, "h_in": 3 * X}, tmp_path / "lr=0.1.safetensors")
    np.testing.assert_array_equal(replay("-i", "lr=0.1.safetensors")["y"], 8 * X)
    save_file({"anything": X}, tmp_path / "one.safetensors")
    values = replay("-i", "x=one.safetensors", "-i", "m_initial_values.safetensors")
    np.testing.assert_array_equal(values["h"], recurrent + X)


def test_an_input_may_be_piped(recurrent, replay, tmp_path):
    values = replay("-i", "x=/dev/stdin", input=(tmp_path / "x.npy").read_bytes())
    np.testing.assert_array_equal(values["h"], recurrent + X)


@pytest.mark.parametrize(
    ("array", "version"),
    [(STEPS, 1), (np.asfortranarray(STEPS), 1), (STEPS.astype(">f4"), 1), (STEPS, 2), (STEPS, 3)],
    ids=["plain", "fortran", "big-endian", "format-2", "format-3"],
)
def test_a_leading_axis_gives_a_value_per_step(recurrent, replay, tmp_path, array, version):
    with (tmp_path / "steps.npy").open("wb") as file:
        np.lib.format.write_array(file, array, version=(version, 0))
    np.testing.assert_array_equal(replay("-i", "x=steps.npy")["h"], recurrent + X + 2 * X + (X + 1))


@pytest.mark.parametrize("file", ["t.leapp", "m.onnx"])
def test_a_case_gives_what_eager_gave(leapp, recurrent, replay, tmp_path, file):
    cases = load_file(tmp_path / "m.cases.safetensors")
    values = replay("--case", 3, file=file)
    np.testing.assert_array_equal(values["y"], cases["3/step/y"])
    np.testing.assert_array_equal(values["h"], cases["3/step/h_out"])
    assert "has 5 cases" in leapp("replay", file, "--case", 5, "-o", "out", code=2).stderr


def test_a_pruned_model_gives_the_kept_output_on_new_inputs(leapp, policy, replay, tmp_path):
    obs = np.array([np.nan, np.inf, -np.inf, 0, 1, -2, 0.1, 1e20], np.float32)
    np.save(tmp_path / "obs.npy", obs)
    np.save(tmp_path / "zeros.npy", np.zeros(8, np.float32))
    weights = replay("-i", "obs=zeros.npy")["action"]
    assert weights.any()
    leapp.pipeline(["prune", "t.leapp", "--keep", "action"], ["export-onnx", "-o", "actor.onnx"])
    values = replay("-i", "obs=obs.npy", file="actor.onnx")
    assert list(values) == ["action"]
    np.testing.assert_array_equal(values["action"], obs + weights)


@pytest.mark.parametrize(
    ("words", "parts"),
    [
        ("", ["'x' is missing", "float32[8]"]),
        ("-i x=double.npy", ["float32[8]", "float64[8]"]),
        ("-i x=short.npy", ["float32[8]", "float32[7]"]),
        ("-i x=x.npy -i z=x.npy", ["'z'", "'x' float32[8]"]),
        ("-i x=x.npy -i h=x.npy -i h_in=x.npy", ["'h' already has a value"]),
        ("-i x.npy", ["-i NAME=FILE.npy"]),
        ("-i x=absent.npy", ["'absent.npy'", "No such file"]),
        ("-i x=cut.npy", ["'cut.npy'"]),
        ("-i x=archive.npz", ["'archive.npz'"]),
    ],
)
def test_a_bad_input_is_explained_without_a_gpu(leapp, recurrent, no_gpu, tmp_path, words, parts):
    np.save(tmp_path / "double.npy", X.astype(np.float64))
    np.save(tmp_path / "short.npy", X[:7])
    np.savez(tmp_path / "archive.npz", x=X)
    (tmp_path / "cut.npy").write_bytes((tmp_path / "x.npy").read_bytes()[:-4])
    message = leapp("replay", "m.onnx", *words.split(), "-o", "out", code=2, env=no_gpu).stderr
    assert [part for part in parts if part not in message] == []
    assert not (tmp_path / "out").exists()
