"""Following a speed that drifts, with no tachometer.

On a logarithmic frequency axis a change of speed shifts a whole spectrum. So the spectra of short
frames are compared with a template at every shift, and the best smooth path through the matches is
the speed. The template is the mean of the frames along that path, and improves with it.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bearingfast import _core
from bearingfast.dsp import irfft, rfft
from bearingfast.physics.checks import Floats
from bearingfast.physics.envelope import Demodulator
from bearingfast.physics.measurements import MAINS, fast_length, hann
from bearingfast.physics.spectra import Spectra, divide_by_floor
from bearingfast.physics.speed.track import SpeedTrack


@dataclass(frozen=True)
class _Pass:
    turns: float  # per frame
    step: float  # of the logarithmic axis
    reach: int  # steps that a frame may be shifted, to either side
    stride: float  # steps that the speed commonly moves from one frame to the next


# Short frames find a fast change. Once that is taken out, longer ones find the rest more exactly.
_PASSES = _Pass(8, 0.005, 80, 3), _Pass(20, 0.0015, 20, 3)
_BANDS = 3  # the sharpest ones, which are followed together with the slow vibration
_FEWEST_FRAMES = 5  # side by side in the recording
_ROUNDS = 3
_LOWEST_ORDER, _HIGHEST_HARMONIC = 0.6, 3.5  # of the shaft, and of the fastest impacts
_NOISE = 3.0  # the height from which a line counts in a frame
_STEADY = 0.004  # a speed that moves by less smears no line that matters
_FRAMES_AT_ONCE = 256


def follow_speed(source: Demodulator, spectra: Spectra) -> SpeedTrack | None:
    """The speed as a share of its mean, or None if it is steady or leaves no trace."""
    chosen = [*np.argsort(-spectra.sharpness)[:_BANDS], *range(-len(source.axes), 0)]
    pieces = np.empty((len(chosen), source.count, source.samples), np.float32)
    for i, segment in enumerate(source.segments()):
        pieces[:, i] = _without_hum(segment.rows[chosen], source.duration)
    rows = pieces.reshape(len(chosen), -1)
    duration, n = source.count * source.duration, rows.shape[1]
    first = _shifts(rows, source, _PASSES[0])
    if first is None or np.ptp(first[1]) < _STEADY:
        return None
    track = SpeedTrack(first[0] * duration, np.exp(first[1]))

    times = next(track.equal_angles(duration, 1, n))
    for row in rows:
        _core.interpolate(row.copy(), times * (n / duration), row, None)
    if second := _shifts(rows, source, _PASSES[1]):
        moments = times[np.minimum(second[0] * n, n - 1).astype(np.intp)]
        track = SpeedTrack(
            track.times, track.rpm * np.exp(np.interp(track.times, moments, second[1]))
        )
    return SpeedTrack(track.times, track.rpm / track.mean(duration))


def _without_hum(rows: Floats, duration: float) -> Floats:
    """The mains keep their frequency, and would hold the path straight."""
    bins = rfft(rows)
    for line in np.outer(MAINS, np.arange(1, 13)).ravel() * duration:
        reach = 1.5 + 1e-3 * line
        bins[:, round(line - reach) : round(line + reach) + 1] = 0
    return irfft(bins)


def _shifts(rows: Floats, source: Demodulator, how: _Pass) -> tuple[Floats, Floats] | None:
    """Places as shares of the rows' length, and the logarithm of the speed at each."""
    n = rows.shape[1]
    per_turn = source.samples / source.duration / source.shaft
    length = round(min(how.turns * per_turn, n / _FEWEST_FRAMES))
    starts = np.linspace(0, n - length, max(2 * n // length, 4 * _FEWEST_FRAMES)).astype(np.intp)
    highest = min(_HIGHEST_HARMONIC * source.fastest / source.shaft, 0.49 * per_turn)
    orders = np.exp(np.arange(math.log(_LOWEST_ORDER), math.log(highest), how.step))
    maps = np.zeros((starts.size, orders.size + 2 * how.reach), np.float32)
    for i in range(0, starts.size, _FRAMES_AT_ONCE):
        frames = sliding_window_view(rows, length, axis=1)[:, starts[i : i + _FRAMES_AT_ONCE]]
        maps[i : i + _FRAMES_AT_ONCE, how.reach : -how.reach] = _lines(frames, orders / per_turn)

    shifted = sliding_window_view(maps, orders.size, axis=1)
    index, path = np.arange(starts.size), np.empty(starts.size, np.int64)
    strength = np.square(shifted[:, how.reach]) @ orders.astype(np.float32)
    template = shifted[int((strength * (1 + hann(starts.size))).argmax()), how.reach]
    size = 1 << maps.shape[1].bit_length()
    transforms = rfft(np.pad(maps, ((0, 0), (0, size - maps.shape[1]))))
    stride = how.stride * max(1, 40 / starts.size)
    costs = (0.1 * (np.arange(4 * stride) / stride) ** 2).tolist()
    for _ in range(_ROUNDS):
        # Weighed by frequency, each line counts alike, though the low ones are wider on this axis.
        weights = np.zeros(size, np.float32)
        weights[: orders.size] = np.maximum(template - 2 * np.median(template), 0) * orders
        matches = irfft(transforms * rfft(weights).conj())[:, : 2 * how.reach + 1]
        typical = np.sort(matches.max(axis=1))[starts.size // 2]
        if typical <= 1e-6:
            return None
        _core.best_path(matches / typical, costs, path)
        centred = np.clip(path - round(path.mean()) + how.reach, 0, 2 * how.reach)
        template = shifted[index, centred].mean(axis=0)
    if template.max() < 0.6 + 3 / math.sqrt(n / length):
        return None

    left, top, right = (matches[index, np.clip(path + d, 0, 2 * how.reach)] for d in (-1, 0, 1))
    between = np.clip((right - left) / np.maximum(4 * top - 2 * left - 2 * right, 1e-9), -0.5, 0.5)
    logs, places = (path + between - how.reach) * how.step, (starts + length / 2) / n
    # Towards the ends, the speed goes on as it went.
    slopes = (logs[[2, -1]] - logs[[0, -3]]) / (places[2] - places[0])
    ends = logs[[0, -1]] + slopes * [-places[0], places[0]]
    return np.r_[0, places, 1], np.r_[ends[0], logs, ends[1]]


def _lines(frames: Floats, cycles: Floats) -> Floats:
    """(frames, cycles): the support of lines in all rows, at frequencies in cycles per sample."""
    n_rows, count, length = frames.shape
    padded = fast_length(3 * length)
    places = cycles * padded
    power = np.zeros((n_rows * count, int(places[-1]) + 2), np.float32)
    _core.add_power(np.ascontiguousarray(frames).reshape(-1, length), hann(length), padded, power)
    divide_by_floor(power, 96, [1e-20] * len(power))
    lines = np.log(np.maximum(power / _NOISE, 1)).reshape(n_rows, count, -1).sum(axis=0)
    below = places.astype(np.intp)
    share = (places - below).astype(np.float32)
    return lines[:, below] * (1 - share) + lines[:, below + 1] * share
