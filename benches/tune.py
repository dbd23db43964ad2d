"""Searches around the spectral model's tuned constants, one at a time.

    BEARINGFAST_DATA=... python benches/tune.py [NAME...]

Each constant, or each whose name holds a NAME, is tried lower and higher, and the better value is
kept for the rest of the search. The first four figures of a line are in %: errors, and calibration
error, on the classes of training and on unseen bearings. Their weighted sum is the loss. The last
is that loss on a simulated rig, which has no say: distrust a gain that it does not share.

Each network is trained once. A trial fits the spectral parts again, and takes about ten seconds.
"""

import sys
from dataclasses import asdict, dataclass
from unittest.mock import patch

import numpy as np
import torch
from accuracy import MANIFESTS, by_part, entries_of

import bearingfast as bf
from bearingfast.datasets.noise import add_noise
from bearingfast.datasets.simulator import simulate
from bearingfast.datasets.splits import draw_per_class, split
from bearingfast.evaluation.metrics import calibration_error
from bearingfast.features.corpus import corpus_of
from bearingfast.features.pipeline import normalized
from bearingfast.models.scoring import SCORING, Scoring
from bearingfast.models.table import Architecture
from bearingfast.training import fit_limits, fit_spectral, groups
from bearingfast.training.fit_network import Examples
from bearingfast.training.recipes import get_recipe

RECIPE = get_recipe("robust", "tgcfn")
TUNED_IN_SCORING = """
    outline_lags shape_lags detail_lags tail_floor level_sharpness noisy_from_level noise_penalty
    burst_weight novelty_gate speed_gate vote_weights moving_share least_novelty rhythm_weight
    leeway_per_octave near_shape near_outline near_surprise lead_weight longest_lead near_width
    varied_margin discord_weight hunch_weights
""".split()  # noqa: SIM905
TUNED_IN_FITTING = {
    **dict.fromkeys(["_RANK", "_RANK_SHRINKAGE", "_LAG_SMOOTHING"], fit_spectral),
    **dict.fromkeys(["_SHAPE_LIMIT", "_SHARE_OF_RELIEF", "_SHAPE_ROOM"], fit_limits),
    **dict.fromkeys(["_UNDER_FEW", "_UNDER_HALF", "_CONTRAST_SCATTER"], fit_limits),
    "_SHAPE_GAP": groups,
}
STEPS = (0.75, 1.33)
# A wrong label for a known class matters most; for a new bearing, an honest confidence does.
WEIGHTS = (1.0, 0.25, 0.02, 0.25)
TEST_WINDOWS = 300


class Replay(torch.nn.Module):
    """Stands in for a network, whose logits arrive in place of its modes."""

    def forward(self, inputs):
        return inputs.series


