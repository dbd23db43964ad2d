"""Accuracy, calibration and familiarity on the development recordings, as in docs/results.md.

    BEARINGFAST_DATA=... python benches/accuracy.py [strict] [one-window] [by-bearing] [familiar]

Each part prints its figures, in %, and saves them in docs/results/accuracy.json.
"""

import json
import os
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

import bearingfast as bf
from bearingfast.datasets.splits import draw_per_class, split
from bearingfast.deploy.answer import predict_recording
from bearingfast.evaluation.holdout import fit_corpus
from bearingfast.evaluation.protocols import Protocol, evaluate
from bearingfast.features.corpus import corpus_of

DATA = Path(os.environ["BEARINGFAST_DATA"])
RESULTS = Path(__file__).parents[1] / "docs/results/accuracy.json"
MANIFESTS = {
    "CWRU": "cwru/ten_class.csv",
    "UESTC": "uestc/manifest.csv",
    "SpectraQuest": "spectraquest/manifest.csv",
}
STRICT = Protocol(split="condition", windows=[28], snr_db=[2, -4], noise=["white"], seeds=3)
FIGURES = ("accuracy", "spread", "calibration_error", "confidently_wrong", "familiar")


def entries_of(name):
    return bf.read_manifest(DATA / MANIFESTS[name])


def by_part(manifest):
    """The faulty recordings, labelled by the damaged part."""
    entries = bf.read_manifest(DATA / manifest)
    return [replace(e, label=e.extra["fault"]) for e in entries if e.label != "normal"]


def compared(entries, cases):
    """{case: {model: {test: figures}}}, for cases of a protocol and the facts that it withholds.

    Only the first case trains; the others withhold their facts from the same models.
    """
    models, table = {}, defaultdict(lambda: defaultdict(dict))

    def fit_once(corpus, rows, **settings):
        key = rows.tobytes(), settings["model"], settings["seed"]
        if key not in models:
            models[key] = fit_corpus(corpus, rows, **settings)
        return models[key]

    for case, (protocol, withheld) in cases.items():
        corpus = corpus_of([replace(entry, **dict.fromkeys(withheld)) for entry in entries])
        result = evaluate(corpus, protocol, fit=fit_once)
        for score in result.scores + result.per_recording:
            figures = {name: round(100 * getattr(score, name), 2) for name in FIGURES}
            table[case][score.model][score.test] = figures
    return table


def strict():
    every_noise = replace(STRICT, noise=["white", "pink", "impulsive"])
    cases = {"with speeds": (every_noise, []), "without": (STRICT, ["rpm"])}
    return {name: compared(entries_of(name), cases) for name in MANIFESTS}


def one_window():
    protocol = replace(STRICT, windows=[1], seeds=5)
    cases = {"with speeds": (protocol, []), "without": (protocol, ["rpm"])}
    return {"CWRU": compared(entries_of("CWRU"), cases)}


def by_bearing():
    protocol = Protocol(split="bearing", windows=[None], snr_db=[], seeds=1)
    cases = {
        "with physics": (protocol, []),
        "with speeds": (protocol, ["bearing"]),
        "without": (protocol, ["bearing", "rpm"]),
    }
    sets = {"CWRU": "cwru/manifest.csv", "SpectraQuest": MANIFESTS["SpectraQuest"]}
    return {name: compared(by_part(manifest), cases) for name, manifest in sets.items()}


def recordings(corpus, rows):
    """The signal, speed and label of each recording, from the first of its `rows` on."""
    layout = corpus.layout
    for index in np.unique(layout.recording[rows]):
        first = rows[layout.recording[rows] == index][0]
        own = (layout.recording == index) & (layout.offset >= layout.offset[first])
        signal = corpus.windows[own & (layout.offset % layout.frame_length == 0)].ravel()
        yield signal, float(layout.rpm[first]), layout.label[first]


def familiar():
    """{kind: {case: [recordings that `predict` finds familiar, of how many]}}, by one seed."""
    corpora = {name: corpus_of(entries_of(name)) for name in MANIFESTS}
    counts, rng = defaultdict(lambda: defaultdict(lambda: [0, 0])), np.random.default_rng(0)

    def test(kind, clf, signals):
        for signal, rpm, label in signals:
            for case, speed in (("with speeds", rpm), ("without", None)):
                # Every signal is taken to be at the model's rate, so that none is refused for it.
                answer = predict_recording(clf, bf.Recording(signal, clf.sample_rate), rpm=speed)
                sound = kind.startswith("other condition") and label == "normal"
                for row in [kind, *[f"{kind}, sound"] * bool(sound)]:
                    counts[row][case][0] += answer.familiar
                    counts[row][case][1] += 1

    for name, own in corpora.items():
        layout, folds = own.layout, split(own.layout, "condition")
        for number, fold in enumerate(folds):
            rows = draw_per_class(layout, fold.train, 28, rng)
            clf = fit_corpus(own, rows, model="tgcfn", recipe="robust", seed=0)
            test("same condition", clf, recordings(own, fold.test))
            test(f"other condition, {name}", clf, recordings(own, fold.cross))
            for rig in (corpus for corpus in corpora.values() if corpus is not own):
                test("another rig", clf, recordings(rig, np.arange(len(rig.windows))))
            white, spiky = rng.standard_normal((10, 12000)), rng.standard_t(2, (10, 12000))
            noises = [*white, *white.cumsum(axis=1), *spiky, 0 * white[0]]
            speeds = layout.rpm[rows[0]] * rng.uniform(0.5, 2, len(noises))
            test("noise and silence", clf, zip(noises, speeds, [None] * len(noises), strict=True))
            # Each class is left out once, at the conditions in turn.
            for label in np.unique(layout.label)[number :: len(folds)]:
                rest = rows[layout.label[rows] != label]
                clf = fit_corpus(own, rest, model="tgcfn", recipe="robust", seed=0)
                unseen = fold.test[layout.label[fold.test] == label]
                test("class left out", clf, recordings(own, unseen))
    return counts


if __name__ == "__main__":
    parts = {f.__name__.replace("_", "-"): f for f in (strict, one_window, by_bearing, familiar)}
    for part in sys.argv[1:] or parts:
        found = {part: parts[part]()}
        print(json.dumps(found), flush=True)
        saved = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
        RESULTS.write_text(json.dumps(saved | found, indent=1) + "\n")
