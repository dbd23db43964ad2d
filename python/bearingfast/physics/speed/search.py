"""Which speed explains a recording best.

A real spectrum has lines everywhere, so something always lies near a given speed. The speeds of
a wide range therefore compete: each is supported by the lines at its harmonics, and by a comb at
one of the fault frequencies that it implies. Support is a sum of natural logarithms of heights.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bearingfast.physics.bearing import Bearing
from bearingfast.physics.checks import Floats
from bearingfast.physics.combs import THRESHOLD, Combs
from bearingfast.physics.measurements import MAINS_HARMONICS, SLIP
from bearingfast.physics.spectra import Spectra, divide_by_floor

SPEED_ERROR = 0.25
"""How far a speed that was found may be off, in columns of the spectra."""

_SAME = 0.04  # speeds nearer each other than this share are one
_HARMONICS, _IN_ENVELOPE = 5, 3  # of the shaft: higher ones are as often something else's
_NOISE = 5.0  # the height from which a line counts: noise reaches it once in 150 columns
_WIDEST_LINE = 48  # columns, with its surroundings: what is wider is a slope
_SEEN = 4.0  # support: one line 24 dB above the floor, or three of 13 dB
_MARGIN = 3.0  # support by which one speed has to beat another: more than chance lines give
_LEAD = 1.2  # and the factor, over a given speed: strong lines also spill over to wrong speeds
_OTHER_SHAFT = 1 / 3  # of the best support: a given speed with as much is another shaft's
_COMBS = 6  # the strongest ones, which a speed should explain
_WIDER = 2.0  # a given speed is checked this far: the wrong number of poles, or of pulses per turn


@dataclass(frozen=True)
class Shaft:
    """What a recording tells of its shaft's speed. Speeds are in Hz.

    Attributes:
        speed: The likeliest.
        slowest: The lowest that remains possible.
        fastest: The highest.
        seen: Whether lines lie at the harmonics of `speed`.
        measured: Whether they also outdo those of any other speed.
        overruled: Whether the speed lies outside the given range, which fits much worse.
        likelier: Another speed outside that range that fits better, though not by as much.
        absent: Whether, beside that one, the given speed hardly shows.
        rival: Another speed in the range that fits as well, with another fault.
        support: For `speed`.
    """

    speed: float
    slowest: float
    fastest: float
    seen: bool = False
    measured: bool = False
    overruled: bool = False
    likelier: float | None = None
    absent: bool = False
    rival: float | None = None
    support: float = 0.0


@dataclass(frozen=True)
class _Candidate:
    speed: float
    support: float
    seen: bool  # the shaft's own lines
    turning: bool  # the first of them
    fault: int  # the row of `_fault_support` whose comb speaks for it; 0 for none


def find_shaft(
    spectra: Spectra, combs: Combs, bearing: Bearing | None, given: Shaft, *, wide: bool
) -> Shaft:
    """The best speed in the `given` range, unless one outside it fits much better.

    `wide` says that the range is one, and not the uncertainty of one stated speed.
    """
    step = spectra.step / _HARMONICS
    last = round(given.fastest * _WIDER / step)
    places = np.arange(max(round(given.slowest / _WIDER / step), 1), last + 1)
    speeds, lines = places * step, _lines(spectra, last + _WIDEST_LINE)
    shaft, first_line = _shaft_support(lines, places)
    faults = _fault_support(combs, bearing, speeds)
    fault, support = faults.argmax(axis=0), shaft + faults.max(axis=0)

    def best(allowed: NDArray[np.bool_]) -> _Candidate:
        i = int(np.where(allowed, support, -1).argmax())
        own = float(support[i] * allowed[i])
        return _Candidate(float(speeds[i]), own, shaft[i] >= _SEEN, first_line[i] > 0, fault[i])

    inside = (speeds >= given.slowest - step) & (speeds <= given.fastest + step)
    ours = best(inside)
    ratios = speeds / ours.speed
    # A shaft's even harmonics also support twice its speed, and so does a motor's hum.
    double = (np.abs(ratios / 2 - 1) < _SAME) & ours.turning
    outside = ~inside & ~double & (np.abs(ratios - 1) > _SAME / 2) & (shaft >= _SEEN / 2)
    other, faulty = best(outside), best(outside & (fault > 0))

    # A machine may have other shafts. Only a speed that explains the impacts can take them over.
    least = max(ours.support, _SEEN)
    if faulty.support > max(_LEAD * least + _MARGIN, other.support / _LEAD**2):
        return replace(_placed(spectra, lines, faulty, other), overruled=True)
    found = given
    # In a wide range, chance lines have more places to fall.
    if (ours.fault or ours.support >= 2 * _SEEN) if wide else ours.seen:
        found = _placed(spectra, lines, ours, other)
        if not (found.measured or wide or faulty.support >= ours.support):
            found = replace(found, slowest=given.slowest, fastest=given.fastest)
    if other.support > least + _MARGIN / 3:
        likelier = faulty if faulty.support > max(ours.support, other.support / 2) else other
        absent = ours.support < _OTHER_SHAFT * (other.support - _SEEN)
        found = replace(found, likelier=likelier.speed, absent=absent)
    if wide and ours.fault:
        rival = best(inside & (fault > 0) & (fault != ours.fault) & (np.abs(ratios - 1) > _SAME))
        if rival.support > max(ours.support - 2 * _MARGIN, 0):
            found = replace(found, rival=rival.speed)
    return found


def _placed(spectra: Spectra, lines: Floats, chosen: _Candidate, other: _Candidate) -> Shaft:
    """Placed by the shaft's own lines, or else by a comb, to within its slip."""
    seen = bool(chosen.seen)
    speed = _refined(spectra, lines, chosen.speed) if seen else chosen.speed
    error = SPEED_ERROR * spectra.step if seen else SLIP / 2 * speed
    measured = seen and chosen.support >= other.support
    return Shaft(speed, speed - error, speed + error, seen, measured, support=chosen.support)


