"""What the plots of a signal are made of: long lines, mean spectra, marks and labels."""

import numpy as np
from matplotlib.axes import Axes

from bearingfast.dsp import rfft
from bearingfast.physics import Diagnosis, Pattern
from bearingfast.physics.checks import Floats
from bearingfast.physics.measurements import hann

_INK, _GREY = "#2b3a4d", "#9aa5b1"
COLUMNS = 450  # one for each point of a plot that fills the page
_MOST_FRAMES = 200  # spread over a long signal; more would not change the picture
MOST_SAMPLES = 2**21  # in one transform
ORDERS = 10


def shown_pattern(diagnosis: Diagnosis, fault: str | None = None) -> Pattern | None:
    """What `plot_envelope` draws: a fault's evidence, or else the strongest regular impacts."""
    if fault := fault or next(iter(diagnosis.faults), None):
        return next((entry for entry in diagnosis.evidence if entry.fault == fault), None)
    found = [*diagnosis.evidence[:1], *diagnosis.patterns[:1]]
    return max(found, key=lambda pattern: pattern.score, default=None)


def mean_spectrum(x: Floats, sample_rate: float, length: int) -> tuple[Floats, float]:
    """The RMS of a tone at each frequency, by Welch's method, and the step between those in Hz."""
    length = min(length, x.size)
    n_frames = min(2 * x.size // length - 1, _MOST_FRAMES, max(4 * MOST_SAMPLES // length, 1))
    window = hann(length) if length > 2 else np.ones(length)
    padded, power = np.zeros(4 * length), 0.0  # so that no peak falls over 1% between two bins
    for start in np.linspace(0, x.size - length, n_frames).astype(int):
        frame = x[start : start + length]
        padded[:length] = (frame - frame.mean(dtype=np.float64)) * window
        power += np.square(np.abs(rfft(padded)))
    return np.sqrt(2 * power / n_frames) / window.sum(), sample_rate / padded.size


def mark_orders(ax: Axes, shaft: float, end: float) -> None:
    """Grey lines at the shaft's first multiples, as far as there is room for their names."""
    if shaft:
        count = min(int(end / shaft), ORDERS if end < 2 * ORDERS * shaft else 3)
        for order in range(1, count + 1):
            ax.axvline(order * shaft, color=_GREY, lw=0.6, ls=":", zorder=1)
            if order == 1 or end < 35 * shaft:
                place = ax.get_xaxis_transform()
                ax.text(order * shaft, 1.01, f"{order}\u00d7", transform=place, ha="center", size=8)


def unit_label(unit: str | None) -> str:
    return (unit or "").replace("s2", "s²").replace("u", "µ")


def rms_label(unit: str | None) -> str:
    return f"{unit_label(unit)} RMS".strip()


def trace(ax: Axes, values: Floats, step: float, columns: int = COLUMNS) -> None:
    """A line; where values outnumber pixels, through each pixel's lowest and highest."""
    if values.size <= 2 * columns:
        ax.plot(np.arange(values.size) * step, values, color=_INK, lw=0.7)
        return
    starts = np.linspace(0, values.size, columns, endpoint=False).astype(int)
    low, high = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
    middles = (starts + (values.size / columns - 1) / 2) * step
    ax.plot(middles.repeat(2), np.column_stack([low, high]).ravel(), color=_INK, lw=0.7)
