import csv
import json

import numpy as np
import pytest

import bearingfast as bf
from bearingfast.features.pipeline import Pipeline


@pytest.fixture
def folder(write_wav, signal_of, tmp_path):
    for state in ("normal", "inner", "outer"):
        write_wav(f"data/{state}/a.wav", signal_of(state, duration=2))
    return tmp_path / "data"


def test_trained_at_one_load_it_names_all_ten_recordings_at_another(cli, data, tmp_path):
    entries = bf.read_manifest(data / "cwru" / "ten_class.csv")
    with (tmp_path / "1hp.csv").open("w", newline="") as file:
        rows = [
            (e.path, e.label, e.sample_rate, e.channel) for e in entries if e.condition == "1hp"
        ]
        csv.writer(file).writerows([("path", "label", "sample_rate", "channel"), *rows])
    assert cli("train", tmp_path / "1hp.csv", "--out", tmp_path / "m").status == 0
    for e in (e for e in entries if e.condition == "2hp"):
        options = ["--sample-rate", e.sample_rate, "--channel", e.channel, "--json"]
        [answer] = json.loads(cli("predict", tmp_path / "m", e.path, *options).out)
        assert (answer["label"], answer["familiar"]) == (e.label, True)


def test_train_names_its_split_and_keeps_earlier_results(
    cli, folder, write_wav, signal_of, tmp_path
):
    command = ["train", folder, "--out", tmp_path / "m", "--model", "nearest"]
    first = cli(*command)
    assert "split by time" in first.out
    assert "does not show" in first.out
    before = (tmp_path / "m").read_bytes()
    refused = cli(*command)
    assert (refused.status, (tmp_path / "m").read_bytes()) == (2, before)
    for state in ("normal", "inner", "outer"):
        write_wav(f"data/{state}/b.wav", signal_of(state, seed=1))
    assert "split by recording" in cli(*command, "--overwrite").out


def test_the_saved_model_has_seen_the_held_out_part(cli, folder, write_wav, signal_of, tmp_path):
    other = signal_of("outer", duration=0.7, machine=3)
    write_wav("data/outer/a.wav", np.concatenate([signal_of("outer", duration=1.3), other]))
    cli("train", folder, "--out", tmp_path / "m", "--model", "nearest")
    assert bf.load(tmp_path / "m").familiar(bf.frame(other)).mean() > 0.8


def test_files_of_one_window_train_with_unknown_accuracy(cli, write_wav, signal_of, tmp_path):
    for state in ("normal", "outer"):
        write_wav(f"data/{state}/a.wav", signal_of(state)[:1024])
    done = cli("train", tmp_path / "data", "--out", tmp_path / "m", "--model", "nearest")
    assert (done.status, "accuracy is unknown" in done.out) == (0, True)


def test_the_paper_recipe_trains_on_stored_modes(cli, folder, tmp_path, monkeypatch):
    options = ["--recipe", "paper", "--frame-length", 256]
    cli("preprocess", folder, "--out", tmp_path / "store", *options, "--hop-length", 256)
    decomposed, modes = [], Pipeline.modes
    monkeypatch.setattr(Pipeline, "modes", lambda p, x: decomposed.append(len(x)) or modes(p, x))
    done = cli("train", tmp_path / "store", "--out", tmp_path / "m", "--model", "tcn-vmd", *options)
    tested = next(line for line in done.out.splitlines() if line.startswith("balanced")).split()[1]
    assert int(tested) <= sum(decomposed) < 1.5 * int(tested)  # and a few to trace the graph


def test_a_preprocessed_folder_gives_the_same_model(cli, folder, tmp_path):
    cli("preprocess", folder, "--out", tmp_path / "store")
    for name, source in [("a", folder), ("b", tmp_path / "store")]:
        assert cli("train", source, "--out", tmp_path / name, "--model", "nearest").status == 0
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_predict_answers_each_file_and_names_a_bad_one(cli, model_file, write_wav, signal_of):
    fault = write_wav("fault.wav", signal_of("inner", seed=1))
    noise = write_wav("noise.wav", np.random.default_rng(0).standard_normal(12000))
    done = cli("predict", model_file, fault, "missing.wav", noise)
    assert [line.split()[1] for line in done.out.splitlines()] == ["inner", "unfamiliar"]
    assert (done.status, done.err.count("\n"), "missing.wav" in done.err) == (2, 1, True)
    [answer] = json.loads(cli("predict", model_file, noise, "--json").out)
    assert answer["label"] in ("normal", "inner", "outer")
    assert (answer["path"], answer["familiar"]) == (str(noise), False)


def test_train_never_writes_over_a_recording(cli, folder):
    recording = folder / "inner" / "a.wav"
    before, done = recording.read_bytes(), cli("train", folder, "--out", recording, "--overwrite")
    assert (done.status, "one of the inputs" in done.err) == (2, True)
    assert recording.read_bytes() == before


def test_too_many_classes_name_the_limit(cli, write_wav, tmp_path):
    for label, noise in enumerate(np.random.default_rng(0).standard_normal((257, 256))):
        write_wav(f"data/{label}/a.wav", noise)
    done = cli("train", tmp_path / "data", "--out", tmp_path / "m", "--frame-length", 64)
    assert (done.status, "256" in done.err, "add recordings" in done.err) == (2, True, False)
