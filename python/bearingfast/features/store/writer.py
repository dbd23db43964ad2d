"""The parts of a preprocessed folder that span all recordings: its description, index and graph."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bearingfast import dsp
from bearingfast._files import write_whole
from bearingfast.errors import BearingfastError
from bearingfast.features.store import folder as store
from bearingfast.features.store.folder import Settings, Store, StoredRecording
from bearingfast.features.store.shards import write_array
from bearingfast.io.manifest import PREPROCESSED_MARKER

Description = dict[str, Any]

_SHARD_FILE = re.compile(r"([0-9a-f]{20})-(done\.json|\d+-\w+\.npy)")
_OLD_SCRATCH = ".partial-*"
"""What a killed writer of format 1 left among the shards."""


def earlier_description(folder: Path) -> Description | None:
    """What an earlier run left. A folder that holds anything else is refused."""
    if store.is_store(folder):
        return store.read_description(folder)
    if any(not path.name.startswith(".") for path in folder.iterdir()):
        raise BearingfastError(f"{folder}: holds other files; give a new or empty folder")
    return None


def says_the_same(earlier: Description, now: Description) -> bool:
    """Whether two descriptions agree in all that the earlier one's format has room for."""
    if earlier["format_version"] == 1:
        rows = [{k: row[k] for k in row if k not in ("unit", "extra")} for row in now["recordings"]]
        now = now | {"format_version": 1, "recordings": rows}
    return earlier == now


def is_intact(folder: Path) -> bool:
    """Whether a finished folder still has its index and graph."""
    try:
        opened = Store(folder)
        parts = [opened.graph(name) for name in store.GRAPH_ARRAYS if opened.n_neighbors]
        return all(len(part) == len(opened) for part in (opened.index, *parts))
    except BearingfastError:
        return False


def _shard_files(folder: Path) -> Iterator[tuple[str, Path]]:
    for path in (folder / "shards").glob("*"):
        if match := _SHARD_FILE.fullmatch(path.name):
            yield match[1], path


def check_unchanged(folder: Path, earlier: Description, now: Description) -> None:
    """Refuse to go on if that would drop or relabel earlier results."""
    has_graph = earlier["finished"] and earlier["n_neighbors"]

    def settings(description: Description) -> dict[str, Any]:
        stated = asdict(Settings.from_dict(description["settings"]))
        del stated["release"]
        # A graph may be added freely, but not replaced or dropped.
        graph = {"n_neighbors": description["n_neighbors"]} if has_graph else {}
        return stated.pop("framing") | stated.pop("pipeline") | stated | graph

    def identities(rows: list[dict[str, Any]]) -> Counter[tuple[Any, ...]]:
        return Counter((row["name"], row["label"], row["key"]) for row in rows)

    stored = {key for key, _ in _shard_files(folder)}
    if not stored:
        return
    before, after = settings(earlier), settings(now)
    changes = [
        f"{k} was {before.get(k)} and is {v}" for k, v in after.items() if before.get(k) != v
    ]
    lost = identities(earlier["recordings"]) - identities(now["recordings"])
    changes += [
        f"{name} is gone, or its content, label, channel, rate or scale has changed"
        for name, _, key in lost
        if key in stored
    ]
    if changes:
        raise BearingfastError(
            f"{folder}: was made from other inputs or settings ({changes[0]}); choose another "
            "folder, or pass `overwrite`"
        )


def begin(folder: Path, description: Description) -> None:
    """Mark the folder as unfinished, and then clear it of whatever the new job does not use."""
    _write_description(folder, description)
    (folder / "shards").mkdir(exist_ok=True)
    for path in (folder / "index.npy", *(store.graph_path(folder, n) for n in store.GRAPH_ARRAYS)):
        path.unlink(missing_ok=True)
    tidy(folder, description)


def tidy(folder: Path, description: Description) -> None:
    """Delete what killed writers left, and the shards of recordings that are not described."""
    keys = {row["key"] for row in description["recordings"]}
    unused = [path for key, path in _shard_files(folder) if key not in keys]
    for path in (*unused, *(folder / "shards").glob(_OLD_SCRATCH)):
        path.unlink(missing_ok=True)


def finish(folder: Path, description: Description, settings: Settings) -> None:
    """Write the index and the graph, and last the description that calls the folder finished."""
    rows = description["recordings"]
    recordings = [StoredRecording(**row, folder=folder, settings=settings) for row in rows]
    total = sum(recording.n_windows for recording in recordings)
    pieces = _index(recordings, description["classes"])
    write_array(folder / "index.npy", (total,), store.INDEX_DTYPE, pieces)
    if n_neighbors := description["n_neighbors"]:
        spectra, start = np.empty((total, settings.pipeline.n_bins), np.float32), 0
        for recording in recordings:
            spectra[start : (start := start + recording.n_windows)] = recording.spectra()
        graph = dsp.knn_graph(spectra, n_neighbors=n_neighbors)
        for name in store.GRAPH_ARRAYS:
            array = getattr(graph, name)
            write_array(store.graph_path(folder, name), array.shape, array.dtype, [array])
    _write_description(folder, description)


def _index(recordings: list[StoredRecording], classes: list[str]) -> Iterator[NDArray[np.void]]:
    labels: dict[str | None, int] = {label: place for place, label in enumerate(classes)}
    for place, recording in enumerate(recordings):
        piece = np.empty(recording.n_windows, store.INDEX_DTYPE)
        piece["recording"], piece["label"] = place, labels[recording.label]
        piece["offset"] = recording.offsets
        piece["shard"], piece["row"] = np.divmod(
            np.arange(len(piece)), recording.settings.shard_length
        )
        yield piece


def _write_description(folder: Path, description: Description) -> None:
    with write_whole(folder / PREPROCESSED_MARKER) as scratch:
        scratch.write_bytes(json.dumps(description, indent=1, sort_keys=True).encode() + b"\n")
