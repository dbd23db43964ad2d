"""Prediction and monitoring with a trained model: `pytest benches/test_prediction.py -s`."""

import resource
import subprocess
import sys
import time
import timeit
from pathlib import Path

import numpy as np
import pytest
import soundfile
import vmdrs_py

import bearingfast as bf
from bearingfast.datasets.simulator import simulate

# A child's own peak, which getrusage would mix with that of the process that started it.
WITH_PEAK = """
import atexit, sys
atexit.register(lambda: print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]))
from bearingfast.cli import main
main()
"""


@pytest.fixture(scope="module")
def model_file(paper_windows, tmp_path_factory):
    windows, labels = paper_windows
    rows = (np.random.default_rng(0).permutation(400)[:28] + 400 * np.arange(10)[:, None]).ravel()
    path = tmp_path_factory.mktemp("model") / "model"
    bf.FaultClassifier(sample_rate=12000).fit(windows[rows], labels[rows]).save(path)
    return path


@pytest.fixture(scope="module")
def model(model_file):
    return bf.Predictor(model_file)


def run(*arguments):
    return subprocess.run([sys.executable, *arguments], check=True, capture_output=True).stdout


def best(function, repeat):
    return min(timeit.repeat(function, number=1, repeat=repeat))


def peak_megabytes(*arguments):
    return int(run("-c", WITH_PEAK, *arguments).split()[-1]) / 1000


@pytest.mark.parametrize("suffix", ["wav", "csv"])
def test_one_file_from_a_cold_start(model_file, tmp_path, suffix):
    signal, path = simulate("outer", duration=10), tmp_path / f"a.{suffix}"
    if suffix == "wav":
        soundfile.write(path, signal, 12000, subtype="FLOAT")
    else:
        np.savetxt(path, signal, fmt="%.6f")
    words = ["predict", model_file, path, "--sample-rate", "12000"]
    ours = best(lambda: run("-m", "bearingfast", *words), 4)
    torch, peak = best(lambda: run("-c", "import torch"), 4), peak_megabytes(*words)
    print(f"\npredict {ours:.2f} s, {peak:.0f} MB; import torch {torch:.2f} s")
    assert ours < torch / 2
    assert peak <= 200


def test_an_hour_at_51_khz(model_file, tmp_path):
    minute = simulate("outer", duration=60, sample_rate=51200)
    with soundfile.SoundFile(tmp_path / "a.wav", "w", 51200, 1, "PCM_16") as file:
        for _ in range(60):
            file.write(0.9 * minute / abs(minute).max())
    start = time.perf_counter()
    peak = peak_megabytes(
        "predict", model_file, tmp_path / "a.wav", "--rpm", "1800", "--bearing", "6205"
    )
    print(f"\nan hour in {time.perf_counter() - start:.1f} s and {peak:.0f} MB")
    assert peak < 1500


def test_windows_to_labels(paper_windows, model):
    windows, few = paper_windows[0], paper_windows[0][::40]
    peer = best(lambda: [vmdrs_py.VMD(w, 2000, 0, 4, 0, 1, 1e-7) for w in few], 7) / len(few)
    ours = best(lambda: model.predict(windows), 7) / len(windows)
    print(f"\npredict {ours * 1e6:.1f} us; vmdrs-py {peer * 1e6:.0f} us; ratio {peer / ours:.0f}")
    assert peer / ours >= 100


def test_latency_of_one_window(paper_windows, model):
    monitor = bf.Monitor(model)
    median = np.median([best(lambda w=w: monitor.feed(w), 1) for w in paper_windows[0]])
    print(f"\nmedian latency {median * 1e3:.2f} ms")
    assert median <= 0.5e-3


@pytest.mark.parametrize(("rate", "target"), [(12000, 2000), (48000, 500)])
def test_channels_that_keep_up(paper_windows, model, rate, target):
    chunk = np.repeat(paper_windows[0][::8], rate // 12000, axis=1).astype(np.float32)
    monitor = bf.Monitor(model, n_channels=len(chunk), sample_rate=rate)
    times = timeit.repeat(lambda: monitor.feed(chunk), number=1, repeat=45)[5:]
    channels = chunk.size / rate / np.mean(times)
    print(f"\n{channels:.0f} channels at {rate} Hz")
    assert channels >= target


def test_ten_hours_in_flat_memory(paper_windows, model):
    monitor, chunk = bf.Monitor(model), paper_windows[0][::16].ravel()
    resident, start = [], time.perf_counter()
    for _ in range(10):
        for _ in range(3600 * 12000 // len(chunk) + 1):
            monitor.feed(chunk)
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        resident.append(pages * resource.getpagesize() / 1e6)
    print(f"\nten hours in {time.perf_counter() - start:.0f} s; MB by hour: {np.round(resident)}")
    assert resident[-1] - resident[0] < 50
