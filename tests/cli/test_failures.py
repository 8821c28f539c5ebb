"""Bad files, bad destinations and interruptions: a clear error, and nothing lost or half written."""

import json
import os
import signal
import subprocess
import time
from xml.etree import ElementTree

import pytest

from support.schemas import check_report

READERS = [["inspect"], ["validate", "--static"], ["prune", "-o", "p.leapp"], ["export-onnx", "-o", "p.onnx"]]


def flipped(data, position):
    return data[:position] + bytes([data[position] ^ 0x10]) + data[position + 1 :]


DAMAGE = {
    "empty": lambda data: b"",
    "text": lambda data: b"version https://git-lfs.github.com/spec/v1\n",
    "half": lambda data: data[: len(data) // 2],
    "short": lambda data: data[:-1],
    "flipped": lambda data: flipped(data, len(data) // 2),
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", ["t.leapp", "m.onnx"])
def test_a_damaged_file_is_refused(leapp, policy, listing, tmp_path, name, damage):
    path = tmp_path / name
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    before = listing()
    for words in READERS:
        assert leapp.json(*words, name, code=2)["error"]["remedy"]
    assert listing() == before


@pytest.mark.parametrize(("name", "cause"), [("missing", "No such file"), (".", "it is a folder")])
def test_what_is_no_file_is_refused(leapp, name, cause):
    assert cause in leapp.json("inspect", name, code=2)["error"]["cause"]


def test_a_model_cannot_be_pruned(leapp, policy):
    assert "it is a model, not a trace" in leapp("prune", "m.onnx", "-o", "p.leapp", code=2).stderr


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("trace -o missing/t.leapp -- touch ran", "No such file or directory"),
        ("trace -o . -- touch ran", "Is a directory"),
        ("prune -o missing/p.leapp", "No such file or directory"),
        ("export-onnx -o missing/m.onnx", "No such file or directory"),
        ("export-onnx -o -", "must be a file"),
        ("validate --junit missing/report.xml", "No such file or directory"),
        ("replay --case 0 -o t.leapp", "Not a directory"),
        ("replay --case 0 -o t.leapp/out", "Not a directory"),
    ],
)
def test_a_bad_destination_is_found_before_the_work(leapp, policy, listing, line, reason):
    before = listing()
    reader, writer = os.pipe()  # never closed meanwhile, so reading the input first would hang
    try:
        assert reason in leapp.json(*line.split(), code=2, stdin=reader)["error"]["cause"]
    finally:
        os.close(reader)
        os.close(writer)
    assert listing() == before


@pytest.mark.parametrize(
    "line",
    [
        "export-onnx t.leapp -o ./t.leapp",
        "export-onnx t.leapp -o link",
        "export-onnx -o t.leapp",
        "validate m.onnx --junit m.onnx",
        "validate m.onnx --junit m.cases.safetensors",
        "validate --junit m.onnx --rtol -1",
        "trace -o script.sh -- sh script.sh",
    ],
)
def test_an_output_does_not_replace_an_input(leapp, policy, listing, tmp_path, line):
    (tmp_path / "link").symlink_to("t.leapp")
    (tmp_path / "script.sh").write_text("touch ran\n")
    before = listing()
    with (tmp_path / "t.leapp").open("rb") as trace:
        assert "will not" in leapp(*line.split(), code=2, stdin=trace).stderr
    assert listing() == before


@pytest.mark.parametrize("words", [["prune"], ["inspect"], ["validate", "--json"], ["profile"]])
def test_a_failed_write_gives_the_systems_reason(leapp, policy, words):
    with open("/dev/full", "wb") as full:
        assert "No space left on device" in leapp(*words, "t.leapp", code=2, stdout=full).stderr
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        assert "Broken pipe" in leapp(*words, "t.leapp", code=2, stdout=closed).stderr


@pytest.mark.parametrize("line", ["prune t.leapp -o t.leapp", "export-onnx t.leapp -o m.onnx"])
def test_a_file_that_does_not_fit_leaves_the_older_one(leapp, policy, listing, tmp_path, line):
    before = listing()
    command = ["sh", "-c", f'ulimit -f 1; exec "$0" {line}', leapp.executable]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 2
    assert "File too large" in result.stderr
    assert listing() == before


def test_the_traced_program_still_dies_of_a_closed_pipe(leapp):
    program = ["sh", "-c", "kill -PIPE $$; echo survived"]
    assert "survived" not in leapp("trace", "-o", "t.leapp", "--", *program, code=5).text


def interrupt_while_reading(leapp, *words, number=signal.SIGINT):
    process = leapp.start(*words, stdin=subprocess.PIPE)
    process.stdin.write(bytes(1 << 20))  # more than a pipe holds, so it returns once leapp is reading
    process.stdin.flush()
    process.send_signal(number)
    process.wait()
    return leapp.finish(process, code=130)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_reports_and_no_other_file(leapp, policy, listing, number):
    before = listing()
    for command, output in (("prune", "t.leapp"), ("export-onnx", "m.onnx"), ("replay", "out")):
        outcome = interrupt_while_reading(leapp, command, "-o", output, "--json", number=number)
        check_report(command, json.loads(outcome.text))
        assert listing() == before
    outcome = interrupt_while_reading(leapp, "validate", "--junit", "report.xml", "--json", number=number)
    assert json.loads(outcome.text)["exit_code"] == 130
    assert "interrupted" in ElementTree.fromstring(listing()["report.xml"]).find(".//error").get("message")


def test_an_interruption_is_passed_on(leapp):
    leapp("export-onnx", "-o", "m.onnx", input=interrupt_while_reading(leapp, "prune").stdout, code=130)


def test_an_interrupted_trace_leaves_the_older_file(leapp, policy, listing, tmp_path):
    before = listing()
    process = leapp.start("trace", "--json", "-o", "t.leapp", "--", "sh", "-c", "touch ran; exec sleep 600")
    while not (tmp_path / "ran").exists() and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    assert json.loads(leapp.finish(process, code=130).text)["exit_code"] == 130
    assert listing() == before | {"ran": b""}
