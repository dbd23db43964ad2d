import json
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from bearingfast._files import claim
from bearingfast._text import visible
from bearingfast.cli.common import (
    BAD_INPUT,
    Catalogue,
    Decimal,
    Json,
    MachineClass,
    Overwrite,
    Report,
    SampleRate,
    Scale,
    Scheduler,
    Unit,
    files_of,
    note,
    progress_bar,
    show,
)
from bearingfast.cli.route import parse_speed


def trend(
    data: Annotated[
        Path,
        typer.Argument(help="A manifest, or a folder with one subfolder of recordings per point."),
    ],
    baseline: Annotated[
        int, typer.Option(metavar="N", help="A point's first N recordings are its baseline.")
    ] = 10,
    report: Report = None,
    csv: Annotated[
        Path | None, typer.Option(help="Also write the indicators, for a spreadsheet.")
    ] = None,
    as_json: Json = False,
    rpm: Annotated[
        str | None,
        typer.Option(help="Shaft speed, or a range as in 900-1500, where none is listed."),
    ] = None,
    bearing: Annotated[
        str | None, typer.Option(help="The bearing, where none is listed; as for diagnose.")
    ] = None,
    machine_class: MachineClass = None,
    catalogue: Catalogue = None,
    pulses_per_turn: Annotated[int, typer.Option(help="Of the manifest's tachometers.")] = 1,
    sample_rate: SampleRate = None,
    channel: Annotated[
        str | None, typer.Option(help="Channel name, position from 0, or all.")
    ] = None,
    unit: Unit = None,
    scale: Scale = None,
    decimal: Decimal = None,
    date_order: Annotated[
        str | None,
        typer.Option(metavar="dmy|mdy|ymd", help="For dates that can be read in two ways."),
    ] = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Say which machine is getting worse, since when and why, from its own healthy history."""
    from bearingfast import history

    inputs = chain([catalogue], files_of(data, subfolders="point"))
    with claim(report, csv, inputs=inputs, overwrite=overwrite):
        with progress_bar("Recordings") as progress:
            trends = history.trend(
                data,
                baseline=baseline,
                sample_rate=sample_rate,
                channel=channel,
                decimal=decimal,
                unit=unit,
                scale=scale,
                date_order=date_order,
                rpm=None if rpm is None else next(iter(parse_speed(rpm).values())),
                bearing=bearing,
                machine_class=machine_class,
                catalogue=catalogue,
                pulses_per_turn=pulses_per_turn,
                scheduler=scheduler,
                progress=progress,
            )
        if as_json:
            show("[\n" + ",\n".join(json.dumps(each.to_dict()) for each in trends) + "\n]")
        else:
            show("\n".join("\n  ".join(map(visible, each.lines())) for each in trends))
        if csv:
            history.write_csv(trends, csv)
            note(f"Wrote {csv}")
        if report:
            from bearingfast.report.trend import trend_page

            with progress_bar("Drawing") as progress:
                trend_page(trends, f"Trends: {data.resolve().name}", progress=progress).save(report)
            note(f"Wrote {report}")
    if any(each.errors for each in trends):
        raise typer.Exit(BAD_INPUT)
