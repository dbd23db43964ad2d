"""Every command and public function on simulated input: `pytest benches/test_interfaces.py -s`.

Each runs on a small input, a usual one and ten times that. A command's time includes its start.
"""

import subprocess
import sys
import timeit

import numpy as np
import pytest
import soundfile

import bearingfast as bf
from bearingfast.datasets.simulator import simulate

RATE = 12000
SECONDS = (1, 10, 100)
STATES = {"normal": (), "inner": "inner", "outer": "outer", "ball": "ball"}
BEARING = ["--rpm", "1500", "--bearing", "6203"]


def run(*arguments, stdin=None):
    command = [sys.executable, *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True, input=stdin)


def best(function, repeat):
    return min(timeit.repeat(function, number=1, repeat=repeat))


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    """Per size: a folder of four labelled recordings, one of their files, and its samples."""
    made = []
    for seconds in SECONDS:
        folder = tmp_path_factory.mktemp("data")
        for seed, (label, fault) in enumerate(STATES.items()):
            signal = simulate(fault, duration=seconds, rpm=1500, bearing="6203", seed=seed)
            (folder / label).mkdir()
            soundfile.write(
                file := folder / label / "2026-01-05.wav", signal, RATE, subtype="FLOAT"
            )
        made.append((folder, file, signal.astype(np.float32)))
    return made


@pytest.fixture(scope="module")
def model(cases, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model"
    run("-m", "bearingfast", "train", cases[1][0], "--out", path)
    return path


@pytest.mark.parametrize(
    "arguments", [["-c", "import bearingfast"], ["-m", "bearingfast", "--help"]]
)
def test_start_up(arguments):
    numpy, ours = (best(lambda a=a: run(*a), 9) for a in (["-c", "import numpy"], arguments))
    print(f"\n{arguments[-1]}: {ours:.3f} s; import numpy: {numpy:.3f} s")
    assert ours - numpy <= 0.15


COMMANDS = {
    "info": "info {file}",
    "diagnose": "diagnose {file} " + " ".join(BEARING),
    "diagnose --report": "diagnose {file} --report {out}.html " + " ".join(BEARING),
    "preprocess": "preprocess {folder} --out {out}",
    "predict": "predict {model} {file}",
    "monitor": "monitor {model} - --sample-rate 12000",
    "monitor --baseline": "monitor - --sample-rate 12000 --baseline 5",
    "trend": "trend {folder}",
    "train": "train {folder} --out {out}",
    "evaluate": "evaluate {folder} --seeds 1",
    "export": "export {model} --out {out}",
}


@pytest.mark.parametrize("name", COMMANDS)
def test_command(name, cases, model, tmp_path):
    times = []
    for folder, file, signal in cases[: 1 if name == "export" else None]:
        places = {"folder": folder, "file": file, "model": model, "out": tmp_path / folder.name}
        words = [word.format(**places) for word in COMMANDS[name].split()]
        stream = signal.tobytes() if name.startswith("monitor") else b""
        times.append(best(lambda w=words, s=stream: run("-m", "bearingfast", *w, stdin=s), 1))
    print(f"\n| `{name}` | " + " | ".join(f"{t:.1f} s" for t in times) + " |")


def test_functions(cases, model, tmp_path):
    clf, times = bf.load(model), {}
    for folder, file, signal in cases:
        windows = bf.frame(signal)
        bins, labels = bf.rfft(windows), np.arange(len(windows)) % 2
        history = [bf.Recording(signal, RATE, time=day * 86400.0) for day in range(20)]
        calls = {
            "frame": (bf.frame, [signal], {"normalize": "zscore"}),
            "rfft": (bf.rfft, [windows], {}),
            "irfft": (bf.irfft, [bins], {}),
            "spectrum": (bf.spectrum, [signal], {}),
            "vmd, windows": (bf.vmd, [windows], {}),
            "vmd, whole": (bf.vmd, [signal], {}),
            "VMD": (bf.VMD, [signal, 2000, 0, 4, 0, 1, 1e-7], {}),
            "select_n_modes": (bf.select_n_modes, [signal], {}),
            "knn_graph": (bf.knn_graph, [abs(bins)], {}),
            "read": (bf.read, [file], {}),
            "read_manifest": (bf.read_manifest, [folder], {}),
            "diagnose": (
                bf.diagnose,
                [signal],
                {"sample_rate": RATE, "rpm": 1500, "bearing": 6203},
            ),
            "diagnose, a range": (
                bf.diagnose,
                [signal],
                {"sample_rate": RATE, "rpm": (1100, 1760)},
            ),
            "resample_angle": (
                bf.resample_angle,
                [signal],
                {"sample_rate": RATE, "rpm": [1400, 1600], "samples_per_turn": 512},
            ),
            "trend": (bf.trend, [{"pump": history}], {}),
            "fit, nearest": (bf.FaultClassifier("nearest").fit, [windows, labels], {}),
            "predict": (clf.predict, [windows], {}),
            "Monitor.feed": (bf.Monitor(clf).feed, [signal], {}),
            "save": (clf.save, [tmp_path / "model"], {}),
            "load": (bf.load, [model], {}),
            "Predictor": (bf.Predictor, [model], {}),
        }
        for name, (function, arguments, options) in calls.items():
            seconds = best(lambda f=function, a=arguments, o=options: f(*a, **o), 3)
            times.setdefault(name, []).append(f"{float(f'{seconds * 1e3:.3g}'):,g} ms")
    print("", *(f"| `{name}` | {' | '.join(row)} |" for name, row in times.items()), sep="\n")
