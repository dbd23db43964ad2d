"""Training, on two cores: `pytest benches/test_model.py -s`."""

import os
import subprocess
import sys
import timeit
from contextlib import contextmanager

import numpy as np
import pytest
import soundfile
import vmdpy

import bearingfast as bf
from bearingfast.datasets.simulator import simulate

VMD_SETTINGS = (2000, 0, 4, 0, 1, 1e-7)
STATES = {"normal": (), "inner": "inner", "outer": "outer", "ball": "ball", "cage": "cage"}
COMMANDS = {
    "train": "train {folder} --out {folder}.model --overwrite",
    "evaluate": "evaluate {folder} --seeds 1",
}
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def best(function, rounds):
    return min(timeit.repeat(function, number=1, repeat=rounds))


def python(*arguments):
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    """Runs a command, start included, on ten simulated recordings of 10 s at 12 kHz."""
    folder = tmp_path_factory.mktemp("recordings")
    for seed, (label, fault) in enumerate(2 * list(STATES.items())):
        (folder / label).mkdir(exist_ok=True)
        signal = simulate(fault, duration=10, seed=seed)
        soundfile.write(folder / label / f"{seed}.wav", signal, 12000, subtype="FLOAT")
    return lambda name: python(
        "-m", "bearingfast", *(word.format(folder=folder) for word in COMMANDS[name].split())
    )


@contextmanager
def every_core_taken():
    spin = [sys.executable, "-c", "while True: pass"]
    others = [subprocess.Popen(spin) for _ in range(os.cpu_count())]
    try:
        yield
    finally:
        for other in others:
            other.kill()
            other.wait()


def test_fit_on_280_windows(paper_windows):
    windows, labels = paper_windows
    rows = (np.random.default_rng(0).permutation(400)[:28] + 400 * np.arange(10)[:, None]).ravel()
    clf, some = bf.FaultClassifier(sample_rate=12000), windows[::40]
    ours = best(lambda: clf.fit(windows[rows], labels[rows]), 3)
    peer = best(lambda: [vmdpy.VMD(window, *VMD_SETTINGS) for window in some], 3)
    peer *= len(windows) / len(some)
    print(f"\nfit {ours:.2f} s; vmdpy on 4,000 windows {peer:.1f} s; ratio {peer / ours:.1f}")
    assert peer / ours >= 15


def test_train_beside_an_import(command):
    peer = best(lambda: python("-c", "import torch_geometric"), 2)
    ours = best(lambda: command("train"), 2)
    print(f"\ntrain {ours:.1f} s; import torch_geometric {peer:.2f} s; ratio {ours / peer:.2f}")
    assert ours / peer <= 4.5


@pytest.mark.parametrize("name", COMMANDS)
def test_on_a_busy_machine(command, name):
    alone = best(lambda: command(name), 1)
    with every_core_taken():
        busy = best(lambda: command(name), 1)
    print(f"\n{name} {alone:.1f} s alone, {busy:.1f} s when busy; ratio {busy / alone:.2f}")
    assert busy / alone <= 2.5
