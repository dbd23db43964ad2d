"""What a file holds, channel by channel, for someone who has not chosen one yet."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from bearingfast._files import StrPath
from bearingfast.errors import BearingfastError
from bearingfast.io.channel import ALL, Signal, choose
from bearingfast.io.quality import Trouble, troubles
from bearingfast.io.reading import open_channels
from bearingfast.io.stream import Given, Stream

MOST_MEASURED = 64
"""Further channels are only named, unless one is chosen."""
_STRETCH = 2**23


@dataclass(frozen=True)
class ChannelOverview:
    """`sample_rate` is None where the file leaves it open; `problem` is why it cannot be read."""

    name: str
    position: int
    n_samples: int | None = None
    sample_rate: float | None = None
    rms: float | None = None
    """About the mean, like `peak`, in `unit`."""
    peak: float | None = None
    troubles: list[str] = field(default_factory=list)
    problem: str | None = None
    unit: str | None = None
    """Canonical, where it is an acceleration or a velocity."""
    stated_unit: str | None = None
    """As the file spells it."""
    time: str | None = None


def overview(
    path: StrPath,
    *,
    sample_rate: float | None = None,
    channel: str | int | None = None,
    decimal: str | None = None,
    unit: str | None = None,
    scale: float | None = None,
) -> list[ChannelOverview]:
    """Measure a file's channels, a stretch at a time. It is an error if none can be read."""
    with open_channels(path, decimal=decimal) as channels:
        given = Given(sample_rate, unit, scale)
        chosen = None if channel in (None, ALL) else choose(channels, channel)
        found = [
            _measure(Stream(Path(path), own, given), place, given)
            if chosen or place < MOST_MEASURED
            else ChannelOverview(own.name, place)
            for place, own in enumerate(channels)
            if chosen is None or own is chosen
        ]
        if all(own.problem for own in found[:MOST_MEASURED]):
            raise BearingfastError(found[0].problem)
    return found


def _measure(stream: Stream, place: int, given: Given) -> ChannelOverview:
    channel = stream.channel
    moments, worst, held = [], dict[str, Trouble](), list[Signal]()

    def look() -> None:
        stretch = np.concatenate(held, dtype=np.float64)
        held.clear()
        moments.append((len(stretch), stretch.mean(), stretch.var(), stretch.min(), stretch.max()))
        for trouble in troubles(stretch):
            worst[trouble.kind] = max(
                worst.get(trouble.kind, trouble), trouble, key=lambda t: t.share
            )

    try:
        for part in stream:
            if sum(map(len, held)) >= _STRETCH and len(part):
                look()
            held.append(part)
        look()
        rate, doubt, unit = None, [], stream.unit()
        try:
            rate = stream.sample_rate()
        except BearingfastError as error:
            if given.sample_rate:
                raise
            doubt = [str(error)] if stream.stated_rates() else []
    except BearingfastError as error:
        return ChannelOverview(channel.name, place, problem=str(error))
    counts, means, variances, lows, highs = np.array(moments).T
    mean = np.average(means, weights=counts)
    rms = float(np.sqrt(np.average(variances + (means - mean) ** 2, weights=counts)))
    peak = float(max(highs.max() - mean, mean - lows.min()))
    where = " (in its worst stretch)" * (len(moments) > 1)
    notes = [f"{trouble}{where}" for trouble in worst.values()] + doubt
    scaled = given.scale is not None
    time = str(stream.time() or channel.time or "") or None
    return ChannelOverview(
        channel.name,
        place,
        stream.length,
        rate,
        rms,
        peak,
        notes,
        None,
        unit,
        None if scaled else channel.unit,
        time,
    )
