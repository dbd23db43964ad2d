"""The page of `diagnose`: the verdict in plain words, then the evidence."""

from collections.abc import Sequence
from datetime import datetime

from bearingfast.io import Recording
from bearingfast.physics import FAINT, PARTS, THRESHOLD, Diagnosis
from bearingfast.physics.levels import Levels, measure_levels, zone_limits
from bearingfast.report import signal_plots as plots
from bearingfast.report.page import Page
from bearingfast.report.recordings import RecordingsReport
from bearingfast.report.traces import shown_pattern

_TURNS_OF_MODES = 4
_MOST_SAMPLES_OF_MODES = 16384


class DiagnosisReport(RecordingsReport):
    """Diagnoses of any number of recordings."""

    title = "Bearing diagnosis"
    limits = (
        "The method finds local damage by the regular impacts that it causes. A score tells how "
        "clear those are, not how large the damage is or how long the bearing will last. Uniform "
        "wear, poor lubrication and some damage to rolling elements cause no such impacts, so "
        "finding no fault does not prove that a bearing is sound."
    )

    def add(self, name: str, recording: Recording | Sequence[Recording], result: Diagnosis) -> None:
        """Add the verdict and plots of one recording, or of the axes of one point."""
        axes = [recording] if isinstance(recording, Recording) else recording
        cells = {
            "Impacts per turn": "".join(f"{order:.2f}" for order in result.impact_orders[:1]),
            "Zone": "" if result.stopped else result.levels.least_zone or "",
            "mm/s": _figure(result.levels.velocity_rms),
            "rpm": f"{result.rpm:,.0f}" if result.rpm else "",
            "Time": _time(axes[0]),
        }
        page = self._section(
            name, _headline(result), tone=result.tone, urgency=result.urgency, cells=cells
        )
        if self.details:
            add_diagnosis(page, axes, result, brief=self.brief)


