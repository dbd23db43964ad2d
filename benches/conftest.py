import csv
import os
from pathlib import Path
from time import perf_counter

import numpy as np
import pytest
import scipy.io

import bearingfast as bf

RACES = pytest.StashKey[list]()


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings."""
    folder = os.environ.get("BEARINGFAST_DATA")
    if not folder:
        pytest.skip("needs real recordings: set BEARINGFAST_DATA")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def signals(data):
    """The first 112,640 samples of CWRU's 40 ten-class recordings."""
    with (data / "cwru/ten_class.csv").open() as file:
        rows = list(csv.DictReader(file))
    columns = (scipy.io.loadmat(data / "cwru" / row["path"])[row["channel"]] for row in rows)
    return np.stack([column[:112_640, 0] for column in columns])


@pytest.fixture(scope="session")
def paper_windows(data):
    """400 windows of each of ten CWRU classes, as the first paper cuts them, and their labels."""
    entries = [e for e in bf.read_manifest(data / "cwru/ten_class.csv") if e.condition == "0hp"]
    windows = np.concatenate([bf.frame(entry.read().signal)[:400] for entry in entries])
    return windows, np.repeat([entry.label for entry in entries], 400)


def best_time(function, budget):
    """The least time of as many calls as fit in `budget` seconds, and at least one."""
    times, end = [], perf_counter() + budget
    while not times or perf_counter() < end:
        start = perf_counter()
        function()
        times.append(perf_counter() - start)
    return min(times)


@pytest.fixture
def race(benchmark, request):
    """Time `ours` beside the fastest of `peers`, report the ratio, and hold it to `target`.

    A peer is a function, or seconds already measured. Every side is given its best time.
    """

    def run(ours, peers, *, target=1.0, budget=0.1, label=None):
        times = {name: best_time(p, budget) if callable(p) else p for name, p in peers.items()}
        rounds = int(np.clip(budget / best_time(ours, 0), 3, 2000))
        benchmark.pedantic(ours, rounds=rounds)
        peer, seconds = min(times, key=times.get), benchmark.stats.stats.min
        ratio = times[peer] / seconds
        benchmark.extra_info.update(peers=times, peer=peer, ratio=ratio, label=label)
        request.config.stash.setdefault(RACES, []).append(
            f"{request.node.name:52}{1e3 * seconds:10.4f}{1e3 * times[peer]:12.4f}  "
            f"{peer:14}{ratio:7.2f}{target:7g}"
        )
        assert ratio >= target

    return run


def pytest_terminal_summary(terminalreporter, config):
    if lines := config.stash.get(RACES, []):
        terminalreporter.section("ours (ms), the fastest peer (ms), ratio, target")
        terminalreporter.write_line("\n".join(lines))
