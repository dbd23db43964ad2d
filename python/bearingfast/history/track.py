"""The status of one channel at one speed and condition, recording by recording."""

import math
import statistics
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from bearingfast.history import indicators as at
from bearingfast.history.baseline import Baseline, Limits, comparable
from bearingfast.history.measured import Measured
from bearingfast.history.reading import Opinion, Reading
from bearingfast.io.units import parse_unit
from bearingfast.physics.checks import Floats

IN_A_ROW = 3
"""Recordings that raise or clear a warning. One may be bad, and two may share a cause."""
PATIENCE = 30.0
"""Recordings for which a band may be as far over its limit as another band has fallen.

Damage adds vibration and takes none away, whereas running-in moves it from band to band. Running-in
ends, though, so it only delays a warning. benches/trend_tuning.py repeats the choice.
"""

_LOUDER = 1.5  # dB over its limit, from which the RMS shows that vibration was added, not moved
_DAY = 86400.0
_FAR_APART = 5 * _DAY  # a weekly round, which may come a day or two early
_STOPPED = 12.0  # dB under the baseline's RMS; twice that until the baseline can outvote a bad one
IDLING = 6.0  # dB under it, from which quiet is no sign of health
_LATELY = 7  # recordings, of which three large ones warn: a load cycle may hide a fault in the rest
_ASK_EVERY = 8  # recordings, once a warning stands: `diagnose` takes longer than all the rest
_OFF_WHOLE = 0.03  # of an order: how far a stated speed may be off
_COUNT = len(at.INDICATORS)
_RELATIVE = np.array([each.kind not in ("zone", "knocks", "sharpness") for each in at.INDICATORS])

Status = Literal["baseline", "ok", "watch", "act", "skipped"]


@dataclass(frozen=True, slots=True)
class Sample:
    """One channel's levels in dB at one time, with the limits that they were held against."""

    track: "Track"
    levels: Floats
    limits: Limits | None
    in_baseline: bool
    channel: Measured

    def in_units(self, levels: Floats) -> Floats:
        """Levels as amplitudes in the track's unit; velocity in mm/s, and what is a ratio in dB."""
        scale = np.full(_COUNT, 1 / parse_unit(self.track.unit).to_si if self.track.unit else 1)
        scale[at.VELOCITY] = 1000
        return np.where(_RELATIVE, 10 ** (levels.astype(float) / 20) * scale, levels)


