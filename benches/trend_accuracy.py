"""`trend` beside two simple rules, on the runs to failure: python benches/trend_accuracy.py"""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.stats import kurtosis, skew
from sklearn.neighbors import LocalOutlierFactor
from sklearn.preprocessing import StandardScaler

from bearingfast.history import Trend, trend
from bearingfast.io import read_manifest

BASELINE = 20


@dataclass(frozen=True)
class Run:
    """One bearing's life: the snapshots that were recorded, what we say of them, and its files."""

    snapshots: np.ndarray
    ours: Trend
    entries: list

    def first(self, flags):
        return int(self.snapshots[np.argmax(flags)]) if np.any(flags) else None

    def early(self, warned):
        """The warned share of the first third of its life, past the baseline."""
        return np.mean(warned[BASELINE:][self.snapshots[BASELINE:] <= self.snapshots[-1] / 3])

    def warning(self, warned):
        """The length in snapshots of the unbroken warned stretch that ends it."""
        start = np.flatnonzero(~np.asarray(warned)).max() + 1
        return int(self.snapshots[-1] - self.snapshots[start]) if start < len(warned) else 0


def load(folder):
    entries, runs = read_manifest(folder), {}
    for result in sorted(trend(folder, baseline=BASELINE), key=lambda result: result.point):
        own = [entry for entry in entries if entry.point == result.point]
        runs[result.point] = Run(np.array([int(e.extra["snapshot"]) for e in own]), result, own)
    return runs


def warned(result):
    return np.array([check.status in ("watch", "act") for check in result.history])


def peers(run, axes=slice(None)):
    """Like ours, each peer warns from the third recording in a row, which does it most credit."""
    x = np.array([[axis.signal for axis in e.read_channels()] for e in run.entries])[:, axes]
    x -= x.mean(axis=-1, keepdims=True)
    rms, peak = x.std(axis=-1), np.abs(x).max(axis=-1)
    features = np.hstack([rms, peak, peak / rms, kurtosis(x, axis=-1), skew(x, axis=-1)])
    z = StandardScaler().fit(features[:BASELINE]).transform(features)
    factor = LocalOutlierFactor(BASELINE // 2, novelty=True).fit(z[:BASELINE])
    flags = {
        "three sigma on RMS": (z[:, : rms.shape[1]] > 3).any(axis=1),
        "local outlier factor": factor.predict(z) < 0,
    }
    after = np.arange(len(z)) >= BASELINE
    return {name: np.convolve(each & after, np.ones(3))[:-2] == 3 for name, each in flags.items()}


def summary(runs, flags):
    """The mean warned share of the first third, and the median warning."""
    pairs = list(zip(runs, flags, strict=True))
    early = np.mean([run.early(each) for run, each in pairs])
    return float(early), float(np.median([run.warning(each) for run, each in pairs]))


def main():
    data = Path(os.environ["BEARINGFAST_DATA"])
    ims, femto = load(data / "ims"), load(data / "femto")
    flags = {name: {"trend": warned(run.ours), **peers(run)} for name, run in (ims | femto).items()}
    print("rule | IMS 1 first warned | IMS 2 first warned | FEMTO early | median warning | each")
    for rule in flags["bearing 1"]:
        firsts = [run.first(flags[name][rule]) for name, run in ims.items()]
        early, warning = summary(femto.values(), [flags[name][rule] for name in femto])
        each = {name: run.warning(flags[name][rule]) for name, run in femto.items()}
        print(rule, *firsts, f"{early:.1%}", warning, each, sep=" | ")
    run = ims["bearing 1"]
    print("IMS 1: outer race named", run.first(["outer" in c.faults for c in run.ours.history]))
    print("IMS 1: act", run.first([check.status == "act" for check in run.ours.history]))


if __name__ == "__main__":
    main()
