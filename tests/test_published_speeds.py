"""The kernels' figures in the manual are those that the benchmark saved."""

import json
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
CASES = json.loads((ROOT / "docs/results/kernels.json").read_text("utf-8"))["cases"]

# In the order of the table.
ROWS = [
    "vmd[float64-1]",
    "vmd[float32-1]",
    "vmd[float32-2]",
    "vmd_of_a_million_samples",
    "rfft[1]",
    "rfft[2]",
    "spectrum[1]",
    "spectrum[2]",
    "knn_graph[real-4000-1]",
    "knn_graph[real-4000-2]",
    "knn_graph[random-4000-1]",
    "knn_graph[random-4000-2]",
    "knn_graph[real-40000-2]",
]
SECONDS = {"µs": 1e-6, "ms": 1e-3, "s": 1.0}


def rounds_to(text, value):
    return f"{value:.{len(text.partition('.')[2])}f}" == text


def test_the_table_of_timings_is_the_saved_run():
    time = r"([\d.]+) (µs|ms|s)"
    page = (ROOT / "docs/performance.md").read_text("utf-8")
    rows = re.findall(rf"\| {time} \| (.*), {time} \| ([\d.]+) \|$", page, re.M)
    assert sorted(ROWS) == sorted(CASES)
    for name, (ours, unit, peer, theirs, their_unit, ratio) in zip(ROWS, rows, strict=True):
        case = CASES[name]
        per_row = case.get("rows", 1)
        assert peer == case["peer"]
        assert rounds_to(ours, case["seconds"] / per_row / SECONDS[unit]), name
        assert rounds_to(theirs, case["peers"][peer] / per_row / SECONDS[their_unit]), name
        assert rounds_to(ratio, case["ratio"]), name
