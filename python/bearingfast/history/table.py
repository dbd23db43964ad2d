"""The indicators as a table, for a spreadsheet."""

import csv
from collections.abc import Iterable, Sequence
from datetime import datetime

import numpy as np

from bearingfast._files import StrPath, write_whole
from bearingfast._text import spreadsheet_text
from bearingfast.history import indicators as at
from bearingfast.history.result import Check, Trend
from bearingfast.history.track import Sample

_FACTS = ("point", "asset", "time", "path", "status", "faults", "reason")
_OF_AXIS = ("axis", "sample_rate", "rpm", "condition", "unit", "zone")


def write_csv(trends: Sequence[Trend], path: StrPath) -> None:
    """Write one row per point, time and axis, with every indicator that some recording has.

    Levels are RMS amplitudes in the row's `unit`, and lines are amplitudes of the envelope in it.

    Args:
        trends: What `trend` returned.
        path: The file, which is replaced if it exists. It is UTF-8, marked so that Excel knows.

    Raises:
        BearingfastError: If the file cannot be written.

    Examples:
        >>> from bearingfast.datasets.plant import simulate_plant
        >>> from bearingfast.history import trend
        >>> write_csv(trend(simulate_plant(weeks=2)), "week.csv")
    """
    held = np.zeros(len(at.INDICATORS), bool)
    for trend in trends:
        for check in trend.history:
            for sample in check.samples:
                held |= ~np.isnan(sample.channel.reading.levels[0])
    held[at.ZONE] = False
    units = {at.VELOCITY: " (mm/s)"} | dict.fromkeys([at.KNOCKS, *at.SHARPNESS.tolist()], " (dB)")
    names = [at.INDICATORS[i].name + units.get(i, "") for i in np.flatnonzero(held).tolist()]
    with write_whole(path) as scratch, scratch.open("w", encoding="utf-8-sig", newline="") as out:
        table = csv.writer(out)
        table.writerow([*_FACTS, *_OF_AXIS, *names])
        for trend in trends:
            for check in trend.history:
                if not check.samples:
                    table.writerow(
                        [*_facts(trend, check, None), *[""] * (len(_OF_AXIS) + len(names))]
                    )
                for sample in check.samples:
                    values = sample.in_units(sample.channel.reading.levels[0])[held].tolist()
                    numbers = [f"{value:.5g}".replace("nan", "") for value in values]
                    table.writerow([*_facts(trend, check, sample), *_of_axis(sample), *numbers])


def _facts(trend: Trend, check: Check, sample: Sample | None) -> list[object]:
    time = check.time.isoformat(" ") if isinstance(check.time, datetime) else check.time
    path = sample.channel.path if sample else check.path
    said = _texts([path, check.status, " ".join(check.faults), check.reason])
    return [*_texts([trend.point, trend.asset]), time, *said]


def _of_axis(sample: Sample) -> list[object]:
    reading = sample.channel.reading
    texts = _texts([reading.condition, sample.track.unit, reading.zone])
    return [*_texts([sample.track.axis]), reading.sample_rate, reading.rpm, *texts]


def _texts(cells: Iterable[object]) -> list[str]:
    return [spreadsheet_text("" if cell is None else str(cell)) for cell in cells]
