"""Labelled windows at one rate, from recordings or a preprocessed folder, checked for leaks."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bearingfast._files import StrPath
from bearingfast.datasets.labels import labelled
from bearingfast.datasets.leaks import Placement, Stretches, place_files, telltale_labels
from bearingfast.datasets.overlap import START
from bearingfast.datasets.splits import WindowLayout
from bearingfast.dsp.resample import resample, same_rate
from bearingfast.dsp.windows import cut
from bearingfast.errors import BearingfastError
from bearingfast.features.pipeline import Floats, Pipeline
from bearingfast.features.store import Store, StoredRecording, is_store
from bearingfast.features.store.folder import place_stored
from bearingfast.features.windows import FRAME_LENGTHS, Framing, choose_framing, too_short
from bearingfast.io import Entry, Recording, read_manifest
from bearingfast.io.quality import has_dropout, troubles

SAMPLES_PER_CLASS = 2**23
"""Bounds the memory. Past it, a class's windows are spread evenly over its recordings."""

_KEPT_BYTES = 2**29
"""Of signals, between the passes over them. What does not fit is read again."""
_COSTLY_OFFSET = 100
"""In ranges of the signal. From there an offset takes two of float32's seven digits."""
_LEAST_LIVE_SHARE = 0.25
"""Where fewer windows are free of stuck stretches, those are the sensor's resolution."""


@dataclass(frozen=True)
class Corpus:
    """What `train` and `evaluate` learn from.

    Attributes:
        windows: Raw samples, shape (n, frame_length), in float32.
        layout: Each window's file, label, speed and place in its recording.
        framing: The common sample rate and the window length.
        notes: What the user should know about the data.
        modes: Stored VMD modes, shape (n, n_modes, frame_length), where they were asked for.
    """

    windows: Floats
    layout: WindowLayout[Entry | StoredRecording]
    framing: Framing
    notes: list[str]
    modes: Floats | None = None


@dataclass(frozen=True)
class _FileWindows:
    """The windows that are kept of one file, and the first sample of each at the common rate."""

    source_rate: float
    starts: NDArray[np.int64]
    windows: Floats
    modes: Floats | None = None


def load_corpus(
    data: StrPath,
    *,
    label: str | None = None,
    rpm: float | None = None,
    model_rate: float | None = None,
    frame_length: int | None = None,
    modes_for: Pipeline | None = None,
    progress: Callable[[int, int], None] | None = None,
    **reading: Any,
) -> Corpus:
    """Read labelled recordings, bring them to one rate and cut them at a hop of a quarter window.

    A copy is used once. Files that overlap, and channels of one file, become one recording.

    Args:
        data: A manifest, a folder with one subfolder per label, or a preprocessed folder.
        label: The manifest's column to learn, in place of `label`.
        rpm: The shaft speed of the recordings that state none.
        model_rate: The common rate in Hz. By default the lowest present, halved until a window of
            1024 samples lasts 50 ms.
        frame_length: The samples in a window.
        modes_for: Also load stored VMD modes, if they were made by this pipeline.
        progress: Called with the number of recordings read, and their total.
        **reading: `sample_rate`, `channel`, `decimal`, `unit` and `scale`, as for `read_manifest`.

    Returns:
        The windows, where each comes from, and notes on the data.

    Raises:
        BearingfastError: If a recording is unreadable, silent, too short or unlabelled, if two
            labels share samples, or if there is only one label.

    Examples:
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     for seed, state in enumerate(["normal", "outer"]):
        ...         pathlib.Path(folder, state).mkdir()
        ...         np.save(f"{folder}/{state}/a.npy", np.random.default_rng(seed).random(2048))
        ...     corpus = load_corpus(folder, sample_rate=12000, rpm=1480)
        >>> corpus.windows.shape, corpus.layout.label[:1].tolist(), corpus.layout.rpm[:1].tolist()
        ((10, 1024), ['normal'], [1480.0])
    """
    if not is_store(data):
        entries = labelled(read_manifest(data, **reading), label, rpm)
        return corpus_of(
            entries, model_rate=model_rate, frame_length=frame_length, progress=progress
        )
    store = Store(data)
    framing = store.settings.framing
    rate, length = framing.sample_rate, framing.frame_length
    if model_rate not in (None, rate) or frame_length not in (None, length):
        raise BearingfastError(
            f"{data}: holds windows of {length} samples at {rate:g} Hz; for others, run "
            "`preprocess` again or give the recordings"
        )
    with_modes = modes_for is not None and framing.adapt(modes_for) == store.settings.pipeline
    files = labelled(store.recordings, label, rpm)
    quotas, parts = _quotas(files, length), []
    for file, quota in zip(files, quotas, strict=True):
        rows = _spread(file.n_windows, quota)
        windows, modes = (
            file.rows("windows", rows),
            file.rows("modes", rows) if with_modes else None,
        )
        parts.append(_FileWindows(file.source_rate, file.offsets[rows], windows, modes))
    notes = [f"{name} could not be preprocessed and is left out" for name in store.failed]
    return _join(files, parts, place_stored(files), framing, notes)