def _lines(spectra: Spectra, columns: int) -> Floats:
    """(2, columns): the support of a line in the vibration itself, and in its envelopes."""
    # The highest of many bands stands about twice as high by chance.
    heights = np.array([spectra.direct[:columns], spectra.shallow[:columns] / 2])
    prominence = heights.copy()
    divide_by_floor(prominence, _WIDEST_LINE, [1e-3, 1e-3])
    support = np.log(np.maximum(np.minimum(heights, 2 * prominence) / _NOISE, 1))
    hum = MAINS_HARMONICS / spectra.step
    for column in hum[hum < support.shape[1]].tolist():
        reach = 2.5 + 1e-3 * column
        support[:, max(round(column - reach), 0) : round(column + reach) + 1] /= 2
    return support


def _shaft_support(lines: Floats, places: NDArray[np.intp]) -> tuple[Floats, Floats]:
    """Of all harmonics and of the first alone, for speeds in fifths of a column."""
    columns = (np.outer(np.arange(1, _HARMONICS + 1), places) + _HARMONICS // 2) // _HARMONICS
    found = lines[0].take(columns, mode="clip")
    found[:_IN_ENVELOPE] += lines[1].take(columns[:_IN_ENVELOPE], mode="clip")
    # A machine has many tones, so no overtone counts for more than the other lines together.
    total = found.sum(axis=0)
    return np.minimum(total, 2 * (total - found[1:].max(axis=0))), found[0]


def _fault_support(combs: Combs, bearing: Bearing | None, speeds: Floats) -> Floats:
    """(4, speeds): none, then the support of a comb for the inner race, outer race and balls."""
    support = np.zeros((5, speeds.size), np.float32)
    if not bearing or not len(combs):
        return support[:1]
    ranges = bearing.ranges
    clear: list[tuple[float, float]] = []
    for frequency, score in zip(
        combs.frequencies[:_COMBS].tolist(), combs.scores.tolist(), strict=False
    ):
        ratios = [frequency / stronger for stronger, _ in clear]
        if score >= THRESHOLD - 1 and all(abs(r - round(r)) > 0.003 * r for r in ratios):
            clear.append((frequency, score))
    for row, name in zip(support[1:], ("inner", "outer", "ball", "cage"), strict=True):
        slowest, fastest = ranges[name]
        if name in ("ball", "cage") and slowest < fastest:
            continue
        for frequency, score in clear:
            ends = frequency / fastest / (1 + SLIP), frequency / slowest / (1 - SLIP)
            near = slice(*speeds.searchsorted(ends))
            order = frequency / speeds[near]
            slip = (order / np.minimum(np.maximum(order, slowest), fastest) - 1) / SLIP
            # Half of what its five lines would count as the shaft's, since slip loosens the fit.
            lines = _HARMONICS / 2 * np.log(10 ** (score / 10) / _NOISE)
            lines /= 1 + (slowest < fastest)  # and half again, where the geometry is not known
            np.maximum(row[near], lines * (1 - 0.2 * slip**2), out=row[near])
    support[3] += support[4] * (support[3] > 0)  # a damaged ball also swells with the cage
    return support[:4]


def _refined(spectra: Spectra, lines: Floats, speed: float) -> float:
    """The speed between columns, from a parabola through the top of each harmonic's line."""
    total = weights = 0.0
    for heights, support in zip((spectra.direct, spectra.shallow), lines, strict=True):
        for harmonic in range(1, _HARMONICS + 1):
            column = round(harmonic * speed / spectra.step)
            if 2 <= column < support.size - 2 and support[column] > 0:
                column += int(heights[column - 1 : column + 2].argmax()) - 1
                left, top, right = np.log1p(heights[column - 1 : column + 2]).tolist()
                if top > max(left, right):
                    weight = float(support[column]) * harmonic
                    total += weight * (column + (right - left) / (4 * top - 2 * left - 2 * right))
                    weights += weight * harmonic
    return total / weights * spectra.step if weights else float(speed)
