"""The manual's commands run as they are written, on an installed tree and the stand-in driver."""

import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from trees import run

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("*/README.md")])

# What the pages call a user's program, and the scenario that stands in for it.
PROGRAMS = {
    "policy.py": "actor_critic",
    "unmarked.py": "rows",
    "fabric.py": "from_data",
    "walk.py": "contacts",
    "samples/humanoid.py": "contacts",
    "samples/diffusion_policy.py": "actor_critic",
}

# Commands that build, install or need a real GPU, and what runs them instead.
ELSEWHERE = {
    r"scripts/(test|lint)\.sh|\.ci/run": ".ci/run",
    r"scripts/demo\.sh": "tests/install/test_roots.py",
    r"scripts/gpu-test\.sh": "tests/gpu/CMakeLists.txt",
    r"scripts/aarch64\.sh": ".ci/run",
    r"scripts/wheel\.sh": "scripts/wheel.sh",  # it ends by trying the wheel
    r"scripts/benchmark\.sh": "tests/benchmark",
    r"python benchmarks/scale/": "tests/cli/test_scale.py",
    r"pip install ": "tests/install/test_pip.py",
    r"cmake --install ": "tests/install/test_tree.py",
    r"cpack ": "tests/install/test_packages.py",
    r"c\+\+ .*-lleapp_torch": "tests/pytorch/test_cpp.py",
    r".*\b(nbody|force\.npy)\b|PATH=.*/samples:": "tests/gpu/test_samples.py",
    r"leapp .* -- python export\.py": "tests/cli/test_nvidia_scripts.py",
    r".* controller\.py|leapp validate controller\.yaml": "tests/gpu/test_pipeline.py",
}


def blocks_of(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands_of(page):
    joined = re.sub(r"\\\n|(?<=\|)\n", " ", "".join(blocks_of(page, "sh")))
    return [line for line in joined.splitlines() if not any(re.match(known, line) for known in ELSEWHERE)]


def write_script(path, text):
    path.write_text(f"#!/bin/bash\n{text}\n")
    path.chmod(0o755)


@pytest.fixture
def environment(build, moved, tmp_path_factory):
    tools = tmp_path_factory.mktemp("tools")
    cases = "".join(f"{name}) exec '{build.program}' {scenario} 8;; " for name, scenario in PROGRAMS.items())
    write_script(tools / "python", f"case $1 in {cases}*) exit 127;; esac")
    for profiler in ("nsys", "ncu"):
        write_script(tools / profiler, 'while [[ $1 != leapp ]]; do shift || exit; done; exec "$@"')
    folders = [tools, moved / "bin", Path(sys.executable).parent, os.environ["PATH"]]
    return build.environment | {
        "PATH": ":".join(map(str, folders)),
        "PREFIX": str(moved),
        "LEAPP_TEST_IMAGES": str(build.folder / "tests/record/kernels.ptx"),
    }


@pytest.mark.parametrize("page", [*filter(commands_of, PAGES)], ids=lambda page: str(page.relative_to(ROOT)))
def test_commands(page, environment, moved, recorded, tmp_path):
    commands = commands_of(page)
    needs_adapter = re.search("onnxruntime|--triton", "".join(commands))
    if needs_adapter and not (moved / "lib/libleapp_onnxruntime.so").exists():
        pytest.skip("the ONNX Runtime adapter was not built")
    files = {
        "t.leapp": "policy.leapp",
        "m.onnx": "policy.onnx",
        "m.cases.safetensors": "policy.cases.safetensors",
    }
    for source, name in files.items():
        shutil.copy(recorded("actor_critic") / source, tmp_path / name)
    np.save(tmp_path / "obs.npy", np.ones(8, np.float32))
    (tmp_path / "run.c").write_text("".join(blocks_of(page, "c")[:1]))
    for command in commands:
        run("bash", "-o", "pipefail", "-c", command, cwd=tmp_path, env=environment)


def test_what_runs_the_other_commands_exists():
    assert [path for path in ELSEWHERE.values() if not (ROOT / path).exists()] == []


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
