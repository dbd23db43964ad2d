"""Tells signals from the times, counters and rates that are stored beside them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bearingfast.io.clock import LEAST_RATE_IN_SECONDS
from bearingfast.io.rates import Rate, TimeAxis, named_rate, time_unit, words

HEAD_LENGTH = 2048
SPECTRUM = "holds a spectrum, not a time signal; export the waveform instead"

_TIME = re.compile(
    r"\b(time\w*|datetime|elapsed|epoch|zeit\w*|temps|tiempo|tempo|tijd|czas|время|x value"
    r"|(milli|micro|nano)?sec(ond)?s?|millis|micros)\b|^(t\d?|ts)( \w+)?$|^[muµμn]?s$|时间|時間"
)
_FREQUENCY = re.compile(r"\b(fre[qc]\w*|fréq\w*|hz|cpm|orders?)\b|^f$|频率")
_TRANSFORM = re.compile(r"\b(fft|psd|spe[ck]trum)\b")
_COUNTER = re.compile(
    r"(index|idx|samples?|n|no|nr|i|id|row|count\w*|unnamed|seq\w*|frame|packet|scan)( .*)?"
)
_ROW_NUMBER = re.compile(r"(index|idx|row|unnamed|no|nr|id)( .*)?|")
_NAMELESS = re.compile(r"(data|arr_0)?(\[\d+\])?|\d+|index")
_ANGLE = re.compile(r"(shaft )?angle( .*)?|revs?|revolutions?")


@dataclass(frozen=True)
class Column:
    """A vector's name ("" where it has none), its first values, and what its format knows."""

    name: str
    head: NDArray[Any]
    may_be_axis: bool
    """Whether evenly rising values make it an axis, whatever its name."""
    time_axis: TimeAxis | None = None


@dataclass(frozen=True)
class Roles:
    """Which of some equally long columns are signals, and what the others say of the rate."""

    signals: list[int]
    axes: dict[int, TimeAxis]
    rates: tuple[Rate, ...] = ()
    spectrum: str | None = None
    """If the signals are spectra, the message that says so."""
    counter: int | None = None

    def axes_for(self, signal: int) -> list[int]:
        """The time columns, from the nearest on the left, as in `t1, x1, t2, x2`."""
        return sorted(self.axes, key=lambda axis: (axis > signal, abs(axis - signal)))


def is_time(name: str) -> bool:
    """Whether a name means time and nothing else."""
    return bool(_TIME.fullmatch(words(name)))


def names_an_axis(name: str) -> bool:
    """Whether a name starts as that of a time or a date does, or is a counter's."""
    key = words(name)
    return bool(_TIME.match(key) or _COUNTER.fullmatch(key) or key in ("date", "datum"))


def is_other_axis(label: str) -> bool:
    """Whether the label that a format gives its axis names a frequency, order, speed or angle."""
    other = r"\b(rpm|khz|ord\w*|angle|deg(rees?)?|rad(ians?)?|revs?|revolutions?)\b"
    return bool(_FREQUENCY.search(key := words(label)) or re.search(other, key))


@np.errstate(all="ignore")
def runs_one_way(head: NDArray[Any]) -> bool:
    """Whether values rise as a clock's do, but for a rare fresh start."""
    steps = _steps(head)
    return bool(np.sum(steps < 0) < 0.05 * np.sum(steps > 0))


def _steps(head: NDArray[Any]) -> NDArray[np.float64]:
    head = head.astype(np.float64)
    return np.diff(head[np.isfinite(head)])


def _rises_evenly(steps: NDArray[np.float64]) -> bool:
    ups, downs = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    if len(steps) < 7 or ups < 4 or downs > 0.05 * ups:  # Pulses fall as often as they rise.
        return False
    ticks = steps[steps > 0]
    usual = np.median(ticks)
    if np.mean(np.abs(ticks / usual - 1.25) < 0.8) <= 0.9:
        return False
    # The flank of a slow wave rises too, but it bends by more than its roughness explains.
    first, *_, last = np.array_split(kept := steps[np.abs(steps) < 2.05 * usual], 3)
    roughness = np.std(np.diff(kept)) / np.sqrt(len(last))
    return bool(abs(first.mean() - last.mean()) <= 5 * roughness + 0.005 * usual)


