"""Following a speed that drifts, with no tachometer.

On a logarithmic frequency axis a change of speed shifts a whole spectrum. So the spectra of short
frames are compared with a template at every shift, and the best smooth path through the matches is
the speed. The template is the mean of the frames along that path, and improves with it.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bearingfast import _core
from bearingfast.dsp import irfft, rfft
from bearingfast.physics.checks import Floats
from bearingfast.physics.envelope import Demodulator
from bearingfast.physics.measurements import MAINS_HARMONICS, fast_length, hann
from bearingfast.physics.spectra import SMEAR, Spectra, divide_by_floor
from bearingfast.physics.speed.track import SpeedTrack


@dataclass(frozen=True)
class _Pass:
    turns: float  # per frame
    step: float  # of the logarithmic axis
    reach: int  # steps that a frame may be shifted, to either side
    stride: float  # steps that the speed commonly moves from one frame to the next
    seeds: int  # frames that are tried as the first template
    steady: float  # a speed that moves by less than this share is left as it is


# Short frames find a fast change. Once that is taken out, longer ones find the rest more exactly.
_COARSE = _Pass(turns=6, step=0.005, reach=80, stride=4, seeds=4, steady=SMEAR)
_FINE = _Pass(turns=20, step=0.0015, reach=20, stride=3, seeds=1, steady=0)
_STIFFNESS = 0.1  # what a common move costs, as a share of a frame's usual match
_BANDS = 3  # the sharpest ones, which are followed together with the slow vibration
_FEWEST_FRAMES = 5  # side by side in the recording
_LOWEST_ORDER, _HIGHEST_HARMONIC = 0.6, 3.5  # of the shaft, and of the fastest impacts
_NOISE = 3.0  # the height from which a line counts in a frame
_MOST_FRAMES = 4096  # bounds the memory; in an hour, about one a second
_FRAMES_AT_ONCE = 256


def follow_speed(source: Demodulator, spectra: Spectra) -> SpeedTrack | None:
    """The speed as a share of its mean, or None if it is steady or leaves no trace."""
    chosen = [*np.argsort(-spectra.sharpness)[:_BANDS], *range(-len(source.axes), 0)]
    pieces = np.empty((len(chosen), source.count, source.samples), np.float32)
    for i, segment in enumerate(source.segments()):
        pieces[:, i] = _without_hum(segment.rows[chosen], source.duration)
    rows = pieces.reshape(len(chosen), -1)
    duration, n = source.count * source.duration, rows.shape[1]
    first = _shifts(rows, source, _COARSE)
    if first is None:
        return None
    track = SpeedTrack(first[0] * duration, np.exp(first[1]))

    times = next(track.equal_angles(duration, 1, n))
    positions = times * (n / duration)
    for row in rows:
        _core.interpolate(row.copy(), positions, row, None)
    if second := _shifts(rows, source, _FINE):
        moments = times[np.minimum(second[0] * n, n - 1).astype(np.intp)]
        track = SpeedTrack(
            track.times, track.rpm * np.exp(np.interp(track.times, moments, second[1]))
        )
    return SpeedTrack(track.times, track.rpm / track.mean(duration))


def _without_hum(rows: Floats, duration: float) -> Floats:
    """The mains keep their frequency, and would hold the path straight."""
    bins = rfft(rows)
    for line in MAINS_HARMONICS * duration:
        reach = 1.5 + 1e-3 * line
        bins[:, round(line - reach) : round(line + reach) + 1] = 0
    return irfft(bins)


def _shifts(rows: Floats, source: Demodulator, how: _Pass) -> tuple[Floats, Floats] | None:
    """Places as shares of the rows' length, and the logarithm of the speed at each."""
    n = rows.shape[1]
    per_turn = source.samples / source.duration / source.shaft
    length = round(min(how.turns * per_turn, n / _FEWEST_FRAMES))
    count = min(max(2 * n // length, 4 * _FEWEST_FRAMES), _MOST_FRAMES)
    starts = np.linspace(0, n - length, count).astype(np.intp)
    highest = min(_HIGHEST_HARMONIC * source.fastest / source.shaft, 0.49 * per_turn)
    orders = np.exp(np.arange(math.log(_LOWEST_ORDER), math.log(highest), how.step))
    maps = np.zeros((starts.size, orders.size + 2 * how.reach), np.float32)
    for i in range(0, starts.size, _FRAMES_AT_ONCE):
        some = sliding_window_view(rows, length, axis=1)[:, starts[i : i + _FRAMES_AT_ONCE]]
        maps[i : i + _FRAMES_AT_ONCE, how.reach : -how.reach] = _lines(some, orders / per_turn)

    frames = _Frames(maps, orders.astype(np.float32), how)
    # A path that has jumped from one line to another makes a template that keeps it there.
    templates: list[Floats] = []
    for seed in frames.seeds():
        path, template = frames.align(frames.align(seed)[1])
        if not templates and np.ptp(np.quantile(path, [0.1, 0.9])) * how.step < how.steady:
            return None
        templates.append(template)
    path, template = frames.align(max(templates, key=frames.strength))
    # The best path through noise alone also lines up some peaks, the more so the fewer the frames.
    if template.max() < 0.6 + 3 / math.sqrt(n / length):
        return None

    logs, places = (path - how.reach) * how.step, (starts + length / 2) / n
    # Towards the ends, the speed goes on as it went.
    slopes = (logs[[2, -1]] - logs[[0, -3]]) / (places[2] - places[0])
    ends = logs[[0, -1]] + slopes * [-places[0], places[0]]
    return np.r_[0, places, 1], np.r_[ends[0], logs, ends[1]]


class _Frames:
    """Spectra on the logarithmic axis `orders`, with room to shift at either end."""

    def __init__(self, maps: Floats, orders: Floats, how: _Pass) -> None:
        self.orders, self.how, self.size = orders, how, 1 << maps.shape[1].bit_length()
        self.shifted = sliding_window_view(maps, orders.size, axis=1)
        self.transforms = rfft(maps, n=self.size)
        stride = how.stride * max(1, 40 / len(maps))  # in a short recording, all happens sooner
        self.costs = (_STIFFNESS * (np.arange(4 * stride) / stride) ** 2).tolist()

    def strength(self, spectra: Floats) -> Any:
        """Weighed by frequency, each line counts alike, though low ones are wider on this axis."""
        return np.square(spectra - spectra.mean(axis=-1, keepdims=True)) @ self.orders

    def seeds(self) -> list[Floats]:
        """The strongest frame of each part of the recording."""
        parts = np.array_split(self.shifted[:, self.how.reach], self.how.seeds)
        return [part[self.strength(part).argmax()] for part in parts]

    def align(self, template: Floats) -> tuple[Floats, Floats]:
        """Each frame's shift on the best path, and the mean of the frames along it."""
        last, index = 2 * self.how.reach, np.arange(len(self.shifted))
        lines = np.maximum(template - 2 * np.median(template), 0) * self.orders
        matches = irfft(self.transforms * rfft(lines, n=self.size).conj())[:, : last + 1]
        typical = np.sort(matches.max(axis=1))[index.size // 2] + 1e-6
        path = np.empty(index.size, np.int64)
        _core.best_path(matches / typical, self.costs, path)
        left, top, right = matches[index, np.clip(path + np.array([[-1], [0], [1]]), 0, last)]
        between = (right - left) / np.maximum(4 * top - 2 * left - 2 * right, 1e-9)
        centred = np.clip(path - round(path.mean()) + self.how.reach, 0, last)
        return path + np.clip(between, -0.5, 0.5), self.shifted[index, centred].mean(axis=0)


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
