"""Completion, by pressing Tab in the real shells."""

import os
import pty
import re
import select
import shlex
import subprocess

import pytest

from support.tool import TIME_LIMIT_S

# What is typed, and the arguments that it must come to.
LINES = {
    "insp\t": "inspect",
    "--verb\t exp\t": "--verbose export-onnx",
    "--device 1 prune --ke\t": "--device 1 prune --keep",
    "inspect --sv\t pic\t": "inspect --svg 'picture one.svg'",
    "inspect pol\t": "inspect policy.onnx",
    "validate --junit=pol\t": "validate --junit=policy.onnx",
    "validate --runtime onn\t": "validate --runtime onnxruntime",
    "validate --ke\t": "validate --ke",
    "profile --iterations pol\t": "profile --iterations pol",
    "profile --js\t": "profile --json",
    "replay -o p\tx": "replay -o ports/x",
    "trace --str\t -- some_prog\t pol\t": "trace --strict -- some_program policy.onnx",
    "trace -- some_program --str\t": "trace -- some_program --str",
    "completion z\t": "completion zsh",
}
SHELLS = {"bash": ["bash", "--norc", "--noprofile", "-i"], "zsh": ["zsh", "--no-rcs", "-i"]}
COMPINIT = "autoload compinit; compinit -u -D"


def type_into(shell, lines, folder, environment):
    """Types each line once the one before it has run."""
    process, screen = pty.fork()
    if process == 0:
        os.chdir(folder)
        os.execvpe(shell, SHELLS[shell], environment)
    shown = b""
    try:
        for number, line in enumerate(lines):
            os.write(screen, f"{line} ; PS1=ready$(({number}+1)).\n".encode())
            while f"ready{number + 1}.".encode() not in shown:
                assert select.select([screen], [], [], TIME_LIMIT_S)[0], shown.decode()
                shown += os.read(screen, 65536)
    finally:
        os.close(screen)
        os.waitpid(process, 0)


@pytest.mark.parametrize(
    ("shell", "setup"),
    [
        ("bash", "source {share}/bash-completion/completions/leapp"),
        ("zsh", f"fpath+=({{share}}/zsh/site-functions); {COMPINIT}"),
        ("zsh", f"{COMPINIT}; source <(leapp completion zsh)"),
    ],
)
def test_tab_completes(leapp, build_dir, tmp_path, shell, setup):
    for name in ("policy.onnx", "picture one.svg", "ports/x", "bin/some_program"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch(0o755)
    path = f"{leapp.executable.parent}:{tmp_path}/bin:{os.environ['PATH']}"
    lines = [
        setup.format(share=shlex.quote(str(build_dir / "share"))),
        "leapp() { printf '%s\\n' \"$@\" '' >>words; }",
        *(f"leapp {typed}" for typed in LINES),
    ]
    type_into(shell, lines, tmp_path, {"PATH": path, "HOME": str(tmp_path), "TERM": "xterm"})
    calls = (tmp_path / "words").read_text().removesuffix("\n\n").split("\n\n")
    assert [shlex.join(call.split("\n")) for call in calls] == list(LINES.values())


@pytest.mark.parametrize("shell", SHELLS)
def test_the_script_has_every_option_of_the_help(leapp, shell):
    script = leapp("completion", shell).text
    subprocess.run([shell, "-n"], input=script, text=True, check=True)
    commands = re.findall(r"^  ([a-z][\w-]+) ", leapp("--help").text.split("Example")[0], re.MULTILINE)
    assert "export-onnx" in commands
    for command in commands:
        branch = re.search(rf"^    '?{command}'?\).*?;;", script, re.MULTILINE | re.DOTALL)[0]
        options = re.findall(r"^  (?:-\w,)?(--[\w-]+)", leapp(command, "--help").text, re.MULTILINE)
        assert [option for option in options if option not in branch] == []


def test_another_shell_is_refused(leapp):
    assert "takes bash or zsh, not 'fish'" in leapp("completion", "fish", code=2).stderr
