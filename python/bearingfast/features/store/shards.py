"""The work on one recording, which runs here, in another process or on a cluster's worker."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import DTypeLike, NDArray

from bearingfast.dsp.windows import Cutter
from bearingfast.errors import BearingfastError
from bearingfast.features.pipeline import Floats
from bearingfast.features.store.folder import KINDS, Kind, Settings, map_array, shard_path
from bearingfast.io import Entry
from bearingfast.io.reading import naming

# The samples that pass through the pipeline together; its temporaries then stay in cache.
_BATCH_SAMPLES = 2**17

_Stamp = tuple[int, int, int]


@dataclass(frozen=True)
class Surveyed:
    """A recording whose file has been hashed and whose rate is known."""

    entry: Entry
    digest: str
    stamp: _Stamp
    sample_rate: float
    length: int | None
    """None where the survey did not need it, and the file does not state it."""

    def key(self, stated_settings: dict[str, Any]) -> str:
        """The name of its shards. Any change of file or settings gives another."""
        entry = self.entry
        reading = [self.digest, entry.channel, entry.decimal, self.sample_rate]
        reading += [] if entry.scale is None else [entry.scale]
        text = json.dumps([reading, stated_settings], sort_keys=True, default=int)
        return hashlib.sha256(text.encode()).hexdigest()[:20]


def _stamp(path: Path) -> _Stamp:
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(maxsize=16)
def _digest(path: Path, stamp: _Stamp) -> str:
    """Kept between calls, since one file may hold thousands of recordings."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def survey(entry: Entry, *, needs_length: bool, frame_length: int) -> Surveyed:
    """Hash a recording's file, and read as much of it as its rate, or its length, needs."""
    rate, length = entry.sample_rate, None
    if rate is None or needs_length or not entry.path.is_file():
        with entry.open() as stream:
            channel = stream.channel
            if channel.time_axis or (needs_length and channel.estimated):
                length = sum(map(len, stream))
            elif not channel.estimated:
                length = channel.length
            rate = stream.sample_rate()
            # Found out only later, it would have lowered the common rate of all the others.
            if length is not None:
                _check_length(length, rate, frame_length)
    with naming(entry.path):
        stamp = _stamp(entry.path)
        return Surveyed(entry, _digest(entry.path.absolute(), stamp), stamp, rate, length)


def _check_length(length: int, rate: float, frame_length: int) -> None:
    if length < frame_length:
        raise BearingfastError(
            f"has {length:,} samples at {rate:g} Hz, and a window needs {frame_length:,}; "
            "leave it out, or choose a shorter `frame_length`"
        )


def write_array(
    path: Path, shape: tuple[int, ...], dtype: DTypeLike, pieces: Iterable[NDArray[Any]]
) -> None:
    """Write an .npy file from pieces that are never joined in memory.

    It needs no scratch file and no wait for the disk: cut short, it fails `map_array`, and is
    made again.
    """
    header = {"descr": npy.dtype_to_descr(np.dtype(dtype)), "fortran_order": False, "shape": shape}
    with path.open("wb") as file:
        npy.write_array_header_1_0(file, header)
        for piece in pieces:
            file.write(np.ascontiguousarray(piece, dtype).data)


def _receipt(folder: Path, key: str) -> Path:
    return folder / "shards" / f"{key}-done.json"


def _is_whole(folder: Path, key: str, number: int, size: int, settings: Settings) -> bool:
    try:
        for kind in KINDS:
            map_array(shard_path(folder, key, number, kind), (size, *settings.row_shape(kind)))
    except BearingfastError:
        return False
    return True


def finished_windows(folder: Path, key: str, settings: Settings) -> int | None:
    """The number of a recording's windows, if all of its shards are there."""
    try:
        n_windows = int(json.loads(_receipt(folder, key).read_bytes())["n_windows"])
    except (OSError, ValueError, KeyError, TypeError):
        return None
    sizes = enumerate(settings.shard_sizes(n_windows))
    return n_windows if all(_is_whole(folder, key, *size, settings) for size in sizes) else None


def write_shards(task: tuple[str, Surveyed], *, folder: Path, settings: Settings) -> int:
    """Write the shards that a key lacks, and return the number of its recording's windows.

    A fault of the recording is a `BearingfastError`, and one of the disk an `OSError`.
    """
    (key, source), n_windows = task, 0
    for number, windows in enumerate(_windows_by_shard(source, settings)):
        n_windows += len(windows)
        if _is_whole(folder, key, number, len(windows), settings):
            continue
        with naming(source.entry.path):
            arrays = _features(windows, settings)
        for kind in KINDS:
            shape = (len(windows), *settings.row_shape(kind))
            write_array(shard_path(folder, key, number, kind), shape, "<f4", arrays.pop(kind))
    _receipt(folder, key).write_text(json.dumps({"n_windows": n_windows}))
    return n_windows


def _features(windows: Floats, settings: Settings) -> dict[Kind, list[Floats]]:
    pipeline, step = settings.pipeline, max(2, _BATCH_SAMPLES // windows.shape[1])
    arrays: dict[Kind, list[Floats]] = {kind: [] for kind in KINDS}
    for start in range(0, len(windows), step):
        raw = windows[start : start + step]
        signal = pipeline.signal(raw)
        arrays["windows"].append(raw)
        arrays["modes"].append(pipeline.modes(signal))
        arrays["spectra"].append(pipeline.spectra(signal))
    return arrays


def _windows_by_shard(source: Surveyed, settings: Settings) -> Iterator[Floats]:
    """The windows of the resampled recording, one shard's at a time."""
    length, rate = settings.framing.frame_length, settings.framing.sample_rate
    cutter = Cutter(length, settings.hop_length, from_rate=source.sample_rate, to_rate=rate)
    held: list[Floats] = []

    def complete_shards(samples: NDArray[Any], *, last: bool = False) -> Iterator[Floats]:
        windows, done = cutter.feed(samples, last=last), 0
        if _stamp(source.entry.path) != source.stamp:
            raise BearingfastError("changed while it was read; run the command again")
        while done < len(windows):
            room = settings.shard_length - sum(map(len, held))
            held.append(windows[done : done + room].astype(np.float32, copy=False))
            done += room
            if len(held[-1]) == room:
                yield np.concatenate(held)
                held.clear()
        if last and held:
            yield np.concatenate(held)

    with source.entry.open() as stream:
        for part in stream:
            yield from complete_shards(part)
        stream.sample_rate()  # raises if the rate that was given clashes with the file's
        yield from complete_shards(np.empty(0, np.float32), last=True)
        _check_length(cutter.n_samples, rate, length)
