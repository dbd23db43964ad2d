"""Regular impacts in an envelope spectrum: a line together with its second harmonic."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bearingfast.physics.checks import Floats

_CLEAR = 3.0  # times the median: noise passes that once in 2**9 lines, and in a pair once in 2**18
_FLOOR_COLUMNS = 64  # so many that a line and its sidebands do not move their median
_FEWEST_IMPACTS = 4  # in the recording; fewer are no rhythm
_HUM = (100.0, 120.0)  # Hz: motors and inverters modulate their noise at twice the mains frequency
_SIDEBAND = 1.25  # a pair may be a mere sideband of one near it that is this much stronger
_DRIFT = 0.02  # how far a line moves with the load, at one stated speed
_FINEST = 16  # the highest harmonic of slower blows that is looked for at a fault's rate

Rates = Mapping[str, tuple[float, float]]
"""For each part, the lowest and highest rate in Hz at which damage to it may be struck."""


@dataclass(frozen=True, slots=True)
class Line:
    """A line and its second harmonic.

    Attributes:
        amplitude: The weaker one's, in the signal's unit.
        clear: Whether both stand over the noise.
        nearby: That of a stronger clear pair which a small change of speed could bring here.
    """

    frequency: float
    amplitude: float
    clear: bool
    nearby: float


def find_lines(spectrum: Floats, step: float, rates: Rates) -> dict[str | None, Line]:
    """The strongest pair anywhere (under None), and that within each part's rates.

    A part's pair is clear only if nothing else accounts for it.

    Args:
        spectrum: Amplitudes from 0 Hz, as far as second harmonics are wanted.
        step: Hz from one to the next, which is half the resolution.
        rates: Where to look for each part.
    """
    first, count = 2 * _FEWEST_IMPACTS, (spectrum.size - 1) // 2
    if count < _FLOOR_COLUMNS // 2:
        return {}
    tops = np.maximum(spectrum[1:-1], np.maximum(spectrum[:-2], spectrum[2:]))
    tops = np.concatenate([spectrum[:1], tops])
    pairs = np.minimum(spectrum[:count], tops[: 2 * count : 2])

    def stands(column: int) -> bool:
        start = min(max(column - _FLOOR_COLUMNS // 2, 0), spectrum.size - _FLOOR_COLUMNS)
        around = np.sort(spectrum[start : start + _FLOOR_COLUMNS])
        return bool(tops[column] > _CLEAR * around[_FLOOR_COLUMNS // 2])

    lines: dict[str | None, Line] = {}
    spans = [(part, round(low / step), round(high / step)) for part, (low, high) in rates.items()]
    for part, low, high in [(None, first, count - 1), *spans]:
        if first <= low <= high < count:
            column = low + int(pairs[low : high + 1].argmax())
            clear = stands(column) and stands(2 * column)
            if clear and part:
                clear = _is_nearest(part, column * step, rates) and not (
                    any(abs(column * step - hum) <= step for hum in _HUM)
                    or _is_harmonic(tops, column, part)
                    or pairs[column * 3 // 5 : column * 9 // 5].max() > _SIDEBAND * pairs[column]
                )
            start = max(int(low * (1 - _DRIFT)), first)
            beside = start + int(pairs[start : int(high * (1 + _DRIFT)) + 2].argmax())
            real = beside != column and stands(beside) and stands(2 * beside)
            nearby = pairs[beside if real else column]
            lines[part] = Line(column * step, float(pairs[column]), clear, float(nearby))
    return lines


def _is_nearest(part: str, frequency: float, rates: Rates) -> bool:
    """Where two parts' rates overlap, a line belongs to the nearer one."""
    holding = [name for name, (low, high) in rates.items() if low <= frequency <= high]
    return part == min(holding, key=lambda n: abs(sum(rates[n]) / 2 - frequency), default=part)


def _is_harmonic(tops: Floats, column: int, part: str) -> bool:
    """Whether a line is the m-th of slower blows, such as looseness: then it has neighbours."""
    # A ball strikes one race harder than the other, so its own comb has lines in between.
    m = np.arange(3 if part == "ball" else 2, min(_FINEST, column // 6) + 1)
    neighbours = np.rint(column * (1 + np.outer([-1, 1], 1 / m))).astype(np.intp)
    return bool((tops[neighbours].min(axis=0) > tops[column] / 2).any())
