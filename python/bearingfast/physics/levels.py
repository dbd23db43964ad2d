"""How hard a machine shakes: overall levels, and the severity zones of ISO 20816-3."""

import math
from bisect import bisect_left
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bearingfast.dsp.checks import as_real, number
from bearingfast.errors import BearingfastError
from bearingfast.io.units import parse_unit
from bearingfast.physics.band_power import BLOCK, band_powers

ZONE_LIMITS = {
    "medium-rigid": (1.4, 2.8, 4.5),
    "medium-flexible": (2.3, 4.5, 7.1),
    "large-rigid": (2.3, 4.5, 7.1),
    "large-flexible": (3.5, 7.1, 11.0),
}
"""Velocity RMS in mm/s between the zones A and B, B and C, C and D, from ISO 20816-3."""

# A damaged bearing hardly moves the velocity, so the first two must not read as "keep running".
_ZONES = {
    "A": "low",
    "B": "moderate",
    "C": "too high for long-term running",
    "D": "high enough to cause damage",
}
_CAUSES = {
    1: "once per turn, which usually means unbalance, but also misalignment or a bent shaft",
    2: "twice per turn, which usually means misalignment, but also looseness or a motor's hum",
    3: "three times per turn, which usually means looseness or misalignment",
}
# The standard's band in Hz, and the speed under which it starts lower.
_LOWEST, _LOWEST_WHEN_SLOW, _HIGHEST, _SLOW_RPM = 10.0, 2.0, 1000.0, 600.0
_EDGE = 0.002  # a tone on an edge of the band, such as a shaft at 600 rpm, counts as inside
_CYCLES = 16  # of the lowest frequency, in a segment: that parts a line from its neighbours
_FEWEST_CYCLES = 2  # with fewer in the recording, a line merges with the mean
_FEWEST_TURNS = 4  # with fewer, the shaft's harmonics merge with each other
_NOTABLE = 0.2  # of the velocity's power, from which an order is named as a cause


@dataclass(frozen=True)
class Levels:
    """Overall vibration levels. Of several axes, each figure is the highest.

    Attributes:
        rms: Root mean square about the mean, in `unit`.
        peak: The largest distance from the mean, in `unit`.
        kurtosis: 3 for Gaussian noise and 1.5 for a tone; impacts raise it. 0 for a constant.
        unit: The signal's unit, if it is known.
        velocity_rms: In mm/s, within `band`. None without a unit.
        band: In Hz. Narrower than the standard's where the recording is too short or too slow.
        velocity_orders: RMS in mm/s at 1, 2 and 3 times the shaft speed, where that is known.
        machine_class: As it was given.
        zone: "A" to "D" of ISO 20816-3. None without a unit and a machine class.
    """

    rms: float
    peak: float
    kurtosis: float
    unit: str | None = None
    velocity_rms: float | None = None
    band: tuple[float, float] | None = None
    velocity_orders: dict[int, float] = field(default_factory=dict, hash=False)
    machine_class: str | None = None
    zone: str | None = None

    @property
    def least_zone(self) -> str | None:
        """`zone`; without a class, "C" or "D" where every class would be at least in that."""
        lenient = "ABCD"[bisect_left(max(ZONE_LIMITS.values()), self.velocity_rms or 0)]
        return self.zone or (lenient if lenient in "CD" else None)

    @property
    def severe(self) -> bool:
        """Whether the machine shakes too hard for long-term running: `least_zone` is C or D."""
        return self.least_zone in ("C", "D")

    @property
    def advice(self) -> str:
        """What the zone means and, unless it is A or B, the usual causes. May be empty."""
        said = []
        if self.zone:
            said.append(f"The overall vibration is {_ZONES[self.zone]} (zone {self.zone}).")
            if (
                self.band
                and self.zone != "D"
                and (self.band[0] > _LOWEST or self.band[1] < _HIGHEST)
            ):
                said.append(
                    f"It may be higher: this recording holds only {self.band[0]:.3g} to "
                    f"{self.band[1]:.0f} Hz of the standard's band."
                )
        elif least := self.least_zone:
            said.append(
                f"The overall vibration is {_ZONES[least]} in any class of machine (zone {least})."
            )
        elif self.machine_class and not self.unit:
            said.append("There is no severity zone, since the signal's unit is not known.")
        # Without a class, the causes are worth telling once some class would be in zone C.
        strictest = min(limits[1] for limits in ZONE_LIMITS.values())
        total = self.velocity_rms or 0
        if self.severe or (not self.zone and total > strictest):
            if not said:
                said.append(f"The velocity, {total:.3g} mm/s, is too high for some machines.")
            notable = [
                f"It has {level:.3g} mm/s {_CAUSES[order]}."
                for order, level in sorted(self.velocity_orders.items(), key=lambda item: -item[1])
                if level**2 >= _NOTABLE * total**2
            ]
            if self.velocity_orders and not notable:
                notable = ["Little of the velocity comes once, twice or three times per turn."]
            said += notable
        return " ".join(said)

    def to_dict(self) -> dict[str, Any]:
        """The attributes, in types that JSON can hold."""
        return {
            **vars(self),
            "velocity_orders": {str(k): v for k, v in self.velocity_orders.items()},
        }

    def __str__(self) -> str:
        unit = f" {self.unit}" if self.unit else ""
        text = f"RMS {self.rms:.3g}{unit}, peak {self.peak:.3g}{unit}, kurtosis {self.kurtosis:.1f}"
        if self.band:
            parts = [f"{self.band[0]:.3g} to {self.band[1]:.0f} Hz"]
            parts += [f"{order}x {level:.2f}" for order, level in self.velocity_orders.items()]
            text += f"; velocity {self.velocity_rms:.3g} mm/s ({', '.join(parts)})"
        return text + (f", zone {self.zone}" if self.zone else "")