def _are_magnitudes(head: NDArray[Any], *, has_axis: bool) -> bool:
    """Vibration swings both ways about its offset, and pulses have flat tops, unlike spectra."""
    head = head[np.isfinite(head)].astype(np.float64)
    if len(head) < 64 or head.min() < 0:
        return False
    # Percentiles, so that one knock does not count.
    low, middle, high, top = np.percentile(head, [2, 50, 98, 100])
    peaks = np.count_nonzero(head > 0.9 * top) <= max(3, 0.005 * len(head))
    # The magnitudes of white noise, the flattest spectrum, reach 1.7 times as far up as down.
    lopsided = high - middle > 1.3 * (middle - low) > 0 and low < middle / 3
    averaged = has_axis and top > 3 * middle > 3 * low
    return bool(peaks and (lopsided or averaged))


@np.errstate(all="ignore")
def find_roles(columns: Sequence[Column]) -> Roles:
    """Sort columns by name and content: CWRU's `X097_DE_time` is a signal, for all its name."""
    steps = [_steps(column.head) for column in columns]
    even = [_rises_evenly(own) for own in steps]
    signals, axes, rates = list[int](), {}, list[Rate]()
    frequency, counters = None, list[int]()
    for i, (column, step) in enumerate(zip(columns, steps, strict=True)):
        name = words(column.name)
        ups, downs = int(np.sum(step > 0)), int(np.sum(step < 0))
        one_way = min(ups, downs) <= 0.05 * max(ups, downs)
        is_axis = even[i] and not all(even)
        # A name that only mentions time needs the evidence of even steps, or has too few to tell.
        mentions = _TIME.search(name) and (even[i] or 0 < ups == len(step) < 7)
        timelike = mentions or (len(columns) > 1 and _TIME.match(name))
        # An unnamed clock with few digits, or of whole Unix seconds, stands still for many rows.
        creeps = not (i or name or downs) and ups < len(step) / 32 and len(columns) > 1
        climbs = is_axis or (len(columns) > 1 and 7 < ups == len(step) and not all(even))
        counter = _COUNTER.fullmatch(name)
        if column.time_axis:
            axes[i] = column.time_axis
        elif (one_way and timelike) or (creeps and (ups or column.head[0] > 1e9)):
            axes[i] = TimeAxis(column.name or "column 1", time_unit(column.name))
        elif climbs and _FREQUENCY.search(name) and (column.may_be_axis or not signals):
            signals.append(i)  # Beside a time axis it is the speed of a run-up.
            frequency = f"{column.name!r} is a frequency axis"
        elif counter and one_way and ups > 3 and len(columns) > 1 and not np.any(step % 1):
            counters.append(i)
        elif is_axis and (column.may_be_axis or counter):
            if np.median(step) == 1 and not _ANGLE.fullmatch(name):
                counters.append(i)
            elif not _ANGLE.fullmatch(name):
                axes[i] = TimeAxis(column.name or f"column {i + 1}", None)
        elif not ups + downs and (stated := named_rate(column.name, float(column.head[0]))):
            rates += stated
        else:
            signals.append(i)
    unsigned = [columns[i].name for i in signals if columns[i].head.min(initial=0) >= 0]
    if 0 < len(signals) == sum(bool(_TRANSFORM.search(words(name))) for name in unsigned):
        frequency = f"its column is named {columns[signals[0]].name!r}"
    spectrum = f"{SPECTRUM} ({frequency})" if frequency and not axes else None
    # Without names, only steps too fine for anything but seconds speak against a spectrum.
    timed = any(np.median(steps[i]) < 1 / LEAST_RATE_IN_SECONDS for i in axes if len(steps[i]))
    nameless = all(_NAMELESS.fullmatch(column.name) and not column.time_axis for column in columns)
    has_axis = bool(axes or counters)
    suspects = [columns[i].head for i in signals[: 1 if has_axis else None]] * (
        nameless and not timed
    )
    if suspects and all(_are_magnitudes(head, has_axis=has_axis) for head in suspects):
        spectrum = f"{SPECTRUM} (its unnamed values only peak upward from zero; else name them)"
    # Beside a fine clock, one that ticks in whole seconds adds nothing.
    fine = {i: axis for i, axis in axes.items() if np.all(steps[i] != 0)}

    def tells_less(i: int) -> tuple[bool, bool, bool]:
        """A count of packets hides small gaps, and a number given to each row hides all."""
        numbers_rows = bool(_ROW_NUMBER.fullmatch(words(columns[i].name)))
        return not np.all(steps[i]), bool(np.all(steps[i] == 1)), numbers_rows

    counting = min(counters, key=tells_less, default=None)
    return Roles(signals, fine or axes, tuple(rates), spectrum, counting)
