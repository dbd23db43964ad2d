"""Diagnosis from a recording and a shaft speed, with no training data."""

from dataclasses import replace
from functools import partial

from numpy.typing import ArrayLike

from bearingfast.physics.bearing import FAULTS, Bearing
from bearingfast.physics.combs import THRESHOLD
from bearingfast.physics.envelope import Demodulator
from bearingfast.physics.levels import Levels
from bearingfast.physics.speed.track import SpeedTrack
from bearingfast.physics.verdict.analysis import Analysis, analyse
from bearingfast.physics.verdict.faults import describe, examine
from bearingfast.physics.verdict.judge import Case
from bearingfast.physics.verdict.request import Request
from bearingfast.physics.verdict.result import Diagnosis, Verdict
from bearingfast.physics.verdict.sources import Sources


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
    """Look for damage to a bearing's races, rolling elements and cage, and measure the severity.

    Args:
        signal: Vibration over at least 10 turns: `(n,)`, or `(n_axes, n)` for the axes of one
            measuring point, which get one verdict. Acceleration, unless `unit` says otherwise.
        sample_rate: In Hz.
        rpm: The shaft's mean speed to within 3%, steady or drifting; or `(lowest, highest)`.
        bearing: A `Bearing`, or text that `Bearing.parse` reads, such as "6205" or "n_balls=9".
            Without one no part is named, but the rates of impacts are given.
        tach: A tachometer's pulses, sampled like `signal`. It takes the place of `rpm`.
        pulses_per_turn: Of `tach`.
        unit: The signal's, such as "g", "m/s2" or "mm/s". The velocity levels need it.
        machine_class: "medium-rigid", "medium-flexible", "large-rigid" or "large-flexible", for
            the severity zone of ISO 20816-3.

    Returns:
        The verdict with its reason and evidence, the speed and the levels. A recording that cannot
        be judged, such as a short or clipped one, is inconclusive and not an error.

    Raises:
        BearingfastError: For a signal that is not finite, no speed or an impossible one, a
            tachometer without pulses, or an unknown bearing, unit or machine class.

    References:
        R. B. Randall and J. Antoni, "Rolling element bearing diagnostics: a tutorial",
        Mechanical Systems and Signal Processing 25 (2011).

    Examples:
        >>> from bearingfast.datasets.simulator import simulate
        >>> diagnose(simulate("outer"), sample_rate=12000, rpm=1800, bearing="6205").faults
        ['outer']
    """
    request = Request.of(
        signal, sample_rate, rpm, bearing, tach, pulses_per_turn, unit, machine_class
    )
    if reason := request.stillness() or request.unmeasurable():
        return Diagnosis(
            verdict="inconclusive",
            reason=reason,
            stopped=bool(request.stillness()),
            levels=request.levels(request.shaft, request.track),
            rpm=60 * request.shaft.speed,
            bearing=request.bearing,
        )

    speed = request.shaft.speed
    source = Demodulator(
        request.axes, sample_rate=request.sample_rate, shaft=speed, fastest=speed * request.fastest
    )
    analysis = analyse(source, request.shaft, request.bearing, request.track, request.wide)
    levels = request.levels(analysis.shaft, analysis.track)
    case = _case(analysis, request.bearing, levels)
    verdict, reason = _judge(request, analysis, case, levels)
    shaft, track, live = analysis.shaft, analysis.track, request.live
    known = shaft.measured or shaft.overruled or request.wide
    evidence = [finding.evidence for finding in case.findings]
    patterns = [pattern for pattern in case.patterns if pattern.score >= THRESHOLD]
    clearest = max([*evidence, *patterns], key=lambda pattern: pattern.score, default=None)
    speed = shaft.speed if known else speed
    how = "found in the recording" if shaft.measured else "as given"
    return Diagnosis(
        verdict=verdict,
        faults=[entry.fault for entry in case.named] if verdict == "fault" else [],
        reason=reason + request.left_out(),
        scores=dict.fromkeys(FAULTS, 0.0) | {entry.fault: entry.score for entry in evidence},
        evidence=[replace(entry, axis=live[entry.axis]) for entry in evidence],
        patterns=[replace(pattern, axis=live[pattern.axis]) for pattern in patterns],
        impact_orders=[pattern.frequency / speed for pattern in patterns],
        sharpness=case.sharpness,
        levels=levels,
        rpm=60 * speed,
        rpm_measured=shaft.measured,
        rpm_source="from the tachometer" if request.track else how,
        likelier_rpm=60 * shaft.speed
        if shaft.overruled
        else shaft.likelier and 60 * shaft.likelier,
        track=track
        and SpeedTrack(track.times + request.part.start / request.sample_rate, track.rpm),
        axis=live[clearest.axis if clearest else 0],
        bearing=request.bearing,
    )


def _case(analysis: Analysis, bearing: Bearing | None, levels: Levels) -> Case:
    spectra = analysis.spectra
    sources = Sources(spectra, analysis.combs, analysis.shaft, bearing)
    findings = sorted(
        map(partial(examine, sources), sources.nameable), key=lambda f: -f.evidence.score
    )
    patterns = [describe(sources, source.comb) for source in sources.found if not source.cause]
    return Case(sources, findings, patterns, spectra.sharpest, levels.kurtosis)


def _judge(request: Request, analysis: Analysis, case: Case, levels: Levels) -> tuple[Verdict, str]:
    shaft = analysis.shaft
    if clipped := request.clipping(everywhere=True):
        return "inconclusive", clipped
    if shaft.overruled or (shaft.absent and not case.named):
        there = f" At that speed: {case.accusation()}" if case.named else ""
        return "inconclusive", (
            f"The recording fits another speed, {60 * (shaft.likelier or shaft.speed):.0f} rpm, "
            f"much better than {request.speed_in_words}. Check the speed.{there}"
        )
    if case.named and shaft.rival:
        return "inconclusive", (
            f"Impacts repeat at {case.named[0].frequency:.1f} Hz, but which part makes them "
            f"depends on the speed, and {60 * shaft.speed:.0f} and {60 * shaft.rival:.0f} rpm fit "
            "alike. Give a narrower range."
        )
    if case.named:
        return "fault", case.accusation()
    unexplained = case.unexplained()
    if unexplained and shaft.likelier:
        unexplained += f" The recording fits another speed, {60 * shaft.likelier:.0f} rpm, better."
    if reason := f"{unexplained} {request.cannot_clear(analysis.spectra, shaft, levels)}".strip():
        return "inconclusive", reason
    return "no_fault_found", (
        "Nothing is left unexplained: there are no strong impacts, and none that repeat at a rate "
        "that damage would give."
    )
