import json
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from bearingfast.cli.common import Catalogue, MachineClass, Scale, Unit, note, show
from bearingfast.cli.models import Network, open_model
from bearingfast.errors import BearingfastError

_READ_BYTES = 2**20


def monitor(
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="[MODEL] -",
            help="A file that `train` wrote, and - for little-endian float32 on standard input.",
        ),
    ],
    sample_rate: Annotated[float | None, typer.Option(help="The stream's rate in Hz.")] = None,
    n_channels: Annotated[
        int, typer.Option("--channels", help="How many channels are interleaved.")
    ] = 1,
    rpm: Annotated[float | None, typer.Option(help="Shaft speed.")] = None,
    hop_length: Annotated[
        int | None, typer.Option(help="Samples between a model's decisions; by default one window.")
    ] = None,
    healthy: Annotated[
        list[str] | None, typer.Option(help="A label that raises no alarm. May be repeated.")
    ] = None,
    n_agree: Annotated[
        int | None,
        typer.Option("--agree", help="Decisions in a row that raise a known fault's alarm: 3."),
    ] = None,
    baseline: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="With no model: compare with the first seconds."),
    ] = None,
    bearing: Annotated[
        str | None, typer.Option(help="With --baseline and --rpm; as for `diagnose`.")
    ] = None,
    catalogue: Catalogue = None,
    machine_class: MachineClass = None,
    unit: Unit = None,
    scale: Scale = None,
    network: Network = None,
) -> None:
    """Watch a live stream, and write one JSON line per decision."""
    if words[-1] != "-" or len(words) > 2:
        raise BearingfastError(
            f"{words[-1]}: `monitor` reads standard input; pass -, or use `predict` or `trend`"
        )
    if sample_rate is None:
        raise BearingfastError(
            "a stream does not state its rate, and at a wrong one a fault can pass for health; "
            "give --sample-rate"
        )
    import numpy as np

    from bearingfast.deploy.monitor import Monitor
    from bearingfast.dsp.checks import number
    from bearingfast.io.units import parse_unit
    from bearingfast.physics import Bearing
    from bearingfast.physics.catalogue import read_catalogue

    factor = 1.0 if scale is None else number(scale, name="`scale`")
    unit = None if unit is None else parse_unit(unit).name
    own = read_catalogue(catalogue) if catalogue else None
    model = open_model(Path(words[0]), network) if len(words) == 2 else None
    watcher = Monitor(
        model,
        sample_rate=sample_rate,
        n_channels=n_channels,
        rpm=rpm,
        hop_length=hop_length,
        healthy=healthy,
        n_agree=n_agree,
        baseline=baseline,
        unit=None if model else unit,  # a model's answers do not depend on it
        bearing=None if bearing is None else Bearing.parse(bearing, own),
        machine_class=machine_class,
    )
    if watcher.healthy:
        note(f"No alarm for: {', '.join(sorted(map(str, watcher.healthy)))}")
    elif model:
        note("warning: no label means healthy, so each raises the alarm; name one with --healthy")
    pending, ended = b"", False
    while not ended:
        arrived = os.read(sys.stdin.fileno(), _READ_BYTES)
        pending, ended = pending + arrived, not arrived
        samples = np.frombuffer(pending, "<f4", len(pending) // (4 * n_channels) * n_channels)
        pending = pending[samples.nbytes :]
        with np.errstate(invalid="ignore", over="ignore"):  # the decisions report such samples
            decisions = watcher.feed(factor * samples.reshape(-1, n_channels).T, last=ended)
        if decisions:
            show("\n".join(json.dumps(vars(decision)) for decision in decisions))
    if pending:
        note(f"warning: the stream ended inside a sample; {len(pending)} bytes were left over")
