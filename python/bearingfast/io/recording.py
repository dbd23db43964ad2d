"""The one container of a signal and what is known of it."""

from dataclasses import dataclass, field
from pathlib import Path

from bearingfast.errors import BearingfastError
from bearingfast.io.channel import Channel, Signal
from bearingfast.io.facts import Facts
from bearingfast.io.stream import Given, Stream, load
from bearingfast.io.units import parse_unit


@dataclass(frozen=True, eq=False)
class Recording(Facts):
    """One channel of vibration, with whatever is known of it (see `Facts` for the keywords).

    Attributes:
        signal: The samples, shape (n,), in `unit` where that is known.
        sample_rate: In Hz.
        path: The file that it came from.
        channel: Its name in that file.
        tach: A tachometer's pulses, sampled like `signal`.
        time_text: The time as its file spells it. Where day and month could be swapped, as in
            "01/02/2024 10:30", `time` is None, and other files' texts may settle the order.

    Raises:
        BearingfastError: If `unit` is no acceleration or velocity.

    Examples:
        >>> import numpy as np
        >>> Recording(np.zeros(100), 12_000, unit="m/s²", rpm=1480).unit
        'm/s2'
    """

    signal: Signal
    sample_rate: float
    path: Path | None = None
    channel: str | None = None
    tach: Signal | None = field(default=None, kw_only=True, repr=False)
    time_text: str | None = field(default=None, kw_only=True, repr=False)

    # Equal facts do not make two recordings the same.
    __eq__, __hash__ = object.__eq__, object.__hash__

    def __post_init__(self) -> None:
        if self.unit is not None:
            object.__setattr__(self, "unit", parse_unit(self.unit).name)


def load_recordings(
    path: Path, chosen: list[Channel], pulses: Channel | None, given: Given
) -> list[Recording]:
    """The chosen channels of a file, each with the tachometer's `pulses`."""
    streams = [Stream(path, channel, given) for channel in chosen]
    units = [stream.unit() for stream in streams]
    tach = [Stream(path, pulses, Given(given.sample_rate))] if pulses else []
    signals = load(streams + tach)
    if pulses and len({(stream.length, stream.sample_rate()) for stream in streams + tach}) > 1:
        raise BearingfastError(
            f"the tachometer {pulses.name!r} has another length or rate than the vibration; "
            "give `rpm` instead"
        )
    return [
        Recording(
            signal,
            stream.sample_rate(),
            path,
            stream.channel.name,
            tach=signals[-1] if tach else None,
            unit=unit,
            time=stream.time(),
            time_text=stream.channel.time if isinstance(stream.channel.time, str) else None,
        )
        for stream, signal, unit in zip(streams, signals, units, strict=False)
    ]
