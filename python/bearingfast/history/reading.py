"""One channel of one recording, reduced to its indicators."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bearingfast.history import indicators as at
from bearingfast.history.knocks import FEWEST_SAMPLES, without_knocks
from bearingfast.history.lines import Line, Rates, find_lines
from bearingfast.io import Recording
from bearingfast.io.quality import troubles
from bearingfast.io.units import parse_unit
from bearingfast.physics import Bearing, diagnose
from bearingfast.physics.checks import Floats, one_channel, positive, shaft_hz
from bearingfast.physics.levels import measure_levels, zone_limits
from bearingfast.physics.measurements import Spectrum, is_stopped

SAME_SPEED = 0.05
"""Speeds within this share of each other are the same: a motor's slip changes with its load."""

_LONGEST_DROPOUT = 0.25  # share of the recording
_PIECE_SECONDS, _PIECE_TURNS = 4.0, 100  # over longer, slip smears the lines that are looked for
_MOST_PIECES = 16
_FEWEST_BINS = 8  # the level of fewer scatters by more than the smallest margin
_EMPTY = 1e-7  # of the whole power: what a band holds below that is leakage and rounding
_FASTEST_IMPACTS = 1000.0  # Hz, unless the bearing's are faster
_OFF_RATE = 0.04  # a stated speed's error and the bearing's slip together
_EDGES = np.array(at.BANDS + at.ENVELOPE_BANDS) * (
    1 + SAME_SPEED * np.array([[[0]], [[-1]], [[1]]])
)


@dataclass(frozen=True, slots=True)
class Opinion:
    """What `diagnose` says: the parts that it names, the speed, and one that fits better."""

    faults: tuple[str, ...] = ()
    rpm: float | None = None
    likelier_rpm: float | None = None


@dataclass(frozen=True, slots=True)
class Shaft:
    """What is known of the shaft beyond a recording's own facts."""

    bearing: Bearing | None = None
    pulses_per_turn: int = 1


@dataclass(frozen=True, slots=True)
class Reading:
    """The indicators of one channel, or why it has none.

    Attributes:
        skipped: Why nothing could be measured; empty otherwise.
        levels: (3, indicators) in dB, of SI units where the unit is known. The second and third
            rows have the edges moved as far as the same speed can move a tone or a line.
        clear: (indicators,). False for lines that do not stand over the noise.
        duration: The seconds that were measured.
        rates: Per envelope band, the Hz of its strongest regular impacts.
        trouble: Clipping or a dropout, in words.
        knocked: Whether a knock was left out.
        opinion: That of `diagnose`, where it has been asked.
    """

    skipped: str = ""
    levels: Floats = field(default_factory=lambda: np.empty((3, 0), np.float32))
    clear: NDArray[np.bool_] = field(default_factory=lambda: np.empty(0, bool))
    sample_rate: float = 0.0
    duration: float = 0.0
    unit: str | None = None
    rpm: float | None = None
    condition: str | None = None
    zone: str | None = None
    severe: bool = False
    rates: tuple[float, ...] = ()
    trouble: str = ""
    clipped: bool = False
    knocked: bool = False
    opinion: Opinion | None = None


def measure(recording: Recording, shaft: Shaft, *, ask: bool = False) -> Reading:
    """Measure a recording. With `ask`, the reading also holds the opinion of `diagnose`."""
    x = one_channel(recording.signal)
    rate = positive("`sample_rate`", recording.sample_rate)
    unit = parse_unit(recording.unit) if recording.unit else None
    if x.size < FEWEST_SAMPLES:
        return Reading(f"too short: {x.size} samples, where {FEWEST_SAMPLES} are needed")
    if recording.rpm == 0:
        return Reading("the machine is stopped (0 rpm)")
    found = {trouble.kind: trouble for trouble in troubles(x)}
    if "constant" in found:
        return Reading(f"the sensor is dead, or the machine stopped ({found['constant']})")
    if "clipped" not in found:
        if is_stopped(x, to_si=unit.to_si if unit and unit.quantity == "acceleration" else None):
            return Reading("the machine is stopped: the signal is only the sensor's own noise")
        if "dropout" in found and found["dropout"].share > _LONGEST_DROPOUT:
            return Reading(f"the sensor is dead for part of the time ({found['dropout']})")
    ask = ask or _speed_is_open(recording) or not shaft.bearing
    asked = opinion(recording, shaft) if ask else None
    rpm = asked.rpm if asked else recording.rpm

    calm, speed = without_knocks(x), shaft_hz(rpm or 0)
    levels, lines = _spectral(calm.samples, rate, speed, _fault_rates(shaft.bearing, speed))
    overall = measure_levels(
        calm.samples,
        sample_rate=rate,
        rpm=rpm,
        unit=recording.unit,
        machine_class=recording.machine_class,
    )
    levels[:, [at.RMS, at.KNOCKS]] = _decibels(overall.rms), calm.knocks
    levels[:, np.r_[at.RMS, at.ALL_BANDS, at.IMPACTS]] += _decibels(unit.to_si if unit else 1)
    if overall.band and overall.velocity_rms:
        # A short recording lacks the lowest frequencies, so its velocity depends on its length.
        if overall.band[0] <= at.INDICATORS[at.VELOCITY].band[0]:
            levels[:, at.VELOCITY] = _decibels(overall.velocity_rms / 1000)
        if overall.machine_class:
            limit = zone_limits(overall.machine_class)[-1]
            levels[:, at.ZONE] = _decibels(overall.velocity_rms / limit)
    clear = np.ones(len(at.INDICATORS), bool)
    clear[list(lines)] = [line.clear for line in lines.values()]
    return Reading(
        levels=levels,
        clear=clear,
        sample_rate=rate,
        duration=calm.samples.size / rate,
        unit=recording.unit,
        rpm=rpm,
        condition=recording.condition,
        zone=overall.zone,
        severe=overall.severe,
        rates=tuple(lines[i].frequency if i in lines else math.nan for i in at.LINES[:, 0]),
        trouble=str(found.get("clipped") or found.get("dropout") or ""),
        clipped="clipped" in found,
        knocked=calm.samples.size < x.size,
        opinion=asked,
    )


