"""From recordings to a folder of windows, modes and spectra, resuming where it stopped."""

import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from bearingfast._core import __version__
from bearingfast._files import StrPath, claim_folder
from bearingfast._workers import work_through
from bearingfast.datasets.labels import labelled
from bearingfast.errors import BearingfastError
from bearingfast.features.pipeline import PIPELINES
from bearingfast.features.store import Store, shards, writer
from bearingfast.features.store.folder import FORMAT, FORMAT_VERSION, Settings
from bearingfast.features.windows import FRAME_LENGTH, check_frame_length, choose_framing
from bearingfast.io import Entry, read_manifest
from bearingfast.io.reading import naming

MAX_GRAPH_WINDOWS = 200_000
"""For windows of up to 1024 samples, and in proportion fewer for longer ones."""
MAX_NEIGHBORS = 100
MAX_MODES = 12
_SHARD_VALUES = 2**23
_LONG_FILE_BYTES = 2**18
"""From here the kernels, which free the GIL, are most of a file's work, and threads will do."""
_RECORDED = ("name", "label", "bearing_id", "condition", "bearing", "rpm", "unit")


@dataclass(frozen=True)
class Preprocessed:
    """The finished folder, how many recordings this run worked on, and those it could not read."""

    store: Store
    n_processed: int
    errors: list[BearingfastError]


