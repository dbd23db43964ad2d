"""`preprocess` on many short files, start included: `pytest benches/test_preprocess.py -s`."""

import subprocess
import sys
import time

import numpy as np
import soundfile


def test_preprocess_on_ten_thousand_short_files(tmp_path):
    rng = np.random.default_rng(0)
    for number in range(10_000):
        (folder := tmp_path / "data" / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / f"{number}.wav", rng.normal(size=2048) / 8, 12000, "PCM_16")
    command = ["-m", "bearingfast", "preprocess", tmp_path / "data", "--out", tmp_path / "out"]
    start = time.perf_counter()
    subprocess.run([sys.executable, *command], check=True)
    milliseconds = (time.perf_counter() - start) / 10
    print(f"{milliseconds:.2f} ms a file")
    assert milliseconds <= 1.75
