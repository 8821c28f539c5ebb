import os
import pty
import shutil
import subprocess

import pytest


@pytest.fixture
def no_gpu():
    """What to add to the environment so that neither the stand-in nor a real GPU is found."""
    return {"LD_LIBRARY_PATH": "", "CUDA_VISIBLE_DEVICES": ""}


@pytest.fixture
def use(recorded, tmp_path):
    """Copies a scenario's trace, model and side files into this test's folder."""
    return lambda scenario: shutil.copytree(recorded(scenario), tmp_path, dirs_exist_ok=True)


@pytest.fixture
def policy(use):
    use("actor_critic")


@pytest.fixture
def listing(tmp_path):
    """Gives the names and contents of the files in this test's folder, hidden ones too."""
    return lambda: {path.name: path.is_file() and path.read_bytes() for path in tmp_path.iterdir()}


@pytest.fixture
def file_tool(build_dir, tmp_path):
    """Runs `leapp_file_tool` in this test's folder, and gives what it printed."""
    tool = build_dir / "tests" / "leapp_file_tool"
    return lambda *words: subprocess.check_output([tool, *map(str, words)], cwd=tmp_path)


class Terminal:
    def __init__(self):
        self.screen, self.device = pty.openpty()

    def shown(self):
        """All that was written since the last call. It arrives in pieces, so this reads up to a mark."""
        os.write(self.device, b"\0")
        text = b""
        while b"\0" not in text:
            text += os.read(self.screen, 65536)
        return text.replace(b"\0", b"")


@pytest.fixture
def terminal():
    made = Terminal()
    yield made
    os.close(made.screen)
    os.close(made.device)
