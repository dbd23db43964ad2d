"""Evaluation on a user's recordings: models, a split, a noise sweep, training sizes and seeds."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import product
from typing import Any, get_args

import numpy as np

from bearingfast.datasets.noise import NoiseKind, add_noise
from bearingfast.datasets.splits import Fold, Indices, caveat, draw_per_class, split
from bearingfast.errors import BearingfastError
from bearingfast.evaluation.holdout import fit_corpus, whole_name
from bearingfast.evaluation.own_network import available
from bearingfast.evaluation.recordings import WholeRecordings
from bearingfast.evaluation.scores import Answers, Score, recordings_table, windows_table
from bearingfast.features.corpus import Corpus
from bearingfast.features.pipeline import Floats
from bearingfast.physics import Bearing
from bearingfast.training.classifier import FaultClassifier
from bearingfast.training.loop import Progress
from bearingfast.training.recipes import NEAREST, get_recipe

CLEAN = "held out"
CROSS = "other conditions"
PER_RECORDING = "per recording"


@dataclass(frozen=True)
class Protocol:
    """What `evaluate` runs.

    Attributes:
        model: One name, or several between commas. A network of your own is "module:Class".
        recipe: "robust" or "paper", for all of them.
        split: "time", "recording", "condition" or "bearing".
        windows: The numbers of training windows per class; None means all.
        snr_db: The levels of noise to add to the test windows.
        noise: Its kinds: any of "white", "pink" and "impulsive".
        seeds: How often each fit is repeated.

    Raises:
        BearingfastError: If a model, a recipe or a number is unknown or impossible.

    Examples:
        >>> Protocol("tgcfn, light-cnn", split="bearing").models
        ['tgcfn', 'light-cnn']
    """

    model: str = "tgcfn"
    recipe: str = "robust"
    split: str = "time"
    windows: Sequence[int | None] = (5, None)
    snr_db: Sequence[float] = (8, 2, -4)
    noise: Sequence[NoiseKind] = ("white",)
    seeds: int = 3

    def __post_init__(self) -> None:
        if self.seeds < 1 or not self.windows or any(n is not None and n < 1 for n in self.windows):
            raise BearingfastError("seeds and windows per class must be at least 1")
        if not all(math.isfinite(snr) and abs(snr) <= 100 for snr in self.snr_db):
            raise BearingfastError(f"an SNR must lie within 100 dB of 0, not {self.snr_db}")
        if not set(self.noise) <= set(get_args(NoiseKind)):
            raise BearingfastError(f"the kinds of noise are {', '.join(get_args(NoiseKind))}")
        for model in self.models:
            with available(model):
                get_recipe(self.recipe, model)

    @property
    def models(self) -> list[str]:
        """The names in `model`."""
        return list(dict.fromkeys(name.strip() for name in self.model.split(",")))


@dataclass(frozen=True)
class Evaluation:
    """The result of `evaluate`.

    Attributes:
        protocol: What was run.
        classes: The labels, in the order of the confusion matrices.
        folds: The corpus's rows on each side of the split.
        scores: On windows: for each training size, test and model.
        per_recording: On whole held-out files, as `predict` answers, physics included. Only a
            split by bearing or by recording has them.
        caveat: What the split does and does not show.
        notes: What the user should know about the data.
    """

    protocol: Protocol
    classes: list[str]
    folds: list[Fold] = field(repr=False)
    scores: list[Score]
    per_recording: list[Score]
    caveat: str
    notes: list[str]

    @property
    def n_folds(self) -> int:
        """How many folds the split has."""
        return len(self.folds)

    @property
    def main_test(self) -> str:
        """What the split is about: by condition, the held-out windows are of the trained one."""
        return CROSS if self.protocol.split == "condition" else CLEAN

    def table(self) -> list[list[str]]:
        """A header, a row per training size and model, and chance: accuracy in %, with spreads."""
        return windows_table(self.scores, self.main_test)

    def recordings_table(self) -> list[list[str]]:
        """The same for `per_recording`, with what the answers rest on and how sure they are."""
        return recordings_table(self.per_recording)

    def to_dict(self) -> dict[str, Any]:
        """All but the folds' rows, in types that JSON can hold."""
        return {
            "protocol": asdict(self.protocol),
            "classes": self.classes,
            "n_folds": self.n_folds,
            "chance": self.scores[0].chance,
            "scores": [asdict(score) for score in self.scores],
            "per_recording": [asdict(score) for score in self.per_recording],
            "notes": self.notes,
            "caveat": self.caveat,
        }


