"""A PyTorch slice that moves keeps its first alignment while traced, and the program computes the same."""

import sys

import pytest

torch = pytest.importorskip("torch")


@pytest.fixture
def annotate(annotate, monkeypatch):
    monkeypatch.setattr(sys.modules["leapp_cuda._alignment"], "_DEVICE_TYPE", "cpu")
    return annotate


def batch(dtype=torch.float32):
    return torch.arange(6 * 45).reshape(6, 45).to(dtype)


def call(annotate, **inputs):
    """Gives what the call was handed."""
    given = annotate.input_tensors("r", inputs)
    annotate.output_tensors("r", {})
    return given


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int8])
@pytest.mark.parametrize(
    "slices",
    [list, lambda rows: rows[1:], lambda rows: rows.T[:6], lambda rows: rows[:, None].expand(6, 2, 45)],
    ids=["rows", "misaligned first", "columns", "expanded"],
)
def test_every_call_has_the_first_alignment(annotate, fakes, dtype, slices):
    rows = list(slices(batch(dtype)))
    for row in rows:
        obs = annotate.input_tensors("r", {"obs": row})
        assert obs.equal(row) and obs.stride() == row.stride()
        assert fakes.markers()[-1].address == obs.data_ptr()
        assert (obs.data_ptr() - rows[0].data_ptr()) % 16 == 0
        assert (obs is row) == ((row.data_ptr() - rows[0].data_ptr()) % 16 == 0)
        annotate.output_tensors("r", {})


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
def test_changes_are_written_back_and_later_ones_reach_the_original(annotate, mode):
    with mode():
        rows = batch()
        for row in rows:
            obs = annotate.input_tensors("r", {"obs": row})
            obs *= 2
            annotate.output_tensors("r", {"y": obs})
            obs += 1
    assert rows.equal(batch() * 2 + 1)


def test_a_dropped_call_is_written_back(annotate):
    rows = batch()
    for row in rows:
        annotate.input_tensors("r", {"obs": row}).neg_()
    annotate.output_tensors("r", {})
    assert rows.equal(-batch())


def test_nan_is_no_change(annotate):
    rows = batch().fill_(torch.nan)
    for row in rows:
        call(annotate, obs=row)
    assert rows.isnan().all()


def test_what_is_never_copied(annotate):
    rows, learned, fixed = batch(), batch().requires_grad_(), batch()[1]
    for step in range(3):
        inputs = {
            "a": rows[step, :3],
            "b": rows[step, 3:],
            "c": learned[step],
            "d": [batch()[step]],
            "e": fixed,
        }
        assert all(given is value for given, value in zip(call(annotate, **inputs), inputs.values()))


def test_no_copy_is_made_inside_a_call(annotate):
    for row in batch():
        annotate.state_tensors("r", {"h": torch.zeros(1)})
        assert call(annotate, obs=row) is row


def test_writing_the_original_is_an_error(annotate):
    rows = batch()
    call(annotate, obs=rows[0])
    annotate.input_tensors("r", {"obs": rows[1]})
    rows *= 2
    with pytest.raises(RuntimeError, match="'obs' is a moving slice"):
        annotate.output_tensors("r", {})


def test_writing_the_copy_of_what_a_later_port_views_is_an_error(annotate):
    rows = batch()
    call(annotate, obs=rows[0])
    annotate.input_tensors("r", {"obs": rows[1]}).zero_()
    annotate.input_tensors("r", {"all": rows})
    with pytest.raises(RuntimeError, match="'obs' is a moving slice"):
        annotate.output_tensors("r", {})


def test_a_program_beside_a_model_keeps_its_own_slices(import_annotate, fakes, monkeypatch):
    annotate = import_annotate(fakes.traced | {"LEAPP_TAP_CHANNEL": "channel"})
    monkeypatch.setattr(sys.modules["leapp_cuda._alignment"], "_DEVICE_TYPE", "cpu")
    assert all(call(annotate, obs=row) is row for row in batch())
