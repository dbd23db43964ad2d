"""Stray blows in a recording: a spanner, a door, a sensor that is bumped."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

FEWEST_SAMPLES = 128

_BLOCKS = 16  # in which a knock is looked for; it may fill a quarter of them
_KNOCK = 2.0  # a block's power, in times that of the loudest among the other three quarters


@dataclass(frozen=True, slots=True)
class Calm:
    """The longest stretch of a signal without a knock, and the dB that knocks add to the whole."""

    samples: NDArray[Any]
    knocks: float = 0.0


def without_knocks(x: NDArray[Any]) -> Calm:
    """Cut out stray blows. Blows all through a signal are part of it."""
    length = x.size // _BLOCKS
    blocks = x[: length * _BLOCKS].reshape(_BLOCKS, length)
    mean, scale = x.mean(dtype=np.float64).astype(x.dtype), np.ptp(x)
    powers = []
    for rows in np.split(blocks, _BLOCKS) if length > 2**14 else [blocks]:  # to bound the memory
        plain = (rows - mean) / scale
        # The steps between samples show a blow even under strong slow vibration.
        powers.append([np.einsum("ij,ij->i", part, part) for part in (plain, np.diff(plain))])
    power = np.concatenate(powers, axis=1)
    usual = np.sort(power)[:, _BLOCKS * 3 // 4 - 1, None]
    edges = np.array([-1, *np.flatnonzero((power > _KNOCK * usual).any(axis=0)), _BLOCKS])
    gap = int(np.diff(edges).argmax())
    first, end = edges[gap] + 1, edges[gap + 1]
    kept = power[:, first:end]
    if not max(_BLOCKS / 4, FEWEST_SAMPLES / length) <= end - first < _BLOCKS or not kept[1].any():
        return Calm(x)
    added = float((power.mean(axis=1, dtype=float) / kept.mean(axis=1, dtype=float)).max())
    return Calm(x[first * length : end * length], 10 * math.log10(added))
