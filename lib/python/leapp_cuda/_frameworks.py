"""What running a model needs from each framework: its stream, its allocator, a quick look at arrays."""

from __future__ import annotations

import functools
import importlib
import struct
from collections.abc import Callable, Mapping
from operator import attrgetter, itemgetter
from typing import Any

from . import _driver, _exchange
from ._arrays import UnsupportedError, View, view_of
from ._errors import BadInputError
from ._runtime import Port
from ._warp_pool import WarpPool

#: Takes arrays by name. If they differ from its examples only in address and contents, it puts their
#: addresses into a run's pointers and gives True. If not, it gives False or raises anything.
Binder = Callable[[Mapping[str, Any]], bool]


class Framework:
    """One framework's arrays in one place: the model's GPU, or the host."""

    module_name: str
    class_name: str
    #: Whether later use of an array on the GPU follows `stream()`. If not, a call has to be waited for.
    has_streams = True
    #: The attributes that decide whether an array suits a port, and the one that is its address.
    signature: tuple[str, ...] = ()
    address: Callable[[Any], int]

    def __init__(self, device: int, on_gpu: bool) -> None:
        self.module: Any = importlib.import_module(self.module_name)
        self.device, self.on_gpu = device, on_gpu

    @staticmethod
    def device_of(array: Any) -> int | None:
        """The number of its GPU, or None on the host."""
        return None

    def stream(self) -> int:
        """The stream that the caller's work on its arrays is on."""
        return _driver.PER_THREAD_STREAM

    def dense(self, array: Any) -> Any:
        """The array itself if it is row-major, or else a copy that is, if the framework can make one."""
        return array

    def view(self, array: Any) -> View:
        return view_of(array)

    def is_writable(self, array: Any) -> bool:
        return True

    def empty(self, port: Port) -> Any:
        raise NotImplementedError

    def allocator(self, port: Port) -> Callable[[], Any]:
        """Makes an array for each call on the current stream, which is not being captured."""
        return functools.partial(self.empty, port)

    def binder(self, examples: Mapping[str, Any], slots: Mapping[str, int], pointers: Any) -> Binder | None:
        """`slots` has the place in `pointers` of each array that is used, in rising order."""
        if not self.signature:
            return None
        read, address, count = attrgetter("__class__", *self.signature), self.address, len(examples)
        expected = [(name, slot, read(examples[name])) for name, slot in slots.items()]

        def bind(given: Mapping[str, Any]) -> bool:
            for name, slot, signature in expected:
                array = given[name]
                if read(array) != signature:
                    return False
                pointers[slot] = address(array)
            return len(given) == count

        return bind


def numpy_dtype(name: str) -> Any:
    if name != "bfloat16":
        return name
    try:
        return importlib.import_module("ml_dtypes").bfloat16
    except ImportError as error:
        raise BadInputError(
            "leapp: NumPy has no bfloat16 of its own. Run `pip install ml_dtypes`, or pass PyTorch tensors."
        ) from error


class Numpy(Framework):
    module_name, class_name = "numpy", "ndarray"
    signature, address = ("dtype", "shape", "strides", "flags.writeable"), attrgetter("ctypes.data")

    def dense(self, array: Any) -> Any:
        native = None if array.dtype.isnative else array.dtype.newbyteorder("=")
        return self.module.asanyarray(array, native, order="C")

    def is_writable(self, array: Any) -> bool:
        return bool(array.flags.writeable)

    def empty(self, port: Port) -> Any:
        return self.module.empty(port.shape, numpy_dtype(port.dtype))


class Torch(Framework):
    module_name, class_name = "torch", "Tensor"

    def __init__(self, device: int, on_gpu: bool) -> None:
        super().__init__(device, on_gpu)
        self.address = self.module.Tensor.data_ptr
        self._place = self.module.device("cuda", device) if on_gpu else self.module.device("cpu")
        # The public function takes microseconds to build a Stream object.
        raw_stream = getattr(self.module._C, "_cuda_getCurrentRawStream", None)
        if on_gpu and raw_stream is not None:
            self.module.cuda.init()
            self.stream = functools.partial(raw_stream, device)  # type: ignore[method-assign]

    @staticmethod
    def device_of(array: Any) -> int | None:
        return int(array.get_device()) if array.is_cuda else None

    def stream(self) -> int:
        """A pinned tensor may be the target of a copy that is still on the current stream."""
        cuda = self.module.cuda
        in_use = self.on_gpu or cuda.is_initialized()
        return int(cuda.current_stream(self.device).cuda_stream) if in_use else super().stream()

    def dense(self, array: Any) -> Any:
        is_plain = array.layout == self.module.strided and not array.is_nested
        return array.resolve_neg().contiguous() if is_plain else array

    def empty(self, port: Port) -> Any:
        return self.allocator(port)()

    def allocator(self, port: Port) -> Callable[[], Any]:
        dtype = getattr(self.module, port.dtype)
        return functools.partial(self.module.empty, port.shape, dtype=dtype, device=self._place)

    def binder(self, examples: Mapping[str, Any], slots: Mapping[str, int], pointers: Any) -> Binder | None:
        """torch.compile's own check, in one native call. It also notices a change of inference mode."""
        tensors = [examples[name] for name in slots]
        try:
            are_alike = self.module._C._dynamo.guards.TensorGuards(
                *tensors,
                dynamic_dims_sizes=[list(tensor.shape) for tensor in tensors],
                dynamic_dims_strides=[list(tensor.stride()) for tensor in tensors],
            ).check
        except (AttributeError, TypeError):  # it is private, so another release may lack it
            return None
        address, count = self.address, len(examples)
        pack = struct.Struct(
            "".join("P" if i in slots.values() else "8x" for i in range(len(pointers)))
        ).pack_into
        pick = itemgetter(*slots) if len(slots) > 1 else lambda given: [given[name] for name in slots]

        def bind(given: Mapping[str, Any]) -> bool:
            tensors = pick(given)
            if len(given) != count or not are_alike(*tensors):
                return False
            pack(pointers, 0, *map(address, tensors))
            return True

        return bind


