import re
from pathlib import Path

import pytest

pytest.register_assert_rewrite("trees")

from trees import Build, run  # noqa: E402


@pytest.fixture(scope="session")
def build(build_dir, stand_in_environment, stand_in_program):
    text = (build_dir / "CMakeCache.txt").read_text()
    cache = dict(re.findall(r"^([\w-]+):\w+=(.*)$", text, re.MULTILINE))
    return Build(
        build_dir, Path(cache["CMAKE_HOME_DIRECTORY"]), cache, stand_in_environment, stand_in_program
    )


@pytest.fixture(scope="session")
def moved(build, tmp_path_factory):
    """A tree that was installed outside the checkout, and then moved to a path with a space."""
    folder = tmp_path_factory.mktemp("installed")
    run(build.cmake, "--install", build.folder, "--prefix", folder / "here")
    return (folder / "here").rename(folder / "over there")
