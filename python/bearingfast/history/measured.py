"""A measured channel that remembers where it came from, so that no signal stays in memory."""

from dataclasses import dataclass
from pathlib import Path

from bearingfast.errors import BearingfastError
from bearingfast.history.reading import Opinion, Reading, Shaft, opinion
from bearingfast.io import Entry, Recording

Source = Entry | Recording


def channels_of(source: Source) -> list[Recording]:
    """Read a listed file's channels. A recording is its own only channel."""
    return source.read_channels() if isinstance(source, Entry) else [source]


@dataclass(frozen=True, slots=True)
class Measured:
    """The reading of the channel at `place` in a source; `name` is empty for a file's only one."""

    reading: Reading
    source: Source
    shaft: Shaft
    place: int = 0
    name: str = ""

    @property
    def path(self) -> Path | None:
        """Its file, if it has one."""
        return self.source.path

    def load(self) -> Recording:
        """The recording again."""
        return channels_of(self.source)[self.place]

    def ask(self) -> Opinion:
        """What `diagnose` says of it; nothing if its file has gone meanwhile."""
        try:
            return opinion(self.load(), self.shaft)
        except BearingfastError:
            return Opinion()