class Track:
    """Compares each reading with the first ones. What it says rests on no later reading.

    Args:
        size: The readings that make the baseline.
        axis: The channel's name, where a point has several.
        first: The reading whose speed, condition and unit it stands for.
        eager: Whether a single large rise warns while the baseline is being learnt.
    """

    def __init__(self, size: int, axis: str, first: Reading, *, eager: bool = True) -> None:
        self.size, self.axis, self._eager = size, axis, eager
        self.rpm, self.condition, self.unit = first.rpm, first.condition, first.unit
        self.origin = ""
        self.sibling: Track | None = None  # the nearest that its axis had before it
        self.impact_rates: list[float] = []  # of the baseline's readings that have sharp ones
        self.louder = 0.0  # dB, of a third recording that was far over the first two
        self._quiet = self._smooth = 0
        self._large = np.zeros((_LATELY, _COUNT), bool)
        self.seen, self.last_time = 0, math.nan
        self.status: Status = "baseline"
        self.baseline = Baseline()
        self.baseline_faults: list[str] = []
        self.baseline_zone = ""
        self.latest: Sample | None = None
        self._recent = np.full((IN_A_ROW, _COUNT), np.nan, np.float32)
        self._watch, self._act, self._sudden = np.zeros((3, _COUNT), bool)
        self._calm = np.zeros((2, _COUNT), int)  # readings in a row that would end each
        self._excess, self._delayed = 0.0, False
        self._part: str | None = None
        self._opinion, self._misses, self._since_asked = Opinion(), 0, 0

    @property
    def risen(self) -> NDArray[np.bool_]:
        """The indicators that warn."""
        return self._watch | self._sudden

    @property
    def unconfirmed(self) -> bool:
        """Whether the warning rests on the latest recording alone."""
        return bool(self._sudden.any() and not self._watch.any())

    @property
    def waiting(self) -> str:
        """Why a rise in the latest recording does not warn yet, or nothing."""
        if self._delayed:
            return "a band has risen while others fell, as in running-in; it warns if that lasts"
        if self._is_loud(self.latest.limits if self.latest else None):
            return "much louder, but not yet for three recordings in a row"
        return ""

    @property
    def faults(self) -> list[str]:
        """The damaged parts: those that `diagnose` names, or else the one whose lines grew."""
        own = [self._part] if self._part and not self.likelier_rpm else []
        return list(self._opinion.faults) or own

    @property
    def likelier_rpm(self) -> float | None:
        """A speed that, when `diagnose` last looked, fitted better than the stated one."""
        return self._opinion.likelier_rpm

    @property
    def impact_rate(self) -> float | None:
        """In Hz, of the sharp impacts that most of the baseline shows."""
        most = 2 * len(self.impact_rates) > len(self.baseline)
        return statistics.median_low(self.impact_rates) if most else None

    @property
    def has_odd_impacts(self) -> bool:
        """Whether those are known to come at no whole order, as those of valves and teeth do."""
        order = 60 * self.impact_rate / self.rpm if self.impact_rate and self.rpm else 1
        return order > 1 and abs(order - round(order)) > _OFF_WHOLE * order

    @property
    def has_new_impacts(self) -> bool:
        """Whether the nearest speed or condition lacks them."""
        return bool(self.impact_rate and self.sibling and not self.sibling.impact_rate)

    def is_stopped(self, reading: Reading) -> str:
        """Why a reading is too quiet to be of the running machine, or nothing."""
        if not self.baseline or reading.clipped:
            return ""
        limits = self.baseline.limits(reading)
        drop = limits.usual[at.RMS] - comparable(reading, limits)[at.RMS]
        if not drop >= _STOPPED * (1 if len(self.baseline) >= IN_A_ROW else 2):
            return ""
        return (
            f"the machine is stopped, or the sensor is loose or dead: {drop:.0f} dB under the "
            "baseline (after a repair, start a new one)"
        )

    def is_outvoted(self, reading: Reading) -> bool:
        """Count a reading that `is_stopped`. Three like the first show that its gain was off."""
        drops = (self.baseline.limits(reading).usual - reading.levels[0])[at.NARROW_BANDS]
        alike = np.fmax.reduce(drops) - np.fmin.reduce(drops) < _STOPPED
        self._quiet = self._quiet + 1 if alike else 0
        return self.seen == 1 and self._quiet >= IN_A_ROW

    def add(self, channel: Measured, time: float) -> Sample:
        """Judge the next recording, taken at `time` seconds."""
        reading = channel.reading
        gap, self.last_time = time - self.last_time, time
        self.seen += 1
        self.rpm = self.rpm or reading.rpm
        learning, levels, limits = self.seen <= self.size, reading.levels[0], None
        if judged := self.seen > min(self.size, IN_A_ROW):
            limits = self.baseline.limits(reading)
            levels = comparable(reading, limits)
            self._compare(reading, levels, limits, gap, learning)
            if limits.bandwidth < math.inf:
                self.baseline.see_rate(reading.sample_rate, levels)
        self.louder = 0.0 if judged or self.seen < IN_A_ROW else self._far_over(reading)
        risen = bool(self.risen.any())
        if not risen:
            self._part = None
        self._consult(channel, learning, risen)
        # Damage that came with a new speed or condition is in that baseline, and so never rises.
        struck = self.has_new_impacts and (self.has_odd_impacts or not self.rpm)
        self._smooth = self._smooth + 1 if struck and not _sharp_impacts(reading) else 0
        if judged and (risen or self._opinion.faults or (struck and self._smooth < IN_A_ROW)):
            self.status = "act" if self._act.any() else "watch"
        else:
            self.status = "baseline" if learning else "ok"
        if joins := self.status == "baseline" and not (self.louder or self._is_loud(limits)):
            self.baseline.add(reading)
            self.impact_rates += _sharp_impacts(reading)[:1]
        if self.status == "baseline" and (joins or self.louder):
            self.baseline_faults += [f for f in self.faults if f not in self.baseline_faults]
            self.baseline_zone = max(self.baseline_zone, reading.zone or "")
        if self.seen == self.size:
            self.baseline.sum_up()
        self.latest = Sample(self, levels, limits, joins, channel)
        return self.latest

    def _far_over(self, reading: Reading) -> float:
        """The largest of a reading's large rises in dB, or 0."""
        limits = self.baseline.limits(reading)
        levels = comparable(reading, limits)
        large = reading.clear & (levels > limits.large)
        large[at.ZONE] = False
        return float((levels - limits.usual)[large].max(initial=0))

    def _is_loud(self, limits: Limits | None) -> bool:
        return limits is not None and bool((self._recent[-1] > limits.large).any())

    def _compare(
        self, reading: Reading, levels: Floats, limits: Limits, gap: float, learning: bool
    ) -> None:
        if reading.rpm and self.rpm and reading.rpm > self.rpm:
            # Forces grow with the square of the speed. A zone makes no such allowance.
            levels = levels - 40 * math.log10(reading.rpm / self.rpm) * _RELATIVE
        now = np.where(reading.clear, levels, np.fmin(levels, limits.usual))
        self._recent = recent = np.concatenate([self._recent[1:], now[None]])
        least, most = recent.min(axis=0), recent.max(axis=0)
        far_apart = gap >= _FAR_APART

        rises = self._sudden & (now > np.fmin(limits.hold, limits.watch))
        fall = 0.0
        if not learning:
            over = least - limits.watch
            days = gap / _DAY if gap > _DAY else 1  # running-in takes time, not recordings
            self._excess = max(self._excess + days * np.fmax.reduce(over, initial=-1e3), 0)
            fall = np.fmax.reduce((limits.fallen - most)[at.NARROW_BANDS], initial=0)
            if self._excess > PATIENCE * fall or over[at.RMS] > _LOUDER or self._watch.any():
                rises |= over > 0
            self._delayed = bool((over > 0).any())
            rises[at.IMPACTS] |= over[at.IMPACTS] > 0
        self._large = np.concatenate([self._large[1:], [now > limits.large + fall]])
        again = self._large.sum(axis=0) >= IN_A_ROW
        self._watch |= rises | (self._large[-1] & (again | (far_apart & self._large[-3])))
        self._act |= (recent[1:].min(axis=0) if far_apart else least) > limits.act
        self._watch |= self._act
        self._excess *= not self._watch.any()

        sudden = np.zeros(_COUNT, bool)
        if (far_apart or (learning and self._eager)) and (reading.clipped or not reading.trouble):
            sudden = now > limits.large
        # A clipped level is only a lower bound.
        if reading.clipped or levels[at.RMS] < limits.usual[at.RMS] - IDLING:
            self._sudden = self._sudden | sudden
            self._calm[:] = 0
        else:
            self._sudden = sudden
            # A line that has sunk into a rising floor is not gone, so here every line counts.
            under = (levels < np.array([limits.hold, limits.watch])) & ~np.isnan(limits.hold)
            self._calm = np.where(np.isnan(levels), self._calm, (self._calm + 1) * under)
            self._watch &= self._calm[0] < IN_A_ROW
            self._act &= self._calm[1] < IN_A_ROW
        self._name_part(now - limits.usual)

    def _name_part(self, rise: Floats) -> None:
        """Name the part whose lines have grown most, if they have outgrown their band."""
        places = at.LINES[:, 1:]
        if (risen := self.risen[places]).any():
            deeper = rise[places] - np.fmax(rise[at.WIDE_BANDS], 0)[:, None]
            grown = np.where(risen & (deeper > at.MARGINS["impacts"].watch), rise[places], 0)
            if grown.any():
                self._part = at.INDICATORS[places.flat[grown.argmax()]].fault

    def _consult(self, channel: Measured, learning: bool, risen: bool) -> None:
        """`diagnose` guards a baseline, which has nothing to be compared with, and names parts."""
        if not (learning or risen or self._opinion.faults):
            self._opinion, self._since_asked = Opinion(), 0
            return
        self._since_asked = 0 if learning else self._since_asked + 1
        count = self._since_asked
        settled = risen and bool(self.faults) and count.bit_count() > 1  # then ever more rarely
        if count > IN_A_ROW and (count % _ASK_EVERY or settled) and not self._misses:
            return
        opinion = channel.reading.opinion or channel.ask()
        if self._opinion.faults and not opinion.faults:
            self._misses += not channel.reading.clipped
            if self._misses < IN_A_ROW:
                return
        self._opinion, self._misses = opinion, 0


def _sharp_impacts(reading: Reading) -> list[float]:
    """The rates in Hz of clear, regular impacts in bands that they make sharp."""
    sharp = reading.levels[0, at.SHARPNESS] > at.MARGINS["sharpness"].watch
    lines = reading.clear[at.LINES[:, 0]] & ~np.isnan(reading.rates)
    return [reading.rates[row] for row in np.flatnonzero(sharp & lines)]
