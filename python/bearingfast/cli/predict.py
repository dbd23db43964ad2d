from pathlib import Path
from typing import Annotated

import typer

from bearingfast.cli.answers import answer_files
from bearingfast.cli.common import (
    Channel,
    Decimal,
    Json,
    ModelFile,
    Overwrite,
    Report,
    SampleRate,
)
from bearingfast.cli.models import open_model
from bearingfast.errors import BearingfastError


def predict(
    model: ModelFile,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Recordings.")],
    sample_rate: SampleRate = None,
    channel: Channel = None,
    decimal: Decimal = None,
    rpm: Annotated[
        float | None, typer.Option(help="Shaft speed; with --bearing, adds physical evidence.")
    ] = None,
    bearing: Annotated[str | None, typer.Option(help="As for `diagnose`.")] = None,
    as_json: Json = False,
    report: Report = None,
    overwrite: Overwrite = False,
) -> None:
    """Give each recording one label, or say that it is unlike the training data."""
    if (rpm is None) != (bearing is None):
        raise BearingfastError("physical evidence needs both --rpm and --bearing; give the other")
    from bearingfast import physics
    from bearingfast.deploy.answer import predict_recording
    from bearingfast.physics.checks import shaft_hz

    parsed = None if bearing is None else physics.Bearing.parse(bearing)
    if rpm is not None:
        shaft_hz(rpm)  # a bad speed is one error, not one per file
    pages = None
    if report:
        from bearingfast.report.page import check_report
        from bearingfast.report.prediction import PredictionReport

        check_report(report, overwrite=overwrite)
        pages = PredictionReport()
    clf = open_model(model)
    answer_files(
        files,
        lambda recording: predict_recording(clf, recording, rpm=rpm, bearing=parsed),
        as_json=as_json,
        report=report,
        pages=pages,
        sample_rate=sample_rate,
        channel=channel,
        decimal=decimal,
    )
