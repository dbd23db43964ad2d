"""Lists of recordings: a manifest, a folder of subfolders, or a public data set."""

import os
import re
import unicodedata
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from bearingfast._files import StrPath
from bearingfast.errors import BearingfastError
from bearingfast.io.channel import listing, note
from bearingfast.io.entry import Entry
from bearingfast.io.listing import COLUMNS, read_listing
from bearingfast.io.reading import FORMATS, TEXT_EXTENSIONS, naming
from bearingfast.io.stream import Given
from bearingfast.io.table import has_header

PREPROCESSED_MARKER = "preprocessed.json"
"""The file by which a folder of preprocessed windows is known."""
_EXTENSIONS = {*TEXT_EXTENSIONS, *(suffix for _, own in FORMATS.values() for suffix in own)}
_CLUTTER = re.compile(
    r"(?i)[.~].*|thumbs\.db|desktop\.ini|__macosx|__pycache__|@eadir|icon\r|.*\.tdms_index"
    r"|\$recycle\.bin|system volume information|lost\+found|.*:zone\.identifier"
    r"|(read_?me|notes?|licen[cs]e)(\.txt|\.md)?"
)
_SPLIT = re.compile(r"(?i)(train(ing)?|test(ing)?|val(id|idation)?)([ _-]?(set|data))?")


def read_manifest(
    path: StrPath,
    *,
    sample_rate: float | None = None,
    channel: str | int | None = None,
    decimal: str | None = None,
    unit: str | None = None,
    scale: float | None = None,
    date_order: str | None = None,
    subfolders: Literal["label", "point"] = "label",
) -> list[Entry]:
    """List the recordings of a data set or a route, without reading them.

    Args:
        path: A CSV file or workbook with the column `path`; a folder with such a `manifest.csv` or
            `manifest.xlsx`, or with subfolders of recordings; or a data set built by the package
            bearing-datasets.
        sample_rate: As for `read`, for the rows that state none.
        channel: Likewise, or "all".
        decimal: Likewise.
        unit: Likewise.
        scale: Likewise.
        date_order: "dmy", "mdy" or "ymd", where no date in the column `time` shows the order.
        subfolders: What the names of a folder's subfolders are. A folder of recordings without
            subfolders is one point.

    Returns:
        One entry per row or file. A cell that not every command needs, and that makes no sense,
        leaves its fact None until `Entry.require` reports it.

    Raises:
        BearingfastError: If no recordings are listed, or a path, rate or speed is unreadable.

    Examples:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = Path(folder, "manifest.csv").write_text("path,time\\na.wav,1 Feb 2024")
        ...     (entry,) = read_manifest(folder)
        >>> entry.name, str(entry.time)
        ('a.wav', '2024-02-01 00:00:00')
    """
    path = Path(path)
    with naming(path):
        unit = Given(sample_rate, unit, scale).unit
        root = path.parent if path.name in ("metadata.parquet", "manifest.json") else path
        inside = sorted(filter(_is_named_manifest, path.iterdir())) if path.is_dir() else [path]
        if (root / "metadata.parquet").is_file():
            from bearingfast.io.public_set import read_public_set

            entries = read_public_set(root, channel)
        elif (path / PREPROCESSED_MARKER).is_file():
            raise BearingfastError("holds preprocessed windows; give the recordings themselves")
        elif inside:
            entries = read_listing(inside[0], date_order)
        else:
            entries = _read_subfolders(path, subfolders)
    clash = _spelling_clash({entry.label for entry in entries if entry.label})
    uses = Counter(entry.name for entry in entries)
    given = {"sample_rate": sample_rate, "channel": channel, "decimal": decimal}

    def completed(entry: Entry) -> Entry:
        # A row's unit and scale belong together.
        offered = given | ({} if entry.unit else {"unit": unit, "scale": scale})
        new: dict[str, Any] = {}
        if uses[entry.name] > 1 and entry.channel is not None:
            new["name"] = f"{entry.name} [{entry.channel}]"
        if clash:
            new["problems"] = {"label": f"{path}: {clash}", **entry.problems}
        return (replace(entry, **new) if new else entry).filled(**offered)

    return [completed(entry) for entry in entries]


def _is_named_manifest(path: Path) -> bool:
    return path.name.lower() in ("manifest.csv", "manifest.xlsx")


def is_manifest(path: Path) -> bool:
    """Whether a file's first lines name the columns of a manifest."""
    return has_header(path, COLUMNS, key="path")


def _spelling_clash(labels: set[str]) -> str | None:
    seen: dict[str, str] = {}
    for label in sorted(labels):
        key = re.sub(r"(?<=\w)[ _-]+(?=\w)", " ", label.casefold())
        if (other := seen.setdefault(key, label)) != label:
            return (
                f"the labels {other!r} and {label!r} differ only in letter case or spacing; "
                "spell them alike, or more differently"
            )
    return None


def _read_subfolders(root: Path, fact: str) -> list[Entry]:
    tops = [top for top in sorted(root.iterdir()) if not _CLUTTER.fullmatch(top.name)]
    tops = [top for top in tops if not (top / PREPROCESSED_MARKER).is_file()]
    groups = {top.name: _files_under(top) for top in tops if top.is_dir()}
    loose = [top for top in tops if top.name not in groups]
    if fact == "point" and not any(_is_recording(f) for files in groups.values() for f in files):
        groups, loose = {root.resolve().name: loose}, []
    entries, skipped = list[Entry](), [file.name for file in loose if _is_recording(file)]
    for group, files in groups.items():
        stated: dict[str, Any] = {fact: unicodedata.normalize("NFC", group).strip()}
        if fact == "label" and _SPLIT.fullmatch(group) and any(map(_is_recording, files)):
            raise BearingfastError(
                f"its subfolder {group!r} names a part of a split, not a label; give the folder "
                "that holds the label folders, or list the files in a manifest.csv"
            )
        for file in files:
            name = "/".join(file.parts[len(root.parts) :])
            if _is_recording(file):
                entries.append(Entry(file, name=name, **stated))
            else:
                skipped.append(name)
        skipped += [] if files else [f"{group}/"]
    if not entries:
        left_out = f" (left out: {listing(skipped, 3)})" if skipped else ""
        raise BearingfastError(
            f"has no recordings in subfolders{left_out}; put each {fact}'s files, such as CSV, WAV "
            "or MAT, into a folder of that name, or list them in a manifest.csv with the columns "
            f"path and {fact}"
        )
    if skipped:
        note(f"{root}: left out, as no recordings of a {fact}: {listing(skipped, 5)}")
    return entries


def _is_recording(file: Path) -> bool:
    # Some loggers name their files by date and time alone, as in 2004.02.12.10.32.39.
    return file.suffix.lower() in _EXTENSIONS or not file.suffix.strip(".0123456789")


def _files_under(top: Path) -> list[Path]:
    def fail(error: OSError) -> None:
        raise BearingfastError(f"{error.filename} cannot be listed; check its permissions")

    files, seen = [], set()
    for folder, below, names in os.walk(top, onerror=fail, followlinks=True):
        if (real := os.path.realpath(folder)) in seen or PREPROCESSED_MARKER in names:
            below.clear()
            continue
        seen.add(real)
        below[:] = sorted(name for name in below if not _CLUTTER.fullmatch(name))
        files += [Path(folder, name) for name in names if not _CLUTTER.fullmatch(name)]
    return sorted(files)
