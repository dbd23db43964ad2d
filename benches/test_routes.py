"""`diagnose` and `predict` as whole commands, on many short files and on one long one."""

import json
import subprocess
import sys
from time import perf_counter

import numpy as np
import pytest
import soundfile

import bearingfast as bf
from bearingfast.datasets.simulator import simulate

N_FILES = 10_000
STATES = {"normal": (), "inner": "inner", "outer": "outer"}
# A child's peak memory starts at its parent's, so a small process stands between.
MEASURED = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "bearingfast", *sys.argv[1:]], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
"""


def command(folder, *args):
    """The answers, the seconds and the largest process's peak bytes."""
    start = perf_counter()
    line = [sys.executable, "-c", MEASURED, *map(str, args), "--json"]
    done = subprocess.run(line, cwd=folder, capture_output=True, check=True)
    peak = int(done.stderr.split()[-1]) * (1 if sys.platform == "darwin" else 1024)
    return json.loads(done.stdout), perf_counter() - start, peak


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    windows = {name: bf.frame(simulate(faults, duration=2)) for name, faults in STATES.items()}
    labels = [name for name in windows for _ in windows[name]]
    path = tmp_path_factory.mktemp("model") / "model.safetensors"
    bf.FaultClassifier(sample_rate=12000).fit(np.concatenate([*windows.values()]), labels).save(
        path
    )
    return path


@pytest.fixture(scope="module")
def route(tmp_path_factory):
    """One second at 12 kHz in each file; a third are sound."""
    folder = tmp_path_factory.mktemp("route")
    signals = [simulate(faults, duration=120, seed=7) for faults in STATES.values()]
    for i in range(N_FILES):
        piece = signals[i % 3][137 * i :][:12000]
        soundfile.write(folder / f"{i}.wav", piece / 20, 12000, subtype="PCM_16")
    (folder / "route.csv").write_text("\n".join(["path", *(f"{i}.wav" for i in range(N_FILES))]))
    return folder


def test_diagnose_many_short_files(route):
    options = "--manifest", "route.csv", "--rpm", 1800, "--bearing", 6205
    answers, seconds, _ = command(route, "diagnose", *options)
    print(f"\ndiagnose: {1e3 * seconds / N_FILES:.2f} ms a file")
    assert np.mean([a["faults"] == ["outer"] for a in answers[2::3]]) > 0.99
    assert seconds / N_FILES <= 2.5e-3


def test_predict_many_short_files(route, model):
    answers, seconds, _ = command(route, "predict", model, "--manifest", "route.csv")
    print(f"\npredict: {1e3 * seconds / N_FILES:.2f} ms a file")
    assert np.mean([a["label"] == "outer" for a in answers[2::3]]) > 0.99
    assert seconds / N_FILES <= 3.5e-3


def test_diagnose_an_hour_with_a_report(tmp_path):
    # Whole turns of the shaft and whole periods of the fault, so that the joins do not show.
    bearing = bf.Bearing.parse("inner=5.415,outer=3.585,ball=4.714")
    piece = simulate("outer", duration=20, sample_rate=51200, rpm=1800, bearing=bearing) / 20
    with soundfile.SoundFile(tmp_path / "hour.wav", "w", 51200, 1, "PCM_16") as file:
        for _ in range(180):
            file.write(piece)
    options = "--rpm", 1800, "--bearing", 6205, "--unit", "g", "--scale", 20, "--report", "a.html"
    [answer], seconds, peak = command(tmp_path, "diagnose", "hour.wav", *options)
    print(f"\nan hour: {seconds:.1f} s, {peak / 1e9:.2f} GB")
    assert answer["faults"] == ["outer"]
    assert peak < 1.5e9
