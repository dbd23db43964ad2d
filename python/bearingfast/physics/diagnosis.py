"""Diagnosis from a recording, a shaft speed and a bearing, with no training data."""

import numpy as np
from numpy.typing import ArrayLike

from bearingfast.io.quality import troubles
from bearingfast.physics.bearing import FAULTS, PARTS, Bearing
from bearingfast.physics.checks import one_channel, positive, shaft_hz
from bearingfast.physics.combs import FAINT, HARMONICS, THRESHOLD, Comb, Search
from bearingfast.physics.envelope import NARROWEST, envelope_spectra
from bearingfast.physics.levels import measure_levels
from bearingfast.physics.result import Diagnosis, Evidence, Verdict
from bearingfast.physics.shaft import MAINS, find_shaft
from bearingfast.physics.spectra import Floats

MIN_TURNS = 10

_ENOUGH_TO_CLEAR = 10  # bandwidth in fault frequencies, before finding nothing means anything
_LOWEST_RESONANCE = 1000.0  # Hz: early damage rarely rings anything lower
_LONGEST_DROPOUT = 0.25  # share of the recording


def diagnose(
    signal: ArrayLike,
    *,
    sample_rate: float,
    rpm: float | tuple[float, float] | None = None,
    bearing: Bearing | str | int | None = None,
    tach: ArrayLike | None = None,
    pulses_per_turn: float = 1,
    unit: str | None = None,
    machine_class: str | None = None,
) -> Diagnosis:
    """Look for damage to the inner race, outer race, rolling elements and cage.

    signal: acceleration in any unit, 1-D, over at least 10 turns at a steady speed.
    sample_rate: in Hz.
    rpm: the shaft's speed, to within 3%.
    bearing: a Bearing, or text that `Bearing.parse` reads, such as "6205".

    >>> from bearingfast.datasets.simulator import simulate
    >>> diagnose(simulate("outer"), sample_rate=12000, rpm=1800, bearing="6205").faults
    ['outer']
    """
    bearing = None if bearing is None else Bearing.parse(bearing)
    sample_rate = positive("sample_rate", sample_rate)
    rpm = sum(rpm) / 2 if isinstance(rpm, tuple) else rpm
    speed = shaft_hz(rpm)
    levels = measure_levels(
        signal, sample_rate=sample_rate, rpm=rpm, unit=unit, machine_class=machine_class
    )
    x = one_channel(np.atleast_2d(signal)[0])
    reason = "The bearing's four fault frequencies are not all known."
    if not bearing or not bearing.ball or (reason := _unmeasurable(x, sample_rate, speed, bearing)):
        return Diagnosis(
            verdict="inconclusive", reason=reason, rpm=float(rpm), bearing=bearing, levels=levels
        )

    fastest = speed * max(bearing.inner, bearing.ball)
    spectra = envelope_spectra(
        x, sample_rate=sample_rate, shaft=speed, fastest=fastest, harmonics=HARMONICS
    )
    search = Search(spectra, bearing, find_shaft(spectra, speed, bearing))
    stray = search.stray()
    evidence = [_evidence(search, comb) for comb in search.rank(stray)]
    verdict, reason = _judge(x, search, evidence, stray)
    return Diagnosis(
        verdict=verdict,
        faults=[e.fault for e in evidence if verdict == "fault" and e.score >= THRESHOLD],
        reason=reason,
        scores={fault: next(e.score for e in evidence if e.fault == fault) for fault in FAULTS},
        evidence=evidence,
        rpm=60 * search.shaft.speed if search.shaft.seen else float(rpm),
        rpm_measured=search.shaft.seen,
        bearing=bearing,
        levels=levels,
    )


def _unmeasurable(x: Floats, sample_rate: float, speed: float, bearing: Bearing) -> str:
    """Why no fault frequency can be measured at all, or nothing."""
    if not speed:
        return "The machine is stopped (0 rpm). Record while it runs."
    if x.min() == x.max():
        return "The signal is constant: the machine is stopped, or the sensor is not connected."
    if (turns := x.size / sample_rate * speed) < MIN_TURNS:
        return (
            f"The recording is too short: {turns:.3g} turns of the shaft. "
            f"Record at least {MIN_TURNS} ({MIN_TURNS / speed:.3g} s), and better 100."
        )
    if sample_rate / 2 < NARROWEST * speed * max(bearing.inner, bearing.ball):
        return _too_narrow(sample_rate / 2, speed, bearing)
    return ""


