"""Which of a point's channels, from one time to the next, are the same axis."""

import re
from collections import Counter
from collections.abc import Sequence

from bearingfast.history.measured import Measured

_AXIS = re.compile(r"(?i)\b([xyzhv]|hor\w*|vert\w*|axial|radial)\b")


class Axes:
    """Knows a point's axes by their channels' names, else their files', else their order."""

    def __init__(self) -> None:
        self.known: list[str] = []

    def name(self, channels: Sequence[Measured]) -> list[str]:
        """The axis of each of the channels that were recorded at one time."""
        names = [_without_serial(channel.name) for channel in channels]
        if all(channel.reading.skipped for channel in channels):
            return names
        files = [_letters(channel) for channel in channels]
        if len(set(names)) == 1:  # as with a file for each axis
            begins = not self.known and len(set(files)) == len(files) > 1
            if begins or set(files) <= set(self.known):
                names = files
        alike = Counter[tuple[object, ...]]()
        for i, channel in enumerate(channels):
            alike[key := (names[i], channel.source.rpm, channel.source.condition)] += 1
            numbered = f"{names[i]} #{alike[key]}"
            # Once the axes are known, a further one that no name tells apart is a repeat.
            added = not self.known or numbered in self.known or _AXIS.search(files[i])
            names[i] = numbered if alike[key] > 1 and added else names[i]
        # Another logger or format calls the same axes differently. But a lone channel with a name
        # of its own is another axis, recorded in its turn.
        renamed = len(names) == len(self.known) and not {*names} & {*self.known}
        if renamed and len(set(names)) == len(names) and (names[1:] or "" in (*names, *self.known)):
            return self.known
        self.known += [name for name in dict.fromkeys(names) if name not in self.known]
        return names


def _without_serial(channel: str) -> str:
    """Without a unit, or a recording's number as in X097_DE_time. `ch1` and `x[10]` stay."""
    name = re.sub(r"[(\[]\D.*", "", channel).strip().casefold()
    return re.sub(r"\d+", "", name) if sum(map(str.isdigit, name)) > 2 else name


def _letters(channel: Measured) -> str:
    """What stays the same in the names of one axis's files."""
    return " ".join(re.findall(r"[^\W\d_]+", channel.path.stem)) if channel.path else ""
