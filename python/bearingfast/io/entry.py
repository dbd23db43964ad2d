"""One row of a manifest: where a recording is, how to read it, and what is known of it."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path

from bearingfast.errors import BearingfastError
from bearingfast.io.channel import choose_one
from bearingfast.io.facts import Facts
from bearingfast.io.reading import open_channels, read, read_channels
from bearingfast.io.recording import Recording
from bearingfast.io.stream import Given, Stream


@dataclass(frozen=True)
class _File:
    """A base of its own puts the path before the facts."""

    path: Path


@dataclass(frozen=True)
class Entry(Facts, _File):
    """A listed recording, with the `Facts` that its row states.

    Attributes:
        path: Its file.
        sample_rate: As for `read`, like `channel` (which may be "all"), `decimal` and `scale`.
        tach: The tachometer's channel.
        name: A short name for messages; by default the file's.
        extra: The text of the columns that not every command uses, and of unknown ones.
        problems: For each such column whose cell makes no sense, the message that says why.

    Examples:
        >>> Entry(Path("route/fan.wav"), point="fan").name
        'fan.wav'
    """

    label: str | None = None
    sample_rate: float | None = None
    _: KW_ONLY
    channel: str | int | None = None
    decimal: str | None = None
    scale: float | None = None
    tach: str | int | None = None
    name: str = ""
    extra: Mapping[str, str] = field(default_factory=dict, hash=False)
    problems: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", self.name or Path(self.path).name)

    def require(self, *columns: str) -> None:
        """Raise `BearingfastError` if the cell in one of these columns makes no sense.

        An empty cell is fine. Those that wait for this check are `label`, `time`, `unit`, `scale`
        and `repaired`.
        """
        for column in columns:
            if column in self.problems:
                raise BearingfastError(self.problems[column])

    def pulses_per_turn(self, default: int) -> int:
        """Those of the row's tachometer. Raises `BearingfastError` unless they are whole."""
        if self.tach is None or not (text := self.extra.get("pulses_per_turn")):
            return default
        if not (whole := re.fullmatch(r"(\d{1,9})([.,]0)?", text)):
            raise BearingfastError(f"pulses_per_turn is {text!r}; write a whole number")
        return int(whole[1])

    def required_label(self) -> str:
        """The label, for training. Raises `BearingfastError` if there is none."""
        self.require("label")
        if self.label is None:
            raise BearingfastError(f"{self.path}: has no label; training needs one")
        return self.label

    def read(self) -> Recording:
        """The whole recording, with the row's facts before the file's."""
        recording = read(
            self.path,
            sample_rate=self.sample_rate,
            channel=self.channel,
            decimal=self.decimal,
            unit=self.unit,
            scale=self.scale,
        )
        return replace(recording, **self.stated())

    def read_channels(self) -> list[Recording]:
        """The same for each channel where `channel` is "all", and with the tachometer's pulses."""
        recordings = read_channels(
            self.path,
            self.channel,
            sample_rate=self.sample_rate,
            decimal=self.decimal,
            unit=self.unit,
            scale=self.scale,
            tach=self.tach,
        )
        return [replace(recording, **self.stated()) for recording in recordings]

    @contextmanager
    def open(self) -> Iterator[Stream]:
        """The recording in parts, for one that may not fit in memory."""
        with open_channels(self.path, decimal=self.decimal) as channels:
            given = Given(self.sample_rate, self.unit, self.scale)
            yield Stream(self.path, choose_one(channels, self.channel), given)