def opinion(recording: Recording, shaft: Shaft) -> Opinion:
    """Ask `diagnose`, if it has a part to name or a speed to find."""
    rpm = recording.rpm_range or recording.rpm
    if not (_speed_is_open(recording) or (rpm and shaft.bearing)):
        return Opinion(rpm=recording.rpm)
    found = diagnose(
        recording.signal,
        sample_rate=recording.sample_rate,
        rpm=rpm if recording.tach is None else None,
        bearing=shaft.bearing,
        tach=recording.tach,
        pulses_per_turn=shaft.pulses_per_turn,
    )
    speed = found.rpm if found.rpm_measured and not recording.rpm else recording.rpm
    return Opinion(tuple(found.faults), speed, found.likelier_rpm)


def _speed_is_open(recording: Recording) -> bool:
    return not recording.rpm and (recording.tach is not None or bool(recording.rpm_range))


def spectra(x: NDArray[Any], sample_rate: float, shaft: float) -> list[Spectrum]:
    """Those of a signal's pieces, which are spread evenly over a long one."""
    longest = sample_rate * max(_PIECE_SECONDS, _PIECE_TURNS / shaft if shaft else 0)
    count = math.ceil(x.size / longest)
    length = max(x.size // count, min(x.size, FEWEST_SAMPLES))
    starts = np.linspace(0, x.size - length, min(count, _MOST_PIECES)).astype(int)
    # Single precision is twice as fast, once an offset is gone and if the values are in its range.
    pieces = (x[start : start + length] - x[start] for start in starts)
    kind = np.float32 if 1e-9 < np.ptp(x) < 1e9 else np.float64
    return [Spectrum.of(piece.astype(kind), sample_rate=sample_rate) for piece in pieces]


def _spectral(
    x: NDArray[Any], sample_rate: float, shaft: float, rates: Rates
) -> tuple[Floats, dict[int, Line]]:
    """The levels of bands, sharpness and lines, in the signal's unit; and the lines by place."""
    pieces = spectra(x, sample_rate, shaft)
    levels = np.full((3, len(at.INDICATORS)), np.nan, np.float32)
    edges, places = np.unique(_EDGES, return_inverse=True)
    power = np.mean([piece.band_levels(edges) ** 2 for piece in pieces], axis=0)
    sums = np.concatenate([[0], np.cumsum(power)])[places.reshape(_EDGES.shape)]
    empty = _EMPTY * sum(np.vdot(piece.bins, piece.bins).real for piece in pieces) / len(pieces)
    widths = np.minimum(_EDGES[0, :, 1], sample_rate / 2) - _EDGES[0, :, 0]
    held = (widths >= _FEWEST_BINS * pieces[0].step) & (_EDGES[2, :, 0] < sample_rate / 2)
    bands = 10 * np.log10(sums[..., 1] - sums[..., 0] + max(float(empty), 1e-300))
    levels[:, at.ALL_BANDS[held]] = bands[:, held]

    lines: dict[int, Line] = {}
    fastest = max([_FASTEST_IMPACTS, *(high for _, high in rates.values())])
    for row, (band, width) in enumerate(
        zip(at.ENVELOPE_BANDS, widths[len(at.BANDS) :], strict=True)
    ):
        if width < FEWEST_SAMPLES / 4 * pieces[0].step or not held[len(at.BANDS) + row]:
            continue
        if sums[0, len(at.BANDS) + row] @ [-1, 1] <= empty:
            continue
        envelopes = [piece.envelope(*band) for piece in pieces]
        levels[:, at.SHARPNESS[row]] = sum(e.sharpness for e in envelopes) / len(envelopes)
        step = envelopes[0].step
        end = int(min(2.1 * fastest, width) / step)
        amplitudes = np.mean([e.spectrum[:end] for e in envelopes], axis=0)
        found = find_lines(amplitudes, step, rates)
        for place, part in zip(at.LINES[row].tolist(), (None, *at.PARTS_BY_LINES), strict=True):
            if part in found:
                lines[place] = found[part]
                levels[:, place] = _decibels(found[part].amplitude)
                levels[2, place] = _decibels(found[part].nearby)
    return levels, lines


def _fault_rates(bearing: Bearing | None, shaft: float) -> Rates:
    if not (bearing and shaft):
        return {}
    return {
        part: (low * shaft * (1 - _OFF_RATE), high * shaft * (1 + _OFF_RATE))
        for part, (low, high) in bearing.ranges.items()
        if part in at.PARTS_BY_LINES and (low == high or (bearing.n_balls and part != "ball"))
    }


def _decibels(amplitude: float) -> float:
    return 20 * math.log10(max(amplitude, 1e-300))
