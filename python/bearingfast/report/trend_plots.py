"""Plots of a point's history. Each draws on the matplotlib axis that it is given."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from bearingfast.errors import BearingfastError
from bearingfast.history import indicators as at
from bearingfast.history.knocks import without_knocks
from bearingfast.history.reading import spectra
from bearingfast.history.result import Lead, Trend, seconds, time_text
from bearingfast.history.track import Sample
from bearingfast.io import Time
from bearingfast.io.units import parse_unit
from bearingfast.physics import PARTS
from bearingfast.physics.checks import Floats, one_channel
from bearingfast.physics.measurements import Spectrum
from bearingfast.report.plots import COLOURS, plain

_INK, _GREY = "#2b3a4d", "#8d99a6"
_COLOURS = {"baseline": _GREY, "ok": _INK, "watch": "#c98a00", "act": "#c0362c"}
_COLUMNS = 400  # pairs of points in a line: about one pair per two pixels
_SPECTRA, _SPECTRUM_BANDS = 20, 200
_BASELINE_ENVELOPES = 5


def plot_indicator(lead: Lead, *, ax: Axes) -> None:
    """One indicator over time, with its baseline shaded and its latest limits."""
    last, place = lead.samples[-1], lead.indicator
    indicator = at.INDICATORS[place]
    x = _axis_times(lead.times, ax)
    y = last.in_units(np.array([sample.levels for sample in lead.samples]))[:, place]
    rows = _extremes(y)
    ax.plot(x[rows], y[rows], color=_INK, lw=1, marker="o" * (y.size <= 60), ms=3)
    if learnt := [i for i, sample in enumerate(lead.samples) if sample.in_baseline]:
        ax.axvspan(x[learnt[0]], x[learnt[-1]], color=_GREY, alpha=0.15, lw=0)
    if last.limits:
        for name, limit in (("watch", last.limits.watch), ("act", last.limits.act)):
            if np.isfinite(limit[place]):
                ax.axhline(last.in_units(limit)[place], color=_COLOURS[name], ls="--", lw=1)
    unit = "mm/s" if place == at.VELOCITY else last.track.unit or "as recorded"
    if indicator.kind in ("sharpness", "knocks"):
        unit = "dB"
    else:
        ax.set_yscale("log")
        decades = float(np.ptp(np.log10(ax.get_ylim())))
        steps = (1, 1.5, 2, 3, 5, 7) if decades < 0.7 else (1, 2, 5) if decades < 1.8 else (1,)
        wide = LogLocator(subs=steps, numticks=12)
        ax.yaxis.set_major_locator(wide if decades > 0.4 else MaxNLocator(3))
        ax.yaxis.set_major_formatter("{x:g}")
        ax.yaxis.set_minor_formatter(NullFormatter())
        ax.tick_params(axis="y", which="minor", length=0)
    name = indicator.name_at(last.channel.reading.sample_rate)
    on = f" on {plain(last.track.axis)}" * bool(last.track.axis)
    ax.set_title(f"{name[0].upper()}{name[1:]}{on} ({unit})", loc="left", size=9.5, pad=3)


def plot_waterfall(trend: Trend, *, ax: Axes) -> None:
    """Spectra from the first recording to the latest, each above the one before.

    Raises:
        BearingfastError: If none of the recordings can be read again.
    """
    lead = trend.leads[0]
    statuses = {check.time: check.status for check in trend.history}
    rows = np.unique(np.linspace(0, len(lead.samples) - 1, _SPECTRA).round().astype(int)).tolist()
    curves = []
    for row, pieces in _reopened(lead.samples, rows):
        top = pieces[0].step * (pieces[0].bins.size - 1)
        edges = np.linspace(0, top, min(_SPECTRUM_BANDS, pieces[0].bins.size // 4) + 1)
        power = np.mean([piece.band_levels(edges) ** 2 for piece in pieces], axis=0) / edges[1]
        curves.append((lead.times[row], edges[1:] - edges[1] / 2, 10 * np.log10(power + 1e-60)))
    every = np.concatenate([levels for *_, levels in curves])
    floor = max(np.quantile(every, 0.02), every.max() - 60)
    step = max(every.max() - floor, 10) / max(min(len(curves) / 3, 7), 1.5)
    for i, (time, frequencies, levels) in enumerate(curves):
        heights = i * step + np.maximum(levels - floor, 0)
        depth = 2 + 2 * (len(curves) - i) / len(curves) / 10  # each hides the later ones behind it
        ax.fill(
            np.r_[frequencies[0], frequencies, frequencies[-1]],
            np.r_[-step, heights, -step],
            closed=False,
            fc="white",
            ec=_COLOURS[statuses[time]],
            lw=0.8,
            zorder=depth,
        )
    marked = np.unique(np.linspace(0, len(curves) - 1, 5).round().astype(int))
    ends = [i * step + max(np.median(curves[i][2]) - floor, 0) for i in marked]
    ax.set_yticks(ends, [time_text(curves[i][0]) for i in marked])
    first = max(frequencies[0] for _, frequencies, _ in curves)
    last = max(frequencies[-2] for _, frequencies, _ in curves)
    ax.set(xlabel="Frequency (Hz)", xlim=(1.5 * first, last), ylim=(-step / 2, None))
    ax.spines["left"].set_visible(False)


def plot_envelopes(trend: Trend, *, ax: Axes) -> None:
    """The latest envelope spectrum over the baseline's, in the band whose lines grew most.

    Raises:
        BearingfastError: If the recordings cannot be read again, or are too short for one.
    """
    lead = trend.leads[0]
    last, reading = lead.samples[-1], lead.samples[-1].channel.reading
    band = _telling_band(lead)
    bearing, shaft = last.channel.shaft.bearing, (reading.rpm or 0) / 60
    rates = {f: order * shaft for f, order in bearing.orders.items()} if bearing and shaft else {}
    found = reading.rates[at.ENVELOPE_BANDS.index(band)] if band in at.ENVELOPE_BANDS else 0
    end = max(3.4 * rates.get("inner", 0), 3.4 * np.nan_to_num(found) * (not rates), 12 * shaft)
    end = min(end or 500, band[1] - band[0], reading.sample_rate / 2 - band[0])

    def amplitudes(rows: list[int], grid: Floats | None) -> tuple[Floats, Floats]:
        curves = []
        for _, pieces in _reopened(lead.samples, rows):
            for envelope in (piece.envelope(*band) for piece in pieces):
                own = np.arange(envelope.spectrum.size) * envelope.step
                grid = own[own <= end] if grid is None else grid
                curves.append(np.interp(grid, own, envelope.spectrum))
        assert grid is not None
        return grid, np.mean(curves, axis=0)

    grid, latest = amplitudes([len(lead.samples) - 1], None)
    learnt = [i for i, sample in enumerate(lead.samples) if sample.in_baseline]
    _, usual = amplitudes(learnt[:: len(learnt) // _BASELINE_ENVELOPES or 1], grid)
    for (fault, rate), colour in zip(rates.items(), (COLOURS[0], *COLOURS[2:]), strict=False):
        named = fault in trend.faults
        for k in range(1, min(int(end / rate), 5 if named else 1) + 1):
            label = f"{PARTS[fault].capitalize()} {rate:.1f} Hz" if k == 1 else None
            ax.axvline(k * rate, color=colour, ls="--", lw=1, alpha=0.8, label=label)
    colour = _COLOURS.get(trend.status, _INK)
    for values, label, ink in ((latest, "Latest", colour), (usual, "Baseline", _INK)):
        rows = _extremes(values)
        ax.plot(grid[rows], values[rows], color=ink, lw=0.9, label=label)
    unit = last.track.unit or "as recorded"
    top = min(band[1], reading.sample_rate / 2)
    ax.set(xlabel="Frequency (Hz)", xlim=(0, end), ylim=(0, None))
    ax.set_ylabel(f"Envelope ({unit})\n{band[0]:.0f}-{top:.0f} Hz")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, borderaxespad=0)


def _telling_band(lead: Lead) -> tuple[float, float]:
    indicator, last = at.INDICATORS[lead.indicator], lead.samples[-1]
    if indicator.band in at.ENVELOPE_BANDS:
        return indicator.band
    levels = last.channel.reading.levels[0] - (last.limits.usual if last.limits else 0)
    if np.isnan(rises := levels[at.LINES[:, 0]]).all():
        return last.channel.reading.sample_rate / 8, last.channel.reading.sample_rate / 2
    return at.ENVELOPE_BANDS[int(np.nanargmax(rises))]


def _reopened(samples: Sequence[Sample], rows: list[int]) -> list[tuple[int, list[Spectrum]]]:
    """The spectra, in their track's unit, of those of the samples that can still be read."""
    opened = []
    for row in rows:
        with suppress(BearingfastError):
            sample = samples[row]
            recording, unit = sample.channel.load(), sample.track.unit
            calm = without_knocks(one_channel(recording.signal)).samples
            pieces = spectra(calm, recording.sample_rate, (sample.channel.reading.rpm or 0) / 60)
            scale = parse_unit(recording.unit or unit).to_si / parse_unit(unit).to_si if unit else 1
            opened.append((row, [Spectrum(p.bins * scale, p.step) for p in pieces]))
    if not opened:
        raise BearingfastError("its recordings can no longer be read")
    return opened


def _axis_times(times: Sequence[Time], ax: Axes) -> Any:
    """Times as matplotlib takes them, with the axis set up for dates or for elapsed time."""
    if isinstance(times[0], datetime):
        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        zone = times[-1].tzinfo if isinstance(times[-1], datetime) else None
        local = [t.astimezone(zone) if zone and isinstance(t, datetime) else t for t in times]
        return np.array([t.replace(tzinfo=None) for t in local if isinstance(t, datetime)])
    ax.set_xlabel("Time (s)")
    return np.array([seconds(time) for time in times])


def _extremes(values: Floats) -> Any:
    """The places that a line needs: all, or the lowest and highest of each column of pixels."""
    known = np.flatnonzero(~np.isnan(values))
    if known.size <= 2 * _COLUMNS:
        return known
    parts = np.array_split(known, _COLUMNS)
    ends = [(part[values[part].argmin()], part[values[part].argmax()]) for part in parts]
    return np.unique(np.r_[np.ravel(ends), known[-1]])
