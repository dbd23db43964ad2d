"""What the user gave, checked; and what the recording is fit to tell."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from bearingfast.dsp.checks import as_signal
from bearingfast.errors import BearingfastError
from bearingfast.io.quality import Trouble, troubles
from bearingfast.io.units import Unit, parse_unit
from bearingfast.physics.bearing import Bearing
from bearingfast.physics.checks import Floats, positive, shaft_hz
from bearingfast.physics.envelope import NARROWEST
from bearingfast.physics.levels import Levels, measure_levels, zone_limits
from bearingfast.physics.measurements import is_stopped
from bearingfast.physics.spectra import Spectra
from bearingfast.physics.speed.search import Shaft
from bearingfast.physics.speed.tachometer import read_tachometer
from bearingfast.physics.speed.track import SpeedTrack

_MIN_TURNS = 10
_TURNS_TO_CLEAR = 20  # a ball's damage can face away from the races for longer than ten
_NAMEPLATE_ERROR = 0.035  # a little over 3%, so that a line at the very end is still whole
_TACH_ERROR = 0.002
_WIDEST_RANGE = 5.0  # highest over lowest speed: one set of bands serves them all
_MOST_AXES = 16
_USUAL_FASTEST = 7.0  # impacts per turn on the inner race of a bearing with twelve balls
_ENOUGH_TO_CLEAR = 10  # bandwidth in fault frequencies, before finding nothing means anything
_LOWEST_RESONANCE = 2000.0  # Hz: early damage rarely rings anything lower
_LONGEST_DROPOUT = 0.25  # share of the recording
_SURELY_RUNNING = 0.2  # m/s2 RMS: twenty times a sensor's own noise


@dataclass(frozen=True)
class Request:
    """The arguments of `diagnose`.

    Attributes:
        signal: (axes, n), whole.
        part: The samples to judge: with a tachometer, those between its pulses.
        shaft: The given speed and its range.
        wide: Whether a range was given.
        track: The tachometer's speed, timed from the start of `part`.
    """

    signal: Floats
    sample_rate: float
    part: slice
    shaft: Shaft
    wide: bool
    track: SpeedTrack | None
    bearing: Bearing | None
    unit: Unit | None
    machine_class: str | None

    @classmethod
    def of(
        cls,
        signal: ArrayLike,
        sample_rate: float,
        rpm: Any,
        bearing: Bearing | str | int | None,
        tach: ArrayLike | None,
        pulses_per_turn: float,
        unit: str | None,
        machine_class: str | None,
    ) -> Self:
        """Check them all, before any work."""
        bearing = None if bearing is None else Bearing.parse(bearing)
        known = None if unit is None else parse_unit(unit)
        if machine_class is not None:
            zone_limits(machine_class)
        rate = positive("`sample_rate`", sample_rate)
        x = np.atleast_2d(as_signal(signal, name="signal"))
        if x.ndim > 2 or len(x) > _MOST_AXES:
            raise BearingfastError(
                f"signal has shape {x.shape}; give (n,), or (n_axes, n) with time as the last axis "
                f"and at most {_MOST_AXES} axes"
            )
        if tach is None:
            return cls(x, rate, slice(0, None), *_given(rpm), None, bearing, known, machine_class)

        pulses = as_signal(tach, name="tach")
        if pulses.shape != x.shape[1:]:
            raise BearingfastError(
                f"`tach` has shape {pulses.shape}, and the signal {x.shape[1]} samples; "
                "record both together"
            )
        per_turn = positive("`pulses_per_turn`", pulses_per_turn)
        track = read_tachometer(pulses, sample_rate=rate, pulses_per_turn=per_turn)
        # A turn or two before the first pulse and after the last are as good as known.
        start, end = track.times[[0, -1]] + 120 / track.rpm[[0, -1]] * [-1, 1]
        part = slice(max(round(start * rate), 0), round(end * rate))
        track = SpeedTrack(track.times - part.start / rate, track.rpm)
        speed = track.mean(x[0, part].size / rate) / 60
        shaft = Shaft(speed, speed * (1 - _TACH_ERROR), speed * (1 + _TACH_ERROR), True, True)
        return cls(x, rate, part, shaft, False, track, bearing, known, machine_class)

    @cached_property
    def _flaws(self) -> dict[int, dict[str, Trouble]]:
        """Of each axis that shows any vibration."""
        to_si = self.unit.to_si if self.unit and self.unit.quantity == "acceleration" else None
        return {
            axis: {trouble.kind: trouble for trouble in troubles(x)}
            for axis, x in enumerate(self.signal[:, self.part])
            if not is_stopped(x, to_si=to_si)
        }

    @cached_property
    def live(self) -> list[int]:
        """The axes to judge by: those that are not clipped, unless all are."""
        whole = [axis for axis, flaws in self._flaws.items() if "clipped" not in flaws]
        return whole or list(self._flaws)

    @property
    def axes(self) -> list[Floats]:
        """Their samples."""
        return [self.signal[axis, self.part] for axis in self.live]

    @property
    def fastest(self) -> float:
        """The highest fault order."""
        return self.bearing.fastest if self.bearing else _USUAL_FASTEST

    @property
    def speed_in_words(self) -> str:
        """The given speed or range."""
        if self.wide:
            return f"the given {60 * self.shaft.slowest:.0f} to {60 * self.shaft.fastest:.0f}"
        return f"the given {60 * self.shaft.speed:.0f}"

    def levels(self, shaft: Shaft, track: SpeedTrack | None) -> Levels:
        """Of the whole signal, with the orders of this shaft."""
        spread = max(
            _NAMEPLATE_ERROR, np.abs(track.rpm / 60 / shaft.speed - 1).max() if track else 0
        )
        return measure_levels(
            self.signal,
            sample_rate=self.sample_rate,
            rpm=None if self.wide and not shaft.seen else 60 * shaft.speed,
            unit=self.unit.name if self.unit else None,
            machine_class=self.machine_class,
            spread=float(spread),
        )

    def left_out(self) -> str:
        """Which axes show no vibration, to follow a reason; or nothing."""
        silent = [axis for axis in range(len(self.signal)) if axis not in self._flaws]
        return "".join(f" Axis {axis} shows no vibration; check its sensor." for axis in silent)

    def stillness(self) -> str:
        """Why the machine is taken to be stopped, or nothing."""
        if not self.shaft.speed:
            return "The machine is stopped (0 rpm). Record while it runs."
        if not self.live:
            return (
                "The signal holds no more than a sensor's own noise: the machine is stopped, or "
                "the sensor is not connected."
            )
        return ""

    def unmeasurable(self) -> str:
        """Why no fault frequency can be measured at all, or nothing."""
        speed = self.shaft.speed
        if (turns := self.axes[0].size / self.sample_rate * speed) < _MIN_TURNS:
            return (
                f"The recording is too short: {turns:.3g} turns of the shaft. "
                f"Record at least {_MIN_TURNS} ({_MIN_TURNS / speed:.3g} s), and better 100."
            )
        if self.sample_rate / 2 < 2 / 3 * NARROWEST * speed * self.fastest:
            return self._too_narrow(self.sample_rate / 2, speed)
        return ""

    def clipping(self, *, everywhere: bool) -> str:
        """What is clipped, or nothing. With `everywhere`, nothing unless every axis is."""
        for axis in self.live if everywhere else self._flaws:
            if clipped := self._flaws[axis].get("clipped"):
                return f"{self._name(axis)} is {clipped}. Record with a wider range."
        return ""

    def cannot_clear(self, spectra: Spectra, shaft: Shaft, levels: Levels) -> str:
        """Why finding nothing in this recording means nothing, or nothing."""
        if clipped := self.clipping(everywhere=False):
            return clipped
        dropouts = [self._flaws[axis].get("dropout") for axis in self.live]
        if all(dropout and dropout.share > _LONGEST_DROPOUT for dropout in dropouts):
            return f"The signal has a {dropouts[0]}. Check the sensor's cable."
        if (turns := self.axes[0].size / self.sample_rate * shaft.speed) < _TURNS_TO_CLEAR - 0.5:
            return (
                f"The recording is too short to clear a bearing: {turns:.0f} turns of the shaft. "
                f"Record at least {_TURNS_TO_CLEAR}, and better 100."
            )
        if self.unit and self.unit.quantity == "velocity":
            return (
                "Velocity is mostly cut off at 1 kHz, which is too little "
                "bandwidth to clear a bearing. Record acceleration."
            )
        if spectra.bandwidth < self._needed_bandwidth(shaft.speed):
            return self._too_narrow(spectra.bandwidth, shaft.speed)
        if shaft.seen or spectra.rings:
            return ""
        if self.unit and levels.rms * self.unit.to_si > _SURELY_RUNNING:
            return ""
        return "Neither a turning shaft nor a resonance shows: the machine may be stopped."

    def _name(self, axis: int) -> str:
        return f"Axis {axis}" if len(self.signal) > 1 else "The signal"

    def _needed_bandwidth(self, speed: float) -> float:
        return max(_LOWEST_RESONANCE, _ENOUGH_TO_CLEAR * speed * self.fastest)

    def _too_narrow(self, bandwidth: float, speed: float) -> str:
        return (
            f"Too little bandwidth: the recording ends at {bandwidth:.0f} Hz. Record acceleration "
            f"up to at least {self._needed_bandwidth(speed):.0f} Hz, at over twice that rate."
        )


def _given(rpm: Any) -> tuple[Shaft, bool]:
    """A speed or a range in rpm, and whether it is a range."""
    if rpm is None:
        raise BearingfastError(
            "the speed is not known; pass `rpm`, as a range if need be, or `tach`"
        )
    if not isinstance(rpm, tuple | list | np.ndarray):
        speed = shaft_hz(rpm)
        return Shaft(speed, speed * (1 - _NAMEPLATE_ERROR), speed * (1 + _NAMEPLATE_ERROR)), False
    if np.shape(rpm) != (2,):
        raise BearingfastError(f"`rpm` must be one speed or (lowest, highest), not {rpm!r:.60}")
    low, high = (positive("each end of the range of `rpm`", end) / 60 for end in rpm)
    if low == high:
        return _given(60 * low)
    if not 1 < high / low <= _WIDEST_RANGE:
        raise BearingfastError(
            f"`rpm` ranges from {60 * low:g} to {60 * high:g}; give the lowest speed first, and a "
            f"highest that is at most {_WIDEST_RANGE:g} times that"
        )
    return Shaft(math.sqrt(low * high), low, high), True
