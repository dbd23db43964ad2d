"""The loop of the commands that give one answer per recording."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from bearingfast._text import visible
from bearingfast._workers import work_through
from bearingfast.cli.common import BAD_INPUT, as_flags, complain, note, progress_bar, show
from bearingfast.errors import BearingfastError

if TYPE_CHECKING:
    from bearingfast.io import Entry
    from bearingfast.report.recordings import RecordingsReport, Section

# More would make a page of over 15 MB that nobody reads; the rest keep their row in its table.
MOST_IN_DETAIL = 200
_SHOW_EVERY = 0.1  # seconds: each print redraws the progress bar, which takes as long as a file


@dataclass(frozen=True)
class Answered:
    """What a command made of one entry.

    Attributes:
        recording: What the report's `add` takes beside the result.
        result: Has `to_dict`, whose "warnings" are shown, and prints as the answer in words.
        source: Keys for JSON that tell the recording from others in its file, such as "channel".
        remark: A last line for the answer in words.
    """

    recording: Any
    result: Any
    source: dict[str, Any] | None = None
    remark: str = ""


@dataclass(frozen=True)
class _Output:
    """What is kept of an answer: no signal, and no spectra."""

    text: str
    warnings: Sequence[str]
    sections: "list[Section]"


def answer_entries(
    entries: "Sequence[Entry]",
    answer: "Callable[[Entry], Answered]",
    *,
    as_json: bool,
    report: Path | None,
    pages: "type[RecordingsReport] | None",
) -> None:
    """Print each entry's answer, and write the report. A bad file is named, the rest finished.

    Many entries are answered in other processes, so `answer` must be a module's own function, or
    a `functools.partial` of one. `pages` is the report's class, if `report` is given.
    """
    few, brief = len(entries) <= MOST_IN_DETAIL, len(entries) > 1
    whole = pages() if pages else None
    unshown, n_answered, shown_at = list[str](), 0, 0.0
    work = partial(_output, answer, as_json, pages and partial(pages, details=few, brief=brief))
    for entry, output in _each(work, entries, "Recordings"):
        if isinstance(output, BearingfastError):
            cause = str(output).removeprefix(f"{entry.path}: ")
            complain(f"{_title(entry)}: {cause}" if cause == str(output) else output)
            if whole:
                whole.add_failure(_title(entry), as_flags(f"{entry.name}: {cause}"))
            continue
        n_answered += 1
        for warning in output.warnings:
            note(visible(f"warning: {entry.name}: {warning}"))
        unshown.append(output.text if as_json else f"{visible(_title(entry))}: {output.text}")
        if not as_json and time.monotonic() > shown_at + _SHOW_EVERY:
            show("\n".join(unshown))
            unshown, shown_at = [], time.monotonic()
        if whole:
            whole.sections += output.sections
    if unshown:
        show("[\n" + ",\n".join(unshown) + "\n]" if as_json else "\n".join(unshown))
    if report and pages and whole and n_answered:
        if not few:  # Only now is it known which are the worst.
            worst = [i for i in whole.worst_first() if whole.sections[i].urgency is not None]
            work = partial(_output, answer, as_json, partial(pages, brief=True))
            drawn = _each(work, [entries[i] for i in worst[:MOST_IN_DETAIL]], "Drawing")
            for (_, output), place in zip(drawn, worst, strict=False):
                if isinstance(output, _Output):
                    whole.sections[place] = output.sections[0]
        whole.page().save(report)
        note(f"Wrote {report}")
    if n_answered < len(entries):
        raise typer.Exit(BAD_INPUT)


def _title(entry: "Entry") -> str:
    unnamed = entry.point and not entry.name.startswith(f"{entry.point}/")
    return f"{entry.point} ({entry.name})" if unnamed else entry.name


def _each(
    work: "Callable[[Entry], _Output]", entries: "Sequence[Entry]", title: str
) -> "Iterator[tuple[Entry, _Output | BearingfastError]]":
    with progress_bar(title) as progress:
        files = (entry.path for entry in entries)
        outputs = work_through(work, entries, progress=progress, files=files)
        yield from zip(entries, outputs, strict=True)


def _output(
    answer: "Callable[[Entry], Answered]",
    as_json: bool,
    new_report: "Callable[[], RecordingsReport] | None",
    entry: "Entry",
) -> _Output:
    answered = answer(entry)
    record = {"path": str(entry.path), **(answered.source or {}), **answered.result.to_dict()}
    sections = []
    if new_report:
        (own := new_report()).add(_title(entry), answered.recording, answered.result)
        sections = own.sections
    remark = answered.remark and f"\n  {visible(answered.remark)}"
    text = json.dumps(record) if as_json else f"{answered.result}{remark}"
    return _Output(text, record.get("warnings", ()), sections)
