"""A C++ program runs .pt2 files with no Python."""

import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest
import torch
from accumulator import COUNT, Wrapped, assert_exact, eager, eager_wrapped, new_inputs

# Inductor would spend minutes probing the CPU and optimising code that does no arithmetic.
QUICK_BUILD = {
    "cpp.vec_isa_ok": False,
    "aot_inductor.precompile_headers": False,
    "aot_inductor.compile_wrapper_opt_level": "O0",
}
SOURCE = Path(__file__).with_name("run_pt2.cpp")


@pytest.fixture(scope="module")
def program(tree, tmp_path_factory):
    folder, root, lib = tmp_path_factory.mktemp("cpp"), Path(torch.__file__).parent, SOURCE.parents[2] / "lib"
    headers = [root / "include", root / "include/torch/csrc/api/include"]
    if (tree / "include").is_dir():
        headers.append(tree / "include")
    else:
        headers += [lib / part / "include" for part in ("adapters/torch", "runtime", "annotate")]
    compiler = [*filter(None, [shutil.which("ccache")]), "g++", "-std=c++17"]
    subprocess.run([*compiler, *(f"-I{path}" for path in headers), "-c", SOURCE], cwd=folder, check=True)
    folders = [word for path in (tree / "lib", root / "lib") for word in (f"-L{path}", f"-Wl,-rpath,{path}")]
    libraries = ["-Wl,--no-as-needed", "-ltorch", "-ltorch_cpu", "-lc10", "-lleapp_torch"]
    # PyTorch's libraries find theirs when they are loaded; the linker would take the stand-in's.
    linker = ["g++", "-Wl,--allow-shlib-undefined"]
    subprocess.run([*linker, "run_pt2.o", "-o", "run_pt2", *folders, *libraries], cwd=folder, check=True)
    assert b"python" not in b" ".join(
        line.split()[0] for line in subprocess.check_output(["ldd", folder / "run_pt2"]).splitlines()
    )
    return folder / "run_pt2"


def assert_printed(printed, gains, reference):
    *calls, loaded = printed.splitlines()
    assert len(calls) == 3 * len(gains)
    for index, line in enumerate(calls):
        x, h, *results = torch.tensor(list(map(float.fromhex, line.split()))).split(COUNT)
        assert_exact(results, reference(x, h, gains[index // 3]))
    assert 1 <= int(loaded) <= len(gains)  # a bundle at the address of an earlier one replaces it


def test_nativert(program, load, device, run, tmp_path):
    for gain in (2, -2):
        exported = torch.export.export(Wrapped(load(device, gain)), new_inputs(device))
        torch.export.save(exported, tmp_path / f"{gain}.pt2")
    assert_printed(run(program, "nativert", device, "2.pt2", "-2.pt2", "2.pt2"), [2, -2, 2], eager_wrapped)


@pytest.mark.gpu
def test_aotinductor(program, load, run, tmp_path):
    """It frees a package's constants under the tensors that the adapter holds, and reuses their address."""
    exported, path = torch.export.export(load("cuda"), new_inputs("cuda")), str(tmp_path / "2.pt2")
    torch._inductor.aoti_compile_and_package(exported, package_path=path, inductor_configs=dict(QUICK_BUILD))
    # The other model's package would differ only in its bundle, so it is not compiled.
    old, new = (load(gain=gain).regions[0].bundle.numpy().tobytes() for gain in (2, -2))
    assert len(old) == len(new)
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(tmp_path / "-2.pt2", "w") as target:
        for item in source.infolist():
            target.writestr(item.filename, source.read(item).replace(old, new))
    assert_printed(run(program, "aoti", "cuda", "2.pt2", "-2.pt2", "2.pt2"), [2, -2, 2], eager)
