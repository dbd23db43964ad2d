"""A data set built by the package bearing-datasets: a table of signals, and Parquet files."""

from pathlib import Path
from typing import Any

import polars as pl

from bearingfast.errors import BearingfastError
from bearingfast.io.channel import ALL, Channel, choose, note
from bearingfast.io.entry import Entry
from bearingfast.io.units import find_unit

_NEEDED = ("signal_id", "recording_id", "channel", "fs", "fault_type", "signal_file")


def read_public_set(root: Path, channel: str | int | None) -> list[Entry]:
    """One entry per recording that has the channel, labelled with its fault type."""
    table = pl.read_parquet(root / "metadata.parquet", glob=False)
    if "condition" in table.columns:  # as that package named its columns before version 0.2
        old = {"condition": "fault_type", "rpm": "speed_rpm"}
        table = table.drop("fault_type", strict=False).rename(old, strict=False)
    if missing := [name for name in _NEEDED if name not in table.columns]:
        raise BearingfastError(
            f"metadata.parquet has no column {missing[0]}; build the data set again"
        )
    # Positions count the channels that a message lists. A name may also choose another quantity.
    if "quantity" in table.columns:
        vibration = table.filter(pl.col("quantity") == "acceleration")
        named = isinstance(channel, str) and not channel.strip().isdecimal() and channel != ALL
        table = vibration if vibration.height and not named else table
    if channel != ALL and (channel is not None or table["recording_id"].is_duplicated().any()):
        names = table["channel"].unique(maintain_order=True)
        chosen = choose([Channel(name, 0, list) for name in names], channel)
        table = table.filter(pl.col("channel") == chosen.name)
    labelled = table.filter(pl.col("fault_type") != "unknown")
    if not labelled.height:
        raise BearingfastError("has no recording with a known fault type; choose another data set")
    if left_out := table.height - labelled.height:
        note(f"{root}: left out {left_out} recording(s) of unknown fault type")
    return [_entry(root, row) for row in labelled.iter_rows(named=True)]


def _entry(root: Path, row: dict[str, Any]) -> Entry:
    def known(name: str) -> str | None:
        value = row.get(name)
        text = f"{value:g}" if isinstance(value, float) else str(value)
        return None if value is None or text in ("unknown", "none", "nan") else text

    load = known("load") and f"{known('load')} {known('load_unit') or ''}".strip()
    speed = known("speed_rpm") and f"{known('speed_rpm')} rpm"
    return Entry(
        root / "signals" / row["signal_file"],
        label=row["fault_type"],
        sample_rate=float(row["fs"]),
        rpm=float(row["speed_rpm"]) if speed else None,
        channel=row["signal_id"],
        bearing=known("bearing_model"),
        bearing_id=known("bearing_id"),
        condition=known("operating_condition") or load or speed,
        unit=unit.name if (unit := find_unit(known("unit") or "")) else None,
        extra={name: str(value) for name, value in row.items() if not name.startswith("signal_")},
        name=row["signal_id"],
    )
