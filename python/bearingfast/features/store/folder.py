"""A preprocessed folder: its layout on disk, and reading it back."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bearingfast._files import StrPath
from bearingfast.datasets.leaks import Placement, Stretches, place_files
from bearingfast.datasets.overlap import START
from bearingfast.errors import BearingfastError
from bearingfast.features.pipeline import Floats, Pipeline
from bearingfast.features.windows import Framing
from bearingfast.io import Facts, Recording
from bearingfast.io.limits import MAX_MANIFEST_BYTES, check_size
from bearingfast.io.manifest import PREPROCESSED_MARKER
from bearingfast.io.reading import naming

FORMAT = "bearingfast-preprocessed"
FORMAT_VERSION = 2
INDEX_DTYPE = np.dtype(
    [("recording", "<i4"), ("label", "<i4"), ("offset", "<i8"), ("shard", "<i4"), ("row", "<i4")]
)
Kind = Literal["windows", "modes", "spectra"]
KINDS: tuple[Kind, ...] = ("windows", "modes", "spectra")
GraphArray = Literal["indices", "distances", "weights"]
GRAPH_ARRAYS: tuple[GraphArray, ...] = ("indices", "distances", "weights")


@dataclass(frozen=True)
class Settings:
    """All that decides a shard's bytes, apart from the recording."""

    recipe: str
    framing: Framing
    hop_length: int
    shard_length: int
    pipeline: Pipeline
    release: str
    """Of bearingfast, when the folder was begun."""

    @classmethod
    def from_dict(cls, stated: dict[str, Any]) -> "Settings":
        """The inverse of `dataclasses.asdict`."""
        framing, pipeline = Framing(**stated["framing"]), Pipeline(**stated["pipeline"])
        fields: dict[str, Any] = stated | {"framing": framing, "pipeline": pipeline}
        return cls(**fields)

    def row_shape(self, kind: Kind) -> tuple[int, ...]:
        """The shape that one window has in each kind of array."""
        length, steps = self.framing.frame_length, self.pipeline
        shapes = {"windows": (length,), "modes": (steps.n_modes, length)}
        return shapes.get(kind, (steps.n_bins,))

    def shard_sizes(self, n_windows: int) -> list[int]:
        """The number of windows in each of a recording's shards."""
        starts = range(0, n_windows, self.shard_length)
        return [min(self.shard_length, n_windows - start) for start in starts]


def shard_path(folder: Path, key: str, number: int, kind: Kind) -> Path:
    return folder / "shards" / f"{key}-{number:05d}-{kind}.npy"


def graph_path(folder: Path, name: str) -> Path:
    return folder / f"graph-{name}.npy"


def map_array(path: Path, shape: tuple[int, ...]) -> NDArray[Any]:
    """A stored array, mapped read-only, which must have this shape."""
    with naming(path):
        array = np.load(path, mmap_mode="r")
        if array.shape != shape:
            raise BearingfastError(f"has shape {array.shape}, not {shape}; run `preprocess` again")
    return array


