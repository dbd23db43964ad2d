"""What holds for the output and the errors of every command."""

import errno
import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from bearingfast.cli import COMMANDS

ESCAPE = "\x1b]0;x\x07\x1b[2J\x9b\u202e"
SPEED = ("--rpm", "1800", "--sample-rate", "12000")


@pytest.fixture
def recording(tmp_path, monkeypatch, signal_of):
    monkeypatch.chdir(tmp_path)
    np.save("泵.npy", signal_of("outer"))
    return "泵.npy"


def start(*args, **environment):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    command = [sys.executable, "-m", "bearingfast", *args]
    return subprocess.Popen(command, env=os.environ | environment, **pipes)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_mistyped_option_ends_in_one_line(cli, command):
    outcome = cli(command, "--nosuch")
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert "--nosuch" in outcome.err


def test_no_command_shows_the_list_of_commands(cli):
    assert all(f"\n  {name} " in cli().err for name in COMMANDS)


def test_a_parameter_in_a_message_is_shown_as_the_option(cli, recording):
    message = cli("diagnose", recording, "--rpm", "1800").err
    assert "--sample-rate" in message
    assert "`" not in message


def test_a_name_that_the_pipes_code_page_lacks_is_spelt_out(recording):
    with start("diagnose", recording, "无.npy", *SPEED, PYTHONIOENCODING="cp1252") as process:
        out, err = process.communicate()
    assert out.startswith(rb"\u6cf5.npy: ")
    assert (err.count(b"\n"), process.returncode) == (1, 2)


def test_a_reader_that_leaves_ends_the_command_cleanly(recording):
    with start("diagnose", recording, *SPEED) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize("report", [(), ("--report", "page.html")])
def test_a_pipe_closed_as_on_windows_loses_no_report(cli, recording, report):
    class Closed(io.StringIO):
        def write(self, text):
            raise OSError(errno.EINVAL, "Invalid argument")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stdout", Closed())
        outcome = cli("diagnose", recording, *SPEED, *report)
    assert (outcome.status, outcome.err) == (0, "Wrote page.html\n" if report else "")
    assert Path("page.html").exists() == bool(report)


@pytest.mark.skipif(sys.platform == "win32", reason="forbids such file names")
@pytest.mark.parametrize(
    "command",
    [
        "info {file}",
        "info list.csv",
        "diagnose {file} --rpm 900",
        "diagnose {file} gone{file} --rpm 900 --channel all",
        "diagnose --manifest list.csv --rpm 900 --report page.html",
        "predict {model} {file} --channel 0",
        "preprocess list.csv --out folder",
        "trend list.csv",
    ],
)
def test_escape_characters_are_shown_as_text(cli, recording, model_file, command):
    file, signal = f"a{ESCAPE}.npz", np.load(recording)
    np.savez(file, **{f"x{ESCAPE}": signal, f"y{ESCAPE}": -signal, "fs": 12000})
    row = f"{file},0,bad{ESCAPE},pump{ESCAPE}"
    Path("list.csv").write_text(f"path,channel,label,point,time\n{row},1\n{row},2", "utf-8")
    outcome = cli(*(word.format(file=file, model=model_file) for word in command.split()))
    shown = outcome.out + outcome.err
    assert r"\x1b[2J" in shown
    shown += "".join(page.read_text("utf-8") for page in Path().glob("*.html"))
    assert not set(shown) & set("\x1b\x07\x9b\u202e")
