from pathlib import Path
from typing import Annotated

import typer

from bearingfast._files import claim
from bearingfast.cli.common import ModelFile, Overwrite, note
from bearingfast.cli.models import open_model


def export(
    model: ModelFile,
    out: Annotated[Path, typer.Option(help="The ONNX file to write.")],
    overwrite: Overwrite = False,
) -> None:
    """Write a model as one ONNX file, for other runtimes."""
    from bearingfast.deploy.export import export_onnx

    with claim(out, inputs=[model], overwrite=overwrite):
        export_onnx(open_model(model), out)
    note(f"Wrote {out}")
