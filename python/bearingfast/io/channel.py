"""What every reader returns: a file's channels, whose samples load on demand."""

import logging
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bearingfast._files import StrPath
from bearingfast.errors import BearingfastError
from bearingfast.io.facts import Time
from bearingfast.io.rates import Rate, TimeAxis, words
from bearingfast.io.units import find_unit

PART_LENGTH = 2**20
ALL = "all"
"""In place of a channel: every channel of vibration."""
_NO_AXIS = re.compile(r"\b(tach\w*|key ?phasor|gyro\w*|absolute|magnitude)\b")
# Only at the end of a name, since `high speed shaft` is a place.
_OTHER_QUANTITY = re.compile(
    r"(?<!\d )\b(trigger|pulses?|encoder|rpm|speed|drehzahl|temp(erat\w*)?|torque|current)( ?\d)?$"
)


Signal = NDArray[np.floating[Any]]


class Part(NamedTuple):
    """Consecutive samples, with their times and their counter where the file has those."""

    samples: NDArray[Any]
    times: NDArray[Any] | None = None
    counts: NDArray[Any] | None = None


Together = Callable[[Sequence[int]], Iterable[list[Part]]]


@dataclass(frozen=True)
class Channel:
    """One signal in a file."""

    name: str
    length: int
    parts: Callable[[], Iterable[Part]]
    rates: tuple[Rate, ...] = ()
    time_axis: TimeAxis | None = None
    aliases: tuple[str, ...] = ()
    column: int | None = None
    """Its place among all columns of a table, time columns included."""
    estimated: bool = False
    """Whether `length` is a guess from the size of the file."""
    counter: TimeAxis | None = None
    together: Together | None = None
    """Reads the channels in some columns in one pass, where the file interleaves them."""
    unit: str | None = None
    """As the file spells it, whether or not it is one of vibration."""
    time: Time | str | None = None
    """When it was taken, or the text that says so."""
    digital: bool = False
    """True or false, as a tachometer's line or a mask is. Such a channel must be asked for."""


def one_of(channel: Channel, together: Together, column: int) -> Channel:
    """The channel, as one column among those that `together` reads."""
    return replace(
        channel,
        parts=lambda: (own for (own,) in together([column])),
        together=together,
        column=column,
    )


def slices(length: int) -> Iterator[slice]:
    """Cut a length into parts that are small enough to hold."""
    for start in range(0, length, PART_LENGTH):
        yield slice(start, min(start + PART_LENGTH, length))


@lru_cache(maxsize=2**16)
def note(text: str) -> None:
    """Tell the user once, however many channels and passes meet the same thing."""
    logging.getLogger("bearingfast").warning(text)


def listing(names: Iterable[object], most: int = 12) -> str:
    """Names for a message."""
    shown = [str(name) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def _folded(name: str) -> str:
    words = re.findall(r"[^\W_]+|[-+](?!\w)", unicodedata.normalize("NFKC", name).casefold())
    return f" {' '.join(words)} "


def choose(
    channels: Sequence[Channel], wanted: str | int | None, option: str = "channel"
) -> Channel:
    """The channel with this name, this position, or a unique part of its name."""
    if isinstance(wanted, str):
        for channel in channels:
            if channel.name == wanted:
                return channel
        if wanted.strip().isdecimal():
            wanted = int(wanted)
    if wanted is None:
        found = [channel for channel in channels if not channel.digital] or list(channels)
    elif isinstance(wanted, str):
        key = _folded(wanted)
        names = [[_folded(name) for name in (c.name, *c.aliases)] for c in channels]
        tests: tuple[Callable[[str], bool], ...] = (
            key.__eq__,
            lambda name: name.endswith(key),
            lambda name: key in name,
        )
        for test in tests:
            if found := [c for c, own in zip(channels, names, strict=True) if any(map(test, own))]:
                break
    elif isinstance(wanted, bool) or not isinstance(wanted, int | np.integer):
        raise BearingfastError(f"the channel must be a name or a position from 0, not {wanted!r}")
    elif 0 <= wanted < len(channels):
        found = [channels[wanted]]
    else:
        # Counting the time columns too is accepted where no number could mean two channels.
        distinct = all((c.column or 0) >= len(channels) for c in channels)
        found = [c for c in channels if distinct and c.column == wanted]
    if len(found) == 1:
        return found[0]
    options = listing(f"{c.name!r} ({i})" for i, c in enumerate(channels))
    if wanted is None:
        problem = f"has {len(channels):,} channels"
    else:
        problem = f"has {'more than one' if found else 'no'} channel {wanted!r}"
    raise BearingfastError(f"{problem}; choose one with `{option}`, by name or position: {options}")


def is_all(wanted: object, channels: list[Channel]) -> bool:
    """Whether the user means every channel, and not one that has that name."""
    named = isinstance(wanted, str) and wanted.strip().lower() == ALL
    return named and all(channel.name != wanted for channel in channels)


def choose_one(channels: list[Channel], wanted: str | int | None) -> Channel:
    """As `choose`, where "all" will do for a file that has only one."""
    return choose(channels, None if is_all(wanted, channels) else wanted)


def vibration_among(channels: list[Channel], path: StrPath) -> list[Channel]:
    """The channels whose name and unit do not speak against vibration."""
    some_have_units = any(find_unit(channel.unit or "") for channel in channels)

    def is_axis(channel: Channel) -> bool:
        name = words(re.sub(r"[(\[].*", "", channel.name).rpartition("/")[2])
        other = (
            channel.digital or _OTHER_QUANTITY.search(name) or (channel.unit and some_have_units)
        )
        return not _NO_AXIS.search(name) and bool(find_unit(channel.unit or "") or not other)

    kept = list(filter(is_axis, channels))
    if kept and (names := [repr(c.name) for c in channels if not is_axis(c)]):
        note(f"{path}: left out, as no axes of vibration: {listing(names)}")
    return kept or channels
