"""Options and output that several commands share."""

import errno
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Literal, TextIO

import typer

from bearingfast._files import results_are_due
from bearingfast._text import visible
from bearingfast.errors import BearingfastError

BAD_INPUT = 2

flags: dict[str, str] = {}
"""The running command's options, by the names of their parameters."""


def _web_page(path: Path | None) -> Path | None:
    """Refuse a recording's name, which `--report *.wav` would take for the page's."""
    if path and path.suffix.lower() not in (".html", ".htm"):
        raise BearingfastError(f"{path}: a report is a web page; give a name that ends in .html")
    return path


Data = Annotated[
    Path, typer.Argument(help="A manifest, or a folder with one subfolder of recordings per label.")
]
SampleRate = Annotated[
    float | None, typer.Option(help="Sample rate in Hz, for files that do not state theirs.")
]
Channel = Annotated[str | None, typer.Option(help="Channel name, or position from 0.")]
Decimal = Annotated[
    str | None,
    typer.Option(
        metavar="comma|point", help="Decimal mark, for text files that can be read both ways."
    ),
]
Unit = Annotated[
    str | None, typer.Option(help="The unit of the samples times --scale: g, mg, m/s2, mm/s, ...")
]
Scale = Annotated[
    float | None, typer.Option(help="What to multiply the samples by, such as g per volt.")
]
MachineClass = Annotated[
    str | None,
    typer.Option(
        metavar="CLASS",
        help="For the zone of ISO 20816-3: medium-rigid, medium-flexible, large-rigid or "
        "large-flexible.",
    ),
]
Catalogue = Annotated[
    Path | None, typer.Option(help="Your own table of bearings' geometries or fault orders.")
]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")]
ModelRate = Annotated[
    float | None, typer.Option(help="The common rate in Hz, at most the lowest present.")
]
FrameLength = Annotated[int | None, typer.Option(help="Samples in a window.")]
ModelName = Annotated[
    str, typer.Option("--model", help="tgcfn, dck-cam-tcn, nearest, an ablation or a rival.")
]
RecipeName = Annotated[str, typer.Option("--recipe", help="robust or paper.")]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file that `train` wrote.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]
Report = Annotated[
    Path | None, typer.Option(help="Also write a self-contained HTML page.", callback=_web_page)
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results.")]


def files_of(data: Path, *, subfolders: Literal["label", "point"] = "label") -> Iterator[Path]:
    """Every file that a data set is read from: its manifest, and the recordings that it lists."""
    from bearingfast.io.manifest import PREPROCESSED_MARKER, read_manifest

    yield data
    if (data / PREPROCESSED_MARKER).is_file():
        yield data / PREPROCESSED_MARKER
        yield from data.rglob("*.npy")
        return
    if data.is_dir():
        yield from (p for p in data.iterdir() if p.stem.lower() in ("manifest", "metadata"))
    yield from (entry.path for entry in read_manifest(data, subfolders=subfolders))


def show(text: object = "") -> None:
    """Print a result."""
    _write(sys.stdout, str(text))


def note(text: object) -> None:
    """Tell the user something that is not a result."""
    _write(sys.stderr, as_flags(text))


def complain(error: object) -> None:
    """Report bad input in one line."""
    note(f"error: {visible(error)}")


def as_flags(text: object) -> str:
    """A library's message, with the parameters that it names as the running command's options."""
    return re.sub(r"`(\w+)`", lambda found: flags.get(found[1], found[0]), str(text))


def print_table(rows: list[list[str]]) -> None:
    """Print rows in aligned columns."""
    rows = [[visible(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    show("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows))


def is_closed_pipe(error: OSError) -> bool:
    """Whether the reader of our output has left. Windows calls that an invalid argument."""
    return error.errno in (errno.EPIPE, errno.EINVAL) and error.filename is None


def silence(stream: TextIO) -> None:
    """Send the rest of a closed stream nowhere, or Python's last flush would fail again."""
    with suppress(OSError), Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


def _write(stream: TextIO, text: str) -> None:
    try:
        print("\n".join(map(visible, text.split("\n"))), file=stream, flush=True)
    except OSError as error:
        # A reader such as `head` may leave early; the files that were asked for are still due.
        if not (is_closed_pipe(error) and (stream is sys.stderr or results_are_due())):
            raise
        silence(stream)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function of (done, total) that moves a bar on standard error, if that is a screen."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    # Results for the same screen are printed above the bar; those for a file or a pipe go there.
    console = Console(file=sys.stderr, soft_wrap=True, highlight=False)
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bars:
        task = bars.add_task(title, total=None)
        yield lambda done, total: bars.update(task, completed=done, total=total)
