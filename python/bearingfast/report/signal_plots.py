"""Plots of a recording and its diagnosis. Each draws on the matplotlib axis that it is given."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullLocator
from numpy.typing import ArrayLike

from bearingfast.dsp import vmd
from bearingfast.errors import BearingfastError
from bearingfast.io.units import parse_unit
from bearingfast.physics import FAULTS, PARTS, Diagnosis, Evidence
from bearingfast.physics.checks import one_channel
from bearingfast.physics.measurements import Spectrum
from bearingfast.report.plots import COLOURS
from bearingfast.report.traces import (
    COLUMNS,
    MOST_SAMPLES,
    ORDERS,
    mark_orders,
    mean_spectrum,
    rms_label,
    shown_pattern,
    trace,
    unit_label,
)

_FAULT_COLOURS = dict(zip(FAULTS, COLOURS, strict=False))
_TURNS_PER_FRAME = 64


def plot_waveform(
    signal: ArrayLike, *, sample_rate: float, ax: Axes, unit: str | None = None
) -> None:
    """Draw the whole signal over time.

    Args:
        signal: Shape `(n,)`.
        sample_rate: In Hz.
        ax: Where to draw.
        unit: The signal's unit, for the axis.

    Examples:
        >>> from matplotlib.figure import Figure
        >>> plot_waveform([0, 1, 0, -1], sample_rate=4, ax=Figure().add_subplot(), unit="g")
    """
    x = one_channel(signal)
    trace(ax, x, 1 / sample_rate)
    ax.set(
        xlabel="Time (s)", ylabel=unit_label(unit) or "Amplitude", xlim=(0, x.size / sample_rate)
    )


def plot_spectrum(
    signal: ArrayLike,
    *,
    sample_rate: float,
    ax: Axes,
    band: tuple[float, float] | None = None,
    unit: str | None = None,
) -> None:
    """Draw the whole spectrum on a logarithmic scale, so that a tone's height is its RMS.

    Args:
        signal: Shape `(n,)`.
        sample_rate: In Hz.
        ax: Where to draw.
        band: Frequencies to shade, in Hz.
        unit: The signal's unit, for the axis.

    Examples:
        >>> from matplotlib.figure import Figure
        >>> plot_spectrum(np.sin(np.arange(4000)), sample_rate=8000, ax=Figure().add_subplot())
    """
    levels, step = mean_spectrum(one_channel(signal), sample_rate, 2048)
    top = float(levels.max()) or 1
    trace(ax, np.maximum(levels, top / 1e5), step)
    if band:
        ax.axvspan(*band, color=COLOURS[4], alpha=0.18, lw=0)
    ax.set(xlabel="Frequency (Hz)", ylabel=rms_label(unit), xlim=(0, sample_rate / 2), yscale="log")
    ax.set_ylim(min(ax.get_ylim()[0], top / 100), 2 * top)
    ax.yaxis.set(major_locator=LogLocator(numticks=5), minor_locator=NullLocator())
    ax.yaxis.set_major_formatter("{x:g}")


def plot_orders(
    signal: ArrayLike, *, sample_rate: float, rpm: float, ax: Axes, unit: str | None = None
) -> None:
    """Draw the spectrum up to ten times the shaft speed, with the shaft's orders marked.

    Args:
        signal: Shape `(n,)`.
        sample_rate: In Hz.
        rpm: The shaft's speed.
        ax: Where to draw.
        unit: The signal's unit. With one, the spectrum is of velocity, in mm/s RMS.

    Examples:
        >>> from matplotlib.figure import Figure
        >>> tone = np.sin(2 * np.pi * 25 * np.arange(8000) / 8000)
        >>> plot_orders(tone, sample_rate=8000, rpm=1500, ax=Figure().add_subplot(), unit="g")
    """
    x, shaft = one_channel(signal), rpm / 60
    length = min(2 ** math.ceil(math.log2(_TURNS_PER_FRAME * sample_rate / shaft + 2)), 2**19)
    levels, step = mean_spectrum(x, sample_rate, length)
    end = min((ORDERS + 0.5) * shaft, sample_rate / 2)
    levels = levels[: int(end / step) + 1]
    if unit:
        known, frequencies = parse_unit(unit), step * np.arange(levels.size)
        levels *= 1000 * known.to_si
        if known.quantity == "acceleration":
            # Further down, integration blows a sensor's drift up over everything else.
            low = frequencies < min(10, shaft / 3)
            levels = np.where(low, np.nan, levels / (2 * np.pi * np.maximum(frequencies, step)))
    mark_orders(ax, shaft, end)
    trace(ax, levels, step)
    ax.set(
        xlabel="Frequency (Hz)", ylabel=rms_label(unit and "mm/s"), xlim=(0, end), ylim=(0, None)
    )


def plot_modes(signal: ArrayLike, *, sample_rate: float, ax: Axes, n_modes: int = 4) -> None:
    """Draw a signal's VMD modes, one above the other on one scale.

    Args:
        signal: A short stretch, shape `(n,)`.
        sample_rate: In Hz.
        ax: Where to draw.
        n_modes: How many modes to part it into.

    Examples:
        >>> from matplotlib.figure import Figure
        >>> plot_modes(np.sin(np.arange(400)), sample_rate=8000, ax=Figure().add_subplot())
    """
    x = one_channel(signal)
    result = vmd(x - x.mean(), n_modes=n_modes, sample_rate=sample_rate)
    scale = 1.8 * np.abs(result.modes).max() or 1
    for row, mode in enumerate(result.modes):
        trace(ax, row + mode / scale, 1000 / sample_rate, COLUMNS // 2)
    ax.set_yticks(range(n_modes), [f"{centre:.0f} Hz" for centre in result.center_frequencies])
    ax.set(xlabel="Time (ms)", xlim=(0, 1000 * x.size / sample_rate), ylim=(-0.6, n_modes - 0.4))
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)


def plot_envelope(
    diagnosis: Diagnosis,
    *,
    ax: Axes,
    fault: str | None = None,
    signal: ArrayLike | None = None,
    sample_rate: float | None = None,
) -> None:
    """Draw the envelope spectrum that shows a fault best.

    Dashed lines mark the fault frequencies, and dots the harmonics and sidebands found.

    Args:
        diagnosis: What `diagnose` returned.
        ax: Where to draw.
        fault: By default the named fault, or else the strongest pattern.
        signal: The diagnosed axis, `(n,)`, for a spectrum in its own unit. Without it, the
            spectrum is the one that was judged: whitened, and as a ratio to its noise floor.
        sample_rate: That of `signal`, in Hz.

    Raises:
        BearingfastError: If nothing was measured for that fault.

    Examples:
        >>> from matplotlib.figure import Figure
        >>> from bearingfast import diagnose
        >>> from bearingfast.datasets.simulator import simulate
        >>> result = diagnose(simulate("outer"), sample_rate=12000, rpm=1800, bearing="6205")
        >>> plot_envelope(result, ax=Figure().add_subplot())
    """
    shown = shown_pattern(diagnosis, fault)
    if shown is None:
        raise BearingfastError(
            f"this diagnosis has no envelope spectrum for {fault or 'any fault'}"
        )
    shaft = diagnosis.rpm / 60
    expected = {entry.fault: entry.expected for entry in diagnosis.evidence}
    end = max(4.4 * shown.frequency, 1.15 * max(expected.values(), default=0), 3.5 * shaft)
    if signal is None or sample_rate is None:
        amplitude, step, label = np.sqrt(shown.envelope), shown.step, "Times the noise floor"
    else:
        x = one_channel(signal)
        middle = x[max(x.size - MOST_SAMPLES, 0) // 2 :][:MOST_SAMPLES]
        envelope = Spectrum.of(middle, sample_rate=sample_rate).envelope(*shown.band)
        amplitude, step = envelope.spectrum / math.sqrt(2), envelope.step
        label = rms_label(diagnosis.levels.unit)
    amplitude = amplitude[: int(end / step) + 1]
    mark_orders(ax, shaft, end)
    for name in filter(expected.__contains__, FAULTS):
        text = f"{PARTS[name].capitalize()} {expected[name]:.1f} Hz"
        ax.axvline(expected[name], color=_FAULT_COLOURS[name], ls="--", lw=1.1, label=text)
    trace(ax, amplitude, step)
    sidebands: tuple[float, ...] = ()
    colour = COLOURS[4]
    if isinstance(shown, Evidence):
        colour, sidebands = _FAULT_COLOURS[shown.fault], shown.sidebands
    reach = 2 * math.ceil(shown.step / step)
    for lines, size in ((shown.harmonics, 6), (sidebands, 3.5)):
        columns = [round(line / step) for line in lines if line < step * (amplitude.size - 1)]
        tops = [amplitude[max(column - reach, 0) : column + reach + 1].max() for column in columns]
        ax.plot(np.array(columns) * step, tops, "o", ms=size, color=colour)
    ax.set(xlabel="Frequency (Hz)", ylabel=label, xlim=(0, end))
    under_legend = amplitude[2 * amplitude.size // 3 :].max() * (1 + 0.2 * len(expected))
    ax.set_ylim(0, max(6 * np.median(amplitude), 1.08 * amplitude.max(), under_legend) or 1)
    if expected:
        ax.legend(loc="upper right", fontsize=8.5, frameon=True, edgecolor="none", handlelength=1.5)


def plot_speed(diagnosis: Diagnosis, *, ax: Axes) -> None:
    """Draw the shaft's speed over time.

    Args:
        diagnosis: What `diagnose` returned for a moving speed, or with a tachometer.
        ax: Where to draw.

    Raises:
        BearingfastError: If it has no `track`.

    Examples:
        >>> from matplotlib.figure import Figure
        >>> from bearingfast import diagnose
        >>> from bearingfast.datasets.simulator import simulate
        >>> pulses = np.sin(2 * np.pi * 30 * np.arange(12000) / 12000)
        >>> result = diagnose(simulate(), sample_rate=12000, tach=pulses)
        >>> plot_speed(result, ax=Figure().add_subplot())
    """
    if not (track := diagnosis.track):
        raise BearingfastError("this diagnosis has no speed over time, since the speed was steady")
    times = np.linspace(track.times[0], track.times[-1], min(len(track.times), COLUMNS))
    ax.plot(times, np.interp(times, track.times, track.rpm), color=COLOURS[0], lw=1.4)
    ax.set(xlabel="Time (s)", ylabel="rpm", xlim=(0, times[-1]))
    # A speed that hardly moved must not look as if it had.
    mean = float(np.mean(track.rpm))
    ax.set_ylim(min(ax.get_ylim()[0], 0.98 * mean), max(ax.get_ylim()[1], 1.02 * mean))