def _needed_bandwidth(speed: float, bearing: Bearing) -> float:
    return max(_LOWEST_RESONANCE, _ENOUGH_TO_CLEAR * speed * max(bearing.inner, bearing.ball))


def _too_narrow(bandwidth: float, speed: float, bearing: Bearing) -> str:
    return (
        f"Too little bandwidth: the recording ends at {bandwidth:.0f} Hz. Record acceleration up "
        f"to at least {_needed_bandwidth(speed, bearing):.0f} Hz, at over twice that sample rate."
    )


def _judge(
    x: Floats, search: Search, evidence: list[Evidence], stray: Comb | None
) -> tuple[Verdict, str]:
    spectra, shaft, best = search.spectra, search.shaft, evidence[0]
    found = {trouble.kind: trouble for trouble in troubles(x)}
    if "clipped" in found:
        return "inconclusive", f"The signal is {found['clipped']}. Record with a wider range."
    if named := [entry for entry in evidence if entry.score >= THRESHOLD]:
        return "fault", " ".join(
            f"Impacts repeat at {entry.frequency:.1f} Hz, as damage to the {PARTS[entry.fault]} "
            f"would make them, {entry.score:.0f} dB above the noise."
            for entry in named
        )
    if stray and stray.score > best.score + 1:
        return "inconclusive", _doubt(search, stray)
    if best.score >= FAINT:
        return "inconclusive", (
            f"There is a faint pattern at the {PARTS[best.fault]} frequency ({best.score:.1f} dB; "
            f"a fault is named from {THRESHOLD:.0f} dB). Record for longer, or again later."
        )
    if "dropout" in found and found["dropout"].share > _LONGEST_DROPOUT:
        return "inconclusive", f"The signal has a {found['dropout']}. Check the sensor's cable."
    if spectra.bandwidth < _needed_bandwidth(shaft.speed, search.bearing):
        return "inconclusive", _too_narrow(spectra.bandwidth, shaft.speed, search.bearing)
    if not shaft.seen:
        return "inconclusive", (
            f"No fault shows, but neither does a shaft turning near {60 * shaft.speed:.0f} rpm: "
            "the machine may be stopped, or run at another speed."
        )
    return "no_fault_found", (
        f"No impacts repeat at any of this bearing's fault frequencies: the highest score is "
        f"{best.score:.1f} dB, and noise alone stays under {FAINT:.0f} dB."
    )


def _doubt(search: Search, comb: Comb) -> str:
    """Why a clear comb near a fault frequency is not named as that fault."""
    speed, frequency = search.shaft.speed, comb.frequency
    seen = f"A pattern repeats at {frequency:.1f} Hz, near the {PARTS[comb.fault]} frequency, but"
    if comb.fault == "cage":
        return f"{seen} without sharp impacts: a rolling element, the cage or a belt may cause it."
    reach = search.spectra.resolution + 0.004 * frequency
    for mains in MAINS:
        if abs(frequency - mains * round(frequency / mains)) < reach:
            return f"{seen} so does hum from {mains:.0f} Hz mains. Record at another speed."
    if abs(frequency - speed * round(frequency / speed)) < reach:
        return (
            f"{seen} that is also {frequency / speed:.0f} times the shaft speed, as blades or "
            "looseness give. A longer recording may tell them apart."
        )
    off = frequency / (speed * search.bearing.orders[comb.fault]) - 1
    return f"{seen} {off:+.1%} from it. Check the speed and the bearing's geometry."


def _evidence(search: Search, comb: Comb) -> Evidence:
    spectra = search.spectra
    band = spectra.band_of(comb.view)

    def clear(frequencies: Floats) -> tuple[float, ...]:
        heights = spectra.heights(frequencies)[[band, comb.view]].max(axis=0)
        return tuple(frequencies[heights >= 10 ** (FAINT / 10)].tolist())

    harmonics = clear(comb.frequency * np.arange(1.0, HARMONICS + 1))
    sidebands: tuple[float, ...] = ()
    if harmonics and comb.fault in ("inner", "ball"):
        offsets = search.sideband_spacing(comb) * np.array([-1, 1])
        sidebands = clear(np.add.outer(harmonics, offsets).ravel())
    low, high = spectra.bands[band].tolist()
    return Evidence(
        fault=comb.fault,
        score=comb.score,
        band=(low, high),
        frequency=comb.frequency,
        expected=search.shaft.speed * search.bearing.orders[comb.fault],
        harmonics=harmonics,
        sidebands=sidebands,
        envelope=spectra.envelopes[band].copy(),
        step=spectra.resolution / 2,
    )
