"""One pass over a channel, with every sample and time checked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path

import numpy as np

from bearingfast.errors import BearingfastError
from bearingfast.io.channel import Channel, Part, Signal, note
from bearingfast.io.clock import Clock
from bearingfast.io.facts import Time
from bearingfast.io.limits import MAX_SAMPLES, MAX_STREAMED_SAMPLES, check_size
from bearingfast.io.rates import Rate, check_rate, settle
from bearingfast.io.times import parse_times
from bearingfast.io.units import find_unit, parse_unit


@dataclass(frozen=True)
class Given:
    """What the user says of a file's samples, as `read` takes it."""

    sample_rate: float | None = None
    unit: str | None = None
    scale: float | None = None

    def __post_init__(self) -> None:
        check_rate(self.sample_rate)
        if self.unit is not None:
            object.__setattr__(self, "unit", parse_unit(self.unit).name)
        scale: object = self.scale
        if scale is not None and not (isinstance(scale, Real) and 0 < abs(float(scale)) < np.inf):
            raise BearingfastError(f"`scale` must be a number other than 0, not {scale!r}")


class Stream:
    """A channel's samples times the given scale, in parts."""

    def __init__(self, path: Path, channel: Channel, given: Given) -> None:
        check_size(channel.length, MAX_STREAMED_SAMPLES, "samples")
        self.channel = channel
        self.length = 0
        self._path, self._given = path, given
        self._clock = Clock(channel.time_axis) if channel.time_axis else None
        self._counter = Clock(channel.counter, counts=True) if channel.counter else None

    def __iter__(self) -> Iterator[Signal]:
        yield from filter(len, map(self.check, self.channel.parts()))
        self.finish()

    def check(self, part: Part) -> Signal:
        """The next part's samples."""
        single = part.samples.dtype.kind == "f" and part.samples.dtype.itemsize <= 4
        samples: Signal = np.ascontiguousarray(part.samples, np.float32 if single else np.float64)
        if self._given.scale not in (None, 1):
            with np.errstate(all="ignore"):
                samples = samples * samples.dtype.type(self._given.scale)
        if not (finite := np.isfinite(samples)).all():
            at = int(np.argmin(finite))
            raise BearingfastError(
                f"sample {self.length + at} of {self.channel.name!r} is {samples[at]}; "
                "save a stretch without missing values"
            )
        for clock, times in ((self._clock, part.times), (self._counter, part.counts)):
            if clock and times is not None and len(times):
                clock.add(times)
        self.length += len(samples)
        return samples

    def finish(self) -> None:
        """Judge the whole, once the last part is checked."""
        if not self.length:
            raise BearingfastError("holds no samples; export the recording again")
        # Times and a counter tell of the same losses.
        remarks = [clock.finish() for clock in (self._clock, self._counter) if clock]
        for remark in max(remarks, key=len, default=[]):
            note(f"{self._path}: {remark}")

    def stated_rates(self) -> tuple[Rate, ...]:
        """What the file says of its rate. A time axis has its say once it has been passed."""
        rates, given, axis = self.channel.rates, self._given.sample_rate, self.channel.time_axis
        hints = [given] if given else [rate.hz for rate in rates]
        timed = self._clock.rates(hints) if self._clock else ()
        return (
            tuple(rate for rate in rates if not (rate.shared and timed and axis and axis.own))
            + timed
        )

    def sample_rate(self) -> float:
        return settle(self.stated_rates(), self._given.sample_rate)

    def time(self) -> Time | None:
        """When it was taken, if the file says so in a way that has one meaning."""
        stated = self.channel.time
        time = parse_times([stated])[0] if isinstance(stated, str) else stated
        if isinstance(time, BearingfastError):
            return None
        return time or (self._clock.start() if self._clock else None)

    def unit(self) -> str | None:
        """The canonical unit. The file's own no longer holds for scaled samples."""
        given, stated = self._given, find_unit(self.channel.unit or "")
        if stated is None or given.scale not in (None, 1, -1):
            return given.unit
        if given.unit not in (None, stated.name) and given.scale is None:
            raise BearingfastError(
                f"the given unit {given.unit} clashes with the file's, {stated.name} for "
                f"{self.channel.name!r}; leave `unit` out, or give the `scale` between them"
            )
        return given.unit or stated.name


def load(streams: Sequence[Stream]) -> list[Signal]:
    """All samples of each stream. Channels that lie among one another take one pass."""
    signals: dict[Stream, Signal] = {stream: np.empty(0) for stream in streams}
    passes: dict[object, list[Stream]] = {}
    for stream in streams:
        check_size(stream.channel.length, MAX_SAMPLES, "samples (`preprocess` takes more)")
        passes.setdefault(stream.channel.together or stream, []).append(stream)
    for group in passes.values():
        first = group[0].channel
        if first.together:
            parts = first.together([stream.channel.column or 0 for stream in group])
        else:
            parts = ([part] for part in first.parts())
        for own in parts:
            for stream, part in zip(group, own, strict=True):
                if len(part.samples):
                    signals[stream] = _appended(signals[stream], stream.check(part), stream)
    for stream in streams:
        stream.finish()
    return [signal[: stream.length] for stream, signal in signals.items()]


def _appended(signal: Signal, part: Signal, stream: Stream) -> Signal:
    start, channel = stream.length - len(part), stream.channel
    if stream.length > len(signal):
        check_size(stream.length, MAX_SAMPLES, "samples or more")
        # Pages that an estimate leaves unused are never touched, and so cost nothing.
        room = max(stream.length, channel.length) * (1 + (channel.estimated or start > 0))
        signal, earlier = np.empty(room, part.dtype), signal
        signal[:start] = earlier[:start]
    signal[start : stream.length] = part
    return signal
