"""Every experiment of both papers, as data, with the figures that the papers state."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from bearingfast.errors import BearingfastError
from bearingfast.evaluation.papers.protocols import Sampling
from bearingfast.evaluation.papers.spec import Cell, Experiment, Paper, Setting, Target


def _by_share(
    models: Iterable[str], base: Setting, shares: Iterable[int], *, on: str | None = None
) -> list[Cell]:
    return [
        Cell(model, f"{share}%", replace(base, model=model, share=share), Target(on))
        for share in shares
        for model in models
    ]


def _column(column: str, rows: Iterable[str], *figures: float) -> dict[tuple[str, str], float]:
    return {(row, column): figure for row, figure in zip(rows, figures, strict=True)}


_SHARES = (10, 30, 50, 70, 90, 100)
_ABLATIONS = ("tgcfn", "tgcfn-concat", "tcn-raw", "tcn-vmd", "gcn-time", "gcn-fft")
_RIVALS = ("tgcfn", "light-cnn", "transformer", "cnn-gru", "cnn-lstm", "gcn-lstm")
_FULL = Setting("tgcfn", "cwru", "0hp", 100)
_TENTH = Setting("tgcfn", "cwru", "1hp", 10)
_CAUSES = {
    "tgcfn": _TENTH,
    "9 neighbours": replace(_TENTH, change=("n_neighbors", 9)),
    "last block only": replace(_TENTH, change=("fuse_blocks", False)),
    "tcn-vmd": replace(_TENTH, model="tcn-vmd"),
    "gcn-fft": replace(_TENTH, model="gcn-fft"),
}
_AT_2_DB = _column("2 dB", ("tgcfn", "gcn-lstm"), 86.48, 80.32)
_JNU = {"600rpm": 99.58, "800rpm": 99.56, "1000rpm": 99.62}

_T_GCFN = [
    Experiment(
        "full",
        "Full data",
        "CWRU at 0 hp, 280 training windows a class (section 4.3).",
        _by_share(["tgcfn"], _FULL, [100]),
        {("tgcfn", "100%"): 99.91},
        extras=("curves", "confusion"),
    ),
    Experiment(
        "ablations",
        "Ablations by training share",
        "CWRU at 0 hp; 10% is 28 windows a class (Figure 13, Table 3).",
        _by_share(_ABLATIONS, _FULL, _SHARES),
        _column("10%", _ABLATIONS, 93.21, 84.18, 70.1, 75.61, 60.25, 70.25)
        | {("tgcfn", "100%"): 99.91},
        extras=("cost",),
        stated_extras={
            "tgcfn": (411e3, 0.12e9, 120),
            "tgcfn-concat": (312e3, 0.10e9, 102),
            "tcn-raw": (121e3, 0.06e9, 53),
            "tcn-vmd": (186e3, 0.07e9, 64),
            "gcn-time": (214e3, 0.07e9, 78),
            "gcn-fft": (231e3, 0.08e9, 84),
        },
    ),
    Experiment(
        "cross-load",
        "From 1 hp to 2 hp, by training share",
        "Trained at 1 hp and tested on all 4,000 windows at 2 hp (Figure 14). At 10% the paper "
        "puts T-GCFN well above 90, and the three recurrent networks near 90.",
        _by_share(_RIVALS, _TENTH, _SHARES, on="2hp"),
        _column("10%", ("light-cnn", "transformer"), 85.24, 86.31),
    ),
    Experiment(
        "cross-load-causes",
        "What the change of load upsets",
        "The 10% run from 1 hp to 2 hp, with one thing changed or one branch alone. The paper has "
        "no such experiment.",
        [
            Cell(row, column, setting, target)
            for column, target in (("1 hp", Target()), ("2 hp", Target("2hp")))
            for row, setting in _CAUSES.items()
        ],
        {},
        row_title="Variant",
    ),
    Experiment(
        "noise",
        "Noise in the test windows",
        "CWRU at 1 hp, trained on 28 clean windows a class (Figure 15). The paper does not say "
        "whether its training windows were noisy too, so both readings are run.",
        [
            Cell(model, f"{snr} dB", replace(_TENTH, model=model), Target(snr_db=snr))
            for snr in (2, 4, 6, 8, 10)
            for model in _RIVALS
        ],
        _AT_2_DB,
    ),
    Experiment(
        "noisy-training",
        "Noise in training and test windows",
        "The other reading of Figure 15, at the one level for which the paper gives figures.",
        [
            Cell(model, "2 dB", replace(_TENTH, model=model, snr_db=2), Target(snr_db=2))
            for model in _RIVALS
        ],
        _AT_2_DB,
    ),
    Experiment(
        "jnu",
        "JNU at three speeds",
        "Four classes, 560 training windows of each (Table 5).",
        [Cell("tgcfn", speed, Setting("tgcfn", "jnu", speed, 100)) for speed in _JNU],
        {("tgcfn", speed): figure for speed, figure in _JNU.items()},
    ),
]

_DCK_ABLATIONS = ("dck-cam-tcn", "cnn", "tcn", "dck-tcn", "cam-tcn", "cam-cnn")
_BASE = Setting("dck-cam-tcn", "cwru", "1hp", 40)


def _sweep(field: str, source: str, values: Mapping[Any, tuple[float | None, ...]]) -> Experiment:
    """Vary one field. `values` starts with the recipe's own, and gives accuracy, loss, epochs."""
    title = field.replace("_", " ").capitalize()
    return Experiment(
        field.replace("_", "-"),
        title,
        f"CWRU at 1 hp, split 4:6 ({source}).",
        [
            Cell(str(value), "40%", replace(_BASE, change=(field, value) if i else None))
            for i, value in enumerate(values)
        ],
        {
            (str(value), "40%"): stated[0]
            for value, stated in values.items()
            if stated and stated[0]
        },
        extras=("convergence", "row curves") if field == "activation" else ("convergence",),
        stated_extras={str(value): stated[1:] for value, stated in values.items() if stated},
        row_title=title,
    )


