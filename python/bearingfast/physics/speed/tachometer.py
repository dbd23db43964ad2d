"""The speed from a tachometer's pulses, of which some may be missing or doubled."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from bearingfast.errors import BearingfastError
from bearingfast.io.channel import slices
from bearingfast.physics.checks import Floats
from bearingfast.physics.speed.track import SpeedTrack

_FEWEST_INTERVALS = 4
_NEIGHBOURS = 8  # intervals to either side, with which each is compared
_OFF_BEAT = 0.1  # of the expected interval: one that differs more has a pulse too few or too many
_LEAST_ON_BEAT = 0.35  # the share of the intervals. Of those of noise, a sixth are
_LONGEST_GAP = 12  # intervals: over a longer one, the shaft may have stopped


def read_tachometer(tach: Floats, *, sample_rate: float, pulses_per_turn: float) -> SpeedTrack:
    """The speed over the longest stretch in which the pulses come regularly."""
    pulses = _edges(tach)
    found = pulses.size
    if found > _FEWEST_INTERVALS:
        pulses, counts = _on_beat(pulses)
    if pulses.size <= _FEWEST_INTERVALS:
        raise BearingfastError(
            f"`tach` has no regular pulses ({found} edges); choose the tachometer's channel, "
            "record for longer, or give `rpm` instead"
        )
    gaps = np.r_[-1, np.flatnonzero(counts > _LONGEST_GAP), counts.size]
    longest = int(np.diff(gaps).argmax())
    first, last = gaps[longest] + 1, gaps[longest + 1]
    turns = np.r_[0, counts[first:last].cumsum()] / pulses_per_turn
    # Within a turn, the marks' own spacing would pass for a change of speed.
    every = max(min(round(pulses_per_turn), turns.size // 3), 1)
    turns, times = turns[::every], pulses[first : last + 1 : every] / sample_rate
    rpm = 60 * np.diff(turns) / np.diff(times)
    middles = (times[1:] + times[:-1]) / 2
    return SpeedTrack(np.r_[times[0], middles, times[-1]], np.r_[rpm[0], rpm, rpm[-1]])


def _edges(x: Floats) -> Floats:
    """Where the signal rises, in samples, after it has been low. Ripple on an edge counts once."""
    parts = np.array_split(x, min(5, x.size))  # the median of their extremes ignores a spike
    low = float(np.median([part.min() for part in parts]))
    span = float(np.median([part.max() for part in parts])) - low

    def crossings(level: float, sign: int) -> NDArray[np.intp]:
        found = []
        for part in slices(x.size):
            above = (x[part.start : part.stop + 1] > level).view(np.int8)
            found.append(part.start + np.flatnonzero(np.diff(above) == sign))
        return np.concatenate(found)

    level = low + 0.65 * span
    rises, falls = crossings(level, 1), crossings(low + 0.35 * span, -1)
    rises = rises[np.diff(falls.searchsorted(rises), prepend=-1) > 0]
    return rises + (level - x[rises]) / (x[rises + 1] - x[rises]).astype(np.float64)


def _on_beat(pulses: Floats) -> tuple[Floats, Floats]:
    """The pulses that bound a regular interval, and how many intervals lie between each two."""
    # A bounce is dropped first, since many of them would make the median interval their own.
    intervals = np.diff(pulses)
    pulses = pulses[np.r_[True, intervals > 0.2 * _running(intervals, 3, rank=4)]]
    if pulses.size <= _FEWEST_INTERVALS:
        return pulses[:0], pulses[:0]
    intervals, middles = np.diff(pulses), (pulses[1:] + pulses[:-1]) / 2
    # A false pulse cuts an interval anywhere, so true ones are those most like their neighbours.
    alike = np.zeros(intervals.size)
    for distance in range(1, _NEIGHBOURS + 1):
        same = np.abs(intervals[distance:] / intervals[:-distance] - 1) < 1.5 * _OFF_BEAT
        alike[distance:] += same
        alike[:-distance] += same
    regular = alike >= np.maximum(0.6 * _running(alike, _NEIGHBOURS, rank=-1), 2)
    for reach in (3, 1):
        if regular.sum() < 2:
            return pulses[:0], pulses[:0]
        usual = _running(intervals[regular], reach, rank=reach)
        expected = np.interp(middles, middles[regular], usual)
        regular = np.abs(intervals / expected - 1) < _OFF_BEAT
    if regular.mean() < _LEAST_ON_BEAT:
        return pulses[:0], pulses[:0]
    kept = np.r_[regular, False] | np.r_[False, regular]
    counts = np.rint(np.diff(np.r_[0, (intervals / expected).cumsum()][kept]))
    return pulses[kept][np.r_[True, counts > 0]], counts[counts > 0]


def _running(values: Floats, reach: int, *, rank: int) -> Floats:
    """For each value, the one of that rank among those within `reach` places."""
    around = sliding_window_view(np.pad(values, reach, "symmetric"), 2 * reach + 1)
    return np.sort(around)[:, rank]
