import numpy as np
import pytest

import bearingfast as bf
from bearingfast.dsp.resample import resample
from bearingfast.evaluation.holdout import train
from bearingfast.features import corpus as module
from bearingfast.features.corpus import load_corpus
from bearingfast.features.preprocess import preprocess


@pytest.fixture
def folder(write_wav, signal_of, tmp_path):
    for state in ("normal", "outer"):
        write_wav(f"{state}/a.wav", signal_of(state))
    return tmp_path


@pytest.fixture(params=["files", "preprocessed"])
def load(request, tmp_path_factory):
    """`load_corpus`, straight from the files or by way of a preprocessed folder."""
    if request.param == "files":
        return load_corpus
    new = tmp_path_factory.mktemp
    return lambda data, **how: load_corpus(preprocess(data, new("stored")).store.folder, **how)


@pytest.fixture
def manifest(write_wav, signal_of, tmp_path):
    """Lists four recordings, with the columns that are given."""

    def write(**columns):
        for seed in range(4):
            write_wav(f"{seed}.wav", signal_of("normal", seed=seed, duration=0.2))
        columns = {"path": [f"{seed}.wav" for seed in range(4)]} | columns
        rows = [columns, *zip(*columns.values(), strict=True)]
        (tmp_path / "manifest.csv").write_text("\n".join(",".join(map(str, r)) for r in rows))
        return tmp_path / "manifest.csv"

    return write


def per_file(layout, values):
    return values[np.unique(layout.file, return_index=True)[1]].tolist()


@pytest.mark.parametrize("change", [lambda x: x, lambda x: np.round(9810 * x), lambda x: x[:5000]])
def test_a_copy_is_used_once_and_refused_under_another_label(
    load, folder, write_wav, signal_of, change
):
    clean = load(folder)
    write_wav("outer/b.wav", change(signal_of("outer")))
    corpus = load(folder)
    assert corpus.notes == ["outer/b.wav is a duplicate of outer/a.wav; it is used once"]
    np.testing.assert_array_equal(corpus.windows, clean.windows)
    write_wav("inner/c.wav", change(signal_of("outer")))
    with pytest.raises(bf.BearingfastError, match="same recording under two labels"):
        load(folder)


@pytest.mark.parametrize("rate", [12000, 51200])
def test_overlapping_files_of_white_noise_score_at_chance(load, write_wav, tmp_path, rate):
    for seed, label in enumerate("ab"):
        noise = np.random.default_rng(seed).standard_normal(8 * rate)
        for number in range(8):
            write_wav(f"{label}/{number}.wav", noise[number * (rate // 2 + 1) :][: 4 * rate], rate)
    corpus = load(tmp_path)
    assert corpus.notes[-1].endswith("16 make 2")
    test = train(corpus, model="nearest").holdout
    [counts] = test.confusions.values()
    assert test.split == "time"
    assert np.trace(counts) / counts.sum() < 0.65


def test_the_channels_of_one_file_are_one_recording(load, write_wav, tmp_path):
    for seed, label in enumerate("ab"):
        write_wav(f"{label}.wav", np.random.default_rng(seed).standard_normal((2048, 3)))
    (tmp_path / "manifest.csv").write_text("path,label,channel\na.wav,a,all\nb.wav,b,0\nb.wav,b,1")
    layout = load(tmp_path).layout
    assert per_file(layout, layout.recording) == [0, 0, 0, 3, 3]


def test_windows_carry_their_rows_speed_or_else_the_given_one(load, manifest):
    listed = manifest(label="aabb", rpm=[900, "", 900, 1500])
    layout = load(listed).layout
    np.testing.assert_array_equal(per_file(layout, layout.rpm), [900, np.nan, 900, 1500])
    layout = load(listed, rpm=1480).layout
    assert per_file(layout, layout.rpm) == [900, 1480, 900, 1500]


@pytest.mark.parametrize(
    ("speeds", "telltale"),
    [([900, 900, 1500, 1500], "ab"), ([900, 1500, 903, 1497], ""), ([900, 900, "", ""], "")],
)
def test_one_speed_per_label_is_noted(load, manifest, speeds, telltale):
    notes = load(manifest(label="aabb", rpm=speeds)).notes
    assert [note.split(",")[0] for note in notes] == [
        f"the speed alone gives away the label {label}" for label in telltale
    ]


def test_any_column_can_be_the_label(load, manifest):
    listed = manifest(label="abcd", Fault="xxyy", condition="pqpq")
    for column, expected in {"fault": "xxyy", "condition": "pqpq"}.items():
        layout = load(listed, label=column).layout
        assert per_file(layout, layout.label) == list(expected)
    with pytest.raises(bf.BearingfastError, match="choose from label, condition, fault"):
        load(listed, label="size")


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"point": "aabb"}, "no labels.*bearingfast trend"),
        ({"label": "aaaa"}, "two classes.*bearingfast trend"),
        ({"label": ["a", "", "b", "b"]}, "line 3: has no label"),
        ({"label": "aabb", "rpm": [900, 0, 900, 900]}, "1.wav: rpm is 0"),
    ],
)
def test_a_manifest_that_cannot_train_says_why(load, manifest, columns, message):
    with pytest.raises(bf.BearingfastError, match=message):
        load(manifest(**columns))