def preprocess(
    data: StrPath | Sequence[Entry],
    out: StrPath,
    *,
    recipe: str = "robust",
    model_rate: float | None = None,
    frame_length: int | None = None,
    hop_length: int | None = None,
    n_modes: int = 4,
    n_neighbors: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Preprocessed:
    """Write every recording's windows, VMD modes and spectra to the folder `out`.

    Shards that are already there are kept. A recording that cannot be read is left out and
    reported in the result's `errors`.

    Args:
        data: Whatever `read_manifest` takes, or its result.
        out: A new or empty folder, or one that an earlier run wrote to.
        recipe: "robust" for z-scored windows and log spectra; "paper" for min-max and magnitudes.
        model_rate: The common rate in Hz. By default as `train` chooses it.
        frame_length: The samples in a window, likewise.
        hop_length: Samples between windows, up to `frame_length`; by default a quarter of it.
        n_modes: VMD modes per window, 1 to 12.
        n_neighbors: If given, also store the KNN graph over all spectra.
        scheduler: The address of a Dask scheduler, whose workers see the same paths.
        overwrite: Whether to drop earlier results that came from other inputs or settings.
        progress: Called with the number of recordings done, and their total.

    Returns:
        The finished folder as `.store`, and the faults of single recordings as `.errors`.

    Raises:
        BearingfastError: If a setting is impossible, no recording can be used, the disk fails, or
            `out` holds other files, other results or another running job.

    Examples:
        >>> import tempfile
        >>> import numpy as np
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     np.save(path := Path(folder, "a.npy"), np.random.default_rng(0).random(2048))
        ...     entry = Entry(path, label="normal", sample_rate=12000)
        ...     preprocess([entry], Path(folder, "out")).store.recordings[0].modes().shape
        (5, 4, 1024)
    """
    if recipe not in PIPELINES:
        raise BearingfastError(f"the recipe must be {' or '.join(PIPELINES)}, not {recipe!r}")
    _check_range("n_modes", n_modes, MAX_MODES)
    _check_range("n_neighbors", n_neighbors, MAX_NEIGHBORS)
    if frame_length is not None:
        check_frame_length(frame_length)
    folder = Path(out)
    entries = read_manifest(data) if isinstance(data, str | os.PathLike) else list(data)
    if not entries:
        raise BearingfastError("there are no recordings to preprocess; give at least one")
    entries = labelled(entries)
    if scheduler:  # Its workers have another working folder.
        folder, entries = folder.absolute(), [replace(e, path=e.path.absolute()) for e in entries]

    with claim_folder(folder):
        earlier = writer.earlier_description(folder)
        job = _Job(folder, entries, n_neighbors, scheduler)
        job.survey(frame_length or FRAME_LENGTH)
        rates = (source.sample_rate for source in job.sources.values())
        framing = choose_framing(rates, model_rate=model_rate, frame_length=frame_length)
        _check_range("hop_length", hop_length, framing.frame_length)
        settings = Settings(
            recipe,
            framing,
            hop_length or framing.frame_length // 4,
            _SHARD_VALUES // (framing.frame_length * (n_modes + 2)),
            replace(framing.adapt(PIPELINES[recipe]), n_modes=n_modes),
            __version__,
        )
        job.plan(settings, earlier)
        finished = job.describe()
        same = earlier and (
            earlier == finished if overwrite else writer.says_the_same(earlier, finished)
        )
        if same and writer.is_intact(folder):
            return Preprocessed(Store(folder), 0, job.errors_in_order())
        plan = finished | {"finished": False}
        if earlier and not overwrite:
            writer.check_unchanged(folder, earlier, plan)
        try:
            writer.begin(folder, plan)
            n_processed = job.work(settings, progress)
            finished = job.describe()
            writer.tidy(folder, finished)
            job.check_some_left()
            writer.finish(folder, finished, settings)
        except OSError as error:
            raise BearingfastError(
                f"{folder}: cannot be written ({error.strerror or error}); check the free space "
                "and permissions, then run the command again"
            ) from error
    return Preprocessed(Store(folder), n_processed, job.errors_in_order())


def _check_range(option: str, value: int | None, most: int) -> None:
    if value is not None and value not in range(1, most + 1):
        raise BearingfastError(f"`{option}` must be from 1 to {most}, not {value}")


@dataclass
class _Job:
    """What is known so far of each recording, by its position in `entries`."""

    folder: Path
    entries: list[Entry]
    n_neighbors: int | None
    scheduler: str | None
    stated_settings: dict[str, Any] = field(default_factory=dict)
    sources: dict[int, shards.Surveyed] = field(default_factory=dict)
    errors: dict[int, BearingfastError] = field(default_factory=dict)
    keys: dict[int, str] = field(default_factory=dict)
    n_windows: dict[str, int | None] = field(default_factory=dict)
    """By key, since a recording that is listed twice is worked on once."""

    def survey(self, frame_length: int) -> None:
        survey = partial(
            shards.survey, needs_length=self.n_neighbors is not None, frame_length=frame_length
        )
        paths = (entry.path for entry in self.entries)
        results = work_through(survey, self.entries, scheduler=self.scheduler, files=paths)
        for place, found in enumerate(results):
            if isinstance(found, BearingfastError):
                self.errors[place] = found
            else:
                self.sources[place] = found
        self.check_some_left()

    def plan(self, settings: Settings, earlier: writer.Description | None) -> None:
        """Name the shards, see which are there, and refuse a graph that cannot be built."""
        self.stated_settings = asdict(settings)
        if earlier:
            with naming(self.folder):
                before = Settings.from_dict(earlier["settings"])
            # Another release words the same settings differently, and the keys hash the wording.
            if replace(before, release=settings.release) == settings:
                self.stated_settings = earlier["settings"]
        self.keys = {at: source.key(self.stated_settings) for at, source in self.sources.items()}
        self.n_windows = {
            key: shards.finished_windows(self.folder, key, settings) for key in self.keys.values()
        }
        if self.n_neighbors is None:
            return
        length, rate = settings.framing.frame_length, settings.framing.sample_rate
        lengths = (round((s.length or 0) * rate / s.sample_rate) for s in self.sources.values())
        total = sum(max(0, (n - length) // settings.hop_length + 1) for n in lengths)
        most = MAX_GRAPH_WINDOWS * FRAME_LENGTH // max(length, FRAME_LENGTH)
        if not self.n_neighbors < total <= most:
            raise BearingfastError(
                f"a graph of {self.n_neighbors} neighbours takes {self.n_neighbors + 1} to "
                f"{most:,} windows, and these recordings give {total:,}; change `hop_length`, "
                "or leave out the graph"
            )

    def work(self, settings: Settings, progress: Callable[[int, int], None] | None) -> int:
        """Write the missing shards, and return how many recordings gained some."""
        todo = {key: self.sources[at] for at, key in self.keys.items() if not self.n_windows[key]}
        results = work_through(
            partial(shards.write_shards, folder=self.folder, settings=settings),
            list(todo.items()),
            scheduler=self.scheduler,
            progress=progress,
            threads=sum(source.stamp[0] for source in todo.values()) > _LONG_FILE_BYTES * len(todo),
            files=(source.entry.path for source in todo.values()),
        )
        faults = {}
        for key, result in zip(todo, results, strict=True):
            if isinstance(result, BearingfastError):
                faults[key] = result
            else:
                self.n_windows[key] = result
        self.errors |= {place: faults[key] for place, key in self.keys.items() if key in faults}
        return len(todo) - len(faults)

    def errors_in_order(self) -> list[BearingfastError]:
        return [self.errors[place] for place in sorted(self.errors)]

    def check_some_left(self) -> None:
        if len(self.errors) == len(self.entries):
            others = f" (nor can the other {len(self.errors) - 1} be used)" * (len(self.errors) > 1)
            raise BearingfastError(f"{self.errors[0]}{others}")

    def describe(self) -> writer.Description:
        """The description of the finished folder, as far as it is known."""
        rows = [
            {name: getattr(self.entries[place], name) for name in _RECORDED}
            | {
                "source_rate": self.sources[place].sample_rate,
                "extra": dict(self.entries[place].extra),
                "key": key,
                "n_windows": self.n_windows[key],
            }
            for place, key in self.keys.items()
            if place not in self.errors
        ]
        return {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "finished": True,
            "settings": self.stated_settings,
            "n_neighbors": self.n_neighbors,
            "classes": sorted({row["label"] for row in rows}),
            "failed": [self.entries[place].name for place in sorted(self.errors)],
            "recordings": rows,
        }
