"""What is known of a recording besides its samples."""

from dataclasses import dataclass, fields, replace
from datetime import datetime
from typing import Any, Self

Time = datetime | float
"""A date with its time of day, or seconds from any start."""


@dataclass(frozen=True, kw_only=True)
class Facts:
    """What a file, a manifest or the caller says of a recording. What nobody says is None.

    Attributes:
        label: The state of the machine, for training.
        rpm: The shaft speed.
        rpm_range: The lowest and highest speed, where only those are known.
        bearing: A catalogue number, or the geometry as `--bearing` takes it.
        bearing_id: The physical bearing.
        condition: The load or operating state.
        unit: The canonical unit of the signal, such as "g", "mg", "m/s2" or "mm/s".
        time: When it was taken: a datetime, or seconds.
        point: The measuring point.
        asset: The machine that several points share.
        machine_class: The class for the zones of ISO 20816-3, such as "medium-rigid".
        repaired: Whether this is the first recording after a repair.

    Examples:
        >>> Facts(rpm=1480, point="pump 7").stated()
        {'rpm': 1480, 'point': 'pump 7'}
    """

    label: str | None = None
    rpm: float | None = None
    rpm_range: tuple[float, float] | None = None
    bearing: str | None = None
    bearing_id: str | None = None
    condition: str | None = None
    unit: str | None = None
    time: Time | None = None
    point: str | None = None
    asset: str | None = None
    machine_class: str | None = None
    repaired: bool | None = None

    def stated(self) -> dict[str, Any]:
        """The facts that are known, as keywords for anything that builds on `Facts`."""
        return {name: value for name in _NAMES if (value := getattr(self, name)) is not None}

    def filled(self, **offered: Any) -> Self:
        """With the offered values where it states none. A speed and a range count as one fact."""
        has_speed = self.rpm is not None or self.rpm_range is not None
        new = {
            name: value
            for name, value in offered.items()
            if value is not None
            and getattr(self, name) is None
            and not (has_speed and name in ("rpm", "rpm_range"))
        }
        return replace(self, **new) if new else self


_NAMES = [field.name for field in fields(Facts)]