def evaluate(
    corpus: Corpus,
    protocol: Protocol,
    *,
    bearing: str | None = None,
    catalogue: Mapping[str, Bearing] | None = None,
    device: str | None = None,
    fit: Callable[..., FaultClassifier] = fit_corpus,
    progress: Progress | None = None,
) -> Evaluation:
    """Score models on the same held-out windows, with the speeds that the corpus knows.

    A network's row is its own work. Where the recipe adds the spectral experts, the combination
    has a second row. The baseline "nearest" always takes part.

    Args:
        corpus: From `load_corpus`.
        protocol: The models, the split and the tests.
        bearing: For the physical evidence of the recordings that state none.
        catalogue: Your own bearings, from `read_catalogue`.
        device: Where networks train, such as "cpu" or "cuda:1". By default a GPU that works.
        fit: Makes each model. It is called as `fit_corpus` is.
        progress: Called with the number of fits done, and their total.

    Returns:
        The scores, their tables and the folds.

    Raises:
        BearingfastError: If the corpus does not allow the split, or a network of your own fails.

    Examples:
        >>> import pathlib, tempfile
        >>> from bearingfast.datasets.simulator import simulate
        >>> from bearingfast.features.corpus import load_corpus
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     for seed, faults in enumerate([[], ["outer"]]):
        ...         pathlib.Path(folder, str(seed)).mkdir()
        ...         np.save(f"{folder}/{seed}/a.npy", simulate(faults, seed=seed, snr_db=10))
        ...     corpus = load_corpus(folder, sample_rate=12000)
        >>> evaluate(corpus, Protocol("nearest", windows=[5], snr_db=[], seeds=1)).table()
        [['windows', 'model', 'held out'], ['5', 'nearest', '100.0'], ['-', 'chance', '50.0']]
    """
    layout, whole = corpus.layout, None
    folds = split(layout, protocol.split)
    if protocol.split in ("bearing", "recording"):
        whole = WholeRecordings(corpus, bearing, catalogue)
    classes, truth = np.unique(layout.label, return_inverse=True)
    most = max(np.bincount(truth[fold.train]).max() for fold in folds)
    sizes = dict.fromkeys(n if n and n <= most else None for n in protocol.windows)
    names = dict.fromkeys([*protocol.models, NEAREST])
    runs = list(product(sizes, range(protocol.seeds), enumerate(folds), names))
    found: dict[tuple[str, int | None, str], list[Answers]] = defaultdict(list)
    for done, (size, seed, (number, fold), name) in enumerate(runs):
        if progress:
            progress(done, len(runs))
        # Seeded afresh, so that every model gets the same windows and the same noise.
        draw_rng, noise_rng = np.random.default_rng([seed, number]).spawn(2)
        drawn = draw_per_class(layout, fold.train, size or len(fold.train), draw_rng)
        clf = fit(corpus, drawn, model=name, recipe=protocol.recipe, seed=seed, device=device)
        models = {name: clf.only("network")} if whole_name(clf) != name else {}
        models[whole_name(clf)] = clf
        for test, rows, windows in _tests(corpus, fold, protocol, noise_rng):
            for row_name, model in models.items():
                said = model.assess(windows, layout.rpm[rows])
                answers = Answers(seed, number, truth[rows], said.probabilities, said.familiar)
                found[row_name, size, test].append(answers)
        if whole and name in protocol.models and len(rows := whole.held_out(fold)):
            each = whole.answers(clf, rows)
            found[whole_name(clf), size, PER_RECORDING].append(
                Answers(
                    seed,
                    number,
                    truth[rows],
                    np.array([list(answer.probabilities.values()) for answer in each]),
                    np.array([answer.familiar for answer in each]),
                    sum(answer.basis == "physics" for answer in each),
                )
            )
    scores = [Score.of(*key, own, pooled=key[2] == PER_RECORDING) for key, own in found.items()]
    return Evaluation(
        protocol,
        classes.tolist(),
        folds,
        [score for score in scores if score.test != PER_RECORDING],
        [score for score in scores if score.test == PER_RECORDING],
        caveat(layout, protocol.split, folds),
        corpus.notes + (whole.notes if whole else []),
    )


def _tests(
    corpus: Corpus, fold: Fold, protocol: Protocol, rng: np.random.Generator
) -> Iterator[tuple[str, Indices, Floats]]:
    clean = corpus.windows[fold.test]
    yield CLEAN, fold.test, clean
    for kind, snr in product(dict.fromkeys(protocol.noise), dict.fromkeys(protocol.snr_db)):
        name = f"{snr:g} dB" if kind == "white" else f"{snr:g} dB {kind}"
        yield name, fold.test, add_noise(clean, snr, rng, kind=kind)
    if fold.cross is not None:
        yield CROSS, fold.cross, corpus.windows[fold.cross]
