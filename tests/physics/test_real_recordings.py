"""The figures of docs/diagnose.md, by the protocols that it describes."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pytest
from scipy.signal import resample_poly

import bearingfast as bf
from bearingfast.datasets.simulator import simulate_tach

UESTC = "inner=4.82,outer=3.18,ball=4.67,cage=0.398"


@dataclass
class Case:
    signal: np.ndarray
    rate: float
    rpm: float
    fault: str
    clear: bool

    def diagnose(self, speeds=None, **options):
        """With `speeds`, as if the shaft had gone through these shares of its mean speed."""
        x = self.signal
        if speeds is not None:
            steps = np.interp(np.arange(x.size), np.linspace(0, x.size, len(speeds)), speeds)
            x = np.interp(8 * steps.cumsum(), np.arange(8 * x.size), resample_poly(x, 8, 1))
        options = {"rpm": self.rpm, "bearing": "6205", **options}
        return bf.diagnose(x, sample_rate=self.rate, **options)


@pytest.fixture(scope="module")
def rigs(data):
    def case(entry):
        recording, clear = entry.read(), entry.extra.get("clear") != "no"
        return Case(recording.signal, recording.sample_rate, entry.rpm, entry.extra["fault"], clear)

    names = ("cwru", "spectraquest", "uestc")
    return {name: [*map(case, bf.read_manifest(data / name / "manifest.csv"))] for name in names}


@pytest.fixture(scope="module")
def clear(rigs):
    cases = [c for c in rigs["cwru"] + rigs["spectraquest"] if c.clear and c.fault != "normal"]
    assert len(cases) == 62
    return cases


def tally(cases, results):
    counts = Counter()
    for case, result in zip(cases, results, strict=True):
        counts["named"] += result.faults == [case.fault]
        counts["wrong"] += bool(set(result.faults) - {case.fault})
        counts["cleared"] += result.verdict == "no_fault_found"
    return dict(counts)


def guess(result):
    return next(part for part in result.suspects if part != "cage")


def test_cwru(rigs):
    cases = [case for case in rigs["cwru"] if case.fault != "normal"]
    results = [case.diagnose() for case in cases]
    assert tally(cases, results) == {"named": 41, "wrong": 0, "cleared": 4}
    right = Counter(c.fault for c, r in zip(cases, results, strict=True) if guess(r) == c.fault)
    assert right == {"inner": 12, "outer": 24, "ball": 16}


def test_spectraquest(rigs):
    cases = [case for case in rigs["spectraquest"] if case.fault != "normal"]
    assert all(case.diagnose().faults == [case.fault] for case in cases)


def test_uestc_is_never_cleared_when_damaged_nor_given_a_wrong_part(rigs):
    cases = [case for case in rigs["uestc"] if case.fault != "normal"]
    counts = tally(cases, [case.diagnose(bearing=UESTC) for case in cases])
    assert counts == {"named": 6, "wrong": 0, "cleared": 0}


def test_sound_bearings(rigs, data):
    for name, cases in rigs.items():
        for case in (case for case in cases if case.fault == "normal"):
            result = case.diagnose(bearing=UESTC if name == "uestc" else "6205")
            assert not result.faults
            assert result.verdict == "no_fault_found" or name == "uestc"
    shallow = np.load(data / "hit_self_built" / "normal_1200.npy")
    assert not bf.diagnose(shallow, sample_rate=51200, rpm=1200, bearing="6205").faults


def test_ims_from_sound_to_failed_to_stopped(data):
    sound, early, late = Counter(), Counter(), Counter()
    for entry in bf.read_manifest(data / "ims" / "manifest.csv"):
        snapshot, options = int(entry.extra["snapshot"]), {"rpm": 2000, "bearing": entry.bearing}
        if snapshot < 500 or (entry.point == "bearing 1" and snapshot >= 540):
            result = bf.diagnose(entry.read().signal, sample_rate=20480, **options)
            if snapshot < 980:
                (sound if snapshot < 500 else early if snapshot < 650 else late)[
                    result.headline
                ] += 1
            assert result.stopped == (snapshot == 982)
    assert (sound["no fault found"] >= 245, sound.total()) == (True, 260), sound
    assert sound.keys() == {"no fault found", "inconclusive"}
    assert early.keys() == {"inconclusive", "outer race fault"}
    assert late == {"outer race fault": 165}
    hum = np.load(data / "exports" / "stopped.npy")
    assert bf.diagnose(hum, sample_rate=20000, **options).headline == "stopped"


def test_wrong_speed(clear):
    cases = [case for case in clear for _ in range(5)]
    results = [c.diagnose(rpm=c.rpm * k) for c in clear for k in (0.8, 0.9, 1.1, 1.2, 1.5)]
    assert tally(cases, results) == {"named": 0, "wrong": 0, "cleared": 3}
    pairs = list(zip(cases, results, strict=True))
    assert not any(r.rpm_measured and abs(r.rpm / c.rpm - 1) > 0.04 for c, r in pairs)
    assert sum(abs((r.likelier_rpm or 0) / c.rpm - 1) < 0.04 for c, r in pairs) >= 290


@pytest.mark.parametrize("error", [-0.03, 0.03])
def test_nameplate_speed(clear, error):
    counts = tally(clear, [case.diagnose(rpm=case.rpm * (1 + error)) for case in clear])
    assert (counts["named"] >= 59, counts["wrong"]) == (True, 0), counts


def test_range(clear):
    rng = np.random.default_rng(0)
    lowest = [case.rpm / 1.6 ** rng.random() for case in clear]
    results = [c.diagnose(rpm=(low, 1.6 * low)) for c, low in zip(clear, lowest, strict=True)]
    counts = tally(clear, results)
    assert (counts["named"] >= 58, counts["wrong"]) == (True, 0), counts


def test_drift(clear):
    rng, places = np.random.default_rng(0), np.linspace(-1, 1, 500)

    def drift():
        wave = np.sin(np.pi * rng.uniform(0.5, 2) * places + rng.uniform(0, 2 * np.pi))
        shape = rng.uniform(-1, 1) * places + rng.uniform(0.2, 1) * (wave - wave.mean())
        return 1 + 0.15 * shape / np.abs(shape).max()

    counts = tally(clear, [case.diagnose(drift()) for case in clear])
    assert (counts["named"] >= 59, counts["wrong"]) == (True, 0), counts


def test_tachometer(clear):
    def run_up(case, seed):
        speeds, duration = np.array([2, 4]) / 3, case.signal.size / case.rate
        flaws = {"missed": 0.05, "doubled": 0.05, "seed": seed}
        tach = simulate_tach(case.rpm * speeds, duration=duration, sample_rate=case.rate, **flaws)
        return case.diagnose(speeds, rpm=None, tach=tach)

    counts = tally(clear, map(run_up, clear, range(62)))
    assert (counts["named"] >= 60, counts["wrong"]) == (True, 0), counts


def test_no_bearing_or_part_of_one(clear):
    orders = bf.Bearing.parse("6205").orders
    firsts = [(case.diagnose(bearing=None).impact_orders or [0])[0] for case in clear]
    assert (
        sum(abs(f / orders[c.fault] - 1) < 0.02 for c, f in zip(clear, firsts, strict=True)) >= 58
    )
    races = [case for case in clear if case.fault != "ball"]
    for bearing in ("n_balls=9", "inner=5.415,outer=3.585"):
        counts = tally(races, [case.diagnose(bearing=bearing) for case in races])
        assert (len(races), counts["named"], counts["wrong"]) == (55, 54, 0)
