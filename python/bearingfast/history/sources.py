"""The recordings of a route, each with its point."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from bearingfast._files import StrPath
from bearingfast.errors import BearingfastError
from bearingfast.history.measured import Source
from bearingfast.history.timing import as_time
from bearingfast.io import Entry, Recording, read_manifest

Route = StrPath | Mapping[Any, Iterable[Recording | Iterable[Recording]]]


def listed(data: StrPath, **reading: Any) -> list[Source]:
    """The rows of a manifest, or the files in a folder of points."""
    entries = read_manifest(data, subfolders="point", **reading)
    pointless = [entry for entry in entries if entry.point is None and entry.asset is None]
    if 0 < len(pointless) < len(entries):
        raise BearingfastError(f"{data}: the row of {pointless[0].name} has no point; name one")
    for entry in entries:
        entry.require("time", "unit", "scale", "repaired")
    path = Path(data).absolute()
    whole = path.parent.name if path.stem.lower() == "manifest" else path.stem
    return [e if e.point else replace(e, point=e.asset or whole) for e in entries]


def given(data: Mapping[Any, Any]) -> list[Source]:
    """The recordings of a mapping. An item may also be a list of one time's axes."""
    sources = list[Source]()
    for point, items in data.items():
        flat = [
            recording
            for item in (items if isinstance(items, Iterable) else [items])
            for recording in (item if isinstance(item, list | tuple) else [item])
        ]
        if not flat or not all(isinstance(recording, Recording) for recording in flat):
            raise BearingfastError(
                f"the point {point!r} needs a list of recordings, each as "
                "bf.Recording(signal, sample_rate, time=...) or bf.read gives it"
            )
        sources += [replace(r, point=str(point), time=as_time(r.time, point)) for r in flat]
    if not sources:
        raise BearingfastError("there are no points; give a mapping from point to recordings")
    return sources


def name_of(source: Source) -> str:
    """What messages call a source, and where a date in its name is looked for."""
    return source.name if isinstance(source, Entry) else Path(source.path or "").name
