"""What other processes do to an open manager: a fork, and a copy over its file."""

import os
import shutil
import signal
import threading

import numpy as np
import pytest

X = {"x": np.zeros(8, np.float32)}


@pytest.mark.parametrize("content", [b"", "recurrent_negated"])
def test_a_reset_outlasts_a_copy_over_the_model(leapp_cuda, recorded, tmp_path, content):
    path = shutil.copy(recorded("recurrent") / "m.onnx", tmp_path / "m.onnx")
    with leapp_cuda.InferenceManager(path) as manager:
        path.write_bytes(content and (recorded(content) / "m.onnx").read_bytes())
        manager.reset()
        assert manager.run_policy(X)["y"].tolist() == [2] * 8


def run_in_child(leapp_cuda, manager):
    code = 1
    try:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(10)
        with pytest.raises(leapp_cuda.BadInputError, match="before a fork"):
            manager.run_policy(X)
        manager.close()
        code = 0
    finally:
        os._exit(code)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_that_is_forked_during_a_call_can_close(leapp_cuda, open_scenario):
    manager, done = open_scenario("recurrent"), threading.Event()

    def keep_calling():
        while not done.is_set():
            manager.run_policy(X)

    caller = threading.Thread(target=keep_calling)
    caller.start()
    try:
        for _ in range(20):
            child = os.fork()
            if child == 0:
                run_in_child(leapp_cuda, manager)
            assert os.waitpid(child, 0)[1] == 0
    finally:
        done.set()
        caller.join()
    assert manager.run_policy(X)["y"].tolist() == [2] * 8
