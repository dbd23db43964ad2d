"""From FILE... or a manifest, and the options, to the recordings that a command answers."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bearingfast.errors import BearingfastError

if TYPE_CHECKING:
    from bearingfast.io import Entry
    from bearingfast.physics import Bearing

Files = Annotated[list[Path] | None, typer.Argument(metavar="FILE...", help="Recordings.")]
Manifest = Annotated[
    Path | None,
    typer.Option(help="A table of recordings in place of FILE; options fill its empty cells."),
]
BearingText = Annotated[
    str | None,
    typer.Option(
        "--bearing",
        help="A catalogue number (6205), fault orders (inner=5.415,outer=3.585), geometry "
        "(n_balls=9,ball_diameter=7.94,pitch_diameter=39.04) or the ball count (n_balls=9).",
    ),
]

Bearings = dict[str | None, "Bearing | BearingfastError"]
_READING = ("sample_rate", "channel", "decimal", "unit", "scale")


@dataclass(frozen=True)
class Route:
    """The recordings, what each `bearing` of theirs stands for, and every file that is read."""

    entries: "list[Entry]"
    bearings: Bearings
    inputs: list[Path | None]


def plan_route(
    files: list[Path] | None,
    manifest: Path | None,
    *,
    rpm: str | None,
    catalogue: Path | None,
    **options: Any,
) -> Route:
    """List the recordings. A bad option is one error here, not one per file.

    `options` are those that an `Entry` has too. In a manifest they fill the empty cells.
    """
    from bearingfast.io import Entry, read_manifest
    from bearingfast.io.rates import check_rate
    from bearingfast.io.units import parse_unit

    if bool(files) == bool(manifest):
        raise BearingfastError("give either the recordings' files, or `manifest`")
    speed = {} if rpm is None else parse_speed(rpm)
    check_rate(options["sample_rate"])
    if options["unit"] is not None:
        parse_unit(options["unit"])
    if manifest:
        reading = {name: options.pop(name) for name in _READING}
        rows = read_manifest(manifest, subfolders="point", **reading)
        entries = [row.filled(**speed, **options) for row in rows]
    else:
        entries = [Entry(path, name=str(path), **speed, **options) for path in files or ()]
    bearings = _bearings({entry.bearing for entry in entries}, options["bearing"], catalogue)
    return Route(entries, bearings, [manifest, catalogue, *(entry.path for entry in entries)])


def _bearings(texts: set[str | None], option: str | None, catalogue: Path | None) -> Bearings:
    if texts == {None} and not catalogue:
        return {}
    from bearingfast.physics import Bearing
    from bearingfast.physics.catalogue import read_catalogue

    own = read_catalogue(catalogue) if catalogue else None
    found: Bearings = {} if option is None else {option: Bearing.parse(option, own)}
    for text in filter(None, texts - {option}):
        try:
            found[text] = Bearing.parse(text, own)
        except BearingfastError as error:
            found[text] = error
    return found


def parse_speed(text: str) -> dict[str, Any]:
    """An entry's `rpm` or `rpm_range`, from the option."""
    ends = re.split(r"(?<=\d)\s*(?:[-\u2013:]|\.\.|to)\s*(?=\d)", text.lower().removesuffix("rpm"))
    try:
        speeds = tuple(map(float, ends))
    except ValueError:
        speeds = ()
    if len(speeds) == 1 and 0 <= speeds[0] < math.inf:
        return {"rpm": speeds[0]}
    if len(speeds) == 2 and 0 < speeds[0] <= speeds[1] < math.inf:
        return {"rpm_range": speeds}
    raise BearingfastError(
        f"--rpm is {text!r}; give a speed such as 1480 or 1480.5, or the lowest and the highest, "
        "both above 0, as in 900-1500"
    )
