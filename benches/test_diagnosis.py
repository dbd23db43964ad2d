"""`diagnose` and `resample_angle` beside their peers: `pytest benches/test_diagnosis.py -s`.

Install those with `pip install --no-deps predictive-maintenance-mcp==0.13.0 rota-order==0.3.0`.
The second is under the GPL, and is never a dependency.
"""

import subprocess
import sys
import tracemalloc
from collections import Counter
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from itertools import combinations

import numpy as np
import pytest

import bearingfast as bf
from bearingfast.datasets.simulator import simulate

BEARING = bf.Bearing.parse("6205")
ACRONYMS = {"BPFI": "inner", "BPFO": "outer", "BSF": "ball", "FTF": "cage"}
PLACES = np.linspace(-1, 1, 201)
DRIFT = 1800 * (1 + 0.09 * PLACES + 0.06 * np.sin(5 * PLACES))


def ours(x, rate, rpm):
    return bf.diagnose(x, sample_rate=rate, rpm=rpm, bearing=BEARING).faults


@pytest.fixture(scope="module")
def theirs():
    name = "predictive_maintenance_mcp"
    if not (spec := find_spec(name)):
        pytest.skip("needs predictive-maintenance-mcp")
    sys.modules[name] = module_from_spec(spec)  # its __init__ would load a whole server
    check = import_module(f"{name}.diagnostics.bearing_analyzer").check_frequency_set

    def run(x, rate, rpm):
        hertz = {key: BEARING.orders[fault] * rpm / 60 for key, fault in ACRONYMS.items()}
        found = [c for c in check(x, rate, hertz, rpm)["fault_checks"] if c["detected"]]
        # Its own choice leaves ties to the order of the list; the higher peak does it more credit.
        found.sort(key=lambda c: (c["evidence_strength"] == "high", c["magnitude"]))
        return [ACRONYMS[c["fault_type"]] for c in found[-1:]]

    return run


@pytest.fixture(scope="module")
def recordings(data):
    return [
        (name, entry, entry.read())
        for name in ("cwru", "spectraquest", "uestc")
        for entry in bf.read_manifest(data / name / "manifest.csv")
        if entry.bearing or entry.label == "normal"
    ]


@pytest.mark.parametrize(
    ("faults", "seconds", "rate", "target"),
    [
        (["outer"], 1, 12000, 2),
        (["outer"], 10, 12000, 3),
        ([], 10, 12000, 3),
        (["inner"], 10, 51200, 3),
        (["outer"], 100, 12000, 3),
    ],
    ids=str,
)
def test_steady(race, theirs, faults, seconds, rate, target):
    x = simulate(faults, duration=seconds, sample_rate=rate)
    assert ours(x, rate, 1800) == faults
    peers = {"mcp": lambda: theirs(x, rate, 1800)}
    race(lambda: ours(x, rate, 1800), peers, target=target, budget=0.4)


def test_steady_real_recordings(race, theirs, recordings):
    chosen = [
        (r.signal[:120_000], 12000, e.rpm) for _, e, r in recordings if r.sample_rate == 12000
    ]

    def each(tool):
        return lambda: [tool(*arguments) for arguments in chosen[::6]]

    race(each(ours), {"mcp": each(theirs)}, target=3)


def test_drifting(race, theirs):
    speed, angle = pytest.importorskip("rota.speed"), pytest.importorskip("rota.angle")
    x, times = simulate("outer", duration=10, rpm=DRIFT), np.arange(120_000) / 12000

    def peers():
        ridge = speed.rpm_from_ridge(x, 12000, (1450, 2150))
        rpm = np.interp(times, ridge.t, ridge.rpm)
        return theirs(angle.angular_resample(x, 12000, rpm, samples_per_rev=400).x, 12000, 1800)

    assert ours(x, 12000, 1800) == peers() == ["outer"]
    race(lambda: ours(x, 12000, 1800), {"rota + mcp": peers}, budget=0.5)


@pytest.mark.parametrize("per_turn", [64, 512])
def test_resample_angle(race, per_turn):
    angle = pytest.importorskip("rota.angle")
    x, rpm = simulate(duration=10), np.linspace(1200, 2400, 120_000)
    race(
        lambda: bf.resample_angle(x, sample_rate=12000, rpm=rpm, samples_per_turn=per_turn),
        {"rota": lambda: angle.angular_resample(x, 12000, rpm, samples_per_rev=per_turn)},
        target=2,
    )


@pytest.mark.parametrize("rpm", [1800, [1750, 1850, 1750]], ids=["steady", "drifting"])
def test_an_hour_needs_less_memory_than_its_samples(benchmark, rpm):
    minute = simulate("outer", duration=60, sample_rate=51200, rpm=rpm).astype(np.float32)
    x = np.tile(minute, 60)
    tracemalloc.start()
    faults = benchmark.pedantic(ours, (x, 51200, 1800), rounds=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(f"\n{peak / 1e6:.0f} MB beside {x.nbytes / 1e6:.0f}, {benchmark.stats.stats.min:.1f} s")
    assert faults == ["outer"]
    assert peak < x.nbytes


def test_accuracy_beside_the_other_tool(theirs, recordings):
    noise = np.random.default_rng(0).standard_normal((100, 120_000))
    tables = []
    for tool in (ours, theirs):
        counts = Counter(noise=sum(bool(tool(x, 12000, 1797)) for x in noise))
        for name, entry, recording in recordings:
            fault = entry.extra["fault"]
            named = tool(recording.signal, recording.sample_rate, entry.rpm)
            counts["sound" if fault == "normal" else f"{name} wrong"] += bool(set(named) - {fault})
            counts[f"{name} named"] += named == [fault] and entry.extra.get("clear") != "no"
        tables.append(counts)
    print("\n", *tables, sep="\n")
    assert +tables[0] == {"cwru named": 41, "spectraquest named": 18}


def test_accuracy_on_sums_of_two_recordings(recordings):
    """Pairs at one load and equal power, each of which is named rightly on its own."""
    singles = [
        (name, entry, recording.signal[:120_000] / recording.signal.std(), recording.sample_rate)
        for name, entry, recording in recordings
        if ours(recording.signal, recording.sample_rate, entry.rpm) == [entry.extra["fault"]]
    ]
    counts = Counter()
    for (name, one, x, rate), (_, other, y, _) in combinations(singles, 2):
        faults = {one.extra["fault"], other.extra["fault"]}
        if one.condition == other.condition and len(faults) == 2:
            named = set(ours(x + y, rate, one.rpm))
            counts[name, *sorted(faults), "wrong" if named - faults else f"{len(named)} named"] += 1
    print("\n", *sorted(counts.items()), sep="\n")
    assert not any(key[-1] == "wrong" for key in counts)


def test_demo_ends_within_a_minute(benchmark, tmp_path):
    command = [sys.executable, "-m", "bearingfast", "demo", "--out", tmp_path]
    options = {"check": True, "timeout": 60, "capture_output": True, "text": True}
    assert "inner (" in benchmark.pedantic(subprocess.run, (command,), options).stdout
