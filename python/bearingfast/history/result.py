"""What is said of a measuring point: at each time, and over all."""

import math
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from bearingfast.history.track import Sample, Status
from bearingfast.io import Time

WARNED = ("watch", "act")
_ORDER = ("ok", "baseline", "skipped", "watch", "act")


def seconds(time: Time) -> float:
    """A time on one scale. Dates without a zone are read as they stand, whatever the computer's."""
    if isinstance(time, datetime):
        return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
    return time


def time_text(time: Time) -> str:
    """A time as a person would write it."""
    if not isinstance(time, datetime):
        return f"{time:.12g} s"
    return f"{time:%Y-%m-%d %H:%M:%S}".removesuffix(":00").removesuffix(" 00:00")


def _plain(time: Time | None) -> str | float | None:
    return time.isoformat() if isinstance(time, datetime) else time


@dataclass(frozen=True, slots=True)
class Rise:
    """An indicator that warns.

    Attributes:
        indicator: Its name, such as "RMS", "4000-5657 Hz" or "outer race lines in 2000-5000 Hz".
        db: How far it is over the baseline's median.
        axis: Its channel, where the point has several.
        frequency: For regular impacts that fit no part, their rate in Hz.
    """

    indicator: str
    db: float
    axis: str = ""
    frequency: float | None = None

    def to_dict(self) -> dict[str, Any]:
        """The attributes, in types that JSON can hold."""
        return {name: getattr(self, name) for name in self.__slots__}

    def __str__(self) -> str:
        rate = f" ({self.frequency:.1f} a second)" if self.frequency else ""
        return f"{self.indicator}{rate} {self.db:+.1f} dB" + (f" on {self.axis}" * bool(self.axis))


@dataclass(frozen=True, slots=True)
class Check:
    """A point at one time. Nothing in it rests on later recordings.

    Attributes:
        path: The recording's file; of several at one time, the first.
        time: A datetime, or seconds.
        status: "baseline", "ok", "watch", "act" or "skipped".
        faults: The damaged parts: "inner", "outer", "ball" or "cage".
        reason: Why, in words.
        rises: What warns, the most telling first; one of each kind.
        notes: What deserves a look whatever the status, such as zone C or a dead axis. They are
            also part of `reason`.
        repaired: Whether a repair started a new baseline here.
        samples: Each axis's levels and limits.
    """

    path: Path | None
    time: Time
    status: Status
    faults: list[str]
    reason: str
    rises: tuple[Rise, ...] = ()
    notes: tuple[str, ...] = ()
    repaired: bool = False
    samples: tuple[Sample, ...] = field(default=(), repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """Its entry in the history of `trend --json`."""
        return {
            "path": self.path and str(self.path),
            "time": _plain(self.time),
            "status": self.status,
            "faults": self.faults,
            "reason": self.reason,
        }


@dataclass(frozen=True)
class Lead:
    """An indicator that tells a point's story: its place, and one track's samples over time."""

    indicator: int
    times: list[Time]
    samples: list[Sample]


@dataclass(frozen=True, kw_only=True)
class Trend:
    """The state of one measuring point, and how it came about.

    Attributes:
        point: Its name.
        status: The latest status. A warning stands even if later recordings were skipped.
        since: When the present warning, or the present run of skipped recordings, began; or None.
        faults: The damaged parts.
        reason: The status in words.
        history: One `Check` per time, oldest first.
        act_since: When the status became "act", if it is.
        rises: What warns, the most telling first.
        db_per_day: How fast the first of them has grown since the warning began. It is no forecast.
        notes: What deserves a look whatever the status.
        asset: The machine that it shares with other points.
        moved_first: That machine's points that were warned first, if this one is warned too.
        errors: A message for each file that could not be used.
        leads: The series of each rise, and of the overall levels.
    """

    point: str
    status: Status
    since: Time | None
    faults: list[str]
    reason: str
    history: list[Check] = field(repr=False)
    act_since: Time | None = None
    rises: tuple[Rise, ...] = ()
    db_per_day: float | None = None
    notes: tuple[str, ...] = ()
    asset: str | None = None
    moved_first: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    leads: tuple[Lead, ...] = field(default=(), repr=False, compare=False)

    @property
    def tone(self) -> Literal["good", "unsure", "bad", "plain"]:
        """Its colour: good only if it is ok and nothing is noted."""
        if self.status == "act":
            return "bad"
        if self.notes or self.status in ("watch", "skipped"):
            return "unsure"
        return "good" if self.status == "ok" else "plain"

    @property
    def urgency(self) -> tuple[float, ...]:
        """A key to sort by, higher for worse."""
        rank = max(_ORDER.index(self.status), 1.5 if self.notes else 0)
        skipped = next(
            (i for i, check in enumerate(reversed(self.history)) if check.status != "skipped"),
            math.inf,
        )
        return rank, len(self.faults), max((rise.db for rise in self.rises), default=0), skipped

    @property
    def growth(self) -> str:
        """`db_per_day` in words, per a span of time that suits the history."""
        if self.db_per_day is None or self.since is None:
            return ""
        before, last = map(seconds, self.leads[0].times[-2:])
        span = last - min(before, seconds(self.since))
        names = {"a week": 604800, "a day": 86400, "an hour": 3600, "a minute": 60}
        name = next((name for name, length in names.items() if span >= length), "a minute")
        rate = self.db_per_day * names[name] / 86400
        return f"{rate:+.2f} dB {name}" if abs(rate) >= 0.005 else "steady"

    @property
    def order(self) -> str:
        """Which of its asset's points moved first, in words; empty if there is nothing to say."""
        if not self.moved_first:
            return ""
        others = " and ".join(point for point in self.moved_first if point != self.point)
        if self.point not in self.moved_first:
            return f"{others} moved first on {self.asset}"
        return f"moved first on {self.asset}" + f", together with {others}" * bool(others)

    def to_dict(self) -> dict[str, Any]:
        """Its entry in `trend --json`."""
        return {
            "point": self.point,
            "status": self.status,
            "since": _plain(self.since),
            "faults": self.faults,
            "reason": self.reason,
            "act_since": _plain(self.act_since),
            "rises": [rise.to_dict() for rise in self.rises],
            "db_per_day": self.db_per_day,
            "notes": list(self.notes),
            "asset": self.asset,
            "moved_first": list(self.moved_first),
            "errors": list(self.errors),
            "history": [check.to_dict() for check in self.history],
        }

    def lines(self) -> list[str]:
        """The point with its status, and then why."""
        since = "" if self.since is None else f" since {time_text(self.since)}"
        growth = self.growth and f"growth: {self.growth}"
        if self.act_since is not None and self.since is not None:
            since = f" since {time_text(self.act_since)}, warned{since}"
        lines = [f"{self.point}: {self.status}{since}", self.reason, growth, self.order]
        return [line for line in lines if line]

    def __str__(self) -> str:
        return "\n  ".join(self.lines())
