"""Where a sample rate comes from: a named number, a time axis, or the user."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bearingfast.errors import BearingfastError

_AGREEMENT = 0.005
_FIRST_STEPS = 4096
RATE_NAME = re.compile(
    r"(.* )?(fs|sr|s ?freq|f ?samp\w*|s ?rate|sps|odr|(samp\w*|scan|acq\w*|data) ?(rate|freq\w*)"
    r"|sampled at|samples per sec\w*|abtast(rate|frequenz)|fr.quence d .chantillonnage"
    r"|frecuencia de muestreo|采样频?率)( per channel)?( in)?( k? ?hz| k? ?sa? s| k?sps)?"
)
_STEP = re.compile(
    r"(dt|ts|delta ?[tx]|(x |wf )?increment|(sampl\w*|time) ?(interval|period|step|increment)"
    r"|t ?interval|abtastintervall)( in)?( [mnuµμ]?s(ec\w*)?)?"
)
_SECONDS = {
    r"ms|msecs?|millis\w*": 1e-3,
    r"[uµμ]s|[uµμ]secs?|mi[ck]ros\w*": 1e-6,
    r"ns|nsecs?|nanos\w*": 1e-9,
    r"s|secs?|seconds?|sek\w*|秒": 1.0,
    r"min|minutes?": 60.0,
    r"h|hours?": 3600.0,
    r"days": 86_400.0,
}


@dataclass(frozen=True)
class Rate:
    """A sample rate that a file states. `error` is the relative doubt from rounding."""

    hz: float
    source: str
    error: float = 0.0

    def fits(self, hz: float) -> bool:
        return abs(hz / self.hz - 1) <= _AGREEMENT + self.error


@dataclass(frozen=True)
class TimeAxis:
    """A column of times: the seconds in its unit, and the value at which it starts again."""

    name: str
    unit: float | None
    period: float | None = None


def words(name: str) -> str:
    """A name as lower-case words, however they were joined."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def time_unit(name: str) -> float | None:
    """The seconds in the unit that a name such as "Time (ms)" mentions."""
    text = f"{words(name)} {name.lower()}"
    return next((s for unit, s in _SECONDS.items() if re.search(rf"\b({unit})\b", text)), None)


def _roundest(value: float, error: float) -> float:
    rounded = (float(f"{value:.{digits}e}") for digits in range(17))
    return next(near for near in rounded if abs(near - value) <= max(error, 1e-9) * value)


def rate_from_step(seconds: float, source: str, *, resolution: float = 0.0) -> tuple[Rate, ...]:
    """The rate for a stated step. A step of 1 is what programs write when they know none."""
    if not 1e-12 < seconds < 1:
        return ()
    digits = f"{seconds:.6e}".partition("e")[0].replace(".", "").rstrip("0")
    hz = _roundest(1 / seconds, 1e-6)
    # 0.000083 may stand for 12 kHz, but 0.0001 is 10 kHz.
    error = 0.0 if hz.is_integer() else 0.5 / int(digits)
    return (Rate(hz, source, min(max(error, 0.5 * resolution / seconds), 0.05)),)


def named_rate(name: str, value: float, unit: str = "") -> tuple[Rate, ...]:
    """The rate that a named number states, such as `fs = 12000` or `dt = 0.05 ms`, if any."""
    key, source = words(name), repr(name.strip())
    if _STEP.fullmatch(key):
        rates = rate_from_step(value * (time_unit(f"{name} {unit}") or 1.0), source)
        return tuple(map(_doubted_if_low, rates))
    if re.fullmatch(r"(?i)m?[gv]|db\w*|dps|rpm|m/s.*|baud|bps", unit):  # "FS" is also full scale
        return ()
    prefix = re.search(r"(?i:\b(k) ?(hz|sa?|sps)?\b)|\b(M)(Hz|Sa?)\b", f"{key} {unit}")
    hz = value * (1.0 if prefix is None else 1e3 if prefix[1] else 1e6)
    # A bare "rate" is as often the shaft's.
    named = RATE_NAME.fullmatch(key) or (re.fullmatch(r"rate( k? ?hz)?", key) and hz >= 500)
    if not (named and 0 < hz < math.inf):
        return ()
    return (_doubted_if_low(Rate(_roundest(hz, 0), source)),)


def _doubted_if_low(rate: Rate) -> Rate:
    """`fs = 29.9` may be the shaft, and `dt = 0.05` in ms, so they need a second witness."""
    return replace(rate, error=math.inf) if rate.hz < 60 else rate


