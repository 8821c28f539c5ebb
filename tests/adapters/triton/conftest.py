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

import pytest
import tritonclient.grpc
from tritonclient.utils import InferenceServerException

START_LIMIT_S = 120


def _is_ready(client):
    with contextlib.suppress(InferenceServerException):
        return client.is_server_ready()
    return False


@pytest.fixture(scope="session")
def serve(build_dir):
    """Its context serves a repository on loopback, over the stand-in driver, and gives a client."""
    packages = importlib.metadata.distribution("nvidia-pytriton").locate_file("")
    home = packages / "pytriton" / "tritonserver"
    stub = home / "python_backend_stubs" / "{}.{}".format(*sys.version_info) / "triton_python_backend_stub"
    environment = os.environ | {
        "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]),
        "PYTHONPATH": str(build_dir / "lib" / "python"),
        "CUDA_VISIBLE_DEVICES": "",
    }

    @contextlib.contextmanager
    def serving(repository):
        backends = repository.with_name("backends")
        shutil.copytree(home / "backends", backends)
        # The server's own CUDA runtime refuses the stand-in, so only the models' processes get that.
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