def add_diagnosis(
    page: Page,
    recording: Recording | Sequence[Recording],
    diagnosis: Diagnosis,
    *,
    brief: bool = True,
) -> None:
    """Add the verdict, the levels and scores, and their plots; unless `brief`, maybe VMD modes."""
    axes = [recording] if isinstance(recording, Recording) else recording
    shown, pattern = axes[diagnosis.axis], shown_pattern(diagnosis)
    said = [diagnosis.reason, "" if diagnosis.stopped else diagnosis.levels.advice]
    text = " ".join(
        said[::-1] if diagnosis.levels.severe and not diagnosis.faults else said
    ).strip()
    page.add_verdict(_headline(diagnosis), text, tone=diagnosis.tone)
    page.add_text(_facts(axes, diagnosis))
    levels = _levels_by_axis(axes, diagnosis)
    _add_levels(page, axes, levels)
    if diagnosis.evidence:
        _add_scores(page, diagnosis)
    if pattern:
        _add_envelopes(page, shown, diagnosis)
    if diagnosis.track:
        with page.add_plot(f"Shaft speed, {diagnosis.rpm_source}.", height=1.5) as ax:
            plots.plot_speed(diagnosis, ax=ax)
    if diagnosis.rpm:
        loudest = max(zip(axes, levels, strict=True), key=lambda pair: pair[1].velocity_rms or 0)[0]
        _add_orders(page, loudest, diagnosis, named=len(axes) > 1)
    add_signal(page, shown, band=pattern.band if pattern else None)
    crowded = brief or diagnosis.track or len(diagnosis.faults) > 1
    if pattern and diagnosis.rpm and not crowded:
        signal, rate = shown.signal, shown.sample_rate
        length = min(round(_TURNS_OF_MODES * 60 / diagnosis.rpm * rate), _MOST_SAMPLES_OF_MODES)
        caption = "VMD modes of a few turns, by centre frequency. Impacts show as regular bursts."
        with page.add_plot(caption, height=2.2) as ax:
            plots.plot_modes(signal[signal.size // 2 :][:length], sample_rate=rate, ax=ax)


def add_signal(page: Page, recording: Recording, band: tuple[float, float] | None = None) -> None:
    """Add the spectrum and the waveform."""
    signal, rate, unit = recording.signal, recording.sample_rate, recording.unit
    own = "" if unit else ", in the file's own unit"
    shading = " The shaded band is the one whose envelope is shown above." if band else ""
    with page.add_plot(f"Spectrum{own}.{shading}", height=1.8) as ax:
        plots.plot_spectrum(signal, sample_rate=rate, ax=ax, band=band, unit=unit)
    with page.add_plot(f"Waveform{own}.", height=1.6) as ax:
        plots.plot_waveform(signal, sample_rate=rate, ax=ax, unit=unit)


def _headline(diagnosis: Diagnosis) -> str:
    return diagnosis.headline[:1].upper() + diagnosis.headline[1:]


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:.3g}" if value < 1000 else f"{value:,.0f}"


def _time(recording: Recording) -> str:
    if isinstance(time := recording.time, datetime):
        return f"{time:%Y-%m-%d %H:%M %Z}".strip().removesuffix(" 00:00")
    return recording.time_text or "" if time is None else f"{time:,.10g} s"


def _facts(axes: Sequence[Recording], diagnosis: Diagnosis) -> str:
    shown = axes[diagnosis.axis]
    facts = []
    if shown.channel:
        among = f", the clearest of {len(axes)}" if len(axes) > 1 else ""
        facts.append(f"Channel {shown.channel}{among}")
    if time := _time(shown):
        facts.append(f"Time {time}")
    unit = f"in {shown.unit}" if shown.unit else "in an unknown unit"
    seconds = _figure(shown.signal.size / shown.sample_rate)
    facts.append(f"{seconds} s at {shown.sample_rate:,.0f} Hz, {unit}")
    facts.append(f"Shaft speed {diagnosis.rpm:,.0f} rpm, {diagnosis.rpm_source}")
    if diagnosis.bearing:
        facts.append(f"Bearing {str(diagnosis.bearing).replace(',', ', ')}")
    if orders := diagnosis.impact_orders:
        rates = " and ".join(f"{order:.2f}" for order in orders)
        facts.append(f"Regular impacts {rates} times per turn")
    return " · ".join(facts)


def _levels_by_axis(axes: Sequence[Recording], diagnosis: Diagnosis) -> list[Levels]:
    if len(axes) == 1:
        return [diagnosis.levels]
    return [
        measure_levels(
            axis.signal,
            sample_rate=axis.sample_rate,
            rpm=diagnosis.rpm,
            unit=axis.unit,
            machine_class=diagnosis.levels.machine_class,
        )
        for axis in axes
    ]


def _add_levels(page: Page, axes: Sequence[Recording], by_axis: list[Levels]) -> None:
    first = by_axis[0]
    unit = f" ({first.unit})" if first.unit else ""
    rows = [
        {
            "Channel": axis.channel or "",
            f"RMS{unit}": _figure(levels.rms),
            f"Peak{unit}": _figure(levels.peak),
            "Kurtosis": f"{levels.kurtosis:.1f}",
            "Velocity (mm/s)": _figure(levels.velocity_rms),
            **{f"{k}\u00d7": f"{v:.2f}" for k, v in levels.velocity_orders.items()},
            "Zone": levels.zone or "",
        }
        for axis, levels in zip(axes, by_axis, strict=True)
    ]
    header = [name for name, cell in rows[0].items() if cell]
    caption = "Kurtosis is 3 for plain noise; impacts raise it."
    if first.band:
        caption += f" Velocity is the RMS from {first.band[0]:.3g} to {first.band[1]:,.0f} Hz"
        caption += ", and at multiples of the shaft speed." if first.velocity_orders else "."
    if first.zone and first.machine_class:
        limits = "{:g}, {:g} and {:g}".format(*zone_limits(first.machine_class))
        caption += (
            f" Zones B, C and D of ISO 20816-3 start at {limits} mm/s ({first.machine_class})."
        )
    page.add_table(header, [[row[name] for name in header] for row in rows], caption)


def _add_scores(page: Page, diagnosis: Diagnosis) -> None:
    rows = [
        (
            PARTS[entry.fault].capitalize(),
            f"{entry.score:.1f}",
            f"{entry.expected:.1f}",
            f"{entry.frequency:.1f}" if entry.score >= FAINT else "-",
        )
        for entry in diagnosis.evidence
    ]
    page.add_table(
        ["Part", "Score (dB)", "Expected (Hz)", "Found (Hz)"],
        rows,
        f"Noise alone scores under {FAINT:.0f} dB. A fault is named from {THRESHOLD:.0f} dB, if "
        "its impacts are deep or sharp.",
    )


def _add_envelopes(page: Page, recording: Recording, diagnosis: Diagnosis) -> None:
    # Under a moving speed, only the spectrum that was judged has sharp lines.
    signal = None if diagnosis.track else recording.signal
    for fault in diagnosis.faults[:2] or [""]:
        if not (pattern := shown_pattern(diagnosis, fault)):
            continue
        caption = f"Envelope spectrum of {pattern.band[0]:,.0f} to {pattern.band[1]:,.0f} Hz"
        caption += ", as if the speed were steady." if diagnosis.track else "."
        if pattern.harmonics:
            subject = f"the {PARTS[fault]}" if fault else f"impacts at {pattern.frequency:.1f} Hz"
            caption += f" Dots mark the lines that speak for {subject}."
        with page.add_plot(caption, height=2.6) as ax:
            plots.plot_envelope(
                diagnosis, ax=ax, fault=fault, signal=signal, sample_rate=recording.sample_rate
            )


def _add_orders(page: Page, recording: Recording, diagnosis: Diagnosis, *, named: bool) -> None:
    caption = "Velocity spectrum" if recording.unit else "Low frequencies"
    caption += f" of channel {recording.channel}" * named + ", with the shaft's orders."
    caption += " The moving speed smears its lines." if diagnosis.track else ""
    with page.add_plot(caption, height=1.9) as ax:
        plots.plot_orders(
            recording.signal,
            sample_rate=recording.sample_rate,
            rpm=diagnosis.rpm,
            ax=ax,
            unit=recording.unit,
        )
