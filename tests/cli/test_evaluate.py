import csv
import json
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from bearingfast.deploy.predictor import TrainedModel
from bearingfast.models.table import ARCHITECTURES
from bearingfast.training import recipes
from bearingfast.training.classifier import FaultClassifier

NETWORKS = """
from torch import nn

class Deaf(nn.Module):
    def __init__(self, sizes):
        super().__init__()
        self.head = nn.Linear(1, sizes.n_classes)

    def forward(self, inputs):
        return self.head(0 * inputs.series[:, 0, :1])

class Counting(Deaf):
    def forward(self, inputs):
        return self.head(inputs.series.view(len(inputs.series), -1)[:, :1])

class Broken(Deaf):
    def forward(self, inputs):
        return self.head(inputs.series)

class Greedy(Deaf):
    series = "everything"

class Wide(Deaf):
    def __init__(self, sizes):
        super().__init__(sizes)
        self.head = nn.Linear(1, 10)
"""
QUICK = ("--windows", "all", "--snr", "", "--seeds", 1)


@pytest.fixture(autouse=True)
def _work_folder(write_wav, signal_of, tmp_path, monkeypatch):
    """Two faults on two machines each and one sound bearing, all at two speeds."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(recipes, "_ROBUST", replace(recipes._ROBUST, steps=4))
    Path("my_networks.py").write_text(NETWORKS)
    rows = ["path,label,fault,bearing_id,condition,rpm,bearing"]
    for number, state in enumerate(["normal", "inner", "inner", "outer", "outer"]):
        for rpm in (1750, 1800):
            name = f"={number}-{rpm}.wav"
            write_wav(name, signal_of(state, rpm=rpm, seed=rpm + number, machine=number))
            rows.append(f"{name},{state}{number},{state},b{number},{rpm},{rpm},6205")
    Path("list.csv").write_text("\n".join(rows))
    yield
    sys.modules.pop("my_networks", None)


def evaluated(cli, *options, data="list.csv"):
    done = cli("evaluate", data, *options, "--json")
    assert done.status == 0, done.err
    return json.loads(done.out)


def test_by_condition_it_scores_every_size_test_and_seed(cli):
    options = ["--model", "nearest", "--split", "condition", "--snr", "10,-30", "--seeds", 2]
    result = evaluated(cli, *options)
    scores = {(score["windows"], score["test"]): score for score in result["scores"]}
    assert len(scores) == 2 * 4
    assert len(scores[5, "held out"]["per_seed"]) == result["n_folds"] == 2
    assert scores[None, "other conditions"]["accuracy"] > 0.9
    assert scores[None, "-30 dB"]["accuracy"] < 0.8


def test_a_network_that_ignores_its_input_scores_chance_beside_the_others(cli):
    lines = cli("evaluate", "list.csv", "--model", "my_networks:Deaf,gcn-fft", *QUICK).out
    rows = dict(line.split(maxsplit=1)[1].rsplit(maxsplit=1) for line in lines.splitlines()[2:-1])
    assert list(rows) == [
        *("my_networks:Deaf", "my_networks:Deaf + experts", "gcn-fft", "gcn-fft + experts"),
        *("nearest", "chance"),
    ]
    assert rows["my_networks:Deaf"] == rows["chance"] == "20.0"
    assert float(rows["my_networks:Deaf + experts"]) > 90
    assert "my_networks:Deaf" not in ARCHITECTURES


def test_a_model_trained_on_ones_own_network_predicts_without_its_module(cli):
    assert cli("train", "list.csv", "--model", "my_networks:Deaf", "--out", "m").status == 0
    Path("my_networks.py").unlink()
    del sys.modules["my_networks"]
    assert json.loads(cli("predict", "m", "=3-1800.wav", "--json").out)[0]["label"] == "outer3"


@pytest.mark.parametrize("data", ["list.csv", "stored"])
def test_on_new_bearings_whole_recordings_are_named_by_physics(cli, data):
    if data == "stored":
        cli("preprocess", "list.csv", "--out", data)
    options = ["--model", "nearest", "--split", "bearing", "--label", "fault", *QUICK]
    result = evaluated(cli, *options, data=data)
    [whole] = result["per_recording"]
    assert (result["classes"], result["chance"]) == (["inner", "normal", "outer"], 1 / 3)
    assert whole["confusion"] == [[4, 0, 0], [0, 2, 0], [0, 0, 4]]
    assert whole["by_physics"] == pytest.approx(1 - whole["familiar"])
    assert whole["by_physics"] > 0
    assert "by recording, for want of a second bearing: normal" in result["caveat"]


def test_an_unknown_bearing_costs_only_the_physical_evidence(cli):
    Path("list.csv").write_text(Path("list.csv").read_text().replace("6205", "6309"))
    result = evaluated(cli, "--model", "nearest", "--split", "recording", *QUICK)
    assert result["per_recording"][0]["by_physics"] == 0
    assert "no physical evidence for the bearing 6309" in result["notes"][0]


@pytest.mark.parametrize("command", [("train", "--out", "m"), ("evaluate", *QUICK)])
def test_the_manifests_speeds_reach_every_fit_and_every_answer(cli, command, monkeypatch):
    seen, fit, assess = [], FaultClassifier.fit, TrainedModel.assess

    def noting(method, position):
        def call(*args, **options):
            seen.append((method, set(args[position].tolist())))
            return method(*args, **options)

        return call

    monkeypatch.setattr(FaultClassifier, "fit", noting(fit, 3))
    monkeypatch.setattr(TrainedModel, "assess", noting(assess, 2))
    assert cli(command[0], "list.csv", "--model", "nearest", *command[1:]).status == 0
    assert {method for method, _ in seen} == {fit, assess}
    assert all(speeds <= {1750, 1800} for _, speeds in seen)


def test_the_file_of_splits_holds_every_recording_on_one_side_of_each_fold(cli):
    options = ["--model", "nearest", "--split", "bearing", "--label", "fault", *QUICK]
    evaluated(cli, *options, "--splits", "splits.csv")
    rows = list(csv.DictReader(Path("splits.csv").read_text().splitlines()))
    assert len({(row["fold"], row["path"]) for row in rows}) == len(rows) == 2 * 10
    tested = [(row["fold"], row["bearing_id"]) for row in rows if row["side"] == "test"]
    assert [bearing for fold, bearing in tested if fold == "1"] == ["b0", "b1", "b1", "b3", "b3"]
    assert (rows[0]["path"][:2], rows[0]["start_s"], rows[0]["windows"]) == ("'=", "0.0", "43")
    assert cli("evaluate", "list.csv", "--splits", "list.csv", "--overwrite").status == 2


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--split", "x", "unknown split"),
        ("--windows", "few", "numbers"),
        ("--windows", 0, "at least 1"),
        ("--snr", "nan", "100 dB"),
        ("--rpm", 0, "--rpm must"),
        ("--device", "abacus", "abacus"),
        ("--model", "nearest,x", "unknown model"),
        ("--model", "nowhere:Net", "No module named"),
        ("--model", "my_networks:nn", "no subclass"),
        ("--model", "my_networks:Greedy", "series must be"),
        ("--model", "my_networks:Broken", "RuntimeError in line 18"),
        ("--model", "my_networks:Wide", "n_classes"),
    ],
)
def test_a_bad_option_is_one_line(cli, option, value, cause):
    done = cli("evaluate", "list.csv", option, value)
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert cause in done.err


def test_a_network_without_a_graph_runs_only_where_it_is_named(cli):
    name, file = "my_networks:Counting", "=3-1800.wav"
    done = cli("train", "list.csv", "--label", "fault", "--model", name, "--out", "m")
    assert f"--network {name}" in done.err
    del sys.modules["my_networks"]
    refused = cli("predict", "m", file)
    assert refused.status == 2
    assert f"--network {name}" in refused.err
    assert "my_networks" not in sys.modules
    done = cli("predict", "m", file, "--network", name, "--json")
    assert json.loads(done.out)[0]["label"] == "outer"
