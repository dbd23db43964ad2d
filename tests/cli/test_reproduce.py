import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.io import savemat

from bearingfast.datasets import downloads
from bearingfast.evaluation.papers import measure
from bearingfast.evaluation.papers.experiments import PAPERS
from bearingfast.evaluation.papers.protocols import Sampling
from bearingfast.training.recipes import get_recipe


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Noise in files of each publisher's names and format."""
    folder = tmp_path_factory.mktemp("sets")
    rng = np.random.default_rng(0)
    for row in downloads._listing():
        signal = rng.standard_normal((1400, 1))
        if row["dataset"] == "jnu":
            np.savetxt(folder / row["file"], signal, "%.5f")
        else:
            savemat(folder / row["file"], {row["channel"]: signal})
    return folder


@pytest.mark.parametrize(
    ("name", "figures", "texts"),
    [
        (
            "t-gcfn",
            ["full-confusion", "full-loss-by-epoch", "noise-accuracy"],
            ["93.21", "99.58", "MFLOPs", "share samples with training windows"],
        ),
        (
            "dck-cam-tcn",
            ["main-t-sne", "activation-loss-by-epoch", "second-rig-accuracy-by-epoch"],
            ["82.67", "Epochs to converge", "Paper (not comparable)", "48 kHz"],
        ),
    ],
)
def test_every_experiment_runs_and_is_reported(
    cli, folder, tmp_path, monkeypatch, name, figures, texts
):
    # The real experiments, on fewer windows and for one epoch.
    few = dict.fromkeys(PAPERS[name].protocols, Sampling(14, 16, 15, 15))
    monkeypatch.setitem(PAPERS, name, replace(PAPERS[name], protocols=few))
    monkeypatch.setattr(measure, "get_recipe", lambda *key: replace(get_recipe(*key), epochs=1))
    outcome = cli("reproduce", name, "--data", folder, "--out", tmp_path, "--seeds", 1)
    assert outcome.status == 0, outcome.err
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    for shown in (outcome.out, page):
        assert all(text in shown for text in texts)
        assert "Not measured" not in shown
    for figure in figures:
        assert (tmp_path / "figures" / f"{figure}.png").read_bytes().startswith(b"\x89PNG")
    fitted = [fit["setting"] for fit in json.loads((tmp_path / "results.json").read_text())["fits"]]
    wanted = {cell.setting.name for each in PAPERS[name].experiments for cell in each.smallest()}
    assert sorted(fitted) == sorted(wanted)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["tgcfn"], "choose from t-gcfn, dck-cam-tcn"),
        (["t-gcfn", "--only", "nose"], "choose from full, ablations"),
        (["t-gcfn", "--seeds", 0], "at least 1"),
        (["t-gcfn"], "has 1,400 samples"),
    ],
)
def test_bad_input_ends_in_one_line(cli, folder, tmp_path, args, message):
    outcome = cli("reproduce", *args, "--data", folder, "--out", tmp_path / "out")
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert message in outcome.err
    assert not (tmp_path / "out").exists()
