import logging
import os
import time
from pathlib import Path

import pytest

from bearingfast import BearingfastError, _workers
from bearingfast._workers import work_through


def job():
    """A function that pickles by value, as workers cannot import this module."""

    def square(n):
        time.sleep(0.01)
        if n == 7:
            raise BearingfastError("seven is bad")
        if n == 8:
            logging.getLogger("bearingfast").warning("a note on eight")
        return n * n, os.getpid()

    return square


@pytest.fixture
def eager(monkeypatch):
    for name in ("_WORTH_PROCESSES", "_WORTH_THREADS", "_TRIAL_SECONDS"):
        monkeypatch.setattr(_workers, name, 0)
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)


@pytest.mark.parametrize("threads", [False, True])
def test_results_errors_and_notes_come_back_in_order(eager, threads, caplog):
    seen = []
    results = list(
        work_through(job(), range(10), threads=threads, progress=lambda *a: seen.append(a))
    )
    assert str(results.pop(7)) == "seven is bad"
    assert [square for square, _ in results] == [n * n for n in range(10) if n != 7]
    assert (results[-1][1] == os.getpid()) == threads
    assert caplog.messages == ["a note on eight"]
    assert seen == [(done, 10) for done in range(1, 11)]


def test_a_little_work_starts_no_process():
    assert {pid for _, pid in work_through(job(), range(3))} == {os.getpid()}


def test_huge_files_are_opened_one_at_a_time(eager, tmp_path, monkeypatch):
    monkeypatch.setattr(_workers, "_OPEN_BYTES", 5)
    (tmp_path / "big").write_text("four")
    results = work_through(job(), range(6), files=[tmp_path / "gone", tmp_path / "big"])
    assert {pid for _, pid in results} == {os.getpid()}


def test_workers_follow_the_caller_to_another_folder(eager, tmp_path, monkeypatch):
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").write_text(name)
        monkeypatch.chdir(tmp_path / name)
        assert set(work_through(Path.read_text, [Path("file")] * 6)) == {name}
