from pathlib import Path
from typing import Annotated

import typer

from bearingfast.cli.common import (
    BAD_INPUT,
    Channel,
    Data,
    Decimal,
    FrameLength,
    ModelRate,
    Overwrite,
    RecipeName,
    SampleRate,
    Scale,
    Scheduler,
    Unit,
    complain,
    note,
    progress_bar,
    show,
)
from bearingfast.cli.train import Label, Rpm


def preprocess(
    data: Data,
    out: Annotated[Path, typer.Option(help="The folder to write, or to finish.")],
    recipe: RecipeName = "robust",
    label: Label = None,
    rpm: Rpm = None,
    sample_rate: SampleRate = None,
    channel: Channel = None,
    decimal: Decimal = None,
    unit: Unit = None,
    scale: Scale = None,
    model_rate: ModelRate = None,
    frame_length: FrameLength = None,
    hop_length: Annotated[
        int | None, typer.Option(help="Samples between windows; by default a quarter window.")
    ] = None,
    n_modes: Annotated[int, typer.Option(help="VMD modes per window.")] = 4,
    graph: Annotated[
        bool, typer.Option("--graph", help="Also store the KNN graph over all spectra.")
    ] = False,
    n_neighbors: Annotated[
        int | None, typer.Option(help="Neighbours in that graph; by default 10.")
    ] = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Store windows, VMD modes and spectra as .npy shards. Run it again to resume."""
    from bearingfast.datasets.labels import labelled
    from bearingfast.features.preprocess import preprocess as run
    from bearingfast.io import read_manifest

    listed = read_manifest(
        data, sample_rate=sample_rate, channel=channel, decimal=decimal, unit=unit, scale=scale
    )
    entries = labelled(listed, label, rpm)
    with progress_bar("Preprocessing") as progress:
        result = run(
            entries,
            out,
            recipe=recipe,
            model_rate=model_rate,
            frame_length=frame_length,
            hop_length=hop_length,
            n_modes=n_modes,
            n_neighbors=10 if graph and n_neighbors is None else n_neighbors,
            scheduler=scheduler,
            overwrite=overwrite,
            progress=progress,
        )
    store, framing = result.store, result.store.settings.framing
    if framing.resampled:
        slowest = min(store.recordings, key=lambda recording: recording.source_rate)
        note(
            f"Recordings at other rates were resampled to {framing.sample_rate:g} Hz. "
            f"The lowest rate present is {slowest.source_rate:g} Hz, as in {slowest.name}."
        )
    firsts = {recording.key: recording for recording in reversed(store.recordings)}
    for own in store.recordings:
        if (first := firsts[own.key]) is not own:
            note(f"{own.name} ({own.label}) is the same recording as {first.name} ({first.label}).")
    if n_kept := len(firsts) - result.n_processed:
        note(f"{n_kept} of {len(store.recordings)} recordings needed no work.")
    show(
        f"{out}: {len(store):,} windows of {framing.frame_length} samples at "
        f"{framing.sample_rate:g} Hz, from {len(store.recordings)} of {len(entries)} recordings"
    )
    for error in result.errors:
        complain(error)
    if result.errors:
        raise typer.Exit(BAD_INPUT)
