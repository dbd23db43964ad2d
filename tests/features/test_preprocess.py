"""Preprocessing to disk: its content, and what it survives."""

import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import soundfile

import bearingfast as bf
from bearingfast import BearingfastError
from bearingfast.dsp.resample import resample
from bearingfast.features import preprocess as preprocessing
from bearingfast.features.preprocess import preprocess
from bearingfast.features.store import Store, shards
from bearingfast.io import channel

FIXTURE = Path(__file__).parents[1] / "fixtures" / "preprocessed-v1"
RATES = {"inner/a.wav": 12000, "inner/b.wav": 12000, "normal/c.wav": 48000}


def record(path, rate=12000, seconds=1.0, seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    noise = np.random.default_rng(seed).normal(size=int(seconds * rate))
    soundfile.write(path, noise / 8, rate, "PCM_16")


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def stamps(folder, pattern="*"):
    return {p: (p.stat().st_ino, p.stat().st_mtime_ns) for p in folder.rglob(pattern)}


@pytest.fixture
def recordings(tmp_path):
    for seed, (name, rate) in enumerate(RATES.items()):
        record(tmp_path / "data" / name, rate, seed=seed)
    return tmp_path / "data"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def small_shards(monkeypatch):
    monkeypatch.setattr(preprocessing, "_SHARD_VALUES", 10 * 6 * 1024)


@pytest.fixture
def fresh(recordings, tmp_path):
    """The bytes of an undisturbed run."""
    return lambda **how: contents(preprocess(recordings, tmp_path / "fresh", **how).store.folder)


@pytest.mark.parametrize("recipe", ["robust", "paper"])
def test_shards_hold_what_the_pipeline_gives_for_whole_recordings(
    recipe, recordings, out, small_shards
):
    store = preprocess(recordings, out, recipe=recipe, hop_length=300).store
    pipeline = store.settings.pipeline
    assert [(r.name, r.source_rate) for r in store.recordings] == list(RATES.items())
    for stored in store.recordings:
        whole = bf.read(recordings / stored.name).signal
        whole = resample(whole, from_rate=stored.source_rate, to_rate=12000)
        windows = bf.frame(whole, hop_length=300)
        np.testing.assert_array_equal(stored.windows(), windows)
        np.testing.assert_array_equal(stored.signal(), whole[: stored.offsets[-1] + 1024])
        np.testing.assert_array_equal(stored.modes(), pipeline.modes(pipeline.signal(windows)))
        spectra = pipeline.spectra(pipeline.signal(windows))
        np.testing.assert_allclose(stored.spectra(), spectra, atol=1e-5)


def test_numpy_alone_follows_the_index_to_each_window(recordings, out, small_shards):
    preprocess(recordings, out)
    about = json.loads((out / "preprocessed.json").read_text())
    index = np.load(out / "index.npy")
    assert len(index) == 3 * 43
    for at in index[index["recording"] < 2][::7]:
        row = about["recordings"][at["recording"]]
        shard = np.load(out / f"shards/{row['key']}-{at['shard']:05d}-windows.npy", mmap_mode="r")
        expected = bf.read(recordings / row["name"]).signal[at["offset"] :][:1024]
        np.testing.assert_array_equal(shard[at["row"]], expected)
        assert about["classes"][at["label"]] == row["label"] == "inner"


def test_the_graph_is_that_of_all_spectra(recordings, out):
    store = preprocess(recordings, out, n_neighbors=3).store
    spectra = np.concatenate([r.spectra() for r in store.recordings]).astype(np.float64)
    distances = np.linalg.norm(spectra[:, None] - spectra, axis=2)
    np.testing.assert_array_equal(store.graph("indices"), np.argsort(distances)[:, 1:4])


def test_a_graph_past_its_limit_is_refused_before_any_work(recordings, out, monkeypatch):
    monkeypatch.setattr(preprocessing, "MAX_GRAPH_WINDOWS", 128)
    with pytest.raises(BearingfastError, match="128 windows, and these recordings give 129"):
        preprocess(recordings, out, n_neighbors=3)
    assert not out.exists()


def test_a_finished_folder_is_left_untouched(recordings, out):
    preprocess(recordings, out, n_neighbors=3)
    before = stamps(out)
    os.utime(recordings / "inner" / "a.wav")
    assert preprocess(recordings, out, n_neighbors=3).n_processed == 0
    assert stamps(out) == before


def test_a_full_disk_stops_the_job_and_a_rerun_keeps_its_shards(
    recordings, out, small_shards, fresh, monkeypatch
):
    room, write = iter(range(25)), shards.write_array

    def fill_up(path, *array):
        write(path, *array)
        if next(room, None) is None:
            os.truncate(path, 200)
            raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(shards, "write_array", fill_up)
        with pytest.raises(BearingfastError, match="No space left"):
            preprocess(recordings, out)
    with pytest.raises(BearingfastError, match="unfinished"):
        Store(out)
    kept = stamps(out, "*-spectra.npy")
    preprocess(recordings, out)
    assert kept
    assert kept.items() <= stamps(out).items()
    assert contents(out) == fresh()


def wait_for_shards(out, process):
    deadline = time.monotonic() + 300
    while not list(out.glob("shards/*-done.json")):
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.002)