def zone_limits(machine_class: str) -> tuple[float, float, float]:
    """The velocities in mm/s at which a class of machine enters the zones B, C and D.

    Args:
        machine_class: "medium-rigid", "medium-flexible", "large-rigid" or "large-flexible".
            Medium is 15 to 300 kW; the second word is the machine's support.

    Returns:
        The three limits, ascending.

    Raises:
        BearingfastError: For any other class.

    Examples:
        >>> zone_limits("medium-rigid")
        (1.4, 2.8, 4.5)
    """
    name = "-".join(str(machine_class).lower().replace("_", " ").replace(",", " ").split())
    if name not in ZONE_LIMITS:
        raise BearingfastError(
            f"`machine_class` must be one of {', '.join(ZONE_LIMITS)}, not {machine_class!r}; "
            "medium is 15 to 300 kW, and the second word is the machine's support"
        )
    return ZONE_LIMITS[name]


def measure_levels(
    signal: ArrayLike,
    *,
    sample_rate: float,
    rpm: float | None = None,
    unit: str | None = None,
    machine_class: str | None = None,
    spread: float = 0.03,
) -> Levels:
    """Measure a recording's overall levels and, where its unit is known, its severity.

    Velocity is taken from 10 to 1,000 Hz, and from 2 Hz for a shaft under 600 rpm.

    Args:
        signal: Acceleration or velocity, `(n,)`, or `(n_axes, n)` for one measuring point.
        sample_rate: In Hz.
        rpm: The shaft's speed.
        unit: The signal's unit, such as "g", "m/s2" or "mm/s".
        machine_class: One that `zone_limits` takes.
        spread: How far the speed may be from `rpm`, as a share of it.

    Returns:
        The levels. Those that need a unit, a speed or a class are left out without it.

    Raises:
        BearingfastError: For a signal that is not finite, or an unknown unit or class.

    References:
        ISO 20816-3:2022, Mechanical vibration: measurement and evaluation of machine vibration.

        F. Auger and P. Flandrin, "Improving the readability of time-frequency and time-scale
        representations by the reassignment method", IEEE Trans. Signal Processing 43 (1995).

    Examples:
        >>> tone = 0.1 * np.sin(2 * np.pi * 25 * np.arange(12000) / 12000)
        >>> levels = measure_levels(tone, sample_rate=12000, unit="g", machine_class="medium-rigid")
        >>> round(levels.velocity_rms, 2), levels.zone
        (4.41, 'C')
    """
    axes = np.atleast_2d(as_real(signal, name="signal"))
    if axes.ndim > 2 or axes.shape[0] > axes.shape[1]:
        raise BearingfastError(f"signal has shape {axes.shape}; give (n,) or (n_axes, n)")
    sample_rate = number(sample_rate, name="`sample_rate`")
    shaft = 0.0 if rpm is None else number(rpm, name="`rpm`", zero=True) / 60
    limits = None if machine_class is None else zone_limits(machine_class)
    known = None if unit is None else parse_unit(unit)
    rms, peak, kurtosis = map(max, zip(*map(_moments, axes), strict=True))

    duration = axes.shape[1] / sample_rate
    lowest = _LOWEST_WHEN_SLOW if 0 < 60 * shaft < _SLOW_RPM else _LOWEST
    band = max(lowest, _FEWEST_CYCLES / duration), min(_HIGHEST, sample_rate / 2)
    if known is None or band[0] >= band[1]:
        return Levels(
            rms, peak, kurtosis, known.name if known else None, machine_class=machine_class
        )

    orders = [
        k for k in _CAUSES if shaft * duration >= _FEWEST_TURNS and k * shaft < sample_rate / 2
    ]
    length = 2 ** math.ceil(math.log2(_CYCLES * sample_rate / min(lowest, shaft or lowest)))
    length = min(max(length, 16), axes.shape[1])
    reach = [min(max(k * shaft * spread, sample_rate / length / 2), shaft / 2) for k in orders]
    bands = np.array(
        [(band[0] * (1 - _EDGE), band[1] * (1 + _EDGE))]
        + [(k * shaft - half, k * shaft + half) for k, half in zip(orders, reach, strict=True)]
    )
    integrate = known.quantity == "acceleration"
    powers = np.max([band_powers(x, sample_rate, length, bands, integrate) for x in axes], axis=0)
    velocity, *at_orders = (1000 * known.to_si * np.sqrt(powers)).tolist()
    zone = limits and "ABCD"[bisect_left(limits, velocity)]
    by_order = dict(zip(orders, at_orders, strict=True))
    return Levels(rms, peak, kurtosis, known.name, velocity, band, by_order, machine_class, zone)


def _moments(x: NDArray[Any]) -> tuple[float, float, float]:
    """RMS, peak and kurtosis about the mean."""
    low, high = float(x.min()), float(x.max())
    if low == high:
        return 0.0, 0.0, 0.0
    mean = float(x.mean(dtype=np.float64))
    peak = max(high - mean, mean - low)
    second = fourth = 0.0
    for start in range(0, x.size, BLOCK):
        block = x[start : start + BLOCK] - mean
        block /= peak  # or fourth powers could leave the range of float32
        block *= block
        second += float(block.sum())
        block *= block
        fourth += float(block.sum())
    return peak * math.sqrt(second / x.size), peak, fourth * x.size / second**2