_CHOSEN = (100, 0.52, 25)
_DCK_CAM_TCN = [
    Experiment(
        "main",
        "The main run",
        "CWRU at 1 hp, 40 training and 60 test windows a class (Figures 8 to 11).",
        _by_share(["dck-cam-tcn"], _BASE, [40]),
        {("dck-cam-tcn", "40%"): 100},
        extras=("curves", "confusion", "stages"),
    ),
    Experiment(
        "ablations",
        "Ablations by training share",
        "CWRU at 1 hp; 10% is 10 windows a class, and the rest are test windows (Figure 7).",
        _by_share(_DCK_ABLATIONS, _BASE, (10, 20, 30, 40, 50)),
        _column("10%", ("dck-cam-tcn", "cam-tcn", "cam-cnn"), 82.67, 80.36, 72.34)
        | _column("20%", ("dck-cam-tcn", "cam-tcn", "cam-cnn"), 97, 87.67, 85.46)
        | _column("40%", ("dck-cam-tcn",), 100)
        | _column("50%", ("cnn", "tcn"), 90.17, 91.23),
    ),
    _sweep(
        "activation",
        "Figures 5 and 6",
        {"selu": _CHOSEN, "relu": (), "leaky-relu": (None, 0.61, None), "elu": (), "softplus": ()},
    ),
    _sweep(
        "optimizer",
        "Table 3; each at a learning rate of 0.001",
        {"adam": _CHOSEN, "adagrad": (94.86, 0.75, 33), "adadelta": (92.54, 1.10, 30)},
    ),
    _sweep(
        "learning_rate",
        "Table 4",
        {
            0.001: _CHOSEN,
            0.0001: (97.50, 1.05, 54),
            0.0005: (98.83, 0.61, 53),
            0.005: (97.83, 0.62, 48),
            0.01: (98.50, 0.63, 53),
        },
    ),
    Experiment(
        "second-rig",
        "The second rig",
        "The paper's own recordings are not public. The public SpectraQuest set stands in, with "
        "seven classes at each speed, split 4:6, so the paper's figures (section 4.3) are not "
        "comparable.",
        [
            Cell(model, speed, Setting(model, "spectraquest", speed, 40))
            for speed in ("600rpm", "900rpm", "1200rpm")
            for model in _DCK_ABLATIONS
        ],
        _column(
            "1200rpm", ("dck-cam-tcn", "cnn", "cam-tcn", "cam-cnn"), 99.98, 88.14, 96.78, 98.83
        ),
        extras=("curves", "confusion", "stages"),
        comparable=False,
    ),
]

PAPERS = {
    "t-gcfn": Paper(
        "t-gcfn",
        "Rolling Bearing Fault Diagnosis via Temporal-Graph Convolutional Fusion",
        {"cwru": Sampling(400, 256, 15, 15), "jnu": Sampling(800, 256, 15, 15)},
        _T_GCFN,
    ),
    "dck-cam-tcn": Paper(
        "dck-cam-tcn",
        "Small sample fault diagnosis method based on dual convolutional kernel feature fusion "
        "and channel attention weighted temporal convolutional network",
        {"cwru": Sampling(100, 1024), "spectraquest": Sampling(100, 1024)},
        _DCK_CAM_TCN,
    ),
}


def get_paper(name: str) -> Paper:
    if name.lower() not in PAPERS:
        raise BearingfastError(f"unknown paper {name!r}; choose from {', '.join(PAPERS)}")
    return PAPERS[name.lower()]
