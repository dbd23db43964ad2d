import json
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import typer

from bearingfast._files import claim
from bearingfast.cli.common import (
    Catalogue,
    Channel,
    Data,
    Decimal,
    FrameLength,
    Json,
    ModelRate,
    Overwrite,
    RecipeName,
    Report,
    SampleRate,
    Scale,
    Unit,
    files_of,
    note,
    print_table,
    progress_bar,
    show,
)
from bearingfast.cli.train import Device, Label, Rpm, read_corpus
from bearingfast.errors import BearingfastError


def evaluate(
    data: Data,
    split: Annotated[str, typer.Option(help="time, recording, condition or bearing.")] = "time",
    model: Annotated[
        list[str] | None,
        typer.Option(help="Models between commas, your own as module:Class. By default tgcfn."),
    ] = None,
    recipe: RecipeName = "robust",
    windows: Annotated[str, typer.Option(help="Training windows per class.")] = "5,all",
    snr: Annotated[str, typer.Option(help="Levels of added noise, in dB.")] = "8,2,-4",
    noise: Annotated[str, typer.Option(help="Any of white, pink, impulsive.")] = "white",
    seeds: Annotated[int, typer.Option(help="How many times to repeat each fit.")] = 3,
    label: Label = None,
    rpm: Rpm = None,
    bearing: Annotated[
        str | None, typer.Option(help="The bearing of the recordings that state none.")
    ] = None,
    catalogue: Catalogue = None,
    sample_rate: SampleRate = None,
    channel: Channel = None,
    decimal: Decimal = None,
    unit: Unit = None,
    scale: Scale = None,
    model_rate: ModelRate = None,
    frame_length: FrameLength = None,
    device: Device = None,
    as_json: Json = False,
    splits: Annotated[
        Path | None, typer.Option(help="Also write each fold's recordings, as CSV.")
    ] = None,
    report: Report = None,
    overwrite: Overwrite = False,
) -> None:
    """Compare models on your recordings: held out, in noise, and with few windows."""
    with claim(report, splits, inputs=chain([catalogue], files_of(data)), overwrite=overwrite):
        from bearingfast.evaluation import protocols
        from bearingfast.evaluation.recordings import write_splits
        from bearingfast.physics.catalogue import read_catalogue

        protocol = protocols.Protocol(
            ",".join(model or ["tgcfn"]),
            recipe,
            split,
            windows=_items("--windows", windows, lambda n: None if n == "all" else int(n)),
            snr_db=_items("--snr", snr, float),
            noise=_items("--noise", noise, str),
            seeds=seeds,
        )
        known = read_catalogue(catalogue) if catalogue else None
        corpus = read_corpus(
            data,
            recipe,
            label=label,
            rpm=rpm,
            model_rate=model_rate,
            frame_length=frame_length,
            sample_rate=sample_rate,
            channel=channel,
            decimal=decimal,
            unit=unit,
            scale=scale,
        )
        with progress_bar("Evaluating") as progress:
            result = protocols.evaluate(
                corpus, protocol, bearing=bearing, catalogue=known, device=device, progress=progress
            )
        for text in result.notes[len(corpus.notes) :]:
            note(f"note: {text}")
        if as_json:
            show(json.dumps(result.to_dict(), indent=2))
        else:
            show(f"Balanced accuracy in %, split by {split}; mean and spread over {seeds} seed(s):")
            print_table(result.table())
            if result.per_recording:
                show("\nWhole recordings as `predict` answers them, physics included; in %:")
                print_table(result.recordings_table())
            show(result.caveat)
        if splits:
            write_splits(splits, corpus, result.folds)
            note(f"Wrote {splits}")
        if report:
            from bearingfast.report.learning import evaluation_page

            evaluation_page(result, title=f"Evaluation on {data.resolve().name}").save(report)
            note(f"Wrote {report}")


def _items(option: str, text: str, parse: Callable[[str], Any]) -> list[Any]:
    try:
        return [parse(item.strip().lower()) for item in text.split(",") if item.strip()]
    except ValueError:
        raise BearingfastError(f"{option} takes numbers between commas, not {text!r}") from None
