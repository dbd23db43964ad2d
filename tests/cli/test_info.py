import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from bearingfast.deploy.model_file import ModelFile, write_model
from bearingfast.io import channel, overview

NOISE = np.random.default_rng(0).normal(size=4000)


@pytest.fixture
def table(tmp_path):
    columns = np.c_[np.arange(4000) / 8000, NOISE + 9, NOISE.clip(-1, 1), NOISE * 0, NOISE]
    columns[100, 4] = np.nan
    np.savetxt(tmp_path / "a.csv", columns, "%.9f", ",", header="time,good,loud,dead,torn")
    return tmp_path / "a.csv"


def test_every_channel_is_listed_with_its_rate_length_and_troubles(cli, table):
    outcome = cli("info", table)
    assert outcome.status == 0
    lines = [line.strip() for line in outcome.out.splitlines()]
    assert lines[1].startswith("0  good: 4,000 samples at 8000 Hz (0.5 s)")
    assert [line.split(":")[0] for line in lines[2:6]] == [
        "1  loud",
        "clipped",
        "2  dead",
        "silent",
    ]
    assert lines[6].startswith("3  torn: line 102")


def test_a_long_file_is_measured_in_stretches(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(channel, "PART_LENGTH", 500)
    monkeypatch.setattr(overview, "_STRETCH", 1000)
    np.save(tmp_path / "a.npy", drifting := NOISE + np.linspace(0, 5, 4000))
    (found,) = json.loads(cli("info", tmp_path / "a.npy", "--json").out)[0]["channels"]
    assert (found["n_samples"], found["sample_rate"]) == (4000, None)
    assert found["rms"] == pytest.approx(drifting.std())
    assert found["peak"] == pytest.approx(np.abs(drifting - drifting.mean()).max())


def test_a_bad_file_is_one_line_and_the_others_are_still_shown(cli, table):
    outcome = cli("info", table.with_name("gone.csv"), table, "--channel", "good")
    assert (outcome.status, outcome.out.count("\n")) == (2, 2)
    assert outcome.err == f"error: {table.with_name('gone.csv')}: no such file; check the path\n"
    assert "clashes" in cli("info", table, "--sample-rate", 100).err


def test_a_manifest_is_summed_up(cli, table):
    (manifest := table.with_name("list.csv")).write_text("path,label\na.csv,x\nb.csv,y\nc.csv,y\n")
    out = cli("info", manifest).out
    assert "x = 1, y = 2" in out
    assert "missing files: b.csv, c.csv" in out


def test_models_and_folders_are_described_without_torch(table):
    stored = ModelFile({"classes": ["a", "b"], "scoring": {}}, {"w": np.zeros(1)}, None)
    write_model(model := table.with_name("pump"), stored)
    folder = Path(__file__).parents[1] / "fixtures" / "preprocessed-v1"
    code = "import sys; sys.modules.update(torch=None, sklearn=None)"
    code += "; from bearingfast.cli import main; main()"
    command = [sys.executable, "-c", code, "info", model, folder, table]
    out = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert "classes: a, b" in out
    assert "windows per label: inner = 4, normal = 4" in out


def test_units_and_times_are_shown_and_may_be_given(cli, tmp_path):
    header = "Start: 2024-02-01 10:30\nx (V),y [m/s^2]"
    np.savetxt(path := tmp_path / "a.csv", [[1.0, 2], [-1, -2]] * 9, "%.1f", ",", header=header)
    volts = cli("info", path).out.splitlines()[1]
    assert "rms 1 V, peak 1 V, taken 2024-02-01 10:30:00" in volts
    assert "rms 2 m/s2" in cli("info", path, "--channel", "y").out
    assert "rms 10 g" in cli("info", path, "--channel", "x", "--unit", "g", "--scale", 10).out


def test_a_route_is_summed_up_with_the_cells_that_make_no_sense(cli, tmp_path):
    (tmp_path / "manifest.csv").write_text("path,point,time\na,fan,01/02/2024\nb,pump,01/03/2024\n")
    out = cli("info", tmp_path).out
    assert "points: 2" in out
    assert "line 2: time '01/02/2024' is either" in out
    assert "2024-02-01 00:00:00, 2024-03-01" in cli("info", tmp_path, "--date-order", "dmy").out
