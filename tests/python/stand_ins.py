"""The few members of each framework that the markers read, over NumPy, for machines without the framework."""

from types import SimpleNamespace

import numpy as np


class _Tensor:
    layout, is_nested, is_cuda, requires_grad = "torch.strided", False, False, False

    def __init__(self, values, dtype=None, device="cuda", negated=False):
        self._values, self._negated = values, negated
        self.dtype = f"torch.{dtype or values.dtype}"
        self.shape = values.shape
        self.device = SimpleNamespace(type=device)

    def is_conj(self):
        return False

    def is_neg(self):
        return self._negated

    def numel(self):
        return self._values.size

    def data_ptr(self):
        return self._values.ctypes.data

    def stride(self):
        return tuple(stride // self._values.itemsize for stride in self._values.strides)


class _WarpArray:
    def __init__(self, values, inner=0):
        rank = values.ndim - inner
        scalar = type(values.dtype.name, (), {})
        composite = SimpleNamespace(_wp_scalar_type_=scalar, _shape_=values.shape[rank:])
        self.dtype = composite if inner else scalar
        self.ptr = values.ctypes.data if values.size else None
        self.shape, self.strides = values.shape[:rank], values.strides[:rank]


class _CupyArray:
    def __init__(self, values):
        self.data = SimpleNamespace(ptr=values.ctypes.data)
        self.dtype, self.shape, self.strides = values.dtype, values.shape, values.strides


class _JaxArray:
    def __init__(self, values, devices=1):
        self._values, self._devices, self._ready = values, devices, False
        self.dtype, self.shape = values.dtype, values.shape
        order = np.argsort(values.strides, kind="stable")[::-1].tolist()
        self.format = SimpleNamespace(layout=SimpleNamespace(major_to_minor=order))

    def devices(self):
        return set(range(self._devices))

    def block_until_ready(self):
        self._ready = True

    def unsafe_buffer_pointer(self):
        assert self._ready
        return self._values.ctypes.data


MODULES = {
    "torch": SimpleNamespace(Tensor=_Tensor),
    "warp": SimpleNamespace(array=_WarpArray),
    "cupy": SimpleNamespace(ndarray=_CupyArray),
    "jax": SimpleNamespace(Array=_JaxArray),
}
