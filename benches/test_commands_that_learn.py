"""Whole commands, start included: `pytest benches/test_commands_that_learn.py -s`."""

import csv
import os
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import pytest
import soundfile

import bearingfast as bf


def seconds(*arguments):
    start = time.perf_counter()
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - start


@pytest.fixture
def commands(data, tmp_path):
    """On CWRU's ten classes at 1 hp: recordings of 10 s, with their speeds."""
    columns = ["path", "label", "sample_rate", "channel", "rpm"]
    entries = [e for e in bf.read_manifest(data / "cwru/ten_class.csv") if e.condition == "1hp"]
    with (manifest := tmp_path / "ten.csv").open("w", newline="") as file:
        csv.writer(file).writerows([columns, *([getattr(e, c) for c in columns] for e in entries)])
    return {
        "train": ("-m", "bearingfast", "train", manifest, "--out", tmp_path / "m", "--overwrite"),
        "evaluate": ("-m", "bearingfast", "evaluate", manifest, "--seeds", 1, "--windows", "all"),
    }


def test_train_beside_an_import(commands):
    imported = min(seconds("-c", "import torch_geometric") for _ in range(2))
    trained = seconds(*commands["train"])
    print(f"\ntrain {trained:.1f} s; import torch_geometric {imported:.1f} s")
    assert trained <= 4.5 * imported


@pytest.mark.parametrize("name", ["train", "evaluate"])
def test_beside_a_busy_process_on_every_core(commands, name):
    alone = seconds(*commands[name])
    with ExitStack() as stack:
        for _ in range(os.cpu_count()):
            busy = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(busy.kill)
        crowded = seconds(*commands[name])
    print(f"\n{name}: {alone:.1f} s alone, {crowded:.1f} s beside busy processes")
    assert crowded <= 2.5 * alone


def test_preprocess_on_ten_thousand_short_files(tmp_path):
    rng = np.random.default_rng(0)
    for number in range(10_000):
        (folder := tmp_path / "data" / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / f"{number}.wav", rng.normal(size=2048) / 8, 12000, "PCM_16")
    each = seconds("-m", "bearingfast", "preprocess", tmp_path / "data", "--out", tmp_path / "out")
    print(f"\n{each / 10:.2f} ms a file")
    assert each / 10_000 <= 1.75e-3
