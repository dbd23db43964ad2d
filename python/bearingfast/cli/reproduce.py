"""`bearingfast reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

from bearingfast._files import claim_folder
from bearingfast.cli.common import Overwrite, note, print_table, progress_bar, show


def reproduce(
    paper: Annotated[str, typer.Argument(help="t-gcfn or dck-cam-tcn.")],
    out: Annotated[
        Path | None, typer.Option(help="Folder for the results. [default: reproduce-PAPER]")
    ] = None,
    data: Annotated[
        Path | None,
        typer.Option(
            envvar="BEARINGFAST_DATA",
            help="A folder of the data sets, in place of downloads. Those it lacks are skipped.",
        ),
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(help="Run this experiment alone; may be repeated.")
    ] = None,
    grid: Annotated[
        bool, typer.Option("--grid", help="Run every training share, not only the smallest.")
    ] = False,
    seeds: Annotated[int, typer.Option(help="Repeats of each fit.")] = 5,
    overwrite: Overwrite = False,
) -> None:
    """Rerun a paper's experiments. Run it again to resume, or to add shares or seeds."""
    from bearingfast.evaluation.papers.experiments import get_paper

    chosen = get_paper(paper)
    experiments = chosen.choose(only or ())
    out = out or Path(f"reproduce-{chosen.name}")

    # Only now, so that a mistyped name is answered before torch has loaded.
    from bearingfast.evaluation.papers.protocols import CAVEATS
    from bearingfast.evaluation.papers.runner import run_paper
    from bearingfast.evaluation.papers.tables import tables
    from bearingfast.report.reproduction import write_reproduction

    with claim_folder(out, inputs=[data]), progress_bar("Training") as progress:
        results = run_paper(
            chosen,
            out,
            data=data,
            only=only or (),
            grid=grid,
            n_seeds=seeds,
            overwrite=overwrite,
            note=note,
            progress=progress,
        )
        page = write_reproduction(chosen, results, out)

    for experiment in experiments:
        show(f"{experiment.title} ({experiment.name})\n{experiment.note}")
        for table in tables(experiment, results):
            print_table([table.header, *table.rows])
            show(f"{table.caption}\n")
    show(CAVEATS[chosen.name])
    note(f"Wrote {page}, with results.json and figures beside it.")
