"""A simulated plant on a weekly route, in which one bearing wears out."""

import csv
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import soundfile

from bearingfast._files import StrPath, write_whole
from bearingfast.datasets.simulator import simulate
from bearingfast.io import Recording

WEEKS = 26
ONSET = 14
"""The week, from 0, in which the pump's drive-end bearing begins to wear."""

_START = datetime(2025, 1, 6)
_RATE = 12000
_FIRST_SNR_DB, _DB_A_WEEK = -16.0, 2.2
_THROUGH_THE_SHAFT_DB = 12.0  # what the pump's other bearing hears less
_MOUNTING_DB = 0.4  # a magnet never sits twice in the same way
_KNOCK_WEEK, _CABLE_WEEK = 17, 23


@dataclass(frozen=True)
class _Point:
    asset: str
    rpm: float
    bearing: str
    noise: float  # g
    machine: int
    hears_db: float = -np.inf


_POINTS = {
    "pump 1, drive end": _Point("pump 1", 1480, "6205", 0.05, 0, hears_db=0),
    "pump 1, free end": _Point("pump 1", 1480, "6203", 0.04, 0, hears_db=-_THROUGH_THE_SHAFT_DB),
    "pump 2, drive end": _Point("pump 2", 1480, "6205", 0.05, 1),
    "fan": _Point("fan", 2960, "6205", 0.08, 2),
    "conveyor": _Point("conveyor", 980, "6205", 0.03, 3),
    "mixer": _Point("mixer", 1470, "6203", 0.04, 4),
}


def simulate_plant(*, weeks: int = WEEKS, seed: int = 0) -> dict[str, list[Recording]]:
    """Weekly recordings of six measuring points, one second each, in g.

    The outer race at pump 1's drive end wears from week 14, and its free end hears that later. The
    rest is sound, but the fan is knocked once, and the mixer's cable breaks in week 23.

    Args:
        weeks: How many recordings each point has.
        seed: The noise, and how the sensor is mounted each week.

    Returns:
        A mapping that `trend` takes.

    Examples:
        >>> [len(recordings) for recordings in simulate_plant(weeks=2).values()]
        [2, 2, 2, 2, 2, 2]
    """
    rng = np.random.default_rng(seed)
    plant: dict[str, list[Recording]] = {name: [] for name in _POINTS}
    for week in range(weeks):
        for name, point in _POINTS.items():
            snr_db = min(_FIRST_SNR_DB + _DB_A_WEEK * (week - ONSET), 20) + point.hears_db
            worn = week >= ONSET and np.isfinite(snr_db)
            signal = simulate(
                "outer" if worn else (),
                sample_rate=_RATE,
                rpm=point.rpm * rng.uniform(0.997, 1.003),
                snr_db=snr_db if worn else 0,
                machine=point.machine,
                seed=int(rng.integers(2**32)),
            )
            signal *= point.noise * 10 ** (_MOUNTING_DB * rng.standard_normal() / 20)
            if (name, week) == ("fan", _KNOCK_WEEK):
                signal[5000:5300] += 5 * np.exp(-np.arange(300) / 40) * np.sin(np.arange(300))
            if name == "mixer" and week >= _CABLE_WEEK:
                signal[:] = 0
            plant[name].append(
                Recording(
                    signal.astype(np.float32),
                    _RATE,
                    unit="g",
                    time=_START + timedelta(weeks=week),
                    rpm=point.rpm,
                    bearing=point.bearing,
                    asset=point.asset,
                    machine_class="medium-flexible",
                )
            )
    return plant


def write_route(plant: dict[str, list[Recording]], folder: StrPath) -> Path:
    """Save a simulated plant as WAV files, one subfolder per point, and a manifest.

    Args:
        plant: What `simulate_plant` returned.
        folder: Where to. Files of the same names are replaced.

    Returns:
        The manifest, `route.csv` in the folder.

    Examples:
        >>> write_route(simulate_plant(weeks=1), "plant").name
        'route.csv'
    """
    facts = ("asset", "unit", "rpm", "bearing", "machine_class")
    rows: list[list[object]] = [["path", "point", "time", *facts]]
    for point, recordings in plant.items():
        for recording in recordings:
            name = f"{point.replace(',', '').replace(' ', '-')}/{recording.time:%Y-%m-%d}.wav"
            (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
            with write_whole(path) as scratch:
                soundfile.write(scratch, recording.signal, _RATE, subtype="FLOAT")
            day = f"{recording.time:%Y-%m-%d}"
            rows.append([name, point, day, *(getattr(recording, fact) for fact in facts)])
    manifest = Path(folder, "route.csv")
    with write_whole(manifest) as scratch, scratch.open("w", encoding="utf-8", newline="") as out:
        csv.writer(out).writerows(rows)
    return manifest