def test_columns_that_training_does_not_use_may_hold_anything(load, manifest):
    odd = {"time": ["morning"] * 4, "bearing": [6309] * 4, "unit": "VVVV", "repaired": "2222"}
    assert train(load(manifest(label="aabb", **odd)), model="nearest").holdout.split == "recording"


@pytest.mark.parametrize("recipe", ["robust", "paper"])
def test_the_sample_rate_cannot_be_learnt(write_wav, tmp_path, recipe):
    rng = np.random.default_rng(0)
    write_wav("fast/a.wav", rng.standard_normal(48000 * 12), 48000)
    write_wav("slow/a.wav", rng.standard_normal(12000 * 12), 12000)
    corpus = load_corpus(tmp_path)
    assert any("gives away the label fast" in note for note in corpus.notes)
    [counts] = train(corpus, model="nearest", recipe=recipe).holdout.confusions.values()
    assert np.trace(counts) / counts.sum() < 0.62


def test_an_offset_neither_costs_digits_nor_marks_resampled_files(signal_of):
    signal = signal_of("outer").astype(float)
    plain, raised = (resample(x, from_rate=48000, to_rate=12000) for x in (signal, signal + 1e6))
    np.testing.assert_allclose(raised - 1e6, plain, atol=1e-4)


@pytest.mark.parametrize("rate", [12000, 48000])
def test_overlapping_files_share_a_clock(write_wav, signal_of, tmp_path, rate):
    step = rate // 12000
    for state in ("normal", "outer"):
        signal = signal_of(state, sample_rate=rate)
        for name, start in [("a", 4000), ("b", 0), ("c", 2000)]:
            write_wav(f"{state}/{name}.wav", signal[start * step :][: 3000 * step], rate)
    layout = load_corpus(tmp_path).layout
    assert (len(set(layout.recording)), set(layout.span)) == (2, {7000})
    assert layout.offset[:24:8].tolist() == [4000, 0, 2000]
    write_wav("inner/a.wav", signal[1:], rate)
    with pytest.raises(bf.BearingfastError, match="two labels"):
        load_corpus(tmp_path)


def test_a_fault_added_to_a_healthy_recording_is_no_copy(folder, write_wav, signal_of):
    signal = signal_of("normal")
    signal[100::110] += 9
    write_wav("inner/a.wav", signal)
    assert load_corpus(folder).notes == []


def test_a_dropout_is_not_learnt(folder, write_wav, signal_of):
    signal = signal_of("outer")
    signal[:3000] = 0
    write_wav("outer/a.wav", signal)
    layout = load_corpus(folder).layout
    assert layout.offset[layout.label == "outer"].min() == 3072


def test_rates_from_jittery_clocks_are_one_rate(write_wav, signal_of, tmp_path):
    write_wav("normal/a.wav", signal_of("normal")[:1024], 11990)
    write_wav("outer/a.wav", signal_of("outer")[:1024], 12010)
    assert not load_corpus(tmp_path, model_rate=12000).framing.resampled


def test_a_class_too_short_to_test_is_named(folder, write_wav, signal_of):
    write_wav("inner/a.wav", signal_of("inner")[:2048])
    assert train(load_corpus(folder), model="nearest").holdout.caveat.endswith("mean: inner.")


def test_past_the_limit_windows_spread_over_the_whole_recording(folder, monkeypatch):
    monkeypatch.setattr(module, "SAMPLES_PER_CLASS", 8 * 1024)
    monkeypatch.setattr(module, "_KEPT_BYTES", 0)
    layout = load_corpus(folder).layout
    assert layout.offset[layout.label == "outer"].tolist() == list(range(0, 10753, 1536))


@pytest.mark.parametrize(
    ("signal", "message"), [(np.zeros(5000), "silent"), (np.arange(500.0), "too short: 500")]
)
def test_an_unusable_recording_is_named(folder, write_wav, signal, message):
    write_wav("outer/bad.wav", signal)
    with pytest.raises(bf.BearingfastError, match=f"bad.wav: {message}"):
        load_corpus(folder)
