"""Options, and the streams that results and logs go to."""

import json
import re
import shutil
from pathlib import Path

import pytest

COMMANDS = [
    "trace",
    "prune",
    "export-onnx",
    "validate",
    "replay",
    "profile",
    "inspect",
    "doctor",
    "cache",
    "completion",
]


def test_version_and_help_need_no_driver(leapp, no_gpu):
    assert re.fullmatch(r"leapp \d+\.\d+\.\d+\n", leapp("--version", env=no_gpu).text)
    overview = leapp("--help", env=no_gpu).text
    assert all(f"\n  {command} " in overview for command in COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_manual_has_every_option_of_the_help(leapp, command):
    manual = (Path(__file__).parents[2] / "docs" / "cli.md").read_text()
    shared, *sections = manual.split("\n### ")
    (section,) = (text for text in sections if text.startswith(command))
    options = set(re.findall(r"^  (?:-\w,)?(--[\w-]+)", leapp(command, "--help").text, re.MULTILINE))
    assert "--json" in options
    assert [option for option in options if option not in shared + section] == []


@pytest.mark.parametrize(
    ("words", "cause"),
    [([], "a command is required"), (["export"], "no command 'export'"), (["--fast"], "no option '--fast'")],
)
def test_no_command(leapp, words, cause):
    outcome = leapp(*words, code=2)
    assert cause in outcome.stderr
    assert outcome.stdout == b""


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("trace -o t.leapp", "no program after --"),
        ("trace -o t.leapp python x.py", "put -- before the program"),
        ("trace -- true", "--json needs -o"),
        ("trace --calls 1 -o t.leapp -- true", "--calls takes a whole number from 2"),
        ("trace --skip -1 -o t.leapp -- true", "not '-1'"),
        ("trace --every 0 -o t.leapp -- true", "--every takes"),
        ("trace --dry-run -o t.leapp -- true", "--dry-run cannot be used with --output"),
        ("prune t.leapp", "--json needs -o"),
        ("prune t.leapp -o /dev/stdout", "--json needs -o"),
        ("prune t.leapp --keep a --drop b -o p.leapp", "--drop cannot be used with --keep"),
        ("prune t.leapp -o a -o b", "--output was given more than once"),
        ("export-onnx t.leapp", "--output is required"),
        ("export-onnx t.leapp -o", "--output"),
        ("validate m.onnx --rtol -1", "not '-1'"),
        ("validate m.onnx --atol nan", "not 'nan'"),
        ("validate m.onnx --atol 0,5", "not '0,5'"),
        ("validate m.onnx --exact --rtol 1", "--exact cannot be used with --rtol"),
        ("validate m.onnx --arch hopper", "such as sm_87"),
        ("replay m.onnx --steps 0 -o out", "--steps takes"),
        ("replay m.onnx --case 0 -i x=x.npy -o out", "--case cannot be used with --input"),
        ("profile m.onnx --iterations 0", "--iterations takes"),
        ("profile m.onnx --warmup 99999999999999999999", "--warmup takes"),
        ("profile m.onnx --device -1", "--device takes"),
        ("inspect a b", "'b' is one argument too many"),
        ("doctor --fix", "no option '--fix'"),
    ],
)
def test_bad_usage_is_reported_as_json_too(leapp, listing, line, cause):
    assert cause in leapp.json(*line.split(), code=2)["error"]["cause"]
    assert listing() == {}


def test_an_empty_path_is_not_an_absent_option(leapp, policy):
    assert "--output takes a path" in leapp("prune", "t.leapp", "-o", "", code=2).stderr


def test_global_options_go_before_or_after_the_command(leapp, policy):
    assert json.loads(leapp("--json", "--device", 0, "validate", "m.onnx").text)["device"]["index"] == 0
    for words in (["--device", 7, "validate", "m.onnx"], ["validate", "m.onnx", "--device=7"]):
        assert "7" in leapp(*words, code=4).stderr


@pytest.mark.parametrize("name", ["trace", "[1,2]", "-dashed"])
def test_a_file_may_have_any_name(leapp, policy, tmp_path, name):
    shutil.copy(tmp_path / "t.leapp", tmp_path / name)
    assert leapp.json("inspect", *(["--"] if name.startswith("-") else []), name)["path"] == name


def test_the_program_gets_its_arguments_as_typed(leapp):
    words = ["[1,2]", "", "--json", "--", "-o", "--help"]
    outcome = leapp("trace", "-o", "t.leapp", "--", "printf", "<%s>", *words, code=None)
    assert outcome.text == "".join(f"<{word}>" for word in words)


def test_results_go_to_stdout_and_logs_to_stderr(leapp, policy):
    plain, verbose = leapp("inspect", "t.leapp"), leapp("inspect", "-v", "t.leapp")
    assert plain.stderr == ""
    assert "debug: read a trace" in verbose.stderr
    assert verbose.stdout == plain.stdout


def test_a_verbose_log_names_each_step_that_a_terminal_shows(leapp, policy):
    assert "debug: optimising: plan" in leapp("export-onnx", "-v", "t.leapp", "-o", "m.onnx").stderr


def test_with_a_trace_on_stdout_the_report_is_a_log(leapp, policy, tmp_path):
    to_file = leapp("prune", "--keep", "action", "t.leapp", "-o", "p.leapp")
    assert "removed outputs: 'value'" in to_file.text
    for output in ([], ["-o", "-"], ["-o", "/dev/stdout"]):
        piped = leapp("prune", "--keep", "action", "t.leapp", *output)
        assert piped.stdout == (tmp_path / "p.leapp").read_bytes()
        assert "removed outputs: 'value'" in piped.stderr
    assert leapp("-q", "prune", "t.leapp").stderr == ""
    assert "cannot read" in leapp("-q", "prune", "missing.leapp", code=2).stderr


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_on_a_terminal(leapp, terminal, no_color, coloured):
    env = {"TERM": "xterm", "NO_COLOR": no_color}
    leapp("inspect", "missing", code=2, stderr=terminal.device, env=env)
    assert (b"\x1b[" in terminal.shown()) == coloured
    assert "\x1b" not in leapp("inspect", "missing", code=2, env=env).stderr


def test_a_terminal_is_never_read(leapp, terminal):
    for words in (["inspect"], ["prune", "-"], ["export-onnx", "-o", "m.onnx"]):
        assert "standard input is a terminal" in leapp(*words, code=2, stdin=terminal.device).stderr


def test_a_terminal_gets_no_binary_data(leapp, policy, terminal, tmp_path):
    for words in (
        ["prune", "t.leapp"],
        ["prune", "t.leapp", "-o", "/dev/stdout"],
        ["trace", "--", "touch", "ran"],
    ):
        assert "to a terminal" in leapp(*words, code=2, stdout=terminal.device).stderr
    leapp("export-onnx", "t.leapp", "-o", "/dev/stdout", code=2, stdout=terminal.device)
    assert terminal.shown() == b""
    assert not (tmp_path / "ran").exists()