class Cupy(Framework):
    module_name, class_name = "cupy", "ndarray"
    signature, address = ("dtype", "shape", "strides", "data.device_id"), attrgetter("data.ptr")

    @staticmethod
    def device_of(array: Any) -> int | None:
        return int(array.data.device_id)

    def stream(self) -> int:
        return int(self.module.cuda.get_current_stream(self.device).ptr)

    def dense(self, array: Any) -> Any:
        with array.device:
            return array if array.flags.c_contiguous else array.copy(order="C")

    def empty(self, port: Port) -> Any:
        with self.module.cuda.Device(self.device):
            return self.module.empty(port.shape, numpy_dtype(port.dtype))


class Warp(Framework):
    module_name, class_name = "warp", "array"
    signature, address = ("dtype", "shape", "strides", "device"), attrgetter("ptr")
    _MAX_RANK = 4

    def __init__(self, device: int, on_gpu: bool) -> None:
        super().__init__(device, on_gpu)
        self._place = self.module.get_device(f"cuda:{device}" if on_gpu else "cpu")

    @staticmethod
    def device_of(array: Any) -> int | None:
        if array.device is None:
            raise UnsupportedError("it is an annotation; pass an array with values")
        return int(array.device.ordinal) if array.device.is_cuda else None

    def stream(self) -> int:
        """The legacy stream follows all of Warp's own, one of which may be filling a pinned array."""
        return (self._place.stream.cuda_stream or 0) if self.on_gpu else _driver.LEGACY_STREAM

    def dense(self, array: Any) -> Any:
        return array.contiguous()

    def empty(self, port: Port) -> Any:
        shape, inner = port.shape[: self._MAX_RANK] or (1,), port.shape[self._MAX_RANK :]
        dtype, types = getattr(self.module, port.dtype), self.module.types
        if len(inner) > 2:
            raise BadInputError(f"leapp: {port.name!r} has more dimensions than a Warp array can. Use `out`.")
        if inner:
            dtype = types.vector(*inner, dtype) if len(inner) == 1 else types.matrix(inner, dtype)
        return self.module.empty(shape, dtype=dtype, device=self._place)

    def allocator(self, port: Port) -> Callable[[], Any]:
        return WarpPool(functools.partial(self.empty, port)).take


class Jax(Framework):
    module_name, class_name = "jax", "Array"
    has_streams = False
    signature = ("aval", "format")
    _BATCH, _MAX_BATCH_BYTES = 16, 16 << 20

    @staticmethod
    def address(array: Any) -> int:
        return int(array.block_until_ready().unsafe_buffer_pointer())

    @staticmethod
    def device_of(array: Any) -> int | None:
        view_of(array)  # which refuses tracers, and arrays on several devices
        (device,) = array.devices()
        return None if device.platform == "cpu" else int(device.local_hardware_id)

    def is_writable(self, array: Any) -> bool:
        return False

    def empty(self, port: Port) -> Any:
        return self._maker(port, 1)()[0]

    def allocator(self, port: Port) -> Callable[[], Any]:
        """JAX allocates only by running a program, which costs less for each array if it makes several."""
        make = self._maker(port, self._BATCH if port.size_bytes * self._BATCH <= self._MAX_BATCH_BYTES else 1)
        made: list[Any] = []

        def take() -> Any:
            if not made:
                made.extend(make())
            return made.pop()

        return take

    def _maker(self, port: Port, count: int) -> Any:
        return _jax_maker(self.module, port.shape, port.dtype, self.device if self.on_gpu else None, count)

    def binder(self, examples: Mapping[str, Any], slots: Mapping[str, int], pointers: Any) -> Binder | None:
        shows_layouts = all(hasattr(examples[name], "format") for name in slots)
        return super().binder(examples, slots, pointers) if shows_layouts else None


@functools.lru_cache(maxsize=256)
def _jax_maker(jax: Any, shape: tuple[int, ...], dtype: str, device: int | None, count: int) -> Any:
    if jax.dtypes.canonicalize_dtype(dtype) != jax.numpy.dtype(dtype):
        raise BadInputError(f"leapp: JAX has {dtype} turned off. Set jax_enable_x64, or pass other arrays.")
    places = jax.local_devices(backend="cpu" if device is None else "cuda")
    place = next(place for place in places if device in (None, place.local_hardware_id))
    sharding = jax.sharding.SingleDeviceSharding(place)
    return (
        jax.jit(lambda: [jax.numpy.empty(shape, dtype) for _ in range(count)], out_shardings=sharding)
        .lower()
        .compile()
    )


class Other(Framework):
    """Any other producer of DLPack or the CUDA array interface. Its arrays are `_exchange.Borrowed`."""

    module_name = "numpy"
    has_streams = False

    @staticmethod
    def address(array: Any) -> int:
        return int(array.address if isinstance(array, _exchange.DeviceArray) else array.ctypes.data)

    def stream(self) -> int:
        return _driver.LEGACY_STREAM

    def view(self, array: _exchange.Borrowed) -> View:
        return array.view

    def is_writable(self, array: _exchange.Borrowed) -> bool:
        return array.writable

    def empty(self, port: Port) -> Any:
        return (
            _exchange.DeviceArray(port, self.device) if self.on_gpu else Numpy(self.device, False).empty(port)
        )
