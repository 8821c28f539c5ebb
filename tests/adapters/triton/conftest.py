"""These tests run in the environment of requirements.txt, which has Triton's server and client."""

import contextlib
import importlib.metadata
import os
import shlex
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

# Or gRPC restarts its threads in each child that a test forks, where they can abort before the child's exec.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"

import tritonclient.grpc
from tritonclient.utils import InferenceServerException

START_LIMIT_S = 120
BACKEND_VARIABLE = "LEAPP_TRITON_ONNXRUNTIME_BACKEND"


def _is_ready(client):
    with contextlib.suppress(InferenceServerException):
        return client.is_server_ready()
    return False


@pytest.fixture(scope="session")
def onnxruntime_backend():
    """The folder of Triton's ONNX Runtime backend, which the packaged server lacks."""
    if not os.environ.get(BACKEND_VARIABLE):
        pytest.skip(f"{BACKEND_VARIABLE} does not name the folder of Triton's ONNX Runtime backend")
    folder = Path(os.environ[BACKEND_VARIABLE]).resolve()
    if not (folder / "libtriton_onnxruntime.so").is_file():
        pytest.fail(
            f"{BACKEND_VARIABLE} must name the folder that holds libtriton_onnxruntime.so, not {folder}"
        )
    return folder


@pytest.fixture(scope="session")
def adapter(build_dir, tmp_path_factory):
    """A copy of the ONNX Runtime adapter, which finds the stand-in driver in its own folder."""
    folder = tmp_path_factory.mktemp("adapter")
    for library in (build_dir / "lib").glob("libleapp_runtime.so*"):
        shutil.copy(library, folder)
    (folder / "libcuda.so.1").symlink_to(build_dir / "tests" / "stand_in" / "libcuda.so.1")
    return shutil.copy(build_dir / "lib" / "libleapp_onnxruntime.so", folder)


@pytest.fixture(scope="session")
def serve(build_dir, tmp_path_factory):
    """Its context serves a repository on loopback, over the stand-in driver, and gives a client."""
    # The server's own CUDA runtime refuses the stand-in, and a real driver would take the stand-in's place in
    # the adapter. An empty file makes the server find neither.
    no_driver = tmp_path_factory.mktemp("no_driver")
    (no_driver / "libcuda.so.1").touch()
    packages = importlib.metadata.distribution("nvidia-pytriton").locate_file("")
    home = packages / "pytriton" / "tritonserver"
    stub = home / "python_backend_stubs" / "{}.{}".format(*sys.version_info) / "triton_python_backend_stub"
    environment = os.environ | {
        "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]),
        "PYTHONPATH": str(build_dir / "lib" / "python"),
        "LD_LIBRARY_PATH": os.pathsep.join(filter(None, [str(no_driver), os.environ.get("LD_LIBRARY_PATH")])),
    }

    @contextlib.contextmanager
    def serving(repository, onnxruntime_backend=None):
        backends = repository.with_name("backends")
        shutil.copytree(home / "backends", backends)
        if onnxruntime_backend is not None:
            (backends / "onnxruntime").symlink_to(onnxruntime_backend)
        launcher = backends / "python" / stub.name
        drivers = shlex.quote(str(backends))
        (backends / "libcuda.so.1").symlink_to(build_dir / "tests" / "stand_in" / "libcuda.so.1")
        launcher.write_text(f'#!/bin/sh\nLD_LIBRARY_PATH={drivers} exec {shlex.quote(str(stub))} "$@"\n')
        launcher.chmod(0o755)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        command = [
            home / "bin" / "tritonserver",
            f"--model-repository={repository}",
            f"--backend-directory={backends}",
            "--model-control-mode=explicit",  # so that a model which cannot load fails only its own test
            "--backend-config=python,shm-default-byte-size=1048576",
            "--grpc-address=127.0.0.1",
            f"--grpc-port={port}",
            "--allow-http=false",
            "--allow-metrics=false",
            "--exit-timeout-secs=5",
            "--log-info=false",
        ]
        log = repository.with_name("server.log")
        with log.open("wb") as output:
            server = subprocess.Popen(command, env=environment, stdout=output, stderr=subprocess.STDOUT)
        try:
            direct = [("grpc.enable_http_proxy", 0), ("grpc.max_reconnect_backoff_ms", 200)]
            client = tritonclient.grpc.InferenceServerClient(f"127.0.0.1:{port}", channel_args=direct)
            deadline = time.monotonic() + START_LIMIT_S
            while not _is_ready(client):
                assert server.poll() is None and time.monotonic() < deadline, log.read_text(errors="replace")
                time.sleep(0.1)
            with client:
                yield client
        finally:
            server.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                server.wait(30)
            server.kill()

    return serving
