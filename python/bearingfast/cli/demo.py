from pathlib import Path
from typing import Annotated

import typer

from bearingfast._files import claim_folder
from bearingfast.cli.common import note, print_table, progress_bar, show


def demo(
    out: Annotated[
        Path, typer.Option(help="The folder for its files. Earlier results there are kept.")
    ] = Path("bearingfast-demo"),
) -> None:
    """Follow a simulated plant, then train, predict and diagnose, and write report pages."""
    from bearingfast.report import demo as steps

    folder = steps.free_folder(out)
    with claim_folder(folder):
        show(steps.NOTICE)
        show("\nHalf a year of weekly recordings in a plant, with no labels:")
        for trend in steps.run_plant(folder):
            show(trend.lines()[0] if trend.tone == "good" else trend)
        with progress_bar("Training") as progress:
            result = steps.run_demo(folder, progress=progress)
        show(f"\n{result.training.summary}")
        if result.training.holdout:
            print_table(result.training.holdout.table())
        show("\nNew recordings, at another speed:")
        print_table(steps.answers(result))
    note(f"\nWrote the recordings and the model to {folder}.")
    note(f"Open {folder / steps.TRENDS} and {folder / steps.REPORT}")
