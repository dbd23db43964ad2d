"""A route's speed and memory, and the size of its page, on simulated recordings."""

import os
import subprocess
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

from bearingfast.datasets.simulator import simulate

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads the memory from /proc")

RATE, FILES = 25600, 200


@pytest.fixture(scope="module")
def route(tmp_path_factory):
    """Write a manifest of one-second recordings. Some points are worn for their last fifth."""
    folder = tmp_path_factory.mktemp("route")
    for i in range(FILES):
        for name, fault in (("sound", ()), ("worn", "outer")):
            signal = 0.05 * simulate(fault, sample_rate=RATE, seed=2 * i + bool(fault))
            np.save(folder / f"{name}{i}.npy", signal.astype(np.float32))

    def write(n_points, n_times, n_worn):
        rows = ["path,point,time,sample_rate,unit,rpm,bearing,machine_class"]
        for point in range(n_points):
            for i in range(n_times):
                name = "worn" if point < n_worn and i >= 0.8 * n_times else "sound"
                when = datetime(2025, 1, 1) + timedelta(hours=i)
                path = f"{name}{(7 * point + i) % FILES}.npy"
                rows.append(f"{path},point {point},{when},{RATE},g,1800,6205,large-flexible")
        (manifest := folder / "route.csv").write_text("\n".join(rows))
        return manifest

    return write


def memory_of(pid):
    """MB of a process and its workers, with the pages that they share counted once."""
    try:
        own = int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]) / 1000
        children = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")]
    except (OSError, IndexError):
        return 0
    return own + sum(map(memory_of, " ".join(children).split()))


def run(*words):
    """The command's seconds, the peak MB of all its processes together, and their CPU seconds."""
    command = [sys.executable, "-m", "bearingfast", "trend", *map(str, words)]
    start, peak, used = time.perf_counter(), 0, sum(os.times()[2:4])
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, memory_of(process.pid))
            time.sleep(0.1)
    assert process.returncode == 0
    seconds, used = time.perf_counter() - start, sum(os.times()[2:4]) - used
    print(f"\n{seconds:.1f} s, {peak:.0f} MB, {used:.1f} s of CPU")
    return seconds, peak, used


@pytest.mark.parametrize("n_points", [10, 100])
def test_ten_thousand_recordings(route, n_points):
    seconds, peak, _ = run(route(n_points, 10_000 // n_points, n_points // 10), "--json")
    assert seconds < 30
    assert peak < 500


def test_ten_times_as_many(route):
    few, many = run(route(20, 500, 2), "--json"), run(route(20, 5000, 2), "--json")
    assert many[2] < 11 * few[2]
    assert many[1] < 10 * few[1]


def test_the_page_of_thirty_points_that_all_need_attention(route, tmp_path):
    run(route(30, 1000, 30), "--report", tmp_path / "week.html")
    size = (tmp_path / "week.html").stat().st_size / 1e6
    print(f"{size:.1f} MB of HTML")
    assert size < 10
