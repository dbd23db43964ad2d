"""A bearing, as the rates at which damage to each of its parts is struck."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from numbers import Real
from typing import Self

from bearingfast.dsp.checks import number
from bearingfast.errors import BearingfastError
from bearingfast.physics import kinematics
from bearingfast.physics.bearing_text import (
    GEOMETRY,
    HOW,
    designation,
    figures_in,
    open_designation,
    plain_number,
)

FAULTS = ("inner", "outer", "ball", "cage")
PARTS = {"inner": "inner race", "outer": "outer race", "ball": "rolling element", "cage": "cage"}

# Fault orders as published by the Case Western Reserve University Bearing Data Center.
_BUILT_IN = {
    "6203": (4.9469, 3.0530, 3.9874, 0.3817),
    "6205": (5.4152, 3.5848, 4.7135, 0.39828),
}


def part_names(faults: Iterable[str]) -> str:
    """Faults as the names of their parts, such as "inner race and cage"."""
    return " and ".join(PARTS[fault] for fault in faults)


@dataclass(frozen=True)
class Bearing:
    """What is known of a bearing's fault orders: impacts per turn, with the outer ring at rest.

    Give the two races, or the number of balls, and whatever else is known. What follows from
    those figures is filled in, and the rest stays None.

    Attributes:
        inner: The inner race's order, BPFI over the shaft speed.
        outer: The outer race's, BPFO.
        ball: Twice the ball spin, BSF, since a damaged ball strikes both races in one spin.
        cage: The cage's, FTF.
        name: Its number in a catalogue, if it came from one.
        n_balls: The rolling elements in one row.

    Raises:
        BearingfastError: If the figures are too few, or cannot belong to one bearing.

    Examples:
        >>> bearing = Bearing(inner=5.415, outer=3.585)
        >>> bearing.n_balls, round(bearing.cage, 3), bearing.ball
        (9, 0.398, None)
    """

    inner: float | None = None
    outer: float | None = None
    ball: float | None = None
    cage: float | None = None
    name: str = field(default="", compare=False)
    n_balls: int = 0

    def __post_init__(self) -> None:
        given = {fault: number(x, name=f"the {fault} order") for fault, x in self.orders.items()}
        for name, value in kinematics.completed(given, self.n_balls).items():
            object.__setattr__(self, name, value)

    @classmethod
    def from_orders(
        cls, *, inner: float, outer: float, ball: float | None = None, cage: float | None = None
    ) -> Self:
        """From fault frequencies, each as a multiple of the shaft speed.

        Args:
            inner: BPFI.
            outer: BPFO.
            ball: Twice BSF.
            cage: FTF.

        Returns:
            The bearing.

        Raises:
            BearingfastError: If the figures cannot belong to one bearing.

        Examples:
            >>> Bearing.from_orders(inner=4.947, outer=3.053).n_balls
            8
        """
        return cls(inner, outer, ball, cage)

    @classmethod
    def from_geometry(
        cls, *, n_balls: int, ball_diameter: float, pitch_diameter: float, contact_angle: float = 0
    ) -> Self:
        """From the bearing's dimensions.

        Args:
            n_balls: The balls or rollers in one row.
            ball_diameter: Their diameter.
            pitch_diameter: That of the circle through their centres, in the same unit.
            contact_angle: In degrees: 0 for a radial bearing, 90 for a thrust bearing.

        Returns:
            The bearing, with all four orders.

        Raises:
            BearingfastError: If a figure is impossible, or the balls do not fit.

        References:
            R. B. Randall and J. Antoni, "Rolling element bearing diagnostics: a tutorial",
            Mechanical Systems and Signal Processing 25 (2011).

        Examples:
            >>> bearing = Bearing.from_geometry(n_balls=9, ball_diameter=7.94, pitch_diameter=39.04)
            >>> round(bearing.outer, 3)
            3.585
        """
        n = kinematics.ball_count(n_balls)
        size = number(ball_diameter, name="ball_diameter")
        size /= number(pitch_diameter, name="pitch_diameter")
        if size > math.sin(math.pi / n):
            raise BearingfastError(
                f"{n} balls of diameter {ball_diameter:g} do not fit on a pitch diameter "
                f"of {pitch_diameter:g}; give both diameters in one unit"
            )
        if not isinstance(contact_angle, Real) or not 0 <= contact_angle <= 90:
            raise BearingfastError(f"contact_angle must be 0 to 90 degrees, not {contact_angle!r}")
        ratio = size * math.cos(math.radians(contact_angle))
        cage = (1 - ratio) / 2
        return cls(n * (1 - cage), n * cage, (1 - ratio**2) / size, cage)

    @classmethod
    def from_catalogue(
        cls, number: str | int, catalogue: "Mapping[str, Bearing] | None" = None
    ) -> "Bearing":
        """From a bearing's number. A maker before it, and seals or clearance after it, may stay.

        Args:
            number: Such as 6205, "6205-2RS" or "SKF 6203 ZZ".
            catalogue: Your own bearings, as `read_catalogue` gives them. They come first.

        Returns:
            The bearing, named as its catalogue has it.

        Raises:
            BearingfastError: For an unknown number, with the other ways to give a bearing.

        Examples:
            >>> Bearing.from_catalogue("SKF 6205-2RS").outer
            3.5848
        """
        own = catalogue or {}
        for spelling in (designation, open_designation, plain_number):
            found = {own[name] for name in own if spelling(name) == spelling(number)}
            if len(found) > 1:
                raise BearingfastError(
                    f"bearing {number!r} could be {' or '.join(sorted(map(str, found)))} of the "
                    "catalogue; give the whole name"
                )
            if found:
                return found.pop()
        if (name := plain_number(number)) in _BUILT_IN:
            return cls(*_BUILT_IN[name], name=name)
        yours = " or in yours" if own else ""
        if close := get_close_matches(str(number), own):
            yours += f", which has {', '.join(map(repr, close))}"
        raise BearingfastError(
            f"bearing {number!r} is not in the catalogue ({', '.join(_BUILT_IN)}){yours}; {HOW}; "
            "or list it in a table for `catalogue`; or give no bearing, to see the rates of impacts"
        )

    @classmethod
    def from_figures(cls, figures: Mapping[str, float]) -> Self:
        """From geometry, orders or both, by the names that `Bearing` and `from_geometry` take.

        Examples:
            >>> Bearing.from_figures({"n_balls": 9, "outer": 3.6}).inner
            5.4
        """
        orders = {fault: figures[fault] for fault in FAULTS if fault in figures}
        geometry = {name: figures[name] for name in GEOMETRY if name in figures}
        if missing := geometry.keys() & GEOMETRY[1:3] and set(GEOMETRY[:3]) - geometry.keys():
            raise BearingfastError(f"the geometry lacks {' and '.join(sorted(missing))}; {HOW}")
        if "ball_diameter" not in geometry:
            n_balls = kinematics.ball_count(figures["n_balls"]) if "n_balls" in figures else 0
            return cls(**orders, n_balls=n_balls)  # type: ignore[arg-type]
        bearing = cls.from_geometry(**geometry)  # type: ignore[arg-type]
        for fault, order in orders.items():
            if not kinematics.agree(order, bearing.orders[fault]):
                raise BearingfastError(
                    f"the geometry gives {fault}={bearing.orders[fault]:.4g}, not {order:g}; "
                    "correct one of them, or leave it out"
                )
        return bearing

    @classmethod
    def parse(
        cls, bearing: "Bearing | str | int", catalogue: "Mapping[str, Bearing] | None" = None
    ) -> "Bearing":
        """From a catalogue number, or from `name=value` pairs of geometry or of fault orders.

        Args:
            bearing: Pairs are parted by commas, semicolons or spaces. The orders may also be
                called bpfi, bpfo, ftf and bsf; bsf is the spin itself, half of `ball`.
                A Bearing is returned as it is.
            catalogue: As for `from_catalogue`.

        Returns:
            The bearing.

        Raises:
            BearingfastError: If the text cannot be read, or its figures contradict each other.

        Examples:
            >>> Bearing.parse("bpfi=5.415, bpfo=3.585, bsf=2.357").ball
            4.714
        """
        if isinstance(bearing, Bearing):
            return bearing
        if "=" not in str(bearing):
            return cls.from_catalogue(bearing, catalogue)
        try:
            return cls.from_figures(figures_in(str(bearing)))
        except BearingfastError as error:
            raise BearingfastError(f"bearing {bearing!r}: {error}") from None

    @property
    def orders(self) -> dict[str, float]:
        """The orders that are known, by the name of their fault."""
        return {fault: x for fault in FAULTS if (x := getattr(self, fault)) is not None}

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """The lowest and highest that each of the four orders can be; equal where it is known."""
        possible = kinematics.possible_orders(self.n_balls, self.cage)
        return possible | {fault: (order, order) for fault, order in self.orders.items()}

    @property
    def fastest(self) -> float:
        """The highest order that is known, or that the inner race can have."""
        return max(self.ranges["inner"][1], self.ball or 0)

    def __str__(self) -> str:
        pairs = ",".join(f"{fault}={order:.5g}" for fault, order in self.orders.items())
        return self.name or pairs or f"n_balls={self.n_balls}"
