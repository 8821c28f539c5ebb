"""Runs models through the C API on a reference's inputs, and saves what every call gave.

`leapp replay` saves only the last call's outputs. This writes FOLDER/NAME.npy with the calls along the first
axis, and FOLDER/failures.json with the message of each call that failed. FOLDER is followed-MODEL.
"""

import argparse
import ctypes
import json
from concurrent.futures import ThreadPoolExecutor
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path

import numpy as np

INPUT, OUTPUT, STATE = range(3)
FLOAT32 = 1


class Port(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("dtype", c_int32),
        ("rank", c_int32),
        ("shape", POINTER(c_int64)),
        ("size_bytes", c_uint64),
        ("pruned", c_int32),
    )

    def zeros(self, *leading):
        assert self.dtype == FLOAT32, self.name
        return np.zeros((*leading, *self.shape[: self.rank]), np.float32)


class Model:
    def __init__(self, library, path):
        self.library = library
        self.handle = c_void_p()
        self.call("model_open", path.encode(), 0, byref(self.handle))

    def call(self, function, *arguments):
        if self.library["leapp_" + function](*arguments) != 0:
            raise RuntimeError(self.library.leapp_last_error().decode())

    def ports(self, role):
        count = self.library.leapp_model_port_count(self.handle, role)
        ports = [self.library.leapp_model_port(self.handle, role, c_size_t(i)).contents for i in range(count)]
        return {port.name.decode(): port for port in ports}


class Session:
    def __init__(self, model, stream=None):
        self.model, self.stream, self.handle = model, stream, c_void_p()
        model.call("session_create", model.handle, byref(self.handle))

    def close(self):
        self.model.library.leapp_session_close(self.handle)

    def zero_state(self, name, mask):
        states = self.model.ports(STATE)
        value = states[name].zeros()
        index, size = c_size_t(list(states).index(name)), c_size_t(value.nbytes)
        arguments = self.handle, index, c_void_p(value.ctypes.data), size, self.stream
        self.model.call("session_get_state", *arguments)
        value[mask != 0] = 0
        self.model.call("session_set_state", *arguments)

    def follow(self, inputs, resets):
        """Gives the outputs, and the failures by call."""
        steps = len(next(iter(inputs.values())))
        ports = self.model.ports(OUTPUT)
        outputs = {name: port.zeros(steps) for name, port in ports.items() if not port.pruned}
        failures = {}
        for step in range(steps):
            for name, masks in resets.items():
                self.zero_state(name, masks[step])
            pointers = *self._pointers(INPUT, inputs, step), *self._pointers(OUTPUT, outputs, step)
            try:
                self.model.call("session_run", self.handle, *pointers, self.stream)
                self.model.call("session_wait", self.handle)
            except RuntimeError as error:
                failures[step] = str(error)
        return outputs, failures

    def _pointers(self, role, series, step):
        ports = self.model.ports(role)
        addresses = []
        for name, port in ports.items():
            value = None if port.pruned else series[name][step, ...]
            assert value is None or (value.nbytes == port.size_bytes and value.flags.c_contiguous), name
            addresses.append(None if value is None else value.ctypes.data)
        return (c_void_p * len(ports))(*addresses), c_size_t(len(ports))


def open_library(path):
    library = ctypes.CDLL(path)
    library.leapp_last_error.restype = c_char_p
    library.leapp_model_port_count.restype = c_size_t
    library.leapp_model_port.restype = POINTER(Port)
    return library


def new_stream():
    driver = ctypes.CDLL("libcuda.so.1")
    context, stream, non_blocking = c_void_p(), c_void_p(), 1
    assert driver.cuDevicePrimaryCtxRetain(byref(context), 0) == 0
    assert driver.cuCtxSetCurrent(context) == 0
    assert driver.cuStreamCreate(byref(stream), non_blocking) == 0
    return stream


def follow_with_sibling(model, inputs):
    """Two sessions run at once on different inputs. The first is then closed, and the second runs again."""
    first, second = Session(model, new_stream()), Session(model, new_stream())
    backwards = {name: values[::-1] for name, values in inputs.items()}
    with ThreadPoolExecutor(1) as pool:
        sibling = pool.submit(first.follow, backwards, {})
        results = {"beside": second.follow(inputs, {})}
    outputs, failures = sibling.result()
    results["sibling"] = {name: values[::-1] for name, values in outputs.items()}, failures
    first.close()
    return results | {"survivor": second.follow(inputs, {})}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library")
    parser.add_argument("reference", type=Path)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--sibling", action="store_true", help="write followed-{beside,sibling,survivor}")
    options = parser.parse_args()
    library = open_library(options.library)
    inputs, resets = (
        {path.stem: np.load(path) for path in (options.reference / role).glob("*.npy")}
        for role in ("inputs", "resets")
    )
    if options.sibling:
        results = follow_with_sibling(Model(library, options.models[0]), inputs)
    else:
        results = {path: Session(Model(library, path)).follow(inputs, resets) for path in options.models}
    for label, (outputs, failures) in results.items():
        folder = Path(f"followed-{label}")
        folder.mkdir()
        (folder / "failures.json").write_text(json.dumps(failures))
        for name, values in outputs.items():
            np.save(folder / f"{name}.npy", values)


if __name__ == "__main__":
    main()
