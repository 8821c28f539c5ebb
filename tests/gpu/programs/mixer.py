"""What mixer.cu computes, in NumPy."""

import numpy as np

SHAPE = (256, 4)


def _look_up(x):
    return x.view(np.uint32)[::-1] % (1 << 18) * np.uint32(2654435761)


class Mixer:
    def __init__(self):
        self.h = np.ones(SHAPE, np.uint32)
        self._random = np.random.default_rng(7)

    def draw(self):
        return {name: self._random.integers(0, 2**31, SHAPE, np.int32) for name in "ab"}

    def step(self, inputs):
        y = _look_up(inputs["a"])
        self.h = self.h * 3 + _look_up(inputs["b"])
        return {"y": y.view(np.int32), "z": (inputs["a"].view(np.uint32) + y + self.h).view(np.int32)}
