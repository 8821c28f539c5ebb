"""The libraries are found in each kind of tree, and a variable that names one is never passed over."""

import importlib.util
import shutil
import subprocess

import pytest

VARIABLES = {"ONNXRUNTIME": "LEAPP_WARP_ONNX_CUSTOM_OP_LIBRARY", "TORCH": "LEAPP_WARP_PT2_CUSTOM_OP_LIBRARY"}
LAYOUTS = {"installed": ("lib/python/leapp_cuda", "lib"), "pip": ("leapp_cuda", "leapp_cuda/_native/lib")}


def shared_library(path, function):
    source = f"void {function}(void) {{}}"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", path], input=source, text=True, check=True)
    return path


@pytest.fixture(scope="module")
def adapter(tmp_path_factory):
    return shared_library(tmp_path_factory.mktemp("adapter") / "adapter.so", "RegisterCustomOps")


@pytest.fixture
def tree(build_dir, adapter, tmp_path, monkeypatch):
    """Lays out a tree with both adapters. Gives its copy of the module, and its folder of libraries."""
    for variable in VARIABLES.values():
        monkeypatch.delenv(variable, raising=False)

    def lay_out(layout="installed"):
        package, folder = (tmp_path / "moved tree" / part for part in LAYOUTS[layout])
        shutil.copytree(build_dir / "lib" / "python" / "leapp_cuda", package)
        folder.mkdir(parents=True, exist_ok=True)
        for name in ("libleapp_onnxruntime.so", "libleapp_torch.so"):
            shutil.copy(adapter, folder / name)
        spec = importlib.util.spec_from_file_location("libraries", package / "_libraries.py")
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module, folder

    return lay_out


@pytest.mark.parametrize("layout", LAYOUTS)
def test_adapters_are_found_in_the_tree(tree, layout):
    libraries, folder = tree(layout)
    assert libraries.onnxruntime_library() == str(folder / "libleapp_onnxruntime.so")
    assert libraries.find(libraries.TORCH) == str(folder / "libleapp_torch.so")


def test_an_absent_adapter_says_how_to_get_it(tree):
    libraries, folder = tree()
    (folder / "libleapp_onnxruntime.so").unlink()
    with pytest.raises(FileNotFoundError, match=r"libleapp_onnxruntime\.so.*leapp doctor.*LEAPP_WARP_ONNX"):
        libraries.onnxruntime_library()


@pytest.mark.parametrize("name", VARIABLES)
def test_a_variable_wins_and_may_be_relative(tree, adapter, monkeypatch, name):
    libraries, _ = tree()
    monkeypatch.chdir(adapter.parent)
    monkeypatch.setenv(VARIABLES[name], adapter.name)
    assert libraries.find(getattr(libraries, name)) == str(adapter)


@pytest.mark.parametrize("name", VARIABLES)
@pytest.mark.parametrize(
    ("value", "fault"),
    [
        ("", "is empty"),
        ("missing.so", "does not exist"),
        ("dangling.so", "is a link to nothing"),
        (".", "is not a file"),
        ("text.so", "is not a shared library"),
        ("cut.so", "is cut short"),
        ("foreign.so", "does not load"),
    ],
)
def test_a_bad_value_is_named_with_no_fallback(tree, adapter, tmp_path, monkeypatch, name, value, fault):
    libraries, _ = tree()
    whole = adapter.read_bytes()
    (tmp_path / "dangling.so").symlink_to("missing.so")
    (tmp_path / "text.so").write_text("version 1")
    (tmp_path / "cut.so").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "foreign.so").write_bytes(whole[:18] + b"\x15\0" + whole[20:])  # for PowerPC
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(VARIABLES[name], value)
    with pytest.raises(OSError, match=f"{VARIABLES[name]} is '{value}', which {fault}"):
        libraries.load(getattr(libraries, name))


def test_another_library_is_not_taken_for_the_adapter(tree, tmp_path, monkeypatch):
    libraries, _ = tree()
    monkeypatch.setenv(VARIABLES["ONNXRUNTIME"], str(shared_library(tmp_path / "other.so", "other")))
    with pytest.raises(OSError, match="is another library, without RegisterCustomOps"):
        libraries.onnxruntime_library()
