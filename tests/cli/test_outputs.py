"""Every command refuses the same outputs, before it looks at its recordings or its model."""

import os
from pathlib import Path

import pytest
import typer

from bearingfast import _files
from bearingfast.cli import app

RECORDING = "set/a/2026-01-01.wav"
LISTED = ["set/list.csv", RECORDING]
# A command line that ends with an output's option, and the files that it reads.
FILES = {
    f"diagnose {RECORDING} --rpm 900 --catalogue own.csv --report": [RECORDING, "own.csv"],
    "diagnose --manifest set/list.csv --report": LISTED,
    f"predict model {RECORDING} --report": ["model", RECORDING],
    "export model --out": ["model"],
    "train set/list.csv --out": LISTED,
    "train set --out": [RECORDING],
    "train set/list.csv --out new --report": LISTED,
    "evaluate set/list.csv --report": LISTED,
    "evaluate set/list.csv --splits": LISTED,
    "trend set --report": [RECORDING],
    "trend set/list.csv --catalogue own.csv --csv": [*LISTED, "own.csv"],
}
FOLDERS = ["preprocess set/list.csv --out", "reproduce t-gcfn --data set --out", "demo --out"]
OUT = Path("out.html")


@pytest.fixture(autouse=True)
def _unreadable_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in (RECORDING, "set/b/2026-01-02.wav", "model"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("precious")
    Path("own.csv").write_text("bearing,n_balls\n6309,8")
    Path("set/list.csv").write_text("path,label,point\na/2026-01-01.wav,a,p\nb/2026-01-02.wav,b,p")


@pytest.fixture
def refusal(cli):
    """The one line with which a command refuses to write, having changed nothing."""

    def state():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    def run(command, *more):
        before = state()
        outcome = cli(*command.split(), *more)
        assert (outcome.status, outcome.out) == (2, "")
        assert state() == before
        [line] = [line for line in outcome.err.splitlines() if line.startswith("error: ")]
        return line

    return run


def test_no_option_that_writes_is_missing_here():
    tested = {(line.split()[0], line.split()[-1]) for line in [*FILES, *FOLDERS]}
    read_only = {"--manifest", "--catalogue", "--data"}
    written = {
        (name, option.opts[0])
        for name, command in typer.main.get_command(app).commands.items()
        for option in command.params
        if option.opts[0].startswith("--")
        and "Path" in str(command.callback.__annotations__[option.name])
    }
    assert {pair for pair in written if pair[1] not in read_only} == tested


@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize(("command", "source"), [(c, s) for c in FILES for s in FILES[c]])
def test_an_input_is_never_overwritten_under_any_name(refusal, command, source, link):
    link(source, OUT)
    assert "out.html: is one of the inputs" in refusal(command, OUT, "--overwrite")


@pytest.mark.parametrize("command", FILES)
def test_a_result_is_not_replaced_unasked_nor_one_that_is_read_only(refusal, command):
    OUT.write_text("earlier")
    assert "already exists; choose another name or pass --overwrite" in refusal(command, OUT)
    OUT.chmod(0o444)
    assert "out.html: is read-only" in refusal(command, OUT, "--overwrite")


@pytest.mark.parametrize("command", [*FILES, *FOLDERS[:2]])
def test_the_second_of_two_commands_with_one_output_is_refused(refusal, command):
    first = _files.claim(OUT, overwrite=True) if command in FILES else _files.claim_folder(OUT)
    with first, pytest.MonkeyPatch.context() as patch:
        patch.setattr(_files, "_claims", {})  # as in another process
        assert "out.html: another command is writing it" in refusal(command, OUT)


@pytest.mark.parametrize("command", FOLDERS)
def test_a_folder_of_results_never_replaces_a_file(refusal, command):
    assert RECORDING in refusal(command, RECORDING).replace("\\", "/")
