import csv
import os
from pathlib import Path
from timeit import repeat, timeit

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


@pytest.fixture
def race(benchmark, request):
    """Time `ours` beside the fastest of `peers`, report the ratio, and hold it to `target`.

    Every side is given the best of the same number of rounds: `rounds`, or as many as the slowest
    fits in `budget` seconds. A peer is a function, or the seconds of each of its `rounds`. `facts`
    go into the benchmark's JSON.
    """

    def run(ours, peers, *, target=1.0, budget=0.1, rounds=None, **facts):
        if rounds is None:
            slowest = max(timeit(side, number=1) for side in (*peers.values(), ours))
            rounds = int(np.clip(budget / slowest, 3, 2000))
        times = {
            name: min(repeat(peer, number=1, repeat=rounds) if callable(peer) else peer)
            for name, peer in peers.items()
        }
        benchmark.pedantic(ours, rounds=rounds)
        peer, seconds = min(times, key=times.get), benchmark.stats.stats.min
        ratio = times[peer] / seconds
        benchmark.extra_info.update(
            facts, seconds=seconds, peers=times, peer=peer, ratio=ratio, rounds=rounds
        )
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
