from dataclasses import replace
from datetime import datetime
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bearingfast._files import claim
from bearingfast.cli.answers import Answered, answer_entries
from bearingfast.cli.common import (
    Catalogue,
    Decimal,
    Json,
    MachineClass,
    Overwrite,
    Report,
    SampleRate,
    Scale,
    Unit,
)
from bearingfast.cli.route import Bearings, BearingText, Files, Manifest, plan_route
from bearingfast.errors import BearingfastError

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from bearingfast.io import Entry, Recording


def diagnose(
    files: Files = None,
    manifest: Manifest = None,
    rpm: Annotated[
        str | None,
        typer.Option(
            metavar="1480|900-1500", help="Mean shaft speed to within 3%, or a range that holds it."
        ),
    ] = None,
    bearing: BearingText = None,
    catalogue: Catalogue = None,
    tach: Annotated[
        str | None,
        typer.Option(metavar="CHANNEL", help="A tachometer's channel, in place of --rpm."),
    ] = None,
    pulses_per_turn: Annotated[int, typer.Option(min=1, help="The tachometer's pulses.")] = 1,
    unit: Unit = None,
    scale: Scale = None,
    machine_class: MachineClass = None,
    sample_rate: SampleRate = None,
    channel: Annotated[
        str | None,
        typer.Option(help="Channel name, position from 0, or all for the axes of one point."),
    ] = None,
    decimal: Decimal = None,
    as_json: Json = False,
    report: Report = None,
    overwrite: Overwrite = False,
) -> None:
    """Name a bearing's damaged part and say how hard the machine shakes, with no training."""
    from bearingfast.physics.levels import zone_limits

    if files and rpm is None and tach is None:
        raise BearingfastError(
            "the shaft's speed is missing; give --rpm 1480, a range as in --rpm 900-1500, or --tach"
        )
    if machine_class is not None:
        zone_limits(machine_class)
    route = plan_route(
        files,
        manifest,
        rpm=rpm,
        catalogue=catalogue,
        bearing=bearing,
        tach=tach,
        machine_class=machine_class,
        sample_rate=sample_rate,
        channel=channel,
        decimal=decimal,
        unit=unit,
        scale=scale,
    )
    pages = import_module("bearingfast.report.diagnosis").DiagnosisReport if report else None
    with claim(report, inputs=route.inputs, overwrite=overwrite):
        answer = partial(_diagnose_entry, route.bearings, pulses_per_turn)
        answer_entries(route.entries, answer, as_json=as_json, report=report, pages=pages)


def _diagnose_entry(bearings: Bearings, pulses_per_turn: int, entry: "Entry") -> Answered:
    from bearingfast import physics

    entry.require("unit", "scale")
    if isinstance(bearing := bearings.get(entry.bearing), BearingfastError):
        raise BearingfastError(*bearing.args)
    pulses_per_turn = entry.pulses_per_turn(pulses_per_turn)
    signal, axes = _stacked(entry.read_channels())
    if "time" in entry.problems:  # It is only shown, so it may stay as it was written.
        axes = [replace(axis, time=None, time_text=entry.extra.get("time")) for axis in axes]
    first = axes[0]
    result = physics.diagnose(
        signal,
        sample_rate=first.sample_rate,
        rpm=entry.rpm_range or entry.rpm,
        bearing=bearing,
        tach=first.tach,
        pulses_per_turn=pulses_per_turn,
        unit=first.unit,
        machine_class=entry.machine_class,
    )
    time = first.time.isoformat() if isinstance(first.time, datetime) else first.time
    channel, channels = axes[result.axis].channel, [str(axis.channel) for axis in axes]
    remark = f"channels: {', '.join(channels)}; the evidence is from {channel}" * (len(axes) > 1)
    return Answered(axes, result, {"point": entry.point, "time": time, "channel": channel}, remark)


def _stacked(axes: "list[Recording]") -> "tuple[NDArray[Any], list[Recording]]":
    """The axes of one point as one array in the first one's unit, and as views of its rows."""
    import numpy as np

    from bearingfast.io.units import UNITS

    if len(axes) == 1:
        return axes[0].signal, axes
    units = [UNITS.get(axis.unit or "") for axis in axes]
    kinds = {
        (axis.signal.size, axis.sample_rate, unit and unit.quantity)
        for axis, unit in zip(axes, units, strict=True)
    }
    if len(kinds) > 1:
        found = "; ".join(
            f"{axis.channel}: {axis.signal.size:,} samples at {axis.sample_rate:g} Hz, "
            f"in {axis.unit or 'no known unit'}"
            for axis in axes[:6]
        )
        raise BearingfastError(
            f"its channels are not the axes of one sensor ({found}); choose one with `channel`"
        )
    signal = np.stack([axis.signal for axis in axes])
    for row, unit in zip(signal, units, strict=True):
        if unit and units[0]:
            row *= unit.to_si / units[0].to_si
    views = zip(axes, signal, strict=True)
    return signal, [replace(axis, signal=row, unit=axes[0].unit) for axis, row in views]
