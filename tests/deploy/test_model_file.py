import json
import pickle
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.numpy import save_file

import bearingfast as bf
from bearingfast.deploy import model_file as files
from bearingfast.deploy.export import export_onnx
from bearingfast.models.table import ARCHITECTURES, Architecture
from bearingfast.training.recipes import get_recipe
from bearingfast.training.runners import TorchRunner, make_graph

FIXTURES = Path(__file__).parents[1] / "fixtures"


def assert_answers_as_released(model, version):
    with np.load(FIXTURES / f"model-v{version}-answers.npz") as known:
        found = model.assess(known["windows"], known.get("rpm"))
        np.testing.assert_allclose(found.probabilities, known["probabilities"], atol=1e-3)
        np.testing.assert_array_equal(found.familiar, known["familiar"])


def test_format_1_answers_as_it_did_and_saves_as_format_2(tmp_path):
    with pytest.raises(bf.BearingfastError, match=r"format 1.*bearingfast\.load"):
        bf.Predictor(FIXTURES / "model-v1.safetensors")
    clf = bf.load(FIXTURES / "model-v1.safetensors")
    assert_answers_as_released(clf, 1)
    clf.save(tmp_path / "m")
    assert files.read_header(tmp_path / "m")["format_version"] == 2
    assert_answers_as_released(bf.Predictor(tmp_path / "m"), 1)


@pytest.mark.parametrize("opener", ["Predictor", "load"])
def test_format_2_answers_as_it_did(opener):
    assert_answers_as_released(getattr(bf, opener)(FIXTURES / "model-v2.safetensors"), 2)


def test_the_tensors_of_format_2_give_the_answers_of_its_graph():
    clf = bf.load(FIXTURES / "model-v2.safetensors")
    clf._runner = TorchRunner(clf.whole_)
    assert_answers_as_released(clf, 2)


def test_the_graph_gives_torchs_answers(trained, windows_of):
    X = windows_of(10, seed=1)[0] + np.random.default_rng(0).standard_normal((30, 1024))
    reference = TorchRunner(trained.whole_)
    probabilities, familiar = reference(trained.pipeline_.features(X, reference.feature_names))
    assert trained.graph() is not None
    np.testing.assert_allclose(trained.predict_proba(X), probabilities, atol=1e-4)
    np.testing.assert_array_equal(trained.familiar(X), familiar)


def test_a_loaded_model_is_saved_unchanged(model_file, tmp_path):
    bf.load(model_file).save(tmp_path / "m")
    assert (tmp_path / "m").read_bytes() == model_file.read_bytes()


def test_the_rate_of_the_fit_is_saved(windows_of, tmp_path):
    clf = bf.FaultClassifier("nearest", sample_rate=12000).fit(*windows_of(2))
    clf.set_params(sample_rate=48000, seed=5).save(tmp_path / "m")
    loaded = bf.load(tmp_path / "m")
    assert (loaded.sample_rate, loaded.seed) == (12000, 0)


def test_the_commands_that_use_a_model_need_no_torch(model_file, signal_of, write_wav, tmp_path):
    signal = signal_of("outer", seed=1)
    wav = write_wav("a.wav", signal)
    block = "import sys; sys.modules.update(torch=None, sklearn=None); import bearingfast.cli as c"
    for words, shown in [
        (["predict", model_file, wav, "--rpm", "1800", "--bearing", "6205"], b"a.wav: outer"),
        (["predict", model_file, wav, "--report", tmp_path / "a.html"], b"a.wav: outer"),
        (["monitor", model_file, "-", "--sample-rate", "12000"], b'"reason": "fault"'),
        (["export", model_file, "--out", tmp_path / "m.onnx"], b""),
        (["info", model_file], b"tgcfn"),
    ]:
        command = [sys.executable, "-c", f"{block}; c.main()", *words]
        done = subprocess.run(command, input=signal.tobytes(), capture_output=True)
        assert done.returncode == 0, done.stderr
        assert shown in done.stdout


class Branching(torch.nn.Module):
    def __init__(self, sizes):
        super().__init__()
        self.head, self.taper = torch.nn.Linear(8, sizes.n_classes), torch.hann_window(8)

    def forward(self, inputs):
        logits = self.head(inputs.series[:, 0, :8] * self.taper)
        return -logits if inputs.series.mean() > 0.9 else logits