class Clock:
    """Follows a time axis part by part, refuses gaps, and gives its rate."""

    def __init__(self, axis: TimeAxis) -> None:
        self._axis = axis
        self._count = 0
        self._recent = np.empty(0)
        # The (sample, time) of the first and last tick, where even a coarse clock is exact.
        self._ticks: list[tuple[int, float]] = []
        self._least, self._most = math.inf, 0.0
        self._first_steps = np.empty(0)

    def add(self, times: NDArray[Any]) -> None:
        """Take the next times. The rate does not depend on how they are cut into parts."""
        recent, start = self._recent, self._count - len(self._recent)
        self._count += len(times)
        times = np.concatenate([recent, times])
        steps = np.diff(times)
        if len(steps) and self._axis.period and steps.min() < 0:
            times = np.unwrap(times, period=self._axis.period)
            steps = np.diff(times)
        self._recent = times[-1024:].copy()
        if not len(steps):
            return
        least, most = float(steps.min()), float(steps.max())
        if not 0 < most <= 1.5 * least < math.inf:
            self._check(times, steps, start)
        self._least, self._most = min(self._least, least), max(self._most, most)
        if len(self._first_steps) < _FIRST_STEPS:
            new = steps[max(len(recent) - 1, 0) :]
            self._first_steps = np.concatenate([self._first_steps, new])[:_FIRST_STEPS]
        if most > 0:
            ticks = (1, len(steps)) if least > 0 else np.flatnonzero(steps)[[0, -1]] + 1
            first, last = ((start + int(at), float(times[at])) for at in ticks)
            self._ticks = [self._ticks[0] if self._ticks else first, last]

    def _check(self, times: NDArray[Any], steps: NDArray[Any], start: int) -> None:
        if not (forward := (steps >= 0) & (steps < math.inf)).all():
            raise self._fault("does not run forward", times, int(np.argmin(forward)), start)
        if steps.any() and (gap := _first_gap(steps)) is not None:
            raise self._fault("has a gap", times, gap, start)

    def _fault(self, what: str, times: NDArray[Any], at: int, start: int) -> BearingfastError:
        return BearingfastError(
            f"the time axis {self._axis.name!r} {what} after sample {start + at + 1:,}, from "
            f"{times[at]:.15g} to {times[at + 1]:.15g}; save each unbroken stretch as its own file"
        )

    def rates(self, hints: Sequence[float]) -> tuple[Rate, ...]:
        """The rate, or one for each unit where the axis names none and no hint settles it."""
        if not self._ticks or self._ticks[0] == self._ticks[1]:
            return ()
        (first, start), (last, end) = self._ticks
        step = (end - start) / (last - first)
        spread = self._most - self._least
        error = min(spread, step) / (end - start)
        # A phone's clock wanders by more than its jitter; its usual step then describes it best.
        wander = abs(np.sum(self._first_steps[:1024] - step))
        usual = float(np.median(self._first_steps))
        if wander > 4 * spread and abs(usual / step - 1) < 1e-3:
            step, error = usual, max(error, abs(usual / step - 1) / 10)

        def reading(unit: float, note: str = "") -> Rate:
            hz = _roundest(1 / (step * unit), min(error, 1e-3))
            return Rate(hz, f"the time axis {self._axis.name!r}{note}", error)

        if self._axis.unit:
            return (reading(self._axis.unit),)
        if 3e4 < start < 8e5 and step < 1e-6:  # Excel and MATLAB count dates in days.
            return (reading(86_400),)
        units = {"s": 1.0, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}
        readings = [reading(unit, f" in {name}") for name, unit in units.items()]
        likely = [r for r in readings if any(map(r.fits, hints))]
        # Unix time, from 2001 to 2096, shows its unit by its size.
        likely = likely or [reading(u) for u in units.values() if 1e9 < start * u < 4e9]
        if likely or step == 1:
            return tuple(likely[:1])
        if readings[0].hz >= 60:
            return (readings[0],)
        return tuple(r for r in readings if r.hz < 1e7)


def _first_gap(steps: NDArray[Any]) -> int | None:
    """The first step far above those around it, which rounding and jitter do not explain."""
    ticks = np.flatnonzero(steps)
    size = min(len(ticks), 256)
    blocks = np.pad(steps[ticks], (0, -len(ticks) % size), mode="symmetric").reshape(-1, size)
    ordered = np.sort(blocks, axis=1)
    usual, high = ordered[:, (size - 1) // 2], ordered[:, (size - 1) * 96 // 100]
    limit = np.pad(np.where(high < 2.01 * usual, high, usual) + 0.7 * usual, 1, mode="edge")
    # Times written with a fixed number of digits coarsen tenfold from one block to the next.
    limit = np.maximum(limit[1:-1], np.maximum(limit[:-2], limit[2:]))
    over = np.flatnonzero((blocks > limit[:, None]).ravel()[: len(ticks)])
    return int(ticks[over[0]]) if len(over) else None


def check_rate(given: object) -> None:
    """Refuse a user's rate that is not a positive number."""
    if given is not None and not (isinstance(given, Real) and 0 < float(given) < math.inf):
        raise BearingfastError(f"the sample rate must be a positive number of Hz, not {given!r}")


def settle(stated: Sequence[Rate], given: float | None) -> float:
    """The one rate that the file and the user agree on."""
    said = " or ".join(dict.fromkeys(f"{rate.hz:.7g} Hz by {rate.source}" for rate in stated))
    if given is not None:
        if stated and not any(rate.fits(given) for rate in stated):
            raise BearingfastError(
                f"the given sample rate of {given:.7g} Hz clashes with the file's, {said}; "
                "correct it or leave it out"
            )
        return float(given)
    if not stated:
        raise BearingfastError(
            "states no sample rate; give it with --sample-rate, sample_rate= or a manifest's "
            "sample_rate column"
        )
    best = min(stated, key=lambda rate: rate.error)
    if best.error == math.inf:
        raise BearingfastError(
            f"its sample rate seems to be {said}, which is too low for vibration and may be in "
            "another unit; give the rate in Hz with --sample-rate"
        )
    if not all(rate.fits(best.hz) for rate in stated):
        raise BearingfastError(f"its sample rate is {said}; say which with --sample-rate")
    return best.hz