@dataclass(frozen=True, kw_only=True)
class StoredRecording(Facts):
    """One recording's windows, and its `Facts`. `windows`, `modes` and `spectra` load them all.

    Attributes:
        name: As its manifest or folder had it.
        source_rate: The rate of the file in Hz, before resampling.
        key: A hash of the file, the way it was read and the settings. It names the shards.
        n_windows: How many it has.
        extra: The manifest's other columns. Format 1 does not have them.
    """

    name: str
    source_rate: float
    key: str
    n_windows: int
    extra: Mapping[str, str] = field(default_factory=dict, hash=False)
    folder: Path = field(repr=False)
    settings: Settings = field(repr=False)

    @property
    def offsets(self) -> NDArray[np.int64]:
        """Each window's first sample, at the common rate."""
        return np.arange(self.n_windows, dtype=np.int64) * self.settings.hop_length

    def windows(self) -> Floats:
        """(n_windows, frame_length): resampled, and otherwise raw."""
        return self._whole("windows")

    def modes(self) -> Floats:
        """(n_windows, n_modes, frame_length)."""
        return self._whole("modes")

    def spectra(self) -> Floats:
        """(n_windows, n_bins)."""
        return self._whole("spectra")

    def signal(self) -> Floats:
        """The resampled recording up to the end of its last window, rejoined from the windows."""
        return self._rejoined(self._shards("windows"))

    def read(self) -> Recording:
        """That signal as a `Recording`."""
        rate = self.settings.framing.sample_rate
        return Recording(self.signal(), rate, Path(self.name), **self.stated())

    def stretches(self) -> Stretches:
        """That signal in parts, one per shard."""
        step = self.settings.shard_length * self.settings.hop_length
        for number in range(len(self.settings.shard_sizes(self.n_windows))):
            yield number * step, self._rejoined([self.shard(number, "windows")])

    def start(self) -> Floats:
        """That signal's first samples, by which it is looked for in others."""
        first = self.shard(0, "windows")[: START // self.settings.hop_length + 1]
        return self._rejoined([first])[:START]

    def rows(self, kind: Kind, rows: NDArray[np.intp]) -> Floats:
        """One kind of array for some windows, given in ascending order."""
        shard, row = np.divmod(rows, self.settings.shard_length)
        return np.concatenate([self.shard(s, kind)[row[shard == s]] for s in np.unique(shard)])

    def shard(self, number: int, kind: Kind) -> Floats:
        """One shard's array, mapped read-only."""
        length = self.settings.shard_length
        shape = (min(length, self.n_windows - number * length), *self.settings.row_shape(kind))
        return map_array(shard_path(self.folder, self.key, number, kind), shape)

    def _rejoined(self, shards: list[Floats]) -> Floats:
        hop = self.settings.hop_length
        return np.concatenate([*(s[:, :hop].ravel() for s in shards), shards[-1][-1, hop:]])

    def _shards(self, kind: Kind) -> list[Floats]:
        return [self.shard(i, kind) for i in range(len(self.settings.shard_sizes(self.n_windows)))]

    def _whole(self, kind: Kind) -> Floats:
        return np.concatenate(self._shards(kind))


def place_stored(files: Sequence[StoredRecording]) -> Placement:
    """`place_files` for the recordings of a preprocessed folder."""
    # The channels of one file are named "file [channel]".
    channels = [re.fullmatch(r"(.*) \[.*\]", file.name) for file in files]
    return place_files(
        files,
        [found[1] if found else index for index, found in enumerate(channels)],
        [file.start() for file in files],
        lambda index: files[index].stretches(),
    )


def is_store(path: StrPath) -> bool:
    """Whether `preprocess` has written to this folder."""
    return (Path(path) / PREPROCESSED_MARKER).is_file()


def read_description(folder: Path) -> dict[str, Any]:
    """The folder's JSON file, finished or not."""
    path = folder / PREPROCESSED_MARKER
    with naming(path):
        check_size(path.stat().st_size, 4 * MAX_MANIFEST_BYTES, "bytes")
        description = json.loads(path.read_bytes())
        if description["format"] != FORMAT:
            raise BearingfastError("was not written by `preprocess`; give another folder")
        if description["format_version"] > FORMAT_VERSION:
            raise BearingfastError(
                f"has format version {description['format_version']}, and this release reads up "
                f"to {FORMAT_VERSION}; upgrade bearingfast"
            )
    return description


class Store:
    """A finished preprocessed folder. `len` counts its windows.

    Args:
        folder: What `preprocess` wrote, in any release.

    Raises:
        BearingfastError: If the folder is unfinished, damaged or of a newer format.

    Attributes:
        settings: The recipe, `Framing`, hop and `Pipeline` that made the windows.
        classes: The labels, sorted. The index holds positions in this list.
        recordings: In the order of the manifest, without those that failed.
        failed: The names of the recordings that could not be read.
        n_neighbors: Of the stored graph, or None.
    """

    def __init__(self, folder: StrPath) -> None:
        self.folder = Path(folder)
        if not is_store(folder):
            raise BearingfastError(
                f"{folder}: is not a preprocessed folder; run `preprocess` first"
            )
        description = read_description(self.folder)
        with naming(folder):
            if not description["finished"]:
                raise BearingfastError("is unfinished; run the same `preprocess` command again")
            self.settings = Settings.from_dict(description["settings"])
            self.format_version: int = description["format_version"]
            self.classes: list[str] = description["classes"]
            self.failed: list[str] = description["failed"]
            self.n_neighbors: int | None = description["n_neighbors"]
            self.recordings = [
                StoredRecording(**row, folder=self.folder, settings=self.settings)
                for row in description["recordings"]
            ]
            if not all(recording.key.isalnum() for recording in self.recordings):
                raise BearingfastError("names shards outside itself; run `preprocess` again")
            self._length = sum(recording.n_windows for recording in self.recordings)

    def __len__(self) -> int:
        return self._length

    @cached_property
    def index(self) -> NDArray[np.void]:
        """Per window: its `recording`, `label`, `offset`, and its `shard` and `row` there."""
        return map_array(self.folder / "index.npy", (len(self),))

    def graph(self, name: GraphArray) -> NDArray[Any]:
        """One array of the KNN graph over all spectra: (n_windows, n_neighbors), nearest first."""
        if self.n_neighbors is None:
            raise BearingfastError(f"{self.folder}: has no graph; preprocess with `n_neighbors`")
        return map_array(graph_path(self.folder, name), (len(self), self.n_neighbors))

    def __getstate__(self) -> dict[str, Any]:
        # A mapped array would be pickled whole, once for each worker of a DataLoader.
        return {name: value for name, value in vars(self).items() if name != "index"}