def test_a_network_that_cannot_be_exported_saves_and_runs_with_torch(
    windows_of, tmp_path, monkeypatch, capfd
):
    monkeypatch.setitem(ARCHITECTURES, "own", Architecture(Branching, series="signal"))
    X, y = windows_of(4, length=128)
    clf = bf.FaultClassifier("own", replace(get_recipe("paper", "own"), epochs=1)).fit(X, y)
    clf.save(tmp_path / "m")
    assert capfd.readouterr() == ("", "")
    np.testing.assert_array_equal(bf.load(tmp_path / "m").predict_proba(X), clf.predict_proba(X))
    with pytest.raises(bf.BearingfastError, match="could not be exported"):
        bf.Predictor(tmp_path / "m")
    with pytest.raises(bf.BearingfastError, match="cannot export"):
        export_onnx(clf, tmp_path / "m.onnx")
    monkeypatch.delitem(ARCHITECTURES, "own")
    with pytest.raises(bf.BearingfastError, match="needs the network 'own'"):
        bf.load(tmp_path / "m")


def test_a_graph_answers_without_its_class_and_the_network_is_missed_aloud(
    windows_of, tmp_path, monkeypatch
):
    monkeypatch.setitem(ARCHITECTURES, "own", ARCHITECTURES["light-cnn"])
    X, y = windows_of(4, length=128)
    clf = bf.FaultClassifier("own", replace(get_recipe("paper", "own"), epochs=1)).fit(X, y)
    clf.save(tmp_path / "m")
    monkeypatch.delitem(ARCHITECTURES, "own")
    loaded = bf.load(tmp_path / "m")
    np.testing.assert_array_equal(loaded.predict_proba(X), clf.predict_proba(X))
    with pytest.raises(bf.BearingfastError, match="needs the network 'own'"):
        loaded.network_inputs(X)


class Unsteady(Branching):
    """It traces without complaint, and its trace is wrong."""

    calls = 0

    def forward(self, inputs):
        self.calls += 1
        return self.calls * self.head(inputs.series[:, 0, :8])


def test_a_graph_that_differs_from_its_network_is_not_kept(windows_of, monkeypatch):
    monkeypatch.setitem(ARCHITECTURES, "own", Architecture(Unsteady, series="signal"))
    recipe = replace(get_recipe("robust", "own"), steps=2)
    clf = bf.FaultClassifier("own", recipe).fit(*windows_of(4, length=128))
    assert make_graph(clf.whole_, clf._stored.header, patient=False) is None


def point_outside(tensor):
    tensor.data_location = onnx.TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="weights.bin")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda graph: point_outside(graph.initializer[0]), "other files"),
        (lambda graph: point_outside(graph.node[0].attribute.add(name="x").t), "other files"),
        (
            lambda graph: point_outside(graph.node[0].attribute.add().g.initializer.add()),
            "other files",
        ),
        (lambda graph: graph.node.add(op_type="Mine", domain="my.own"), "custom operator"),
        (lambda graph: graph.node.add(op_type="Loop"), "loop"),
        (lambda graph: graph.node.pop(), "damaged"),
    ],
)
@pytest.mark.parametrize("opener", ["Predictor", "load"])
def test_a_graph_that_is_not_whole_in_itself_is_refused(
    model_file, tmp_path, change, message, opener
):
    stored = files.read_model(model_file)
    proto = onnx.load_from_string(stored.graph)
    change(proto.graph)
    files.write_model(tmp_path / "m", replace(stored, graph=proto.SerializeToString()))
    with pytest.raises(bf.BearingfastError, match=message):
        getattr(bf, opener)(tmp_path / "m")


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner),
    max_leaves=4,
)


@pytest.fixture(scope="module")
def small_file(windows_of, tmp_path_factory):
    path = tmp_path_factory.mktemp("small") / "m"
    bf.FaultClassifier("nearest", sample_rate=12000).fit(*windows_of(2, length=128)).save(path)
    return path


@given(data=st.data(), value=JSON, with_graph=st.booleans())
def test_any_header_gives_a_model_or_our_error(small_file, data, value, with_graph):
    stored = files.read_model(small_file)
    sections = [stored.header, *(v for v in stored.header.values() if isinstance(v, dict))]
    section = data.draw(st.sampled_from(sections))
    section[data.draw(st.sampled_from(sorted(section)))] = value
    path = small_file.with_name("changed")
    files.write_model(path, stored if with_graph else replace(stored, graph=None))
    for opener in (bf.Predictor, bf.load):
        with suppress(bf.BearingfastError):
            assert opener(path).predict(np.eye(128)).shape == (128,)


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
        (None, {"sample_rate": -1}),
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
