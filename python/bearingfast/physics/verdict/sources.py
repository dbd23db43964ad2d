"""Which combs have a source of their own, and which only belong to another's rows of lines.

Regular impacts give a row of harmonics, and where their force swells, a row of sidebands beside
each. Many of those lines can pass for a comb, and some lie at a fault frequency. One rule sorts
them out: a line belongs to a row unless it stands well above the lines that lead up to it.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from bearingfast.physics.bearing import Bearing
from bearingfast.physics.checks import Floats
from bearingfast.physics.combs import FAINT, THRESHOLD, Combs, sideband_spacing
from bearingfast.physics.measurements import MAINS, SLIP
from bearingfast.physics.spectra import Spectra
from bearingfast.physics.speed.search import SPEED_ERROR, Shaft

Cause = Literal["shaft", "mains", "motor"]

_FIT = SLIP + 0.005  # makers' figures for one bearing differ a little too
_STANDS_OUT = 4.0  # in power, over the lines that lead up to it
_LEADS = np.arange(5)  # the line itself, and the four before it
_ASIDE = np.array([-1, 0, 1])
_CARRIERS = np.array([-5, -4, -3, -2, -1, 1, 2, 3, 4, 5])  # a row runs on below 0 Hz, mirrored
_FARTHEST_SIDEBAND = 12
_SKIRT = 0.02  # of its frequency: this near a source's first line, a comb is that line's skirt
_WANDER = 0.015  # the most that a speed strays from its mean without being followed
_MIRRORED = np.array([-1, 0.4, 0.7, 1, 1.3])  # a line itself, and its images across a harmonic
_EXPECTED = 3.0  # dB by which a sideband may outdo the comb at a fault frequency that it flanks
_WEAKEST_SIDEBAND = 30  # in power, below its line: balls that differ a little give weaker ones
_UNEVEN = 1.5  # in power: a cage's second line stands no higher than this over its first
_MOST_SOURCES = 8
_HUM = (1, 2, 6)  # per cycle of the supply: itself, magnetic forces, and a rectifier or inverter
_MOTOR_SLIP = 0.04  # the most that an induction motor lags its field
_CAGE = 0.4  # turns per turn of the shaft, within a tenth, in all usual bearings


@dataclass(frozen=True)
class Source:
    """Something that repeats.

    Attributes:
        comb: Its own comb, one long.
        cause: What it is, if that is harmless.
        fault: The fault that it fits, if any.
        carrier: The spacing of its harmonics in Hz: a ball also has lines half-way between them.
        spacings: Those of its sidebands in Hz: the shaft's turn, and the cage's.
    """

    comb: Combs
    cause: Cause | None
    fault: str | None
    carrier: float
    spacings: tuple[float, ...] = ()

    @property
    def frequency(self) -> float:
        """In Hz."""
        return float(self.comb.frequencies[0])

    @property
    def score(self) -> float:
        """In dB."""
        return float(self.comb.scores[0])


class Sources:
    """The sources of a recording's combs, strongest first."""

    def __init__(self, spectra: Spectra, combs: Combs, shaft: Shaft, bearing: Bearing | None):
        self.spectra, self.shaft, self.bearing = spectra, shaft, bearing
        self.found: list[Source] = []
        self.orders = bearing.ranges if bearing else {}
        # The number of balls alone places the races well enough, but not the ball or the cage.
        self.nameable = (
            [f for f in self.orders if f in (*bearing.orders, "inner", "outer")] if bearing else []
        )
        if shaft.seen:
            error = SPEED_ERROR * spectra.step / shaft.speed
            own = Combs.at(shaft.speed, error)
            self.found.append(Source(own, "shaft", None, shaft.speed))
            combs = combs[~self.explain(combs, self.found)]
        expected = np.zeros(len(combs), bool)
        for fault in set(self.nameable) - {"cage"}:
            expected |= self.fits(fault, combs.frequencies)
        combs = combs[np.argsort(-combs.scores - _EXPECTED * expected)]
        while len(combs) and len(self.found) < _MOST_SOURCES:
            first = self._source(combs[:1])
            finer = self._harmonics(first.comb, combs.frequencies, combs.errors)[0]
            finer &= (combs.frequencies < first.carrier / 1.5) & (combs.scores >= THRESHOLD)
            if finer.any():  # then the first is only a harmonic of the finest
                first = self._source(combs[[np.where(finer, combs.frequencies, np.inf).argmin()]])
            self.found.append(first)
            combs = combs[1:][~self.explain(combs[1:], [first])]

    def span(self, fault: str) -> tuple[float, float]:
        """The lowest and highest that a fault's frequency can be, in Hz."""
        low, high = self.orders[fault]
        return low * self.shaft.slowest * (1 - _FIT), high * self.shaft.fastest * (1 + _FIT)

    def fits(self, fault: str, frequencies: Floats | float) -> NDArray[np.bool_]:
        """Whether frequencies lie within that span."""
        low, high = self.span(fault)
        return np.logical_and(frequencies >= low, frequencies <= high)

    def explain(self, combs: Combs, sources: Iterable[Source]) -> NDArray[np.bool_]:
        """Which of the combs start on a line of one of the sources."""
        known = np.zeros(len(combs), bool)
        for source in sources:
            error = source.comb.errors[0]
            known |= self._harmonics(combs, np.array([source.carrier]), error)[:, 0]
            skirt = error if source.cause else _SKIRT
            known |= np.abs(combs.frequencies / source.frequency - 1) < skirt + combs.errors
            if source.cause == "shaft":
                known |= self._wandering(combs, source.frequency)
            for spacing in source.spacings:
                known |= self._sidebands(combs, source, spacing)
        return known

    def _source(self, comb: Combs) -> Source:
        frequency, shaft = float(comb.frequencies[0]), self.shaft
        if cause := self._cause(frequency, float(comb.errors[0])):
            return Source(comb, cause, None, frequency)
        spaced = partial(sideband_spacing, self.spectra, frequency)
        reach = (shaft.fastest - shaft.slowest) / shaft.speed
        turn = shaft.speed if shaft.measured else spaced(shaft.speed, reach)
        known = self.bearing and self.bearing.cage
        cage = spaced(shaft.speed * (known or _CAGE), reach + (SLIP if known else 0.1))

        fault, spacings = self._fault(comb, turn, cage), (turn, cage)
        if fault == "ball" and self.fits("ball", frequency):
            return Source(comb, None, fault, frequency / 2, spacings)
        return Source(
            comb,
            None,
            fault,
            frequency,
            spacings[: 1 + (frequency > 1.5 * turn or fault == "ball")],
        )

    def _fault(self, comb: Combs, turn: float, cage: float) -> str | None:
        """The one fault that a comb fits, given the spacings that its sidebands would have."""
        frequency = float(comb.frequencies[0])
        fitting = [fault for fault in self.nameable if self.fits(fault, frequency)]
        halved = "ball" in self.nameable and self.fits("ball", 2 * frequency)
        if not (fitting or halved):
            return None
        # Damage on a ball passes the load zone with the cage, and that on the inner race with the
        # shaft. That tells a ball from a race of the same frequency, and from any knocking.
        line, second = self._lines(comb.views, frequency * np.array([1, 2]))
        offsets = np.multiply.outer([cage, turn], [[-1, 1], [-2, 2]])
        with_cage, with_shaft = self._lines(comb.views, frequency + offsets).min(axis=2).max(axis=1)
        swells = with_cage > max(with_shaft, line / _WEAKEST_SIDEBAND, 10 ** (FAINT / 10))
        if swells and ("ball" in fitting or halved):
            return "ball"
        plainly = with_cage > 2 * max(with_shaft, line / _WEAKEST_SIDEBAND)
        if swells and plainly and "ball" not in self.nameable:
            fitting = [fault for fault in fitting if fault != "inner"]
        if second > _UNEVEN * line:  # as from two unlike blows per cycle, such as valves give
            fitting = [fault for fault in fitting if fault != "cage"]
        fitting = [fault for fault in fitting if fault != "ball"] or fitting
        return fitting[0] if len(fitting) == 1 else None

    def _cause(self, frequency: float, error: float) -> Cause | None:
        order = frequency / self.shaft.speed
        if self.shaft.seen:
            doubt = error + SPEED_ERROR * self.spectra.step / self.shaft.speed
            if abs(order - round(order)) < doubt * order:
                return "shaft"
        elif self.shaft.slowest <= frequency <= self.shaft.fastest:
            return "shaft"
        if any(abs(frequency / (mains * count) - 1) < error for mains in MAINS for count in _HUM):
            return "mains"
        # An inverter's supply has its frequency at the motor's pole pairs times its field's speed.
        fields = [pairs * count for pairs in (1, 2, 3) for count in _HUM[1:]]
        known = self.bearing and self.shaft.seen
        hums = known and any(0 < order / field - 1 < _MOTOR_SLIP for field in fields)
        return "motor" if hums and not any(self.fits(f, frequency) for f in self.orders) else None

    def _harmonics(self, combs: Combs, spacings: Floats, errors: Floats) -> NDArray[np.bool_]:
        """(combs, spacings): whether a comb starts on a harmonic of a spacing."""
        ratios = combs.frequencies[:, None] / spacings
        counts = np.maximum(np.rint(ratios), 1)
        near = np.abs(ratios / counts - 1) < combs.errors[:, None] + errors
        if near.any():
            some, counts = combs[near.nonzero()[0]], counts[near]
            near[near] = self._led_up_to(some, some.frequencies / counts, counts - 1, rank=2)
        return near

    def _wandering(self, combs: Combs, speed: float) -> NDArray[np.bool_]:
        """Whether each comb starts on one edge of a harmonic that a wandering speed has spread.

        Wander spreads a line to both sides, and a fault's line lies on one.
        """
        middles = speed * np.rint(combs.frequencies / speed)
        offsets = combs.frequencies - middles
        near = (np.abs(offsets) < _WANDER * middles) & (np.abs(offsets) > 2 * self.spectra.step)
        if near.any():
            mirrored = middles[near, None] - offsets[near, None] * _MIRRORED
            lines = self._lines(combs.views[near, None], mirrored)
            near[near] = lines[:, 0] <= _STANDS_OUT * lines[:, 1:].max(axis=1)
        return np.asarray(near)

    def _sidebands(self, combs: Combs, source: Source, spacing: float) -> NDArray[np.bool_]:
        """Whether each comb starts on a sideband of one of the source's harmonics."""
        carriers = source.carrier * _CARRIERS
        places = (combs.frequencies[:, None] - carriers) / spacing
        counts = np.rint(places)
        reach = (combs.frequencies * combs.errors)[:, None] + np.abs(carriers) * source.comb.errors
        near = (np.abs(places - counts) * spacing < reach) & (np.abs(counts) <= _FARTHEST_SIDEBAND)
        if near.any():
            some, counts = combs[near.nonzero()[0]], counts[near]
            near[near] = self._led_up_to(some, spacing * np.sign(counts), np.abs(counts), rank=1)
        return np.asarray(near.any(axis=1))

    def _led_up_to(
        self, combs: Combs, spacings: Floats, counts: Floats, *, rank: int
    ) -> NDArray[np.bool_]:
        """Whether lines do not stand out from those before them, of which there are `counts`.

        They are compared with the one of that `rank`. Harmonics often alternate, so they take a
        higher one than sidebands, two of which may be the line's own.
        """
        steps = np.minimum(_LEADS, counts[:, None]) * spacings[:, None]
        lines = self._lines(combs.views[:, None], combs.frequencies[:, None] - steps)
        return np.asarray(lines[:, 0] <= _STANDS_OUT * np.sort(lines[:, 1:])[:, rank])

    def _lines(self, views: NDArray[np.intp], frequencies: Floats) -> Floats:
        """The heights of lines, which may lie a column aside."""
        places = views * self.spectra.top.size + self.spectra.columns(frequencies)
        return np.asarray(
            self.spectra.views.take(np.add.outer(_ASIDE, places), mode="clip").max(axis=0)
        )
