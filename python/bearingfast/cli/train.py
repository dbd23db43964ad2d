from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bearingfast._files import claim
from bearingfast.cli.common import (
    Channel,
    Data,
    Decimal,
    FrameLength,
    ModelName,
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
from bearingfast.cli.models import needs_network

if TYPE_CHECKING:
    from bearingfast.features.corpus import Corpus

Label = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="The manifest's column to learn.")
]
Rpm = Annotated[float | None, typer.Option(help="Shaft speed of the recordings that state none.")]
Device = Annotated[
    str | None, typer.Option(help="cpu, cuda, cuda:1, ...; by default a GPU that works.")
]


def train(
    data: Data,
    out: Annotated[Path, typer.Option(help="The model file to write.")],
    model: ModelName = "tgcfn",
    recipe: RecipeName = "robust",
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same model.")] = 0,
    label: Label = None,
    rpm: Rpm = None,
    sample_rate: SampleRate = None,
    channel: Channel = None,
    decimal: Decimal = None,
    unit: Unit = None,
    scale: Scale = None,
    model_rate: ModelRate = None,
    frame_length: FrameLength = None,
    device: Device = None,
    report: Report = None,
    overwrite: Overwrite = False,
) -> None:
    """Learn from labelled recordings or a preprocessed folder, test, and save the model."""
    with claim(out, report, inputs=files_of(data), overwrite=overwrite):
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
        from bearingfast.deploy.model_file import read_header
        from bearingfast.evaluation import holdout

        with progress_bar("Training") as progress:
            result = holdout.train(
                corpus, model=model, recipe=recipe, seed=seed, device=device, progress=progress
            )
        result.classifier.save(out)
        show(result.summary)
        if result.holdout:
            print_table(result.holdout.table())
            show(result.holdout.caveat)
        note(f"Wrote {out}, trained on all the data")
        if ":" in model and read_header(out)["needs_torch"]:
            note(f"note: {needs_network(model)}")
        if report:
            from bearingfast.report.learning import training_page

            training_page(result, title=f"Training on {data.resolve().name}").save(report)
            note(f"Wrote {report}")


def read_corpus(data: Path, recipe: str, **options: Any) -> "Corpus":
    """`load_corpus` with a progress bar, and its notes shown."""
    from bearingfast.features.corpus import load_corpus
    from bearingfast.features.pipeline import PIPELINES

    modes_for = PIPELINES["paper"] if recipe == "paper" else None
    with progress_bar("Reading") as progress:
        corpus = load_corpus(data, modes_for=modes_for, progress=progress, **options)
    for text in corpus.notes:
        note(f"note: {text}")
    return corpus