def corpus_of(
    entries: Sequence[Entry],
    *,
    model_rate: float | None = None,
    frame_length: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Corpus:
    """`load_corpus` for entries that you have listed, chosen or relabelled yourself."""
    entries = labelled(entries)
    rates, notes, size = [], [], 0
    recorded: dict[int, Recording] = {}
    for index, entry in enumerate(entries):
        recording = entry.read()
        rates.append(recording.sample_rate)
        for trouble in troubles(recording.signal):
            if trouble.kind == "constant":
                raise BearingfastError(f"{entry.path}: {trouble}; check the channel or remove it")
            notes.append(f"{entry.name}: {trouble}")
        if (size := size + recording.signal.nbytes) <= _KEPT_BYTES:
            recorded[index] = recording
        if progress:
            progress(index + 1, len(entries))
    framing = choose_framing(rates, model_rate=model_rate, frame_length=frame_length)
    length, parts, starts = framing.frame_length, [], []
    resampled: dict[int, Floats] = {}
    for index, quota in enumerate(_quotas(entries, length)):
        if index in recorded:
            signal = resampled[index] = _at_common_rate(recorded.pop(index), framing)
        else:
            signal = _at_common_rate(entries[index].read(), framing)
        windows = cut(signal, length, length // 4)
        rows = _spread(len(windows), quota)
        parts.append(_FileWindows(rates[index], windows.starts[rows], windows[rows]))
        starts.append(signal[:START].copy())

    def stretches(index: int) -> Stretches:
        if index in resampled:
            return [(0, resampled.pop(index))]
        return [(0, _at_common_rate(entries[index].read(), framing))]

    placement = place_files(entries, [entry.path.resolve() for entry in entries], starts, stretches)
    return _join(entries, parts, placement, framing, notes)


def _at_common_rate(recording: Recording, framing: Framing) -> Floats:
    signal, rate = recording.signal, recording.sample_rate
    resampled = resample(signal, from_rate=rate, to_rate=framing.sample_rate)
    if len(resampled) < framing.frame_length:
        remedy = "remove it"
        if len(signal) >= FRAME_LENGTHS[0]:
            remedy += f", or pass `model_rate` {rate:g} and `frame_length` {min(len(signal), 1024)}"
        raise too_short(
            recording.path, len(resampled), framing.sample_rate, framing.frame_length, remedy
        )
    if abs(resampled[0]) > _COSTLY_OFFSET * np.ptp(resampled):
        resampled = resampled - resampled[0]
    return resampled.astype(np.float32, copy=False)


def _quotas(files: Sequence[Entry | StoredRecording], length: int) -> list[int]:
    """The most windows that each file may give."""
    per_class = Counter(file.label for file in files)
    if len(per_class) < 2:
        raise BearingfastError(
            f"every recording has the label {files[0].label}, and training needs two classes; add "
            "recordings of another state, or use `bearingfast trend` or `bearingfast diagnose`, "
            "which need no training"
        )
    return [max(SAMPLES_PER_CLASS // (length * per_class[file.label]), 2) for file in files]


def _spread(n_windows: int, quota: int) -> NDArray[np.intp]:
    return np.linspace(0, n_windows - 1, min(quota, n_windows)).round().astype(np.intp)


def _join(
    files: Sequence[Entry | StoredRecording],
    parts: list[_FileWindows],
    placement: Placement,
    framing: Framing,
    notes: list[str],
) -> Corpus:
    """The windows of all files, without copies and dropouts."""
    for index, part in enumerate(parts):
        live = ~has_dropout(
            part.windows, resampled=not same_rate(part.source_rate, framing.sample_rate)
        )
        if index in placement.copies:
            original = files[placement.copies[index]].name
            notes.append(f"{files[index].name} is a duplicate of {original}; it is used once")
            live[:] = False
        elif live.all() or live.mean() < _LEAST_LIVE_SHARE:
            continue
        modes = None if part.modes is None else part.modes[live]
        parts[index] = _FileWindows(part.source_rate, part.starts[live], part.windows[live], modes)
    used = [index for index in range(len(files)) if index not in placement.copies]
    notes += _set_up_notes([files[i] for i in used], [parts[i].source_rate for i in used], framing)
    if (n_recordings := len(set(placement.recording))) < len(used):
        notes.append(
            "files that overlap, and channels of one file, count as one recording: "
            f"{len(used)} make {n_recordings}"
        )
    stored_modes = [part.modes for part in parts if part.modes is not None]
    return Corpus(
        np.concatenate([part.windows for part in parts]),
        WindowLayout.of(files, [part.starts for part in parts], framing.frame_length, placement),
        framing,
        notes,
        np.concatenate(stored_modes) if stored_modes else None,
    )


def _set_up_notes(
    files: Sequence[Entry | StoredRecording], rates: list[float], framing: Framing
) -> list[str]:
    notes = []
    if framing.resampled:
        shown = " to ".join(dict.fromkeys([f"{min(rates):g}", f"{max(rates):g}"]))
        notes.append(
            f"recordings at {shown} Hz are resampled to {framing.sample_rate:g} Hz, "
            "and all pass the same low-pass"
        )
    notes += [
        f"the sample rate alone gives away the label {label}; resampling hides it, but "
        "whatever else differed in that set-up could still be learnt in place of the fault"
        for label in telltale_labels(files, rates)
    ]
    return notes + [
        f"the speed alone gives away the label {label}, and could be learnt in place of the "
        "fault; record every state at the same speeds"
        for label in telltale_labels(files, [file.rpm for file in files])
    ]
