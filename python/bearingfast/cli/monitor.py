import json
import os
import sys
from dataclasses import asdict
from typing import Annotated

import typer

from bearingfast.cli.common import ModelFile, note
from bearingfast.cli.models import open_model
from bearingfast.errors import BearingfastError

_READ_BYTES = 2**20


def monitor(
    model: ModelFile,
    source: Annotated[
        str, typer.Argument(metavar="-", help="Little-endian float32 on standard input.")
    ],
    sample_rate: Annotated[
        float | None, typer.Option(help="The stream's rate in Hz, if it is not the model's.")
    ] = None,
    channels: Annotated[int, typer.Option(help="How many channels are interleaved.")] = 1,
    hop_length: Annotated[
        int | None, typer.Option(help="Samples between decisions; by default one window.")
    ] = None,
    healthy: Annotated[
        list[str] | None, typer.Option(help="A label that raises no alarm. May be repeated.")
    ] = None,
    agree: Annotated[int, typer.Option(help="Decisions in a row that change an alarm.")] = 3,
) -> None:
    """Classify a live stream, and write one JSON line per decision."""
    if source != "-":
        raise BearingfastError(
            f"{source}: `monitor` reads standard input; pass -, or use `predict`"
        )
    import numpy as np

    from bearingfast.deploy.monitor import Monitor

    clf = open_model(model)
    watcher = Monitor(
        clf,
        sample_rate=sample_rate,
        n_channels=channels,
        hop_length=hop_length,
        healthy=healthy,
        n_agree=agree,
    )
    if sample_rate is None:
        note(f"Expecting the model's {clf.sample_rate_:g} Hz; otherwise pass --sample-rate")
    if watcher.healthy:
        note(f"No alarm for: {', '.join(sorted(map(str, watcher.healthy)))}")
    else:
        note("warning: no label means healthy, so each raises the alarm; name one with --healthy")
    pending, ended = b"", False
    try:
        while not ended:
            arrived = os.read(sys.stdin.fileno(), _READ_BYTES)
            pending, ended = pending + arrived, not arrived
            samples = np.frombuffer(pending, "<f4", len(pending) // (4 * channels) * channels)
            pending = pending[samples.nbytes :]
            for decision in watcher.feed(samples.reshape(-1, channels).T, last=ended):
                sys.stdout.write(json.dumps(asdict(decision)) + "\n")
            sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes once more on exit, which would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if ended and pending:
        note(f"warning: the stream ended inside a sample; {len(pending)} bytes were left over")
