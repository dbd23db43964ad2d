"""What a channel was like at first, and the limits that follow from it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bearingfast.dsp.resample import same_rate
from bearingfast.history import indicators as at
from bearingfast.history.reading import Reading
from bearingfast.physics.checks import Floats

SPREADS = 3.0
"""Robust standard deviations. Chance passes them once in 700, and thrice running almost never."""

_SHORT = 4.0  # recordings: a spread from n of them is widened by sqrt(1 + (_SHORT / n) ** 2)
_UNSEEN = 2.0  # dB, divided by n: the scatter that so few recordings may happen not to show
_TO_SEE_ALIASING = 3  # recordings, so that one of them may be bad
_PASSBAND = 0.4  # of the sample rate: above that, recorders' filters differ
_MARGINS = np.array([list(vars(at.MARGINS[each.kind]).values()) for each in at.INDICATORS]).T
_PLACES = np.arange(len(at.INDICATORS))
_TOPS = np.array([each.band[1] for each in at.INDICATORS])
_LEAST_HYSTERESIS = 0.75  # dB: half the smallest margin, for the zone, which has none
# The level of noise that is B Hz wide and lasts T s scatters by 4.34 dB / sqrt(B T).
_SCATTER = np.zeros(len(at.INDICATORS))
_SCATTER[at.ALL_BANDS] = 4.34 / np.sqrt(np.diff(at.BANDS + at.ENVELOPE_BANDS)[:, 0])
_SCATTER[at.VELOCITY] = 4.34 / np.sqrt(30)  # integration leaves little but the lowest 30 Hz


@dataclass(frozen=True, slots=True)
class Limits:
    """Levels in dB, each (indicators,); NaN where nothing can be compared.

    Attributes:
        usual: The baseline's median.
        fallen: Under this, a band has fallen.
        hold: Under this, a warning ends.
        watch, large, act: Over these, it has risen that far.
        bandwidth: Where sample rates differ, the Hz up to which they are compared.
    """

    usual: Floats
    fallen: Floats
    hold: Floats
    watch: Floats
    large: Floats
    act: Floats
    bandwidth: float = math.inf


class Baseline:
    """Medians and robust spreads of the readings that are added."""

    def __init__(self) -> None:
        self._levels: list[Floats] = []
        self._rates = math.inf, 0.0
        self._summed_up = 0
        self._first_at: dict[float, list[Floats]] = {}  # the levels at each other sample rate
        self._limits: dict[tuple[float, float], Limits] = {}

    def __len__(self) -> int:
        return len(self._levels)

    def add(self, reading: Reading) -> None:
        """Take a reading as part of what is normal."""
        self._levels.append(reading.levels)
        rate = reading.sample_rate
        self._rates = min(self._rates[0], rate), max(self._rates[1], rate)
        if len(self) * 15 > self._summed_up * 16:  # so that a long baseline takes linear time
            self.sum_up()

    def sum_up(self) -> None:
        """Bring the limits up to date with every reading."""
        levels, self._summed_up = np.array(self._levels), len(self)
        self._medians = _median(levels)
        spread = 1.4826 * _median(np.abs(levels[:, 0] - self._medians[0]))
        if len(self) > 1:
            # A drift through the baseline widens that, and slow wandering escapes the steps from
            # one recording to the next. For plain scatter both give the standard deviation.
            steps = 1.0484 * _median(np.abs(np.diff(levels[:, 0], axis=0)))
            # Among very few recordings, one bad one makes most of the steps.
            spread = (spread + np.fmin(steps, 2 * spread)) / 2
        # A few recordings make some spread tiny by chance, so each is pooled with its like.
        for group in (at.NARROW_BANDS, at.SHARPNESS, at.IMPACTS):
            typical = _median(spread[group])
            spread[group] = np.sqrt((spread[group] ** 2 + typical**2) / 2)
            if group is at.NARROW_BANDS:
                for others in ([at.RMS, at.VELOCITY], at.WIDE_BANDS):
                    spread[others] = np.sqrt((spread[others] ** 2 + np.fmax(typical, 0) ** 2) / 2)
        self._spread = spread
        self._limits.clear()

    @property
    def usual(self) -> Floats:
        """The median levels."""
        return np.asarray(self._medians[0])

    def see_rate(self, rate: float, levels: Floats) -> None:
        """Take levels at another sample rate. The first three show how much that rate aliases."""
        if len(first := self._first_at.setdefault(_rounded(rate), [])) < _TO_SEE_ALIASING:
            first.append(levels)
            self._limits.clear()

    def limits(self, reading: Reading) -> Limits:
        """The limits for a reading of this length and sample rate."""
        # Lengths are told apart in steps of two, which keeps the number of limits small.
        key = _rounded(reading.sample_rate), 2 ** round(math.log2(reading.duration))
        if key not in self._limits:
            self._limits[key] = self._work_out(reading.sample_rate, reading.duration)
        return self._limits[key]

    def _work_out(self, rate: float, duration: float) -> Limits:
        spread = np.maximum(self._spread, _SCATTER / math.sqrt(duration))
        spread = np.hypot(spread * math.hypot(1, _SHORT / len(self)), _UNSEEN / len(self))
        margins = np.maximum(_MARGINS, SPREADS * spread)
        usual, lowest, highest = self._medians[0], self._medians.min(0), self._medians.max(0)
        highest[at.ZONE], margins[:, at.ZONE] = 0, 0
        watch, large, act = highest + margins
        hold = np.minimum(highest + margins[0] / 2, watch - _LEAST_HYSTERESIS)
        limits = Limits(usual, lowest, hold, watch, large, act)
        if same_rate(rate, self._rates[0]) and same_rate(rate, self._rates[1]):
            return limits
        first, seen = self._first_at.get(_rounded(rate), []), np.full(_PLACES.size, np.inf)
        if len(first) == _TO_SEE_ALIASING:
            seen = _median(np.array(first)) - usual
        return _across_rates(limits, rate, *self._rates, seen)


def _rounded(rate: float) -> float:
    return float(f"{rate:.3g}")


def _across_rates(
    limits: Limits, rate: float, slowest: float, fastest: float, seen: Floats
) -> Limits:
    """The limits for a sample rate other than the baseline's, which range as given."""
    bandwidth = _PASSBAND * min(rate, slowest)
    common = (bandwidth >= _TOPS) | (_PLACES == at.RMS)
    # A band that a lower rate cuts short reads too low, so it may warn but not clear.
    may_warn = common | ((rate <= slowest) & ~np.isin(_PLACES, [at.KNOCKS, *at.SHARPNESS]))
    # Without a filter, what lies above half the lower rate folds down into the bands.
    folded = np.full(_PLACES.size, max(10 * math.log10(fastest / rate), 0))
    above = limits.usual[at.RMS] - _total(limits.usual, common)
    folded[[at.RMS, at.ZONE]] = np.fmin(np.fmax(above, 0), folded[0]), 0
    folded = np.fmin(folded, np.maximum(seen, 0))
    thinned = max(10 * math.log10(rate / slowest), 0)
    watch, large, act = (
        np.where(may_warn, limit + folded, np.nan)
        for limit in (limits.watch, limits.large, limits.act)
    )
    fallen = np.where(common, limits.fallen - thinned, np.nan)
    hold = np.where(common, limits.hold + folded, np.nan)
    return Limits(limits.usual, fallen, hold, watch, large, act, bandwidth)


def comparable(reading: Reading, limits: Limits) -> Floats:
    """A reading's levels as they are held against `limits`."""
    levels = reading.levels[0]
    if limits.bandwidth < math.inf:
        # The RMS is the baseline's, changed by as much as the bands that both rates hold.
        levels, common = levels.copy(), ~np.isnan(levels + limits.hold)
        levels[at.RMS] = (
            limits.usual[at.RMS] + _total(levels, common) - _total(limits.usual, common)
        )
    return levels


def _total(levels: Floats, chosen: NDArray[np.bool_]) -> float:
    """The level of the chosen narrow bands together; NaN if there are none."""
    own = levels[at.NARROW_BANDS[chosen[at.NARROW_BANDS]]].astype(float)
    power = np.nansum(10 ** (own / 10))
    return 10 * math.log10(power) if power else math.nan


def _median(values: Floats) -> Floats:
    """Along the first axis, without NaN. Many times faster than numpy's, and without a warning."""
    ordered, count = np.sort(values, axis=0), (~np.isnan(values)).sum(axis=0)
    middle = np.take_along_axis(ordered, np.array([(count - 1) // 2, count // 2]), axis=0)
    return np.asarray(middle.mean(axis=0))
