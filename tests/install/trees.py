"""What must hold of every installed tree, however it got there."""

import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from support.tool import Tool

SYSTEM_LIBRARIES = {"libc", "libm", "libstdc++", "libgcc_s", "libdl", "libpthread", "librt"}


@dataclass
class Build:
    folder: Path
    source: Path
    cache: dict
    environment: dict
    program: Path

    @property
    def cmake(self):
        return self.cache["CMAKE_COMMAND"]

    @property
    def toolkit(self):
        return self.cache["CUDAToolkit_BIN_DIR"].removesuffix("/bin")


def run(*words, code=0, **options):
    """Gives what the command printed on both streams."""
    done = subprocess.run(
        list(map(str, words)),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
        **options,
    )
    assert done.returncode == code, done.stdout
    return done.stdout


def files_of(prefix):
    return [path for path in prefix.rglob("*") if path.is_file() and not path.is_symlink()]


def check_no_build_path(build, prefix, *other_paths):
    paths = {str(build.folder), str(build.source), *map(str, other_paths)}
    assert [
        (str(file), path)
        for file in files_of(prefix)
        for path in paths
        if f"{path}/".encode() in file.read_bytes()
    ] == []
    links = [link for link in prefix.rglob("*") if link.is_symlink()]
    assert [link for link in links if any(link.readlink().is_relative_to(path) for path in paths)] == []


def libraries_from_outside(prefix):
    lines = [
        line.split(" => ") for line in run("ldd", prefix / "bin" / "leapp").splitlines() if " => " in line
    ]
    return {name.strip().split(".")[0] for name, place in lines if not place.startswith(str(prefix))}


def check_notices(build, prefix):
    """Each library that the tree bundles or that was linked into it has the notice of its Debian package."""
    folder = prefix / "share/doc/leapp/notices"
    notices = {path.read_bytes() for path in files_of(folder)}
    if (prefix / "lib/libleapp_torch.so").exists():
        assert any(b"From PyTorch:" in notice for notice in notices)
    if not shutil.which("dpkg"):
        return
    compiled_in = [path for name, path in build.cache.items() if re.fullmatch(r"LEAPP_\w+_ARCHIVE", name)]
    compiled_in += [build.cache[f"{name}_DIR"] for name in ("CLI11", "nlohmann_json")]
    compiled_in += [
        f"{build.cache['LEAPP_FMT_INCLUDE']}/fmt",
        f"{build.cache['LEAPP_XXHASH_INCLUDE']}/xxhash.h",
    ]
    bundled = [f"*-linux-gnu/{path.name}" for path in prefix.glob("lib/leapp/*")]
    for line in run("dpkg", "--search", *compiled_in, *bundled).splitlines():
        notice = Path("/usr/share/doc", line.split(":")[0], "copyright")
        assert notice.read_bytes() in notices, line
        for name in re.findall(r"/usr/share/common-licenses/[\w.-]*\w", notice.read_text()):
            assert not Path(name).exists() or Path(name).read_bytes() in notices, name


def check_works(build, prefix, folder, command=None):
    """Traces, exports and validates with nothing but the tree's own files."""
    leapp = Tool(command or prefix / "bin" / "leapp", folder, build.environment)
    parts = {part["part"]: part for part in leapp.json("doctor")["parts"]}
    for name in ("recorder", "tap", "python-package", "runtime"):
        assert parts[name]["detail"].startswith(str(prefix))
    built = {path.name for path in (build.folder / "lib").glob("libleapp_*.so")}
    assert {path.name for path in (prefix / "lib").glob("libleapp_*.so")} >= built

    stages = [["trace", "--", build.program, "actor_critic"], ["prune", "--keep", "action"]]
    codes, log = leapp.pipeline(*stages, ["export-onnx", "-o", "m.onnx"])
    assert codes == [0, 0, 0], log
    leapp("validate", "m.onnx", "--exact")

    # A traced program gets the package, and nothing that could hide one of its own modules.
    script = "import os, leapp_cuda; print(leapp_cuda.__file__); print(*os.listdir(os.environ['PYTHONPATH']))"
    words = ["trace", "-o", "none.leapp", "--", sys.executable, "-B", "-c", script]
    traced = leapp(*words, code=None, env={"PYTHONPATH": ""})
    assert traced.text.splitlines() == [str(prefix / "lib/python/leapp_cuda/__init__.py"), "leapp_cuda"]
    if "libleapp_onnxruntime.so" in built:
        python = {"PATH": str(Path(sys.executable).parent)}
        leapp("validate", "m.onnx", "--exact", "--runtime", "onnxruntime", env=python)
    for script in ("bash-completion/completions/leapp", "zsh/site-functions/_leapp"):
        assert "export-onnx" in (prefix / "share" / script).read_text()
    assert (prefix / "share/leapp/schemas/validate_report.schema.json").is_file()
    check_notices(build, prefix)
