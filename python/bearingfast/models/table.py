"""Every network by name. A new one needs a module and a row here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from torch import nn

from bearingfast.models.blocks import Sizes
from bearingfast.models.dck_cam_tcn import DCKCAMTCN
from bearingfast.models.rivals import GCNLSTM, LightCNN, RecurrentCNN, Transformer
from bearingfast.models.tgcfn import TGCFN


@dataclass(frozen=True)
class Architecture:
    """How to build a network, which features it reads, and whose "paper" recipe trains it.

    Attributes:
        build: From `Sizes` to a module that maps `Inputs` to logits, (batch, n_classes).
        series: What `Inputs.series` holds: the normalised window, or its VMD modes.
        graph: What the nodes of `Inputs.nodes` hold: normalised windows, or their spectra.
        paper: The paper whose settings `recipe="paper"` means.

    Examples:
        >>> ARCHITECTURES["tgcfn"].reads
        ['modes', 'spectra']
    """

    build: Callable[[Sizes], nn.Module]
    series: Literal["signal", "modes"] | None = None
    graph: Literal["signal", "spectra"] | None = None
    paper: Literal["t-gcfn", "dck-cam-tcn"] = "t-gcfn"

    @property
    def reads(self) -> list[str]:
        """The names of its features in the pipeline."""
        return sorted({name for name in (self.series, self.graph) if name})


def _dck_cam_tcn(**left_out: Any) -> Architecture:
    return Architecture(partial(DCKCAMTCN, **left_out), series="signal", paper="dck-cam-tcn")


_UNWEIGHTED = partial(TGCFN, attention=False)

ARCHITECTURES = {
    "tgcfn": Architecture(TGCFN, series="modes", graph="spectra"),
    "tgcfn-concat": Architecture(_UNWEIGHTED, series="modes", graph="spectra"),
    "tcn-raw": Architecture(partial(_UNWEIGHTED, multi_scale=False), series="signal"),
    "tcn-vmd": Architecture(_UNWEIGHTED, series="modes"),
    "gcn-time": Architecture(_UNWEIGHTED, graph="signal"),
    "gcn-fft": Architecture(_UNWEIGHTED, graph="spectra"),
    "light-cnn": Architecture(LightCNN, series="signal"),
    "transformer": Architecture(Transformer, series="signal"),
    "cnn-gru": Architecture(partial(RecurrentCNN, cell=nn.GRU), series="signal"),
    "cnn-lstm": Architecture(partial(RecurrentCNN, cell=nn.LSTM), series="signal"),
    "gcn-lstm": Architecture(GCNLSTM, graph="spectra"),
    "dck-cam-tcn": _dck_cam_tcn(),
    "cnn": _dck_cam_tcn(dual=False, attention=False, temporal=False),
    "tcn": _dck_cam_tcn(dual=False, attention=False),
    "dck-tcn": _dck_cam_tcn(attention=False),
    "cam-tcn": _dck_cam_tcn(dual=False),
    "cam-cnn": _dck_cam_tcn(dual=False, temporal=False),
}
"""The networks, by the names that `FaultClassifier` takes. A script may add rows of its own."""