@dataclass
class Case:
    """Training windows, and tests: the features and the true classes of each."""

    examples: Examples
    tests: list

    @classmethod
    def of(cls, windows, labels, rpm, train, tests, rng):
        """`tests` holds rows, and the level of noise to add to them or None."""
        clf = bf.FaultClassifier(sample_rate=12000).fit(windows[train], labels[train], rpm[train])
        targets, prepared = np.searchsorted(clf.classes_, labels), []
        for rows, snr_db in tests:
            rows = rows[:: len(rows) // TEST_WINDOWS + 1]
            X = windows[rows] if snr_db is None else add_noise(windows[rows], snr_db, rng)
            arrays = clf.pipeline_.features(X, clf.whole_.feature_names, rpm=rpm[rows])
            features = {name: torch.from_numpy(array) for name, array in arrays.items()}
            with torch.no_grad():
                features["modes"] = clf.network_(clf.network_inputs(X))
            prepared.append((features, targets[rows]))
            if snr_db is None:
                prepared.append((features | {"rpm": features["rpm"] * np.nan}, targets[rows]))
        scored = normalized(windows[train], "zscore", windows.shape[1])
        return cls(Examples(scored, targets[train], rpm=rpm[train]), prepared)

    def figures(self):
        """The share of errors and the calibration error of each test."""
        rng = np.random.default_rng(0)
        whole = fit_spectral.fit_spectral(RECIPE, self.examples, rng, nearest=False)
        whole.add_network(Architecture(Replay, series="modes"), Replay(), None)
        for features, truth in self.tests:
            found = whole(features)[0].numpy()
            right = found.argmax(axis=1) == truth
            yield 1 - right.mean(), calibration_error(found.max(axis=1), right)


def real_cases(rng):
    """The first and last condition of each set, and CWRU's folds by bearing."""
    known, unseen = [], []
    for name in MANIFESTS:
        corpus = corpus_of(entries_of(name))
        data, folds = corpus.layout, split(corpus.layout, "condition")
        for fold in (folds[0], folds[-1]):
            train = draw_per_class(data, fold.train, 28, rng)
            tests = [(fold.test, None), (fold.test, -4), (fold.cross, None)]
            known.append(Case.of(corpus.windows, data.label, data.rpm, train, tests, rng))
    corpus = corpus_of(by_part("cwru/manifest.csv"))
    for fold in split(data := corpus.layout, "bearing"):
        train, tests = fold.train[::16], [(fold.test, None)]
        unseen.append(Case.of(corpus.windows, data.label, data.rpm, train, tests, rng))
    return known, unseen


def simulated_cases(rng):
    """Machine 1 at one of two speeds, and machine 1 after five others."""
    states = [(m, f, r) for m in range(1, 7) for f in ("", "inner", "outer") for r in (1200, 1800)]
    signals = [
        simulate(fault.split(), duration=4, rpm=rpm, machine=machine, seed=seed)[: 40 * 1024]
        for seed, (machine, fault, rpm) in enumerate(states)
    ]
    windows = np.reshape(signals, (-1, 1024)).astype(np.float32)
    machine, labels, rpm = (np.repeat(column, 40) for column in zip(*states, strict=True))
    first, fast, rpm = machine == 1, rpm == 1800, rpm.astype(np.float32)
    slow, others = np.flatnonzero(first & ~fast), np.flatnonzero(~first)
    tests = [(slow, None), (slow, 0)]
    known = Case.of(windows, labels, rpm, np.flatnonzero(first & fast), tests, rng)
    return [known], [Case.of(windows, labels, rpm, others, [(np.flatnonzero(first), None)], rng)]


def measure(rigs, values):
    """The four figures on each rig, with these values of the constants."""
    scoring = Scoring.from_dict(asdict(SCORING) | {n: values[n] for n in TUNED_IN_SCORING})
    changes = [(module, "SCORING", scoring) for module in (fit_spectral, groups)]
    changes += [(module, name, values[name]) for name, module in TUNED_IN_FITTING.items()]
    for change in changes:
        patch.object(*change).start()
    try:
        means = [
            [np.mean([f for case in cases for f in case.figures()], axis=0) for cases in rig]
            for rig in rigs
        ]
    finally:
        patch.stopall()
    return 100 * np.reshape(means, (len(rigs), 4))


def variants(value):
    """`value` with one of its numbers changed by one of the steps. Zeros stay."""
    if isinstance(value, tuple):
        for at, part in enumerate(value):
            yield from ((*value[:at], other, *value[at + 1 :]) for other in variants(part))
    elif value:
        yield from (
            type(value)(round(value * step, 0 if isinstance(value, int) else 4)) for step in STEPS
        )


def search(names):
    rng = np.random.default_rng(0)
    rigs = real_cases(rng), simulated_cases(rng)
    values = {name: getattr(SCORING, name) for name in TUNED_IN_SCORING}
    values |= {name: getattr(module, name) for name, module in TUNED_IN_FITTING.items()}

    def trial(title, change):
        real, simulated = measure(rigs, values | change)
        figures = " ".join(f"{figure:6.2f}" for figure in real)
        print(
            f"{figures} | {real @ WEIGHTS:6.2f} | {simulated @ WEIGHTS:6.2f}  {title}", flush=True
        )
        return real @ WEIGHTS

    best = trial("as released", {})
    for name in [n for n in values if any(part in n.lower() for part in names or [""])]:
        for value in list(variants(values[name])):
            if (loss := trial(f"{name} = {value}", {name: value})) < best:
                best, values[name] = loss, value
    print(values)


if __name__ == "__main__":
    search(sys.argv[1:])
