"""Signs that a signal is not a faithful record: one rule each for silent, clipped and stuck."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bearingfast.io.channel import slices

_LEAST_CLIPPED_SHARE = 0.001
_LEAST_AT_A_RAIL = 4
"""Fewer samples than this share a peak value by chance on any converter."""
_SHORTEST_DROPOUT = 64
_RIPPLE = 1e-5
"""Of a window's range: what resampling leaves on a stretch that stood still."""


@dataclass(frozen=True)
class Trouble:
    """What is wrong, the share of the samples that it touches, and the same in words."""

    kind: Literal["constant", "clipped", "dropout"]
    share: float
    message: str

    def __str__(self) -> str:
        return self.message


def troubles(signal: ArrayLike) -> list[Trouble]:
    """Look for silence, clipping and dropouts, in a few MB however long the signal is.

    Args:
        signal: Finite samples of any scale, shape `(n,)`.

    Returns:
        What was found; empty for a faithful record.

    Examples:
        >>> noise = np.random.default_rng(0).standard_normal(5000)
        >>> [trouble.kind for trouble in troubles(noise.clip(-1, 1))]
        ['clipped']
    """
    x = np.asarray(signal)
    if not x.size or (low := x.min()) == (high := x.max()):
        return [Trouble("constant", 1.0, "silent: every sample has the same value")]
    found = []
    if share := _clipped_share(x, low, high):
        message = f"clipped: {share:.1%} of the samples sit at the limit of the range"
        found.append(Trouble("clipped", share, message))
    if _may_stick(x, 0) and (runs := _stuck_runs(x, 0)):
        share = sum(runs.elements()) / len(x)
        message = f"dropout: one value repeats for up to {max(runs):,} samples, {share:.1%} in all"
        found.append(Trouble("dropout", share, message))
    return found


def at_extremes(windows: NDArray[Any]) -> NDArray[np.float32]:
    """The share of each window's samples that equal its maximum or its minimum."""
    extreme = windows == windows.max(axis=1, keepdims=True)
    extreme |= windows == windows.min(axis=1, keepdims=True)
    return (np.bitwise_count(np.packbits(extreme, axis=1)).sum(axis=1) / windows.shape[1]).astype(
        np.float32
    )


def clipped_shares(windows: NDArray[Any]) -> NDArray[np.float32]:
    """For windows (n, length) as recorded: the share of each that is clipped, or 0."""
    shares = np.zeros(len(windows), np.float32)
    for row in np.flatnonzero(at_extremes(windows) * windows.shape[1] > _LEAST_AT_A_RAIL + 0.5):
        if (low := windows[row].min()) < (high := windows[row].max()):
            shares[row] = _clipped_share(windows[row], low, high)
    return shares


def has_dropout(windows: NDArray[Any], *, resampled: bool = False) -> NDArray[np.bool_]:
    """Whether each of the windows (n, length) is silent or has a stuck stretch."""
    ripple = _RIPPLE * np.ptp(windows, axis=1, keepdims=True) if resampled else None
    stuck = _may_stick(windows, 0 if ripple is None else ripple)
    for row in np.flatnonzero(stuck):
        stuck[row] = bool(_stuck_runs(windows[row], 0 if ripple is None else ripple[row]))
    return stuck


def _clipped_share(x: NDArray[Any], low: Any, high: Any) -> float:
    """The share that piles up at the extremes, beyond what the levels just inside explain."""
    parts, span, total = list(slices(len(x))), float(high) - float(low), 0

    def depths(part: slice, rail: Any) -> NDArray[np.float64]:
        return np.abs(x[part][x[part] != rail].astype(np.float64) - float(rail))

    for rail in (low, high):
        count = sum(int(np.count_nonzero(x[part] == rail)) for part in parts)
        if count >= max(_LEAST_AT_A_RAIL, _LEAST_CLIPPED_SHARE / 2 * len(x)):
            # A coarse converter or a sampled tone repeats its peak, but the next level as often.
            step = min(depths(part, rail).min(initial=span) for part in parts)
            reach = max(1.5 * step, 0.002 * span)
            near = sum(np.count_nonzero(depths(part, rail) <= reach) for part in parts)
            total += count if count > 3 * near else 0
    return total / len(x) if total >= _LEAST_CLIPPED_SHARE * len(x) else 0.0


def _unchanged(x: NDArray[Any], ripple: Any) -> NDArray[np.bool_]:
    after, before = x[..., 1:], x[..., :-1]
    return after == before if np.isscalar(ripple) else np.abs(after - before) <= ripple


def _may_stick(x: NDArray[Any], ripple: Any) -> NDArray[np.bool_]:
    """A quick look that misses no dropout: each holds four samples of this grid."""
    same = _unchanged(x[..., :: _SHORTEST_DROPOUT // 4], ripple)
    return np.asarray((same[..., 2:] & same[..., 1:-1] & same[..., :-2]).any(axis=-1))


def _stuck_runs(x: NDArray[Any], ripple: Any) -> Counter[int]:
    """How often each length occurs among the runs of one value that are too long for chance."""
    runs, begun = Counter[int](), 0
    for part in slices(len(x) - 1):
        same = _unchanged(x[part.start : part.stop + 1], ripple)
        edges = np.r_[begun, part.start + 1 + np.flatnonzero(~same)]
        lengths, counts = np.unique(np.diff(edges), return_counts=True)
        runs.update(dict(zip(lengths.tolist(), counts.tolist(), strict=True)))
        begun = int(edges[-1])
    runs[len(x) - begun] += 1
    usual = 1
    if runs.total() > 10:
        # A quiet signal on a coarse converter repeats itself all along.
        usual = np.quantile(list(runs), 0.9, weights=list(runs.values()), method="inverted_cdf")
    least = max(_SHORTEST_DROPOUT, 16 * usual)
    return Counter({length: count for length, count in runs.items() if length >= least})
