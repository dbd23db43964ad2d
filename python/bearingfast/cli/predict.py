import secrets
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bearingfast._files import claim
from bearingfast.cli.answers import Answered, answer_entries
from bearingfast.cli.common import (
    Catalogue,
    Channel,
    Decimal,
    Json,
    ModelFile,
    Overwrite,
    Report,
    SampleRate,
    Scale,
    Unit,
)
from bearingfast.cli.models import Network, open_model
from bearingfast.cli.route import Bearings, BearingText, Files, Manifest, plan_route
from bearingfast.errors import BearingfastError

if TYPE_CHECKING:
    from bearingfast.deploy.predictor import TrainedModel
    from bearingfast.io import Entry


def predict(
    model: ModelFile,
    files: Files = None,
    manifest: Manifest = None,
    rpm: Annotated[
        str | None,
        typer.Option(
            metavar="1480",
            help="Shaft speed, for the model; with --bearing, adds physical evidence.",
        ),
    ] = None,
    bearing: BearingText = None,
    catalogue: Catalogue = None,
    unit: Unit = None,
    scale: Scale = None,
    sample_rate: SampleRate = None,
    channel: Channel = None,
    decimal: Decimal = None,
    network: Network = None,
    as_json: Json = False,
    report: Report = None,
    overwrite: Overwrite = False,
) -> None:
    """Give each recording one label, or say that it is unlike the training data."""
    route = plan_route(
        files,
        manifest,
        rpm=rpm,
        catalogue=catalogue,
        bearing=bearing,
        sample_rate=sample_rate,
        channel=channel,
        decimal=decimal,
        unit=unit,
        scale=scale,
    )
    if files and rpm is not None and not route.entries[0].rpm:
        raise BearingfastError(f"--rpm is {rpm!r}; `predict` takes one speed, above 0")
    if bearing is not None and not any(entry.rpm for entry in route.entries):
        raise BearingfastError("physical evidence needs both --rpm and --bearing; give the speed")
    pages = import_module("bearingfast.report.prediction").PredictionReport if report else None
    with claim(report, inputs=[model, *route.inputs], overwrite=overwrite):
        opened = partial(_model, model, network, secrets.token_hex(8))
        opened()  # a bad model is one error, not one per file
        answer = partial(_predict_entry, opened, route.bearings)
        answer_entries(route.entries, answer, as_json=as_json, report=report, pages=pages)


@lru_cache(maxsize=1)
def _model(path: Path, network: str | None, run: str) -> "TrainedModel":
    """The model, opened once in each process for one `run` of the command."""
    return open_model(path, network)


def _predict_entry(
    model: Callable[[], "TrainedModel"], bearings: Bearings, entry: "Entry"
) -> Answered:
    from bearingfast.deploy.answer import predict_recording

    entry.require("unit", "scale")
    doubts = []
    if entry.rpm == 0 or entry.rpm_range:
        doubts.append("its speed is not used, since it is not one figure above 0")
    if isinstance(bearing := bearings.get(entry.bearing), BearingfastError):
        doubts.append(f"there is no physical evidence: {bearing}")
        bearing = None
    recording = entry.read()
    result = predict_recording(model(), recording, rpm=entry.rpm or None, bearing=bearing)
    return Answered(recording, replace(result, warnings=[*result.warnings, *doubts]))
