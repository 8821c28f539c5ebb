"""The manual's reference pages keep up with the sources. These tests need no build and no GPU."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
HEADERS = sorted(ROOT.glob("lib/**/include/leapp/*.h"))
SOURCE_FOLDERS = (".ci", "apps", "benchmarks", "cmake", "lib", "samples", "scripts", "tests")
C_SUFFIXES = {".c", ".cpp", ".cu", ".h"}
NAME = r"[A-Z][A-Z0-9_]+|CUDAToolkit_ROOT"


def page(name):
    return (ROOT / "docs" / name).read_text()


def without_comments(code):
    return re.sub(r"/\*.*?\*/|//[^\n]*", "", code, flags=re.DOTALL)


def public_names(header):
    """The functions, types, constants and classes that a header declares, and the members of its structs."""
    code = re.sub(r'"[^"\n]*"', "", without_comments(header.read_text()))
    names = set(re.findall(r"\b(?:leapp_|LEAPP_|Scoped)\w+", code))
    for members in re.findall(r"typedef struct \w+ \{(.*?)\}", code, re.DOTALL):
        names.update(re.findall(r"(\w+);", members))
    return {name for name in names if "detail" not in name.lower() and not name.endswith("_H")}


def code_words(text):
    """The words that a page sets as code."""
    return set(re.findall(r"\w+", " ".join(re.findall(r"```.*?```|`[^`]+`", text, re.DOTALL))))


@pytest.mark.parametrize("header", HEADERS, ids=lambda header: header.name)
def test_the_c_reference_names_every_public_symbol(header):
    names = public_names(header)
    assert names
    assert sorted(names - code_words(page("c-api.md"))) == []


def test_the_c_reference_names_no_symbol_that_the_headers_lack():
    named = {word for word in code_words(page("c-api.md")) if re.match(r"leapp_|LEAPP_|Scoped", word)}
    declared = set().union(*map(public_names, HEADERS))
    assert sorted(named - declared - {"leapp_cuda"}) == []


def test_the_c_reference_has_each_exported_function_as_it_is_declared():
    code = "".join(without_comments(header.read_text()) for header in HEADERS)
    declarations = [" ".join(text.split()) for text in re.findall(r"^LEAPP_API ([^;]+;)", code, re.MULTILINE)]
    reference = " ".join(page("c-api.md").split())
    assert any("leapp_session_run(" in text for text in declarations)
    assert [text for text in declarations if text not in reference] == []


def sources():
    for folder in SOURCE_FOLDERS:
        for path in (ROOT / folder).rglob("*"):
            is_source = path.suffix in C_SUFFIXES | {".py", ".sh", ".cmake"} or path.name == "run"
            if is_source and path.is_file() and path != Path(__file__):
                yield path


def variables_read_by(path):
    text = path.read_text()
    # A name of leapp's own counts wherever it is quoted, because many reach getenv through a constant.
    patterns = [
        rf"(?:getenv\(|environ\.get\(|environ\[)[\"']({NAME})[\"'](?!\] = )",
        rf"[\"']({NAME})[\"'] in os\.environ",
        rf"\$ENV\{{({NAME})\}}",
    ]
    if path.suffix in C_SUFFIXES | {".py"}:
        patterns.append(r'"(LEAPP_[A-Z0-9_]*[A-Z0-9])"')
        # Such as `for (const char* variable : {"CUDA_HOME", "CUDA_PATH"})`, with getenv in the loop's body.
        loops = re.findall(r"for \([^;]*?:\s*\{([^;]*?)\}\) \{[^;]*getenv\(", text)
        text += "".join(f'getenv("{name}")' for loop in loops for name in re.findall(rf'"({NAME})"', loop))
    elif path.suffix != ".cmake":
        patterns.append(rf"\$\{{?(?!BASH|PWD|OLDPWD|EUID|UID|PIPESTATUS|SECONDS|REPLY|IFS)({NAME})\b")
    return {name for pattern in patterns for name in re.findall(pattern, text)}


def variables_in_the_table():
    cells = re.findall(r"^\| (`.*?) \|", page("environment.md"), re.MULTILINE)
    return code_words(" ".join(cells))


def test_the_table_names_every_variable_that_the_sources_read():
    readers = {name: str(path.relative_to(ROOT)) for path in sources() for name in variables_read_by(path)}
    # One for each way in which a variable is read.
    assert {"TERM", "XDG_CACHE_HOME", "LEAPP_TAP_CHANNEL", "CC", "LEAPP_GPU_JOBS"} <= readers.keys()
    listed = variables_in_the_table() | set().union(*map(public_names, HEADERS))
    assert {name: path for name, path in readers.items() if name not in listed} == {}


def test_the_table_names_no_variable_that_the_sources_lack():
    words = {word for path in sources() for word in re.findall(r"\w+", path.read_text())}
    assert sorted(variables_in_the_table() - words) == []