def command(recordings, out, *options):
    for seed in range(10, 34):
        record(recordings / "outer" / f"{seed}.wav", seconds=2, seed=seed)
    arguments = ["preprocess", recordings, "--out", out, *options]
    return subprocess.Popen([sys.executable, "-m", "bearingfast", *arguments])


def test_a_killed_job_resumes_to_the_same_bytes(recordings, out, fresh):
    with command(recordings, out) as process:
        wait_for_shards(out, process)
        process.kill()
    assert 0 < preprocess(recordings, out).n_processed < 27
    assert contents(out) == fresh()


@pytest.mark.skipif(sys.platform == "win32", reason="kills a worker by signal")
def test_a_cluster_that_loses_a_worker_gives_the_same_bytes(recordings, out, fresh):
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        victim = next(iter(client.run(os.getpid).values()))
        with command(recordings, out, "--scheduler", cluster.scheduler_address) as process:
            wait_for_shards(out, process)
            os.kill(victim, signal.SIGKILL)
            assert len(list(out.glob("shards/*-done.json"))) < 27
        assert process.returncode == 0
        assert any(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    assert contents(out) == fresh()


def test_a_damaged_shard_is_made_again(recordings, out, fresh):
    preprocess(recordings, out)
    os.truncate(next(out.glob("shards/*-modes.npy")), 1000)
    assert preprocess(recordings, out).n_processed == 1
    assert contents(out) == fresh()


@pytest.mark.parametrize("change", ["samples", "label", "removal", "hop", "modes", "graph"])
def test_changes_are_refused_and_overwrite_leaves_nothing_stale(change, recordings, out, fresh):
    preprocess(recordings, out, n_neighbors=3)
    (out / "notes.txt").write_text("mine")
    before, file = contents(out), recordings / "inner" / "a.wav"
    other = {"hop": {"hop_length": 512}, "modes": {"n_modes": 2}, "graph": {"n_neighbors": None}}
    options = {"n_neighbors": 3} | other.get(change, {})
    if change == "samples":
        status = file.stat()
        record(file, seed=99)
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    elif change == "label":
        file.rename(recordings / "normal" / "a.wav")
    elif change == "removal":
        file.unlink()
    with pytest.raises(BearingfastError, match=r"other inputs or settings .*`overwrite`"):
        preprocess(recordings, out, **options)
    assert contents(out) == before
    preprocess(recordings, out, overwrite=True, **options)
    assert contents(out) == fresh(**options) | {Path("notes.txt"): b"mine"}


@pytest.mark.parametrize("fault", ["empty", "short", "late NaN"])
def test_one_bad_file_is_named_and_can_be_mended(
    fault, recordings, out, small_shards, fresh, monkeypatch
):
    monkeypatch.setattr(channel, "PART_LENGTH", 4000)
    bad = recordings / "inner" / "bad.npy"
    good = np.c_[np.arange(12000) / 12000, np.random.default_rng(7).normal(size=12000)]
    np.save(bad, {"empty": [], "short": good[:900], "late NaN": np.r_[good, [[1, np.nan]]]}[fault])
    result = preprocess(bf.read_manifest(recordings), out)
    assert ["bad.npy" in str(error) for error in result.errors] == [True]
    assert (result.store.failed, len(result.store)) == (["inner/bad.npy"], 3 * 43)
    np.save(bad, good)
    assert preprocess(recordings, out).n_processed == 1
    assert contents(out) == fresh()


def test_a_recording_listed_twice_shares_its_shards(recordings, out):
    shutil.copy(recordings / "inner" / "a.wav", recordings / "normal" / "copy.wav")
    result = preprocess(recordings, out)
    assert (result.n_processed, len(result.store)) == (3, 4 * 43)


def test_a_file_that_changes_during_the_job_is_not_stored(recordings, out, monkeypatch):
    survey = shards.survey

    def survey_then_change(entry, **options):
        found = survey(entry, **options)
        if entry.path.name == "a.wav":
            record(entry.path, seconds=2)
        return found

    monkeypatch.setattr(shards, "survey", survey_then_change)
    assert preprocess(recordings, out).store.failed == ["inner/a.wav"]


def test_a_folder_of_other_files_is_never_written_to(recordings):
    before = contents(recordings)
    with pytest.raises(BearingfastError, match="holds other files"):
        preprocess(recordings, recordings, overwrite=True)
    assert contents(recordings) == before


@pytest.mark.parametrize(
    "options",
    [{"recipe": "best"}, {"hop_length": 0}, {"hop_length": 2000}, {"n_modes": 10**9}],
)
def test_impossible_settings_write_nothing(options, recordings, out):
    with pytest.raises(BearingfastError, match=f"not '?{next(iter(options.values()))}"):
        preprocess(recordings, out, **options)
    assert not out.exists()


def test_a_long_recording_is_never_held_whole(tmp_path, out, small_shards, monkeypatch):
    monkeypatch.setattr(channel, "PART_LENGTH", 2**15)
    np.save(path := tmp_path / "long.npy", np.random.default_rng(0).normal(size=2**21))
    tracemalloc.start()
    preprocess([bf.io.Entry(path, "normal", 96000.0)], out, model_rate=3000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 4


def test_the_folder_of_format_1_opens():
    store = Store(FIXTURE)
    assert (store.format_version, store.classes, len(store)) == (1, ["inner", "normal"], 8)
    assert store.index["offset"].tolist() == [0, 64, 128, 192] * 2
    stored = store.recordings[1]
    assert (stored.label, stored.source_rate, len(stored.signal())) == ("normal", 24000, 448)
    np.testing.assert_array_equal(stored.windows()[3], stored.signal()[192:])
    assert (stored.modes().shape, stored.spectra().shape) == ((4, 4, 256), (4, 115))
    assert np.corrcoef(stored.modes()[0].sum(axis=0), stored.windows()[0])[0, 1] > 0.6
    assert store.graph("indices").shape == (8, 3)


def test_the_folder_of_format_2_opens():
    store = Store(FIXTURE.with_name("preprocessed-v2"))
    assert (store.format_version, store.index["offset"].tolist()) == (2, [0, 64] * 2)
    stored = store.recordings[0]
    assert stored.stated() == {"label": "inner", "rpm": 1800, "bearing": "6205", "unit": "g"}
    assert (stored.extra["Size"], stored.modes().shape) == ("small", (2, 2, 256))


def as_format_1(folder):
    """Reword a finished folder as release 0.1.0 wrote it, whose keys hash fewer settings."""
    about = json.loads((folder / "preprocessed.json").read_text())
    first = json.loads((FIXTURE / "preprocessed.json").read_text())
    settings = about["settings"] | {"release": "0.1.0"}
    settings["pipeline"] = {k: settings["pipeline"][k] for k in first["settings"]["pipeline"]}
    rows = [{k: row[k] for k in first["recordings"][0]} for row in about["recordings"]]
    for row in rows:
        digest = hashlib.sha256((folder.with_name("data") / row["name"]).read_bytes()).hexdigest()
        text = json.dumps([[digest, None, None, row["source_rate"]], settings], sort_keys=True)
        key = hashlib.sha256(text.encode()).hexdigest()[:20]
        for path in list(folder.glob(f"shards/{row['key']}-*")):
            path.rename(path.with_name(key + path.name[20:]))
        row["key"] = key
    about |= {"format_version": 1, "settings": settings, "recordings": rows}
    (folder / "preprocessed.json").write_text(json.dumps(about))


def test_a_rerun_on_format_1_keeps_every_shard_and_can_add_to_them(recordings, out):
    preprocess(recordings, out)
    as_format_1(out)
    before = stamps(out)
    assert preprocess(recordings, out).store.format_version == 1
    assert stamps(out) == before
    kept = stamps(out, "*-0*.npy")
    record(recordings / "normal" / "new.wav", seed=9)
    result = preprocess(recordings, out)
    assert (result.n_processed, len(result.store)) == (1, 4 * 43)
    assert kept.items() < stamps(out).items()
    assert preprocess(recordings, out).n_processed == 0


def test_another_scale_is_another_recording(recordings, out):
    first = preprocess(bf.read_manifest(recordings), out).store.recordings[0].windows()
    scaled = bf.read_manifest(recordings, scale=4, unit="g")
    with pytest.raises(BearingfastError, match="scale has changed"):
        preprocess(scaled, out)
    stored = preprocess(scaled, out, overwrite=True).store.recordings[0]
    np.testing.assert_array_equal(stored.windows(), 4 * first)
    assert stored.read().unit == "g"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [('"format_version": 1', '"format_version": 99', "upgrade"), ('"classes"', '"x"', "damaged")],
)
def test_a_newer_or_damaged_folder_is_a_clear_error(old, new, message, out):
    about = shutil.copytree(FIXTURE, out) / "preprocessed.json"
    about.write_text(about.read_text().replace(old, new))
    with pytest.raises(BearingfastError, match=message):
        Store(out)
