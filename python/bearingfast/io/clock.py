"""Follows a column of times or a counter: one rule for its gaps, and the rate that it gives."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bearingfast.errors import BearingfastError
from bearingfast.io.rates import Rate, TimeAxis, roundest, unix_unit

MOST_LOST_IN_A_ROW = 2
MOST_LOST_SHARE = 0.005
"""Lost samples shift every frequency by their share, and rates within 0.5% count as the same."""
LEAST_BLOCK = 16
"""Samples between two fresh starts of the time."""
LEAST_RATE_IN_SECONDS = 400.0
"""Below this, times without a unit may be ms: vibration is recorded at up to 384 kHz."""
MOST_CHANGE = 1.02
"""Of the step, between two stretches: 50 and 51.2 kHz are the closest of the usual rates."""

_STRETCH = 128
_FIRST_STEPS = 4096
_UNITS = {"s": 1.0, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}


class Clock:
    """Takes an axis part by part. How it is cut into parts does not change the rate."""

    def __init__(self, axis: TimeAxis, *, counts: bool = False) -> None:
        self._axis, self._counts = axis, counts
        self._title = f"the {'counter' if counts else 'time axis'} {axis.name!r}"
        self._count = self._lost = self._joins = 0
        self._origin, self._last_join, self._first_gap = math.nan, -LEAST_BLOCK, ""
        self._recent = self._waiting = np.empty(0)
        # The (sample, time) of the first and last tick, where even a coarse clock is exact.
        self._ticks: list[tuple[int, float]] = []
        self._least, self._most = math.inf, 0.0
        # One stretch has no step above the first of these, and another none below the second.
        self._fastest, self._slowest = math.inf, 0.0
        self._first_steps = np.empty(0)

    @np.errstate(all="ignore")
    def add(self, times: NDArray[Any], *, last: bool = False) -> None:
        """Take the next times."""
        seen, start = max(len(self._recent) - 1, 0), self._count - len(self._recent)
        times = np.concatenate([self._recent, self._waiting, times])
        # Rows that share the latest time wait, since more of them may follow.
        tail = times[len(self._recent) :][-_FIRST_STEPS:][::-1]
        cut = len(times) - (0 if last else int(np.argmax(tail != tail[0])))
        times, self._waiting, self._count = times[:cut], times[cut:].copy(), start + cut
        steps = np.diff(times)
        if len(steps) and self._axis.period and steps.min() < 0:
            times = np.unwrap(times, period=self._axis.period)
            steps = np.diff(times)
        self._recent = times[-1024:].copy()
        if len(steps) <= seen:
            return
        self._origin = float(times[0]) if math.isnan(self._origin) else self._origin
        least, most = float(steps.min()), float(steps.max())
        # The rate comes from the first unbroken block.
        end, lost = 0 if self._joins else len(steps), self._lost
        if not 0 < most <= 1.5 * least < math.inf:
            end = min(end, self._pass_joins(times, steps, start, seen))
            lost += self._pass_gaps(times, steps, start, seen, end)
            least, most = float(steps.min()), float(steps.max())
        self._least, self._most = min(self._least, least), max(self._most, most)
        self._check_pace(steps, least, most)
        if len(self._first_steps) < _FIRST_STEPS:
            self._first_steps = np.concatenate([self._first_steps, steps[seen:]])[:_FIRST_STEPS]
        ticks = range(end) if least > 0 else np.flatnonzero(steps[:end])
        if len(ticks):
            first, final = int(ticks[0]) + 1, int(ticks[-1]) + 1
            self._ticks[:1] = self._ticks[:1] or [(start + first, float(times[first]))]
            self._ticks[1:] = [(start + final + lost, float(times[final]))]

    def _check_pace(self, steps: NDArray[Any], least: float, most: float) -> None:
        """Refuse a change of rate. Rounding and jitter scatter steps to both sides of the true."""
        if len(steps) < _STRETCH:
            return
        if most > MOST_CHANGE * least:
            stretches = steps[len(steps) % _STRETCH :].reshape(-1, _STRETCH)
            highs = stretches.max(axis=1)
            least, most = stretches.min(axis=1).max(), highs[highs > 0].min(initial=math.inf)
        self._fastest, self._slowest = (
            min(self._fastest, most or math.inf),
            max(self._slowest, least),
        )
        if self._slowest > MOST_CHANGE * self._fastest:
            both = f"{self._fastest:.3g} and {self._slowest:.3g}"
            raise self._refusal(f"{self._title} changes its step, between {both}")

    def _pass_joins(self, times: NDArray[Any], steps: NDArray[Any], start: int, seen: int) -> int:
        """Mend the steps at which the time starts again, and return the first of them."""
        back = np.flatnonzero(~((steps >= 0) & (steps < math.inf)))
        if not len(back):
            return len(steps)
        usual = float(np.median(steps[steps > 0])) if (steps > 0).any() else 0.0
        for at in back[back >= seen]:
            again = math.isfinite(steps[at]) and times[at + 1] <= self._origin + usual / 2
            if not (again and usual and start + at - self._last_join >= LEAST_BLOCK):
                raise self._refusal(self._place("does not run forward", times, at, start))
            self._last_join = start + at
            # A counter of so many bits runs over, and loses nothing.
            runs_over = self._counts and not times[at + 1] and math.log2(times[at] + 1).is_integer()
            self._joins += not runs_over
        steps[back] = usual
        return int(back[0])

    def _pass_gaps(
        self, times: NDArray[Any], steps: NDArray[Any], start: int, seen: int, end: int
    ) -> int:
        """Count the lost samples and mend their steps. Returns those lost before step `end`."""
        ticks = np.flatnonzero(steps)
        long = _long_steps(steps[ticks], exact=self._counts)
        if not len(long):
            return 0
        gaps = ticks[long]
        # Rows that share one stamp arrived together, and took their time.
        rows = np.diff(ticks, prepend=-1, append=len(steps))
        own_rows = np.maximum(rows[long], rows[long + 1])
        mean = np.median(np.delete(steps[ticks] / rows[1:], long))
        missing = np.round(steps[gaps] / mean - own_rows)
        missing[missing < 0.5 * np.median(rows)] = 0
        steps[gaps[missing > 0]] = mean
        counted = 0
        for at, count in zip(gaps, missing, strict=True):
            if count > 0 and at >= seen:
                if count > MOST_LOST_IN_A_ROW:
                    raise self._refusal(self._place("has a gap", times, at, start))
                self._first_gap = self._first_gap or self._place("has a gap", times, at, start)
                self._lost += int(count)
                counted += int(count) * bool(at < end)
        return counted

    def _place(self, what: str, times: NDArray[Any], at: int, start: int) -> str:
        ends = f"from {times[at]:.15g} to {times[at + 1]:.15g}"
        return f"{self._title} {what} after sample {start + at + 1:,}, {ends}"

    def _refusal(self, problem: str) -> BearingfastError:
        return BearingfastError(f"{problem}; save each unbroken stretch as its own file")

    def finish(self) -> list[str]:
        """What the user should know of the whole axis. Too many lost samples are an error."""
        self.add(np.empty(0), last=True)
        lost = f"{self._lost:,} sample(s) lost among {self._count:,}"
        if self._lost > max(1, MOST_LOST_SHARE * self._count):
            raise self._refusal(f"{self._first_gap}, and in all {lost}")
        joins = (
            f"{self._title} starts again {self._joins:,} time(s); the blocks are joined, and "
            "anything between them is missing"
        )
        gaps = f"{lost}, and not made up for: {self._first_gap}"
        return [gaps] * bool(self._lost) + [joins] * bool(self._joins)

    def start(self) -> datetime | None:
        """When the recording began, if its times are Unix time."""
        unit = self._unix_unit()
        return datetime.fromtimestamp(self._origin * unit, UTC) if unit else None

    def _unix_unit(self) -> float | None:
        unit = unix_unit(self._origin)
        return unit if self._axis.unit in (None, unit) else None

    def rates(self, hints: Sequence[float]) -> tuple[Rate, ...]:
        """The rate, or one for each unit where the axis names none and no hint settles it."""
        if not self._ticks or self._ticks[0][1] >= self._ticks[1][1]:
            return ()
        (first, start), (last, end) = self._ticks
        step = (end - start) / (last - first)
        spread = self._most - self._least
        error = 1.01 * min(spread, step) / (end - start)  # Both ends may be off by half a digit.
        # A phone's clock wanders by more than its jitter; its usual step then describes it best.
        wander = abs(np.sum(self._first_steps[:1024] - step))
        usual = float(np.median(self._first_steps))
        if wander > 4 * spread and abs(usual / step - 1) < 1e-3:
            step, error = usual, max(error, abs(usual / step - 1) / 10)
        if not 1e-30 < step < 1e30:
            return ()

        def reading(unit: float, note: str = "") -> Rate:
            return Rate(roundest(1 / (step * unit), min(error, 1e-3)), self._title + note, error)

        if self._axis.unit:
            return (reading(self._axis.unit),)
        if 3e4 < start < 8e5 and step < 1e-6:  # Excel and MATLAB count dates in days.
            return (reading(86_400),)
        readings = [reading(unit, f" in {name}") for name, unit in _UNITS.items()]
        likely = [r for r in readings if any(map(r.fits, hints))]
        likely = likely or [reading(unit) for unit in [self._unix_unit()] if unit]
        if likely or step == 1:
            return tuple(likely[:1])
        if readings[0].hz >= LEAST_RATE_IN_SECONDS:
            return (readings[0],)
        return tuple(r for r in readings if r.hz < 1e7)


def _long_steps(steps: NDArray[Any], *, exact: bool) -> NDArray[np.intp]:
    """The steps far above those around them, which rounding and jitter do not explain."""
    if not (size := min(len(steps), 256)):
        return np.empty(0, np.intp)
    blocks = np.pad(steps, (0, -len(steps) % size), mode="symmetric").reshape(-1, size)
    ordered = np.sort(blocks, axis=1)
    usual, high = ordered[:, (size - 1) // 2], ordered[:, (size - 1) * 96 // 100]
    # Rounding doubles a step only where that is one unit of the last decimal or binary digit.
    powers = np.stack([np.log10(usual), np.log2(usual)])
    rounded = (np.abs(powers - np.round(powers)) < 0.005).any(axis=0)
    explained = high < np.where(exact, 1.5, np.where(rounded, 2.01, 1.9)) * usual
    limit = np.pad(np.where(explained, high, usual) + 0.7 * usual, 1, mode="edge")
    # Times written with a fixed number of digits coarsen tenfold from one block to the next.
    limit = np.maximum(limit[1:-1], np.maximum(limit[:-2], limit[2:]))
    return np.flatnonzero((blocks > limit[:, None]).ravel()[: len(steps)])
