import os
import subprocess
import sys
from pathlib import Path

import pytest

from bearingfast import BearingfastError
from bearingfast._files import claim, claim_folder, write_whole

WRITER = """
import sys
from bearingfast._files import claim, write_whole
with claim("out.txt", overwrite=True), write_whole("out.txt") as scratch:
    scratch.write_text("half")
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(path, text):
    with write_whole(path) as scratch:
        scratch.write_text(text)


def contents():
    return {path.name: path.read_text() for path in Path().iterdir()}


def test_a_second_command_is_refused_and_a_killed_one_tidied():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WRITER], **pipes) as first:
        first.stdout.readline()
        with pytest.raises(BearingfastError, match="another"), claim("out.txt", overwrite=True):
            pass
        with claim("other.txt", overwrite=False):
            assert len(list(Path().glob(".partial*.txt"))) == 1
        first.kill()
    with claim("out.txt", overwrite=False):
        write("out.txt", "whole")
    assert contents() == {"out.txt": "whole"}


@pytest.mark.parametrize("hard_links", [True, False])
def test_a_file_that_appears_meanwhile_is_kept_and_so_is_the_result(hard_links, monkeypatch):
    def refuse(*paths):
        raise PermissionError

    if not hard_links:
        monkeypatch.setattr(os, "link", refuse)
    with claim("out.txt", "free.txt", overwrite=False):
        write("free.txt", "draft")
        write("free.txt", "free")
        Path("out.txt").write_text("theirs")
        with pytest.raises(BearingfastError, match="appeared") as error:
            write("out.txt", "ours")
    kept = Path(str(error.value).rpartition(" is in ")[2]).name
    assert contents() == {"out.txt": "theirs", kept: "ours", "free.txt": "free"}


def test_a_failed_write_leaves_the_earlier_result():
    write("out.txt", "earlier")
    with pytest.raises(BearingfastError, match="cannot be written"), write_whole("out.txt") as new:
        new.read_text()
    assert contents() == {"out.txt": "earlier"}


def test_a_link_to_a_result_stays_a_link():
    write("real.txt", "earlier")
    Path("link.txt").symlink_to("real.txt")
    write("link.txt", "new")
    assert Path("link.txt").is_symlink()
    assert Path("real.txt").read_text() == "new"


@pytest.mark.parametrize(
    ("names", "message"),
    [(["a", "./a"], "two outputs"), (["."], "is a folder"), (["no/a"], "does not exist")],
)
def test_an_impossible_output_is_refused_and_leaves_nothing(names, message):
    with pytest.raises(BearingfastError, match=message), claim(*names, overwrite=True):
        pass
    assert contents() == {}


@pytest.mark.skipif(sys.platform == "win32", reason="has no named pipes in folders")
def test_a_pipe_or_device_is_never_replaced_by_a_file():
    os.mkfifo("pipe")
    with pytest.raises(BearingfastError, match="pipe"):
        write("pipe", "text")


def test_a_folder_of_results_holds_no_input_and_is_not_left_empty():
    with claim_folder("new"):
        assert Path("new").is_dir()
    assert contents() == {}
    with pytest.raises(BearingfastError, match="holds the input"), claim_folder(".", inputs=["a"]):
        pass


def test_a_folders_leftovers_are_tidied_but_not_a_running_commands():
    Path("shards").mkdir()
    (stale := Path("shards/.partial-0123abcd-4567abcd.npy")).touch()
    with claim("out.txt", overwrite=False), write_whole("out.txt") as scratch:
        scratch.write_text("ours")
        with claim_folder("."):
            assert (stale.exists(), scratch.exists()) == (False, True)
