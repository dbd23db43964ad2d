"""Combs of harmonics in the envelope spectra: regular impacts, whatever their cause."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bearingfast import _core
from bearingfast.physics.checks import Floats
from bearingfast.physics.envelope import HARMONICS
from bearingfast.physics.spectra import SMEAR, Spectra

# Under noise, five lines add up to a Gamma(5) variable. Their mean exceeds 9 dB once in 10^12
# combs, and a search tries about 10^6. Real floors are rougher, so a name takes twice that.
FAINT = 9.0
"""The score in dB that noise does not reach."""
THRESHOLD = 12.0
"""The score in dB from which a comb is clear."""

OVERTONES = tuple(range(2, HARMONICS + 1))
_FIRST_COLUMN = 8  # nearer 0 Hz, a comb's lines merge
_CHANCE = 2.0  # of a line's height may be noise
_WANDER = 0.001  # of its frequency: how far a sharp line lies from where it should


@dataclass(frozen=True)
class Combs:
    """Some combs, strongest first.

    Attributes:
        frequencies: Their spacings in Hz.
        scores: The mean height of their lines, in dB.
        views: The view of the spectra that shows each best.
        errors: How far each spacing may be off, as a share of it.
    """

    frequencies: Floats
    scores: Floats
    views: NDArray[np.intp]
    errors: Floats

    @classmethod
    def at(cls, frequency: float, error: float = 0.0) -> "Combs":
        """One comb that was not measured, and so has no score."""
        return cls(np.array([frequency]), np.zeros(1), np.zeros(1, np.intp), np.array([error]))

    def __len__(self) -> int:
        return self.scores.size

    def __getitem__(self, rows: Any) -> "Combs":
        return Combs(self.frequencies[rows], self.scores[rows], self.views[rows], self.errors[rows])


def find_combs(
    spectra: Spectra,
    low: float,
    high: float,
    *,
    least: float = 0.0,
    overtones: Sequence[float] = OVERTONES,
    needed: int = 1,
) -> Combs:
    """Every comb from `low` to `high` Hz that outdoes its neighbours and scores `least` dB.

    A comb takes its first line and `needed` of the `overtones`.
    """
    size = spectra.top.size
    first = min(max(round(low / spectra.step), _FIRST_COLUMN), size) - 1
    last = max(min(round(min(high / spectra.step, size)) + 2, size), first)
    found = np.empty((last - first, 3), np.float32)
    _core.best_combs(spectra.views, overtones, needed, first, 10 ** (least / 10), found)
    heights = found[:, 0]
    peaks = 1 + np.flatnonzero((heights[1:-1] > heights[:-2]) & (heights[1:-1] >= heights[2:]))
    heights, spacings, views = found[peaks[np.argsort(-heights[peaks])]].T.astype(np.float64)
    errors = 0.5 / spacings + np.where(views < len(spectra.bands), _WANDER, SMEAR)
    return Combs(spacings * spectra.step, 10 * np.log10(heights), views.astype(np.intp), errors)


def comb_depth(spectra: Spectra, frequency: float, turn: float) -> float:
    """The mean amplitude of a comb's lines in the log envelope, in the band where it is greatest.

    Each line takes in its sidebands, `turn` Hz apart: the load zone moves power there.
    """
    lines = np.add.outer(frequency * np.arange(1, HARMONICS + 1), turn * np.arange(-2, 3))
    heights = spectra.views[: len(spectra.bands), spectra.columns(lines)]
    # Where the shaft's own tones remain, they beat with a line and give it sidebands.
    heights[spectra.toneless :] *= np.arange(-2, 3) == 0
    shown = heights[:, 0, 2] >= min(2 * 10 ** (FAINT / 10), heights[:, 0, 2].max())
    teeth = np.maximum(heights[shown] - _CHANCE, 0).sum(axis=2)
    cap = 2 * np.minimum(teeth[:, 0], teeth[:, 1:].max(axis=1))
    return float(
        (np.sqrt(np.minimum(teeth, cap[:, None]).mean(axis=1)) * spectra.depths[shown]).max()
    )


def sideband_spacing(spectra: Spectra, frequency: float, nominal: float, reach: float) -> float:
    """The spacing in Hz, within a share `reach` of `nominal`, of the rows beside a line."""
    steps = math.ceil(3 * reach * nominal / spectra.step)
    spacings = nominal * (1 + reach / steps * np.arange(-steps, steps + 1))
    lines = spectra.top[spectra.columns(frequency + np.outer([-3, -2, -1, 1, 2, 3], spacings))]
    support = np.log(np.maximum(lines, 10 ** (FAINT / 10))).sum(axis=0)
    best = np.flatnonzero(support == support.max())
    return float(spacings[best[best.size // 2]])
