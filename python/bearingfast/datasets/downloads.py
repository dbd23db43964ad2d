"""The public data sets that the papers use: downloaded on demand, or found in a folder.

Their publishers recorded and labelled them. downloads.csv lists each file's class, its SHA-256
and, where it lies in a git repository, the revision to take it from.
"""

import csv
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

import pooch

from bearingfast._files import StrPath
from bearingfast.errors import BearingfastError
from bearingfast.io import Entry

_RETRIES = 2
"""After a dropped connection or a garbled file; pooch waits one second, and then two."""


@dataclass(frozen=True)
class Publisher:
    """Where a data set is published, and whom to cite."""

    url: str
    credit: str
    subfolder: str = ""


SOURCES = {
    "cwru": Publisher(
        "https://engineering.case.edu/sites/default/files/",
        "Case Western Reserve University Bearing Data Center",
    ),
    "jnu": Publisher(
        "https://raw.githubusercontent.com/ClarkGableWang/JNU-Bearing-Dataset/",
        "Jiangnan University, K. Li et al., doi:10.3390/s130608013",
    ),
    "spectraquest": Publisher(
        "https://raw.githubusercontent.com/hitwzc/Bearing-datasets/",
        "HIT-SM, Harbin Institute of Technology",
        subfolder="SpectraQuest MFS dataset",
    ),
}


class NotInFolderError(BearingfastError):
    """The folder holds none of the files asked for."""


def fetch(name: str, *, condition: str | None = None, folder: StrPath | None = None) -> list[Entry]:
    """The recordings of a public data set, one per class and condition.

    Without a folder, files are downloaded once, checked by SHA-256, and kept in the folder that
    BEARINGFAST_CACHE names, or else in the user's cache. A failed download is tried three times.

    Args:
        name: "cwru" (ten classes), "jnu" or "spectraquest".
        condition: One load or speed, such as "1hp" or "600rpm". By default, all of them.
        folder: Holds the files under their publisher's names, itself or in a subfolder `name`.
            They may be shortened copies, so their hashes are not checked. Nothing is downloaded.

    Returns:
        Entries with their label, sample rate, speed and condition.

    Raises:
        BearingfastError: For an unknown name or condition, a file that `folder` lacks, or a
            download that fails or is not the publisher's file.

    Examples:
        >>> fetch("cwru", condition="4hp")  # doctest: +ELLIPSIS
        Traceback (most recent call last):
        bearingfast.errors.BearingfastError: cwru has no condition '4hp'; choose from 0hp, ...
    """
    rows = _rows(name, condition)
    paths = _download(name, rows) if folder is None else _find(name, rows, Path(folder))
    return [
        Entry(
            path,
            row["label"],
            sample_rate=float(row["sample_rate"]),
            rpm=float(row["rpm"]),
            channel=row["channel"] or None,
            condition=row["condition"],
        )
        for path, row in zip(paths, rows, strict=True)
    ]


def _listing() -> list[dict[str, str]]:
    text = files("bearingfast.datasets").joinpath("downloads.csv").read_text(encoding="utf-8")
    return list(csv.DictReader(text.splitlines()))


def _rows(name: str, condition: str | None) -> list[dict[str, str]]:
    if name not in SOURCES:
        raise BearingfastError(f"unknown data set {name!r}; choose from {', '.join(SOURCES)}")
    rows = [row for row in _listing() if row["dataset"] == name]
    known = dict.fromkeys(row["condition"] for row in rows)
    if condition is not None and condition not in known:
        raise BearingfastError(
            f"{name} has no condition {condition!r}; choose from {', '.join(known)}"
        )
    return [row for row in rows if condition in (None, row["condition"])]


def _find(name: str, rows: list[dict[str, str]], folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise BearingfastError(f"{folder}: no such folder; check the path")
    # No deeper search: one publisher gives another rig's files the same names.
    subfolder = SOURCES[name].subfolder
    for place in (folder / name / subfolder, folder / name, folder / subfolder, folder):
        paths = [place / row["file"] for row in rows]
        missing = [path for path in paths if not path.is_file()]
        if not missing:
            return paths
        if len(missing) < len(paths):
            raise BearingfastError(f"{missing[0]}: is missing from the {name} set; add it")
    raise NotInFolderError(
        f"{folder}: holds no {name} recordings such as {rows[0]['file']}; "
        "add them, or give no folder to download them"
    )


def _download(name: str, rows: list[dict[str, str]]) -> list[Path]:
    publisher = SOURCES[name]
    root = pooch.create(pooch.os_cache("bearingfast"), "", env="BEARINGFAST_CACHE").abspath
    paths = []
    for row in rows:
        file = row["file"]
        url = publisher.url + quote(Path(row["revision"], publisher.subfolder, file).as_posix())
        cache = pooch.Pooch(root / name, "", {file: row["sha256"]}, {file: url}, _RETRIES)
        remedy = "try again, or save the files in a folder and give that"
        try:
            paths.append(Path(cache.fetch(file)))
        except OSError as error:
            raise BearingfastError(f"{url}: the download failed ({error}); {remedy}") from error
        except ValueError as error:
            raise BearingfastError(
                f"{url}: is not the publisher's file, by its SHA-256, and was not kept; {remedy}"
            ) from error
    return paths
