import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.numpy import save_file

import bearingfast as bf
from bearingfast.deploy import model_file as files

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_format_1_opens_and_predicts_as_it_did():
    clf = bf.load(FIXTURES / "model-v1.safetensors")
    with np.load(FIXTURES / "model-v1-answers.npz") as known:
        found = clf.assess(known["windows"])
        np.testing.assert_allclose(found.probabilities, known["probabilities"], atol=1e-3)
        np.testing.assert_array_equal(found.familiar, known["familiar"])


def test_the_metadata_is_one_key_of_sorted_json(model_file):
    with safe_open(model_file, "numpy") as file:
        [text] = file.metadata().values()
    header = json.loads(text)
    assert text == json.dumps(header, sort_keys=True)
    assert (header["format_version"], header["architecture"]) == (2, "tgcfn")
    assert (header["classes"], header["sample_rate"]) == (["inner", "normal", "outer"], 12000)


@given(data=st.data())
def test_any_changed_byte_or_cut_is_noticed(data, tmp_path_factory):
    content = bytearray((FIXTURES / "model-v1.safetensors").read_bytes())
    place = data.draw(st.integers(0, 2000) | st.integers(0, len(content) - 1))
    if data.draw(st.booleans()):
        del content[place:]
    else:
        content[place] ^= data.draw(st.sampled_from([1, 64, 128]))
    path = tmp_path_factory.getbasetemp() / "changed"
    path.write_bytes(content)
    with pytest.raises(bf.BearingfastError, match="changed: "):
        bf.load(path)


def test_foreign_files_are_refused(tmp_path):
    (tmp_path / "pickle").write_bytes(pickle.dumps({"a": 1}))
    save_file({"w": np.zeros(3)}, tmp_path / "other")
    for name in ("pickle", "other"):
        with pytest.raises(bf.BearingfastError, match="not a bearingfast model"):
            bf.load(tmp_path / name)


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    save_file({}, tmp_path / "m", {"bearingfast": json.dumps({"format_version": 3})})
    with pytest.raises(bf.BearingfastError, match="upgrade bearingfast"):
        bf.load(tmp_path / "m")


def test_sizes_past_the_limits_are_refused_unread(tmp_path):
    (tmp_path / "header").write_bytes((2**31).to_bytes(8, "little") + b'{"')
    with (tmp_path / "file").open("wb") as file:
        file.write((10).to_bytes(8, "little") + b'{"')
        file.truncate(files.MAX_FILE_BYTES + 1)
    for part in ("header", "file"):
        with pytest.raises(bf.BearingfastError, match=f"its {part} has .* the limit is"):
            bf.load(tmp_path / part)


@pytest.mark.parametrize(
    ("section", "change"),
    [
        ("training", {"graph_widths": [10**6, 10**6]}),
        ("pipeline", {"frame_length": 10**12}),
        ("pipeline", {"frame_length": 512}),
        (None, {"classes": ["only"]}),
        (None, {"architecture": "unknown"}),
    ],
)
def test_settings_that_do_not_fit_the_tensors_are_refused(model_file, tmp_path, section, change):
    stored = files.read_model(model_file)
    header = stored.header
    (header[section] if section else header).update(change)
    files.write_model(tmp_path / "m", replace(stored, graph=None))
    with pytest.raises(bf.BearingfastError, match="damaged"):
        bf.load(tmp_path / "m")


def test_a_failed_save_keeps_the_earlier_file(trained, tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "m").write_text("earlier")
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(bf.BearingfastError, match="No space left"):
        trained.save(tmp_path / "m")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
