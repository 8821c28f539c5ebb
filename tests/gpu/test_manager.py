"""InferenceManager gives exact results with each framework's arrays, streams and captures."""

import pytest

from harness import FOLDER, PYTHON, require_modules


@pytest.mark.slow
@pytest.mark.parametrize("framework", ["numpy", "torch", "warp", "cupy", "jax"])
def test_manager(leapp, framework):
    require_modules(framework, *["torch"] * (framework == "cupy"))
    leapp.export([leapp.compile(FOLDER / "programs" / "mixer.cu")], keep=["y", "z"])
    leapp.run(PYTHON, FOLDER / "programs" / "managed.py", "m.onnx", framework)
